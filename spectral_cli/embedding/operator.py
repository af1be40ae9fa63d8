"""A matrix that multiplies blocks of vectors on all threads."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from spectral_cli import parallel
from spectral_cli.arrays import Matrix
from spectral_cli.sparse_rows import rows_of

_STRIP_ENTRIES = 200_000
_STRIP_ROWS = 16_384


class Operator:
    """A sparse or dense matrix, cut into strips of rows that do not depend on the thread count."""

    def __init__(self, matrix: Any) -> None:
        self.rows, self.dtype = matrix.shape[0], matrix.dtype
        entries = matrix.nnz if sparse.issparse(matrix) else matrix.size // 10
        step = min(_STRIP_ROWS, max(64, self.rows * _STRIP_ENTRIES // max(entries, 1)))
        spans = [slice(at, min(at + step, self.rows)) for at in range(0, self.rows, step)]
        self._strips = [
            (span, rows_of(matrix, span) if sparse.issparse(matrix) else matrix[span])
            for span in spans
        ]

    def apply(self, vectors: Matrix, finish: Callable[[slice, Matrix], Matrix]) -> Matrix:
        """The product, with `finish` applied to each strip of it while that is in the cache."""
        vectors = np.ascontiguousarray(vectors, self.dtype)
        result = np.empty((self.rows, vectors.shape[1]), self.dtype)

        def multiply(strip: tuple[slice, Any]) -> None:
            result[strip[0]] = finish(strip[0], strip[1] @ vectors)

        parallel.each(multiply, self._strips)
        return result

    def __matmul__(self, vectors: Matrix) -> Matrix:
        return self.apply(vectors, lambda _, product: product)
