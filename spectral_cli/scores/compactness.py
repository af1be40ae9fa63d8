"""How tight clusters are in the features. All three measures favour round clusters."""

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Array, Labels, Matrix, membership
from spectral_cli.geometry.nearest import distances

SILHOUETTE_ROWS = 4000  # it needs all their distances


def deviations(points: Matrix, labels: Labels, medians: Matrix) -> Matrix:
    """Sums over rows, which add up across blocks. Each cluster's row holds its size, Σ‖x − m‖₁,
    Σ‖x − m‖², and Σ(x − m), where m is its coordinate-wise median."""
    k = len(medians)

    def sums(rows: slice) -> Matrix:
        inside = labels[rows] >= 0
        own = labels[rows][inside]
        offsets = points[rows][inside].astype(float) - medians[own]
        parts = [np.ones(len(own)), np.abs(offsets).sum(axis=1), (offsets**2).sum(axis=1), offsets]
        return membership(own, k).T @ np.column_stack(parts)

    return np.sum(parallel.each_range(sums, len(points), 2**17 // points.shape[1]), axis=0)


def wcss(totals: Matrix) -> float:
    """Σⱼ Σ_{x∈Sⱼ} ‖x − μⱼ‖², moved from the medians to the means by the parallel-axis rule."""
    shift = (totals[:, 3:] ** 2).sum(axis=1) / np.maximum(totals[:, 0], 1)
    return max(0.0, float((totals[:, 2] - shift).sum()))


def wcmd(totals: Matrix) -> float:
    """Σⱼ Σ_{x∈Sⱼ} ‖x − mⱼ‖₁. The median minimises the inner sum, as the mean does for WCSS."""
    return float(totals[:, 1].sum())


def silhouettes(points: Matrix, labellings: list[Labels]) -> list[float | None]:
    """Rousseeuw's mean silhouette of each labelling, from one pass over the distances."""
    points = points.astype(float)
    members = [np.eye(int(labels.max()) + 2)[labels][:, :-1] for labels in labellings]
    stacked = np.hstack(members)

    def totals_of(rows: slice) -> Matrix:
        apart = distances(points[rows], points)
        apart[np.arange(len(apart)), np.arange(len(points))[rows]] = 0
        return apart @ stacked

    totals = np.vstack(parallel.each_range(totals_of, len(points), 128))
    ends = np.cumsum([member.shape[1] for member in members])[:-1]
    return [
        _silhouette(sums[labels >= 0], labels[labels >= 0], member.sum(axis=0))
        for sums, labels, member in zip(np.hsplit(totals, ends), labellings, members, strict=True)
    ]


def _silhouette(totals: Matrix, labels: Labels, sizes: Array) -> float | None:
    if np.count_nonzero(sizes) < 2:
        return None
    rows = np.arange(len(labels))
    inside = totals[rows, labels] / np.maximum(sizes[labels] - 1, 1)
    others = np.where(sizes > 0, totals / np.maximum(sizes, 1), np.inf)
    others[rows, labels] = np.inf
    outside = others.min(axis=1)
    scores = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-300)
    return float(np.where(sizes[labels] > 1, scores, 0).mean())
