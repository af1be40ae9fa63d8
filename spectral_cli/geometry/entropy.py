"""How well any model could explain a set of points, judged from their spacing."""

import math

import numpy as np

from spectral_cli.arrays import Matrix, distinct_rows, subsample
from spectral_cli.geometry.nearest import Search

_NEIGHBOUR = 5
_DIGAMMA_OF_NEIGHBOUR = 1.506118


def entropy(points: Matrix, rng: np.random.Generator) -> float:
    """Kozachenko and Leonenko's estimate, from each row's distance to its fifth neighbour."""
    points = points[distinct_rows(points)[0]]
    total, width = points.shape
    if total <= _NEIGHBOUR:
        return -math.inf
    lengths = Search(points).query(subsample(points, 2000, rng), _NEIGHBOUR + 1)[0][:, -1]
    ball = width / 2 * math.log(math.pi) - math.lgamma(width / 2 + 1)
    spacing = width * float(np.log(lengths.astype(float) + 1e-300).mean())
    return math.log(total - 0.5) - _DIGAMMA_OF_NEIGHBOUR + ball + spacing
