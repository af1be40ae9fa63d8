"""The coarse shape of a graph: its components, and how fast its neighbourhoods grow."""

import math

import numpy as np
from scipy.sparse import csgraph

from spectral_cli.arrays import Array, Labels, Sparse

_BALL = 2000


def by_size(labels: Labels, mass: Array | None = None) -> Labels:
    """The same groups, numbered from the largest."""
    return np.argsort(np.argsort(-np.bincount(labels, mass), kind="stable"))[labels]


def components(weights: Sparse, mass: Array | None = None) -> Labels:
    """Of a symmetric graph."""
    # One sweep shows the usual case, a connected graph, in a third of the time.
    reached = csgraph.breadth_first_order(weights, 0, return_predecessors=False)
    if len(reached) == weights.shape[0]:
        return np.zeros(len(reached), np.int32)
    # The strong components are the components, and need no transpose.
    count, labels = csgraph.connected_components(weights, connection="strong")
    return by_size(labels, mass) if count > 1 else labels


def restricted(weights: Sparse, nodes: Array) -> Sparse:
    return weights if len(nodes) == weights.shape[0] else weights[nodes][:, nodes]


def dimension(weights: Sparse) -> float:
    """The exponent by which balls grow with their radius: 1 for a chain, 2 for a flat mesh.

    Infinite for a small world, where a few steps reach everything.
    """
    starts = np.linspace(0, weights.shape[0] - 1, 7).astype(int)[1:-1]
    return float(np.sort([_growth(weights, start) for start in starts])[2])


def _growth(weights: Sparse, start: int) -> float:
    seen = np.zeros(weights.shape[0], bool)
    frontier, sizes = np.array([start]), [1]
    target = min(_BALL, weights.shape[0] / 2)
    while len(frontier) and sizes[-1] < target and len(sizes) < 60:
        seen[frontier] = True
        ends = zip(weights.indptr[frontier], weights.indptr[frontier + 1], strict=True)
        reached = np.unique(np.concatenate([weights.indices[a:b] for a, b in ends]))
        frontier = reached[~seen[reached]]
        sizes.append(sizes[-1] + len(frontier))
    if len(sizes) > 3 and sizes[3] > 25 * sizes[1]:  # a cluster's end would pass for slow growth
        return math.inf
    size = min(target, sizes[-1])
    inner, outer = np.interp(np.log([size / 8, size]), np.log(sizes), np.arange(len(sizes)))
    return math.log(8) / math.log((outer + 0.5) / (inner + 0.5)) if outer >= 3.5 else math.inf
