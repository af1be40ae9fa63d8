"""Whether the rows thin out between two clusters, as they do not where one body was cut in two."""

import itertools
import math

import numpy as np

from spectral_cli.arrays import Labels, Matrix
from spectral_cli.geometry.lloyd import groups_of
from spectral_cli.geometry.space import FEW_COLUMNS

_STATIONS = np.linspace(0, 1, 13)  # from one mean to the other
_WINDOW = 0.2
_MOST_ROWS = 1000  # counted for a pair, so that a slight dip in a long table is not a deep one
_TOUCHING = 0.002  # of the smaller volume


def weakest_valley(points: Matrix, labels: Labels, between: Matrix) -> float:
    """The depth, in standard errors, of the shallowest valley between two touching clusters.

    `between` holds the graph's total weight between clusters. Infinite if none touch.
    """
    groups, volumes = groups_of(labels, len(between)), between.sum(axis=1)
    depths = [
        _depth(points[groups[a]].astype(float), points[groups[b]].astype(float))
        for a, b in itertools.combinations(range(len(between)), 2)
        if between[a, b] > _TOUCHING * min(volumes[a], volumes[b])
    ]
    return min(depths, default=math.inf)


def _depth(first: Matrix, second: Matrix) -> float:
    if min(len(first), len(second)) < 2:
        return 0.0
    start, width = first.mean(axis=0), first.shape[1]
    line = direction = second.mean(axis=0) - start
    if width <= FEW_COLUMNS:  # Fisher's direction, which needs many rows for each column
        offsets = np.vstack([first - start, second - start - line])
        scatter = offsets.T @ offsets
        direction = np.linalg.solve(
            scatter + (1e-6 * scatter.trace() + 1e-30) * np.eye(width), line
        )
    along = np.sort((np.vstack([first, second]) - start) @ direction / (line @ direction or 1))
    counts = np.searchsorted(along, _STATIONS + _WINDOW) - np.searchsorted(
        along, _STATIONS - _WINDOW
    )
    counts = counts * min(1, _MOST_ROWS / len(along))
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return float(((peaks - counts) / np.sqrt(peaks + counts + 1e-9)).max())
