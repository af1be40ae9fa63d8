"""The smallest eigenpairs of a symmetric matrix with eigenvalues in [0, 2]."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph

from spectral_cli import resources
from spectral_cli.arrays import Array, Matrix, Sparse
from spectral_cli.embedding.chebyshev import Chebyshev
from spectral_cli.embedding.lobpcg import Pairs, Preconditioner, lobpcg
from spectral_cli.embedding.multigrid import Multigrid, factorised
from spectral_cli.embedding.operator import Operator
from spectral_cli.errors import InputError

DENSE_NODES = 500
MESH_DIMENSION = 3.5  # up to here a graph has tiny gaps, and coarsens or factorises well
_MOST_STEPS = 150
_CACHED_NODES = 30_000
_LAST_RESORT_NODES = 8000  # a dense solve of this size takes about a minute


@dataclass(frozen=True)
class Problem:
    matrix: Sparse
    null: Array  # the smoothest vector
    known: Matrix  # exact null vectors, as columns
    dimension: float
    tolerance: float


def smallest_pairs(problem: Problem, counts: list[int], rng: np.random.Generator) -> Pairs:
    """The first eigenpairs, found up to each of `counts` in turn."""
    matrix, size, back = problem.matrix, len(problem.null), None
    if problem.dimension <= MESH_DIMENSION and size > _CACHED_NODES and _is_scattered(matrix):
        order = csgraph.reverse_cuthill_mckee(matrix, symmetric_mode=True)
        matrix, back = matrix[order], np.argsort(order).astype(matrix.indices.dtype)
        matrix = sparse.csr_array((matrix.data, back[matrix.indices], matrix.indptr), matrix.shape)
        problem = replace(
            problem, matrix=matrix, null=problem.null[order], known=problem.known[order]
        )
    solver = _Solver(problem, rng)
    for count in counts:
        pairs = solver.smallest(min(count, size))
    return pairs if back is None else replace(pairs, vectors=pairs.vectors[back])


def _is_scattered(matrix: Sparse) -> bool:
    """Whether neighbours lie far apart in memory, where each costs a product a cache miss."""
    rows = np.arange(0, matrix.shape[0] - 1, 101)
    firsts = matrix.indices.take(matrix.indptr[rows], mode="clip")
    return bool(np.median(np.abs(firsts - rows)) > matrix.shape[0] / 20)


class _Solver:
    """Finds eigenpairs in ascending order; asking for more never changes those already found."""

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        matrix, known = problem.matrix, problem.known
        self.size, self.null, self.dimension = matrix.shape[0], problem.null, problem.dimension
        self.matrix: Any = matrix.toarray() if matrix.nnz > self.size**2 / 4 else matrix
        self.tolerance, self.rng = problem.tolerance, rng
        self.found = Pairs(np.zeros(known.shape[1]), known, np.zeros(known.shape[1]))
        self._spare = np.empty((self.size, 0))

    def smallest(self, count: int) -> Pairs:
        if (wanted := count - len(self.found.values)) > 0:
            more = self._solve(wanted)
            self._spare = more.vectors[:, wanted:]
            self.found = Pairs(
                np.r_[self.found.values, more.values[:wanted]],
                np.hstack([self.found.vectors, more.vectors[:, :wanted]]),
                np.r_[self.found.residuals, more.residuals[:wanted]],
            )
        return self.found

    def _solve(self, wanted: int) -> Pairs:
        width = wanted + max(3, wanted // 5)
        if self.size <= max(DENSE_NODES, 12 * (width + len(self.found.values))):
            return self._dense(wanted)
        resources.require(
            130.0 * self.size * width,
            f"Finding {wanted} eigenvectors of {self.size:,} nodes",
            "Ask for fewer with -k or --max-k.",
        )
        start = self._start(width)
        for precondition, steps in self._methods():
            pairs = lobpcg(
                self._operator,
                start,
                wanted,
                self.found.vectors,
                precondition,
                self.tolerance,
                steps,
            )
            if pairs.converged:
                return pairs
            start = pairs.vectors
        if self.size <= _LAST_RESORT_NODES:
            return self._dense(wanted)
        raise InputError(
            f"the eigensolver reached a residual of {pairs.residuals[:wanted].max():.1e}, not "
            f"{self.tolerance:.1e}. Raise --tol, lower --max-k, or use --laplacian symmetric."
        )

    def _dense(self, wanted: int) -> Pairs:
        resources.require(24.0 * self.size**2, f"Solving {self.size:,} nodes densely", "Lower -k.")
        matrix = self.matrix if isinstance(self.matrix, np.ndarray) else self.matrix.toarray()
        lifted = matrix + 4 * self.found.vectors @ self.found.vectors.T  # moves them to the far end
        if wanted > self.size / 10:
            values, vectors = (part[..., :wanted] for part in np.linalg.eigh(lifted))
        else:
            values, vectors = linalg.eigh(lifted, subset_by_index=(0, wanted - 1), driver="evx")
        return Pairs(values, vectors, np.linalg.norm(matrix @ vectors - vectors * values, axis=0))

    @cached_property
    def _operator(self) -> Operator:
        return Operator(self.matrix)

    @cached_property
    def _multigrid(self) -> Multigrid:
        entries = 600_000 if self.dimension < 2.4 else 60_000  # factors fill in with the dimension
        return Multigrid(self.matrix, self.null, lambda m: m.nnz <= entries or m.shape[0] <= 1500)

    @cached_property
    def _polynomial(self) -> Chebyshev:
        return Chebyshev(self.matrix, self.rng)

    @property
    def _is_mesh(self) -> bool:
        return self.dimension <= MESH_DIMENSION and not isinstance(self.matrix, np.ndarray)

    def _methods(self) -> list[tuple[Preconditioner, int]]:
        """Preconditioners to try in turn, each with the steps that it may take."""

        def multigrid(residual: Matrix, _values: Array, _edge: float) -> Matrix:
            return self._multigrid.cycle(residual)

        def polynomial(residual: Matrix, values: Array, edge: float) -> Matrix:
            return self._polynomial.precondition(residual, values, edge)

        def jacobi(residual: Matrix, _values: Array, _edge: float) -> Matrix:
            return residual / np.maximum(self.matrix.diagonal(), 1e-12)[:, None]

        if isinstance(self.matrix, np.ndarray):
            return [(jacobi, 8), (lambda residual, *_: self._factor(residual), 40)]
        if self._is_mesh:
            return [(multigrid, 40), (polynomial, _MOST_STEPS)]
        diagonal = self.matrix.diagonal()
        if diagonal.max() > 10 * np.median(diagonal):  # hubs stretch an unnormalised spectrum
            return [(jacobi, 4 * _MOST_STEPS), (polynomial, _MOST_STEPS)]
        return [(polynomial, _MOST_STEPS)]

    @cached_property
    def _factor(self) -> Any:
        return factorised(self.matrix)

    def _start(self, width: int) -> Matrix:
        spare = self._spare[:, :width]
        if self._is_mesh and not spare.size and self._multigrid.levels:
            coarse, skipped = self._multigrid.coarsest, len(self.found.values)
            size = coarse.shape[0]
            if size > 12 * (width + skipped):
                start, solve = (
                    self.rng.random((size, width + skipped)),
                    self._multigrid.solve_coarsest,
                )
                nothing = np.empty((size, 0))
                rough = lobpcg(
                    Operator(coarse), start, width, nothing, lambda r, *_: solve(r), 1e-3, 6
                )
                if rough.vectors.shape[1] == width + skipped:
                    return self._multigrid.prolong(rough.vectors[:, skipped:])
        fresh = self.rng.standard_normal((self.size, width - spare.shape[1]), np.float32)
        if fresh.size and not self._is_mesh and not isinstance(self.matrix, np.ndarray):
            fresh = self._polynomial.smooth(fresh)
        return np.hstack([spare, fresh])
