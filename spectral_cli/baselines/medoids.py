"""k-medoids: the k rows with the least total Euclidean distance from every row to its nearest."""

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Array, Matrix, membership, spread_sample
from spectral_cli.geometry.lloyd import groups_of, seeds
from spectral_cli.geometry.nearest import Search, distances, smallest

SWAPPED_ROWS = 1500  # swapping needs all their distances
_CANDIDATES = 30


def medoids(points: Matrix, k: int, restarts: int, rng: np.random.Generator) -> Array:
    """Swaps on a sample find the clusters; each medoid is then improved among all its rows."""
    rows = spread_sample(len(points), max(SWAPPED_ROWS, 5 * k), rng)
    sample = points[rows].astype(float)
    sample /= np.abs(sample).max() or 1
    apart = distances(sample, sample).astype(np.float32)
    np.fill_diagonal(apart, 0)
    starts = [seeds(sample, k, own) for own in rng.spawn(restarts)]
    found = parallel.each(lambda start: _swap(apart, start), starts)
    best = rows[min(found, key=lambda chosen: apart[chosen].min(axis=0).sum(dtype=float))]
    return best if len(rows) == len(points) else _recentre(points, best)


def _swap(apart: Matrix, chosen: Array) -> Array:
    """PAM's swap phase, with the gains of all k removals found at once (Schubert and Rousseeuw)."""
    k, total = len(chosen), len(apart)
    if k == 1:
        return apart.sum(axis=0).argmin(keepdims=True)
    step, idle = 128, 0
    for start in np.resize(np.arange(0, total, step), 200 * k + 1000):
        near = smallest(apart[chosen].T.copy(), 2)
        first, second = apart[chosen[near], np.arange(total)[:, None]].T[:, :, None]
        trial = apart[:, start : start + step]
        joined = np.minimum(trial, first)
        change = membership(near[:, 0], k).T @ (np.minimum(trial, second) - joined)
        change += (joined - first).sum(axis=0)
        leaving, entering = np.unravel_index(change.argmin(), change.shape)
        if change[leaving, entering] < -1e-6 * first.sum():
            chosen[leaving], idle = start + entering, 0
        elif (idle := idle + step) >= total:
            break
    return chosen


def _recentre(points: Matrix, chosen: Array) -> Array:
    for _ in range(10):
        labels = Search(points[chosen]).query(points)[1][:, 0]
        tasks = zip(groups_of(labels, len(chosen)), chosen, strict=True)
        better = np.array(parallel.each(lambda task: _best_row(points, *task), tasks))
        if (better == chosen).all():
            break
        chosen = better
    return chosen


def _best_row(points: Matrix, rows: Array, current: int) -> int:
    """The best of the rows nearest the geometric median, which Weiszfeld's steps approach."""
    if not len(rows):
        return current
    members = points[rows]
    centre = members.mean(axis=0, keepdims=True)
    for _ in range(3):
        lengths = distances(members, centre)[:, 0]
        pull = 1 / (lengths + 0.01 * lengths.mean() + 1e-30)
        centre = (pull / pull.sum() @ members)[None]
    trials = np.r_[current, rows[np.argsort(lengths)[:_CANDIDATES]]]
    return int(trials[distances(members, points[trials]).sum(axis=0, dtype=float).argmin()])
