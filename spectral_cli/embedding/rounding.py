"""The ways to round k eigenvectors to k clusters."""

import numpy as np
from scipy import linalg

from spectral_cli.arrays import (
    Array,
    Labels,
    Matrix,
    compact,
    membership,
    squared_norms,
    top_eigenvectors,
    unit_rows,
)
from spectral_cli.baselines.centres import k_centres
from spectral_cli.geometry.lloyd import lloyd, means
from spectral_cli.geometry.nearest import Search

_FITTED_ROWS = 50_000


def leading_vectors(weights: Matrix, count: int) -> Matrix:
    """The first eigenvectors of a small dense graph's symmetric Laplacian."""
    scale = np.maximum(weights.sum(axis=1), 1e-30) ** -0.5
    return top_eigenvectors(weights * scale * scale[:, None], count)[1]


def qr_rotation(vectors: Matrix) -> Matrix:
    """The rotation of the basis towards k well-spread rows."""
    pivots = linalg.qr(vectors.T, mode="r", pivoting=True, check_finite=False)[1]
    left, _, right = np.linalg.svd(vectors[pivots[: vectors.shape[1]]].T)
    return left @ right


def pivoted_qr(vectors: Matrix) -> Labels:
    """Damle, Minden and Ying: each row's largest entry after `qr_rotation`."""
    return np.abs(vectors @ qr_rotation(vectors)).argmax(axis=1)


def qr_then_lloyd(vectors: Matrix, mass: Array | None = None) -> Labels:
    """Pivoted QR as the one start of k-means on rows of unit length. May find fewer than k."""
    directions = unit_rows(vectors)
    if len(vectors) > _FITTED_ROWS:
        # Long rows mark small clusters, so the sample keeps all of the longest.
        rows = np.argsort(-np.abs(vectors).max(axis=1))
        rows = np.union1d(rows[:2000], np.arange(0, len(rows), 1 + len(rows) // 40_000))
        labels = qr_then_lloyd(vectors[rows], None if mass is None else mass[rows])
        centres = means(directions[rows], labels, labels.max() + 1)
        return compact(Search(centres).query(directions)[1][:, 0])
    labels = compact(pivoted_qr(vectors))
    centres = means(directions, labels, labels.max() + 1, mass)
    return compact(lloyd(directions, centres, mass, steps=30, tolerance=1e-4).labels)


def discretize(vectors: Matrix, rng: np.random.Generator) -> Labels:
    """Yu and Shi: alternate between the nearest indicator matrix and the rotation towards it."""
    directions, k = unit_rows(vectors), vectors.shape[1]
    chosen = [int(rng.integers(len(vectors)))]
    overlap = np.zeros(len(vectors))
    for _ in range(k - 1):
        overlap += np.abs(directions @ directions[chosen[-1]])
        chosen.append(int(overlap.argmin()))
    rotation, fit = directions[chosen].T, 0.0
    for _ in range(100):
        labels = (directions @ rotation).argmax(axis=1)
        left, singular, right = np.linalg.svd(membership(labels, k).T @ directions)
        if singular.sum() <= fit * (1 + 1e-9):
            break
        rotation, fit = right.T @ left.T, singular.sum()
    return labels


def fiedler_sign(vectors: Matrix) -> Labels:
    """The sign of the second eigenvector; of two components, whose vectors have one sign each,
    the second's support."""
    return (vectors[:, 1] > 1e-12 * np.abs(vectors[:, 1]).max()).astype(int)


def split_until(labels: Labels, k: int, points: Matrix) -> Labels:
    """Split the most scattered clusters along their main axes until there are k, if possible."""
    labels = compact(labels)
    while (count := int(labels.max()) + 1) < k:
        offsets = points - means(points, labels, count)[labels]
        scatter = squared_norms(offsets)
        rows = np.flatnonzero(labels == np.bincount(labels, scatter).argmax())
        side = offsets[rows] @ offsets[rows[scatter[rows].argmax()]] > 0
        if side.all() or not side.any():
            break
        labels[rows[side]] = count
    return labels


def round_vectors(
    vectors: Matrix, assign: str, normalise: bool, mass: Array, rng: np.random.Generator
) -> Labels:
    """As many clusters as there are vectors, if their rows allow."""
    k = vectors.shape[1]
    if assign == "sign":
        labels = fiedler_sign(vectors)
    elif assign == "qr":
        labels = pivoted_qr(vectors)
    elif assign == "discretize":
        labels = discretize(vectors, rng)
    elif assign == "kmeans":
        labels = k_centres(unit_rows(vectors) if normalise else vectors, k, 10, rng).labels
    else:
        labels = qr_then_lloyd(vectors, mass)
    return split_until(labels, k, vectors)
