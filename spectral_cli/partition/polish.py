"""Redrawing the boundaries of a spectral partition where its clusters are Gaussian blobs.

A cut through the overlap of two blobs follows chance gaps; a fitted mixture draws it better.
"""

import math
from collections.abc import Iterator

import numpy as np

from spectral_cli.arrays import Labels, Matrix
from spectral_cli.geometry.entropy import entropy
from spectral_cli.geometry.lloyd import groups_of, means
from spectral_cli.partition.mixture import Mixture, fit_mixture

_HOPELESS = 0.7  # nats for each row, at the start
_ALLOWANCE = 1.2  # in log Ncut: the cut may about triple, if the mixture fits perfectly
_MISFIT_PRICE = 3  # of a nat for each row


def gaussian_polishes(
    points: Matrix, starts: list[Labels], k: int, rng: np.random.Generator
) -> Iterator[tuple[Mixture, float]]:
    """Mixtures grown from the most Gaussian start and from the first, and by how much each may
    raise the logarithm of the cut: the less, the worse it explains the rows than neighbours do."""
    starts = [labels for labels in starts if np.bincount(labels, minlength=k).min() > 1]
    if not starts:
        return
    least = entropy(points, rng)
    misfits = [_coding_cost(points, labels, k) - least for labels in starts]
    for at in dict.fromkeys([int(np.argmin(misfits)), 0]):
        if misfits[at] < _HOPELESS:
            steps = 20 if k <= 150 else 3
            fits = [fit_mixture(points, starts[at], s, steps, prior=1) for s in ("full", "tied")]
            best = max(fits, key=lambda fit: fit.bic)
            misfit = max(0.0, -best.log_likelihood / len(points) - least)
            yield best.mixture, _ALLOWANCE - _MISFIT_PRICE * misfit


def _coding_cost(points: Matrix, labels: Labels, k: int) -> float:
    """Minus the mean log-likelihood, if each row came from its own cluster's Gaussian."""
    sizes, width = np.bincount(labels), points.shape[1]
    offsets = points - means(points, labels, k)[labels]
    scatter = np.array([offsets[rows].T @ offsets[rows] for rows in groups_of(labels, k)])
    pooled = scatter.sum(axis=0) / len(points)
    pooled += (1e-6 * pooled.trace() + 1e-300) * np.eye(width)
    volumes = np.linalg.slogdet((scatter + pooled) / (sizes + 1)[:, None, None])[1]
    shares = sizes / len(points)
    return float(shares @ (volumes / 2 - np.log(shares))) + width / 2 * math.log(math.tau * math.e)
