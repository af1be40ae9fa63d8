"""The weights that the method cuts: from neighbours' distances, or from a graph that is given."""

import math

import numpy as np
from scipy import sparse

from spectral_cli.arrays import Array, Matrix, Sparse, both_ways, entry_rows, with_values
from spectral_cli.graph.graph import SMALLEST_CLUSTER
from spectral_cli.method import recipe

_NEGLIGIBLE = 1e-7  # of a weight of order one: float32 cannot tell it from none


def neighbour_count(nodes: int) -> int:
    count = max(round(recipe.NEIGHBOURS_PER_ROOT * math.sqrt(nodes)), math.ceil(math.log2(nodes)))
    return min(count, recipe.MOST_NEIGHBOURS, nodes - 1)


def neighbour_weights(lengths: Matrix, positions: Array) -> Sparse:
    """√(a∘aᵀ) + 0.2 (a + aᵀ), where aᵢⱼ = exp(−1.5 eᵢⱼ/ēᵢ) / √(1 + dᵢⱼ²/s²).

    e is the distance d beyond the row's nearest neighbour, so the first factor treats sparse and
    dense clusters alike. s is one scale for all rows, so the second sees valleys and clutter.
    An infinite distance is no edge.
    """
    known = np.isfinite(lengths)
    lengths = np.where(known, lengths, 0)
    scale = np.median(lengths[:, lengths.shape[1] // 4]) or lengths.max() or 1
    lengths = np.minimum(lengths / scale, 1 / _NEGLIGIBLE).astype(np.float32)
    excess = (lengths - lengths[:, :1]).clip(0)
    usual = excess.sum(axis=1) / np.maximum(known.sum(axis=1), 1).astype(np.float32)
    # Distances relative to a row's own would tie a small group to whatever comes next, however far.
    radius = np.maximum(lengths.max(axis=1), _NEGLIGIBLE)
    overreach = np.maximum(lengths / radius[positions] - recipe.OVERREACH, 0)
    exponent = recipe.DECAY * excess / np.maximum(usual, _NEGLIGIBLE)[:, None] + overreach**2
    density = 1 / np.sqrt(1 + np.minimum(lengths, recipe.FARTHEST) ** 2)
    values = np.exp(-np.minimum(exponent, -math.log(_NEGLIGIBLE**2))) * density * known
    pattern, there, back = both_ways(positions, values)
    return with_values(pattern, np.sqrt(there * back) + recipe.ONE_WAY * (there + back))


def with_mass(weights: Sparse, mass: Array) -> Sparse:
    """Account for repeated rows, and drop edges too weak to be told from none."""
    values = np.where(weights.data < _NEGLIGIBLE, 0, weights.data)
    if mass.max() > 1:
        # The lesser count follows the density of rounded data, and ignores a single spike.
        values *= np.minimum(mass[entry_rows(weights)], mass[weights.indices])
    return _with_loops(with_values(weights, values), np.minimum(mass - 1, SMALLEST_CLUSTER))


def conditioned(weights: Sparse) -> Sparse:
    """A given graph without its floor, and with its heaviest weights brought down to their log.

    The floor is the median of all pairs, so a sparse network has none.
    """
    nodes, values = weights.shape[0], weights.data
    if values.min() == values.max():
        return _with_loops(with_values(weights, np.ones(len(values), np.float32)), np.zeros(nodes))
    values = np.where(entry_rows(weights) == weights.indices, 0, values)
    if (above := nodes * (nodes - 1) // 2) < len(values):
        floor = _largest(values, above + 1)
        values = (values - floor).clip(0) if floor < values.max() else values
    edges = int(np.count_nonzero(values))
    strong = _largest(values, max(1, min(recipe.STRONG_EDGES * nodes, edges // 2))) or 1
    values = np.log1p(values / strong).astype(np.float32)
    if edges > 2 * recipe.MOST_NEIGHBOURS * nodes:
        best = with_values(weights, values).max(axis=1).toarray().ravel()
        least = np.minimum(best[entry_rows(weights)], best[weights.indices])
        values[values < recipe.FAINT * least] = 0
    return _with_loops(with_values(weights.copy(), values), np.zeros(nodes))


def _largest(values: Array, rank: int) -> float:
    return float(np.partition(values, len(values) - rank)[len(values) - rank])


def _with_loops(weights: Sparse, loops: Array) -> Sparse:
    """Every node keeps an entry, which sums over its edges rely on."""
    weights.eliminate_zeros()
    loops = loops + _NEGLIGIBLE * (np.diff(weights.indptr) == 0)
    if not loops.any():
        return weights
    return (weights + sparse.diags_array(loops.astype(np.float32))).tocsr()
