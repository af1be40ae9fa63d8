"""Anchors: a few thousand points that stand for a long table, and the rows' ties to them."""

import numpy as np

from spectral_cli.arrays import Array, Matrix, Sparse, distinct_rows, from_rows, subsample
from spectral_cli.geometry.lloyd import lloyd
from spectral_cli.geometry.space import Landmarks

DEFAULT_ANCHORS = 2000
TIES = 3
_ROWS_PER_ANCHOR = 10  # used to place them


def place_anchors(points: Matrix, count: int, rng: np.random.Generator) -> Matrix:
    """k-means centres of a sample, after few steps: an even cover is all that is needed."""
    sample = subsample(points, _ROWS_PER_ANCHOR * count, rng)
    start = subsample(sample[distinct_rows(sample)[0]], count, rng)
    return lloyd(sample, start, steps=2).centres


def radii(lengths: Array, home: Array, count: int) -> Array:
    """The usual distance from each anchor to its rows, whatever outliers are among them."""
    sizes = np.maximum(np.bincount(home, minlength=count), 1)
    floor = 1e-3 * float(np.median(lengths)) + 1e-30
    geometric = np.exp(np.bincount(home, np.log(lengths + floor), count) / sizes)
    capped = np.minimum(lengths, 2.5 * geometric[home]).astype(float)
    return np.sqrt(np.bincount(home, capped**2, count) / sizes)


def tie_weights(lengths: Matrix, found: Array, widths: Array) -> Sparse:
    """Gaussian ties, as wide as the nearest anchor's cell. A far row leans on that one alone."""
    excess = lengths**2 - lengths[:, :1] ** 2
    exponent = excess / np.maximum(2 * widths[found[:, :1]] ** 2, 1e-30)
    values = np.exp(-np.clip(exponent, 0, 50)).astype(np.float32)
    return from_rows(found, values / values.sum(axis=1, keepdims=True), len(widths))


def tie_to_anchors(anchors: Landmarks, widths: Array, points: Matrix) -> Sparse:
    return tie_weights(*anchors.nearest(points, TIES), widths)


def shared_rows(ties: Sparse) -> Sparse:
    """ZᵀZ: how many rows each pair of anchors has in common."""
    weights: Sparse = (ties.T.astype(np.float64) @ ties).tocsr()
    weights.data[weights.data < 1e-4] = 0  # far less than one row's worth
    weights.eliminate_zeros()
    weights.sort_indices()
    return weights
