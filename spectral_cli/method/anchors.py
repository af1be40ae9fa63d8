"""The default graph of a long table: anchors that cover every cluster and no outlier."""

import numpy as np

from spectral_cli.arrays import Array, Matrix
from spectral_cli.geometry.cells import fast_search
from spectral_cli.geometry.nearest import Search, distances, exact_neighbours
from spectral_cli.geometry.space import FEW_COLUMNS, Landmarks
from spectral_cli.graph.anchors import (
    TIES,
    radii,
    shared_rows,
    tie_weights,
)
from spectral_cli.graph.build import tied_graph
from spectral_cli.graph.graph import SMALLEST_CLUSTER, Graph
from spectral_cli.graph.proximity import Points
from spectral_cli.method import recipe
from spectral_cli.method.outliers import find_strays, usual_spacing
from spectral_cli.method.weights import neighbour_weights, with_mass


def anchor_graph(rows: Points, start: Matrix) -> Graph:
    """ZᵀZ, where Z ties each row to its three nearest anchors, which `start` near these."""
    points, lengths, found = _repaired(rows.points, start, rows.space.p)
    # A lone row sits on its anchor and gives it no width.
    widths = radii(lengths[:, 0], found[:, 0], len(points))
    widths = np.maximum(widths, (np.median(widths) or np.median(lengths[:, -1])) / recipe.STRAY_GAP)
    ties = tie_weights(lengths, found, widths)
    outliers = lengths[:, 0] > recipe.OUTLYING * widths[found[:, 0]]
    weights = shared_rows(ties[~outliers] if outliers.any() else ties)
    if points.shape[1] <= FEW_COLUMNS and len(points) > 1:
        count = min(recipe.ANCHOR_NEIGHBOURS, len(points) - 1)
        apart, near = exact_neighbours(points, count, rows.space.p)
        # A rare cluster has few anchors, and the next nearest are not beside it at all.
        apart[apart > recipe.OUTLYING * (widths[:, None] + widths[near])] = np.inf
        weights = weights + neighbour_weights(apart, near)
    weights = with_mass(weights, np.ones(len(points), int))
    return tied_graph(weights, Landmarks(rows.space, points), widths, found, automatic=True)


def _repaired(points: Matrix, anchors: Matrix, p: int) -> tuple[Matrix, Matrix, Array]:
    """Drop the anchors that only hold outliers, and add some for rare clusters that have none.

    Also returns the points' nearest anchors, found again only where they changed.
    """
    lengths, found = fast_search(anchors, p).query(points, min(TIES, len(anchors)))
    sizes = np.bincount(found[:, 0], minlength=len(anchors))
    spread = radii(lengths[:, 0], found[:, 0], len(anchors))
    spacing = exact_neighbours(anchors, 1, p)[0][:, 0] if len(anchors) > 1 else spread
    stray = find_strays(
        np.where(sizes < SMALLEST_CLUSTER, np.maximum(spread, spacing), spread),
        usual_spacing(np.maximum(spread, spacing / 2)),
        lambda some, rest: Search(anchors[rest], p).query(anchors[some])[0][:, 0],
    )
    # In many columns an anchor that k-means left on one noisy row attracts no other.
    kept = ~stray & (sizes >= min(SMALLEST_CLUSTER, sizes.mean() / 2))
    changed = np.flatnonzero(~kept[found].all(axis=1))
    anchors, found = anchors[kept], (np.cumsum(kept) - 1)[found]
    if len(anchors) < lengths.shape[1]:
        return anchors, *fast_search(anchors, p).query(points, len(anchors))

    def search_again(rows: Array) -> None:
        lengths[rows], found[rows] = fast_search(anchors, p).query(points[rows], found.shape[1])

    search_again(changed)
    farthest = int(recipe.UNCOVERED * len(points))
    worst = np.argpartition(-lengths[:, 0], farthest)[:farthest]
    extra = _uncovered_groups(points[worst], lengths[worst, 0], p)
    if len(extra):
        anchors = np.vstack([anchors, extra])
        search_again(Search(extra, p).query(points)[0][:, 0] < lengths[:, -1])
    return anchors, lengths, found


def _uncovered_groups(points: Matrix, gaps: Array, p: int) -> Matrix:
    """One point from each group that is much tighter than its distance from any anchor."""
    if len(points) < SMALLEST_CLUSTER:
        return points[:0]
    reach = exact_neighbours(points, SMALLEST_CLUSTER - 1, p)[0][:, -1]
    reach *= max(recipe.LEAST_CROWDING, recipe.CROWDING ** (1 / points.shape[1]))
    chosen = []
    while (tight := np.flatnonzero(reach < gaps)).size:
        chosen.append(at := tight[np.argmax(gaps[tight] - reach[tight])])
        gaps = np.minimum(gaps, distances(points[at : at + 1], points, p)[0])
        gaps[at] = 0
    return points[chosen]
