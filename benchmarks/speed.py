"""Whole processes, side by side with the scikit-learn script that a user would write."""

import functools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness, inputs
from benchmarks.sets import nmi

PEER = [sys.executable, "-W", "ignore", Path(__file__).with_name("peer.py")]
SAMPLES = Path(__file__).parent.parent / "sample_data"


@dataclass(frozen=True)
class Case:
    name: str
    path: Callable[[], Path | None]
    k: int
    peer: str  # its fastest solver that is right on this input, then its options
    options: str = ""


def cases(data: Path | None, work: Path) -> list[Case]:
    def public(name: str) -> Callable[[], Path | None]:
        return lambda: data and data / name

    def made(name: str, rows: int, make: Callable, **shape: int) -> Callable[[], Path]:
        return lambda: inputs.write_table(work / name, rows, functools.partial(make, **shape))

    def iris() -> Path:
        flowers = pd.read_csv(SAMPLES / "iris.csv").rename(columns={"species": "label"})
        flowers.to_csv(work / "iris.csv", index=False)
        return work / "iris.csv"

    short = made("blobs-10k.csv", 10_000, inputs.blobs)
    long = made("blobs-1m.parquet", 1_000_000, inputs.blobs)
    few = made("rings-5k.csv", 5000, inputs.rings)
    knn = "--graph knn --kernel binary --laplacian random-walk --assign"
    return [
        Case("iris", iris, 3, "arpack"),
        Case("PenDigits", public("real/pendigits.parquet"), 10, "arpack"),
        Case("curves, 100,000 x 50", made("curved.parquet", 100_000, inputs.curved), 10, "arpack"),
        Case("rings, 1,000,000 x 2", made("rings-1m.csv", 1_000_000, inputs.rings), 3, "amg"),
        Case("MNIST", public("real/mnist.parquet"), 10, "lobpcg"),
        Case("birch1, k = 100", public("suite/sipu_birch1.parquet"), 100, "arpack"),
        Case("network, 300,000", lambda: inputs.write_network(work / "network.csv"), 10, "lobpcg"),
        Case("mesh, 1,000,000", lambda: inputs.write_mesh(work / "mesh.npz"), 10, "arpack"),
        Case("k-means, 10,000 x 16", short, 10, "kmeans n_init=10", "--method kmeans"),
        Case("k-means, 1,000,000 x 16", long, 10, "kmeans n_init=10", "--method kmeans"),
        Case("GMM, 10,000 x 16", short, 10, "gmm n_init=3", "--method gmm"),
        Case("GMM, 1,000,000 x 16", long, 10, "gmm n_init=3", "--method gmm"),
        Case("textbook knn, qr, 10,000 x 16", short, 10, "lobpcg", f"{knn} qr"),
        Case(
            "textbook knn, k-means, 100,000 x 2",
            made("rings-100k.csv", 100_000, inputs.rings),
            3,
            "arpack assign_labels='kmeans'",
            f"{knn} kmeans",
        ),
        Case(
            "textbook full, 5,000 x 2",
            few,
            3,
            "arpack affinity='rbf' gamma=50",
            "--graph full --sigma 0.1",
        ),
    ]


def truth_of(path: Path, labels: pd.DataFrame) -> np.ndarray | None:
    if path.suffix == ".npz":
        return None
    if (beside := path.with_suffix(".labels.csv")).exists():
        return pd.read_csv(beside, index_col=0)["label"][labels["node"]].to_numpy()
    table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    return table.filter(like="label").iloc[:, 0].to_numpy()


def rows(chosen: list[Case], output: Path, repeats: int) -> Iterator[list[object]]:
    for case in chosen:
        if not (path := case.path()):
            continue
        method, *pairs = case.peer.split()
        costs, scores = [], []
        for command in (
            [*harness.SPECTRAL, "cluster", path, "-k", case.k, "-o", output, *case.options.split()],
            [*PEER, method, path, case.k, output, *pairs],
        ):
            costs.append(harness.measure(command, repeats))
            truth = truth_of(path, labels := pd.read_csv(output))
            scores.append("" if truth is None else nmi(truth, labels["cluster"]))
        ours, theirs = costs
        yield [
            case.name,
            method,
            *(f"{cost.seconds:.2f}" for cost in costs),
            f"{theirs.seconds / ours.seconds:.1f}x",
            *(f"{cost.megabytes:,.0f}" for cost in costs),
            *scores,
        ]


if __name__ == "__main__":
    given = harness.options(__doc__)
    chosen = [case for case in cases(given.data, given.work) if given.only in case.name]
    harness.print_table(
        ["Input", "Peer's solver", "s", "peer", "Faster", "MB", "peer", "NMI", "peer"],
        rows(chosen, given.work / "labels.csv", given.repeats),
    )
