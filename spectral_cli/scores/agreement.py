"""How well two labellings agree. A table of their overlaps may be dense or sparse."""

import numpy as np
from scipy import sparse

from spectral_cli.arrays import Array, Labels, Matrix, Sparse

_STEP = 1 << 20
_EXACT_SIZES = 300  # with more different cluster sizes, chance is interpolated between this many
_TAIL = 8  # standard deviations of an overlap, beyond which its probability is below round-off


def crosstab(labels: Labels, truth: Labels, k: int, classes: int) -> Matrix:
    """Clusters × classes, over the rows that have both."""
    table = np.zeros(k * classes, np.int64)
    for at in range(0, len(labels), _STEP):
        ours, theirs = labels[at : at + _STEP].astype(np.int64), truth[at : at + _STEP]
        table += np.bincount(
            (ours * classes + theirs)[(ours >= 0) & (theirs >= 0)], None, len(table)
        )
    return table.reshape(k, classes)


def overlaps(labels: Labels, truth: Labels, k: int, classes: int) -> Sparse:
    """The crosstab as a sparse table, which stays small with thousands of clusters and classes."""
    if k * classes <= _STEP:
        return sparse.csr_array(crosstab(labels, truth, k, classes))
    table = sparse.csr_array((k, classes), dtype=np.int64)
    for at in range(0, len(labels), _STEP):
        ours, theirs = labels[at : at + _STEP], truth[at : at + _STEP]
        both = (ours >= 0) & (theirs >= 0)
        ones = np.ones(np.count_nonzero(both), np.int64)
        table += sparse.csr_array((ones, (ours[both], theirs[both])), shape=table.shape)
    return table


def scores(table: Matrix | Sparse) -> dict[str, float]:
    return {"ari": ari(table), "ami": ami(table), "nmi": nmi(table)}


def _counts(table: Matrix | Sparse) -> list[Array]:
    """The sizes of the clusters, of the classes and of their overlaps, without the empty ones."""
    cells = table if isinstance(table, np.ndarray) else table.data
    return [counts[counts > 0] for counts in (table.sum(axis=1), table.sum(axis=0), cells)]


def _entropy(counts: Array) -> float:
    shares = counts / counts.sum()
    return float(-shares @ np.log(shares))


def ari(table: Matrix | Sparse) -> float:
    """Hubert and Arabie's adjusted Rand index: 0 by chance, 1 for the same partition."""
    ours, theirs, both = (float(counts @ (counts - 1.0) / 2) for counts in _counts(table))
    rows = float(table.sum())
    chance, best = ours * theirs / max(rows * (rows - 1) / 2, 1), (ours + theirs) / 2
    return (both - chance) / (best - chance) if best > chance else 1.0


def nmi(table: Matrix | Sparse) -> float:
    """Mutual information over the larger of the two entropies."""
    ours, theirs, joint = map(_entropy, _counts(table))
    return max(0.0, ours + theirs - joint) / max(ours, theirs) if ours or theirs else 1.0


def ami(table: Matrix | Sparse) -> float:
    """Vinh, Epps and Bailey's adjusted mutual information: (I − E I) / (mean entropy − E I)."""
    clusters, classes, cells = _counts(table)
    if len(clusters) == len(classes) == len(cells):  # the same partition
        return 1.0
    ours, theirs, joint = map(_entropy, (clusters, classes, cells))
    sizes, repeats = _distinct_sizes(classes)
    chance = sum(
        count * float(_chance_information(size, sizes, int(cells.sum())) @ repeats)
        for size, count in zip(*_distinct_sizes(clusters), strict=True)
    )
    return float((ours + theirs - joint - chance) / ((ours + theirs) / 2 - chance))


def _distinct_sizes(counts: Array) -> tuple[Array, Array]:
    """Sizes, and how many groups have each. If the sizes are many, a group is shared between the
    two nearest on a geometric grid, which moves the AMI by about 1e-5."""
    sizes, repeats = np.unique(counts, return_counts=True)
    if len(sizes) <= _EXACT_SIZES:
        return sizes, repeats
    grid = np.unique(np.geomspace(sizes[0], sizes[-1], _EXACT_SIZES).round()).astype(np.int64)
    above = np.searchsorted(grid, sizes).clip(1)
    upper = repeats * (sizes - grid[above - 1]) / (grid[above] - grid[above - 1])
    return grid, np.bincount(np.r_[above, above - 1], np.r_[upper, repeats - upper])


def _chance_information(a: int, sizes: Array, rows: int) -> Array:
    """E (n/N) log(N n / a b) for each size b, where the overlap n is hypergeometric."""
    means = a / rows * sizes
    reach = _TAIL * (np.sqrt(means) + 2)
    low = np.maximum(np.maximum(a + sizes - rows, 0), means - reach).astype(np.int64)
    lengths = np.minimum(np.minimum(a, sizes), means + reach).astype(np.int64) - low + 1
    starts, which = np.cumsum(lengths) - lengths, np.repeat(np.arange(len(sizes)), lengths)
    n, b = np.arange(len(which), dtype=float) + (low - starts)[which], sizes[which]
    # P(n) / P(n − 1) is a ratio of four factors, so no factorial is needed.
    ratios = (a - n + 1) * (b - n + 1) / np.maximum(n * (rows - a - b + n), 1)
    ratios[starts] = 1
    logs = np.cumsum(np.log(ratios))
    chances = np.exp(logs - np.maximum.reduceat(logs, starts)[which])
    information = n / rows * np.log(np.maximum(n, 1) / means[which])
    return np.add.reduceat(chances * information, starts) / np.add.reduceat(chances, starts)
