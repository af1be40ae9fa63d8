"""Which graph a table or a distance matrix gets. Every automatic choice of route is made here."""

import dataclasses

import numpy as np

from spectral_cli import resources
from spectral_cli.arrays import (
    Array,
    Matrix,
    Sparse,
    distinct_rows,
    generator,
    order_by_value,
    spread_sample,
    subsample,
)
from spectral_cli.errors import InputError
from spectral_cli.geometry.space import AXES_ROWS, FEW_COLUMNS, Space, working_space
from spectral_cli.graph import topology
from spectral_cli.graph.anchors import DEFAULT_ANCHORS, place_anchors
from spectral_cli.graph.build import plain_anchor_graph, textbook_graph
from spectral_cli.graph.graph import Graph
from spectral_cli.graph.proximity import Distances, Points
from spectral_cli.method import recipe
from spectral_cli.method.anchors import anchor_graph
from spectral_cli.method.choice import Chooser
from spectral_cli.method.levels import score_levels
from spectral_cli.method.neighbours import neighbour_graph
from spectral_cli.method.partitions import Partitions
from spectral_cli.options import GraphOptions

_LINK_BYTES = 100  # for each neighbour of each row, through building the graph and cutting it


def likely_route(options: GraphOptions, rows: int) -> str:
    """The route as far as the table's length settles it."""
    options = options.resolved()
    if options.graph != "auto":
        return options.graph
    return (
        "neighbours" if rows <= recipe.LONG_TABLE or options.neighbors else "anchors or neighbours"
    )


def table_graph(features: Matrix, options: GraphOptions, seed: int, sampled: bool) -> Graph:
    """The graph of a table's fitted rows, which may be `sampled` from a longer table."""
    options, rng = options.resolved(), generator(seed, "graph")
    if features.shape[1] < (least := {"cosine": 2, "correlation": 3}.get(options.metric, 1)):
        raise InputError(f"--metric {options.metric} needs at least {least} columns.")
    if options.needs_every_row:
        space = Space(options.metric)
        return textbook_graph(Points(space, space.place(features)), options)
    if options.graph == "anchors":
        space = working_space(features, options.metric, rng)
        rows = Points(space, space.place(features))
        return plain_anchor_graph(rows, options.anchors or DEFAULT_ANCHORS, rng)
    # Samples and turns follow the rows' values, so neither their order nor the seed matters.
    order, rng = order_by_value(features), np.random.default_rng(0)
    enough = recipe.ENOUGH_VARIANCE if len(features) > recipe.LONG_TABLE else 1
    sample = features[subsample(order, AXES_ROWS, rng)]
    space = working_space(sample, options.metric, rng, recipe.MOST_AXES, enough)
    rows = Points(space, space.place(features, order))
    anchored = likely_route(options, len(rows)) != "neighbours"
    graph = _by_anchors(features, order, rows, rng) if anchored else None
    graph = graph or _by_neighbours(rows, options, sampled, features.nbytes, rng)
    back = np.argsort(order)
    return dataclasses.replace(
        graph, node_of_row=graph.node_of_row[back], island_of_row=graph.island_of_row[back]
    )


def _by_neighbours(
    rows: Points, options: GraphOptions, sampled: bool, held: int, rng: np.random.Generator
) -> Graph:
    space = rows.space
    resources.require(
        held + len(rows) * (options.neighbors or recipe.MOST_NEIGHBOURS) * _LINK_BYTES,
        f"The neighbour graph of {len(rows):,} rows",
        "Raise --memory, or use --graph anchors.",
    )
    graph = neighbour_graph(rows, options.neighbors)
    if space.axes is not None:
        how = f"{graph.description}, on {space.axes.shape[1]} principal axes"
        graph = dataclasses.replace(graph, description=how)
    if sampled and graph.landmarks:  # the other rows are tied to the nodes, as to anchors
        probes = subsample(graph.landmarks.points, recipe.TESTED_NODES, rng)
        spacing = np.median(graph.landmarks.nearest(probes, 2)[0][:, -1])
        graph = dataclasses.replace(graph, tie_widths=np.full(len(graph.mass), spacing / 2))
    return graph


def _by_anchors(
    features: Matrix, order: Array, rows: Points, rng: np.random.Generator
) -> Graph | None:
    """The anchor graph, unless the table has more detail than a few thousand anchors can hold."""
    sample = spread_sample(len(rows), recipe.TRIAL_ROWS, rng)
    trial = rows.take(sample)
    if len(distinct_rows(trial.points)[0]) < len(trial) / 2:  # few rows are distinct anyway
        return None
    start = place_anchors(trial.points, DEFAULT_ANCHORS, rng)
    most = DEFAULT_ANCHORS // recipe.ANCHORS_PER_CLUSTER
    if rows.points.shape[1] <= FEW_COLUMNS:
        graph = anchor_graph(rows, start)
        knees = (level.k for level in score_levels(Partitions(graph).tree) if level.knee)
        return None if any(most <= k <= DEFAULT_ANCHORS / 2 for k in knees) else graph
    found = Partitions(anchor_graph(trial, start), features[order[sample]])
    chooser = Chooser(found)
    fine = min(chooser.levels, key=lambda level: abs(level.k - most))
    # Along a curve any stretch has a low cut, and is no cluster.
    clumpy = fine.cut < recipe.FINE_CUT and topology.dimension(found.weights) > recipe.CURVE
    if not (best := chooser.best) or clumpy:
        return None
    clean = best.cut < recipe.TRIAL_CUT or found.cut(best.k).mixture
    return anchor_graph(rows, start) if clean else None


def anchors_are_too_few(graph: Graph, k: int) -> bool:
    return graph.route == "anchors" and k * recipe.ANCHORS_PER_CLUSTER > DEFAULT_ANCHORS


def distance_graph(matrix: Matrix | Sparse, options: GraphOptions) -> Graph:
    options = options.resolved()
    if options.graph == "anchors":
        raise InputError("--graph anchors needs a table: a distance matrix has no coordinates.")
    if options.graph == "auto":
        graph = neighbour_graph(Distances(matrix), options.neighbors)
        return dataclasses.replace(graph, some_distances=_some_distances(matrix, graph))
    return textbook_graph(Distances(matrix), options)


def _some_distances(matrix: Matrix | Sparse, graph: Graph) -> Matrix | None:
    """Among a sample of the nodes, as shares of the longest; None unless they are all known."""
    if not isinstance(matrix, np.ndarray):
        return None
    rows = subsample(graph.first_rows(), recipe.TESTED_NODES, np.random.default_rng(0))
    some = matrix[np.ix_(rows, rows)].clip(0)
    return (some / some.max()).astype(np.float32) if 0 < some.max() < np.inf else None
