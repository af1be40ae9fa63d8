"""The default choice of k: steps in the log of the spectrum, backed by valleys in the rows."""

import math
from dataclasses import asdict, dataclass

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Array, entry_rows, principal_axes, row_sums
from spectral_cli.embedding.spectrum import Embedding, log_steps
from spectral_cli.estimators.estimate import Estimate
from spectral_cli.graph import topology
from spectral_cli.graph.graph import Graph
from spectral_cli.method.evidence import Evidence

EXAMINED = 8  # candidates whose valleys are measured
STRUCTURE = 0.8  # the strength that rows with no clusters seldom reach
DECISIVE_STEP, DECISIVE_VALLEY, FAINT_VALLEY = 1.2, 4.0, 2.0
WEYL = 0.75
_LUMPY = 5


@dataclass(frozen=True)
class Candidate:
    k: int
    strength: float
    step: float
    valley: float | None = None

    @property
    def decisive(self) -> bool:
        # Like clusters each have a first wave of their own, and those waves end in a step too.
        thinning = self.valley is None or self.valley > FAINT_VALLEY
        return (self.step > DECISIVE_STEP and thinning) or (self.valley or 0) > DECISIVE_VALLEY


def excess_steps(embedding: Embedding) -> dict[int, float]:
    """The step in log λ after the k-th eigenvalue, beyond what one smooth body has (Weyl's law)."""
    steps = np.mean([log_steps(embedding.rising(name)) for name in embedding.spectra], axis=0)
    last = min(len(steps), embedding.max_k)
    return {k: float(steps[k - 1]) - WEYL * math.log(k / (k - 1)) for k in range(2, last + 1)}


def weigh(k: int, step: float, valley: float | None) -> Candidate:
    valley = None if valley is None else min(valley, 99.0)
    return Candidate(k, step + 0.2 * min(1 if valley is None else valley, 3.5), step, valley)


def automatic(graph: Graph, embedding: Embedding, evidence: Evidence) -> Estimate:
    rising = embedding.rising(embedding.preferred)
    if len(rising) > 2 and rising[-1] < 1e-12:
        return _answer(embedding.max_k, [], "more separate parts than --max-k", False)
    if embedding.tau:
        return _beyond_noise(graph, embedding)
    steps = excess_steps(embedding)
    examined = sorted(steps, key=lambda k: (-steps[k], k))[:EXAMINED]
    ranked = _ranked(parallel.each(lambda k: weigh(k, steps[k], evidence.valley(k)), examined))
    if not ranked:
        return _answer(1, [], "too few distinct rows to compare", True)
    # Clusters of clusters give the largest step at the coarse level; users want the fine one.
    finer = [other for other in ranked if other.decisive and other.k >= ranked[0].k]
    finer = [other for other in finer if other.step > ranked[0].step / 20]
    best = max(finer, key=lambda other: other.k, default=ranked[0])
    # Along a single line eigenvalues rise faster, and chance gaps cut deeper.
    needed = STRUCTURE * (1.7 if topology.dimension(graph.main) < 1.4 else 1)
    if best.strength < needed and not best.decisive and not _is_lumpy(graph, embedding):
        if graph.wide and (blobs := _overlapping_blobs(1, ranked, evidence)) > 1:
            return _answer(blobs, ranked, "a step, and Gaussian blobs fit", True)
        return _answer(1, ranked, "no k stands out", best.strength > 0.8 * needed)
    if (blobs := _overlapping_blobs(best.k, ranked, evidence)) > best.k:
        return _answer(blobs, ranked, "a step, and Gaussian blobs fit", False)
    close = any(o.strength > 0.85 * best.strength for o in ranked if o is not best)
    weak = not best.decisive and (close or best.strength < 1.25 * needed)
    how = "strongest step" if best is ranked[0] else "finest clear step"
    return _answer(best.k, ranked, f"{how}, strength {best.strength:.2f}", weak)


