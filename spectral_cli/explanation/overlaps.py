"""Which cluster of one labelling answers to which of another, from the table of their overlaps."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from spectral_cli.arrays import Array, Sparse, entry_rows, with_values

_LEAST_JACCARD = 0.1  # below this, the shared rows are strays and no sign of a common origin


def jaccard(table: Sparse) -> Sparse:
    """|A ∩ B| / |A ∪ B| for each pair of clusters that overlap."""
    sums = table.sum(axis=1)[entry_rows(table)] + table.sum(axis=0)[table.indices]
    return with_values(table, table.data / (sums - table.data))


def best_jaccard(table: Sparse) -> Array:
    """Each row's largest Jaccard overlap; NaN for an empty row."""
    best = np.full(table.shape[0], np.nan)
    np.fmax.at(best, entry_rows(table), jaccard(table).data)
    return best


def heirs(table: Sparse) -> tuple[Array, Array]:
    """Rows and columns, paired one to one so that the pairs hold as much as possible."""
    kept = with_values(table, (table.data + 1.0) * (jaccard(table).data >= _LEAST_JACCARD)).copy()
    kept.eliminate_zeros()
    # Each row also has a column of its own, so that it can stay without a partner.
    choices = sparse.hstack([kept, sparse.eye_array(table.shape[0])], format="csr")
    choices.indices, choices.indptr = (
        a.astype(np.int32) for a in (choices.indices, choices.indptr)
    )
    rows, columns = csgraph.min_weight_full_bipartite_matching(choices, maximize=True)
    paired = columns < table.shape[1]
    return rows[paired], columns[paired]
