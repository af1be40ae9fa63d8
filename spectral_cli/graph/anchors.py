"""Anchors: a few thousand points that stand for a long table, and the rows' ties to them."""

import numpy as np

from spectral_cli.arrays import Array, Matrix, Sparse, distinct_rows, from_rows, subsample
from spectral_cli.geometry.cells import fast_search
from spectral_cli.geometry.lloyd import lloyd
from spectral_cli.geometry.nearest import Search, distances, exact_neighbours
from spectral_cli.geometry.space import Landmarks
from spectral_cli.graph.outliers import find_strays, usual_spacing

DEFAULT_ANCHORS = 2000
TIES = 3
OUTLYING = 5  # widths from its anchor, beyond which a row is an outlier
_ROWS_PER_ANCHOR = 10  # used to place them


def place_anchors(points: Matrix, count: int, rng: np.random.Generator) -> Matrix:
    """k-means centres of a sample, after few steps: an even cover is all that is needed."""
    sample = subsample(points, _ROWS_PER_ANCHOR * count, rng)
    start = subsample(sample[distinct_rows(sample)[0]], count, rng)
    return lloyd(sample, start, steps=2).centres


def radii(lengths: Array, home: Array, count: int) -> Array:
    """The usual distance from each anchor to its rows, whatever outliers are among them."""
    sizes = np.maximum(np.bincount(home, minlength=count), 1)
    floor = 1e-3 * float(np.median(lengths)) + 1e-30
    geometric = np.exp(np.bincount(home, np.log(lengths + floor), count) / sizes)
    capped = np.minimum(lengths, 2.5 * geometric[home]).astype(float)
    return np.sqrt(np.bincount(home, capped**2, count) / sizes)


def repair_anchors(
    points: Matrix, anchors: Matrix, p: int, smallest: int
) -> tuple[Matrix, Matrix, Array]:
    """Drop the anchors that only hold outliers, and add some for rare clusters that have none.

    Also returns the points' nearest anchors, found again only where they changed.
    """
    lengths, found = fast_search(anchors, p).query(points, min(TIES, len(anchors)))
    sizes = np.bincount(found[:, 0], minlength=len(anchors))
    spread = radii(lengths[:, 0], found[:, 0], len(anchors))
    spacing = exact_neighbours(anchors, 1, p)[0][:, 0] if len(anchors) > 1 else spread
    stray = find_strays(
        np.where(sizes < smallest, np.maximum(spread, spacing), spread),
        usual_spacing(np.maximum(spread, spacing / 2)),
        lambda some, rest: Search(anchors[rest], p).query(anchors[some])[0][:, 0],
    )
    # In many columns an anchor that k-means left on one noisy row attracts no other.
    kept = ~stray & (sizes >= min(smallest, sizes.mean() / 2))
    changed = np.flatnonzero(~kept[found].all(axis=1))
    anchors, found = anchors[kept], (np.cumsum(kept) - 1)[found]
    if len(anchors) < lengths.shape[1]:
        return anchors, *fast_search(anchors, p).query(points, len(anchors))

    def search_again(rows: Array) -> None:
        lengths[rows], found[rows] = fast_search(anchors, p).query(points[rows], found.shape[1])

    search_again(changed)
    worst = np.argpartition(-lengths[:, 0], len(points) // 100)[: len(points) // 100]
    extra = _uncovered_groups(points[worst], lengths[worst, 0], p, smallest)
    if len(extra):
        anchors = np.vstack([anchors, extra])
        search_again(Search(extra, p).query(points)[0][:, 0] < lengths[:, -1])
    return anchors, lengths, found


def _uncovered_groups(points: Matrix, gaps: Array, p: int, smallest: int) -> Matrix:
    """One point from each group that is much tighter than its distance from any anchor."""
    if len(points) < smallest:
        return points[:0]
    reach = exact_neighbours(points, smallest - 1, p)[0][:, -1]
    # Scattered outliers seldom crowd into a fiftieth of the volume that their gap spans.
    reach, chosen = reach * max(1.8, 50 ** (1 / points.shape[1])), []
    while (tight := np.flatnonzero(reach < gaps)).size:
        chosen.append(at := tight[np.argmax(gaps[tight] - reach[tight])])
        gaps = np.minimum(gaps, distances(points[at : at + 1], points, p)[0])
        gaps[at] = 0
    return points[chosen]


def tie_weights(lengths: Matrix, found: Array, widths: Array) -> Sparse:
    """Gaussian ties, as wide as the nearest anchor's cell. A far row leans on that one alone."""
    excess = lengths**2 - lengths[:, :1] ** 2
    exponent = excess / np.maximum(2 * widths[found[:, :1]] ** 2, 1e-30)
    values = np.exp(-np.clip(exponent, 0, 50)).astype(np.float32)
    return from_rows(found, values / values.sum(axis=1, keepdims=True), len(widths))


def tie_to_anchors(anchors: Landmarks, widths: Array, points: Matrix) -> Sparse:
    return tie_weights(*anchors.nearest(points, TIES), widths)
