"""Every output with a line for each input row: the id or the whole row, and then the results.

It is assembled here alone, a block of rows at a time, as Arrow tables for `write_table`.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from spectral_cli.arrays import Array, Matrix
from spectral_cli.dataset.dataset import Dataset, Reader, row_numbers, spread
from spectral_cli.dataset.networks import side_column
from spectral_cli.io import arrow
from spectral_cli.io.blocks import Block, Request, free_name
from spectral_cli.io.scan import Scan
from spectral_cli.io.table import Table

ArrowColumns: TypeAlias = dict[str, Any]
ResultsOf: TypeAlias = Callable[[Matrix], dict[str, Array]]  # from a block's features


@dataclass(frozen=True)
class Piece:
    """One block of the output."""

    rows: int
    leading: Any  # an Arrow table; None stands for row numbers, which a block does not know
    results: ArrowColumns


@dataclass(frozen=True)
class Leading:
    """The columns that come before the results: the id, or with --append the whole table."""

    id_name: str
    id: int | None
    append: bool = False
    decimal: str = "."  # the mark of the table's own numbers, which the results follow
    # For each of the block's numbers, the column of text that it replaces, or -1.
    replaced: tuple[int, ...] = ()

    def whole(
        self, table: Table, numbers: Sequence[int], used: Collection[str], typed: bool
    ) -> "Leading":
        """The whole table. If `typed`, those of its `numbers` that are `used` are not text."""
        if not table.layout:
            return dataclasses.replace(self, append=True)
        if not typed:
            return dataclasses.replace(self, append=True, decimal=table.layout.decimal)
        columns = table.columns
        # All the elements of a vector are one column of the file, which stays text.
        steps = (not b.vector or a.vector != b.vector for a, b in itertools.pairwise(columns))
        stored = list(itertools.accumulate(steps, initial=0))
        wanted = (columns[at].name in used and not columns[at].vector for at in numbers)
        places = (stored[at] if kept else -1 for at, kept in zip(numbers, wanted, strict=True))
        return dataclasses.replace(self, append=True, replaced=tuple(places))

    def beside(self, block: Block, results: ArrowColumns) -> Piece:
        return Piece(len(block.numbers), self._of(block), results)

    def _of(self, block: Block) -> Any:
        if not self.append:
            return None if self.id is None else pa.table({self.id_name: block.texts[self.id]})
        if not self.replaced:
            return block.whole
        columns = block.whole.columns
        for values, at in zip(block.numbers.T, self.replaced, strict=True):
            if at >= 0:
                columns[at] = arrow.from_numpy(values, np.isnan(values))
        return pa.table(columns, block.whole.column_names)


def row_tables(
    data: Dataset,
    known: dict[str, Array] | None = None,
    results_of: ResultsOf | None = None,
    append: bool = False,
    typed: bool = False,
) -> Iterator[Any]:
    """The `known` columns, which have a value or NaN for every row; then those of `results_of`.

    `typed` asks for numbers as numbers, as Parquet wants.
    """
    leading = Leading(data.facts.id_name, data.reader.id)
    if append:
        assert data.table and data.scan and data.encoder
        request = data.scan.request
        leading = leading.whole(data.table, request.numbers, set(data.encoder.numeric), typed)
        request = request if results_of or leading.replaced else Request()
        scan = Scan(data.table.parts, dataclasses.replace(request, whole=True), data.scan.remote)
        pieces = scan.once(functools.partial(_piece, leading, data.reader, results_of))
    elif results_of:
        assert data.scan
        pieces = data.scan.map(functools.partial(_piece, leading, data.reader, results_of))
    else:
        pieces = (Piece(len(ids), pa.table({leading.id_name: ids}), {}) for ids in data.id_blocks())

    def known_of(rows: slice) -> ArrowColumns:
        own = {name: _as_arrow(values[rows]) for name, values in (known or {}).items()}
        return side_column(data, rows) | own

    return assembled(leading, pieces, known_of)


def assembled(
    leading: Leading,
    pieces: Iterable[Piece],
    known_of: Callable[[slice], ArrowColumns] = lambda _: {},
) -> Iterator[Any]:
    """A table for each piece. A result whose name is taken gets another, as `cluster_2`."""
    start = 0
    for piece in pieces:
        table, rows = piece.leading, slice(start, start := start + piece.rows)
        if table is None:
            table = pa.table({leading.id_name: row_numbers(rows.start, piece.rows)})
        taken = {name.strip().casefold() for name in table.column_names}
        for name, column in (known_of(rows) | piece.results).items():
            taken.add(free := free_name(name, taken))
            table = table.append_column(free, _with_mark(column, leading.decimal))
        yield table


def with_gaps(columns: dict[str, Array], kept: Array) -> ArrowColumns:
    """Columns for all of a block's rows, from the values of the `kept` ones; the rest are empty."""
    mask = None if kept.all() else ~kept
    found = {n: arrow.from_numpy(spread(values, kept, 0), mask) for n, values in columns.items()}
    return found | {n: found[n].cast(pa.string()) for n in found if columns[n].dtype.kind == "S"}


def _piece(
    leading: Leading, reader: Reader, results_of: ResultsOf | None, block: Block, _start: int
) -> Piece:
    if not results_of:
        return leading.beside(block, {})
    features, kept = reader.features(block)
    return leading.beside(block, with_gaps(results_of(features), kept))


def _as_arrow(values: Array) -> Any:
    """Labels are int32, however few bytes they take in memory."""
    if values.dtype.kind == "f":
        return arrow.from_numpy(values, np.isnan(values))
    return arrow.from_numpy(values.astype(np.int32))


def _with_mark(column: Any, decimal: str) -> Any:
    if decimal == "." or not pa.types.is_floating(column.type):
        return column
    import pyarrow.compute as pc

    return pc.replace_substring(column.cast(pa.string()), ".", decimal)
