"""What is done to a table's values before they are scaled. Each of these can be undone."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from spectral_cli.arrays import Array, Matrix
from spectral_cli.errors import InputError, listed, quoted
from spectral_cli.geometry.space import EARTH_RADIUS
from spectral_cli.io.cells import words

_KNOTS = 200
_SKEWED = 1.0  # skewness; an exponential distribution has 2
_FEW_VALUES = 10
_KNEE_SHARES = np.array([0, 0.05, 0.15, 0.3, 0.5])  # of the values that are not 0
_LATITUDE, _LONGITUDE = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}


@dataclass(frozen=True)
class Logs:
    """asinh(value / knee): the log of values well above the knee, and defined for all others."""

    columns: Array
    knees: Array

    kind: ClassVar[str] = "log"

    @classmethod
    def fit(cls, values: Matrix) -> "Logs":
        """Of every column."""
        return cls(np.arange(values.shape[1]), _knees(_trimmed(values))[0])

    @classmethod
    def of_skewed(cls, values: Matrix) -> "Logs | None":
        """Of the amounts that have a long upper tail, which their logs do not have."""
        ordered = _trimmed(values)
        before, varied = _skewness(ordered), np.count_nonzero(np.diff(ordered, axis=0), axis=0)
        columns = np.flatnonzero((ordered[0] >= 0) & (before > _SKEWED) & (varied >= _FEW_VALUES))
        if not len(columns):
            return None
        knees, after = _knees(ordered[:, columns])
        # No transform makes a column of mostly zeros even, so there its other values are judged.
        for at in np.flatnonzero(ordered[0, columns] == 0):
            others = ordered[ordered[:, columns[at]] > 0, columns[at]]
            after[at] = min(after[at], _skewness(np.arcsinh(others / knees[at])))
        mended = after < before[columns] / 2
        return cls(columns[mended], knees[mended]) if mended.any() else None

    def apply(self, values: Matrix) -> Matrix:
        values = values.astype(float)
        values[:, self.columns] = np.arcsinh(values[:, self.columns] / self.knees)
        return values

    def undo(self, values: Matrix) -> Matrix:
        values = values.astype(float)
        values[:, self.columns] = np.sinh(values[:, self.columns]) * self.knees
        return values


def _trimmed(values: Matrix) -> Matrix:
    """The sorted columns without their ends, so that a few wrong cells decide nothing."""
    tail = len(values) // 200 + (len(values) >= 20)
    return np.sort(values.astype(float), axis=0)[tail : len(values) - tail]


def _skewness(values: Matrix) -> Array:
    centred = values - values.mean(axis=0)
    centred /= np.maximum(np.abs(centred).max(axis=0), np.finfo(float).tiny)  # no cube overflows
    squares = centred * centred
    return (squares * centred).mean(axis=0) / np.maximum(squares.mean(axis=0), 1e-30) ** 1.5


def _knees(ordered: Matrix) -> tuple[Array, Array]:
    """The lowest knees that make no long lower tail in turn, and the skewness that remains."""
    sizes, every = np.sort(np.abs(ordered), axis=0), np.arange(ordered.shape[1])
    zeros = np.minimum((sizes == 0).sum(axis=0), len(sizes) - 1)
    knees = sizes[zeros + (_KNEE_SHARES[:, None] * (len(sizes) - zeros)).astype(int), every]
    # Zeros should lie just below the other values, and not far out on their own.
    knees[0] = np.where(ordered[0] > 0, knees[0] / 2, knees[1])
    knees[knees == 0] = 1
    skewness = np.array([_skewness(np.arcsinh(ordered / knee)) for knee in knees])
    even = skewness > -_SKEWED / 2
    even[-1] = True
    chosen = even.argmax(axis=0)
    return knees[chosen, every], skewness[chosen, every]


@dataclass(frozen=True)
class Ranks:
    """The share of the rows below a value, with ties counted half; linear between the knots."""

    knots: Matrix  # a row for each column
    shares: Matrix

    kind: ClassVar[str] = "rank"

    def __post_init__(self) -> None:
        if self.knots.shape != self.shares.shape:
            raise ValueError("its ranks do not match their knots")

    @classmethod
    def fit(cls, values: Matrix) -> "Ranks":
        ordered = np.sort(values.T.astype(float), axis=1)
        knots = ordered[:, np.linspace(0, len(values) - 1, min(_KNOTS, len(values))).astype(int)]
        shares = [
            (column.searchsorted(own) + column.searchsorted(own, "right")) / (2 * len(values))
            for column, own in zip(ordered, knots, strict=True)
        ]
        return cls(knots, np.array(shares))

    def apply(self, values: Matrix) -> Matrix:
        return _interpolated(values, self.knots, self.shares)

    def undo(self, values: Matrix) -> Matrix:
        return _interpolated(values, self.shares, self.knots)


def _interpolated(values: Matrix, sources: Matrix, targets: Matrix) -> Matrix:
    """Beyond the ends it goes on at the mean slope, so that a far row stays far."""
    inside = np.array([*map(np.interp, values.T, sources, targets)]).T
    spans = np.ptp(sources, axis=1)
    slopes = np.where(spans > 0, np.ptp(targets, axis=1) / np.where(spans > 0, spans, 1), 1)
    return inside + (values - values.clip(sources[:, 0], sources[:, -1])) * slopes


@dataclass(frozen=True)
class Sphere:
    """Latitude and longitude, in that order, as a point on the Earth, in km from its centre."""

    kind: ClassVar[str] = "sphere"

    def apply(self, values: Matrix) -> Matrix:
        latitude, longitude = np.radians(values.T.astype(float))
        across = np.cos(latitude)
        axes = across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)
        return EARTH_RADIUS * np.column_stack(axes)

    def undo(self, values: Matrix) -> Matrix:
        x, y, z = values.T
        return np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))


def find_coordinates(names: list[str], low: Array, high: Array) -> tuple[int, int]:
    """The places of latitude and longitude among the numeric columns: by name, else by order."""
    found = [
        [at for at, name in enumerate(names) if known & set(words(name))]
        for known in (_LATITUDE, _LONGITUDE)
    ]
    if len(names) == 2:
        pair = (1, 0) if found[0] == [1] or found[1] == [0] else (0, 1)
    elif len(found[0]) == len(found[1]) == 1 and found[0] != found[1]:
        pair = found[0][0], found[1][0]
    else:
        raise InputError(
            "--metric haversine needs one latitude and one longitude, and the numeric columns are "
            f"{listed(names) or 'none'}. Name the two with --columns LATITUDE,LONGITUDE."
        )
    limits = ("latitude", -90, 90), ("longitude", -180, 360)
    for at, (role, least, most) in zip(pair, limits, strict=True):
        if low[at] < least or high[at] > most:
            raise InputError(
                f"column {quoted(names[at])} runs from {low[at]:g} to {high[at]:g}, so it is no "
                f"{role} in degrees ({least} to {most}). Mend the values, or give the right order "
                "with --columns LATITUDE,LONGITUDE."
            )
    return pair
