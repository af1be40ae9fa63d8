"""Lloyd's iteration and its seeding, for means (p = 2) and coordinate-wise medians (p = 1)."""

import math
from dataclasses import dataclass

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix, membership, narrowed
from spectral_cli.geometry.nearest import Search, distances


@dataclass(frozen=True)
class Fit:
    centres: Matrix
    labels: Labels
    lengths: Array  # from each point to its centre
    cost: float  # Σ weight · length^p


def groups_of(labels: Labels, k: int) -> list[Array]:
    """The rows of each label."""
    ends = np.cumsum(np.bincount(labels, minlength=k)).tolist()
    order = np.argsort(narrowed(labels), kind="stable")
    return [order[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def means(points: Matrix, labels: Labels, k: int, weights: Array | None = None) -> Matrix:
    totals = np.bincount(labels, weights, k)
    shares = None if weights is None else weights.astype(points.dtype)
    sums = membership(labels, k, shares).T @ points
    return (sums / np.where(totals > 0, totals, 1)[:, None]).astype(points.dtype)


def medians(points: Matrix, labels: Labels, k: int) -> Matrix:
    centres = np.zeros((k, points.shape[1]), points.dtype)
    for label, rows in enumerate(groups_of(labels, k)):
        if len(rows):
            ordered = np.sort(points[rows].T.copy(), axis=1)
            centres[label] = (ordered[:, (len(rows) - 1) // 2] + ordered[:, len(rows) // 2]) / 2
    return centres


def lloyd(
    points: Matrix,
    centres: Matrix,
    weights: Array | None = None,
    p: int = 2,
    steps: int = 300,
    tolerance: float = 1e-5,
) -> Fit:
    """Alternate between labels and centres until the cost falls by less than `tolerance`."""
    k, previous = len(centres), math.inf
    for step in range(steps + 1):
        lengths, labels = (found[:, 0] for found in Search(centres, p).query(points))
        costs = lengths**p if weights is None else lengths**p * weights
        cost = float(costs.sum(dtype=np.float64))
        empty = np.flatnonzero(np.bincount(labels, minlength=k) == 0)
        settled = cost >= previous * (1 - tolerance) and (not len(empty) or cost >= previous)
        if step == steps or settled:
            break
        centres = means(points, labels, k, weights) if p == 2 else medians(points, labels, k)
        if len(empty):
            centres[empty] = points[np.resize(np.argsort(-lengths)[: len(empty)], len(empty))]
        previous = cost
    return Fit(centres, labels, lengths, cost)


def seeds(points: Matrix, k: int, rng: np.random.Generator, p: int = 2) -> Array:
    """Greedy k-means++ (Arthur and Vassilvitskii): the best of a few draws weighted by cost."""
    chosen = [int(rng.integers(len(points)))]
    costs = distances(points, points[chosen], p)[:, 0] ** p
    for _ in range(k - 1):
        running = np.cumsum(costs, dtype=np.float64)
        draws = rng.random(2 + int(math.log(k))) * running[-1]
        trials = np.searchsorted(running, draws).clip(max=len(points) - 1)
        outcomes = np.minimum(distances(points, points[trials], p).T ** p, costs)
        best = outcomes.sum(axis=1).argmin()
        chosen.append(int(trials[best]))
        costs = outcomes[best]
    return np.array(chosen)
