"""Fitting one method at one k: labels for the fitted rows, and a rule for all others."""

from dataclasses import dataclass

import numpy as np

from spectral_cli import progress
from spectral_cli.arrays import (
    Array,
    Labels,
    distinct_rows,
    generator,
    unit_rows,
)
from spectral_cli.baselines.centres import Centres
from spectral_cli.baselines.fitting import fit_baseline
from spectral_cli.baselines.mixture import Mixture
from spectral_cli.embedding.eigenvectors import round_embedding
from spectral_cli.embedding.rounding import round_vectors
from spectral_cli.errors import InputError, counted
from spectral_cli.geometry.lloyd import means
from spectral_cli.geometry.space import Landmarks
from spectral_cli.method import choosing as automatic
from spectral_cli.method import coarse
from spectral_cli.method.polish import polish
from spectral_cli.method.rules import LevelCentres, NearestNodes, Rule
from spectral_cli.options import EmbedOptions
from spectral_cli.tasks.coordinates import node_coordinates
from spectral_cli.tasks.estimation import evidence_of
from spectral_cli.tasks.run import Run

_WIDE_VOTERS = 5


@dataclass(frozen=True)
class Clustering:
    method: str
    k: int
    how: str
    labels: Labels  # of the fitted rows, not yet numbered by size
    rule: Rule | None  # None if the input has no features
    margins: Array | None = None  # of the fitted rows, where there is no rule


def fit(run: Run, method: str, k: int) -> Clustering:
    _check_enough_rows(run, k)
    if method == "spectral":
        graph = run.graph
        with progress.step("Clustering"):
            clustering = _by_levels(run, k) if graph.matching else _by_nodes(run, k)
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


def _by_levels(run: Run, k: int) -> Clustering:
    graph, features = run.graph, run.data.points("Categories")
    assert graph.matching
    first, sets = distinct_rows(features)
    ties, mass = graph.ties(features[first]), np.bincount(sets)
    vectors, heights = node_coordinates(run)[:, :k], 1 - run.embedding.spectrum.values[:k]
    if run.embedding.laplacian in ("symmetric", "random-walk"):
        vectors = vectors[:, heights > 1e-9] / np.sqrt(heights[heights > 1e-9])
    if vectors.shape[1] < k:  # the levels span fewer directions than there are clusters
        rule: Rule = fit_baseline("kmeans", features, k, None, "", generator(run.seed, "levels"))
        return Clustering("spectral", k, "k-means on the levels", rule.label(features), rule)
    rows, assign = ties @ vectors, run.options.label.assign
    labels = round_vectors(rows, assign, True, mass, generator(run.seed, "assign"))
    centres = Centres(means(unit_rows(rows), labels, k, mass), 2)
    rule = LevelCentres(graph.matching, vectors, centres)
    return Clustering("spectral", k, _rounding(assign, k), rule.label(features[first])[sets], rule)


def _rounding(assign: str, k: int) -> str:
    name = "pivoted QR and k-means" if assign == "auto" else assign
    return f"{counted(k, 'eigenvector')}, rounded by {name}"


def _by_nodes(run: Run, k: int) -> Clustering:
    graph, features, promoted = run.graph, run.data.features, _promoted_islands(run, k)
    main, assign = k - promoted, run.options.label.assign
    if main == 1:
        labels, how = np.zeros(len(graph.mass), int), "one cluster"
    elif main == len(graph.mass):
        labels, how = np.arange(main), "a cluster for each node"
    elif run.rounds_by_itself:
        best = run.rounder.partition(main)
        labels, how = best.labels, best.origin
        if features is not None and (
            polished := polish(run.rounder, best, features, run.data.sampled)
        ):
            mixture, labels, how = *polished, f"{how}, Gaussian polish"
            if graph.tied and not promoted:
                return Clustering("spectral", k, how, mixture.label(features), mixture)
    else:
        labels = round_embedding(graph, run.embedding, main, assign, run.seed)
        how = _rounding(assign, main)

    margins = coarse.margins(graph.main, labels)
    own = np.flatnonzero((graph.island_of_row >= 0) & (graph.island_of_row < promoted))
    rows = np.append(labels, -1)[graph.node_of_row]
    rows[own] = main + graph.island_of_row[own].astype(int)
    if graph.route == "textbook" and features is not None:  # there copies are nodes of their own
        first, sets = distinct_rows(features)
        rows = rows[first][sets]
    how += f", and {counted(promoted, 'island')}" * (promoted > 0)
    if not graph.landmarks:
        return Clustering("spectral", k, how, rows, None, np.append(margins, 0)[graph.node_of_row])
    landmarks = graph.landmarks
    if promoted and features is not None:
        extra = landmarks.space.place(features[own])
        landmarks = Landmarks(landmarks.space, np.vstack([landmarks.points, extra]))
    voters = _WIDE_VOTERS if graph.wide and graph.route == "neighbours" else 1
    rule = NearestNodes(
        landmarks, np.r_[labels, rows[own]], np.r_[margins, np.ones(len(own))], voters
    )
    return Clustering("spectral", k, how, rows, rule)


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
    groups = int(np.count_nonzero(sizes >= 2))
    if not 0 < groups < k - 1 or not run.rounds_by_itself or graph.wide:
        return 0
    # The embedding is this k's own, so that the answer does not depend on --max-k.
    own = run.aside(EmbedOptions(max_k=k + 1))
    own.rounder = run.rounder
    steps = automatic.excess_steps(own.embedding)
    if steps.get(k - groups, 0) < automatic.DECISIVE_STEP:
        return 0
    without = automatic.weigh(k, steps.get(k, 0), evidence_of(own).valley(k))
    return groups if without.strength < 0.3 else 0
