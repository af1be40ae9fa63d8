"""The default method on one graph: its tree, the number of clusters, and the cut at any k."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spectral_cli.arrays import Labels, Matrix, spread_sample, squared_norms
from spectral_cli.baselines.mixture import Mixture
from spectral_cli.embedding.solver import MESH_DIMENSION
from spectral_cli.geometry.space import FEW_COLUMNS
from spectral_cli.graph import topology
from spectral_cli.graph.graph import Graph
from spectral_cli.graph.parts import joining_steps
from spectral_cli.method import recipe, structure
from spectral_cli.method.cutting import Cutter, Shares, contracted
from spectral_cli.method.levels import Level, best_of, score_levels
from spectral_cli.method.polish import blobs_explain_more, polish
from spectral_cli.method.tree import Tree, grow_tree
from spectral_cli.method.valleys import shallowest_valley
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
        self.graph, self.features = graph, features
        self.points = graph.landmarks.points if graph.landmarks else None
        self._wide = self.points is not None and self.points.shape[1] > FEW_COLUMNS
        self._cuts: dict[tuple[int, bool], Labels] = {}
        self.weights = graph.weights if graph.automatic else conditioned(graph.weights)
        self.tree = tree or grow_tree(self.weights, self.points)

    @cached_property
    def levels(self) -> list[Level]:
        """From fine to coarse. A level that would join two parts of a network is left out."""
        parts = 1 if self._parts is None else self._parts.max() + 1
        levels = {level.k: level for level in score_levels(self.tree) if level.k >= parts}
        if self.points is not None and not self._wide:
            stepped = sorted(
                (own for own in levels.values() if own.step), key=lambda own: -own.step
            )
            levels |= {
                own.k: own.with_valley(self._valley(own.k)) for own in stepped[: recipe.EXAMINED]
            }
        if self.points is not None and (separate := self._cutter.separate).max() > 1:
            # The graph cannot rank the ways to group separate parts, so the gaps between them do.
            steps = enumerate(joining_steps(separate[self.tree.cells], self.points).tolist(), 2)
            levels |= {k: dataclasses.replace(levels[k], step=step) for k, step in steps}
        return list(levels.values())

    def _valley(self, k: int) -> float:
        labels, (points, nodes) = self.tree.of_cells(k), self._rows
        touching = contracted(self.tree.between, labels) > self._cutter.least_cut
        touching |= points.shape[1] == 1  # along a line, a chance gap breaks the graph
        return shallowest_valley(points, labels[self.tree.cells[nodes]], touching)

    @cached_property
    def best(self) -> Level | None:
        return best_of(self.levels)

    @cached_property
    def _parts(self) -> Labels | None:
        parts = topology.components(self.graph.weights) if self.points is None else None
        return None if parts is None or not parts.any() else parts

    @cached_property
    def _cutter(self) -> Cutter:
        thin = not self._wide if self.points is not None else self._is_flat
        return Cutter(self.weights, self.tree, self.points, thin)

    @cached_property
    def _is_flat(self) -> bool:
        return topology.dimension(self.weights) <= MESH_DIMENSION

    def choose(self, most: int | None = None) -> int:
        """The k of the best level, if chance does not explain it; else that of the separate groups
        in which there is nothing more to find, and that may be 1."""
        levels = [level for level in self.levels if level.k <= (most or level.k)]
        if not (best := best_of(levels)):
            return min(most or 1, len(self.graph.mass))
        separate = max((own.k for own in levels if own.clear and own.k <= best.k), default=1)
        evident = best.cut < self._cutter.least_cut or (
            separate > 1 and best.step > recipe.CLEAR_STEP
        )
        if separate == best.k or evident or self._has_more(separate, best.k):
            return self._with_overlaps(best.k, levels)
        return max(separate, 1 if self._parts is None else int(self._parts.max()) + 1)

    def _with_overlaps(self, k: int, levels: list[Level]) -> int:
        """k, or a finer count of Gaussian blobs that overlap too much to give a clear step."""
        hinted = (own for own in levels if own.k > k and own.step > recipe.BLOB_STEP)
        finer = [own for own in hinted if (own.valley or 0) > recipe.BLOB_VALLEY]
        if not (best := max(finer, key=lambda own: own.score, default=None)):
            return k
        rows, cells = self._rows[0].astype(float), self.tree.cells[self._rows[1]]
        labels = (self.tree.of_cells(count)[cells] for count in (k, best.k))
        return best.k if blobs_explain_more(rows, *labels) else k

    def is_clear(self, k: int) -> bool:
        return any(level.k == k and level.clear for level in self.levels)

    def _has_more(self, separate: int, k: int) -> bool:
        """Whether there is structure within the largest of so many separate groups; the best
        level has k clusters."""
        if self.points is None:
            distances = self.graph.route != "given"
            # Of distances alone nothing more can be asked than whether they lie in few dimensions.
            flat = distances and self._is_flat
            if flat or structure.above_chance(self.weights, self.tree.inside, self.tree.chance):
                return not flat
            # In large, loose communities the tree's groups are impure until the nodes are moved.
            shares = Shares.of_nodes(self.weights, self.cut(k, chosen=True).labels)
            return structure.above_chance(self.weights, 1 - shares.outside, shares.chance)
        groups = self.tree.of_cells(separate)[self.tree.cells]
        largest = groups == np.bincount(groups, self.graph.mass).argmax()
        points, nodes = self._rows
        return structure.points_have_structure(points[largest[nodes]])

    @cached_property
    def _rows(self) -> tuple[Matrix, Labels]:
        """A sample of the rows that are no outliers, in the graph's space, and their nodes."""
        graph, rng = self.graph, np.random.default_rng(0)
        assert graph.landmarks and self.points is not None
        if graph.route != "anchors" or self.features is None or graph.tie_widths is None:
            nodes = spread_sample(len(self.points), recipe.MIXTURE_ROWS, rng)
            return self.points[nodes], nodes
        rows = spread_sample(len(self.features), recipe.MIXTURE_ROWS, rng)
        points, nodes = graph.landmarks.space.place(self.features[rows]), graph.node_of_row[rows]
        gaps = np.sqrt(squared_norms(points - self.points[nodes]))
        near = gaps <= recipe.OUTLYING * graph.tie_widths[nodes]
        return points[near], nodes[near]

    def cut(self, k: int, chosen: bool = False, for_many_rows: bool = False) -> Cut:
        """k clusters. If k was `chosen`, none spans two parts of a network.

        A mixture labels rows much faster than a search, so `for_many_rows` it is tried even where
        no boundary is in doubt.
        """
        if (k, chosen) not in self._cuts:
            self._cuts[k, chosen] = self._cutter.cut(k, self._parts if chosen else None)
        labels = self._cuts[k, chosen]
        landmarks = self.graph.landmarks
        if not landmarks or landmarks.space.metric != "euclidean" or k == 1:
            return Cut(labels)
        unit, (rows, nodes) = np.float64(landmarks.space.unit or 1), self._rows
        enough = k * recipe.ROWS_PER_GAUSSIAN <= (len(rows) if self._wide else recipe.MIXTURE_ROWS)
        doubt = recipe.DOUBT if not self._wide else recipe.WIDE_DOUBT * (not for_many_rows)
        if not enough or Shares.of_nodes(self.weights, labels).cut < doubt:
            return Cut(labels)
        found = polish(self.weights, landmarks.points * unit, labels, rows * unit, labels[nodes])
        if not found:
            return Cut(labels)
        return Cut(found[1], dataclasses.replace(found[0], axes=landmarks.space.axes))
