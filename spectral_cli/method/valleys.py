"""Whether the rows thin out between two clusters, as they do not where one body was cut in two.

A valley's depth is in standard errors of a count. It is measured in two ways, and both must see
it: the straight way is fooled by the two halves of a ring, and the near way by chance gaps.
"""

import itertools
import math

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix
from spectral_cli.geometry.lloyd import groups_of
from spectral_cli.geometry.nearest import Search
from spectral_cli.geometry.space import FEW_COLUMNS

_STATIONS = np.linspace(0, 1, 13)  # from one mean to the other
_WINDOW = 0.2
_NEAR_WINDOWS = (0.6, 0.25)  # of the usual distance from the other cluster
_MOST_ROWS = 1000  # counted for a pair, so that a slight dip in a long table is not a deep one
_BROAD = 0.002  # of the smaller volume: a cut below this is a thin neck, or a gap
_TOUCHING = 0.3  # of one strong edge


def weakest_valley(points: Matrix, labels: Labels, between: Matrix, edge: float) -> float:
    """The depth of the shallowest valley between two touching clusters; infinite if none touch.

    `between` holds the graph's total weight between clusters, and `edge` is one strong edge's.
    """
    groups = [points[rows].astype(float) for rows in groups_of(labels, len(between))]
    volumes, depth = between.sum(axis=1), math.inf
    pairs = [
        pair
        for pair in itertools.combinations(range(len(between)), 2)
        if between[pair] > _TOUCHING * edge
    ]
    for a, b in pairs:
        if between[a, b] > _BROAD * min(volumes[a], volumes[b]):
            depth = min(depth, _straight_depth(groups[a], groups[b]))
    for a, b in pairs:
        if depth > 1:  # the near way is the noisier, so it gets one standard error of doubt
            depth = min(depth, 1 + _near_depth(groups[a], groups[b]))
    return depth


def _depth(peaks: Array, floors: Array) -> float:
    return max(0.0, float(np.max((peaks - floors) / np.sqrt(peaks + floors + 1e-9))))


def _counts(ordered: Array, starts: Array, width: float) -> Array:
    return np.searchsorted(ordered, starts + width) - np.searchsorted(ordered, starts)


def _straight_depth(first: Matrix, second: Matrix) -> float:
    """Counts rows along the line between the means."""
    if min(len(first), len(second)) < 2:
        return 0.0
    start, width = first.mean(axis=0), first.shape[1]
    line = direction = second.mean(axis=0) - start
    if width <= FEW_COLUMNS:  # Fisher's direction, which needs many rows for each column
        offsets = np.vstack([first - start, second - start - line])
        scatter = offsets.T @ offsets
        ridge = (1e-6 * scatter.trace() + 1e-30) * np.eye(width)
        direction = np.linalg.solve(scatter + ridge, line)
    along = np.sort((np.vstack([first, second]) - start) @ direction / (line @ direction or 1))
    counts = _counts(along, _STATIONS - _WINDOW, 2 * _WINDOW) * min(1, _MOST_ROWS / len(along))
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return _depth(peaks, counts)


def _near_depth(first: Matrix, second: Matrix) -> float:
    """Counts rows by how much farther the other cluster is than their nearest fellow."""
    step = 1 + (len(first) + len(second)) // (3 * _MOST_ROWS // 2)
    first, second = first[::step], second[::step]
    if min(len(first), len(second)) < 5:
        return 0.0
    sides = [
        np.sort(Search(other).query(own)[0][:, 0] - Search(own).query(own, 2)[0][:, 1])
        for own, other in ((first, second), (second, first))
    ]
    gap = max(0, min(side[len(side) // 100] for side in sides))
    sides = [side - gap / 2 for side in sides]
    widths = np.multiply(_NEAR_WINDOWS, max(0, min(side[len(side) // 2] for side in sides)))
    floors = sum(np.searchsorted(side, widths / 2) for side in sides)
    peaks = [min(_counts(side, np.arange(1, 9) * w / 2, w).max() for side in sides) for w in widths]
    return _depth(np.array(peaks), np.array(floors))
