"""Moving nodes between groups, many at a time.

With I the share of weight inside groups and V the sum of their squared shares of the volume, a
move raises I − γV (Reichardt and Bornholdt, 2006). The resolution γ sets the size of the groups.
"""

import math

import numpy as np
from scipy import sparse

from spectral_cli import parallel
from spectral_cli.arrays import (
    Array,
    Labels,
    Sparse,
    compact,
    entry_rows,
    membership,
    row_sums,
    with_values,
)
from spectral_cli.method import recipe

_PIECE_ENTRIES = 1 << 17  # one thread's work at a time; pieces do not depend on the thread count


def _pieces(nodes: Array, entries: float) -> list[Array]:
    return np.array_split(nodes, min(1 + int(entries) // _PIECE_ENTRIES, len(nodes)))


def move_nodes(
    weights: Sparse,
    labels: Labels,
    resolution: float,
    keep_groups: bool = False,
    movable: Array | None = None,
    sweeps: int = recipe.MOST_SWEEPS,
) -> Labels:
    """Move each node to the neighbouring group that suits it best, until few want to move.

    After the first sweep, only the neighbours that a move has left behind are asked again.
    """
    nodes, count = len(labels), int(labels.max()) + 1
    volumes, loops, degrees = row_sums(weights), weights.diagonal(), np.diff(weights.indptr)
    price = resolution / volumes.sum() * volumes
    members = membership(labels, count, np.ones(nodes, weights.dtype))
    labels, totals = members.indices, np.bincount(labels, volumes, count)
    movable = np.ones(nodes, bool) if movable is None else movable
    restless = movable.copy()

    def wishes(rows: Array) -> tuple[Array, Labels, Array]:
        """The rows that would move, where to, and the neighbours that they leave behind."""
        edges = weights[rows]
        pull = edges @ members
        row = entry_rows(pull)
        gain = pull.data - price[rows][row] * totals[pull.indices]
        own = np.flatnonzero(pull.indices == labels[rows][row])
        stay = -price[rows] * (totals[labels[rows]] - volumes[rows]) - loops[rows]
        stay[row[own]] += pull.data[own]
        gain[own] = -np.inf
        best = np.maximum.reduceat(gain, pull.indptr[:-1])
        chosen, targets = np.flatnonzero(gain == best[row]), np.empty(len(rows), labels.dtype)
        targets[row[chosen]] = pull.indices[chosen]
        go = best > stay + 1e-6 * volumes[rows]
        neighbours = edges.indices[np.repeat(go, degrees[rows])]
        left_behind = labels[neighbours] != np.repeat(targets[go], degrees[rows[go]])
        return rows[go], targets[go], neighbours[left_behind]

    rng = np.random.default_rng(0)
    for _ in range(sweeps):
        turns, moved = rng.integers(recipe.TURNS, size=nodes, dtype=np.int8), 0
        for turn in range(recipe.TURNS):
            if not len(rows := np.flatnonzero(restless & (turns == turn))):
                continue
            found = parallel.each(wishes, _pieces(rows, degrees[rows].sum()))
            movers, targets, neighbours = map(np.concatenate, zip(*found, strict=True))
            restless[rows], restless[neighbours] = False, movable[neighbours]
            if keep_groups:
                left = np.bincount(labels, minlength=count) - np.bincount(
                    labels[movers], None, count
                )
                movers, targets = (part[left[labels[movers]] > 0] for part in (movers, targets))
            np.subtract.at(totals, labels[movers], volumes[movers])
            np.add.at(totals, targets, volumes[movers])
            labels[movers] = targets
            moved += len(movers)
        if moved <= recipe.SETTLED * nodes:
            break
    return compact(labels)


def smooth(weights: Sparse, labels: Labels, inside: float) -> Labels:
    """Give each node the label at which a short random walk from it most often ends.

    The walk stops while it is still likelier to be in its own cluster than not; `inside` is that
    chance for one step.
    """
    steps = sum(inside**step > 1 / 2 for step in range(1, recipe.WALK_STEPS + 1))
    if steps < 2:
        return labels
    count, nodes = int(labels.max()) + 1, np.arange(len(labels))
    step = with_values(weights, weights.data / row_sums(weights)[entry_rows(weights)].astype("f4"))
    strips = [step[rows[0] : rows[-1] + 1] for rows in _pieces(nodes, weights.nnz)]

    def advance(strip: Sparse) -> tuple[Sparse, Labels]:
        ends = strip @ shares
        row = entry_rows(ends)
        relative = ends.data / np.maximum.reduceat(ends.data, ends.indptr[:-1])[row]
        commonest = np.empty(strip.shape[0], labels.dtype)
        commonest[row[relative == 1]] = ends.indices[relative == 1]
        ends.data[relative < recipe.WALK_FLOOR] = 0
        ends.eliminate_zeros()
        return ends, commonest

    shares, smoothed = membership(labels, count), labels
    for _ in range(steps):
        parts, found = zip(*parallel.each(advance, strips), strict=True)
        shares, before, smoothed = (
            sparse.vstack(parts, format="csr"),
            smoothed,
            np.concatenate(found),
        )
        # A small graph takes every step: they are cheap, and a quiet one may precede a busy one.
        if (
            1 + np.count_nonzero(smoothed != before) < recipe.SETTLED * len(labels)
            and before is not labels
        ):
            break
    while (vanished := np.bincount(smoothed, minlength=count)[labels] == 0).any():
        smoothed[vanished] = labels[vanished]
    return smoothed


def contract(weights: Sparse, labels: Labels) -> Sparse:
    """The total weight between each pair of groups, and within each on the diagonal."""
    count = int(labels.max()) + 1
    columns = labels.astype(weights.indices.dtype)[weights.indices]
    to_groups = sparse.csr_array((weights.data, columns, weights.indptr), (len(labels), count))
    groups = membership(labels, count, np.ones(len(labels), weights.dtype)).T.tocsr()
    spans = _pieces(np.arange(count), weights.nnz / math.log2(2 + count))
    parts = parallel.each(lambda rows: groups[rows[0] : rows[-1] + 1] @ to_groups, spans)
    return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")
