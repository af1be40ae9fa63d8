"""Whether the rows thin out between two clusters, as they do not where one body was cut in two."""

import math

import numpy as np

from spectral_cli.arrays import Labels, Matrix
from spectral_cli.geometry.lloyd import groups_of
from spectral_cli.method import recipe

_STATIONS = np.linspace(0, 1, 13)  # from one mean to the other


def shallowest_valley(points: Matrix, labels: Labels, touching: Matrix) -> float:
    """In standard errors of a count, among the pairs of clusters that are `touching`."""
    groups = [points[rows].astype(float) for rows in groups_of(labels, len(touching))]
    depth = math.inf
    for a, b in np.argwhere(np.triu(touching, 1)):
        if not (depth := min(depth, _depth(groups[a], groups[b]))):
            break
    return depth


def _depth(first: Matrix, second: Matrix) -> float:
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
    return float(np.max((peaks - counts) / np.sqrt(peaks + counts + 1e-9)))
