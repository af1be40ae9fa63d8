"""G-means (Hamerly and Elkan, 2003): split each cluster that does not look Gaussian."""

import numpy as np
from scipy.special import log_ndtr

from spectral_cli.arrays import Array, Matrix, unit_rows
from spectral_cli.estimators.estimate import Estimate
from spectral_cli.estimators.splitting import grow
from spectral_cli.geometry.lloyd import Fit

CRITICAL = 1.8692  # at the level 0.0001


def anderson_darling(values: Array) -> float:
    """A²(1 + 4/n − 25/n²), against a normal law with the sample's mean and variance."""
    n = len(values)
    scores = np.sort(values - values.mean()) / (values.std(ddof=1) or 1)
    logs = log_ndtr(scores) + log_ndtr(-scores[::-1])
    return float(-n - (2 * np.arange(n) + 1) @ logs / n) * (1 + 4 / n - 25 / n**2)


def g_means(points: Matrix, max_k: int) -> Estimate:
    def merit(members: Matrix, children: Fit) -> float:
        line = unit_rows(children.centres[:1] - children.centres[1:])[0]
        return anderson_darling(members @ line) - CRITICAL

    k, curve = grow(points, max_k, merit)
    curve = {count: value + CRITICAL for count, value in curve.items()}
    evidence = f"worst A2 {curve[k]:.2f}, limit {CRITICAL:.2f}" if k in curve else "none to split"
    return Estimate(k, evidence, "worst Anderson-Darling A2", curve)
