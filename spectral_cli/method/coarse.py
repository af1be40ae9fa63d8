"""Contracting a graph to a few hundred cells, whose spectrum can then be found densely."""

import numpy as np
from scipy.sparse import csgraph

from spectral_cli.arrays import (
    Array,
    Labels,
    Matrix,
    Sparse,
    compact,
    crossing,
    entry_rows,
    membership,
    narrowed,
    row_sums,
    top_eigenvectors,
    with_values,
)
from spectral_cli.embedding.operator import Operator
from spectral_cli.graph import topology
from spectral_cli.graph.graph import SMALLEST_CLUSTER
from spectral_cli.scores.graph import leaving

_PRUNED = 0.15  # of a node's strongest edge; shortest paths seldom take a weaker one


def cell_count(k: int) -> int:
    return max(300, min(10 * k, 600 + 3 * k))


def edge_lengths(weights: Sparse, pruned: bool) -> Sparse:
    """A weak edge is a long one. If `pruned`, each node is reached only by its stronger edges."""
    lengths = with_values(weights, 1 / weights.data.astype(np.float64))
    if pruned:
        strongest = np.maximum.reduceat(weights.data, weights.indptr[:-1])
        lengths = lengths.copy()
        lengths.data[weights.data < _PRUNED * strongest[weights.indices]] = 0
        lengths.eliminate_zeros()
    return lengths


def grow_cells(lengths: Sparse, mass: Array, count: int, rng: np.random.Generator) -> Labels:
    """Give each node to the nearest of `count` random seeds."""
    if len(mass) <= count:
        return np.arange(len(mass))
    seeds = rng.choice(len(mass), count, replace=False)
    gaps, _, cells = csgraph.dijkstra(
        lengths, indices=seeds, min_only=True, return_predecessors=True
    )
    # A small cluster may have drawn no seed. It then lies far behind weak edges, or out of reach.
    reached = gaps[np.isfinite(gaps)]
    remote = np.flatnonzero(gaps > 5 * np.quantile(reached, 0.9))
    if len(remote):
        among = topology.restricted(lengths, remote)
        groups = topology.components((among + among.T).tocsr())
        large = np.bincount(groups, mass[remote])[groups] >= SMALLEST_CLUSTER
        apart = large | np.isinf(gaps[remote])
        cells[remote[apart]] = len(mass) + groups[apart]
    return compact(cells)


def contract(weights: Sparse, labels: Labels) -> Matrix:
    """The total weight between each pair of groups, and within each on the diagonal."""
    count = int(labels.max()) + 1
    to_groups = type(weights)(
        (weights.data, labels.astype(weights.indices.dtype)[weights.indices], weights.indptr),
        shape=(len(labels), count),
    )
    return (membership(labels, count, np.ones(len(labels))).T.tocsr() @ to_groups).toarray()


def leading_vectors(weights: Matrix, count: int) -> Matrix:
    """The first eigenvectors of a small dense graph's symmetric Laplacian."""
    scale = np.maximum(weights.sum(axis=1), 1e-30) ** -0.5
    return top_eigenvectors(weights * scale * scale[:, None], count)[1]


def vote(weights: Sparse, labels: Labels, rounds: int) -> Labels:
    """Let each boundary node take its neighbours' commonest label, as long as no group vanishes."""
    count = int(labels.max()) + 1
    small = narrowed(labels)
    voters = _marked(weights.indices[crossing(weights, labels)], len(labels))
    for _ in range(rounds):
        chosen = np.concatenate([
            _tally(weights[some], small, count).argmax(axis=1)
            for some in np.array_split(voters, 1 + len(voters) * count // 2**21)
        ])  # fmt: skip
        moved = chosen != small[voters]
        proposal = small.copy()
        proposal[voters] = chosen
        small = _keeping_groups(small, proposal)
        voters = _marked(weights[voters[moved]].indices, len(labels))
    return small.astype(np.intp)


def diffuse(weights: Sparse, labels: Labels, steps: int) -> Labels:
    """Give each node the label at which a short random walk from it most often ends."""
    count = int(labels.max()) + 1
    if count * len(labels) > 2**23:
        return vote(weights, labels, steps)
    walk, degrees = Operator(weights), row_sums(weights).astype(weights.dtype)[:, None]
    shares = np.eye(count, dtype=weights.dtype)[labels]
    for _ in range(steps):
        shares = walk.apply(shares, lambda rows, product: product / degrees[rows])
    return _keeping_groups(labels, shares.argmax(axis=1))


def _keeping_groups(labels: Labels, proposal: Labels) -> Labels:
    """The proposal, but a group that it would empty keeps its members."""
    while (vanished := np.bincount(proposal, minlength=labels.max() + 1) == 0)[labels].any():
        proposal[vanished[labels]] = labels[vanished[labels]]
    return proposal


def _marked(nodes: Array, total: int) -> Array:
    """Like np.unique, without sorting."""
    seen = np.zeros(total, bool)
    seen[nodes] = True
    return np.flatnonzero(seen)


def _tally(rows: Sparse, labels: Labels, count: int) -> Matrix:
    """The weight from each row to each label."""
    cells = entry_rows(rows).astype(np.intp) * count + labels[rows.indices]
    return np.bincount(cells, rows.data, rows.shape[0] * count).reshape(-1, count)


def margins(weights: Sparse, labels: Labels) -> Array:
    """The share of each node's weight that stays in its cluster, less the share that leaves."""
    return np.clip(1 - 2 * leaving(weights, labels) / np.maximum(row_sums(weights), 1e-300), 0, 1)
