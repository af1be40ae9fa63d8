"""The default graph: one node for each distinct row that is no outlier, joined to its nearest."""

import numpy as np
from scipy.sparse import csgraph

from spectral_cli.arrays import Array, Labels, Matrix, Sparse, from_rows
from spectral_cli.errors import InputError
from spectral_cli.graph import topology
from spectral_cli.graph.graph import SMALLEST_CLUSTER, Graph
from spectral_cli.graph.proximity import Proximity
from spectral_cli.method import recipe
from spectral_cli.method.outliers import find_strays, usual_spacing
from spectral_cli.method.weights import neighbour_count, neighbour_weights, with_mass


def neighbour_graph(rows: Proximity, count: int | None) -> Graph:
    first, set_of_row = rows.distinct()
    distinct, mass = rows.take(first), np.bincount(set_of_row)
    count = min(count or neighbour_count(len(first)), len(first) - 1)
    if not count:
        lengths, positions = np.ones((1, 1)), np.zeros((1, 1), int)
    else:
        lengths, positions = distinct.neighbours(count, exact=False)
    whole = neighbour_weights(lengths, positions)
    if not whole.nnz:
        raise InputError("no distance between two different rows is known.")
    stray = _strays(distinct, lengths, positions, mass)
    stray |= (np.diff(whole.indptr) == 0) & (mass < SMALLEST_CLUSTER)
    nodes, weights = _without_islands(whole, np.flatnonzero(~stray), mass)

    node_of_set, island_of_set = np.full(len(first), -1), np.full(len(first), -1)
    node_of_set[nodes] = np.arange(len(nodes))
    if len(strays := np.flatnonzero(node_of_set < 0)):
        gaps, node_of_set[strays] = distinct.nearest(strays, nodes)
        island_of_set[strays] = _islands(lengths[strays], positions[strays], strays, gaps, mass)
    return Graph(
        route="neighbours",
        description=f"{count} nearest neighbours",
        weights=weights,
        mass=mass[nodes],
        node_of_row=node_of_set[set_of_row],
        island_of_row=island_of_set[set_of_row],
        automatic=True,
        landmarks=distinct.take(nodes).landmarks,
    )


def _strays(rows: Proximity, lengths: Matrix, positions: Array, mass: Array) -> Array:
    # Where a row has only a few known distances, the last of them is all that can be said.
    lengths = np.maximum.accumulate(np.where(np.isfinite(lengths), lengths, 0), axis=1)
    reach = _reach(lengths, positions, mass)
    spacing = lengths[:, min(SMALLEST_CLUSTER - 2, lengths.shape[1] - 1)]
    usual = usual_spacing(spacing)
    if reach.max() > recipe.STRAY_REACH * usual[0]:
        # A sparse cluster that stands apart is judged by its own spacing, not by the dense ones'.
        links = from_rows(positions, np.ones(positions.shape, np.int8), len(mass))
        regions = csgraph.connected_components(links, connection="weak")[1]
        usual = np.maximum(usual, usual_spacing(spacing, regions, positions.shape[1]))
    return find_strays(reach, usual, lambda some, rest: rows.nearest(some, rest)[0])


def _without_islands(whole: Sparse, nodes: Array, mass: Array) -> tuple[Array, Sparse]:
    """The weights among `nodes`, less the few that only outliers tied to the rest."""
    weights = with_mass(topology.restricted(whole, nodes), mass[nodes])
    if len(nodes) < len(mass):
        component = topology.components(weights)
        kept = np.bincount(component, mass[nodes])[component] >= SMALLEST_CLUSTER
        if kept.mean() > 1 / 2:
            return nodes[kept], topology.restricted(weights, np.flatnonzero(kept))
    return nodes, weights


def _reach(lengths: Matrix, positions: Array, mass: Array) -> Array:
    """The distance within which each point has a cluster's worth of rows, its own included."""
    lacking = (
        SMALLEST_CLUSTER
        - mass[:, None]
        - np.cumsum(mass[positions[:, : SMALLEST_CLUSTER - 1]], axis=1)
    )
    rank = np.minimum((lacking > 0).sum(axis=1), lengths.shape[1] - 1)
    return np.where(mass >= SMALLEST_CLUSTER, 0, lengths[np.arange(len(mass)), rank])


def _islands(lengths: Matrix, positions: Array, strays: Array, gaps: Array, mass: Array) -> Labels:
    """Group the strays that lie much closer to each other than to any node."""
    close = from_rows(positions, lengths < gaps[:, None] / recipe.STRAY_GAP, len(mass))[:, strays]
    close.eliminate_zeros()
    return topology.components((close + close.T).tocsr(), mass[strays])
