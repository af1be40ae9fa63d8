"""The automatic neighbour graph: one node for each distinct row that is no stray."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from spectral_cli import parallel
from spectral_cli.arrays import Array, Labels, Matrix, Sparse, entry_rows, from_rows
from spectral_cli.graph import topology, weightings
from spectral_cli.graph.graph import SMALLEST_CLUSTER, Graph
from spectral_cli.graph.outliers import find_strays, usual_spacing
from spectral_cli.graph.proximity import Proximity


def neighbour_graph(rows: Proximity, wide: bool, count: int | None) -> Graph:
    first, set_of_row = rows.distinct()
    distinct, mass = rows.take(first), np.bincount(set_of_row)
    count = min(count or weightings.neighbour_count(len(first)), len(first) - 1)
    if not count:
        lengths, positions = np.ones((1, 1)), np.zeros((1, 1), int)
    else:
        lengths, positions = distinct.neighbours(count, exact=False)
    stray = _strays(distinct, lengths, positions, mass)
    if wide:  # with many columns all distances are alike, and say little about density
        whole = {"rank": weightings.rank_weights(lengths, positions)}
    else:
        whole = dict(zip(("rank", "heavy"), weightings.both(lengths, positions), strict=True))
    nodes, weights = _without_islands([*whole.values()], np.flatnonzero(~stray), mass)

    node_of_set, island_of_set = np.full(len(first), -1), np.full(len(first), -1)
    node_of_set[nodes] = np.arange(len(nodes))
    if len(strays := np.flatnonzero(node_of_set < 0)):
        gaps, node_of_set[strays] = distinct.nearest(strays, nodes)
        island_of_set[strays] = _islands(lengths[strays], positions[strays], strays, gaps, mass)
    return Graph(
        route="neighbours",
        description=f"{count} nearest neighbours, {' and '.join(whole)} weights",
        weights=dict(zip(whole, weights, strict=True)),
        mass=mass[nodes],
        node_of_row=node_of_set[set_of_row],
        island_of_row=island_of_set[set_of_row],
        automatic=True,
        wide=wide,
        landmarks=distinct.take(nodes).landmarks,
    )


def _strays(rows: Proximity, lengths: Matrix, positions: Array, mass: Array) -> Array:
    reach = _reach(lengths, positions, mass)
    spacing = lengths[:, min(SMALLEST_CLUSTER - 2, lengths.shape[1] - 1)]
    usual = usual_spacing(spacing)
    if reach.max() > 3 * usual[0]:
        # A sparse cluster that stands apart is judged by its own spacing, not by the dense ones'.
        links = from_rows(positions, np.ones(positions.shape, np.int8), len(mass))
        regions = csgraph.connected_components(links, connection="weak")[1]
        usual = np.maximum(usual, usual_spacing(spacing, regions, positions.shape[1]))
    return find_strays(reach, usual, lambda some, rest: rows.nearest(some, rest)[0])


def _without_islands(whole: list[Sparse], nodes: Array, mass: Array) -> tuple[Array, list[Sparse]]:
    """Each weighting among `nodes`, less the few that only strays tied to the rest."""

    def among(weights: Sparse) -> tuple[Sparse, Array]:
        weights = weightings.finished(topology.restricted(weights, nodes), mass[nodes])
        if len(nodes) == len(mass):
            return weights, np.ones(len(nodes), bool)
        component = topology.components(weights)
        return weights, np.bincount(component, mass[nodes])[component] >= SMALLEST_CLUSTER

    while True:
        weights, large = zip(*parallel.each(among, whole), strict=True)
        if (kept := np.all(large, axis=0)).all() or kept.mean() < 0.5:
            return nodes, list(weights)
        nodes = nodes[kept]


def _reach(lengths: Matrix, positions: Array, mass: Array) -> Array:
    """The distance within which each point has a cluster's worth of rows, its own included."""
    lacking = SMALLEST_CLUSTER - mass[:, None] - np.cumsum(mass[positions[:, :4]], axis=1)
    rank = np.minimum((lacking > 0).sum(axis=1), lengths.shape[1] - 1)
    return np.where(mass >= SMALLEST_CLUSTER, 0, lengths[np.arange(len(mass)), rank])


def _islands(lengths: Matrix, positions: Array, strays: Array, gaps: Array, mass: Array) -> Labels:
    """Group the strays that lie much closer to each other than to any node."""
    close = from_rows(positions, lengths < gaps[:, None] / 4, len(mass))[:, strays]
    close.eliminate_zeros()
    return topology.components((close + close.T).tocsr(), mass[strays])


def public_matrix(graph: Graph) -> Sparse:
    """The graph over rows: a node's first row has its edges, and its other rows hang on it."""
    rows, weights = len(graph.node_of_row), graph.main
    if graph.whole is not None:
        return graph.whole
    if rows == len(graph.mass):
        return weights
    members = np.flatnonzero(graph.island_of_row < 0)
    first = members[np.unique(graph.node_of_row[members], return_index=True)[1]]
    others = np.setdiff1d(np.arange(rows), first)
    hosts = first[graph.node_of_row[others]]
    ties = np.where(graph.island_of_row[others] < 0, 1, 1e-3).astype(np.float32)
    tails, heads = first[entry_rows(weights)], first[weights.indices]
    edges = tails != heads
    ends = (np.r_[tails[edges], others, hosts], np.r_[heads[edges], hosts, others])
    return sparse.csr_array((np.r_[weights.data[edges], ties, ties], ends), shape=(rows, rows))
