"""Choosing and building the graph. Every automatic choice of route is made here."""

import dataclasses
from collections.abc import Callable

import numpy as np

from spectral_cli import resources
from spectral_cli.arrays import Matrix, Sparse, generator, spread_sample, subsample
from spectral_cli.errors import InputError
from spectral_cli.geometry.nearest import exact_neighbours
from spectral_cli.geometry.space import FEW_COLUMNS, Landmarks, Space, working_space
from spectral_cli.graph import anchors, topology, weightings
from spectral_cli.graph.graph import SMALLEST_CLUSTER, Graph
from spectral_cli.graph.matching import Matching
from spectral_cli.graph.neighbours import neighbour_graph
from spectral_cli.graph.proximity import Distances, Points, Proximity
from spectral_cli.graph.textbook import textbook_matrix
from spectral_cli.options import GraphOptions

LONG_TABLE = 25_000  # rows, above which anchors are tried
_TRIAL_ROWS, _TRIAL_ANCHORS = 12_000, 400
_ANCHOR_NEIGHBOURS = 12
_LINK_BYTES = 100  # for each neighbour of each row, through building the graph and cutting it


def likely_route(
    options: GraphOptions, rows: int, width: int, numeric: int, categories: int
) -> str:
    """The route as far as the table's shape settles it."""
    options = options.resolved()
    if options.graph != "auto":
        return options.graph
    if options == GraphOptions() and categories > numeric:
        return "categories"
    if rows <= LONG_TABLE or options.neighbors:
        return "neighbours"
    return "anchors" if width <= FEW_COLUMNS else "anchors or neighbours"


def table_graph(
    features: Matrix,
    options: GraphOptions,
    seed: int,
    *,
    numeric: int,
    categories: int,
    sampled: bool,
    anchors_suffice: Callable[[Sparse], bool],
) -> Graph:
    """The graph of a table's fitted rows, whose first `numeric` features are numbers."""
    options, rng = options.resolved(), generator(seed, "graph")
    if features.shape[1] < (least := {"cosine": 2, "correlation": 3}.get(options.metric, 1)):
        raise InputError(f"--metric {options.metric} needs at least {least} columns.")
    if options.needs_every_row:
        space = Space(options.metric)
        return _textbook_graph(Points(space, space.place(features)), options)
    route = likely_route(options, len(features), features.shape[1], numeric, categories)
    if route == "categories":
        return _category_graph(features, numeric)
    space = working_space(features, options.metric, rng)
    rows, wide = Points(space, space.place(features)), features.shape[1] > FEW_COLUMNS
    if options.graph == "anchors":
        return _anchor_graph(rows, options.anchors or anchors.DEFAULT_ANCHORS, False, wide, rng)
    if route != "neighbours":
        trial = Points(space, subsample(rows.points, _TRIAL_ROWS, rng))
        few_distinct = len(trial.distinct()[0]) < _TRIAL_ROWS / 3
        if not few_distinct and (
            not wide or anchors_suffice(_anchor_graph(trial, _TRIAL_ANCHORS, True, wide, rng).main)
        ):
            return _anchor_graph(rows, anchors.DEFAULT_ANCHORS, True, wide, rng)
    resources.require(
        features.nbytes
        + len(rows) * (options.neighbors or weightings.MOST_NEIGHBOURS) * _LINK_BYTES,
        f"The neighbour graph of {len(rows):,} rows",
        "Raise --memory, or use --graph anchors.",
    )
    graph = neighbour_graph(rows, wide, options.neighbors)
    if space.axes is not None:
        how = f"{graph.description}, on {space.axes.shape[1]} principal axes"
        graph = dataclasses.replace(graph, description=how)
    if sampled and graph.landmarks:  # the other rows are tied to the nodes, as to anchors
        nodes = graph.landmarks.points
        probes = nodes[spread_sample(len(nodes), 1000, rng)]
        spacing = np.median(graph.landmarks.nearest(probes, 2)[0][:, -1])
        graph = dataclasses.replace(graph, tie_widths=np.full(len(nodes), spacing / 2))
    return graph


