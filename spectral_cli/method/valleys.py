"""Whether the rows thin out between two clusters, as they do not where one body was cut in two."""

import math

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix
from spectral_cli.geometry.lloyd import groups_of
from spectral_cli.geometry.nearest import Search
from spectral_cli.graph.graph import SMALLEST_CLUSTER
from spectral_cli.method import recipe

_STATIONS = np.linspace(0, 1, 13)  # from one mean to the other
_HALF_WIDTHS = np.arange(1, 11) / 2


def shallowest_valley(
    points: Matrix, labels: Labels, touching: Matrix, curved: bool = False
) -> float:
    """In standard errors of a count, among the pairs of clusters that are `touching`.

    The straight measure takes the hole between two halves of a ring for a valley. The `curved` one
    does not, but is noisier.
    """
    groups = [points[rows].astype(float) for rows in groups_of(labels, len(touching))]
    depth, measure = math.inf, _curved_depth if curved else _straight_depth
    for a, b in np.argwhere(np.triu(touching, 1)):
        if not (depth := min(depth, measure(groups[a], groups[b]))):
            break
    return depth


def has_valley(first: Matrix, second: Matrix) -> bool:
    """Whether both measures find one between two groups of rows."""
    measures = (_straight_depth, _curved_depth)
    return all(depth(first, second) > recipe.FULL_VALLEY for depth in measures)


def _straight_depth(first: Matrix, second: Matrix) -> float:
    """Counts the rows along Fisher's direction, between the two means."""
    if min(len(first), len(second)) < 2:
        return 0.0
    start = first.mean(axis=0)
    line = second.mean(axis=0) - start
    offsets = np.vstack([first - start, second - start - line])
    scatter = offsets.T @ offsets
    direction = np.linalg.solve(
        scatter + (1e-6 * scatter.trace() + 1e-30) * np.eye(len(line)), line
    )
    along = np.sort((np.vstack([first, second]) - start) @ direction / (line @ direction or 1))
    low, high = np.searchsorted(along, _STATIONS + np.array([[-1], [1]]) * recipe.VALLEY_WINDOW)
    counts = (high - low) * min(1, recipe.VALLEY_ROWS / len(along))
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return _depth(peaks, counts)


def _curved_depth(first: Matrix, second: Matrix) -> float:
    """Counts the rows by how much farther the other cluster is than their nearest fellow."""
    step = 1 + (len(first) + len(second)) // (2 * recipe.VALLEY_ROWS)
    first, second = first[::step], second[::step]
    if min(len(first), len(second)) < SMALLEST_CLUSTER:
        return 0.0
    sides = [
        np.sort(Search(other).query(own)[0][:, 0] - Search(own).query(own, 2)[0][:, 1])
        for own, other in ((first, second), (second, first))
    ]
    gap = max(0, min(np.quantile(side, 0.01) for side in sides))
    sides = [side - gap / 2 for side in sides]
    widths = np.multiply(recipe.NEAR_WINDOWS, max(0, min(np.median(side) for side in sides)))
    # Windows overlap by half. The first straddles the boundary; each side's fullest is its peak.
    ends = np.array([np.searchsorted(side, np.outer(widths, _HALF_WIDTHS)) for side in sides])
    peaks = (ends[..., 2:] - ends[..., :-2]).max(axis=2).min(axis=0)
    return _depth(peaks, ends[..., 0].sum(axis=0))


def _depth(peaks: Array, floors: Array) -> float:
    return max(0.0, float(np.max((peaks - floors) / np.sqrt(peaks + floors + 1e-9))))
