"""How well a partition cuts a graph."""

import numpy as np

from spectral_cli.arrays import Array, Labels, Sparse, crossing, membership, row_sums, with_values


def leaving(weights: Sparse, labels: Labels) -> Array:
    """The weight from each node to other clusters."""
    return row_sums(with_values(weights, weights.data * crossing(weights, labels)))


def cut_ratios(weights: Sparse, labels: Labels, k: int) -> Array:
    """cut(S)/vol(S) for each cluster S. Their sum is the normalised cut."""
    cuts = np.bincount(labels, leaving(weights, labels), k)
    volumes = np.bincount(labels, row_sums(weights), k)
    return cuts / np.where(volumes > 0, volumes, 1)


def tied_cut_ratios(ties: Sparse, labels: Labels, k: int) -> Array:
    """The same for the graph Z Λ⁻¹ Zᵀ of rows that are tied to anchors, with Λ Z's column sums."""
    shares = (membership(labels, k, np.ones(len(labels))).T @ ties).toarray()
    inside = (shares**2 / np.maximum(shares.sum(axis=0), 1e-300)).sum(axis=1)
    volumes = shares.sum(axis=1)
    return (volumes - inside).clip(0) / np.where(volumes > 0, volumes, 1)
