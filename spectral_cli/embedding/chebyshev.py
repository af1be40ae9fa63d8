"""Chebyshev filters, which damp the upper spectrum: the preconditioner for small worlds."""

import math
from typing import Any

import numpy as np

from spectral_cli.arrays import Array, Matrix
from spectral_cli.embedding.operator import Operator

_SPECTRUM_END = 2.0  # every operator is scaled so that its eigenvalues lie in [0, 2]
_PROBE_STEPS = 16
_MOST_DEGREE = 30


class Chebyshev:
    def __init__(self, matrix: Any, rng: np.random.Generator) -> None:
        self.operator = Operator(matrix.astype(np.float32))
        self._values, self._shares, slack = _probe(self.operator, rng)
        self.end = min(_SPECTRUM_END, self._values[-1] + slack + 0.02)

    def smooth(self, noise: Matrix) -> Matrix:
        """A start: random vectors rid of all but the lowest eigenvectors, as far as float32 can."""
        rows, width = noise.shape
        above = np.searchsorted(np.cumsum(self._shares), 3 * width / rows) + 1
        edge = self._values[min(above, len(self._values) - 1)]
        return self._filter(noise, np.full(width, edge), edge, 1e4 * math.sqrt(rows))

    def precondition(self, residual: Matrix, values: Array, edge: float) -> Matrix:
        return self._filter(residual, values, edge, 3e4)

    def _filter(self, residual: Matrix, values: Array, edge: float, gain: float) -> Matrix:
        """The change that damping all above `edge` would make to vectors with these residuals.

        Computing the change from the residual keeps float32 accurate however small that gets.
        The lowest eigenvector grows by `gain`; any more, and it would drown the others.
        """
        edge = min(max(edge, 1e-4), 0.95 * self.end)
        middle, half = (self.end + edge) / 2, (self.end - edge) / 2
        degree = int(np.clip(round(math.log(gain) / math.acosh(middle / half)), 4, _MOST_DEGREE))
        angles = np.arccosh(np.maximum((middle - values) / half, 1))
        sizes = np.abs(residual[:: 1 + len(residual) // 500]).max(axis=0, initial=1e-30)
        source = np.divide(residual, sizes, dtype=np.float32)

        def recur(old: Matrix, new: Matrix, growth: Array) -> Matrix:
            def finish(rows: slice, product: Matrix) -> Matrix:
                product -= np.float32(middle) * new[rows]
                product *= np.float32(-2 / half)
                product -= old[rows]
                product += growth * source[rows]
                return product

            return self.operator.apply(new, finish)

        previous, current = np.zeros_like(source), source
        for order in range(1, degree):
            growth = (2 * np.cosh(order * angles)).astype(np.float32)
            previous, current = current, recur(previous, current, growth)
        return current


def _probe(operator: Operator, rng: np.random.Generator) -> tuple[Array, Array, float]:
    """A few Lanczos steps: points across the spectrum, the share of eigenvalues near each, and
    how far beyond the last one the spectrum may reach."""
    current = rng.standard_normal((operator.rows, 1), np.float32)
    current /= np.linalg.norm(current)
    diagonal: list[float] = []
    previous, beside = current, [0.0]
    while len(diagonal) < _PROBE_STEPS and (not diagonal or beside[-1] > 1e-5):
        image = operator @ current - np.float32(beside[-1]) * previous
        diagonal.append(float(np.vdot(image, current)))
        image -= np.float32(diagonal[-1]) * current
        beside.append(float(np.linalg.norm(image)))
        previous, current = current, image / np.float32(beside[-1] + 1e-30)
    values, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(beside[1:-1], -1))
    return values, vectors[0] ** 2, beside[-1] * abs(vectors[-1, -1])
