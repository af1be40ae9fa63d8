"""Counts, and other sparse values, as a few dense axes.

One recipe serves words and genes. Rows are brought to one depth, and their logs taken. Each column
is divided by its spread, and weighs more if it varies more than counting noise explains. The rows
are projected on their principal axes, each shrunk to the variance that is not noise.
"""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spectral_cli import parallel
from spectral_cli.arrays import (
    Array,
    Matrix,
    Sparse,
    row_sums,
    spread_sample,
    top_eigenvectors,
    with_values,
)
from spectral_cli.errors import InputError
from spectral_cli.io.held import NARROW, row_blocks
from spectral_cli.sparse_rows import rows_of

MOST_AXES = 50
_SPARE_AXES = 14  # they speed convergence, and the last shows how large an axis of noise is
_FEWEST_AXES = 10
_LEAST_SIGNAL = 0.15  # of the first axis's share of signal; an axis with less is mostly noise
_ROUNDS = 3
_SAMPLE_ENTRIES, _FEWEST_SAMPLE_ROWS = 10_000_000, 2000
_FEWEST_COLUMNS, _ROWS_PER_COLUMN = 3000, 4
_MOST_COLUMNS = 30_000  # the axes are dense, and go into every model
_MOST_DISPERSION = 100  # or one burst in one row would make an axis
_MOST_LEVELS = 1000  # that get a dense column each
_EXPLAINED = 0.8  # the axes of closely related categories hold more of their variance than this
_LARGEST = 1e12  # the work is done in float32, on squares
_LONG_TAIL = 3  # the mean over the median


@dataclass(frozen=True)
class Axes:
    depth: float | None  # the total that counts are brought to; None for values as they are
    columns: Array  # those that are used
    weights: Array
    axes: Matrix
    centre: Array  # on the axes

    @property
    def count(self) -> int:
        return self.axes.shape[1]

    @property
    def kind(self) -> str:
        return "none" if self.depth is None else "counts"

    def apply(self, values: Matrix | Sparse) -> Matrix:
        matrix = sparse.csr_array(values) if isinstance(values, np.ndarray) else values

        def project(rows: slice) -> Matrix:
            weighted = _weighted(rows_of(matrix, rows), self.depth, self.columns, self.weights)
            return weighted @ self.axes - self.centre

        return np.concatenate(parallel.each(project, row_blocks(matrix)))


def why_counts(values: Matrix) -> str | None:
    """What shows that a dense table holds counts, and not measurements or pixels."""
    if values.shape[1] < NARROW or not values.size or values.min() < 0:
        return None
    present = values[values > 0].astype(float)
    if not len(present):
        return None
    if len(present) < values.size / 10:
        return "many columns, nearly all zeros"
    whole = not (present % 1).any()
    if whole and len(present) < values.size / 2 and np.mean(present <= 2) > 1 / 3:
        return "many columns of small whole numbers, mostly zeros"
    totals = values.sum(axis=1, dtype=float)
    long_tail = present.mean() > _LONG_TAIL * np.median(present)
    if whole and long_tail and values.sum(axis=0, dtype=float).max() < totals.sum() / 2:
        return "many columns of whole numbers with a long tail"
    if (long_tail or len(present) < values.size / 2) and np.ptp(totals) < totals.mean() / 100:
        return "many columns of shares of one total"
    return None


