"""What the tree picture shows: nested levels, each cluster within the stretch of its parent."""

from dataclasses import dataclass

import numpy as np

from spectral_cli.arrays import Array, Labels
from spectral_cli.scores.agreement import overlaps
from spectral_cli.tasks.descriptions import BRIEF, Clusters, Description, describe
from spectral_cli.tasks.fitting import fit_levels
from spectral_cli.tasks.labelling import Labelling, label_levels
from spectral_cli.tasks.run import Run

_MOST_NAMED = 100  # clusters of a level; no more have room for a name


@dataclass(frozen=True)
class Level:
    sizes: Array
    starts: Array  # in rows, from the top
    parents: Labels  # in the level before; at the first level, the clusters themselves
    entries: list[Description]  # of the largest clusters, which come first


def tree_view(run: Run, result: Labelling) -> list[Level]:
    """The levels of `cluster --levels`, with the same numbers."""
    columns = [*label_levels(run.data, fit_levels(run, result.clustering), result).values()]
    levels: list[Level] = []
    for labels, coarser in zip(columns, [None, *columns], strict=False):
        sizes = np.bincount(labels + 1)[1:]
        clusters = Clusters(list(range(len(sizes))), labels, sizes)
        parents = order = np.arange(len(sizes))
        if coarser is not None:
            table = overlaps(labels, coarser, len(sizes), len(levels[-1].sizes))
            parents = np.ravel(table.argmax(axis=1))
            order = np.argsort(levels[-1].starts[parents], kind="stable")
        starts = np.empty(len(sizes), int)
        starts[order] = np.cumsum(sizes[order]) - sizes[order]
        entries = describe(run, clusters, clusters.sample(run.data, BRIEF), BRIEF, _MOST_NAMED)
        levels.append(Level(sizes, starts, parents, entries))
    return levels
