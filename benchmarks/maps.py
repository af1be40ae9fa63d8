"""The map beside umap-learn's: whole-process time, and how well neighbours on it share a class."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from benchmarks import harness

SETS = {"banking77": "battery/embeddings/banking77.parquet", "pendigits": "real/pendigits.parquet"}
NEIGHBOURS = 10
MILLION, MILLION_COLUMNS, MILLION_CLASSES = 1_000_000, 8, 20
UMAP = """
import sys, pandas, umap
points = pandas.read_parquet(sys.argv[1]).drop(columns="label").to_numpy()
places = umap.UMAP().fit_transform(points)
pandas.DataFrame(places, columns=["x", "y"]).to_parquet(sys.argv[2])
"""


def accuracy(table: Path, places: Path) -> float:
    """The share of rows whose class is the commonest among their ten nearest on the map."""
    classes = pd.factorize(pd.read_parquet(table, columns=["label"])["label"])[0]
    points = pd.read_parquet(places, columns=["x", "y"]).to_numpy()
    near = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(points).kneighbors(return_distance=False)
    votes = classes[near]
    support = (votes[:, :, None] == votes[:, None]).sum(axis=2)
    return float(np.mean(votes[np.arange(len(votes)), support.argmax(axis=1)] == classes))


def million_rows(folder: Path) -> Path:
    if not (path := folder / "map-million.parquet").exists():
        rng = np.random.default_rng(0)
        classes = rng.integers(MILLION_CLASSES, size=MILLION)
        centres = 3 * rng.normal(size=(MILLION_CLASSES, MILLION_COLUMNS))
        points = centres[classes] + rng.normal(size=(MILLION, MILLION_COLUMNS))
        pd.DataFrame(points).add_prefix("x").assign(label=classes).to_parquet(path)
    return path


def rows(tables: dict[str, Path], work: Path, repeats: int) -> Iterator[list[object]]:
    ours, theirs = work / "map.parquet", work / "umap.parquet"
    for name, table in tables.items():
        command = ["plot", table, "--kind", "map", "--ignore", "label", "-q", "-o", ours]
        seconds = harness.measure([*harness.SPECTRAL, *command], repeats).seconds
        if name not in SETS:
            yield [name, f"{seconds:.1f}", "", "", accuracy(table, ours), ""]
            continue
        peer = harness.measure([sys.executable, "-c", UMAP, table, theirs], repeats).seconds
        times = [f"{seconds:.1f}", f"{peer:.1f}", f"{peer / seconds:.1f}x"]
        yield [name, *times, accuracy(table, ours), accuracy(table, theirs)]


def main() -> None:
    given = harness.options(__doc__)
    tables = {name: given.data / path for name, path in SETS.items() if given.data}
    tables = {name: path for name, path in tables.items() if given.only in name}
    if given.only in "million":
        tables["million"] = million_rows(given.work)
    headers = ["Input", "s", "UMAP", "Faster", "Accuracy", "UMAP"]
    harness.print_table(headers, rows(tables, given.work, given.repeats))


if __name__ == "__main__":
    main()
