"""Labelled point sets, and how a result on one is scored."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from benchmarks.scenes import scene
from benchmarks.shapes import FAMILIES, generated_set

FRESH_SEEDS = range(101, 106)  # the defaults were chosen on seeds 0 to 7
_LARGE = ("sipu_birch1", "sipu_worms_2")


@dataclass(frozen=True)
class PointSet:
    name: str
    points: NDArray
    truths: list[NDArray]  # from 1, with 0 for noise; the first is the reference

    @property
    def counts(self) -> list[int]:
        return [int(truth.max()) for truth in self.truths]

    @property
    def scaled(self) -> NDArray:
        """For the peers: by range, if the widest column is over five times the middle one."""
        ranges = np.ptp(self.points, axis=0)
        unlike = ranges.max() > 5 * np.sort(ranges)[(len(ranges) - 1) // 2]
        return self.points / np.where(ranges > 0, ranges, 1) if unlike else self.points

    def ari(self, labels: NDArray, truth: int = 0) -> float:
        clean = self.truths[truth] > 0
        return max(0.0, adjusted_rand_score(self.truths[truth][clean], labels[clean]))


def nmi(truth: NDArray, labels: NDArray) -> float:
    return float(normalized_mutual_info_score(truth, labels, average_method="max"))


def suite(data: Path | None) -> list[PointSet]:
    """The 40 small sets."""
    sets = []
    for path in sorted(data.glob("suite/*.parquet")) if data else ():
        if path.stem not in _LARGE:
            table = pq.read_table(path)
            points, truths = (
                [table[name].to_numpy() for name in table.column_names if name.startswith(start)]
                for start in ("x", "label")
            )
            sets.append(PointSet(path.stem, np.column_stack(points).astype(float), truths))
    return sets


def generated(seeds: range = FRESH_SEEDS) -> list[PointSet]:
    return [
        PointSet(name, points, [labels])
        for seed in seeds
        for name, points, labels in (generated_set(family, seed) for family in FAMILIES)
    ]


def scenes() -> list[PointSet]:
    """Of seeds that no default was chosen on."""
    return [PointSet(name, xy, [labels]) for name, xy, labels in map(scene, range(1000, 1080))]
