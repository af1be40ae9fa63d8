"""The table that carries the labels out, a block at a time."""

import dataclasses
import functools
import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from spectral_cli.arrays import Array, Labels, Matrix
from spectral_cli.baselines.mixture import Mixture
from spectral_cli.dataset.dataset import Dataset, Reader, row_numbers, spread
from spectral_cli.dataset.networks import side_column
from spectral_cli.io import arrow
from spectral_cli.io.blocks import Block, Request, free_name
from spectral_cli.io.scan import Scan
from spectral_cli.io.table import Table
from spectral_cli.method.rules import Rule
from spectral_cli.tasks.labelling import Labelling


def confidence_columns(
    rule: Rule, numbering: Labels, posteriors: bool, features: Matrix
) -> dict[str, Array]:
    if posteriors and isinstance(rule, Mixture):
        each = rule.posteriors(features)[0][np.argsort(numbering)].round(6)
        return {"confidence": each.max(axis=0)} | {
            f"p{number}": p for number, p in zip(np.sort(numbering), each, strict=True)
        }
    return {"confidence": rule.confidence(features).astype(float).round(6)}


def with_gaps(columns: dict[str, Array], kept: Array) -> dict[str, Any]:
    """Arrow columns for all of a block's rows, empty where a row was skipped."""
    mask = None if kept.all() else ~kept
    return {
        name: arrow.from_numpy(spread(values, kept, 0), mask) for name, values in columns.items()
    }


def extended(table: Any, columns: dict[str, Any], decimal: str = ".") -> Any:
    """The table with more columns, under names that it does not have yet."""
    for name, column in columns.items():
        if decimal != "." and pa.types.is_floating(column.type):
            import pyarrow.compute as pc

            column = pc.replace_substring(column.cast(pa.string()), ".", decimal)
        taken = {existing.strip().casefold() for existing in table.column_names}
        table = table.append_column(free_name(name, taken), column)
    return table


@dataclass(frozen=True)
class Frame:
    """The columns that come before the results: the id, or with --append the whole table."""

    id_name: str
    id: int | None
    append: bool = False
    # For each of the block's numbers, the column of text that it replaces, or -1.
    typed: tuple[int, ...] = ()

    def of(self, block: Block) -> Any:
        """None stands for row numbers, which only the writer can count."""
        if not self.append:
            return None if self.id is None else pa.table({self.id_name: block.texts[self.id]})
        if not self.typed:
            return block.whole
        columns = block.whole.columns
        for values, at in zip(block.numbers.T, self.typed, strict=True):
            if at >= 0:
                columns[at] = arrow.from_numpy(values, np.isnan(values))
        return pa.table(columns, block.whole.column_names)

    def with_numbers(self, table: Table, numbers: Sequence[int], used: Collection[str]) -> "Frame":
        """A frame in which those of a text table's `numbers` that are `used` are numbers."""
        columns = table.columns
        # All the elements of a vector are one column of the file, which stays text.
        steps = (not b.vector or a.vector != b.vector for a, b in itertools.pairwise(columns))
        stored = list(itertools.accumulate(steps, initial=0))
        wanted = (columns[at].name in used and not columns[at].vector for at in numbers)
        places = (stored[at] if kept else -1 for at, kept in zip(numbers, wanted, strict=True))
        return dataclasses.replace(self, typed=tuple(places))

    def numbered(self, table: Any, start: int, rows: int) -> Any:
        return pa.table({self.id_name: row_numbers(start, rows)}) if table is None else table


def label_tables(
    data: Dataset,
    result: Labelling,
    columns: dict[str, Labels],
    append: bool,
    confidence: bool,
    typed: bool,
) -> Iterator[Any]:
    """The output, a block at a time, with these `columns` of labels and `result`'s confidence.

    `typed` asks for numbers as numbers, as Parquet wants.
    """
    clustering, start = result.clustering, 0
    frame, measure = Frame(data.facts.id_name, data.reader.id, append), None
    if confidence and clustering.rule:
        gmm = clustering.method == "gmm"
        measure = functools.partial(confidence_columns, clustering.rule, result.numbering, gmm)
    if append:
        assert data.table and data.scan and data.encoder
        request, layout = data.scan.request, data.table.layout
        if typed and layout:
            frame = frame.with_numbers(data.table, request.numbers, set(data.encoder.numeric))
        request = request if measure or frame.typed else Request()
        scan = Scan(data.table.parts, dataclasses.replace(request, whole=True), data.scan.remote)
        pieces = scan.once(functools.partial(_piece, frame, data.reader, measure))
    elif measure:
        assert data.scan
        pieces = data.scan.map(functools.partial(_piece, frame, data.reader, measure))
    else:
        pieces = ((pa.table({frame.id_name: ids}), len(ids), {}) for ids in data.id_blocks())
    decimal = (
        data.table.layout.decimal
        if append and data.table and data.table.layout and not typed
        else "."
    )
    for table, rows, extra in pieces:
        span = slice(start, start := start + rows)
        if confidence and clustering.margins is not None:
            kept = result.labels[span] >= 0
            extra = with_gaps({"confidence": clustering.margins[span][kept].round(6)}, kept)
        labels = {name: arrow.from_numpy(c[span].astype(np.int32)) for name, c in columns.items()}
        results = side_column(data, span) | labels | extra
        yield extended(frame.numbered(table, span.start, rows), results, decimal)


def _piece(
    frame: Frame, reader: Reader, measure: Any, block: Block, _start: int
) -> tuple[Any, int, dict[str, Any]]:
    extra = {}
    if measure:
        features, kept = reader.features(block)
        extra = with_gaps(measure(features), kept)
    return frame.of(block), len(block.numbers), extra
