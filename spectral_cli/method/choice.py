"""Choosing the number of clusters: the tree's best level, unless chance explains it."""

import dataclasses
from functools import cached_property

import numpy as np

from spectral_cli.arrays import Matrix
from spectral_cli.graph.parts import joining_steps
from spectral_cli.method import recipe, structure
from spectral_cli.method.cutting import Shares, between_clusters
from spectral_cli.method.levels import Level, best_of, score_levels
from spectral_cli.method.partitions import Partitions
from spectral_cli.method.polish import blobs_explain_more
from spectral_cli.method.valleys import shallowest_valley


class Chooser:
    def __init__(self, partitions: Partitions) -> None:
        self._of, self._tree = partitions, partitions.tree

    @cached_property
    def levels(self) -> list[Level]:
        """From fine to coarse. A level that would join two parts of a network is left out."""
        found, levels = self._of, score_levels(self._tree)
        if found.points is None and not found.thin:  # no long shapes, whose waves give steps too
            levels = [dataclasses.replace(own, decisive=recipe.NETWORK_STEP) for own in levels]
        if found.parts is not None:
            cells = len(self._tree.between)
            levels = [dataclasses.replace(v, k=v.k + found.lumped * (v.k <= cells)) for v in levels]
            return [level for level in levels if level.k > found.parts.max()]
        if found.points is None:
            return levels
        by_k = {level.k: level for level in levels}
        by_k |= self._with_valleys(levels) if found.thin else {}
        if found.cutter.separate.max() > 1:
            # The graph cannot rank the ways to group separate parts, so the gaps between them do.
            steps = joining_steps(found.cutter.separate[self._tree.cells], found.points).tolist()
            by_k |= {k: dataclasses.replace(by_k[k], step=s) for k, s in enumerate(steps, 2)}
        return list(by_k.values())

    def _with_valleys(self, levels: list[Level]) -> dict[int, Level]:
        """The levels with the largest steps, each with its valley."""
        stepped = sorted((level for level in levels if level.step), key=lambda level: -level.step)
        found, coarser_is_clear = {}, False
        for level in sorted(stepped[: recipe.EXAMINED], key=lambda level: level.k):
            depth = self._valley(level.k, curved=False)
            if depth < recipe.BLOB_VALLEY and level.cut < recipe.THIN_CUT:  # rings, say
                depth = max(depth, self._valley(level.k, curved=True) - recipe.CURVED_DOUBT)
            own = level.with_valley(depth)
            if own.clear and coarser_is_clear:  # splitting clear clusters takes both measures
                own = level.with_valley(min(depth, self._valley(level.k, curved=True)))
            found[level.k], coarser_is_clear = own, coarser_is_clear or own.clear
        return found

    def _valley(self, k: int, curved: bool) -> float:
        labels, (points, nodes) = self._tree.of_cells(k), self._of.rows
        touching = between_clusters(self._tree.between, labels) > self._of.cutter.least_cut
        touching |= points.shape[1] == 1  # along a line, a chance gap breaks the graph
        return shallowest_valley(points, labels[self._tree.cells[nodes]], touching, curved)

    @cached_property
    def best(self) -> Level | None:
        return best_of(self.levels)

    def level(self, k: int) -> Level | None:
        return next((level for level in self.levels if level.k == k), None)

    def is_clear(self, k: int) -> bool:
        return any(level.k == k and level.clear for level in self.levels)

    def choose(self, most: int | None = None) -> int:
        """The k of the best level, if chance does not explain it; else that of the separate groups
        in which there is nothing more to find, and that may be 1."""
        levels = [level for level in self.levels if level.k <= (most or level.k)]
        if not (best := best_of(levels)):
            return min(most or 1, len(self._of.graph.mass))
        separate = max((own.k for own in levels if own.clear and own.k <= best.k), default=1)
        evident = separate == best.k or best.cut < self._of.cutter.least_cut
        k = best.k if evident or self._has_more(separate, best) else separate
        if k > 1 and self._of.points is not None and self._of.thin:
            k = max(self._with_overlaps(k, levels), int(self._of.branches(k).max()) + 1)
        return int(np.clip(k, levels[-1].k if self._of.parts is not None else 1, levels[0].k))

    def _with_overlaps(self, k: int, levels: list[Level]) -> int:
        """k, or a finer count of Gaussian blobs that overlap too much to give a clear step."""
        rows, nodes = self._of.rows
        most = len(rows) / recipe.ROWS_PER_GAUSSIAN
        hinted = (own for own in levels if k < own.k <= most and own.step > recipe.BLOB_STEP)
        finer = [own for own in hinted if (own.valley or 0) > recipe.BLOB_VALLEY]
        if not (best := max(finer, key=lambda own: own.score, default=None)):
            return k
        labels = (self._tree.of_cells(count)[self._tree.cells[nodes]] for count in (k, best.k))
        return best.k if blobs_explain_more(rows.astype(float), *labels) else k

    def _has_more(self, separate: int, best: Level) -> bool:
        """Whether the largest of so many separate groups has the structure that `best` claims."""
        found, tree, k = self._of, self._tree, best.k
        if found.points is None:
            if separate == 1 and found.graph.some_distances is not None:
                return structure.distances_have_structure(found.graph.some_distances)
            if found.graph.route != "given" and found.thin:
                return best.knee or structure.beats_a_line(best, len(found.graph.mass))
            if structure.above_chance(found.weights, tree.inside, tree.chance):
                return True
            # In large, loose communities the tree's groups are impure until the nodes are moved.
            shares = Shares.of_nodes(found.weights, found.cut(k, chosen=True).labels)
            return structure.above_chance(found.weights, 1 - shares.outside, shares.chance)
        # A sample of all the rows would blur very many clusters, so then a region is tested too.
        counts = {separate, max(separate, k // recipe.TESTED_CLUSTERS)}
        return any(structure.points_have_structure(self._largest_of(c)) for c in sorted(counts))

    def _largest_of(self, count: int) -> Matrix:
        """The points of the largest of so many clusters."""
        found, tree = self._of, self._tree
        groups = tree.of_cells(min(count, len(tree.between)))[tree.cells]
        largest = groups == np.bincount(groups, found.graph.mass).argmax()
        if found.graph.route != "anchors" and found.points is not None:
            return found.points[largest]
        points, nodes = found.rows
        return points[largest[nodes]]
