"""Redrawing the boundaries of a spectral partition where its clusters are Gaussian blobs.

A cut through the overlap of two blobs follows chance gaps; a fitted mixture draws it better.
"""

import math

import numpy as np

from spectral_cli.arrays import Labels, Matrix, distinct_rows, subsample
from spectral_cli.geometry.nearest import Search
from spectral_cli.partition.mixture import Mixture, MixtureFit, fit_mixture

_NEIGHBOUR = 5
_DIGAMMA_OF_NEIGHBOUR = 1.506118
_HOPELESS = 1.0  # nats for each row, at the start
_ALLOWANCE = 1.2  # in log Ncut: the cut may about triple, if the mixture fits perfectly
_MISFIT_PRICE = 3  # of a nat for each row


def gaussian_polish(
    points: Matrix, labels: Labels, rng: np.random.Generator
) -> tuple[Mixture, float] | None:
    """A mixture grown from the labels, and by how much it may raise the logarithm of the cut.

    That is less, the worse it explains the rows than their neighbours do.
    """
    entropy = _entropy(points, rng)

    def misfit(fit: MixtureFit) -> float:
        return max(0.0, -fit.log_likelihood / len(points) - entropy)

    if misfit(fit_mixture(points, labels, steps=1, prior=1)) > _HOPELESS:
        return None
    fits = [fit_mixture(points, labels, shape, 20, prior=1) for shape in ("full", "tied")]
    best = max(fits, key=lambda fit: fit.bic)
    allowance = _ALLOWANCE - _MISFIT_PRICE * misfit(best)
    return (best.mixture, allowance) if allowance > 0 else None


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
