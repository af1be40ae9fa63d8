"""Cutting the tree into k clusters, and refining the cut.

A tree's merges are greedy, so the cells' eigenvectors propose other cuts as well. The likeliest
under a planted partition model wins, and its boundary is then redrawn node by node.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from spectral_cli import parallel
from spectral_cli.arrays import Array, Labels, Matrix, Sparse, membership, row_sums
from spectral_cli.embedding.rounding import leading_vectors, qr_then_lloyd
from spectral_cli.graph import topology
from spectral_cli.graph.parts import group_components
from spectral_cli.method import recipe
from spectral_cli.method.levels import cuts_of
from spectral_cli.method.merging import merged
from spectral_cli.method.moves import contract, move_nodes, smooth
from spectral_cli.method.tree import Tree, grow_tree
from spectral_cli.scores.graph import leaving

_TINY = 1e-12


@dataclass(frozen=True)
class Shares:
    """Of all weight, for each cluster: the share inside it, and the share that touches it."""

    inside: Array
    volumes: Array

    @classmethod
    def of_nodes(cls, weights: Sparse, labels: Labels) -> "Shares":
        volumes = np.bincount(labels, row_sums(weights))
        inside = (volumes - np.bincount(labels, leaving(weights, labels))).clip(0)
        return cls(inside / volumes.sum(), volumes / volumes.sum())

    @classmethod
    def of_cells(cls, between: Matrix, labels: Labels) -> "Shares":
        clusters = between_clusters(between, labels)
        return cls(clusters.diagonal(), clusters.sum(axis=1))

    @property
    def outside(self) -> float:
        return max(1 - float(self.inside.sum()), 0)

    @property
    def chance(self) -> float:
        return float(self.volumes @ self.volumes)

    @property
    def cut(self) -> float:
        return self.outside / max(1 - self.chance, _TINY)

    @property
    def likelihood(self) -> float:
        """For each unit of weight, against no clusters (Karrer and Newman, 2011)."""
        within = self.inside @ np.log(self.inside / (self.volumes**2 + _TINY**2) + _TINY)
        return float(within) + self.outside * math.log(self.cut + _TINY)

    @property
    def resolution(self) -> float:
        """The γ at which raising I − γV raises that likelihood (Newman, 2016)."""
        dense = float(self.inside.sum()) / self.chance + _TINY
        thin = min(self.cut + _TINY, dense / 2)
        return (dense - thin) / math.log(dense / thin)


class Cutter:
    """Cuts one tree at any k; the cells' eigenvectors are shared between ks."""

    def __init__(self, weights: Sparse, tree: Tree, points: Matrix | None, thin: bool) -> None:
        self.weights, self.tree, self.thin = weights, tree, thin
        self.points = points
        self.least_cut = recipe.NO_CUT / weights.shape[0]

    @cached_property
    def separate(self) -> Labels:
        """Each cell's component."""
        return topology.components(sparse.csr_array(self.tree.between > 2 * _TINY))

    @cached_property
    def _loose(self) -> Labels:
        """Each cell's part, where the graph cannot tell which parts belong together.

        In many columns a few stray edges between two parts say nothing of their nearness.
        """
        if self.thin:
            return self.separate
        parts = self.tree.counts[cuts_of(self.tree) < recipe.DOUBT].max(initial=1)
        return self.tree.of_cells(min(int(parts), len(self.separate)))

    def cut(self, k: int, apart: bool = False, branches: Labels | None = None) -> Labels:
        """Labels for the nodes. To keep components `apart`, k must be at least their number.

        `branches` are groups of cells that valleys part. If there are k, a cut must find
        each of them, or they are the cut.
        """
        if k in (1, self.weights.shape[0]):
            return np.arange(self.weights.shape[0]) % k
        if k > len(self.tree.between):
            return self.refined(self._fine_cut(k))
        cells = self.tree.cells
        if k == len(self.tree.between):
            return self.refined(cells)
        own, lead = self.tree.of_cells(k), 0.0
        if self.points is not None and self._loose.max() >= k:
            own[cells] = group_components(self._loose[cells], k, self.points, np.ones(len(cells)))
            lead = recipe.HEAD_START
        rivals = (r for r in self._rivals(k) if not (apart and _spans(r, self.separate)))
        best = max(rivals, key=self._merit, default=own)
        best = best if self._merit(best) > self._merit(own) + lead else own
        if branches is not None and branches.max() + 1 == k:
            shared = np.bincount(best * k + branches, self.tree.between.sum(axis=1), k * k)
            best = best if len(set(shared.reshape(k, k).argmax(axis=0))) == k else branches
        return self.refined(best[cells])

    def refined(self, labels: Labels) -> Labels:
        shares = Shares.of_nodes(self.weights, labels)
        if shares.outside == 0:
            return labels
        labels = move_nodes(self.weights, labels, shares.resolution, keep_groups=True)
        return smooth(self.weights, labels, 1 - shares.outside)

    def _merit(self, labels: Labels) -> float:
        shares = Shares.of_cells(self.tree.between, labels)
        normalised = float((1 - shares.inside / shares.volumes).sum()) + self.least_cut
        below, above = self.tree.eigenvalues[labels.max() :][:2] + self.least_cut
        # In many dimensions the lowest cuts only shave off slivers, unless the spectrum backs them.
        counts = self.thin or math.log(above / below) > recipe.DECISIVE_STEP
        merit = shares.likelihood - counts * recipe.CUT_WORTH * math.log(normalised)
        return round(merit, 6)  # among equal partitions, the last digits of a sum do not choose

    @cached_property
    def _vectors(self) -> list[Matrix]:
        """Of the cells' graph as it is, and flattened."""
        flat = self.tree.between**recipe.FLATTENING
        np.fill_diagonal(flat, 0)
        flat += recipe.FLAT_FLOOR * flat.mean() + _TINY
        return parallel.each(lambda w: leading_vectors(w, len(w)), (self.tree.between, flat))

    def _rivals(self, k: int) -> Iterator[Labels]:
        between = self.tree.between
        for flattened, each, power in recipe.STARTS:
            if each == 1 or each * k <= len(between) // 2:
                pieces = qr_then_lloyd(self._vectors[flattened][:, : each * k], between.sum(axis=1))
                if pieces.max() + 1 >= k:
                    yield merged(between_clusters(between, pieces), k, power)[pieces]

    def _fine_cut(self, k: int) -> Labels:
        """Between two levels: the groups that their parents hold most loosely stand alone."""
        tree = self.tree
        if k > tree.counts[1]:
            tree = grow_tree(self.weights, finest=recipe.FIRST_GROUP * k)
        depth = int(np.flatnonzero(tree.counts >= k)[-1])
        groups = tree.groups(depth)
        if tree.counts[depth] == k:
            return groups
        parents, between = tree.parents[depth], contract(self.weights, groups)
        volumes = row_sums(between)
        to_siblings = volumes - leaving(between, parents) - between.diagonal()
        siblings = np.bincount(parents, volumes)[parents] - volumes
        hold = to_siblings / volumes / np.maximum(siblings, _TINY)
        largest = np.lexsort((-volumes, parents))
        hold[largest[np.diff(parents[largest], prepend=-1) > 0]] = np.inf
        loose = np.argsort(hold, kind="stable")[: k - tree.counts[depth + 1]]
        labels = parents.copy()
        labels[loose] = np.arange(tree.counts[depth + 1], k)
        return labels[groups]


def between_clusters(between: Matrix, labels: Labels) -> Matrix:
    members = membership(labels, int(labels.max()) + 1, np.ones(len(labels))).T
    return members @ (members @ between).T


def _spans(labels: Labels, parts: Labels) -> bool:
    return len(np.unique(labels.astype(np.int64) * (parts.max() + 1) + parts)) > labels.max() + 1
