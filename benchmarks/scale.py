"""Tables larger than memory, predict, reading, and the cost of choosing k. Needs 6 GB of disk."""

import functools
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks import harness, inputs
from spectral_cli.scores.agreement import ari, crosstab

BARE_READ = "import sys, pyarrow.csv; pyarrow.csv.read_csv(sys.argv[1])"
WIDE = functools.partial(inputs.curved, width=128)
TABLES = {
    "rings-1m.parquet": (1_000_000, inputs.rings),
    "rings-20m.parquet": (20_000_000, inputs.rings),
    "rings-20m.csv": (20_000_000, inputs.rings),
    "rings-100m.parquet": (100_000_000, inputs.rings),
    "curved-2m.parquet": (2_000_000, WIDE),
    "curved.parquet": (100_000, inputs.curved),
    "curved-1m.parquet": (1_000_000, inputs.curved),
    "blobs-1gb.csv": (7_500_000, inputs.blobs),
}
RUNS = [
    "cluster rings-1m.parquet -k 3 --save-model model.npz",
    "cluster rings-1m.parquet",
    "cluster rings-20m.parquet -k 3 --memory 1G",
    "cluster rings-20m.csv -k 3 --memory 1G",
    "cluster rings-100m.parquet -k 3 --memory 1G",
    "cluster curved-2m.parquet -k 10 --memory 1G",
    "cluster curved-2m.parquet -k 10",
    "predict model.npz rings-20m.parquet",
    "predict model.npz rings-20m.csv",
    "cluster curved.parquet -k 10",
    "cluster curved.parquet",
    "estimate-k curved.parquet --estimator all",
    "cluster curved-1m.parquet -k 10",
    "info blobs-1gb.csv",
]


def agreement(table: Path, labels: Path) -> float:
    truth = pq.read_table(table.with_suffix(".parquet"), columns=["label"])["label"].to_numpy()
    found = pq.read_table(labels, columns=["cluster"])["cluster"].to_numpy()
    return ari(crosstab(found, truth, int(found.max()) + 1, int(np.max(truth)) + 1))


def rows(work: Path, only: str, repeats: int) -> Iterator[list[object]]:
    for run in (run for run in RUNS if only in run or "--save-model" in run):
        name = next(word for word in run.split() if word in TABLES)
        path = inputs.write_table(work / name, *TABLES[name])
        labelling = run.startswith(("cluster", "predict"))
        output = work / ("labels.parquet" if labelling else "result.txt")
        words = [work / word if "." in word else word for word in run.split()]
        cost = harness.measure([*harness.SPECTRAL, *words, "-o", output], repeats)
        rate = f"{TABLES[name][0] / cost.seconds / 1e6:.2f}"
        if labelling:  # the same seed gives a CSV and a Parquet table the same classes
            inputs.write_table(path.with_suffix(".parquet"), *TABLES[name])
        score = agreement(path, output) if labelling else ""
        yield [f"`{run}`", f"{cost.seconds:.2f}", f"{cost.megabytes:,.0f}", rate, score]
        if run.startswith("info"):
            bare = harness.measure([sys.executable, "-c", BARE_READ, path], repeats)
            yield [
                "pyarrow's `read_csv` of it",
                f"{bare.seconds:.2f}",
                f"{bare.megabytes:,.0f}",
                "",
                "",
            ]


if __name__ == "__main__":
    given = harness.options(__doc__)
    headers = ["Command", "s", "MB", "Million rows/s", "ARI"]
    harness.print_table(headers, rows(given.work, given.only, given.repeats))
