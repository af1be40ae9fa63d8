"""Grouping the separate parts of a graph, where there are more of them than clusters."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from spectral_cli.arrays import Array, Labels, Matrix, compact
from spectral_cli.geometry.lloyd import groups_of
from spectral_cli.geometry.nearest import distances

_MOST_LINKED = _LINKED_POINTS = 2000


def group_components(component: Labels, k: int, points: Matrix | None, mass: Array) -> Labels:
    """k clusters from k or more components, numbered by size, without cutting any of them.

    Near ones go together. A network has no nearness, so there the smallest form the last cluster.
    """
    count = int(component.max()) + 1
    if points is None or count == k or count > _MOST_LINKED:
        return np.minimum(component, k - 1)
    groups = next(itertools.islice(_joinings(component, points, mass), count - k - 1, None))[0]
    return compact(groups)[component]


def joining_steps(component: Labels, points: Matrix) -> Array:
    """For 2, 3, ... groups of components, short of one for each: the rise in the log of the cost
    from the joining that gave so many groups to the next."""
    costs = [cost for _, cost in _joinings(component, points, np.ones(len(points)))]
    return np.diff(np.log(costs))[::-1].clip(0)


def _joinings(component: Labels, points: Matrix, mass: Array) -> Iterator[tuple[Labels, float]]:
    """Each component's group after each joining of two groups, and its cost."""
    tails, heads, gaps = _shortest_links(component, points)
    groups, sizes = np.arange(component.max() + 1), np.bincount(component, mass) + 1e-9
    for _ in range(len(groups) - 1):
        # Ward's cost, with the gap in place of the distance between means, as shapes may nest.
        a, b = groups[tails], groups[heads]
        costs = np.where(a == b, np.inf, gaps**2 / (1 / sizes[a] + 1 / sizes[b]))
        link = costs.argmin()
        sizes[a[link]] += sizes[b[link]]
        groups[groups == b[link]] = a[link]
        yield groups, float(costs[link])


def _shortest_links(component: Labels, points: Matrix) -> tuple[Array, Array, Array]:
    """The ends and lengths of a minimum spanning tree over the components, from samples of them."""
    members = groups_of(component, int(component.max()) + 1)
    samples = [rows[:: 1 + len(rows) * len(members) // _LINKED_POINTS] for rows in members]
    starts = np.cumsum([0, *map(len, samples)])[:-1]
    chosen = points[np.concatenate(samples)].astype(float)
    apart = np.minimum.reduceat(distances(chosen, chosen), starts, axis=0)
    apart = np.minimum.reduceat(apart, starts, axis=1)
    tree = csgraph.minimum_spanning_tree(sparse.csr_array(np.triu(apart + 1e-30, 1))).tocoo()
    return tree.row, tree.col, tree.data
