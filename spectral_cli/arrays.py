"""Array types, and the few array operations that every stage needs."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from spectral_cli import parallel

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = NDArray[Any]  # a row for each point
Labels: TypeAlias = NDArray[Any]  # whole numbers from 0; -1 is no label
Sparse: TypeAlias = sparse.csr_array


def generator(seed: int, purpose: str) -> np.random.Generator:
    """A stream of its own for each purpose, so that no stage depends on which others ran."""
    return np.random.default_rng([seed, *purpose.encode()])


def spread_sample(total: int, size: int, rng: np.random.Generator) -> Array:
    """Ascending positions, one from each of `size` equal stretches: sorted input is no bias."""
    if total <= size:
        return np.arange(total)
    edges = np.arange(size + 1) * total // size
    return rng.integers(edges[:-1], edges[1:])


def subsample(points: Matrix, size: int, rng: np.random.Generator) -> Matrix:
    return points if len(points) <= size else points[spread_sample(len(points), size, rng)]


def order_by_value(points: Matrix) -> Array:
    """The rows in their order along one fixed direction: the same however the file was sorted."""
    direction: Array = np.random.default_rng(0).standard_normal(points.shape[1:])
    step = 2**18 // max(len(direction), 1)
    along = parallel.each_range(lambda rows: points[rows] @ direction, len(points), step)
    return np.argsort(np.concatenate(along))


def compact(labels: Labels) -> Labels:
    """The same grouping, numbered without gaps."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def from_rows(columns: Array, values: Array, width: int) -> Sparse:
    """The sparse matrix whose i-th row holds `values[i]` at `columns[i]`."""
    rows, each = columns.shape
    index = np.int32 if rows * each < 2**31 else np.int64
    starts = np.arange(rows + 1, dtype=index) * each
    entries = (values.flatten(), columns.astype(index).ravel(), starts)
    return sparse.csr_array(entries, shape=(rows, width))


def membership(labels: Labels, k: int, weights: Array | None = None) -> Sparse:
    """Rows × k, with each row's weight in its label's column."""
    values = np.ones(len(labels), np.float32) if weights is None else weights
    return from_rows(labels[:, None], values, k)


def entry_rows(matrix: Sparse) -> Array:
    """The row of each stored entry."""
    rows = np.arange(matrix.shape[0], dtype=matrix.indices.dtype)
    return np.repeat(rows, np.diff(matrix.indptr))


def narrowed(labels: Labels) -> Labels:
    """In 16 bits if they fit: such labels stay in the cache, and are sorted by radix."""
    return labels.astype(np.int16 if labels.max(initial=0) < 2**15 else np.int32)


def crossing(matrix: Sparse, labels: Labels) -> Array:
    """Whether each stored entry joins two labels."""
    small = narrowed(labels)
    return np.repeat(small, np.diff(matrix.indptr)) != small.take(matrix.indices)


def with_values(matrix: Sparse, values: Array) -> Sparse:
    """The same pattern with other values; the index arrays are shared."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def both_ways(positions: Array, values: Matrix) -> tuple[Sparse, Array, Array]:
    """The pattern of edges named by either end, and each edge's value from i and from j."""
    order = positions.argsort(axis=1)
    columns, values = (np.take_along_axis(part, order, axis=1) for part in (positions, values))
    one_way = from_rows(columns, values, len(positions))
    # One sum of a real and an imaginary matrix lines the two directions up.
    mirrored = one_way.T.tocsr()
    pattern = one_way + with_values(mirrored, 1j * mirrored.data)
    return pattern, pattern.data.real, pattern.data.imag


def row_sums(matrix: Sparse) -> Array:
    return (matrix @ np.ones(matrix.shape[1], matrix.dtype)).astype(np.float64, copy=False)


def squared_norms(points: Matrix) -> Array:
    return np.einsum("ij,ij->i", points, points)


def unit_rows(points: Matrix) -> Matrix:
    lengths = np.sqrt(squared_norms(points))
    return points / np.where(lengths > 0, lengths, 1)[:, None]


def distinct_rows(points: Matrix) -> tuple[Array, Labels]:
    """The first row of each set of identical rows, ascending, and each row's set."""
    # A 64-bit hash of each row's bits; sorting the rows themselves is many times slower.
    odd = np.random.default_rng(0).integers(2**63, size=points.shape[1], dtype=np.uint64) * 2 + 1
    keys = np.empty(len(points), np.uint64)
    step = max(1, 2**16 // max(1, points.shape[1]))
    for start in range(0, len(points), step):
        bits = (points[start : start + step] + 0).view(f"u{points.itemsize}").astype(np.uint64)
        bits ^= bits >> np.uint64(4 * points.itemsize + 1)  # round numbers differ in high bits only
        bits *= odd
        bits ^= bits >> np.uint64(29)
        keys[start : start + step] = bits.sum(axis=1)
    _, first, sets = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return first[order], np.argsort(order)[sets]


def principal_axes(points: Matrix, count: int) -> tuple[Array, Matrix]:
    """The mean, and the first `count` principal axes as columns."""
    mean = points.mean(axis=0, dtype=np.float64).astype(points.dtype)
    centred = points - mean
    if len(points) >= points.shape[1]:
        axes = top_eigenvectors(centred.T @ centred, count)[1]
    else:
        axes = unit_rows(top_eigenvectors(centred @ centred.T, count)[1].T @ centred).T
    return mean, np.ascontiguousarray(axes, points.dtype)


def top_eigenvectors(matrix: Matrix, count: int) -> tuple[Array, Matrix]:
    """The largest eigenvalues of a dense symmetric matrix, descending, and their vectors."""
    if len(matrix) > max(500, 10 * count):
        first = len(matrix) - count
        values, vectors = linalg.eigh(
            matrix, subset_by_index=(first, len(matrix) - 1), driver="evx"
        )
    else:
        values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]
