"""Data spectroscopy (Shi, Belkin and Yu, 2009)."""

import numpy as np
from scipy.special import chdtri

from spectral_cli.arrays import Matrix, top_eigenvectors
from spectral_cli.estimators.estimate import Estimate
from spectral_cli.geometry.nearest import distances

_VECTORS = 200


def data_spectroscopy(points: Matrix, max_k: int) -> Estimate:
    """Each group has one eigenvector of the Gaussian kernel matrix that keeps its sign."""
    n, apart = len(points), distances(points, points)
    reach = np.quantile(np.quantile(apart, 0.05, axis=1), 0.95) or apart.mean() / 10 or 1
    width = float(reach / np.sqrt(chdtri(points.shape[1], 0.05)))
    values, vectors = top_eigenvectors(np.exp(-np.minimum((apart / width) ** 2 / 2, 200)), _VECTORS)
    vectors = vectors[:, values > 1e-9 * values[0]]
    high, low = vectors.max(axis=0), -vectors.min(axis=0)
    ranks = np.flatnonzero(np.minimum(high, low) < np.maximum(high, low) / n)
    return Estimate(
        int(np.clip(len(ranks), 1, max_k)),
        f"{len(ranks)} of {vectors.shape[1]} vectors keep their sign",
        "eigenvalue of each one-signed vector",
        dict(enumerate((values[ranks[:max_k]] / n).tolist(), 1)),
        details={"bandwidth": width, "ranks": (ranks + 1).tolist()},
    )
