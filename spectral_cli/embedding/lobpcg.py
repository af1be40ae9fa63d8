"""The locally optimal block preconditioned conjugate gradient method (Knyazev, 2001).

A block method, so a repeated eigenvalue appears as often as it should.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Array, Matrix
from spectral_cli.embedding.operator import Operator

# From residuals, their Ritz values and the block's largest Ritz value, to search directions.
Preconditioner = Callable[[Matrix, Array, float], Matrix]
_ROWS = 4096
_FLOOR = 1e-12  # float64 cannot give smaller residuals of an operator of norm 2


@dataclass(frozen=True)
class Pairs:
    values: Array
    vectors: Matrix
    residuals: Array  # ‖Av − λv‖; an eigenvalue lies at most this far from λ
    converged: bool = True


def lobpcg(
    operator: Operator,
    start: Matrix,
    wanted: int,
    known: Matrix,
    precondition: Preconditioner,
    tolerance: float,
    most_steps: int,
) -> Pairs:
    """The smallest eigenpairs orthogonal to `known`; columns of `start` past `wanted` only help."""
    size = start.shape[1]
    basis = [_deflated(start, known)]
    images = [operator @ basis[0]]
    for step in range(most_steps + 1):
        values, mixing = _rayleigh_ritz(basis, images, size)
        (vectors, *momentum), (image, *pushed) = (_mix(b, mixing) for b in (basis, images))
        del basis, images
        residual, norms = _residual(vectors, image, values)
        # Tiny eigenvalues, as of a mesh, lie closer together than any absolute tolerance.
        limit = max(_FLOOR, min(tolerance, 0.03 * values[wanted - 1]))
        if (norms[:wanted] <= limit).all() or step == most_steps:
            # The image was carried along by recurrence; only a fresh product proves the result.
            image, momentum, pushed = operator @ vectors, [], []
            residual, norms = _residual(vectors, image, values)
            if (norms[:wanted] <= limit).all() or step == most_steps:
                break
        active = np.flatnonzero(norms > limit / 2)
        if len(active) < len(norms):
            residual = residual.take(active, axis=1)
            momentum, pushed = ([b.take(active, axis=1) for b in bs] for bs in (momentum, pushed))
        direction = _deflated(precondition(residual, values[active], values[-1]), known)
        basis, images = [vectors, direction, *momentum], [image, operator @ direction, *pushed]
    return Pairs(values, vectors, norms, bool((norms[:wanted] <= tolerance).all()))


def _summed(function: Callable[[slice], Matrix], rows: int) -> Matrix:
    return np.sum(parallel.each_range(function, rows, _ROWS), axis=0)


def _deflated(vectors: Matrix, known: Matrix) -> Matrix:
    vectors = np.ascontiguousarray(vectors, np.float64)
    if known.shape[1]:
        overlap = _summed(lambda rows: known[rows].T @ vectors[rows], len(known))

        def remove(rows: slice) -> None:
            vectors[rows] -= np.dot(known[rows], overlap)

        parallel.each_range(remove, len(known), _ROWS)
    return vectors


def _residual(vectors: Matrix, image: Matrix, values: Array) -> tuple[Matrix, Array]:
    residual = np.empty_like(vectors)

    def squares(rows: slice) -> Array:
        part = np.subtract(image[rows], vectors[rows] * values, out=residual[rows])
        return np.einsum("ij,ij->j", part, part)

    return residual, np.sqrt(_summed(squares, len(vectors)))


def _rayleigh_ritz(basis: list[Matrix], images: list[Matrix], size: int) -> tuple[Array, Matrix]:
    def products(rows: slice) -> Matrix:
        span, image = (np.hstack([block[rows] for block in part]) for part in (basis, images))
        return np.array([span.T @ span, span.T @ image])

    overlap, energy = _summed(products, len(basis[0]))
    scale = np.maximum(overlap.diagonal(), 1e-300) ** -0.5
    weights, axes = np.linalg.eigh(overlap * scale * scale[:, None])
    independent = weights > 1e-10 * weights[-1]  # the rest would only amplify rounding errors
    whiten = scale[:, None] * axes[:, independent] / np.sqrt(weights[independent])
    values, mixing = np.linalg.eigh(whiten.T @ ((energy + energy.T) / 2) @ whiten)
    return values[:size], whiten @ mixing[:, :size]


def _mix(blocks: list[Matrix], mixing: Matrix) -> list[Matrix]:
    """The new vectors and, after the first step, the part of them that is new."""
    total, width = blocks[0].shape
    results = [np.empty((total, mixing.shape[1])) for _ in blocks[:2]]

    def mix(rows: slice) -> None:
        np.matmul(blocks[0][rows], mixing[:width], out=results[0][rows])
        if blocks[1:]:
            fresh = np.hstack([block[rows] for block in blocks[1:]])
            results[0][rows] += np.matmul(fresh, mixing[width:], out=results[1][rows])

    parallel.each_range(mix, total, _ROWS)
    return results
