"""Distances between rows, whether computed from points or given as a matrix."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from spectral_cli import parallel
from spectral_cli.arrays import Array, Labels, Matrix, distinct_rows, entry_rows
from spectral_cli.geometry.cells import exact_search, fast_search
from spectral_cli.geometry.nearest import Search, distances, smallest, without_self
from spectral_cli.geometry.space import FEW_COLUMNS, Landmarks, Space


class Proximity(Protocol):
    def __len__(self) -> int: ...

    def take(self, rows: Array) -> "Proximity": ...

    def distinct(self) -> tuple[Array, Labels]:
        """The first row of each set of identical rows, and each row's set."""

    def neighbours(self, count: int, exact: bool) -> tuple[Matrix, Array]:
        """Distances to each row's nearest other rows, and their positions."""

    def nearest(self, rows: Array, among: Array) -> tuple[Array, Array]:
        """The distance from each of `rows` to the nearest of `among`, and its place there;
        -1 if no distance is known."""

    def block(self, rows: slice) -> Matrix:
        """Distances from some rows to all."""

    @property
    def landmarks(self) -> Landmarks | None: ...


@dataclass(frozen=True)
class Points:
    space: Space
    points: Matrix

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: Array) -> "Points":
        return self if len(rows) == len(self) else Points(self.space, self.points[rows])

    def distinct(self) -> tuple[Array, Labels]:
        return distinct_rows(self.points)

    def neighbours(self, count: int, exact: bool) -> tuple[Matrix, Array]:
        search = (exact_search if exact else fast_search)(self.points, self.space.p)
        lengths, found = without_self(*search.query(self.points, count + 1))
        return self.space.as_metric(lengths) if exact else lengths, found

    def nearest(self, rows: Array, among: Array) -> tuple[Array, Array]:
        lengths, found = Search(self.points[among], self.space.p).query(self.points[rows])
        return lengths[:, 0], found[:, 0]

    def block(self, rows: slice) -> Matrix:
        few = self.points.shape[1] <= FEW_COLUMNS  # beyond that, a matrix product is much faster
        return self.space.as_metric(distances(self.points[rows], self.points, self.space.p, few))

    @property
    def landmarks(self) -> Landmarks:
        return Landmarks(self.space, self.points)


@dataclass(frozen=True)
class Distances:
    """A square matrix. If it is sparse, an absent entry is an unknown, large distance."""

    matrix: Any

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def take(self, rows: Array) -> "Distances":
        return self if len(rows) == len(self) else Distances(self.matrix[rows][:, rows])

    def distinct(self) -> tuple[Array, Labels]:
        if sparse.issparse(self.matrix):
            return np.arange(len(self)), np.arange(len(self))
        sets = csgraph.connected_components(sparse.csr_array(self.matrix == 0), directed=False)[1]
        return distinct_rows(sets[:, None])

    def neighbours(self, count: int, exact: bool) -> tuple[Matrix, Array]:
        if sparse.issparse(self.matrix):
            return self._stored_neighbours(count)

        def search(rows: slice) -> tuple[Matrix, Array]:
            # Finite, as the search marks what it has taken with infinity.
            found = smallest(np.minimum(self.block(rows), np.finfo(float).max), count + 1)
            return np.take_along_axis(self.matrix[rows], found, axis=1), found

        lengths, found = zip(*parallel.each_range(search, len(self), 256), strict=True)
        return without_self(np.concatenate(lengths), np.concatenate(found))

    def _stored_neighbours(self, count: int) -> tuple[Matrix, Array]:
        rows = entry_rows(self.matrix)
        order = np.lexsort((self.matrix.data, rows))
        order = order[self.matrix.indices[order] != rows[order]]
        sizes = np.bincount(rows[order], minlength=len(self))
        ranks = np.arange(count)
        stored = ranks < sizes[:, None]
        entries = order[((np.cumsum(sizes) - sizes)[:, None] + ranks)[stored]]
        # An unknown neighbour is the row itself, infinitely far away.
        lengths, found = np.full(stored.shape, np.inf), np.indices(stored.shape)[0]
        lengths[stored], found[stored] = self.matrix.data[entries], self.matrix.indices[entries]
        return lengths, found

    def nearest(self, rows: Array, among: Array) -> tuple[Array, Array]:
        found = [
            (d.min(), d.argmin()) for d in (self.block(slice(r, r + 1))[0, among] for r in rows)
        ]
        lengths, places = map(np.array, zip(*found, strict=True))
        return lengths, np.where(np.isfinite(lengths), places, -1)

    def block(self, rows: slice) -> Matrix:
        if not sparse.issparse(self.matrix):
            return self.matrix[rows].copy()
        some = self.matrix[rows]
        lengths = np.full(some.shape, np.inf)
        lengths[entry_rows(some), some.indices] = some.data
        return lengths

    @property
    def landmarks(self) -> None:
        return None
