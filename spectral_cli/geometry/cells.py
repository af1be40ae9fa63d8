"""Nearest points in many columns: look only in the k-means cells that may hold them."""

import math

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Array, Matrix, squared_norms, subsample
from spectral_cli.geometry.lloyd import groups_of, lloyd
from spectral_cli.geometry.nearest import TREE_COLUMNS, Search, smallest

EXACT_POINTS = 4000
PROBED_CELLS = 32  # of √n; MNIST keeps 98% of its 30 nearest neighbours
_SCOUTS, _SCOUTED = 24, 40  # points of a cell, and neighbours of each, that pick the cells to probe


class CellSearch:
    """Unless `exact`, only the nearest few cells are searched."""

    def __init__(self, points: Matrix, exact: bool = False) -> None:
        self.points, self.exact = points, exact
        count, rng = round(math.sqrt(len(points))), np.random.default_rng(0)
        sample = subsample(points, 40 * count, rng)
        self._cells = Search(lloyd(sample, subsample(sample, count, rng), steps=4).centres)
        lengths, self._home = (found[:, 0] for found in self._cells.query(points))
        self._members = groups_of(self._home, count)
        self._probed: dict[int, Array] = {}
        self._sizes = np.bincount(self._home, minlength=count)
        self._radii = np.array([lengths[rows].max(initial=0) for rows in self._members])

    def _useful(self, cell: int, nearest: Array) -> Array:
        """Those of the `nearest` cells that hold a neighbour of some of this cell's own points."""
        if cell not in self._probed:
            own = self._members[cell]
            scouts = self.points[own[:: 1 + len(own) // _SCOUTS]] - self._cells.points[cell]
            candidates = np.concatenate([self._members[other] for other in nearest])
            offsets = self.points.take(candidates, axis=0) - self._cells.points[cell]
            scores = squared_norms(offsets) - 2 * scouts @ offsets.T
            found = smallest(scores, min(_SCOUTED, len(candidates))) if len(own) else slice(None)
            self._probed[cell] = np.unique(self._home[candidates[found]])
        return self._probed[cell]

    def query(self, queries: Matrix, count: int = 1) -> tuple[Matrix, Array]:
        centres = self._cells.points
        home = self._home if queries is self.points else self._cells.query(queries)[1][:, 0]
        lengths = np.empty((len(queries), count), self.points.dtype)
        positions = np.empty((len(queries), count), np.int32)

        def scan(cell: int, rows: Array, cells: Array) -> None:
            candidates = np.concatenate([self._members[other] for other in cells])
            # Measured from the cell's centre, float32 keeps the digits that rank close points.
            factors = np.empty((len(candidates), centres.shape[1] + 1), self.points.dtype)
            np.subtract(self.points.take(candidates, axis=0), centres[cell], out=factors[:, :-1])
            factors[:, -1] = squared_norms(factors[:, :-1])
            pieces = min(len(rows) * len(candidates) // 2**19, len(rows) // 48)
            for some in np.array_split(rows, 1 + pieces):
                padded = np.ones((len(some), factors.shape[1]), factors.dtype)
                padded[:, :-1] = -2 * (queries[some] - centres[cell])
                found = positions[some] = candidates[smallest(padded @ factors.T, count)]
                offsets = self.points.take(found, axis=0) - queries[some, None]
                lengths[some] = np.sqrt(np.einsum("ijk,ijk->ij", offsets, offsets))

        def search(cell: int, rows: Array) -> None:
            # The cells depend on the query's own cell alone, and not on the other queries.
            apart = np.sqrt(squared_norms(centres - centres[cell]))
            order = np.argsort(apart)
            enough = int(np.searchsorted(np.cumsum(self._sizes[order]), count)) + 1
            if self.exact:
                scan(cell, rows, order[: max(enough, 4)])
            else:
                scan(
                    cell, rows, np.union1d(order[:enough], self._useful(cell, order[:PROBED_CELLS]))
                )
            if self.exact:  # by the triangle inequality, no other cell holds a nearer point
                reach = np.sqrt(squared_norms(queries[rows] - centres[cell])) + lengths[rows, -1]
                scan(cell, rows, np.flatnonzero(apart - self._radii <= 1.001 * reach.max()))

        tasks = [task for task in enumerate(groups_of(home, len(centres))) if len(task[1])]
        parallel.each(lambda task: search(*task), tasks)
        return lengths, positions


class Shortlist:
    """Manhattan neighbours among the Euclidean ones, which matrix products find far faster."""

    def __init__(self, points: Matrix) -> None:
        self.points, self._euclidean = points, fast_search(points)

    def query(self, queries: Matrix, count: int = 1) -> tuple[Matrix, Array]:
        found = self._euclidean.query(queries, min(2 * count + 3, len(self.points)))[1]

        def measure(rows: slice) -> Matrix:
            return np.abs(self.points.take(found[rows], axis=0) - queries[rows, None]).sum(axis=2)

        step = 2**18 // found.shape[1] // queries.shape[1]
        lengths = np.concatenate(parallel.each_range(measure, len(queries), step))
        rows, order = np.arange(len(found))[:, None], lengths.argsort(axis=1)[:, :count]
        return lengths[rows, order], found[rows, order]


AnySearch = Search | CellSearch | Shortlist


def fast_search(points: Matrix, p: int = 2) -> AnySearch:
    """Exact for few columns or few points; else it may miss a few neighbours."""
    if points.shape[1] <= TREE_COLUMNS or len(points) <= (EXACT_POINTS if p == 2 else 300):
        return Search(points, p)
    return CellSearch(points) if p == 2 else Shortlist(points)


def exact_search(points: Matrix, p: int) -> AnySearch:
    many = p == 2 and points.shape[1] > TREE_COLUMNS and len(points) > EXACT_POINTS
    return CellSearch(points, exact=True) if many else Search(points, p)
