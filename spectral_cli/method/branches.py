"""Parting the top of a tree into branches, one merge at a time.

One cluster may hold two, though no whole level of the tree stands out.
"""

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix, compact
from spectral_cli.geometry.lloyd import groups_of
from spectral_cli.method.tree import Tree, eigenvalues_of
from spectral_cli.method.valleys import has_valley


def parted_branches(tree: Tree, count: int, points: Matrix, nodes: Labels) -> Labels:
    """Each cell's branch, once those of the last `count` merges that cross a valley at a neck are
    undone, and so all merges above them. `nodes` are those of the `points`."""
    merges = tree.merges[-count:]
    branch = tree.of_cells(len(merges) + 1)
    rows = [
        points[at].astype(float) for at in groups_of(branch[tree.cells[nodes]], len(merges) + 1)
    ]
    parted = np.zeros(len(rows), bool)
    for a, b in branch[merges].tolist():
        parted[a] |= parted[b]
        if parted[a] or (
            has_valley(rows[a], rows[b]) and _is_neck(tree.between, branch == a, branch == b)
        ):
            parted[a] = True
        else:
            branch[branch == b], rows[a] = a, np.vstack([rows[a], rows[b]])
    return compact(branch)


def _is_neck(between: Matrix, first: Array, second: Array) -> bool:
    """Whether two groups of cells hold together less than one of them does by itself.

    Two stretches of one spiral do not, though the hollow between them looks like a valley.
    """
    shared, sides = between[first][:, second].sum(), (first, second)
    cut = sum(shared / between[side].sum() for side in sides)
    return any(np.r_[eigenvalues_of(between[side][:, side]), 1][1] > cut for side in sides)
