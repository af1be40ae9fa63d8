"""Making the partitions of two levels nest, after each has had its boundaries redrawn."""

import numpy as np
from scipy import sparse

from spectral_cli.arrays import Labels, Sparse, compact, crossing, with_values
from spectral_cli.method.cutting import Shares
from spectral_cli.method.moves import move_nodes


def _overlaps(rows: Labels, columns: Labels) -> Sparse:
    known = (rows >= 0) & (columns >= 0)
    pairs = (rows[known].astype(np.int32), columns[known].astype(np.int32))
    return sparse.csr_array((np.ones(len(pairs[0]), np.int32), pairs))


def above(labels: Labels, coarser: Labels) -> Labels:
    """Each cluster of `labels` goes, whole, to the coarser one that has most of it."""
    parents = np.ravel(_overlaps(labels, coarser).argmax(axis=1))
    return np.append(compact(parents), -1)[labels]


def below(labels: Labels, finer: Labels, weights: Sparse | None = None) -> Labels:
    """Each finer cluster keeps the part that lies in its main cluster of `labels`.

    The rest joins that cluster's largest child or, given `weights`, the child that suits it.
    """
    table = _overlaps(finer, labels)
    parents, sizes = np.ravel(table.argmax(axis=1)), table.max(axis=1).toarray().ravel()
    largest = len(parents) + np.arange(labels.max() + 1)  # a new child, where there is none
    largest[parents[np.argsort(sizes)]] = np.argsort(sizes)
    nested = compact(np.where(parents[finer] == labels, finer, largest[labels])[labels >= 0])
    if weights is not None:
        within = with_values(weights, weights.data * ~crossing(weights, labels))
        within = (within + sparse.eye_array(len(labels), dtype=np.float32) * 1e-9).tocsr()
        resolution = Shares.of_nodes(within, nested).resolution
        nested = move_nodes(within, nested, resolution, keep_groups=True)
    found = np.full(len(labels), -1, np.int32)
    found[labels >= 0] = nested
    return found
