"""The graphs that are given or named: a network, a textbook graph, or plain anchors."""

import numpy as np

from spectral_cli.arrays import Array, Sparse
from spectral_cli.errors import InputError
from spectral_cli.geometry.space import Landmarks
from spectral_cli.graph import anchors, topology
from spectral_cli.graph.graph import SMALLEST_CLUSTER, Graph
from spectral_cli.graph.proximity import Points, Proximity
from spectral_cli.graph.textbook import textbook_matrix
from spectral_cli.options import GraphOptions


def given_graph(weights: Sparse) -> Graph:
    return _around_islands(weights, "given", "as given", None)


def textbook_graph(rows: Proximity, options: GraphOptions) -> Graph:
    if len(rows) < 2:
        raise InputError(f"--graph {options.graph} needs at least two rows.")
    weights, description = textbook_matrix(rows, options)
    return _around_islands(weights, "textbook", description, rows)


def _around_islands(whole: Sparse, route: str, description: str, rows: Proximity | None) -> Graph:
    if not whole.nnz:
        remedy = " Raise --sigma or --radius." if rows else ""
        raise InputError(f"the graph has no edges.{remedy}")
    component = topology.components(whole)
    sizes = np.bincount(component)
    large = int(np.count_nonzero(sizes >= SMALLEST_CLUSTER))
    if not large or (rows and sizes[:large].sum() < len(component) / 10):
        large = len(sizes)  # small components are all that there is
    inside = component < large
    nodes, outside = np.flatnonzero(inside), np.flatnonzero(~inside)
    node_of_row = np.where(inside, np.cumsum(inside) - 1, -1)
    if rows and len(outside):
        node_of_row[outside] = rows.nearest(outside, nodes)[1]
    return Graph(
        route=route,
        description=description,
        weights=topology.restricted(whole, nodes),
        mass=np.ones(len(nodes), np.int32),
        node_of_row=node_of_row,
        island_of_row=np.where(inside, -1, component - large),
        landmarks=rows.take(nodes).landmarks if rows else None,
        whole=whole,
    )


def plain_anchor_graph(rows: Points, count: int, rng: np.random.Generator) -> Graph:
    """ZᵀZ, where Z ties each row to its three nearest k-means anchors."""
    landmarks = Landmarks(rows.space, anchors.place_anchors(rows.points, count, rng))
    lengths, found = landmarks.nearest(rows.points, anchors.TIES)
    # A lone row sits on its anchor and gives it no width, so the usual width is the least.
    widths = anchors.radii(lengths[:, 0], found[:, 0], len(landmarks.points))
    widths = np.maximum(widths, np.median(widths) or np.median(lengths[:, -1]) / 2)
    weights = anchors.shared_rows(anchors.tie_weights(lengths, found, widths))
    return tied_graph(weights, landmarks, widths, found, automatic=False)


def tied_graph(
    weights: Sparse, landmarks: Landmarks, widths: Array, found: Array, automatic: bool
) -> Graph:
    """The graph of some anchors; `found` holds each row's nearest ones."""
    return Graph(
        route="anchors",
        description=f"{len(widths):,} anchors, {found.shape[1]} for each row",
        weights=weights,
        mass=np.bincount(found[:, 0], minlength=len(widths)),
        node_of_row=found[:, 0].astype(np.int32),
        island_of_row=np.full(len(found), -1, np.int8),
        automatic=automatic,
        landmarks=landmarks,
        tie_widths=widths,
    )
