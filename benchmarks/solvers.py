"""CPU seconds of our eigensolver beside scipy's, for ten eigenpairs of a normalised Laplacian.

In brackets is the worst error of an eigenvalue, as a share of the tenth. Skipping one of a
repeated eigenvalue shows there. A solver is stopped after `MOST_SECONDS`.
"""

import functools
import multiprocessing
import time
import warnings
from collections.abc import Callable, Iterator

import numpy as np
import pyamg
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import eigsh, lobpcg
from sklearn.neighbors import kneighbors_graph

from benchmarks import harness, inputs
from spectral_cli.embedding.spectrum import spectrum
from spectral_cli.graph import topology

PAIRS, TOLERANCE, MOST_SECONDS = 10, 1e-5, 20
_SHIFT = 1e-10  # makes the Laplacian definite


def grid(*sides: int) -> sparse.csr_array:
    lines = [sparse.diags_array([np.ones(side - 1)] * 2, offsets=[-1, 1]) for side in sides]
    return sparse.csr_array(functools.reduce(sparse.kronsum, lines))


def neighbours(points: NDArray) -> sparse.csr_array:
    near = kneighbors_graph(points, 10)
    return sparse.csr_array(near + near.T)


def small_world(rng: np.random.Generator, nodes: int) -> sparse.csr_array:
    ends = inputs.communities(rng, nodes)[0].to_numpy(np.int32)
    one_way = sparse.csr_array((np.ones(len(ends)), tuple(ends.T)), shape=(nodes, nodes))
    return one_way + one_way.T


GRAPHS = {
    "mesh, 300 x 300": lambda _: grid(300, 300),
    "large mesh, 600 x 600": lambda _: grid(600, 600),
    "lattice, 7 x 7 x 7 x 7 x 7": lambda _: grid(7, 7, 7, 7, 7),
    "chain, 50,000": lambda _: grid(50_000, 1),
    "neighbours, 50,000 x 2": lambda rng: neighbours(inputs.rings(rng, 50_000)[0]),
    "neighbours, 20,000 x 50": lambda rng: neighbours(inputs.sheets(rng, 20_000)[0]),
    "small world, 50,000": lambda rng: small_world(rng, 50_000),
}


def laplacian(weights: sparse.csr_array) -> sparse.csr_matrix:
    scale = sparse.diags_array(weights.sum(axis=1) ** -0.5)
    return sparse.csr_matrix(sparse.eye(weights.shape[0]) - scale @ weights @ scale)


def ours(weights: sparse.csr_array, tolerance: float = TOLERANCE) -> NDArray:
    dimension = topology.dimension(weights)
    return spectrum(weights, "symmetric", 0, [PAIRS], tolerance, dimension, 0).values


def lanczos(weights: sparse.csr_array, _tolerance: float) -> NDArray:
    return (
        eigsh(laplacian(weights) + sparse.eye(weights.shape[0]), PAIRS, which="SA", tol=TOLERANCE)[
            0
        ]
        - 1
    )


def shift_invert(weights: sparse.csr_array, _tolerance: float) -> NDArray:
    return eigsh(laplacian(weights).tocsc(), PAIRS, sigma=-_SHIFT, tol=TOLERANCE)[0]


def multigrid(weights: sparse.csr_array, tolerance: float) -> NDArray:
    matrix, null = laplacian(weights), np.sqrt(weights.sum(axis=1))
    levels = pyamg.smoothed_aggregation_solver(matrix + _SHIFT * sparse.eye(len(null)), null)
    start = np.c_[null, np.random.default_rng(0).normal(size=(len(null), PAIRS - 1))]
    inverse = levels.aspreconditioner()
    return lobpcg(matrix, start, M=inverse, tol=tolerance, maxiter=500, largest=False)[0]


def unaided(weights: sparse.csr_array, tolerance: float) -> NDArray:
    start = np.random.default_rng(0).normal(size=(weights.shape[0], PAIRS))
    return lobpcg(laplacian(weights), start, tol=tolerance, maxiter=2000, largest=False)[0]


def timed(solve: Callable[..., NDArray], *arguments: object) -> tuple[float, NDArray]:
    warnings.simplefilter("ignore")
    started = time.process_time()
    values = np.sort(solve(*arguments))
    return time.process_time() - started, values


def cell(solve: Callable[..., NDArray], arguments: tuple[object, ...], exact: NDArray) -> str:
    with multiprocessing.Pool(1) as pool:
        try:
            seconds, values = pool.apply_async(timed, (solve, *arguments)).get(MOST_SECONDS)
        except multiprocessing.TimeoutError:
            return "stopped"
    return f"{seconds:.2f} ({np.abs(values - exact).max() / exact[-1]:.0e})"


def rows(only: str) -> Iterator[list[object]]:
    for name in (name for name in GRAPHS if only in name):
        weights = GRAPHS[name](np.random.default_rng(0))
        exact = ours(weights, TOLERANCE / 100)
        # As in our solver, a residual must also be small beside the eigenvalues themselves.
        arguments = weights, min(TOLERANCE, 0.03 * exact[-1])
        solvers = ours, lanczos, shift_invert, unaided, multigrid
        yield [name, *(cell(solve, arguments, exact) for solve in solvers)]


if __name__ == "__main__":
    headers = ["Graph", "Ours", "eigsh", "eigsh, shift-invert", "lobpcg", "lobpcg with pyamg"]
    harness.print_table(headers, rows(harness.options(__doc__).only))
