"""The fitted map from a table's cells to features, the same for training rows and new ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Array, Labels, Matrix
from spectral_cli.dataset.scaling import Scaling

MISSING_LEVEL = "(missing)"
LEVEL_VALUE = 0.5**0.5  # two rows that differ in one category are then 1 apart


@dataclass(frozen=True)
class Category:
    name: str
    levels: list[str]

    def positions(self, levels: list[str], codes: Labels) -> Labels:
        """Codes into other `levels`, where -1 is missing, as codes into ours; -1 if unseen."""
        ours = {level: at for at, level in enumerate(self.levels)}
        return np.array([ours.get(level, -1) for level in (*levels, MISSING_LEVEL)])[codes]


@dataclass(frozen=True)
class Encoder:
    """Features are the scaled numeric columns, then a column for each level of each category."""

    numeric: list[str]
    scaling: Scaling
    categories: list[Category]
    fill: Array | None  # for missing numbers; None skips their rows
    single: bool  # float32

    @property
    def width(self) -> int:
        return len(self.numeric) + sum(len(category.levels) for category in self.categories)

    def encode(
        self, numbers: Matrix, codes: Sequence[Labels], places: Sequence[int] | None = None
    ) -> tuple[Matrix, Array]:
        """The features of the rows that can be used, and which rows those are.

        `places` are the numeric columns among `numbers`, if it has others too.
        """
        columns: slice | Array = slice(None) if places is None else np.array(places, int)
        kept = np.ones(len(numbers), bool)
        features = np.zeros((len(numbers), self.width), np.float32 if self.single else np.float64)
        # A float32 subtraction is exact enough only where the input has no more digits than that.
        exact = np.result_type(numbers.dtype, features.dtype)
        offset, divisor = self.scaling.offset.astype(exact), self.scaling.divisor.astype(exact)

        def scale(rows: slice) -> None:
            values = numbers[rows, columns].astype(exact)
            if numbers.dtype.kind == "f" and (absent := np.isnan(values)).any():
                if self.fill is None:
                    kept[rows] = ~absent.any(axis=1)
                else:
                    values = np.where(absent, self.fill.astype(exact), values)
            values -= offset
            if self.scaling.kind != "none":
                values /= divisor
            features[rows, : len(self.numeric)] = values

        parallel.each_range(scale, len(numbers), 2**17 // max(len(self.numeric), 1))
        start = len(self.numeric)
        for category, column in zip(self.categories, codes, strict=True):
            known = np.flatnonzero(column >= 0)
            features[known, start + column[known]] = LEVEL_VALUE
            start += len(category.levels)
        return features if kept.all() else features[kept], kept

    def mostly_unseen(self, features: Matrix) -> Array:
        """The rows in which over half of all columns hold a level that training did not."""
        known = np.count_nonzero(features[:, len(self.numeric) :], axis=1)
        return 2 * (len(self.categories) - known) > len(self.categories) + len(self.numeric)

    def original(self, features: Matrix) -> Matrix:
        """The numeric columns in their own units."""
        return features[:, : len(self.numeric)] * self.scaling.divisor + self.scaling.offset
