"""The methods that spectral clustering is compared with: k-means, k-medians, k-medoids and GMM."""

import dataclasses

import numpy as np

from spectral_cli import parallel, resources
from spectral_cli.arrays import Matrix, compact, principal_axes, subsample
from spectral_cli.baselines.centres import Centres, k_centres, trial_sample
from spectral_cli.baselines.medoids import medoids
from spectral_cli.baselines.mixture import Mixture, MixtureFit, fit_mixture
from spectral_cli.geometry.lloyd import lloyd, seeds
from spectral_cli.geometry.space import PRINCIPAL_COLUMNS

RESTARTS = {"kmeans": 10, "kmedians": 5, "kmedoids": 3, "gmm": 3}
_GMM_COLUMNS = 200


def gaussian_mixture(
    points: Matrix,
    k: int,
    restarts: int,
    rng: np.random.Generator,
    covariance: str = "full",
    tolerance: float = 1e-3,
) -> MixtureFit:
    """The likeliest of several EM runs, each from k-means."""
    width = points.shape[1]
    matrices = 4 * k * width ** (2 if covariance in ("full", "tied") else 1)
    resources.require(
        8.0 * (matrices + len(points) * (2 * k + 3 * width)),
        f"A mixture of {k} Gaussians in {width:,} columns",
        "Use --covariance diagonal, or fewer columns.",
    )
    sample = trial_sample(points, k * max(1, width // 10), rng)

    def run(own: np.random.Generator) -> MixtureFit:
        start = lloyd(sample, sample[seeds(sample, k, own)], tolerance=1e-4)
        return fit_mixture(sample, compact(start.labels), covariance, 300, tolerance)

    fits = parallel.each(run, rng.spawn(restarts))
    best = max(fits, key=lambda fit: (not fit.collapsed, fit.log_likelihood))
    if sample is points:
        return best
    return fit_mixture(points, best.mixture, covariance, 10, tolerance)


def fit_baseline(
    method: str,
    points: Matrix,
    k: int,
    restarts: int | None,
    covariance: str,
    rng: np.random.Generator,
) -> Centres | Mixture:
    restarts = restarts or RESTARTS[method]
    if method == "gmm" and covariance in ("full", "tied") and points.shape[1] > _GMM_COLUMNS:
        # So many covariances could not be estimated from the rows, nor in reasonable time.
        axes = principal_axes(subsample(points, 6000, rng), PRINCIPAL_COLUMNS)[1]
        mixture = gaussian_mixture(points @ axes, k, restarts, rng, covariance).mixture
        return dataclasses.replace(mixture, axes=axes)
    if method == "gmm":
        return gaussian_mixture(points, k, restarts, rng, covariance).mixture
    if method == "kmedoids":
        return Centres(points[medoids(points, k, restarts, rng)], 2)
    p = 1 if method == "kmedians" else 2
    return Centres(k_centres(points, k, restarts, rng, p).centres, p)
