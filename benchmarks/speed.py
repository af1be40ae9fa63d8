"""Whole processes, side by side with the script that a user would write; the cost of choosing k.

The file of --generators replaces four inputs. Its curved() and topics() return a data frame with a
label column, communities() edges and labels, and cells() a sparse matrix and labels.
"""

import functools
import itertools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from benchmarks import harness, inputs
from benchmarks.sets import nmi

PEER = [sys.executable, "-W", "ignore", Path(__file__).with_name("peer.py")]
SAMPLES = Path(__file__).parent.parent / "sample_data"
Command = tuple[object, ...]


@dataclass(frozen=True)
class Case:
    name: str
    path: Callable[[], Path | None]
    k: int
    peer: str  # its fastest method that is right here, then its options; or options of our own
    options: str = ""
    k_given: bool = True

    def ours(self, path: Path, output: Path) -> Command:
        k = ["-k", self.k] * self.k_given
        return (*harness.SPECTRAL, "cluster", path, *k, "-o", output, *self.options.split())

    def theirs(self, path: Path, output: Path) -> Command:
        if self.peer.startswith("--"):
            return replace(self, options=self.peer, k_given=True).ours(path, output)
        method, *pairs = self.peer.split()
        return (*PEER, method, path, self.k, output, *pairs)


def cases(data: Path | None, work: Path, generators: Path | None) -> list[Case]:
    def public(name: str) -> Callable[[], Path | None]:
        return lambda: data and data / name

    def made(name: str, rows: int, make: Callable, **shape: int) -> Callable[[], Path]:
        return lambda: inputs.write_table(work / name, rows, functools.partial(make, **shape))

    def kind(name: str) -> Callable[[], Path]:
        return lambda: inputs.write_kind(work, name, generators)

    def iris() -> Path:
        flowers = pd.read_csv(SAMPLES / "iris.csv").rename(columns={"species": "label"})
        flowers.to_csv(work / "iris.csv", index=False)
        return work / "iris.csv"

    short = made("blobs-10k.csv", 10_000, inputs.blobs)
    long = made("blobs-1m.parquet", 1_000_000, inputs.blobs)
    few = made("rings-5k.csv", 5000, inputs.rings)
    twenty = made("blobs-1m-20.parquet", 1_000_000, inputs.blobs, k=20)
    wide = functools.partial(made, rows=20, make=inputs.sheets, width=200_000, k=2)
    knn = "--graph knn --kernel binary --laplacian random-walk --assign"
    return [
        Case("iris", iris, 3, "arpack"),
        Case("PenDigits", public("real/pendigits.parquet"), 10, "arpack"),
        Case("curves, 100,000 x 50", made("curved.parquet", 100_000, inputs.curved), 10, "arpack"),
        Case("sheets, 100,000 x 50", kind("curved"), 10, "amg"),
        Case("topics, 100,000 x 384", kind("topics"), 300, "evoc", k_given=False),
        Case("communities, 500,000", kind("communities"), 4000, "leiden", k_given=False),
        Case("communities, 500,000", kind("communities"), 4000, "leiden"),
        Case("cells, 50,000 x 15,000", kind("cells"), 25, "scanpy", k_given=False),
        Case("blobs, 1,000,000 x 16", twenty, 20, "--method kmeans"),
        Case("wide CSV, 20 x 200,000", wide("wide.csv"), 2, ""),
        Case("wide Parquet, 20 x 200,000", wide("wide.parquet"), 2, ""),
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
    if (beside := path.with_suffix(".labels.csv")).exists():
        truth = pd.read_csv(beside, index_col=0)["label"]
        return (truth[labels["node"]] if "node" in labels else truth).to_numpy()
    if path.suffix == ".parquet":
        name = next(name for name in pq.read_schema(path).names if "label" in name)
        return pq.ParquetFile(path).read([name])[name].to_numpy()
    return (
        pd.read_csv(path, usecols=["label"])["label"].to_numpy() if path.suffix == ".csv" else None
    )


@dataclass(frozen=True)
class Result:
    seconds: float
    cells: tuple[object, ...]  # seconds, MB, NMI and the number of clusters, for a table


@functools.cache  # the two tables share runs
def run(command: Command, path: Path, output: Path, repeats: int) -> Result:
    cost = harness.measure(command, repeats)
    truth = truth_of(path, labels := pd.read_csv(output))
    found = labels["cluster"]
    score = "" if truth is None else nmi(truth, found)
    count = found[found >= 0].nunique()
    return Result(cost.seconds, (f"{cost.seconds:.2f}", f"{cost.megabytes:,.0f}", score, count))


def compared(first: Result, second: Result | None) -> list[object]:
    """Their figures in pairs, then how many times longer the second takes."""
    pairs = zip(first.cells, second.cells if second else [""] * len(first.cells), strict=True)
    return [*itertools.chain(*pairs), f"{second.seconds / first.seconds:.2f}x" if second else ""]


def beside_peers(chosen: list[Case], output: Path, repeats: int) -> Iterator[list[object]]:
    for case in chosen:
        if path := case.path():
            ours = run(case.ours(path, output), path, output, repeats)
            theirs = run(case.theirs(path, output), path, output, repeats) if case.peer else None
            peer = f"`{case.peer}`" if case.peer.startswith("--") else case.peer.partition(" ")[0]
            yield [case.name, case.k if case.k_given else "unknown", peer, *compared(ours, theirs)]


def choosing_k(chosen: list[Case], output: Path, repeats: int) -> Iterator[list[object]]:
    for case in {case.name: case for case in chosen if not case.options}.values():
        if path := case.path():
            commands = (replace(case, k_given=given).ours(path, output) for given in (True, False))
            yield [case.name, *compared(*(run(c, path, output, repeats) for c in commands))]


def headers(second: str) -> list[str]:
    return [name for figure in ("s", "MB", "NMI", "Clusters") for name in (figure, second)]


if __name__ == "__main__":
    given = harness.options(__doc__)
    every = cases(given.data, given.work, given.generators)
    task = [c for c in every if given.only in c.name], given.work / "labels.csv", given.repeats
    harness.print_table(["Input", "k", "Peer", *headers("peer"), "Faster"], beside_peers(*task))
    harness.print_table(["Input, k given", *headers("k unknown"), "Slower"], choosing_k(*task))
