"""X-means (Pelleg and Moore, 2000): split each cluster whose BIC then rises."""

import math

import numpy as np

from spectral_cli.arrays import Array, Matrix
from spectral_cli.estimators.estimate import Estimate
from spectral_cli.estimators.splitting import grow
from spectral_cli.geometry.lloyd import Fit


def spherical_bic(sizes: Array, wcss: float, width: int) -> float:
    """ln L − (m/2) ln n for k round Gaussians of one variance, with m = k(d + 1)."""
    sizes = sizes[sizes > 0]
    n, k = int(sizes.sum()), len(sizes)
    variance = max(wcss / (width * (n - k)), 1e-300)
    likelihood = sizes @ np.log(sizes / n) - width / 2 * (n * math.log(math.tau * variance) + n - k)
    return float(likelihood - k * (width + 1) / 2 * math.log(n))


def x_means(points: Matrix, max_k: int) -> Estimate:
    def merit(members: Matrix, children: Fit) -> float:
        n, width = members.shape
        whole = spherical_bic(np.array([n]), n * float(members.var(axis=0).sum()), width)
        return spherical_bic(np.bincount(children.labels), children.cost, width) - whole

    k, curve = grow(points, max_k, merit)
    evidence = f"best split changes BIC by {curve[k]:+,.1f}" if k in curve else "none to split"
    return Estimate(k, evidence, "best split's gain in BIC", curve)