def sample_rows(matrix: Sparse, rng: np.random.Generator) -> Sparse:
    """Enough rows to find the axes from."""
    rows, largest = matrix.shape[0], max(matrix.data.max(initial=0), -matrix.data.min(initial=0))
    if largest and not 1 / _LARGEST < largest < _LARGEST:
        raise InputError(
            f"the largest value is {largest:g}. For counts and sparse tables it must lie between "
            f"{1 / _LARGEST:g} and {_LARGEST:g}, so change their unit."
        )
    size = max(_FEWEST_SAMPLE_ROWS, rows * _SAMPLE_ENTRIES // max(matrix.nnz, 1))
    return matrix if size >= rows else matrix[spread_sample(rows, size, rng)]


def fit_counts(sample: Sparse, rng: np.random.Generator) -> Axes:
    totals = row_sums(sample)
    sample, totals = (sample, totals) if totals.all() else (sample[totals > 0], totals[totals > 0])
    # Shares and other fractions are measured in their own small values, as if those were one count.
    some = sample.data[:: 1 + sample.nnz // 100_000]
    unit = min(1, float(np.quantile(some[some > 0], 0.1))) if some.any() else 1
    depth = float(np.median(totals)) / unit

    def counts_and_logs(block: Sparse) -> list[Array]:
        levelled = _levelled(block, depth).data
        return [levelled, np.log1p(levelled)]

    (mean, _), (variance, spread) = _moments(sample, counts_and_logs)
    noise = mean * np.mean(depth * unit / totals)  # the variance of Poisson counts at these depths
    dispersion = np.clip(variance / np.maximum(noise, 1e-30), 1, _MOST_DISPERSION)
    # The mean spread is added so that rare columns, which are mostly noise, are not blown up.
    weights = dispersion**0.25 / np.sqrt(spread + spread[mean > 0].mean() + 1e-30)
    columns = _strongest(spread * weights**2, len(totals))
    weights = weights[columns].astype(np.float32)
    centre, variances, axes = _principal_axes(_blocks(sample, depth, columns, weights), True, rng)
    axes = _denoised(variances, axes, 0.5)  # shrunk further, rare clusters would fade
    return Axes(depth, columns, weights, axes, centre @ axes)


def fit_axes(sample: Sparse, divisor: Array, centred: bool, rng: np.random.Generator) -> Axes:
    """The principal axes of sparse values that are no counts."""
    columns = _strongest(column_variances(sample) / divisor**2, _MOST_COLUMNS * _ROWS_PER_COLUMN)
    weights = (1 / divisor[columns]).astype(np.float32)
    centre, _, axes = _principal_axes(_blocks(sample, None, columns, weights), centred, rng)
    axes = np.ascontiguousarray(axes[:, :MOST_AXES], np.float32)
    return Axes(None, columns, weights, axes, centre @ axes)


def fit_levels(levels: Sparse, rng: np.random.Generator) -> Axes | None:
    """Axes to stand for the levels of categories, if those are very many or mostly noise."""
    if levels.shape[1] < NARROW:
        return None
    sample = sample_rows(levels, rng)
    spread = column_variances(sample)
    columns = _strongest(spread, _MOST_COLUMNS * _ROWS_PER_COLUMN)
    weights = np.ones(len(columns), np.float32)
    centre, variances, axes = _principal_axes(_blocks(sample, None, columns, weights), True, rng)
    if levels.shape[1] <= _MOST_LEVELS and variances.sum() > _EXPLAINED * spread.sum():
        return None
    axes = _denoised(variances, axes, 1)  # the best guess at each row's signal
    return Axes(None, columns, weights, axes, centre @ axes)


def _denoised(variances: Array, axes: Matrix, power: float) -> Matrix:
    """The leading axes, each times a power of its share of signal. The last is taken for noise."""
    signal = 1 - variances[-1] / variances[:MOST_AXES] * (len(variances) > _FEWEST_AXES)
    count = min(
        len(signal), max(_FEWEST_AXES, int(np.count_nonzero(signal > _LEAST_SIGNAL * signal[0])))
    )
    return np.ascontiguousarray(axes[:, :count] * signal[:count] ** power, np.float32)


def column_variances(matrix: Sparse) -> Array:
    return _moments(matrix, lambda block: [block.data])[1][0]


def _moments(matrix: Sparse, entries: Callable[[Sparse], list[Array]]) -> tuple[Matrix, Matrix]:
    """Each column's mean and variance, for each version of a block's `entries`."""

    def sums(rows: slice) -> Array:
        block = rows_of(matrix, rows)
        versions, ones = np.array(entries(block), float), np.ones(len(block))
        return np.array(
            [[ones @ with_values(block, v) for v in p] for p in (versions, versions**2)]
        )

    mean, square = sum(parallel.stream(sums, row_blocks(matrix)), np.zeros(1)) / matrix.shape[0]
    return mean, np.maximum(square - mean**2, 0)


def _strongest(variances: Array, rows: int) -> Array:
    """Every column adds noise, so there are only as many as the rows can bear."""
    most = np.clip(rows // _ROWS_PER_COLUMN, _FEWEST_COLUMNS, _MOST_COLUMNS)
    count = np.clip(np.count_nonzero(variances), 1, most)
    return np.sort(np.argsort(-variances, kind="stable")[:count])


def _blocks(matrix: Sparse, depth: float | None, columns: Array, weights: Array) -> list[Sparse]:
    return parallel.each(
        lambda rows: _weighted(rows_of(matrix, rows), depth, columns, weights), row_blocks(matrix)
    )


def _levelled(matrix: Sparse, depth: float, columns: Array | None = None) -> Sparse:
    """These columns, once each whole row is brought to a total of `depth`."""
    if matrix.dtype != np.float32 or matrix.data.min(initial=0) < 0:
        matrix = with_values(matrix, np.maximum(matrix.data, 0, dtype=np.float32))
    totals = row_sums(matrix)
    factors = (depth / np.where(totals > 0, totals, 1)).astype(np.float32)
    matrix = matrix if columns is None else matrix[:, columns]
    return with_values(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def _weighted(matrix: Sparse, depth: float | None, columns: Array, weights: Array) -> Sparse:
    """The rows as they are projected."""
    matrix = matrix[:, columns] if depth is None else _levelled(matrix, depth, columns)
    values = matrix.data if depth is None else np.log1p(matrix.data)
    return with_values(matrix, (values * weights.take(matrix.indices)).astype("f4", copy=False))


def _principal_axes(
    blocks: list[Sparse], centred: bool, rng: np.random.Generator
) -> tuple[Array, Array, Matrix]:
    """The mean, variances and axes, by subspace iteration (Halko, Martinsson and Tropp, 2011)."""
    edges = np.cumsum([0, *(block.shape[0] for block in blocks)])
    spans, rows, width = [*map(slice, edges[:-1], edges[1:])], int(edges[-1]), blocks[0].shape[1]

    def each(product: Callable[[Sparse, slice], Matrix]) -> list[Matrix]:
        return parallel.each(lambda pair: product(*pair), zip(blocks, spans, strict=True))

    mean = np.sum(each(lambda block, _: block.sum(axis=0)), axis=0) * np.float32(centred / rows)

    def scores(axes: Matrix) -> Matrix:
        return np.concatenate(each(lambda block, _: block @ axes)) - mean @ axes

    def loadings(basis: Matrix) -> Matrix:
        total = functools.reduce(operator.iadd, each(lambda block, span: block.T @ basis[span]))
        return total - np.outer(mean, basis.sum(axis=0))

    count = min(MOST_AXES + _SPARE_AXES, rows, width)
    basis = rng.standard_normal((rows, count), np.float32)
    for _ in range(_ROUNDS):
        basis = _orthogonal(scores(_orthogonal(loadings(basis))[1]))[1]
    squares, axes = _orthogonal(loadings(basis))
    return mean, squares / rows, axes


def _orthogonal(vectors: Matrix) -> tuple[Array, Matrix]:
    """The squared singular values and left singular vectors, but for those lost in round-off."""
    exact = vectors.astype(float)
    squares, turn = top_eigenvectors(exact.T @ exact, vectors.shape[1])
    squares = np.maximum(squares, 1e-30)
    count = np.count_nonzero(squares > 1e-9 * squares[0]) if squares[0] > 1e-30 else 1
    return squares[:count], vectors @ (turn[:, :count] / np.sqrt(squares[:count])).astype("f4")
