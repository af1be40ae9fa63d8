"""Facts about numeric columns that need every row, gathered a block at a time."""

from dataclasses import dataclass

import numpy as np

from spectral_cli.arrays import Array, Matrix


@dataclass(frozen=True)
class Survey:
    rows: int
    absent: Array  # cells with no number in them
    low: Array
    high: Array
    first: Array
    last: Array
    unit_steps: Array  # rows whose value is the one before plus 1; only in watched columns

    def __add__(self, later: "Survey") -> "Survey":
        if not self.rows or not later.rows:
            return later if later.rows else self
        return Survey(
            self.rows + later.rows,
            self.absent + later.absent,
            np.fmin(self.low, later.low),
            np.fmax(self.high, later.high),
            self.first,
            later.last,
            self.unit_steps + later.unit_steps + (later.first - self.last == 1),
        )


def survey(numbers: Matrix, watched: list[int]) -> Survey:
    steps = np.zeros(numbers.shape[1], int)
    if not len(numbers):
        return Survey(0, *[steps] * 6)
    low, absent = numbers.min(axis=0).astype(float), steps.copy()
    high = numbers.max(axis=0).astype(float)
    for at in np.flatnonzero(np.isnan(low)):
        column = numbers[:, at]
        absent[at] = np.isnan(column).sum()
        low[at], high[at] = np.fmin.reduce(column), np.fmax.reduce(column)
    for place in watched:
        steps[place] = np.count_nonzero(np.diff(numbers[:, place].astype(float)) == 1)
    first, last = numbers[[0, -1]].astype(float)
    return Survey(len(numbers), absent, low, high, first, last, steps)
