"""Gaussian mixtures, fitted by expectation-maximisation."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Array, Labels, Matrix, squared_norms

COVARIANCES = ("spherical", "diagonal", "tied", "full")
_RIDGE = 1e-6  # of the mean variance, which keeps the fit independent of the unit


@dataclass(frozen=True)
class Mixture:
    shares: Array
    means: Matrix
    whiteners: Array  # k × d × d, or k × d if diagonal: (x − mean) · whitener is standard normal
    axes: Matrix | None = None  # onto which the points are projected first

    @cached_property
    def _tied(self) -> bool:
        return bool(self.whiteners.ndim == 3 and (self.whiteners == self.whiteners[0]).all())

    def log_joint(self, points: Matrix) -> Matrix:
        """k × rows of log(share · density)."""
        k, width = self.means.shape
        points = points if self.axes is None else points @ self.axes
        diagonal = self.whiteners.ndim == 2
        scales = self.whiteners if diagonal else np.diagonal(self.whiteners, axis1=1, axis2=2)
        constants = (
            np.log(self.shares) + np.log(scales).sum(axis=1) - width * math.log(math.tau) / 2
        )
        if self._tied:  # one projection serves all the components
            white, centres = ((p - self.means[0]) @ self.whiteners[0] for p in (points, self.means))
            constants -= squared_norms(centres) / 2
            return constants[:, None] + centres @ white.T - squared_norms(white) / 2
        columns = np.vstack([points.T, np.ones(len(points))])
        if diagonal:
            white = (columns[:-1] - self.means[:, :, None]) * scales[:, :, None]
        else:
            shifts = -np.einsum("kd,kde->ke", self.means, self.whiteners)
            factors = np.concatenate([self.whiteners, shifts[:, None]], axis=1).transpose(0, 2, 1)
            white = (factors.reshape(k * width, -1) @ columns).reshape(k, width, -1)
        return constants[:, None] - np.einsum("kdn,kdn->kn", white, white) / 2

    def _blocks(self) -> int:
        return max(256, 2**17 // (sum(self.means.shape) if self._tied else self.means.size))

    def label(self, points: Matrix) -> Labels:
        def best(rows: slice) -> Labels:
            return self.log_joint(points[rows]).argmax(axis=0)

        return np.concatenate(parallel.each_range(best, len(points), self._blocks()))

    def posteriors(self, points: Matrix) -> tuple[Matrix, float]:
        """k × rows of probabilities, and the total log-likelihood."""
        result = np.empty((len(self.shares), len(points)))

        def normalise(rows: slice) -> float:
            joint = self.log_joint(points[rows])
            peak = joint.max(axis=0)
            np.exp(np.maximum(joint - peak, -80, out=joint), out=joint)  # tiny results are slow
            total = joint.sum(axis=0)
            np.divide(joint, total, out=result[:, rows])
            return float((peak + np.log(total)).sum())

        return result, sum(parallel.each_range(normalise, len(points), self._blocks()))

    def confidence(self, points: Matrix) -> Array:
        return self.posteriors(points)[0].max(axis=0, initial=0)


@dataclass(frozen=True)
class MixtureFit:
    mixture: Mixture
    covariance: str
    log_likelihood: float
    rows: int
    collapsed: bool  # a component sits on tied values, where the likelihood is unbounded

    @property
    def bic(self) -> float:
        """2 ln L − m ln n, larger being better, as in Fraley and Raftery."""
        k, width = self.mixture.means.shape
        full = width * (width + 1) // 2
        shape = {"spherical": k, "diagonal": k * width, "tied": full, "full": k * full}
        parameters = k - 1 + k * width + shape[self.covariance]
        return 2 * self.log_likelihood - parameters * math.log(self.rows)


def fit_mixture(
    points: Matrix,
    start: Labels | Mixture,
    covariance: str = "full",
    steps: int = 100,
    tolerance: float = 1e-3,
    prior: float = 0.0,
) -> MixtureFit:
    """EM from a partition or a mixture, until the mean log-likelihood gains less than `tolerance`.

    Each component is given `prior` imaginary rows with the pooled covariance.
    """
    points = points.astype(np.float64, copy=False)
    if isinstance(start, Mixture):
        weights, previous = start.posteriors(points)
    else:
        weights, previous = (start == np.arange(start.max() + 1)[:, None]).astype(float), -math.inf
    for _ in range(steps):
        mixture, collapsed = _maximise(points, weights, covariance, prior)
        weights, likelihood = mixture.posteriors(points)
        if likelihood - previous < tolerance * len(points):
            break
        previous = likelihood
    return MixtureFit(mixture, covariance, likelihood, len(points), collapsed)


def _maximise(
    points: Matrix, weights: Matrix, covariance: str, prior: float
) -> tuple[Mixture, bool]:
    width, diagonal = points.shape[1], covariance in ("spherical", "diagonal")
    counts = weights.sum(axis=1) + 1e-12
    means = weights @ points / counts[:, None]

    def scatter_of(component: int) -> Array:
        rows = np.flatnonzero(weights[component] > 1e-9)
        spread = points.take(rows, axis=0) - means[component]
        spread *= np.sqrt(weights[component, rows])[:, None]
        return np.einsum("ij,ij->j", spread, spread) if diagonal else spread.T @ spread

    if covariance == "tied":
        offsets, centres = points - points.mean(axis=0), means - points.mean(axis=0)
        fitted = (offsets.T @ offsets - centres.T * counts @ centres)[None] / len(points)
        pooled = fitted[0]
    else:
        apply = parallel.each if points.size > 50_000 else map
        scatter = np.array(list(apply(scatter_of, range(len(counts)))))
        pooled = scatter.sum(axis=0) / len(points)
        fitted = (scatter + prior * pooled) / (counts + prior).reshape(-1, *[1] * pooled.ndim)
    variances = (pooled if diagonal else pooled.diagonal()).clip(0)
    # The second term covers the rounding of the difference above, where clusters lie far apart.
    ridge = max(_RIDGE * variances.mean(), 1e-13 * means.var(axis=0).sum()) or _RIDGE
    if covariance == "spherical":
        fitted[:] = fitted.mean(axis=1, keepdims=True)
    if diagonal:
        spreads = np.sqrt(fitted + ridge)
        whiteners = 1 / spreads
    else:
        roots = np.linalg.cholesky(fitted + ridge * np.eye(width))
        spreads = np.diagonal(roots, axis1=1, axis2=2)
        whiteners = np.linalg.inv(roots).transpose(0, 2, 1).copy()
    collapsed = (spreads**2 < 2 * ridge + 1e-4 * variances).any()
    whiteners = np.broadcast_to(whiteners, (len(counts), *whiteners.shape[1:]))
    return Mixture(counts / counts.sum(), means, whiteners), bool(collapsed)
