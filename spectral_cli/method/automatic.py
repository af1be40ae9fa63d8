"""The automatic rounding: several spectral partitions compete, and the best cut wins."""

import itertools
import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from spectral_cli import parallel
from spectral_cli.arrays import Array, Labels, Matrix, Sparse, generator
from spectral_cli.embedding.rounding import exactly, qr_then_lloyd
from spectral_cli.graph import topology
from spectral_cli.graph.graph import SMALLEST_CLUSTER, Graph
from spectral_cli.method import coarse
from spectral_cli.method.consensus import consensus, draws
from spectral_cli.method.merging import group_components, merge_pieces, piece_counts
from spectral_cli.scores.graph import cut_ratios

_VOTES = 3
_SKETCHED_NODES = 8000  # a smaller graph's best cut costs little more than a sketch


@dataclass(frozen=True)
class Candidate:
    labels: Labels  # of the nodes
    origin: str
    cost: float


@dataclass(frozen=True)
class _Contraction:
    cells: Labels
    weights: dict[str, Sparse]  # each of the graph's weightings, between these cells
    mass: Array
    vectors: Matrix  # of the weighting that grew the cells

    def pieces(self, count: int, least: int) -> Labels:
        vectors = self.vectors[:, :count]
        return exactly(qr_then_lloyd(vectors, self.mass), least, vectors)


def _cost(weightings: Collection[Sparse], mass: Array, labels: Labels, k: int) -> float:
    """log Ncut, averaged over the weightings, less a reward for clusters of even size."""
    sizes = np.bincount(labels, mass, k)
    shares, rows = sizes[sizes > 0] / sizes.sum(), sizes.sum()
    cuts = [cut_ratios(weights, labels, k).sum() for weights in weightings]
    # Cuts far below one row's worth are all alike. The reward is bounded, so that a rare
    # cluster that stands well apart still beats halving a large one.
    cut = np.mean(np.log(np.add(cuts, 0.01 / rows)))
    flaws = 2 * (k - len(shares)) + (sizes.min() < min(SMALLEST_CLUSTER, rows / k / 4))
    return float(cut - 3 * math.log(0.1 - shares @ np.log(shares)) + 100 * flaws)


class Rounder:
    """Partitions one graph at any k. Contractions and their eigenvectors are shared between ks."""

    def __init__(self, graph: Graph, seed: int) -> None:
        self.graph, self.seed = graph, seed
        self._noisy = graph.wide and graph.route == "neighbours"
        self._contractions: dict[int, dict[str, _Contraction]] = {}
        self._candidates: dict[int, list[Candidate]] = {}

    @cached_property
    def _components(self) -> dict[str, Labels]:
        mass = self.graph.mass
        return {name: topology.components(w, mass) for name, w in self.graph.weights.items()}

    @cached_property
    def _lengths(self) -> dict[str, Sparse]:
        return {name: coarse.edge_lengths(w, self._noisy) for name, w in self.graph.weights.items()}

    def cost(self, labels: Labels, k: int) -> float:
        return _cost(self.graph.weights.values(), self.graph.mass, labels, k)

    def is_clean(self, labels: Labels, k: int) -> bool:
        """Whether the clusters do not touch, so that no boundary is in doubt."""
        return bool(cut_ratios(self.graph.main, labels, k).max() < 1e-4)

    def partition(self, k: int) -> Candidate:
        best, graph = self.candidates(k)[0], self.graph
        contracted = len(graph.mass) > 3 * coarse.cell_count(k)
        if self._noisy and contracted and not self.is_clean(best.labels, k):
            labels = consensus(graph.main, self._lengths["rank"], graph.mass, k, self.seed)
            if (cost := self.cost(labels, k)) < best.cost + math.log(2):
                how = f"consensus of {draws(len(graph.mass), k)} contractions"
                return Candidate(labels, how, cost)
        return best

    def candidates(self, k: int) -> list[Candidate]:
        """Each weighting, cut into k or more pieces and merged to k; the cheapest first."""
        if k not in self._candidates:
            small = self.contractions(k)
            found = [self._grouped(name, k) for name in self.graph.weights if name not in small]
            found += parallel.each(lambda task: self._cut(*task, k), self._tasks(k))
            # Rounded, so that among equal partitions the last digits of a sum do not choose.
            self._candidates[k] = sorted(found, key=lambda candidate: round(candidate.cost, 5))
        return self._candidates[k]

    def sketch(self, k: int) -> Labels:
        """A good partition, for less than the best costs: only whole cells compete."""
        contractions = self.contractions(k)
        if len(self.graph.mass) <= _SKETCHED_NODES or not contractions:
            return self.candidates(k)[0].labels
        found = []
        for name, pieces in self._tasks(k):
            small = contractions[name]
            labels = merge_pieces(small.weights[name], small.pieces(pieces, k), small.mass, k)
            found.append((_cost(small.weights.values(), small.mass, labels, k), name, labels))
        _, name, labels = min(found, key=lambda entry: entry[0])
        return coarse.vote(self.graph.weights[name], labels[contractions[name].cells], _VOTES)

    def contractions(self, k: int) -> dict[str, _Contraction]:
        """Of each weighting that is not already in k or more parts."""
        count = coarse.cell_count(k)
        names = [name for name, parts in self._components.items() if parts.max() + 1 < k]
        made = self._contractions.setdefault(count, {})
        lacking = [name for name in names if name not in made]
        made |= zip(
            lacking, parallel.each(lambda n: self._contract(n, count), lacking), strict=True
        )
        return {name: made[name] for name in names}

    def _contract(self, name: str, count: int) -> _Contraction:
        graph, rng = self.graph, generator(self.seed, f"{name}0")
        cells = coarse.grow_cells(self._lengths[name], graph.mass, count, rng)
        between = {other: coarse.contract(w, cells) for other, w in graph.weights.items()}
        return _Contraction(
            cells,
            {other: sparse.csr_array(weights) for other, weights in between.items()},
            np.bincount(cells, graph.mass),
            coarse.leading_vectors(between[name], count),
        )

    def _tasks(self, k: int) -> list[tuple[str, int]]:
        small = self.contractions(k)
        every = itertools.product(small, piece_counts(k))
        return [(name, n) for name, n in every if n <= max(k, len(small[name].mass) // 2)]

    def _grouped(self, name: str, k: int) -> Candidate:
        points = self.graph.landmarks.points if self.graph.landmarks else None
        labels = group_components(self._components[name], k, points, self.graph.mass)
        return Candidate(labels, "components", self.cost(labels, k))

    def _cut(self, name: str, pieces: int, k: int) -> Candidate:
        small, weights = self.contractions(k)[name], self.graph.weights[name]
        votes = 1 if self._noisy else _VOTES  # there the consensus usually wins anyway
        labels = coarse.vote(weights, small.pieces(pieces, k)[small.cells], votes)
        if labels.max() >= k:
            labels = coarse.vote(weights, merge_pieces(weights, labels, self.graph.mass, k), votes)
        origin = f"{name} weights" + f", {pieces} pieces merged" * (pieces > k)
        return Candidate(labels, origin, self.cost(labels, k))
