"""Noticing a spreadsheet's last row of totals."""

import numpy as np

from spectral_cli.arrays import Array
from spectral_cli.dataset.reading import Reading

_FEWEST_ROWS = 5
_ROUNDING, _SAMPLING = 0.01, 0.3  # how far a total may be from the sum, or from an estimate of it


def total_warnings(read: Reading, places: Array) -> list[str]:
    """A warning if the last row holds the sums of at least half of these numeric columns."""
    rows, last = read.scan.rows, read.whole.last[places]
    extreme = (last == read.whole.high[places]) | (last == read.whole.low[places])
    suspects = np.flatnonzero(extreme & (last != 0))
    if rows < _FEWEST_ROWS or 2 * len(suspects) < max(len(places), 1):
        return []
    above = read.numbers[:, places[suspects]][read.positions < rows - 1]
    sums = np.nansum(above, axis=0, dtype=float) * (rows - 1) / len(above)
    tolerance = _ROUNDING if len(above) == rows - 1 else _SAMPLING
    if 2 * np.isclose(last[suspects], sums, tolerance, 0).sum() < len(places):
        return []
    return [
        f"the last row of {read.plan.table.name} holds the sums of its columns, and is clustered "
        "like any other. If it is a row of totals, remove it."
    ]
