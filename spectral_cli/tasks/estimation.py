"""Running the estimators of k, each in the space that it needs."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spectral_cli import progress
from spectral_cli.arrays import Labels, Matrix, distinct_rows, generator
from spectral_cli.embedding.eigenvectors import round_embedding
from spectral_cli.embedding.spectrum import Spectrum, is_network, row_spectrum
from spectral_cli.estimators.eigengap import eigengap
from spectral_cli.estimators.estimate import Estimate, working_rows
from spectral_cli.method import choosing as automatic
from spectral_cli.method.evidence import Evidence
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
_LARGE_NETWORK, _ROUGH_TOLERANCE = 50_000, 1e-2


@dataclass(frozen=True)
class Choice:
    k: int
    by: str
    estimates: dict[str, Estimate]
    notes: list[str]


def choose_k(run: Run, lists: Sequence[Sequence[str]] = ()) -> Choice:
    """Our own rule decides if it was asked; else the commonest answer, or the first of those."""
    asked = [name for names in lists for name in names]
    possible = ESTIMATORS if run.data.features is not None else ESTIMATORS[:2]
    names = list(
        dict.fromkeys(n for a in asked or ["auto"] for n in (possible if a == "all" else [a]))
    )
    free = ["eigengap"] if names == ["auto"] else []
    estimates = {name: _estimate(run, name) for name in names + free}
    votes = Counter(estimates[name].k for name in names)
    by = "auto" if "auto" in names else max(names, key=lambda name: votes[estimates[name].k])
    k, notes = estimates[by].k, list(estimates[by].notes)
    if k >= run.max_k:
        notes.append(f"The answer sits at --max-k {run.max_k}; there may be more clusters.")
    if "all" in asked and len(possible) < len(ESTIMATORS):
        notes.append("The other estimators need a table of features.")
    return Choice(k, by, estimates, notes)


def settle_ks(
    run: Run, ks: Sequence[int] | None, lists: Sequence[Sequence[str]]
) -> tuple[Sequence[int], Choice | None]:
    """The ks to cluster at, and how the one was chosen if none was given."""
    if ks:
        run.expect(max(ks))
        return ks, None
    graph, options = run.built_graph, run.options.embed
    free = not run.built_embedding and "tol" not in run.options.given
    if not (free and graph and len(graph.mass) > _LARGE_NETWORK and is_network(graph)):
        choice = choose_k(run, lists)
    else:
        # The eigenvalues past k crowd together; they are slow to resolve, and only mark the gap.
        choice = choose_k(run.aside(dataclasses.replace(options, tol=_ROUGH_TOLERANCE)), lists)
        run.expect(choice.k)
    return [choice.k], choice


def public_spectrum(run: Run) -> Spectrum:
    return run.embedding.spectrum if run.graph.tied else row_spectrum(run.graph, run.embedding)


def _estimate(run: Run, name: str) -> Estimate:
    if name == "eigengap":
        return eigengap(public_spectrum(run).values, run.max_k)
    if name == "auto":
        graph, embedding = run.graph, run.embedding
        with progress.step("Choosing k"):
            if run.rounds_by_itself:
                run.rounder.contractions(min(run.max_k, len(graph.mass)))
            return automatic.automatic(graph, embedding, evidence_of(run))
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


def evidence_of(run: Run) -> Evidence:
    def partition(k: int) -> Labels:
        if run.rounds_by_itself:
            return run.rounder.sketch(k)
        return round_embedding(run.graph, run.embedding, k, "auto", run.seed)

    return Evidence(run.graph, run.data.features, partition, run.seed)
