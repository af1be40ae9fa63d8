"""The coordinates in which neighbours are sought: a metric, and maybe fewer columns."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import (
    Array,
    Matrix,
    principal_axes,
    squared_norms,
    subsample,
    unit_rows,
)
from spectral_cli.geometry.cells import AnySearch, fast_search

EARTH_RADIUS = 6371.0  # km
AXES_ROWS = 6000  # from which principal axes are found
FEW_COLUMNS = 10
PRINCIPAL_COLUMNS = 50
_FARTHEST = 1e8  # typical spreads; clipping there keeps float32 squares finite


@dataclass(frozen=True)
class Space:
    metric: str = "euclidean"
    unit: float | None = None  # the length that becomes 1; None leaves the features as they are
    single: bool = False  # float32
    axes: Matrix | None = None

    @property
    def p(self) -> int:
        return 1 if self.metric == "manhattan" else 2

    def place(self, features: Matrix, order: Array | None = None) -> Matrix:
        """The rows' coordinates, in their own order unless another is given."""

        def some(rows: slice) -> Matrix:
            return features[rows] if order is None else features.take(order[rows], axis=0)

        if self.unit is None:
            return self._oriented(some(slice(None)))
        step = max(4096, 2**16 // features.shape[1])
        placed = parallel.each_range(lambda rows: self._place(some(rows)), len(features), step)
        return np.concatenate(placed)

    def _place(self, features: Matrix) -> Matrix:
        points = self._oriented(features)
        if self.axes is not None:
            points = points @ self.axes.astype(points.dtype, copy=False)
        points = (points / (self.unit or 1)).clip(-_FARTHEST, _FARTHEST)
        return points.astype(np.float32 if self.single else np.float64, copy=False)

    def _oriented(self, features: Matrix) -> Matrix:
        if self.metric == "correlation":
            features = features - features.mean(axis=1, keepdims=True)
        return unit_rows(features) if self.metric in ("cosine", "correlation") else features

    def residuals(self, features: Matrix, points: Matrix) -> Array:
        """The squared length of each row that the axes leave out."""
        if self.axes is None:
            return np.zeros(len(features))
        whole = squared_norms(self._oriented(features)) / (self.unit or 1) ** 2
        return np.maximum(whole - squared_norms(points), 0)

    def as_metric(self, lengths: Array) -> Array:
        """Cosine and correlation distances are 1 − cos, half the squared chord of unit rows; and
        haversine is the arc over a chord through the earth."""
        if self.metric == "haversine":
            return 2 * EARTH_RADIUS * np.arcsin(np.minimum(lengths / (2 * EARTH_RADIUS), 1))
        return lengths**2 / 2 if self.metric in ("cosine", "correlation") else lengths

    def as_length(self, distance: float) -> float:
        """The inverse of `as_metric`."""
        if self.metric == "haversine":
            return 2 * EARTH_RADIUS * math.sin(min(distance / (2 * EARTH_RADIUS), math.pi / 2))
        return math.sqrt(2 * distance) if self.metric in ("cosine", "correlation") else distance


def working_space(
    features: Matrix,
    metric: str,
    rng: np.random.Generator,
    most: int = PRINCIPAL_COLUMNS,
    enough: float = 1,
) -> Space:
    """A space of order-one coordinates, on at `most` so many principal axes; on as few as
    50, if they hold `enough` of the variance."""
    width = features.shape[1]
    sample = Space(metric).place(subsample(features, AXES_ROWS if width <= 2000 else 1500, rng))
    lengths = np.sqrt(squared_norms(sample))
    typical = float(np.quantile(lengths, 0.9)) or float(lengths.max()) or 1.0
    axes = None
    if width > most and metric != "manhattan":
        usual = sample[lengths <= 5 * typical]
        axes = principal_axes(usual, most)[1]
        held = np.cumsum((usual @ axes).var(axis=0, dtype=float))
        needed = np.searchsorted(held, enough * usual.var(axis=0, dtype=float).sum()) + 1
        axes = np.ascontiguousarray(axes[:, : max(PRINCIPAL_COLUMNS, needed)])
    # A power of two changes no digits, so ties in the data stay ties.
    return Space(metric, 2.0 ** round(np.log2(typical)), width > FEW_COLUMNS, axes)


@dataclass(frozen=True)
class Landmarks:
    """Points that stand for the training rows."""

    space: Space
    points: Matrix

    @cached_property
    def search(self) -> AnySearch:
        return fast_search(self.points, self.space.p)

    def nearest(self, points: Matrix, count: int) -> tuple[Matrix, Array]:
        return self.search.query(points, min(count, len(self.points)))

    def locate(self, features: Matrix, count: int) -> tuple[Matrix, Array]:
        return self.nearest(self.space.place(features), count)
