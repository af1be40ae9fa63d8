"""The rows that stand best for each cluster."""

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix, Sparse, row_sums, squared_norms
from spectral_cli.geometry.lloyd import groups_of
from spectral_cli.scores.graph import leaving


def typical(points: Matrix, most: int) -> Array:
    """The points nearest to the mean of all, nearest first; of identical ones, only the first."""
    if not len(points):
        return np.empty(0, int)
    lengths = squared_norms(points - points.mean(axis=0, dtype=float).astype(points.dtype))
    chosen: dict[bytes, int] = {}
    for row in np.argsort(lengths, kind="stable"):
        chosen.setdefault(points[row].tobytes(), int(row))
        if len(chosen) == most:
            break
    return np.array(list(chosen.values()))


def hubs(weights: Sparse, labels: Labels, k: int, most: int, sides: Labels | None) -> list[Array]:
    """For each cluster, the nodes with the most weight to its other nodes, heaviest first.

    In a bipartite network each side has its own, or the smaller side would have them all.
    """
    inside = row_sums(weights) - leaving(weights, labels) - weights.diagonal()
    found = []
    for nodes in groups_of(labels.astype(np.intp) + 1, k + 1)[1:]:
        ranked = nodes[np.argsort(-inside[nodes], kind="stable")]
        parts = [ranked] if sides is None else [ranked[sides[ranked] == side] for side in (0, 1)]
        found.append(np.concatenate([part[:most] for part in parts]))
    return found
