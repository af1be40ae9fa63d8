"""Redrawing the boundaries of a spectral partition where its clusters are Gaussian blobs.

A cut through the overlap of two blobs follows chance gaps; a fitted mixture draws it better.
"""

import math

import numpy as np

from spectral_cli.arrays import Labels, Matrix, distinct_rows, subsample
from spectral_cli.geometry.nearest import Search
from spectral_cli.partition.mixture import Mixture, fit_mixture

_NEIGHBOUR = 5
_DIGAMMA_OF_NEIGHBOUR = 1.506118
_SLACK = 0.3  # nats for each row; two uniform discs already fall short by more


def gaussian_polish(points: Matrix, labels: Labels, rng: np.random.Generator) -> Mixture | None:
    """A mixture grown from the labels, if it explains the rows as well as their neighbours do."""
    entropy = _entropy(points, rng)
    if fit_mixture(points, labels, steps=1, prior=1).log_likelihood < -(entropy + 1) * len(points):
        return None
    fits = [fit_mixture(points, labels, shape, 20, prior=1) for shape in ("full", "tied")]
    best = max(fits, key=lambda fit: fit.bic)
    return best.mixture if best.log_likelihood > -(entropy + _SLACK) * len(points) else None


def _entropy(points: Matrix, rng: np.random.Generator) -> float:
    """Kozachenko and Leonenko's estimate, from each row's distance to its fifth neighbour."""
    points = points[distinct_rows(points)[0]]
    total, width = points.shape
    if total <= _NEIGHBOUR:
        return -math.inf
    lengths = Search(points).query(subsample(points, 2000, rng), _NEIGHBOUR + 1)[0][:, -1]
    ball = width / 2 * math.log(math.pi) - math.lgamma(width / 2 + 1)
    spacing = width * float(np.log(lengths + 1e-300).mean())
    return math.log(total - 0.5) - _DIGAMMA_OF_NEIGHBOUR + ball + spacing
