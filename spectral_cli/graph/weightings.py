"""The automatic graph's two weightings of one neighbour search.

`rank` ignores density, so it follows sparse and dense clusters alike. `heavy` has one scale for
all, so it finds the valleys between touching clusters and sees through clutter.
"""

import math

import numpy as np
from scipy import sparse

from spectral_cli import parallel
from spectral_cli.arrays import Array, Matrix, Sparse, entry_rows, from_rows, with_values

MOST_NEIGHBOURS = 30
_NEGLIGIBLE, _TRACE = 1e-7, 1e-3


def neighbour_count(nodes: int) -> int:
    """Growing with log n, as the number needed to keep one cloud of points connected does."""
    return max(1, min(MOST_NEIGHBOURS, nodes - 1, 2 * round(1.6 * math.log(nodes))))


def both_ways(positions: Array, values: Matrix) -> tuple[Sparse, Array, Array]:
    """The pattern of edges named by either end, and each edge's value from i and from j."""
    order = positions.argsort(axis=1)
    columns, values = (np.take_along_axis(part, order, axis=1) for part in (positions, values))
    one_way = from_rows(columns, values, len(positions))
    # One sum of a real and an imaginary matrix lines the two directions up.
    mirrored = one_way.T.tocsr()
    pattern = one_way + with_values(mirrored, 1j * mirrored.data)
    return pattern, pattern.data.real, pattern.data.imag


def rank_weights(lengths: Matrix, positions: Array) -> Sparse:
    """√(a∘aᵀ) + 0.02 (a + aᵀ) with a = exp(−3 rank/m): mutual neighbours count most."""
    count = lengths.shape[1]
    # Ranks alone would tie a small group to whatever comes next, however far. So an edge fades
    # once it is longer than twice the whole neighbourhood of the point that it reaches.
    radius = np.maximum(lengths[:, -1], np.finfo(np.float32).tiny)
    overreach = np.clip(lengths / radius[positions] - 2, 0, 5).astype(np.float32)
    ranked = np.exp(-3 * np.arange(count, dtype=np.float32) / count - overreach**2)
    pattern, there, back = both_ways(positions, ranked)
    return with_values(pattern, np.sqrt(there * back) + 0.02 * (there + back))


def both(lengths: Matrix, positions: Array) -> tuple[Sparse, Sparse]:
    """`rank`, and `heavy` with a trace of `rank`, without which thin tails would fall apart."""
    rank, heavy = parallel.each(lambda f: f(lengths, positions), (rank_weights, _heavy_weights))
    return rank, heavy + np.float32(_TRACE) * rank


def _heavy_weights(lengths: Matrix, positions: Array) -> Sparse:
    """(1 + d²/s²)⁻² over the nearer half of the neighbours; s is the usual middle distance."""
    count = (lengths.shape[1] + 1) // 2
    scale = np.median(lengths[:, (count - 1) // 2]) or lengths.max() or 1
    values = (1 + np.minimum(lengths[:, :count] / scale, 30) ** 2) ** -2
    values[lengths[:, :count] > np.maximum(30 * scale, 30 * lengths[:, :1])] = 0
    pattern, there, back = both_ways(positions[:, :count], values.astype(np.float32))
    return with_values(pattern, (there + back) / 2)


def finished(weights: Sparse, mass: Array) -> Sparse:
    """Account for repeated rows, and drop edges too weak to be told from none."""
    values = np.where(weights.data < _NEGLIGIBLE, 0, weights.data)
    if mass.max() > 1:
        # The lesser count follows the density of rounded data, and ignores a single spike.
        values *= np.minimum(mass[entry_rows(weights)], mass[weights.indices])
    weights = with_values(weights, values)
    weights.eliminate_zeros()
    loops = np.minimum(mass - 1, 5) + _NEGLIGIBLE * (np.diff(weights.indptr) == 0)
    if loops.any():
        weights = (weights + sparse.diags_array(loops.astype(np.float32))).tocsr()
    return weights
