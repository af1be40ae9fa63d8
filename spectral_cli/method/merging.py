"""Joining pieces until k are left."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from spectral_cli.arrays import Array, Labels, Matrix, Sparse, compact
from spectral_cli.geometry.lloyd import groups_of
from spectral_cli.geometry.nearest import distances
from spectral_cli.graph.graph import SMALLEST_CLUSTER
from spectral_cli.method.coarse import contract

_MOST_LINKED = _LINKED_POINTS = 2000


def piece_counts(k: int) -> list[int]:
    """k, 2k and 3k; with very many clusters a hundred more pieces are enough."""
    return [k, k + min(k, 50), k + min(2 * k, 100)]


def merge_pieces(
    weights: Sparse, pieces: Labels, mass: Array, k: int, power: float = 1.0
) -> Labels:
    """Join the pair with the largest cut^power / (volᵢ · volⱼ), islands first.

    A power below 1 favours clusters of even size.
    """
    between, sizes = contract(weights, pieces), np.bincount(pieces, mass).astype(float)
    count = len(sizes)
    volumes = np.maximum(between.sum(axis=1), 1e-100)
    labels, alive = np.arange(count), np.ones(count, bool)
    pull = between**power / volumes / volumes[:, None]
    np.fill_diagonal(pull, -1)
    for _ in range(count - k):
        islands = np.flatnonzero(alive & (sizes < SMALLEST_CLUSTER))
        if len(islands) and sizes[alive].max() >= SMALLEST_CLUSTER and pull[islands].max() > 0:
            a, b = divmod(int(pull[islands].argmax()), count)
            a = int(islands[a])
        else:
            a, b = divmod(int(pull.argmax()), count)
        between[a] += between[b]
        between[:, a] = between[a]
        volumes[a] += volumes[b]
        sizes[a] += sizes[b]
        alive[b], labels[labels == b] = False, a
        pull[a] = pull[:, a] = np.where(alive, between[a] ** power / volumes / volumes[a], -1)
        pull[b] = pull[:, b] = pull[a, a] = -1
    return compact(labels)[pieces]


def group_components(component: Labels, k: int, points: Matrix | None, mass: Array) -> Labels:
    """k clusters from k or more components, numbered by size, without cutting any of them.

    Near ones go together. A network has no nearness, so there the smallest form the last cluster.
    """
    count = int(component.max()) + 1
    if points is None or count == k or count > _MOST_LINKED:
        return np.minimum(component, k - 1)
    tails, heads, gaps = _shortest_links(component, points)
    groups, sizes = np.arange(count), np.bincount(component, mass) + 1e-9
    for _ in range(count - k):
        # Ward's cost, with the gap in place of the distance between means, as shapes may nest.
        a, b = groups[tails], groups[heads]
        link = np.where(a == b, np.inf, gaps**2 / (1 / sizes[a] + 1 / sizes[b])).argmin()
        sizes[a[link]] += sizes[b[link]]
        groups[groups == b[link]] = a[link]
    return compact(groups)[component]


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