def _overlapping_blobs(k: int, ranked: list[Candidate], evidence: Evidence) -> int:
    """k, or a finer count of Gaussian blobs that overlap too much to give a clear step."""
    finer = [c.k for c in ranked if c.k > k and c.step > 0.15 and (c.valley or 0) > 1]
    scores = parallel.each(evidence.blob_bic, finer)
    if math.isfinite(top := max(scores, default=-math.inf)) and top > evidence.gaussian_bic(k):
        return finer[scores.index(top)]
    return k


def _is_lumpy(graph: Graph, embedding: Embedding) -> bool:
    """Whether a wide table has structure, though no one k stands out, as with real images.

    On a single cloud no function is much smoother than the best linear one, or else all the first
    eigenvalues are alike.
    """
    rising = embedding.rising(embedding.preferred)
    if not (graph.wide and graph.landmarks) or rising[-1] < _LUMPY * rising[1]:
        return False
    degrees, points = row_sums(graph.main), graph.landmarks.points
    along = points @ principal_axes(points[:: 1 + len(points) // 5000], 3)[1].astype(float)
    along -= degrees @ along / degrees.sum()
    roughness = 1 - (along * (graph.main @ along)).sum(axis=0) / (degrees @ along**2 + 1e-300)
    return bool(roughness.min() > _LUMPY * rising[1])


def _ranked(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: (-round(candidate.strength, 6), candidate.k))


def _answer(k: int, ranked: list[Candidate], evidence: str, weak: bool) -> Estimate:
    ranked = sorted(ranked, key=lambda candidate: candidate.k != k)
    return Estimate(
        k,
        evidence,
        "strength",
        {candidate.k: candidate.strength for candidate in sorted(ranked, key=lambda c: c.k)},
        ["The evidence is weak: look at the runners-up too."] * weak,
        {"weak": weak, "candidates": [asdict(candidate) for candidate in ranked]},
    )


def _beyond_noise(graph: Graph, embedding: Embedding) -> Estimate:
    """Networks and categories have no small eigenvalues; theirs stand out from a bulk of noise."""
    heights: Array = (1 - embedding.spectrum.values)[: embedding.max_k + 1]
    edge = _noise_edge(graph, embedding.tau)
    gaps = np.diff(embedding.rising(embedding.preferred))[1 : embedding.max_k]
    usual = max(float(gaps.mean()), 1e-12) if len(gaps) else 1.0
    ranked = _ranked([Candidate(k, gap / usual, gap) for k, gap in enumerate(gaps.tolist(), 2)])
    if embedding.laplacian in ("symmetric", "random-walk"):
        if not ranked or heights[1] < 1.03 * edge:
            return _answer(1, ranked[:EXAMINED], "no eigenvalue stands out from noise", False)
        ranked = [candidate for candidate in ranked if heights[candidate.k - 1] > 0.8 * edge]
    weak = len(ranked) > 1 and ranked[1].strength > 0.75 * ranked[0].strength
    evidence = "largest gap above the noise"
    return _answer(ranked[0].k if ranked else 1, ranked[:EXAMINED], evidence, weak)


def _noise_edge(graph: Graph, tau: float) -> float:
    """The largest eigenvalue that the normalised weights would have by chance."""
    weights = graph.main
    degrees = row_sums(weights)
    if graph.matching:  # Marchenko and Pastur's edge for independent columns
        rows = len(graph.node_of_row)
        share = weights.diagonal() / (degrees + tau)
        return float(share.max() * (1 + math.sqrt(len(degrees) / rows)) ** 2)
    # Wigner's semicircle has twice the root mean square eigenvalue as its radius. In a sparse graph
    # the edge by which a walk came does not count (Kesten and McKay).
    tails, raised = entry_rows(weights), degrees + tau
    ends = raised[tails] * raised[weights.indices]
    squares = np.bincount(tails, weights.data**2 / ends, len(degrees))
    onward = 1 - 1 / np.maximum(np.diff(weights.indptr), 1)
    unlinked = max(1 - weights.nnz / len(degrees) ** 2, 0.5)  # the mean weight is no noise
    return 2 * math.sqrt(unlinked * np.average(squares * onward, weights=degrees))
