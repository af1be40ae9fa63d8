"""The default method on one graph: its tree, and the cut at any k."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spectral_cli.arrays import (
    Labels,
    Matrix,
    order_by_value,
    spread_sample,
    squared_norms,
    subsample,
)
from spectral_cli.baselines.mixture import Mixture
from spectral_cli.embedding.solver import MESH_DIMENSION
from spectral_cli.geometry.space import FEW_COLUMNS
from spectral_cli.graph import topology
from spectral_cli.graph.graph import Graph
from spectral_cli.method import recipe
from spectral_cli.method.branches import parted_branches
from spectral_cli.method.cutting import Cutter, Shares
from spectral_cli.method.polish import polish
from spectral_cli.method.tree import Tree, grow_tree
from spectral_cli.method.weights import conditioned


@dataclass(frozen=True)
class Cut:
    labels: Labels  # of the nodes
    mixture: Mixture | None = None  # of the features, if it drew the boundaries


class Partitions:
    def __init__(
        self, graph: Graph, features: Matrix | None = None, tree: Tree | None = None
    ) -> None:
        """`features` are those of the graph's rows, and `tree` is its tree, if that is known."""
        self.graph, self._features = graph, features
        self.points = graph.landmarks.points if graph.landmarks else None
        self.weights = graph.weights if graph.automatic else conditioned(graph.weights)
        self.tree = tree or grow_tree(self.weights, self.points)
        self._cuts: dict[tuple[int, bool], Labels] = {}

    @cached_property
    def thin(self) -> bool:
        """Whether the nodes lie in few dimensions, where a low cut means a gap or a neck."""
        if self.points is not None:
            return self.points.shape[1] <= FEW_COLUMNS
        return topology.dimension(self.weights) <= MESH_DIMENSION

    @cached_property
    def cutter(self) -> Cutter:
        return Cutter(self.weights, self.tree, self.points, self.thin)

    @cached_property
    def parts(self) -> Labels | None:
        """Each node's component, if the graph has several and no points to tell which are near."""
        parts = topology.components(self.graph.weights) if self.points is None else None
        return parts if parts is not None and parts.any() else None

    @cached_property
    def lumped(self) -> int:
        """How many more parts there are than the cells show, which lump the smallest ones."""
        return (
            0 if self.parts is None else max(int(self.parts.max() - self.cutter.separate.max()), 0)
        )

    @cached_property
    def rows(self) -> tuple[Matrix, Labels]:
        """A sample of the rows that are no outliers, in the graph's space, and their nodes."""
        graph, rng = self.graph, np.random.default_rng(0)
        assert graph.landmarks and self.points is not None
        if graph.route != "anchors" or self._features is None or graph.tie_widths is None:
            nodes = spread_sample(len(self.points), recipe.SAMPLED_ROWS, rng)
            return self.points[nodes], nodes
        rows = subsample(order_by_value(self._features), recipe.SAMPLED_ROWS, rng)
        points, nodes = graph.landmarks.space.place(self._features[rows]), graph.node_of_row[rows]
        gaps = np.sqrt(squared_norms(points - self.points[nodes]))
        near = gaps <= recipe.OUTLYING * graph.tie_widths[nodes]
        return points[near], nodes[near]

    def branches(self, k: int) -> Labels:
        """Each cell's branch, down to a little below the level of k clusters; one, if unknown."""
        if self.points is None or not self.thin or not 1 < k < recipe.MANY:
            return np.zeros(len(self.tree.between), int)
        return parted_branches(self.tree, k - 1 + recipe.FURTHER_MERGES, *self.rows)

    def cut(self, k: int, chosen: bool = False, for_many_rows: bool = False) -> Cut:
        """k clusters. If k was `chosen`, none spans two parts of a network.

        In many columns a mixture labels rows much faster than a search does, so `for_many_rows` it
        is tried even where no boundary is in doubt.
        """
        apart = chosen and self.parts is not None and k > self.parts.max()
        if (k, apart) not in self._cuts:
            self._cuts[k, apart] = (
                self._within_parts(k) if apart else self.cutter.cut(k, branches=self.branches(k))
            )
        labels, landmarks = self._cuts[k, apart], self.graph.landmarks
        if not landmarks or landmarks.space.metric != "euclidean" or k == 1:
            return Cut(labels)
        unit, (rows, nodes) = np.float64(landmarks.space.unit or 1), self.rows
        enough = k * recipe.ROWS_PER_GAUSSIAN <= (recipe.SAMPLED_ROWS if self.thin else len(rows))
        doubt = recipe.DOUBT if self.thin else recipe.WIDE_DOUBT * (not for_many_rows)
        if not enough or Shares.of_nodes(self.weights, labels).cut < doubt:
            return Cut(labels)
        found = polish(self.weights, landmarks.points * unit, labels, rows * unit, labels[nodes])
        if not found:
            return Cut(labels)
        return Cut(found[1], dataclasses.replace(found[0], axes=landmarks.space.axes))

    def _within_parts(self, k: int) -> Labels:
        assert self.parts is not None
        if k > len(self.tree.between) + self.lumped:
            return self.cutter.cut(k)
        labels = self.cutter.cut(k - self.lumped, apart=True)
        return np.unique(labels * np.int64(len(labels)) + self.parts, return_inverse=True)[1]
