"""Every estimator of k, on artificial and real data. ARI is of `cluster` at the chosen k."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import harness, sets
from benchmarks.sets import PointSet
from spectral_cli.options import DEFAULT_MAX_K, ESTIMATORS

REAL = {
    "iris.csv": 3,
    "penguins.csv": 3,
    "faithful.csv": 2,
    "ruspini.csv": 4,
    "house_votes.csv": 2,
    "pendigits.parquet": 10,
    "usps.parquet": 10,
    "pbmc68k_reduced.parquet": 10,
}
SHOWN = ("many_blobs", "uneven_blobs", "stretched_blobs", "rings", "spirals", "shapes_in_clutter")


def answers(found: dict) -> list[int]:
    return [found["estimators"][name]["k"] for name in ESTIMATORS]


def judge(own: PointSet) -> list[tuple[int, bool, float]]:
    ks = answers(harness.report_on(own.points, "estimate-k", "--estimator", "all"))
    labels = {k: harness.report_on(own.points, "cluster", "-k", k)["labels"] for k in set(ks)}
    best = {k: max(own.ari(labels[k], at) for at in range(len(own.truths))) for k in labels}
    return [(k, k in own.counts, best[k]) for k in ks]


def without_clusters() -> list[PointSet]:
    rng = np.random.default_rng(100)
    return [
        PointSet("none", points, [np.ones(rows, int)])
        for rows in (200, 500, 1000, 2000, 5000)
        for points in (
            rng.normal(size=(rows, 2)),
            rng.normal(size=(rows, 2)) * [3, 1],
            rng.normal(size=(rows, 12)),
            rng.random((rows, 2)),
        )
    ]


def rows(data: Path | None) -> Iterator[list[object]]:
    groups = {"Suite": sets.suite(data), "Generated": sets.generated(sets.FRESH_SEEDS[:3])}
    for name, every in (groups | {"No clusters": without_clusters()}).items():
        if not (group := [own for own in every if min(own.counts) <= DEFAULT_MAX_K]):
            continue
        results = np.array(harness.in_parallel(judge, group))
        _, hits, scores = results.mean(axis=0).T
        yield [f"{name}, {len(group)} sets: hits", "", *(f"{share:.0%}" for share in hits)]
        if name != "No clusters":
            yield ["- mean ARI", "", *(f"{score:.2f}" for score in scores)]
        for family in SHOWN:
            at = next((at for at, own in enumerate(group) if own.name.startswith(family)), None)
            if at is not None:
                yield [f"- {family}", group[at].counts[0], *results[at, :, 0].astype(int)]
    for name, k in REAL.items() if data else ():
        found = harness.report("estimate-k", data / "real" / name, "--estimator", "all")
        yield [name.partition(".")[0], k, *answers(found)]


if __name__ == "__main__":
    harness.print_table(["Data", "True k", *ESTIMATORS], rows(harness.options(__doc__).data))