def distance_graph(matrix: Matrix | Sparse, options: GraphOptions) -> Graph:
    options = options.resolved()
    if options.graph == "anchors":
        raise InputError("--graph anchors needs a table: a distance matrix has no coordinates.")
    if options.graph == "auto":
        return neighbour_graph(Distances(matrix), False, options.neighbors)
    return _textbook_graph(Distances(matrix), options)


def given_graph(weights: Sparse) -> Graph:
    return _around_islands(weights, "given", "as given", None)


def _textbook_graph(rows: Proximity, options: GraphOptions) -> Graph:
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
        weights={route: topology.restricted(whole, nodes)},
        mass=np.ones(len(nodes), np.int32),
        node_of_row=node_of_row,
        island_of_row=np.where(inside, -1, component - large),
        landmarks=rows.take(nodes).landmarks if rows else None,
        whole=whole,
    )


def _anchor_graph(
    rows: Points, count: int, automatic: bool, wide: bool, rng: np.random.Generator
) -> Graph:
    """ZᵀZ, where Z ties each row to its three nearest anchors."""
    p = rows.space.p
    points = anchors.place_anchors(rows.points, count, rng)
    if automatic:
        points, lengths, found = anchors.repair_anchors(rows.points, points, p, SMALLEST_CLUSTER)
    else:
        lengths, found = Landmarks(rows.space, points).nearest(rows.points, anchors.TIES)
    # A lone row sits on its anchor and gives it no width, so the usual width is the least.
    widths = anchors.radii(lengths[:, 0], found[:, 0], len(points))
    usual = np.median(widths) or np.median(lengths[:, -1]) / 2
    widths = np.clip(widths, usual / 4, None) if automatic else np.maximum(widths, usual)
    ties = anchors.tie_weights(lengths, found, widths)
    outliers = lengths[:, 0] > anchors.OUTLYING * widths[found[:, 0]]
    weights = {"anchors": _shared_rows(ties[~outliers] if automatic and outliers.any() else ties)}
    mass = np.bincount(found[:, 0], minlength=len(points))
    if automatic and not wide and len(points) > 1:
        near = exact_neighbours(points, min(_ANCHOR_NEIGHBOURS, len(points) - 1), p)
        rank, heavy = weightings.both(*near)
        # Where rows are few, two adjacent anchors may by chance share none.
        weights["anchors"] = weights["anchors"] + rank / 2
        weights["heavy"] = weightings.finished(heavy, mass)
    return Graph(
        route="anchors",
        description=f"{len(points):,} anchors, {found.shape[1]} for each row",
        weights=weights,
        mass=mass,
        node_of_row=found[:, 0].astype(np.int32),
        island_of_row=np.full(len(rows), -1, np.int8),
        automatic=automatic,
        wide=wide,
        landmarks=Landmarks(rows.space, points),
        tie_widths=widths,
    )


def _category_graph(features: Matrix, numeric: int) -> Graph:
    matching = Matching.fit(features[:, :numeric])
    ties = matching.ties(features)
    nowhere = np.full(len(features), -1, np.int8)
    return Graph(
        route="categories",
        description=f"matching columns, through {ties.shape[1]:,} levels",
        weights={"matching": _shared_rows(ties)},
        mass=np.bincount(ties.indices, minlength=ties.shape[1]),
        node_of_row=nowhere,
        island_of_row=nowhere,
        matching=matching,
    )


def _shared_rows(ties: Sparse) -> Sparse:
    weights: Sparse = (ties.T.astype(np.float64) @ ties).tocsr()
    weights.data[weights.data < 1e-4] = 0  # far less than one row's worth
    weights.eliminate_zeros()
    weights.sort_indices()
    return weights
