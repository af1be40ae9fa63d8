"""Fitting one method at one k: labels for the fitted rows, and a rule for all others."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from spectral_cli import progress
from spectral_cli.arrays import (
    Array,
    Labels,
    distinct_rows,
    generator,
)
from spectral_cli.baselines.fitting import fit_baseline
from spectral_cli.baselines.mixture import Mixture
from spectral_cli.embedding.eigenvectors import round_embedding
from spectral_cli.errors import InputError, counted
from spectral_cli.geometry.space import FEW_COLUMNS, Landmarks
from spectral_cli.method import recipe
from spectral_cli.method.confidence import confidences
from spectral_cli.method.levels import worth_a_look
from spectral_cli.method.nesting import above, below
from spectral_cli.method.rules import NearestNodes, Rule
from spectral_cli.tasks.run import Run


@dataclass(frozen=True)
class Clustering:
    method: str
    k: int
    how: str
    labels: Labels  # of the fitted rows, not yet numbered by size
    rule: Rule | None  # None if the input has no features
    margins: Array | None = None  # the confidence of the fitted rows, where there is no rule
    nodes: Labels | None = None  # the labels of the graph's nodes, if the tree was cut


def fit(run: Run, method: str, k: int) -> Clustering:
    _check_enough_rows(run, k)
    if method == "spectral":
        run.allow_for(k)
        with progress.step("Clustering"):
            clustering = _by_nodes(run, k)
    else:
        points, options = run.data.points(f"--method {method}"), run.options.label
        rng = generator(run.seed, method)
        with progress.step(f"Fitting {method}"):
            rule = fit_baseline(method, points, k, options.restarts, options.covariance, rng)
            how = f"{options.covariance} covariance" if method == "gmm" else "k-means++ starts"
            if isinstance(rule, Mixture) and rule.axes is not None:
                how += f", on {rule.axes.shape[1]} principal axes"
            clustering = Clustering(method, k, how, rule.label(points), rule)
    found = int(np.count_nonzero(np.bincount(clustering.labels + 1, minlength=2)[1:]))
    if found < k:
        raise InputError(
            f"{method} clustering tells only {counted(found, 'group')} apart in {run.data.name}, "
            f"not {k}. Lower -k, or try another --method."
        )
    return clustering


def _check_enough_rows(run: Run, k: int) -> None:
    data, noun = run.data, "node"
    rows = len(data.fitted.positions)
    if data.features is not None:
        rows, noun = len(distinct_rows(data.features[: 20 * k])[0]), "distinct row"
        rows = rows if rows >= k else len(distinct_rows(data.features)[0])
    if k > rows:
        among = f" among the {len(data.fitted.positions):,} sampled" if data.sampled else ""
        raise InputError(f"-k {k} is too large: {data.name} has {counted(rows, noun)}{among}.")


def _by_nodes(run: Run, k: int) -> Clustering:
    graph, promoted = run.graph, _promoted_islands(run, k)
    main, mixture = k - promoted, None
    if run.cuts_the_tree:
        cut = run.partitions.cut(main, k == run.chosen_k, run.data.sampled)
        labels, mixture = cut.labels, cut.mixture
        how = "a cut of the tree" + ", redrawn by Gaussians" * bool(mixture)
    elif main in (1, len(graph.mass)):
        labels, how = np.arange(len(graph.mass)) % main, "no rounding needed"
    else:
        if main > run.embedding.max_k:
            raise InputError(
                f"-k {k} is above the --max-k {run.embedding.max_k} of {run.data.name}. "
                f"Embed again with --max-k {k}."
            )
        assign = run.options.label.assign
        labels = round_embedding(graph, run.embedding, main, assign, run.seed)
        name = "pivoted QR and k-means" if assign == "auto" else assign
        how = f"{counted(main, 'eigenvector')}, rounded by {name}"
    if mixture and graph.tied and not promoted:
        rows = mixture.label(run.data.points("A mixture"))
        return Clustering("spectral", k, how, rows, mixture, nodes=labels)
    return _of_nodes(run, labels, promoted, how)


def _of_nodes(run: Run, labels: Labels, promoted: int, how: str) -> Clustering:
    """From the labels of the nodes, and so many islands that are clusters of their own."""
    graph, features, main = run.graph, run.data.features, int(labels.max()) + 1
    own = np.flatnonzero((graph.island_of_row >= 0) & (graph.island_of_row < promoted))
    rows = np.append(labels, -1)[graph.node_of_row]
    rows[own] = main + graph.island_of_row[own].astype(int)
    if graph.route == "textbook" and features is not None:  # there copies are nodes of their own
        first, sets = distinct_rows(features)
        rows = rows[first][sets]
    how += f", and {counted(promoted, 'island')}" * (promoted > 0)
    found = Clustering("spectral", main + promoted, how, rows, None, nodes=labels)
    sure = np.ones(len(labels))
    if run.options.given & {"confidence", "save_model"}:
        sure = confidences(run.partitions, run.chooser, labels)
    if not graph.landmarks:
        return dataclasses.replace(found, margins=np.append(sure, 0)[graph.node_of_row])
    landmarks = graph.landmarks
    if promoted and features is not None:
        extra = landmarks.space.place(features[own])
        landmarks = Landmarks(landmarks.space, np.vstack([landmarks.points, extra]))
    wide = landmarks.points.shape[1] > FEW_COLUMNS and graph.route == "neighbours"
    labels, sure = np.r_[labels, rows[own]], np.r_[sure, np.ones(len(own))]
    rule = NearestNodes(landmarks, labels, sure, recipe.VOTERS if wide else 1)
    return dataclasses.replace(found, rule=rule)


def _promoted_islands(run: Run, k: int) -> int:
    """How many islands, from the largest, become clusters because nothing else supports k."""
    graph = run.graph
    sizes = np.bincount(graph.island_of_row[graph.island_of_row >= 0])
    if (lacking := k - len(graph.mass)) > 0:
        if lacking > len(sizes):
            remedy = "Raise --anchors" if graph.route == "anchors" else "Lower -k"
            raise InputError(
                f"-k {k} is too large for a graph of {len(graph.mass):,} nodes. {remedy}."
            )
        return lacking
    groups = int(np.count_nonzero(sizes >= recipe.SMALLEST_ISLAND))
    if not (groups and graph.automatic and run.cuts_the_tree) or k == run.chosen_k:
        return 0
    supported = run.chooser.choose()
    clear = supported == 1 or run.chooser.is_clear(supported)
    return (
        min(groups, k - supported) if clear and k > supported and not run.chooser.is_clear(k) else 0
    )


def fit_levels(run: Run, own: Clustering) -> list[Clustering]:
    """The few levels worth a look, coarse to fine. Each nests in the one before; one is `own`."""
    partitions = run.partitions
    assert own.nodes is not None
    main = int(own.nodes.max()) + 1
    promoted, found = own.k - main, {main: own}
    ks = [level.k for level in worth_a_look(run.chooser.levels, main)] if own.k > 1 else []
    for side in (
        sorted(k for k in ks if k > main),
        sorted((k for k in ks if k < main), reverse=True),
    ):
        labels, rows = own.nodes, own.labels
        for k in side:
            with progress.step("Clustering"):
                cut = partitions.cut(k, chosen=True).labels
            labels = below(labels, cut, partitions.weights) if k > main else above(labels, cut)
            level = _of_nodes(run, labels, promoted, "a cut of the tree")
            rows = (below if k > main else above)(rows, level.labels)
            found[k] = dataclasses.replace(level, labels=rows, k=int(rows.max()) + 1)
    return [found[k] for k in sorted(found)]
