"""A grid that knows the nearest landmark's label wherever one label holds for a whole cell.

A lookup is many times faster than a search, and gives the same answer; only rows in the other
cells have to be searched for.
"""

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix
from spectral_cli.geometry.nearest import Search

GRID_COLUMNS = 3
_CELLS = 1 << 14
_WITNESSES = 12


class LabelGrid:
    def __init__(self, search: Search, labels: Labels) -> None:
        width = search.points.shape[1]
        self._side = round(_CELLS ** (1 / width))
        low, high = np.quantile(search.points, [0.002, 0.998], axis=0)
        self._step = np.maximum(high - low, 1e-30) / (self._side - 4)
        self._low = low - 2 * self._step
        index = np.indices((self._side,) * width).reshape(width, -1).T
        # Far from all landmarks the nearest ones are equally near, and a search for them is slow.
        near = np.zeros(len(index), bool)
        for shift in np.indices((3,) * width).reshape(width, -1).T - 1:
            near[self._cells(search.points + shift * self._step)] = True
        near &= ((index > 0) & (index < self._side - 1)).all(axis=1)  # the rim has no bounds
        centres = self._low + (index[near] + 0.5) * self._step
        lengths, found = search.query(centres, min(_WITNESSES, len(labels)))
        rival = np.where(labels[found] != labels[found[:, :1]], lengths, lengths[:, -1:]).min(
            axis=1
        )
        diagonal = np.linalg.norm(self._step, search.p) * 1.0001
        self._labels, self._reach = np.full(len(index), -1, np.int32), np.zeros(len(index))
        self._labels[near] = np.where(rival - lengths[:, 0] > diagonal, labels[found[:, 0]], -1)
        self._reach[near] = lengths[:, 0] + diagonal / 2

    def _cells(self, points: Matrix) -> Array:
        cells = np.zeros(len(points), np.int32)
        for column, low, step in zip(points.T, self._low, self._step, strict=True):
            cells *= self._side
            cells += ((column - low) / step).clip(0, self._side - 1).astype(np.int32)
        return cells

    def lookup(self, points: Matrix, within: float = np.inf) -> Labels:
        """Labels; -1 where the cell does not settle it, or no landmark may lie `within` reach."""
        return np.where(self._reach <= within, self._labels, -1)[self._cells(points)]
