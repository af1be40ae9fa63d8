"""Approximate nearest points in many columns: look only in the nearest few k-means cells."""

import math

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Array, Matrix, squared_norms, subsample
from spectral_cli.geometry.lloyd import groups_of, lloyd
from spectral_cli.geometry.nearest import TREE_COLUMNS, Search, distances, smallest

EXACT_POINTS = 4000
PROBED_CELLS = 32  # of √n; MNIST keeps 98% of its 30 nearest neighbours


class CellSearch:
    def __init__(self, points: Matrix) -> None:
        self.points = points
        count, rng = round(math.sqrt(len(points))), np.random.default_rng(0)
        sample = subsample(points, 40 * count, rng)
        self._cells = Search(lloyd(sample, subsample(sample, count, rng), steps=4).centres)
        self._home = self._cells.query(points)[1][:, 0]
        self._members = groups_of(self._home, count)

    def query(self, queries: Matrix, count: int = 1) -> tuple[Matrix, Array]:
        centres = self._cells.points
        home = self._home if queries is self.points else self._cells.query(queries)[1][:, 0]
        lengths = np.empty((len(queries), count), self.points.dtype)
        positions = np.empty((len(queries), count), np.int32)

        def search(cell: int, rows: Array) -> None:
            candidates = self._candidates(cell, count)
            # Measured from the cell's centre, float32 keeps the digits that rank close points.
            factors = np.empty((len(candidates), centres.shape[1] + 1), self.points.dtype)
            np.subtract(self.points.take(candidates, axis=0), centres[cell], out=factors[:, :-1])
            factors[:, -1] = squared_norms(factors[:, :-1])
            for some in np.array_split(rows, 1 + len(rows) * len(candidates) // 2**19):
                padded = np.ones((len(some), factors.shape[1]), factors.dtype)
                padded[:, :-1] = -2 * (queries[some] - centres[cell])
                found = positions[some] = candidates[smallest(padded @ factors.T, count)]
                offsets = self.points.take(found, axis=0) - queries[some, None]
                lengths[some] = np.sqrt(np.einsum("ijk,ijk->ij", offsets, offsets))

        tasks = [task for task in enumerate(groups_of(home, len(centres))) if len(task[1])]
        parallel.each(lambda task: search(*task), tasks)
        return lengths, positions

    def _candidates(self, cell: int, count: int) -> Array:
        """The points of the cells around one. They do not depend on the other queries."""
        centres = self._cells.points
        order = np.argsort(distances(centres[cell : cell + 1], centres)[0])
        sizes = np.cumsum([len(self._members[other]) for other in order])
        probed = max(PROBED_CELLS, int(np.searchsorted(sizes, count)) + 1)
        return np.concatenate([self._members[other] for other in order[:probed]])


def fast_search(points: Matrix, p: int = 2) -> Search | CellSearch:
    exact = p == 1 or len(points) <= EXACT_POINTS or points.shape[1] <= TREE_COLUMNS
    return Search(points, p) if exact else CellSearch(points)
