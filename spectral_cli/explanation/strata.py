"""A sample with rows from every cluster, in which each row stands for others of its cluster."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix, Sparse, entry_rows, membership, with_values
from spectral_cli.geometry.lloyd import groups_of


@dataclass(frozen=True)
class Strata:
    labels: Labels  # of the sample's rows; none is -1
    sizes: Array  # of the whole clusters

    @property
    def k(self) -> int:
        return len(self.sizes)

    @cached_property
    def groups(self) -> list[Array]:
        return groups_of(self.labels, self.k)

    @cached_property
    def drawn(self) -> Array:
        return np.bincount(self.labels, minlength=self.k)

    @cached_property
    def weights(self) -> Array:
        """For each cluster, how many of its rows one drawn row stands for."""
        return self.sizes / np.maximum(self.drawn, 1)

    def means(self, values: Sparse) -> tuple[Sparse, Array]:
        """Clusters × columns: the mean in the cluster and, entry for entry, among the rest."""
        adding = membership(self.labels, self.k, self.weights[self.labels]).T.tocsr()
        sums = (adding @ values).tocsr()
        sizes = self.sizes[entry_rows(sums)]
        others = (sums.sum(axis=0)[sums.indices] - sums.data).clip(0)
        rest = np.maximum(self.sizes[self.drawn > 0].sum() - sizes, 1)
        return with_values(sums, sums.data / sizes), others / rest


def highest_entries(matrix: Sparse, scores: Array, count: int) -> list[Array]:
    """For each row, the stored entries with its `count` highest positive scores, highest first."""
    entries = np.flatnonzero(scores > 0)
    rows = entry_rows(matrix)[entries]
    entries = entries[np.lexsort((matrix.indices[entries], -scores[entries], rows))]
    ends = np.cumsum(np.bincount(rows, minlength=matrix.shape[0]))
    return [some[:count] for some in np.split(entries, ends[:-1])]


def shares(counts: Matrix) -> Matrix:
    """Along the last axis."""
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-300)
