"""How well a partition cuts a graph."""

from dataclasses import dataclass

import numpy as np

from spectral_cli.arrays import Array, Labels, Sparse, crossing, membership, row_sums, with_values


def leaving(weights: Sparse, labels: Labels) -> Array:
    """The weight from each node to other clusters."""
    return row_sums(with_values(weights, weights.data * crossing(weights, labels)))


@dataclass(frozen=True)
class Cuts:
    """For each cluster S, the weight cut(S) that leaves it and the weight vol(S) at its nodes."""

    cuts: Array
    volumes: Array
    total: float  # the graph's volume, with the nodes of no cluster

    @property
    def ratios(self) -> Array:
        """cut(S)/vol(S). Their sum is the normalised cut."""
        return self.cuts / np.where(self.volumes > 0, self.volumes, 1)

    @property
    def conductances(self) -> Array:
        """cut(S) over the smaller of vol(S) and the volume of the rest."""
        smaller = np.minimum(self.volumes, self.total - self.volumes)
        return (self.cuts / np.where(smaller > 0, smaller, 1)).clip(0, 1)

    @property
    def modularity(self) -> float:
        """Newman's Q: the share of weight inside clusters, less the share that chance gives."""
        total = self.total or 1
        return float(((self.volumes - self.cuts) / total - (self.volumes / total) ** 2).sum())


def cuts_of(weights: Sparse, labels: Labels, k: int) -> Cuts:
    groups, degrees = labels.astype(np.intp) % (k + 1), row_sums(weights)  # -1 comes last
    cuts, volumes = (
        np.bincount(groups, each, k)[:k] for each in (leaving(weights, groups), degrees)
    )
    return Cuts(cuts, volumes, float(degrees.sum()))


def tied_cuts_of(ties: Sparse, labels: Labels, k: int) -> Cuts:
    """The same for the graph Z Λ⁻¹ Zᵀ of rows that are tied to anchors, with Λ Z's column sums."""
    groups = labels.astype(np.intp) % (k + 1)
    shares = (membership(groups, k + 1, np.ones(len(labels))).T @ ties).tocsr()
    squares = shares.data**2 / np.maximum(shares.sum(axis=0), 1e-300)[shares.indices]
    inside, volumes = row_sums(with_values(shares, squares)), row_sums(shares)
    return Cuts((volumes - inside).clip(0)[:k], volumes[:k], float(volumes.sum()))
