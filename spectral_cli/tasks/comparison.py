"""Scoring several methods and ks on the same rows, features and graph."""

import functools
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spectral_cli import progress
from spectral_cli.arrays import Labels, Matrix, generator, spread_sample
from spectral_cli.errors import InputError
from spectral_cli.geometry.lloyd import medians
from spectral_cli.graph.public import public_matrix
from spectral_cli.io.labels import Coded
from spectral_cli.method.rules import Rule
from spectral_cli.scores import agreement, compactness
from spectral_cli.scores.graph import Cuts, cuts_of, tied_cuts_of
from spectral_cli.tasks.fitting import fit
from spectral_cli.tasks.labelling import small_labels
from spectral_cli.tasks.run import Run

_CUT_ROWS = 25_000  # of those that are tied to anchors


@dataclass
class _Entry:
    method: str
    k: int
    labels: Labels  # of the fitted rows
    seconds: float | None = None
    rule: Rule | None = None
    every: Labels | None = None  # of all rows, if somebody else made them
    medians: Any = None
    totals: Any = 0  # see compactness.deviations
    table: Any = 0  # sparse, clusters × classes, the truth's missing rows being the last class


def compare(
    run: Run, methods: Sequence[str], ks: Sequence[int], given: Coded | None
) -> tuple[list[dict[str, Any]], list[str]]:
    """A row of scores for each method and k, and a warning for each that could not be fitted."""
    started = time.perf_counter()
    if run.graph and "spectral" in methods and not run.cuts_the_tree:
        _ = run.embedding
    shared, entries, failures = time.perf_counter() - started, [], []
    for k in ks:
        for method in methods:
            started = time.perf_counter() - (shared if method == "spectral" else 0)
            try:
                found = fit(run, method, k)
            except InputError as error:
                if method == methods[0]:
                    raise
                failures.append(f"no row for {method} at k = {k}: {error}")
                continue
            entries.append(
                _Entry(method, k, found.labels, time.perf_counter() - started, found.rule)
            )
    if given:
        fitted = given.codes[run.data.fitted.positions]
        entries.append(_Entry("given", len(given.levels), fitted, every=given.codes))
    with progress.step("Scoring"):
        _accumulate(run, entries)
        return _rows(run, entries), failures


def _accumulate(run: Run, entries: list[_Entry]) -> None:
    data, features = run.data, run.data.features
    classes = len(data.truth.levels) if data.truth else 0

    def count(entry: _Entry, labels: Labels, rows: Any) -> None:
        truth = (
            data.truth.codes[rows] % np.int64(classes + 1)
            if data.truth
            else np.zeros(len(labels), int)
        )
        entry.table += agreement.overlaps(labels, truth, entry.k, classes + 1)

    for entry in entries:
        if features is not None:
            some = entry.labels >= 0
            entry.medians = medians(
                features if some.all() else features[some], entry.labels[some], entry.k
            )
        if not data.sampled or entry.every is not None:
            count(entry, entry.labels, data.fitted.positions)
            if features is not None:
                entry.totals = compactness.deviations(features, entry.labels, entry.medians)
    if not data.sampled:
        return
    for entry in entries:
        if entry.every is not None:  # no rule stands behind these, so the sample stands for all
            entry.totals *= (data.facts.rows - data.facts.skipped_rows) / len(entry.labels)
            entry.table = 0
            count(entry, entry.every, slice(None))
    ruled, start = [entry for entry in entries if entry.rule], 0
    work = functools.partial(_score_block, [(e.rule, e.medians) for e in ruled if e.rule])
    for results, kept in data.map(work):
        rows, start = start + np.flatnonzero(kept), start + len(kept)
        for entry, (labels, totals) in zip(ruled, results, strict=True):
            entry.totals += totals
            count(entry, labels, rows)


def _score_block(rules: list[tuple[Rule, Matrix]], features: Matrix) -> list[tuple[Labels, Matrix]]:
    found = [(small_labels(rule, len(middles), features), middles) for rule, middles in rules]
    return [
        (labels, compactness.deviations(features, labels, middles)) for labels, middles in found
    ]


def _rows(run: Run, entries: list[_Entry]) -> list[dict[str, Any]]:
    data, features = run.data, run.data.features
    sample = spread_sample(
        len(data.fitted.positions), compactness.SILHOUETTE_ROWS, generator(run.seed, "silhouette")
    )
    silhouettes: list[float | None] = [None] * len(entries)
    if features is not None:
        silhouettes = compactness.silhouettes(features[sample], [e.labels[sample] for e in entries])
    cuts = public_cuts(run, [entry.labels for entry in entries])

    rows = []
    for entry, silhouette, cut in zip(entries, silhouettes, cuts, strict=True):
        row = {
            "method": entry.method,
            "k": entry.k,
            "wcss": None if features is None else compactness.wcss(entry.totals),
            "wcmd": None if features is None else compactness.wcmd(entry.totals),
            "silhouette": silhouette,
            "ncut": float(cut.ratios.sum()),
            "seconds": None if entry.seconds is None else round(entry.seconds, 4),
        }
        if data.truth:
            found = agreement.scores(entry.table[:, :-1])
            row |= {name: found[name] for name in ("ari", "nmi")}
        sampled = ["wcss"] * (data.sampled and entry.every is not None) + ["wcmd"] * data.sampled
        sampled += ["ncut"] * (run.graph.tied and len(entry.labels) > _CUT_ROWS)
        sampled += ["silhouette"] * (silhouette is not None and len(sample) < len(entry.labels))
        row |= {"sizes": sorted(entry.table.sum(axis=1).tolist(), reverse=True), "sampled": sampled}
        # These come last, so that the other columns of a CSV keep their positions.
        row |= {"ami": found["ami"]} if data.truth else {}
        rows.append(row | ({"modularity": cut.modularity} if is_given(run) else {}))
    return rows


def is_given(run: Run) -> bool:
    """Whether the edges are the user's own, as in a network, and not built from distances."""
    return run.data.facts.kind in ("edges", "bipartite", "affinity")


def public_cuts(run: Run, labellings: list[Labels]) -> list[Cuts]:
    """How labellings of the fitted rows cut the public graph."""
    graph, rows = run.graph, np.arange(len(labellings[0]))
    if graph.tied:
        rows = spread_sample(len(rows), _CUT_ROWS, generator(run.seed, "cut"))
        measure = functools.partial(tied_cuts_of, graph.ties(run.data.points("A cut")[rows]))
    else:
        measure = functools.partial(cuts_of, public_matrix(graph))
    return [measure(labels[rows], int(labels.max()) + 1) for labels in labellings]
