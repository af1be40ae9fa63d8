"""A matrix in memory, sparse or dense, served as a table."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from spectral_cli.arrays import Sparse
from spectral_cli.io import arrow
from spectral_cli.io.blocks import (
    MOST_BLOCK_ROWS,
    Block,
    Column,
    Request,
    Texts,
    as_text,
    assemble,
    block_rows,
    unique_names,
)
from spectral_cli.io.table import Table
from spectral_cli.sparse_rows import rows_of

NARROW = 100  # columns; a sparse matrix with fewer is an ordinary table
_BLOCK_ENTRIES = 1 << 19


def row_blocks(matrix: Sparse) -> list[slice]:
    """Stretches of rows with about equally many entries."""
    rows = matrix.shape[0]
    cuts = np.searchsorted(matrix.indptr, np.arange(_BLOCK_ENTRIES, matrix.nnz, _BLOCK_ENTRIES))
    edges = sorted({0, *cuts.tolist(), *range(0, rows, MOST_BLOCK_ROWS), rows})
    return [*map(slice, edges[:-1], edges[1:])] or [slice(0, 0)]


@dataclass(frozen=True)
class Held:
    name: str
    description: str
    values: Any  # a dense matrix, or a canonical CSR one
    column_names: Sequence[str] | None = None
    row_names: Texts | None = None
    id_name: str = "id"
    others: dict[str, Any] = field(default_factory=dict)  # more columns, as Arrow arrays
    unused: dict[int, str] = field(default_factory=dict)  # columns of `values`, with the reason

    def transposed(self) -> "Held":
        values = self.values.T.tocsr() if sparse.issparse(self.values) else self.values.T
        names = None if self.row_names is None else self.row_names.to_pylist()
        rows = None if self.column_names is None else arrow.from_strings(self.column_names)
        return Held(self.name, f"{self.description}, transposed", values, names, rows)

    @property
    def first(self) -> int:
        """The table's position of the matrix, which follows the row names and other columns."""
        return len(self._leading)

    @cached_property
    def _leading(self) -> list[tuple[str, Any]]:
        return [(self.id_name, self.row_names)] * (self.row_names is not None) + [
            *self.others.items()
        ]

    @cached_property
    def _names(self) -> list[str]:
        written = self.column_names or [""] * self.values.shape[1]
        # The matrix's names come first, so that they do not depend on the other columns.
        names = unique_names([*(text or "" for text in written), *(n for n, _ in self._leading)])
        return names[len(written) :] + names[: len(written)]

    @cached_property
    def table(self) -> Table:
        columns = [
            Column(self._names[at], _kind(cells), index=cells is self.row_names)
            for at, (_, cells) in enumerate(self._leading)
        ]
        columns += [Column(name, "number") for name in self._names[self.first :]]
        return Table(
            self.name, self.description, columns, self.parts, self.column_names is not None
        )

    @cached_property
    def parts(self) -> "list[MatrixPart]":
        names, leading = self._names, self._leading
        if isinstance(self.values, np.ndarray):
            step, total = block_rows(len(names)), len(self.values)
            spans = [slice(at, min(at + step, total)) for at in range(0, total, step)]
            blocks = [self.values[rows] for rows in spans]
        else:
            spans = row_blocks(self.values)
            blocks = [rows_of(self.values, rows) for rows in spans]
        return [
            MatrixPart(self.name, names, [cells[rows] for _, cells in leading], values, rows.start)
            for rows, values in zip(spans, blocks, strict=True)
        ]


def _kind(cells: Any) -> str:
    return (
        "number" if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type) else "text"
    )


@dataclass(frozen=True)
class MatrixPart:
    name: str
    column_names: list[str]
    leading: list[Any]  # the Arrow columns before the matrix
    values: Any
    start: int

    def loaders(self, request: Request) -> Iterator[Callable[[], Block]]:
        yield functools.partial(self._load, request)

    def _load(self, request: Request) -> Block:
        texts = {at: as_text(self._column(at)) for at in request.texts}
        whole = self._whole() if request.whole else None
        places = np.array(request.numbers, int) - len(self.leading)
        if (places < 0).any():
            numbers = {at: self._column(at) for at in request.numbers}
            return assemble(len(self.values), numbers, texts, self._place, whole=whole)
        every = np.array_equal(places, np.arange(self.values.shape[1]))
        values = self.values if every else self.values[:, places]
        if sparse.issparse(values) and len(places) < NARROW:
            values = values.toarray()
        return Block(values, texts, whole=whole)

    def _place(self, row: int) -> Callable[[], str]:
        return functools.partial("{}, row {}".format, self.name, self.start + row + 1)

    def _column(self, at: int) -> Any:
        if at < len(self.leading):
            return self.leading[at]
        column = self.values[:, [at - len(self.leading)]]
        return (column.toarray() if sparse.issparse(column) else column).ravel()

    def _whole(self) -> Any:
        """Without a wide sparse matrix, which would be mostly zeros."""
        wide = sparse.issparse(self.values) and self.values.shape[1] >= NARROW
        if wide and not self.leading:
            return pa.table({"row": arrow.from_numpy(self.start + 1 + np.arange(len(self.values)))})
        names = self.column_names[: len(self.leading)] if wide else self.column_names
        return pa.table([arrow.single(self._column(at)) for at in range(len(names))], names=names)
