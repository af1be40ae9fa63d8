"""k-means and k-medians."""

from dataclasses import dataclass

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Array, Labels, Matrix, distinct_rows, subsample
from spectral_cli.geometry.lloyd import Fit, lloyd, seeds
from spectral_cli.geometry.nearest import Search

_TRIAL_CELLS = 1_000_000


@dataclass(frozen=True)
class Centres:
    """The nearest centre's label."""

    centres: Matrix
    p: int

    def label(self, features: Matrix) -> Labels:
        return Search(self.centres, self.p).query(features)[1][:, 0]

    def confidence(self, features: Matrix) -> Array:
        """1 at a centre, and 0 midway between the two nearest."""
        if len(self.centres) == 1:
            return np.ones(len(features))
        first, second = Search(self.centres, self.p).query(features, 2)[0].T
        return np.clip(1 - first / np.maximum(second, 1e-30), 0, 1)


def trial_sample(points: Matrix, k: int, rng: np.random.Generator) -> Matrix:
    """Rows enough to tell good starts from bad ones; the winner is then refined on all."""
    size = max(50 * k, min(20_000, max(5000, _TRIAL_CELLS // points.shape[1])))
    sample = subsample(points, size, rng)
    return points if sample is not points and len(distinct_rows(sample)[0]) < 2 * k else sample


def k_centres(points: Matrix, k: int, restarts: int, rng: np.random.Generator, p: int = 2) -> Fit:
    """k-means (p = 2) or k-medians (p = 1): the best of several k-means++ starts."""
    sample = trial_sample(points, k, rng)
    fits = parallel.each(
        lambda own: lloyd(sample, sample[seeds(sample, k, own, p)], p=p, tolerance=1e-4),
        rng.spawn(restarts),
    )
    best = min(fits, key=lambda fit: fit.cost)
    return lloyd(points, best.centres, p=p, tolerance=1e-7 if sample is points else 1e-4)
