"""The consensus of several contractions, for the noisy neighbour graphs of wide tables.

There the lowest cut partly fits the noise, and what several coarse views agree on is truer.
"""

import numpy as np
from scipy import sparse

from spectral_cli import parallel
from spectral_cli.arrays import Array, Labels, Sparse, distinct_rows, generator, membership
from spectral_cli.embedding.rounding import qr_then_lloyd
from spectral_cli.method import coarse
from spectral_cli.method.merging import merge_pieces, piece_counts
from spectral_cli.scores.agreement import crosstab, nmi

_FLATTENING = 0.7  # the power of a contraction's weights, so that weak links count for more
_EVENNESS = 0.45  # the power of the cut in merging
_DIFFUSION_STEPS = 4


def draws(nodes: int, k: int) -> int:
    """More where they are cheap; the overlaps of all their pieces are solved densely."""
    return max(3, min(16 if nodes <= 30_000 else 8, 900 // piece_counts(k)[-1]))


def consensus(weights: Sparse, lengths: Sparse, mass: Array, k: int, seed: int) -> Labels:
    """Cut each contraction into pieces, cut the graph of their overlaps, and merge to k."""
    pieces = piece_counts(k)[-1]

    def opinion(draw: int) -> Labels:
        rng = generator(seed, f"consensus{draw}")
        cells = coarse.grow_cells(lengths, mass, coarse.cell_count(k), rng)
        between = coarse.contract(weights, cells) ** _FLATTENING
        np.fill_diagonal(between, 0)  # so that a tight clump of one cell cannot be a cluster
        return qr_then_lloyd(coarse.leading_vectors(between + 1e-9, pieces))[cells]

    opinions = np.column_stack(parallel.each(opinion, range(draws(len(mass), k))))
    first, pattern = distinct_rows(opinions)
    counts = np.bincount(pattern).astype(float)
    members = sparse.hstack([membership(o, o.max() + 1) for o in opinions[first].T]).tocsr()
    overlaps = (members.T @ members.multiply(counts[:, None])).toarray()
    most = min(pieces + min(k, 50), len(first))
    vectors = coarse.leading_vectors(overlaps, most) / np.sqrt(overlaps.sum(axis=1))[:, None]
    places = members @ vectors.astype(np.float32)

    def merged(count: int) -> Labels:
        labels = qr_then_lloyd(places[:, :count], counts)[pattern]
        return merge_pieces(weights, labels, mass, k, _EVENNESS)

    # One wrong merge costs a whole class, and several cuts seldom make the same one.
    found = parallel.each(merged, np.linspace(k, most, 7 if k <= 100 else 4).astype(int)[1:])
    agreed = [sum(nmi(crosstab(one, other, k, k)) for other in found) for one in found]
    return coarse.diffuse(weights, found[int(np.argmax(agreed))], _DIFFUSION_STEPS)
