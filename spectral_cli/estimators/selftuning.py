"""Self-tuning spectral clustering (Zelnik-Manor and Perona, 2004)."""

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Matrix, distinct_rows, squared_norms
from spectral_cli.embedding.rounding import leading_vectors, qr_rotation
from spectral_cli.estimators.estimate import Estimate
from spectral_cli.geometry.space import Space
from spectral_cli.graph.proximity import Points
from spectral_cli.graph.textbook import textbook_matrix
from spectral_cli.options import GraphOptions

_STEPS = 60


def self_tuning(points: Matrix, max_k: int) -> Estimate:
    """The largest C whose rotated eigenvectors score within 0.001 of the best."""
    points = points[distinct_rows(points)[0]]  # copies would make a row's own scale zero
    if min(max_k, len(points) - 1) < 2:
        return Estimate(1, "too few rows to compare", "alignment", {})
    weights = textbook_matrix(Points(Space(), points), GraphOptions("full", kernel="local"))[0]
    vectors = leading_vectors(weights.toarray(), min(max_k, len(points) - 1))
    counts = range(2, vectors.shape[1] + 1)
    scores = parallel.each(lambda count: alignment(vectors[:, :count]), counts)
    curve = dict(zip(counts, scores, strict=True))
    k = max(count for count, score in curve.items() if score >= max(scores) - 0.001)
    return Estimate(k, f"alignment {curve[k]:.3f}", "alignment", curve)


def alignment(vectors: Matrix) -> float:
    """1 − (J/n − 1)/C at the rotation Z that minimises J = Σᵢⱼ Zᵢⱼ² / maxⱼ Zᵢⱼ²."""
    rows, count = np.arange(len(vectors)), vectors.shape[1]
    lengths = np.sqrt(squared_norms(vectors))
    # A row that no vector reaches belongs to none of them, which costs the most.
    reached = (lengths > 1e-8)[:, None]
    turned = np.where(reached, vectors @ qr_rotation(vectors), 0) / (lengths[:, None] + 1e-300)

    def cost(candidate: Matrix) -> float:
        return float(np.mean(1 / np.maximum(np.square(candidate).max(axis=1), 1 / count)))

    best, pace = cost(turned), 0.25
    for _ in range(_STEPS):
        axis = np.abs(turned).argmax(axis=1)
        pull = np.zeros_like(turned)
        pull[rows, axis] = np.where(reached[:, 0], turned[rows, axis], np.inf) ** -3
        slope = turned.T @ pull / len(rows)
        left, _, right = np.linalg.svd(np.eye(count) + pace * (slope - slope.T))
        gain = best - cost(trial := turned @ (left @ right))
        if gain > 0:
            turned, best, pace = trial, best - gain, pace * 1.5
        else:
            pace /= 3
        if abs(gain) < 1e-6:
            break
    return 1 - (best - 1) / count
