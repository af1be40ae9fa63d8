"""Scaling by the differences between neighbouring rows.

What matters to a cluster is a column's spread inside it, and neighbours mostly share a cluster.
So the features are made such that the differences between neighbours are uncorrelated and equally
large in every direction. A column of noise then weighs less than one with gaps, and ten columns
that measure one thing weigh as one.
"""

import numpy as np

from spectral_cli.arrays import Array, Matrix, distinct_rows
from spectral_cli.geometry.nearest import Search

ROWS = 4000  # among which neighbours are sought
_PROBES, _NEIGHBOURS = 1000, 10
_ROUNDS = 3
_FLOOR = 0.02  # of the mean variance: a direction that hardly varies is not blown up without limit
_TIE_WEIGHT = 4  # keeps the step of a lone flag below the distance between neighbours
_CODED = 0.1  # the chance of a tie, in a column of up to ten even levels
_LOPSIDED = 2.5


def tie_chances(values: Matrix) -> Array:
    """For each column, the chance that two rows have the same value."""
    ordered, rows = np.sort(values, axis=0), np.arange(len(values))[:, None]
    starts = np.diff(ordered, axis=0, prepend=-np.inf) != 0
    earlier_ties = rows - np.maximum.accumulate(np.where(starts, rows, 0), axis=0)
    return 2 * earlier_ties.sum(axis=0) / len(values) ** 2


class Neighbourhoods:
    """Of a sample of rows, none of whose columns is constant."""

    def __init__(self, values: Matrix) -> None:
        self.spread = values.std(axis=0)
        standard = (values - values.mean(axis=0)) / self.spread
        self._rows = standard[distinct_rows(standard)[0]]
        self._ties = _tie_variances(standard)

    def lopsided(self, divisor: Array) -> bool:
        """Whether, scaled by `divisor`, neighbours differ far more in one direction than others."""
        lengths = self.spread / divisor
        variances = self._variances(np.diag(lengths)) * lengths * lengths[:, None]
        least, most = np.linalg.eigvalsh(variances)[[0, -1]]
        return bool(most > _LOPSIDED**2 * least)

    def whitening(self) -> Matrix:
        """The symmetric matrix that takes standardised values to features."""
        mixing = np.diag((1 + self._ties) ** -0.5)
        for _ in range(_ROUNDS):
            variances, directions = np.linalg.eigh(self._variances(mixing))
            mixing = directions / np.sqrt(variances) @ directions.T
        return mixing / (self._rows @ mixing).std(axis=0).max()

    def _variances(self, mixing: Matrix) -> Matrix:
        """The covariance of the differences between rows that are neighbours under `mixing`."""
        rows, width = self._rows.shape
        points, probes = self._rows @ mixing, slice(None, None, -(-rows // _PROBES))
        count = max(1, min(_NEIGHBOURS, rows // 5))
        found = Search(points).query(points[probes], count + 1)[1][:, 1:]
        differences = (self._rows[found] - self._rows[probes, None]).reshape(-1, width)
        # With few rows for each column, the smallest variances are small by chance.
        floor = (_FLOOR + (2 * width / len(found)) ** 2) * np.mean(differences**2)
        return differences.T @ differences / len(differences) + np.diag(self._ties + floor)


def _tie_variances(standard: Matrix) -> Array:
    """Stands in for the differences that ties hide.

    Neighbours agree in a flag or a code whether or not it means anything, so it would seem the
    sharpest of all columns and tear the table apart. Flags that agree with each other do mean
    something, and are held back less.
    """
    chances = tie_chances(standard)
    variances = _TIE_WEIGHT * chances**2 / (1 - chances)
    if np.count_nonzero(coded := chances > _CODED) > 1:
        correlations = np.corrcoef(standard[:, coded].T) + 0.02 * np.eye(coded.sum())
        variances[coded] /= np.diag(np.linalg.inv(correlations))  # times 1 − R²
    return variances
