"""Seconds for each number of threads, and whether the labels stay the same."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import harness, inputs

THREADS = [count for count in (1, 2, 4, 8, 16) if count <= harness.CORES]


def rows(data: Path | None, work: Path, repeats: int) -> Iterator[list[object]]:
    cases = {
        "curves, 1,000,000 x 50": (
            inputs.write_table(work / "curved-1m.parquet", 10**6, inputs.curved),
            10,
        ),
        "rings, 20,000,000 x 2, CSV": (
            inputs.write_table(work / "rings-20m.csv", 2 * 10**7, inputs.rings),
            3,
        ),
        "network, 300,000": (inputs.write_network(work / "network.csv"), 10),
        "mesh, 1,000,000": (inputs.write_mesh(work / "mesh.npz"), 10),
    }
    if data:
        cases["MNIST"] = (data / "real/mnist.parquet", 10)
    for name, (path, k) in cases.items():
        seconds, outputs, output = [], set(), work / "labels.csv"
        for count in THREADS:
            command = [
                *harness.SPECTRAL,
                "cluster",
                path,
                "-k",
                k,
                "--threads",
                count,
                "-o",
                output,
            ]
            seconds.append(f"{harness.measure(command, repeats).seconds:.2f}")
            outputs.add(output.read_bytes())
        yield [name, *seconds, "yes" if len(outputs) == 1 else "no"]


if __name__ == "__main__":
    given = harness.options(__doc__)
    headers = ["Input", *map(str, THREADS), "Same labels"]
    harness.print_table(headers, rows(given.data, given.work, given.repeats))
