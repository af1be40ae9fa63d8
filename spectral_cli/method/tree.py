"""One tree of partitions, from the nodes up to a single cluster.

Groups of nodes are joined at falling resolutions until a few hundred are left. These are the
cells. Their graph is small enough to solve densely, and to merge two groups at a time.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix, Sparse, compact, entry_rows, row_sums
from spectral_cli.geometry.lloyd import lloyd, means
from spectral_cli.method import recipe
from spectral_cli.method.merging import after_merging, merge_order
from spectral_cli.method.moves import contract, move_nodes

_LOWEST = 1e-3  # groups that this resolution does not join are as good as separate
_TRACE = 1e-12  # of the total weight: every pair of cells is then joined, however faintly


@dataclass(frozen=True)
class Tree:
    parents: list[Labels]  # from the nodes to the finest groups, and so on up to the cells
    between: Matrix  # the share of all weight between each pair of cells
    merges: Array  # the pairs of cells, in the order in which they are joined
    eigenvalues: Array  # of the cells' symmetric Laplacian, ascending
    counts: Array  # of the groups at each level, from the nodes down to 1
    inside: Array  # I: the share of weight inside each level's groups
    chance: Array  # V: the share that would be inside by chance

    @cached_property
    def cells(self) -> Labels:
        return self.groups(len(self.parents))

    def groups(self, depth: int) -> Labels:
        """Each node's group, so many steps up."""
        labels = np.arange(self.counts[depth])
        for parents in reversed(self.parents[:depth]):
            labels = labels[parents]
        return labels

    def of_cells(self, k: int) -> Labels:
        return after_merging(self.merges[: len(self.between) - k], len(self.between))

    def check(self, nodes: int) -> None:
        """Raise ValueError unless the parts, as read from a file, fit each other."""
        cells = len(self.between)
        counts = [nodes, *(len(np.bincount(p)) for p in self.parents), *range(cells - 1, 0, -1)]
        shapes = [p.shape == (count,) for p, count in zip(self.parents, counts, strict=False)]
        shapes += [bool(np.bincount(p).all()) for p in self.parents]
        shapes += [counts == self.counts.tolist(), counts[len(self.parents)] == cells]
        shapes += [self.between.shape == (cells, cells), self.eigenvalues.shape == (cells,)]
        shapes += [self.inside.shape == self.chance.shape == self.counts.shape]
        shapes += [self.merges.shape == (cells - 1, 2), self.of_cells(1).max() == 0]
        shapes += [0 <= part.min() <= part.max() < 2 for part in (self.between, self.chance)]
        if not all(shapes):
            raise ValueError("the tree does not match its graph")


def grow_tree(weights: Sparse, points: Matrix | None = None, finest: float = 0) -> Tree:
    """`points`, if the nodes have any, tell which separate parts are near each other.

    `finest` asks for a first level of at least about that resolution.
    """
    nodes, total = weights.shape[0], float(weights.data.sum(dtype=np.float64))
    parents: list[Labels] = []
    levels = [_measure(weights, total)]

    def climb(groups: Labels) -> None:
        nonlocal weights, points
        count = int(groups.max()) + 1
        if count < len(groups):
            parents.append(groups.astype(np.int32))
            points = None if points is None else means(points, groups, count, row_sums(weights))
            weights = contract(weights, groups)
            levels.append(_measure(weights, total))

    if nodes > recipe.CELLS:
        first = finest or min(nodes / recipe.FIRST_GROUP, recipe.FIRST_RESOLUTION)
        climb(move_nodes(weights, np.arange(nodes), first))
    # Single nodes find their community at any resolution. Whole groups would join too soon.
    resolution = weights.shape[0] / 2
    while weights.shape[0] > recipe.CELLS:
        leaks = 1 - weights.diagonal() / row_sums(weights)
        pull = _strongest_pull(weights, total) * (leaks > recipe.DOUBT)
        # The linked groups can be the cells once they are few, unless most parts are separate.
        few = np.count_nonzero(pull) < recipe.CELLS and row_sums(weights) @ (pull > 0) > total / 2
        if few or not pull.any() or resolution < _LOWEST:
            climb(_lumped(weights, pull > 0, points))
            continue
        # A small cluster that is complete waits, until the pieces of the large ones have joined.
        pull[leaks < recipe.COMPLETE * np.median(leaks[pull > 0])] = 0
        resolution = min(resolution, pull.max()) / 2
        alone, wanting = np.arange(len(pull)), pull > resolution
        climb(move_nodes(weights, alone, resolution, False, wanting, recipe.GROUP_SWEEPS))

    between = weights.toarray().astype(np.float64) / total
    volumes = between.sum(axis=1)
    eigenvalues = eigenvalues_of(between)
    between += _TRACE * volumes * volumes[:, None]
    merges, joined = merge_order(between)
    counts, inside, chance = np.transpose(levels)
    gained = 2 * np.cumsum(joined, axis=0)
    return Tree(
        parents,
        between,
        merges,
        eigenvalues,
        np.r_[counts, np.arange(len(merges), 0, -1)].astype(np.int64),
        np.r_[inside, inside[-1] + gained[:, 0]].clip(0, 1),
        np.r_[chance, chance[-1] + gained[:, 1]].clip(0, 1),
    )


def eigenvalues_of(between: Matrix) -> Array:
    """Those of a small graph's symmetric Laplacian, ascending."""
    volumes = between.sum(axis=1)
    return (1 - np.linalg.eigvalsh(between / np.sqrt(volumes * volumes[:, None]))[::-1]).clip(0)


def _measure(weights: Sparse, total: float) -> tuple[int, float, float]:
    shares = row_sums(weights) / total
    return len(shares), weights.diagonal().sum(dtype=np.float64) / total, float(shares @ shares)


def _strongest_pull(weights: Sparse, total: float) -> Array:
    """The resolution below which each group would join another; 0 if it has no neighbour."""
    volumes, rows = row_sums(weights), entry_rows(weights)
    pull = np.where(rows == weights.indices, 0, weights.data / volumes[weights.indices])
    return np.maximum.reduceat(pull, weights.indptr[:-1]) * total / volumes


def _lumped(weights: Sparse, linked: Array, points: Matrix | None) -> Labels:
    """Too many separate parts are put together, by nearness if possible, and else the smallest."""
    order = np.lexsort((-row_sums(weights), ~linked))
    kept = int(np.clip(np.count_nonzero(linked), recipe.CELLS // 2, recipe.CELLS - 1))
    groups, rest = np.minimum(np.argsort(order), kept), order[kept:]
    if points is not None:
        starts = points[rest[: recipe.CELLS - kept]]
        groups[rest] += lloyd(points[rest], starts, steps=2).labels
    return compact(groups)
