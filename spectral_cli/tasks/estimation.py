"""Running the estimators of k, each in the space that it needs."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spectral_cli import progress
from spectral_cli.arrays import Matrix, distinct_rows, generator
from spectral_cli.embedding.spectrum import Spectrum, row_spectrum
from spectral_cli.errors import UsageError
from spectral_cli.estimators.eigengap import eigengap
from spectral_cli.estimators.estimate import Estimate, working_rows
from spectral_cli.method import recipe
from spectral_cli.method.levels import Level, worth_a_look
from spectral_cli.options import ESTIMATORS
from spectral_cli.tasks.run import Run

# The most rows and principal axes that each estimator of a table is given.
_LIMITS = {
    "gap": (2000, 50),
    "bic": (4000, 20),
    "gmeans": (3000, 50),
    "xmeans": (10_000, 50),
    "daspec": (1500, 50),
    "selftuning": (1500, 50),
}
_CANDIDATES = 8
_QUICK_SPECTRUM = 2000  # nodes; the eigenvalues of more would cost as much as the clustering


@dataclass(frozen=True)
class Choice:
    k: int
    by: str
    estimates: dict[str, Estimate]
    notes: list[str]
    levels: list[Level]  # the few of the tree that are worth a look, if it was asked


def choose_k(run: Run, lists: Sequence[Sequence[str]] = (), exact: bool = True) -> Choice:
    """Our own rule decides if it was asked; else the commonest answer, or the first of those.

    The eigengap's answer comes with our own; unless `exact`, from the graph of the tree's cells.
    """
    asked = [name for names in lists for name in names]
    possible = ESTIMATORS if run.data.features is not None else ESTIMATORS[:2]
    names = list(
        dict.fromkeys(n for a in asked or ["auto"] for n in (possible if a == "all" else [a]))
    )
    estimates = {name: _estimate(run, name) for name in names}
    if names == ["auto"] and (exact or run.built_embedding or not run.cuts_the_tree):
        estimates["eigengap"] = _estimate(run, "eigengap")
    elif names == ["auto"]:
        rough = eigengap(run.partitions.tree.eigenvalues, run.max_k)
        estimates["eigengap"] = dataclasses.replace(rough, space="spectrum of the cells")
    votes = Counter(estimates[name].k for name in names)
    by = "auto" if "auto" in names else max(names, key=lambda name: votes[estimates[name].k])
    k, notes, levels = estimates[by].k, list(estimates[by].notes), []
    if by == "auto":
        run.chosen_k, levels = k, worth_a_look(run.chooser.levels, k) if k > 1 else []
    limits = ["no clusters were found, so k is 1; -k gives some number anyway."] * (k == 1)
    if k == (_cap(run) if by == "auto" else run.max_k):
        limits = [f"k sits at --max-k {k}; there may be more clusters."]
    run.warn(limits)
    if "all" in asked and len(possible) < len(ESTIMATORS):
        notes.append("The other estimators need a table of features.")
    return Choice(k, by, estimates, limits + notes, levels)


def settle_ks(
    run: Run, ks: Sequence[int] | None, lists: Sequence[Sequence[str]]
) -> tuple[Sequence[int], Choice | None]:
    """The ks to cluster at, and how the one was chosen if none was given."""
    tolerance = "tol" in run.options.given
    if not ks:
        choice = choose_k(run, lists, exact=tolerance or len(run.graph.mass) <= _QUICK_SPECTRUM)
        return [choice.k], choice
    if tolerance and run.cuts_the_tree:
        raise UsageError(
            "--tol has no effect on the default method with -k, which solves its small graph of "
            "cells exactly. Leave it out, or name a rounding with --assign."
        )
    run.expect(max(ks))
    return ks, None


def public_spectrum(run: Run) -> Spectrum:
    return run.embedding.spectrum if run.graph.tied else row_spectrum(run.graph, run.embedding)


def _cap(run: Run) -> int | None:
    return run.max_k if not run.cuts_the_tree else run.options.cap


def _by_the_tree(run: Run) -> Estimate:
    chooser = run.chooser
    with progress.step("Choosing k"):
        k = chooser.choose(_cap(run))
    ranked = sorted(chooser.levels, key=lambda level: (level.k != k, -level.score))
    shown = [level for level in reversed(chooser.levels) if level.k <= max(run.max_k, 2 * k)]
    own = ranked[0] if ranked and ranked[0].k == k else None
    evidence = "no level is better than chance" if k == 1 else "separate groups"
    if own and own == chooser.best:
        evidence = f"best level, score {own.score:.2f}"
    weak = bool(own and own.step < recipe.CLEAR_STEP and own.k <= len(run.partitions.tree.between))
    notes = ["No level stands out sharply: --levels gives coarser and finer ones too."] * weak
    details = {"weak": weak, "candidates": [c.evidence for c in ranked[:_CANDIDATES]]}
    curve = {level.k: level.score for level in shown}
    return Estimate(k, evidence, "score", curve, notes, details, "tree")


def _estimate(run: Run, name: str) -> Estimate:
    if name == "eigengap":
        return eigengap(public_spectrum(run).values, run.max_k)
    if name == "auto":
        return _by_the_tree(run)
    rng, facts = generator(run.seed, name), run.data.facts
    features = run.data.points(f"--estimator {name}")
    points, space = working_rows(features, facts.rows - facts.skipped_rows, *_LIMITS[name], rng)
    most = max(1, min(run.max_k, len(distinct_rows(points)[0]), len(points) - 1))
    with progress.step(f"Choosing k by {name}"):
        return dataclasses.replace(_on_features(name, points, most, rng), space=space)


def _on_features(name: str, points: Matrix, most: int, rng: np.random.Generator) -> Estimate:
    from spectral_cli.estimators import bic, daspec, gap, gmeans, selftuning, xmeans

    return {
        "gap": lambda: gap.gap_statistic(points, most, rng),
        "bic": lambda: bic.model_based(points, most, rng),
        "gmeans": lambda: gmeans.g_means(points, most),
        "xmeans": lambda: xmeans.x_means(points, most),
        "daspec": lambda: daspec.data_spectroscopy(points, most),
        "selftuning": lambda: selftuning.self_tuning(points, most),
    }[name]()
