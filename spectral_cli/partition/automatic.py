"""The automatic rounding: several spectral partitions compete, and the best cut wins."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from spectral_cli import parallel
from spectral_cli.arrays import Array, Labels, Matrix, Sparse, distinct_rows, generator, membership
from spectral_cli.graph import topology
from spectral_cli.graph.graph import SMALLEST_CLUSTER, Graph
from spectral_cli.partition import coarse
from spectral_cli.partition.merging import group_components, merge
from spectral_cli.partition.rounding import exactly, qr_then_lloyd
from spectral_cli.scores.agreement import crosstab, nmi
from spectral_cli.scores.graph import cut_ratios

_SKETCHED_NODES = 8000
_VOTES, _DIFFUSION_STEPS = 3, 4
_EVENNESS = 0.45  # the power of the cut when a consensus is merged


@dataclass(frozen=True)
class Candidate:
    labels: Labels  # of the nodes
    origin: str
    cost: float


@dataclass(frozen=True)
class _Contraction:
    cells: Labels
    weights: Sparse
    weightings: list[Sparse]  # each of the graph's, between these cells
    mass: Array
    vectors: Matrix


def _piece_counts(k: int) -> list[int]:
    """k, 2k and 3k; with very many clusters a hundred more pieces are enough."""
    return [k, k + min(k, 50), k + min(2 * k, 100)]


def _draws(k: int) -> int:
    """Eight, but the overlaps of all their pieces must stay small enough to solve densely."""
    return max(3, min(8, 1400 // _piece_counts(k)[-1]))


class Rounder:
    """Partitions one graph at any k. Contractions and their eigenvectors are shared between ks."""

    def __init__(self, graph: Graph, seed: int) -> None:
        self.graph, self.seed = graph, seed
        self._contractions: dict[tuple[str, int, int], _Contraction] = {}
        self._cuts: dict[int, list[Candidate]] = {}

    @cached_property
    def _components(self) -> dict[str, Labels]:
        mass = self.graph.mass
        return {name: topology.components(w, mass) for name, w in self.graph.weights.items()}

    @cached_property
    def _lengths(self) -> dict[str, Sparse]:
        return {name: coarse.edge_lengths(w, self._noisy) for name, w in self.graph.weights.items()}

    @property
    def _noisy(self) -> bool:
        """Neighbour graphs in many columns are noisy, and the lowest cut partly fits the noise."""
        return self.graph.wide and self.graph.route == "neighbours"

    def cost(self, labels: Labels, k: int) -> float:
        return self._cost(list(self.graph.weights.values()), self.graph.mass, labels, k)

    @staticmethod
    def _cost(weightings: list[Sparse], mass: Array, labels: Labels, k: int) -> float:
        """log Ncut, averaged over the weightings, less a reward for clusters of even size."""
        sizes = np.bincount(labels, mass, k)
        shares, rows = sizes[sizes > 0] / sizes.sum(), sizes.sum()
        cuts = [cut_ratios(weights, labels, k).sum() for weights in weightings]
        # Cuts far below one row's worth are all alike. The reward is bounded, so that a rare
        # cluster that stands well apart still beats halving a large one.
        cut = np.mean(np.log(np.add(cuts, 0.01 / rows)))
        flaws = 2 * (k - len(shares)) + (sizes.min() < min(SMALLEST_CLUSTER, rows / k / 4))
        return float(cut - 3 * math.log(0.1 - shares @ np.log(shares)) + 100 * flaws)

    def is_clean(self, labels: Labels, k: int) -> bool:
        """Whether the clusters do not touch, so that no boundary is in doubt."""
        return bool(cut_ratios(self.graph.main, labels, k).max() < 1e-4)

    def partition(self, k: int) -> Candidate:
        best = self.best_cut(k)
        nodes = len(self.graph.mass)
        settled = best.origin == "components" or self.is_clean(best.labels, k)
        if self._noisy and nodes > 3 * coarse.cell_count(k) and not settled:
            labels = self._consensus(k)
            if (cost := self.cost(labels, k)) < best.cost + math.log(2):
                return Candidate(labels, f"consensus of {_draws(k)} contractions", cost)
        return best

    def best_cut(self, k: int) -> Candidate:
        return self.candidates(k)[0]

    def candidates(self, k: int) -> list[Candidate]:
        """The cheapest first."""
        if k not in self._cuts:
            self.prepare(k)
            tasks = [(name, pieces) for name in self.graph.weights for pieces in _piece_counts(k)]
            found = parallel.each(lambda task: self._candidate(k, *task), tasks)
            self._cuts[k] = sorted(filter(None, found), key=lambda candidate: candidate.cost)
        return self._cuts[k]

    def sketch(self, k: int) -> Labels:
        """A good partition, for less than the best costs: only whole cells compete."""
        if len(self.graph.mass) <= _SKETCHED_NODES or not self.prepare(k):
            return self.best_cut(k).labels
        found = []
        for name, pieces in itertools.product(self.prepare(k), _piece_counts(k)):
            small = self._contraction(name, coarse.cell_count(k), 0)
            labels = self._pieces(small, k, pieces)
            between = coarse.contract(small.weights, labels)
            labels = merge(between, np.bincount(labels, small.mass), k)[labels]
            found.append((self._cost(small.weightings, small.mass, labels, k), name, labels))
        _, name, labels = min(found, key=lambda entry: entry[0])
        cells = self._contraction(name, coarse.cell_count(k), 0).cells
        return coarse.vote(self.graph.weights[name], labels[cells], _VOTES)

    def prepare(self, k: int) -> list[str]:
        """Contract each weighting that is not already in k or more parts, and name them."""
        names = [name for name, parts in self._components.items() if parts.max() + 1 < k]
        parallel.each(lambda name: self._contraction(name, coarse.cell_count(k), 0), names)
        return names

    @staticmethod
    def _pieces(small: _Contraction, k: int, pieces: int) -> Labels:
        vectors = small.vectors[:, :pieces]
        return exactly(qr_then_lloyd(vectors, small.mass), k, vectors)

    def _candidate(self, k: int, name: str, pieces: int) -> Candidate | None:
        graph, weights = self.graph, self.graph.weights[name]
        if self._components[name].max() + 1 >= k:
            if pieces > k:
                return None
            points = graph.landmarks.points if graph.landmarks else None
            labels = group_components(self._components[name], k, points, graph.mass)
            return Candidate(labels, "components", self.cost(labels, k))
        small = self._contraction(name, coarse.cell_count(k), 0)
        if pieces > max(k, len(small.mass) // 2):
            return None
        labels = self._pieces(small, k, pieces)[small.cells]
        labels = self._merged(weights, labels, k, 1.0, 1 if self._noisy else _VOTES)
        origin = f"{name} weights" + f", {pieces} pieces merged" * (pieces > k)
        return Candidate(labels, origin, self.cost(labels, k))

    def _merged(self, weights: Sparse, labels: Labels, k: int, power: float, votes: int) -> Labels:
        labels = coarse.vote(weights, labels, votes)
        if labels.max() < k:
            return labels
        sizes = np.bincount(labels, self.graph.mass)
        labels = merge(coarse.contract(weights, labels), sizes, k, power)[labels]
        return coarse.vote(weights, labels, votes)

    def _contraction(self, name: str, count: int, draw: int) -> _Contraction:
        """Draw 0 is the plain contraction; later ones are flattened for the consensus."""
        if (name, count, draw) not in self._contractions:
            weights, mass = self.graph.weights[name], self.graph.mass
            rng = generator(self.seed, f"{name}{draw}")
            cells = coarse.grow_cells(self._lengths[name], mass, count, rng)
            between = coarse.contract(weights, cells)
            if draw:
                # Weak links count for more, and a tight clump of one cell cannot be a cluster.
                between = between**0.7 * (1 - np.eye(len(between))) + 1e-9
            vectors = coarse.leading_vectors(between, count)
            self._contractions[name, count, draw] = _Contraction(
                cells,
                sparse.csr_array(between),
                [
                    sparse.csr_array(coarse.contract(w, cells))
                    for w in self.graph.weights.values()
                    if not draw
                ],
                np.bincount(cells, mass),
                vectors,
            )
        return self._contractions[name, count, draw]

    def _consensus(self, k: int) -> Labels:
        """Cut several contractions into pieces, cut the graph of their overlaps, and merge."""
        name, pieces = next(iter(self.graph.weights)), _piece_counts(k)[-1]

        def one(draw: int) -> Labels:
            small = self._contraction(name, coarse.cell_count(k), draw)
            return qr_then_lloyd(small.vectors[:, :pieces])[small.cells]

        opinions = np.column_stack(parallel.each(one, range(1, _draws(k) + 1)))
        first, pattern = distinct_rows(opinions)
        counts = np.bincount(pattern).astype(float)
        members = sparse.hstack([membership(o, o.max() + 1) for o in opinions[first].T]).tocsr()
        overlaps = (members.T @ members.multiply(counts[:, None])).toarray()
        most = min(pieces + min(k, 50), len(first))
        vectors = coarse.leading_vectors(overlaps, most) / np.sqrt(overlaps.sum(axis=1))[:, None]
        places = members @ vectors.astype(np.float32)

        def merged(count: int) -> Labels:
            labels = qr_then_lloyd(places[:, :count], counts)[pattern]
            return self._merged(self.graph.main, labels, k, _EVENNESS, votes=0)

        # One wrong merge costs a whole class, and three cuts seldom make the same one.
        found = parallel.each(merged, [*_piece_counts(k)[1:], most])
        agreed = [sum(nmi(crosstab(one, other, k, k)) for other in found) for one in found]
        return coarse.diffuse(self.graph.main, found[int(np.argmax(agreed))], _DIFFUSION_STEPS)
