"""How well two labellings agree."""

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix

_STEP = 1 << 20


def crosstab(labels: Labels, truth: Labels, k: int, classes: int) -> Matrix:
    """Clusters × classes, over the rows that have both."""
    table = np.zeros(k * classes, np.int64)
    for at in range(0, len(labels), _STEP):
        ours, theirs = labels[at : at + _STEP].astype(np.int64), truth[at : at + _STEP]
        table += np.bincount(
            (ours * classes + theirs)[(ours >= 0) & (theirs >= 0)], None, len(table)
        )
    return table.reshape(k, classes)


def ari(table: Matrix) -> float:
    """Hubert and Arabie's adjusted Rand index: 0 by chance, 1 for the same partition."""

    def pairs(counts: Array) -> float:
        return float((counts * (counts - 1.0)).sum() / 2)

    ours, theirs = pairs(table.sum(axis=1)), pairs(table.sum(axis=0))
    chance = ours * theirs / max(pairs(table.sum(keepdims=True)), 1)
    best = (ours + theirs) / 2
    return (pairs(table) - chance) / (best - chance) if best > chance else 1.0


def nmi(table: Matrix) -> float:
    """Mutual information over the larger of the two entropies."""

    def entropy(counts: Array) -> float:
        shares = counts[counts > 0] / counts.sum()
        return float(-shares @ np.log(shares))

    ours, theirs = entropy(table.sum(axis=1)), entropy(table.sum(axis=0))
    return max(0.0, ours + theirs - entropy(table)) / max(ours, theirs) if ours or theirs else 1.0
