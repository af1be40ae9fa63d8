"""The locally optimal block preconditioned conjugate gradient method (Knyazev, 2001).

A block method, so a repeated eigenvalue appears as often as it should.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Array, Matrix, squared_norms
from spectral_cli.embedding.operator import Operator

# From residuals, their Ritz values and the block's largest Ritz value, to search directions.
Preconditioner = Callable[[Matrix, Array, float], Matrix]
_ROWS = 2048
_SLACK = 30  # the most by which a residual may exceed the eigenvalues' tolerance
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
    space, direction = _Subspace(operator, start.shape[1], known), start
    for step in range(most_steps + 1):
        values, norms = space.advance(direction)
        limit = _limit(values, norms, wanted, tolerance)
        if (norms[:wanted] <= limit).all() or step == most_steps:
            # The image was carried along by recurrence; only a fresh product proves the result.
            norms = space.restart(values)
            if (norms[:wanted] <= limit).all() or step == most_steps:
                break
        active = np.flatnonzero(norms > limit / 2)
        residual = space.residual if len(active) == len(norms) else space.residual.take(active, 1)
        direction = precondition(residual, values[active], values[-1])
    converged = bool(norms[:wanted].max() <= max(limit, tolerance))
    return Pairs(values, space.vectors, np.sqrt(squared_norms(space.residual.T)), converged)


def _limit(values: Array, norms: Array, wanted: int, tolerance: float) -> float:
    """The residual at which the wanted eigenvalues are right to `tolerance`."""
    # Before a wide gap the error is at most the squared residuals over the gap (Kato and Temple).
    gap = min((values - norms)[wanted:], default=0) - values[wanted - 1]
    loose = min(math.sqrt(tolerance * max(gap, 0) / wanted), _SLACK * tolerance)
    # Tiny eigenvalues, as of a mesh, lie closer together than any absolute tolerance.
    return max(_FLOOR, min(max(tolerance, loose), 0.03 * values[wanted - 1]))


class _Subspace:
    """The columns [vectors, their last change, new directions] and their images, kept in place."""

    def __init__(self, operator: Operator, width: int, known: Matrix) -> None:
        self.operator, self.width, self.known = operator, width, known
        self.basis, self.image = (np.zeros((operator.rows, 3 * width)) for _ in range(2))
        self.residual = np.empty((operator.rows, width))
        self._used = 0  # columns before the new directions

    @property
    def vectors(self) -> Matrix:
        return self.basis[:, : self.width].copy()

    def _summed(self, function: Callable[[slice], Matrix]) -> Matrix:
        return np.sum(parallel.each_range(function, len(self.basis), _ROWS), axis=0)

    def advance(self, direction: Matrix) -> tuple[Array, Array]:
        """Take the best vectors in the enlarged space; their values and residual norms."""
        direction, width, used = self._deflated(direction), self.width, self._used
        pushed, end = self.operator @ direction, used + direction.shape[1]

        def products(rows: slice) -> Matrix:
            span, image = self.basis[rows, :end], self.image[rows, :end]
            span[:, used:], image[:, used:] = direction[rows], pushed[rows]
            return np.array([span.T @ span, span.T @ image])

        overlap, energy = self._summed(products)
        values, mixing = _rayleigh_ritz(overlap, energy, width)
        if used:
            mixing = np.hstack([mixing, mixing])
            mixing[:width, width:] = 0
        self._used = mixing.shape[1]

        def mix(rows: slice) -> Matrix:
            for block in (self.basis, self.image):
                block[rows, : self._used] = block[rows, :end] @ mixing
            return self._residual_sums(rows, values)

        return values, _norms(self._summed(mix))

    def restart(self, values: Array) -> Array:
        self.image[:, : self.width], self._used = self.operator @ self.vectors, self.width
        return _norms(self._summed(lambda rows: self._residual_sums(rows, values)))

    def _residual_sums(self, rows: slice, values: Array) -> Matrix:
        part = np.multiply(self.basis[rows, : self.width], -values, out=self.residual[rows])
        part += self.image[rows, : self.width]
        return np.vstack([squared_norms(part.T), self.known[rows].T @ part])

    def _deflated(self, vectors: Matrix) -> Matrix:
        vectors, known = np.ascontiguousarray(vectors, np.float64), self.known
        if known.shape[1]:
            overlap = self._summed(lambda rows: known[rows].T @ vectors[rows])

            def remove(rows: slice) -> None:
                vectors[rows] -= np.dot(known[rows], overlap)

            parallel.each_range(remove, len(known), _ROWS)
        return vectors


def _norms(sums: Matrix) -> Array:
    """Without the part along the known vectors, which is their error and cannot shrink."""
    return np.sqrt(np.maximum(sums[0] - squared_norms(sums[1:].T), 0))


def _rayleigh_ritz(overlap: Matrix, energy: Matrix, size: int) -> tuple[Array, Matrix]:
    scale = np.maximum(overlap.diagonal(), 1e-300) ** -0.5
    weights, axes = np.linalg.eigh(overlap * scale * scale[:, None])
    # The rest would only amplify rounding errors.
    independent = weights >= min(1e-10 * weights[-1], weights[-size])
    whiten = scale[:, None] * axes[:, independent] / np.sqrt(weights[independent].clip(1e-16))
    values, mixing = np.linalg.eigh(whiten.T @ ((energy + energy.T) / 2) @ whiten)
    return values[:size], whiten @ mixing[:, :size]
