"""Approximate inverses for meshes and chains: a factorisation, or multigrid above one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from spectral_cli.arrays import Array, Matrix, Sparse, entry_rows, from_rows, row_sums, with_values
from spectral_cli.embedding.operator import Operator

_SHIFT = 1e-11  # makes a Laplacian definite, and lies below the λ₂ of a chain of 500,000 nodes


def factorised(matrix: Any) -> Callable[[Matrix], Matrix]:
    size = matrix.shape[0]
    if not sparse.issparse(matrix):
        shifted = matrix.copy()
        shifted[np.diag_indices(size)] += 1e-9
        factor = linalg.cho_factor(shifted.T, overwrite_a=True, check_finite=False)
        return lambda residual: linalg.cho_solve(factor, residual, check_finite=False)
    shifted = (matrix + _SHIFT * sparse.eye_array(size)).tocsc()
    shifted.indices, shifted.indptr = (a.astype(np.intc) for a in (shifted.indices, shifted.indptr))
    options = {"SymmetricMode": True}
    return splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options).solve


@dataclass(frozen=True)
class _Level:
    operator: Operator
    step: Matrix  # damped Jacobi
    up: Operator
    down: Operator


class Multigrid:
    """Smoothed aggregation (Vaněk, Mandel and Brezina), for many vectors at once."""

    def __init__(self, matrix: Sparse, null: Array, direct: Callable[[Sparse], bool]) -> None:
        """`null` is the smooth vector; coarsening stops at a matrix that is `direct`ly solvable."""
        self.levels: list[_Level] = []
        while not direct(matrix):
            groups = _aggregates(matrix)
            count = int(groups.max()) + 1
            if count > 0.7 * len(groups):
                break
            lengths = np.sqrt(np.bincount(groups, null**2))
            plain = from_rows(groups[:, None], (null / lengths[groups])[:, None], count)
            step = 4 / 3 / np.maximum(row_sums(abs(matrix)), 1e-300)
            smoothing = matrix @ plain
            up = plain - with_values(smoothing, smoothing.data * step[entry_rows(smoothing)])
            down = up.T.tocsr()
            self.levels.append(
                _Level(Operator(matrix), step[:, None], Operator(up), Operator(down))
            )
            matrix, null = down @ (matrix @ up), lengths
        self.coarsest = matrix
        self.solve_coarsest = factorised(matrix)

    def prolong(self, vectors: Matrix) -> Matrix:
        for level in reversed(self.levels):
            vectors = level.up @ vectors
        return vectors

    def cycle(self, target: Matrix, depth: int = 0) -> Matrix:
        if depth == len(self.levels):
            return self.solve_coarsest(target)
        level = self.levels[depth]
        guess = level.step * target
        left = level.operator.apply(guess, lambda rows, product: target[rows] - product)
        coarse = self.cycle(level.down @ left, depth + 1)
        better = level.up.apply(coarse, lambda rows, product: guess[rows] + product)
        return level.operator.apply(
            better, lambda rows, product: better[rows] + level.step[rows] * (target[rows] - product)
        )


def _aggregates(matrix: Sparse) -> Array:
    """Small groups of strongly joined nodes."""
    from pyamg.aggregation import standard_aggregation

    rows = entry_rows(matrix)
    pull = np.where(rows == matrix.indices, 0, np.abs(matrix.data))
    strongest = np.zeros(matrix.shape[0])
    np.maximum.at(strongest, rows, pull)
    strong = pull > 0.25 * np.sqrt(strongest[rows] * strongest[matrix.indices])
    pattern = sparse.csr_matrix(  # pyamg 5.2 takes no sparse arrays
        (strong.astype(np.float32), matrix.indices.astype(np.intc), matrix.indptr.astype(np.intc)),
        shape=matrix.shape,
    )
    pattern.eliminate_zeros()
    members = sparse.csr_array(standard_aggregation(pattern)[0])
    grouped = np.diff(members.indptr) > 0
    groups = np.cumsum(~grouped) - 1 + (members.shape[1] if members.nnz else 0)
    groups[grouped] = members.indices
    return groups
