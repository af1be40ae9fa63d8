"""The Laplacians of a graph, and the embedding that their eigenvectors give."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spectral_cli.arrays import (
    Array,
    Matrix,
    Sparse,
    entry_rows,
    generator,
    row_sums,
    with_values,
)
from spectral_cli.embedding.solver import MESH_DIMENSION, Problem, smallest_pairs
from spectral_cli.graph import topology
from spectral_cli.graph.graph import Graph
from spectral_cli.options import EmbedOptions

NETWORK_REGULARISATION = 0.3  # of the mean degree
_NEGLIGIBLE = 1e-13  # the most by which dropped weights move an eigenvalue of the scaled matrix


@dataclass(frozen=True)
class Spectrum:
    values: Array  # of the Laplacian, ascending; of the affinity, descending
    vectors: Matrix  # nodes × values, in columns of unit length
    residuals: Array


@dataclass(frozen=True)
class Embedding:
    laplacian: str
    tau: float
    max_k: int
    spectrum: Spectrum


def embed(graph: Graph, options: EmbedOptions, max_k: int, with_gap: bool, seed: int) -> Embedding:
    """`max_k` eigenpairs and, `with_gap`, one more to show the gap after them."""
    dimension = topology.dimension(graph.weights)
    tau = _regularisation(graph, dimension) if options.regularize is None else options.regularize
    counts = [max_k, max_k + 1] if with_gap else [max_k]
    found = spectrum(graph.weights, options.laplacian, tau, counts, options.tol, dimension, seed)
    return Embedding(options.laplacian, tau, max_k, found)


def _regularisation(graph: Graph, dimension: float) -> float:
    """What to add to each degree of a sparse small world, so that dangling trees get no
    eigenvector. Meshes, chains and dense affinities have none, and would only be distorted."""
    nodes, weights = len(graph.mass), graph.weights
    if graph.route != "given" or weights.nnz > nodes**2 / 2 or dimension <= MESH_DIMENSION:
        return 0.0
    return NETWORK_REGULARISATION * float(weights.data.sum(dtype=np.float64)) / nodes


def spectrum(
    weights: Sparse,
    laplacian: str,
    tau: float,
    counts: list[int],
    tolerance: float,
    dimension: float,
    seed: int,
) -> Spectrum:
    """With D the degrees plus τ, the first eigenpairs of I − D^-½ W D^-½ (symmetric),
    I − D⁻¹W (random-walk), D − W (unnormalized) or W (affinity), found `counts` at a time."""
    nodes = weights.shape[0]
    weights = with_values(weights, weights.data.astype(np.float64, copy=False))
    degrees = row_sums(weights) + tau
    normalised = laplacian in ("symmetric", "random-walk")
    null = np.sqrt(np.where(degrees > 0, degrees, 1)) if normalised else np.ones(nodes)
    scale = 1.0 if normalised else float(degrees.max())
    known = np.empty((nodes, 0))
    if not tau and laplacian != "affinity":
        known = null_vectors(topology.components(weights), null, counts[-1])
    if weights.nnz > nodes**2 / 4:
        least = null.min() ** 2 if normalised else scale
        heavy = weights.data > _NEGLIGIBLE * least / nodes
        # A narrow kernel is sparse but for weights that are lost in round-off, and like a mesh.
        if np.count_nonzero(heavy) <= weights.nnz / 2:
            weights, dimension = _only(weights, heavy), min(dimension, MESH_DIMENSION)
    if normalised:
        diagonal = (degrees > 0).astype(float)
        links = weights.data / null[entry_rows(weights)] / null[weights.indices]
    else:
        diagonal = np.ones(nodes) if laplacian == "affinity" else degrees / scale
        links = weights.data / scale
    matrix = (sparse.diags_array(diagonal, format="csr") - with_values(weights, links)).tocsr()
    del links

    limit = float(np.clip(tolerance / scale, 1e-11, tolerance))
    problem = Problem(matrix, null, known, dimension, limit)
    pairs = smallest_pairs(problem, counts, generator(seed, "embedding"))

    values = scale * (1 - pairs.values if laplacian == "affinity" else pairs.values.clip(0))
    vectors = pairs.vectors / null[:, None] if laplacian == "random-walk" else pairs.vectors
    signs = np.where(vectors.max(axis=0) >= -vectors.min(axis=0), 1, -1)
    vectors = vectors * (signs / np.sqrt(np.einsum("ij,ij->j", vectors, vectors)))
    return Spectrum(values, vectors, scale * pairs.residuals)


def _only(weights: Sparse, entries: Array) -> Sparse:
    kept = np.flatnonzero(entries)
    starts = np.searchsorted(kept, weights.indptr).astype(weights.indptr.dtype)
    return sparse.csr_array((weights.data[kept], weights.indices[kept], starts), weights.shape)


def null_vectors(component: Array, null: Array, most: int) -> Matrix:
    """An exact null vector for each of the first `most` components."""
    vectors = np.zeros((len(null), min(most, int(component.max()) + 1)))
    inside = np.flatnonzero(component < most)
    lengths = np.sqrt(np.bincount(component, null**2))
    vectors[inside, component[inside]] = null[inside] / lengths[component[inside]]
    return vectors


def row_spectrum(graph: Graph, embedding: Embedding) -> Spectrum:
    """The spectrum over the fitted rows of a graph whose nodes are rows."""
    own = embedding.spectrum
    if len(graph.node_of_row) == len(graph.mass):
        return Spectrum(own.values, own.vectors[graph.node_of_row], own.residuals)
    vectors = own.vectors[graph.node_of_row]
    if graph.whole is None:
        return Spectrum(own.values, vectors / np.linalg.norm(vectors, axis=0), own.residuals)
    # A textbook graph includes its islands, and its Laplacian has a zero for each.
    outside = np.flatnonzero(graph.island_of_row >= 0)
    vectors[outside] = 0
    if embedding.tau or embedding.laplacian == "affinity":
        return Spectrum(own.values, vectors, own.residuals)
    degrees, count = row_sums(graph.whole)[outside], len(own.values)
    null = np.sqrt(np.where((degrees > 0) & (embedding.laplacian == "symmetric"), degrees, 1))
    islands = null_vectors(graph.island_of_row[outside], null, count)
    extra = np.zeros((len(vectors), islands.shape[1]))
    extra[outside] = islands
    zeros = np.zeros(islands.shape[1])
    order = np.argsort(np.r_[own.values, zeros], kind="stable")[: embedding.max_k + 1]
    return Spectrum(
        np.r_[own.values, zeros][order],
        np.hstack([vectors, extra])[:, order],
        np.r_[own.residuals, zeros][order],
    )
