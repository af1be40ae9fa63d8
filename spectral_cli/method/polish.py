"""Redrawing the boundaries of a spectral partition where its clusters are Gaussian blobs.

A cut through the overlap of two blobs follows chance gaps; a fitted mixture draws it better.
"""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np

from spectral_cli.arrays import Labels, Matrix, generator, spread_sample, squared_norms
from spectral_cli.baselines.mixture import Mixture, MixtureFit, fit_mixture
from spectral_cli.geometry.entropy import entropy
from spectral_cli.geometry.lloyd import groups_of, means
from spectral_cli.graph.anchors import OUTLYING
from spectral_cli.method.automatic import Candidate, Rounder
from spectral_cli.scores.graph import cut_ratios

_ROWS = 10_000
_RIVAL_COST = 0.7  # a partition with up to twice the best cut may be the start
_HOPELESS = 0.7  # nats for each row, at the start
_ALLOWANCE = 1.2  # in log Ncut: the cut may about triple, if the mixture fits perfectly
_MISFIT_PRICE = 3  # of a nat for each row
# In many columns the misfit cannot be measured. There blobs keep their cut, and images triple it.
_WIDE_ALLOWANCE = 0.4
_WIDE_DOUBT = 0.025  # of their weight leaves clusters whose boundaries are in doubt
_FULL_COLUMNS = 20


def polish(
    rounder: Rounder, best: Candidate, features: Matrix, sampled: bool
) -> tuple[Mixture, Labels] | None:
    """A mixture of the features and its labels for the nodes, if it keeps the cut about as low."""
    graph, k = rounder.graph, int(best.labels.max()) + 1
    if not graph.landmarks or graph.landmarks.space.metric != "euclidean":
        return None
    # Beyond a sample, a mixture is worth trying because it labels rows much faster than a search.
    sure = (
        graph.wide and not sampled and cut_ratios(graph.main, best.labels, k).mean() < _WIDE_DOUBT
    )
    if sure or rounder.is_clean(best.labels, k):
        return None
    space, rng = graph.landmarks.space, generator(rounder.seed, "polish")
    unit, inside = space.unit or 1, np.flatnonzero(graph.island_of_row < 0)
    rows = inside[spread_sample(len(inside), max(_ROWS, min(150 * k, 15_000 + 15 * k)), rng)]
    points, nodes = space.place(features[rows]).astype(float), graph.node_of_row[rows]
    if graph.route == "anchors" and graph.tie_widths is not None:
        gaps = np.sqrt(squared_norms(points - graph.landmarks.points[nodes]))
        points, nodes = (
            part[gaps <= OUTLYING * graph.tie_widths[nodes]] for part in (points, nodes)
        )

    rivals = [other for other in rounder.candidates(k) if other.cost < best.cost + _RIVAL_COST]
    starts = [candidate.labels[nodes] for candidate in ([best] if graph.wide else rivals)]
    starts = [labels for labels in starts if np.bincount(labels, minlength=k).min() > 1]
    for mixture, allowance in _mixtures(points * unit, starts, k, graph.wide, rng):
        better = mixture.label(graph.landmarks.points * np.float64(unit))
        if rounder.cost(better, k) < best.cost + allowance:
            return dataclasses.replace(mixture, axes=space.axes), better
    return None


def _mixtures(
    points: Matrix, starts: list[Labels], k: int, wide: bool, rng: np.random.Generator
) -> Iterator[tuple[Mixture, float]]:
    """Mixtures grown from the most Gaussian start and from the first, and by how much each may
    raise the logarithm of the cut: the less, the worse it explains the rows than neighbours do."""

    def grown(labels: Labels) -> MixtureFit:
        shapes = ("full", "tied") if points.shape[1] <= _FULL_COLUMNS else ("tied",)
        steps = 3 if k > 150 else 10 if wide else 20
        fits = [fit_mixture(points, labels, shape, steps, prior=1) for shape in shapes]
        return max(fits, key=lambda fit: fit.bic)

    if wide or not starts:
        yield from ((grown(labels).mixture, _WIDE_ALLOWANCE) for labels in starts)
        return
    least = entropy(points, rng)
    misfits = [_coding_cost(points, labels, k) - least for labels in starts]
    for at in dict.fromkeys([int(np.argmin(misfits)), 0]):
        if misfits[at] < _HOPELESS:
            fit = grown(starts[at])
            misfit = max(0.0, -fit.log_likelihood / len(points) - least)
            yield fit.mixture, _ALLOWANCE - _MISFIT_PRICE * misfit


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
