"""How a model of format version 1 places the rows of a categorical table."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spectral_cli.arrays import Matrix, Sparse


@dataclass(frozen=True)
class Matching:
    """Ties each row to the levels that it has, which serve as anchors.

    A numeric column counts as one more category, with soft levels at a few of its quantiles.
    """

    knots: Matrix  # a row for each numeric column, which come first among the features

    def ties(self, features: Matrix) -> Sparse:
        parts = []
        for column, knots in zip(features.T, self.knots, strict=False):
            distinct = np.unique(knots)
            position = np.interp(column, distinct, np.arange(len(distinct)))
            parts.append(np.maximum(0, 1 - np.abs(position[:, None] - np.arange(len(distinct)))))
        levels = np.hstack([*parts, features[:, len(self.knots) :] > 0], dtype=np.float32)
        levels /= np.maximum(levels.sum(axis=1, keepdims=True), 1)
        return sparse.csr_array(levels)
