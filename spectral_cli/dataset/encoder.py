"""The fitted map from a table's cells to features, the same for training rows and new ones."""

import decimal
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from spectral_cli import parallel
from spectral_cli.arrays import Array, Labels, Matrix, Sparse, from_rows, row_sums
from spectral_cli.dataset.counts import Axes
from spectral_cli.dataset.scaling import Scaling
from spectral_cli.dataset.transforms import Logs, Ranks, Sphere
from spectral_cli.io.cells import TRUTH_VALUES

Transform: TypeAlias = Logs | Ranks | Sphere | Axes
MISSING_LEVEL = "(missing)"
LEVEL_VALUE = 0.5**0.5  # two rows that differ in one category are then 1 apart
_BLOCK_CELLS = 1 << 17  # stays in the cache
_COUNT_BLOCK_CELLS = 1 << 21  # every block of counts has a cost for each column


@dataclass(frozen=True)
class Category:
    name: str
    levels: list[str]

    @cached_property
    def _places(self) -> dict[object, int]:
        places = [*enumerate(self.levels)]
        return {_value_of(level): at for at, level in places[::-1]} | {t: at for at, t in places}

    def positions(self, levels: list[str], codes: Labels) -> Labels:
        """Codes into other `levels`, where -1 is missing, as codes into ours; -1 if unseen.

        A level is found by its text, or else by its value: True is true, and 1 is 1.0.
        """
        ours, texts = self._places, (*levels, MISSING_LEVEL)
        return np.array([ours[t] if t in ours else ours.get(_value_of(t), -1) for t in texts])[
            codes
        ]


def _value_of(level: str) -> object:
    try:
        number = decimal.Decimal(TRUTH_VALUES.get(level.lower(), level))
    except decimal.InvalidOperation:
        return level
    return number if number.is_finite() else level


def level_matrix(categories: Sequence[Category], codes: Sequence[Labels]) -> Sparse:
    """Rows × levels, with an entry for each level that a row has."""
    starts = np.cumsum([0, *(len(category.levels) for category in categories)])
    places = np.column_stack(codes)
    values = np.where(places >= 0, np.float32(LEVEL_VALUE), np.float32(0))
    return from_rows(starts[:-1] + np.maximum(places, 0), values, int(starts[-1]))


@dataclass(frozen=True)
class Encoder:
    """Features are the numbers, transformed and scaled, then a column for each category level."""

    numeric: list[str]
    scaling: Scaling
    categories: list[Category]
    fill: Array | None  # for missing numbers; None skips their rows
    single: bool  # float32
    transform: Transform | None = None
    transform_reason: str = ""
    level_axes: Axes | None = None  # stand in for the levels, if they are very many or mostly noise

    @property
    def measured(self) -> int:
        """How many features come before the levels' own columns."""
        return len(self.scaling.offset) + (self.level_axes.count if self.level_axes else 0)

    @property
    def width(self) -> int:
        levels = 0 if self.level_axes else sum(len(c.levels) for c in self.categories)
        return self.measured + levels

    @property
    def invertible(self) -> bool:
        return not isinstance(self.transform, Axes)

    @property
    def counts(self) -> bool:
        return self.transform is not None and self.transform.kind == "counts"

    def encode(
        self, numbers: Matrix | Sparse, codes: Sequence[Labels], places: Sequence[int] | None = None
    ) -> tuple[Matrix, Array]:
        """The features of the rows that can be used, and which rows those are.

        `places` are the numeric columns among `numbers`, if it has others too.
        """
        rows, start = numbers.shape[0], len(self.scaling.offset)
        features = np.zeros((rows, self.width), np.float32 if self.single else np.float64)
        kept = self._encode_numbers(numbers, places, features[:, :start])
        if self.level_axes:
            features[:, start:] = self.level_axes.apply(level_matrix(self.categories, codes))
        else:
            for category, column in zip(self.categories, codes, strict=True):
                known = np.flatnonzero(column >= 0)
                features[known, start + column[known]] = LEVEL_VALUE
                start += len(category.levels)
        return features if kept.all() else features[kept], kept

    def _encode_numbers(self, numbers: Any, places: Sequence[int] | None, out: Matrix) -> Array:
        columns: slice | Array = slice(None) if places is None else np.array(places, int)
        kept, held_sparse = np.ones(len(out), bool), sparse.issparse(numbers)
        # A float32 subtraction is exact enough only where the input has no more digits than that.
        exact = np.result_type(numbers.dtype, out.dtype)
        if held_sparse and isinstance(self.transform, Axes):
            numbers = numbers if places is None else numbers[:, columns]
            out[:] = self.scaling.apply(self.transform.apply(numbers))
            return row_sums(numbers) > 0 if self.counts else kept

        def encode_block(rows: slice) -> None:
            block = numbers[rows].toarray() if held_sparse else numbers[rows]
            values = block[:, columns].astype(exact)
            if numbers.dtype.kind == "f" and (absent := np.isnan(values)).any():
                if self.fill is None:
                    kept[rows] = ~absent.any(axis=1)
                values = np.where(
                    absent, 0 if self.fill is None else self.fill.astype(exact), values
                )
            if self.counts:
                kept[rows] &= values.sum(axis=1) > 0
            out[rows] = self.scaling.apply(
                self.transform.apply(values) if self.transform else values
            )

        cells = _BLOCK_CELLS if self.invertible else _COUNT_BLOCK_CELLS
        parallel.each_range(encode_block, len(out), cells // max(len(self.numeric), 1))
        return kept

    def mostly_unseen(self, features: Matrix) -> Array:
        """The rows in which over half of all columns hold a level that training did not."""
        if self.level_axes:
            return np.zeros(len(features), bool)
        known = np.count_nonzero(features[:, self.measured :], axis=1)
        return 2 * (len(self.categories) - known) > len(self.categories) + len(self.numeric)

    def original(self, features: Matrix) -> Matrix:
        """The numeric columns in their own units. The encoder must be `invertible`."""
        assert not isinstance(self.transform, Axes)
        values = self.scaling.undo(features[:, : len(self.scaling.offset)])
        return self.transform.undo(values) if self.transform else values
