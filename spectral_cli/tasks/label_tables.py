"""The table that carries the labels out, a block at a time."""

import dataclasses
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from spectral_cli.arrays import Array, Labels, Matrix
from spectral_cli.baselines.mixture import Mixture
from spectral_cli.dataset.dataset import Dataset, Reader, row_numbers, spread
from spectral_cli.io import arrow
from spectral_cli.io.blocks import Block, Request, free_name
from spectral_cli.io.scan import Scan
from spectral_cli.method.rules import Rule
from spectral_cli.tasks.labelling import Labelling


def confidence_columns(
    rule: Rule, numbering: Labels, posteriors: bool, features: Matrix
) -> dict[str, Array]:
    if posteriors and isinstance(rule, Mixture):
        each = rule.posteriors(features)[0][np.argsort(numbering)].round(6)
        return {"confidence": each.max(axis=0)} | {f"p{at}": p for at, p in enumerate(each)}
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
    typed: tuple[int, ...] = ()  # text cells to be replaced by the block's numbers, in order

    def of(self, block: Block) -> Any:
        """None stands for row numbers, which only the writer can count."""
        if not self.append:
            return None if self.id is None else pa.table({self.id_name: block.texts[self.id]})
        table = block.whole
        for place, at in enumerate(self.typed):
            if at >= 0:
                values = arrow.from_numpy(
                    block.numbers[:, place], np.isnan(block.numbers[:, place])
                )
                table = table.set_column(at, table.column_names[at], values)
        return table

    def numbered(self, table: Any, start: int, rows: int) -> Any:
        return pa.table({self.id_name: row_numbers(start, rows)}) if table is None else table


def label_tables(
    data: Dataset, result: Labelling, append: bool, confidence: bool, typed: bool
) -> Iterator[Any]:
    """The output, a block at a time. `typed` asks for numbers as numbers, as Parquet wants."""
    clustering, start = result.clustering, 0
    frame, measure = Frame(data.facts.id_name, data.reader.id, append), None
    if confidence and clustering.rule:
        gmm = clustering.method == "gmm"
        measure = functools.partial(confidence_columns, clustering.rule, result.numbering, gmm)
    if append:
        assert data.table and data.scan and data.encoder
        request, layout = data.scan.request, data.table.layout
        if typed and layout:
            used, columns = set(data.encoder.numeric), data.table.columns
            places = (at if columns[at].name in used else -1 for at in request.numbers)
            frame = dataclasses.replace(frame, typed=tuple(places))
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
        cluster = arrow.from_numpy(result.labels[span].astype(np.int32))
        yield extended(
            frame.numbered(table, span.start, rows), {"cluster": cluster} | extra, decimal
        )


def _piece(
    frame: Frame, reader: Reader, measure: Any, block: Block, _start: int
) -> tuple[Any, int, dict[str, Any]]:
    extra = {}
    if measure:
        features, kept = reader.features(block)
        extra = with_gaps(measure(features), kept)
    return frame.of(block), len(block.numbers), extra
