"""Exact nearest points: a k-d tree for few columns, blocked matrix products for many."""

from functools import cached_property
from typing import Any

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Array, Matrix, squared_norms

TREE_COLUMNS = 5  # beyond this a tree visits most of its leaves
_GROUP = 8
_BLOCK_CELLS = 1 << 18  # a block of distances stays in the cache


def smallest(values: Matrix, count: int) -> Array:
    """The positions of each row's `count` smallest values, ascending. May overwrite `values`."""
    rows, width = np.arange(len(values))[:, None], values.shape[1]
    if count <= 5:
        found = np.empty((len(values), count), np.intp)
        for rank in range(count):
            found[:, rank] = values.argmin(axis=1)
            if rank + 1 < count:
                values[rows[:, 0], found[:, rank]] = np.inf
        return found
    if width < 4 * _GROUP * count:
        found = np.argpartition(values, count - 1, axis=1)[:, :count]
        return found[rows, values[rows, found].argsort(axis=1)]
    # The smallest values lie in the groups with the smallest minima, and minima are cheap.
    groups = width // _GROUP
    minima = values[:, : groups * _GROUP].reshape(-1, _GROUP, groups).min(axis=1)
    best = np.argpartition(minima, count - 1, axis=1)[:, None, :count]
    members = (best + groups * np.arange(_GROUP)[:, None]).reshape(len(values), -1)
    rest = np.arange(groups * _GROUP, width)
    members = np.hstack([members, np.broadcast_to(rest, (len(values), len(rest)))])
    return members[rows, smallest(values.ravel().take(members + rows * width), count)]


def distances(queries: Matrix, points: Matrix, p: int = 2, precise: bool = False) -> Matrix:
    """Every Euclidean (p = 2) or Manhattan (p = 1) distance; `precise` even in tiny ones."""
    if p == 1 or precise:
        from scipy.spatial.distance import cdist

        return cdist(queries, points, "cityblock" if p == 1 else "euclidean")
    squares = queries @ (-2 * points.T)
    squares += squared_norms(points)
    squares += squared_norms(queries)[:, None]
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


class Search:
    """Finds the nearest of a fixed set of points."""

    def __init__(self, points: Matrix, p: int = 2) -> None:
        self.points, self.p = points, p

    @cached_property
    def tree(self) -> Any:
        from scipy.spatial import cKDTree

        return cKDTree(self.points, leafsize=12, balanced_tree=False)

    @cached_property
    def _origin(self) -> Array:
        """A place among the points: measured from it, their products keep more digits."""
        some = np.sort(self.points[:: 1 + len(self.points) // 16], axis=0)
        return some[len(some) // 2]

    @cached_property
    def _factors(self) -> Matrix:
        # (x, 1) · (-2y, |y|²) is |x - y|² less a constant of x: one product ranks all the points.
        points = self.points - self._origin
        return np.column_stack([-2 * points, squared_norms(points)]).T

    def query(self, queries: Matrix, count: int = 1) -> tuple[Matrix, Array]:
        """Distances and positions of each query's `count` nearest points, nearest first."""
        total, width = self.points.shape
        pairs = total * len(queries)
        if width <= TREE_COLUMNS and total > 300 and pairs > 4e6:
            tree, ranks = self.tree, list(range(1, count + 1))
            if queries is self.points and total > 50_000:  # in the tree's order, it stays cached
                back = np.argsort(tree.indices)
                lengths, positions = self.query(queries[tree.indices], count)
                return lengths.take(back, axis=0), positions.take(back, axis=0)
            found = parallel.each_range(
                lambda rows: tree.query(queries[rows], ranks, p=self.p), len(queries), 4096
            )
        else:
            step = min(8192, max(_BLOCK_CELLS // total, 64))
            found = parallel.each_range(
                lambda rows: self._scan(queries[rows], count), len(queries), step
            )
        if len(found) == 1:
            return found[0]
        return np.concatenate([part[0] for part in found]), np.concatenate([p[1] for p in found])

    def _scan(self, queries: Matrix, count: int) -> tuple[Matrix, Array]:
        if self.p == 1:
            scores = distances(queries, self.points, 1)
        else:
            padded = np.ones((len(queries), queries.shape[1] + 1), self.points.dtype)
            np.subtract(queries, self._origin, out=padded[:, :-1])
            scores = padded @ self._factors
        found = smallest(scores, count)
        # Measured again, because the product loses the digits of small distances.
        offsets = self.points.take(found, axis=0) - queries[:, None]
        if self.p == 1:
            return np.abs(offsets).sum(axis=2), found
        return np.sqrt(np.einsum("ijk,ijk->ij", offsets, offsets)), found


def without_self(lengths: Matrix, positions: Array) -> tuple[Matrix, Array]:
    """Drop each point from its own list; among many copies it may be absent, then the last goes."""
    own = positions == np.arange(len(positions))[:, None]
    own[:, -1] |= ~own.any(axis=1)
    shape = (len(positions), positions.shape[1] - 1)
    return lengths[~own].reshape(shape), positions[~own].reshape(shape)


def exact_neighbours(points: Matrix, count: int, p: int = 2) -> tuple[Matrix, Array]:
    return without_self(*Search(points, p).query(points, count + 1))
