"""One table, from any format and any number of files."""

import contextlib
import fnmatch
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from spectral_cli.errors import InputError, UsageError, counted, listed, quoted
from spectral_cli.io import columnar, cutting, delimited
from spectral_cli.io.blocks import Block, Column, Part, Request
from spectral_cli.io.blocks import folded as folded
from spectral_cli.io.layout import Layout, NoRows
from spectral_cli.io.source import Source, Stream, format_of
from spectral_cli.options import FileOptions

_NOT_TABLES = {
    "npz": "an .npz or zip file, and a table is needed here",
    "hdf5": "an HDF5 file, and a table is needed here",
    "mtx": "a Matrix Market file, and a table is needed here",
    "xls": "an old or encrypted workbook. Save it as .xlsx with no password, or as CSV",
    "json": "one JSON array. Write an object on each line, as jq -c '.[]' does",
}


@dataclass(frozen=True)
class Table:
    name: str
    description: str  # how it was read
    columns: list[Column]
    parts: Iterable[Part]  # a list, unless the table is a stream that can be read only once
    header: bool = True
    layout: Layout | None = None  # of a text table
    schema: Any = None  # of whole rows, where the format has types

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, column in enumerate(self.columns):
            positions.setdefault(folded(column.name), []).append(position)
            if column.name[-1] == "]" and (vector := re.fullmatch(r"(.+)\[\d+\]", column.name)):
                positions.setdefault(folded(vector[1]), []).append(position)
        return positions

    @cached_property
    def vectors(self) -> dict[str, list[int]]:
        """Each column of vectors, with the positions of its elements."""
        found: dict[str, list[int]] = {}
        for position, column in enumerate(self.columns):
            if column.vector is not None:
                found.setdefault(column.vector, []).append(position)
        return found

    def with_empty_rows(self) -> "Table":
        """The same table, in which a line of empty cells above another row is a row too."""
        parts = map(_WithEmptyRows, self.parts)
        return replace(self, parts=list(parts) if isinstance(self.parts, list) else parts)

    def named(self, name: str) -> list[int]:
        """The columns of this name, whatever its case and padding; an exact match comes alone."""
        found = self._positions.get(folded(name), [])
        return [at for at in found if self.columns[at].name == name.strip()] or found

    def find(self, wanted: str, flag: str) -> int:
        found = self.select([wanted], flag)
        if len(found) > 1:
            names = listed(self.columns[at].name for at in found)
            raise InputError(f"{flag} {wanted} matches several columns ({names}). Name one.")
        return found[0]

    def select(self, wanted: Sequence[str], flag: str) -> list[int]:
        """The columns that lists of names, globs, positions and ranges stand for."""
        items = (
            item for text in wanted for item in ([text] if self.named(text) else text.split(","))
        )
        found = (at for item in items if item.strip() for at in self._match(item.strip(), flag))
        if not (positions := list(dict.fromkeys(found))) and wanted:
            raise InputError(f"{flag} names no column.")
        return positions

    def _match(self, item: str, flag: str) -> list[int]:
        names = [column.name for column in self.columns]
        found = self.named(item) or [
            at for at, name in enumerate(names) if fnmatch.fnmatchcase(folded(name), folded(item))
        ]
        if found:
            return found
        if span := re.fullmatch(r"(\d+)(?:(-|\.\.)(\d*))?", item):
            first = int(span[1])
            last = int(span[3] or len(names)) if span[2] else first
            if 1 <= first <= last <= len(names):
                return list(range(first - 1, last))
        import difflib

        close = difflib.get_close_matches(folded(item), self._positions, 1)
        hint = (
            f"Did you mean {quoted(names[self._positions[close[0]][0]])}?"
            if close
            else f"Its {len(names)} columns are {listed(names, 12)}."
        )
        raise InputError(f"{self.name} has no column {quoted(item)} for {flag}. {hint}")


@dataclass(frozen=True)
class _WithEmptyRows:
    part: Part

    def loaders(self, request: Request) -> Iterator[Callable[[], Block]]:
        return self.part.loaders(replace(request, empty_rows=True))


def open_table(sources: Sequence[Source], options: FileOptions) -> Table:
    if len(sources) == 1 and not sources[0].partition:
        return _open_one(sources[0], options)
    from spectral_cli.io import joining

    tables, members = [], []
    for source in sources:
        with contextlib.suppress(NoRows):
            if parts := list((table := _open_one(source, options)).parts):
                schema, sparse = _schema(table), source.format == "jsonl"
                tables.append(table)
                members.append(
                    joining.Member(
                        source.name, table.columns, parts, schema, source.partition, sparse
                    )
                )
    if not tables:
        raise NoRows(f"{sources[0].name} has no rows, nor has any other part.")
    first, others = tables[0], len(sources) - 1
    name = f"{first.name} (and {others} more)" if others else first.name
    description = f"{counted(len(sources), 'file')}, {first.description}"
    return Table(name, description, *joining.join(members), first.header, first.layout)


def _schema(table: Table) -> Any:
    if table.layout:
        return pa.schema([(name, pa.string()) for name in table.layout.names])
    return table.schema


def _open_one(source: Source, options: FileOptions) -> Table:
    name, kind = source.name, source.format
    if kind in _NOT_TABLES:
        raise InputError(f"{name} is {_NOT_TABLES[kind]}.")
    if kind == "xlsx":
        return _workbook_table(source, options)
    _refuse_sheet(name, options)
    if kind == "parquet":
        from spectral_cli.io.parquet import parquet_table

        columns, parts, schema = parquet_table(source)
        return Table(name, "Parquet", columns, parts, schema=schema)
    if kind == "npy":
        columns, arrays, schema = columnar.npy_table(source)
        return Table(name, "numpy array", columns, arrays, header=False, schema=schema)
    if kind == "jsonl":
        return _json_table(name, cutting.file_spans(source, 0, None))
    form, _ = delimited.read_opening(source.chunks(), name, options)
    return _text_table(name, form, delimited.text_spans(source, form))


def _refuse_sheet(name: str, options: FileOptions) -> None:
    if options.sheet is not None:
        raise UsageError(f"--sheet applies to an .xlsx workbook, and {name} is none.")


def _text_table(name: str, form: Layout, spans: Iterable[cutting.Span]) -> Table:
    columns, stored = delimited.columns_of(form, name)
    parts = (delimited.TextPart(span, form, stored) for span in spans)
    every = list(parts) if isinstance(spans, list) else parts
    return Table(name, form.describe(), columns, every, form.header, form)


def _json_table(
    name: str, spans: list[cutting.Span], later: Iterable[cutting.Span] | None = None
) -> Table:
    from spectral_cli.io.json_lines import json_table

    columns, parts, schema = json_table(name, spans, later)
    return Table(name, "JSON Lines", columns, parts, schema=schema)


def _workbook_table(source: Source, options: FileOptions) -> Table:
    from spectral_cli.io.workbook import read_sheet

    if options.delimiter or options.encoding:
        raise UsageError(f"--delimiter and --encoding do not apply to {source.name}, a workbook.")
    sheet = read_sheet(source, options.sheet, options.decimal or ".")
    decimal = options.decimal or ("." if sheet.has_fractions else None)
    chunks = Source(source.name, len(sheet.text), spool=sheet.text).chunks()
    # Each part holds its own rows, as a stream's does, so that it can go to a Dask worker.
    table = _streamed_text(source.name, chunks, replace(options, delimiter=",", decimal=decimal))
    how = table.description.replace("comma-separated", f"sheet {quoted(sheet.title)}")
    return replace(table, description=how.replace("on line", "in row"), parts=list(table.parts))


def _streamed_text(
    name: str, chunks: Iterator[bytes], options: FileOptions, lines: int = delimited.HEAD_LINES
) -> Table:
    form, opening = delimited.read_opening(chunks, name, options, lines)
    body = itertools.chain([opening[form.body_offset :]], chunks)
    above = cutting.count_lines(opening[: form.body_offset])
    return _text_table(name, form, cutting.stream_spans(body, name, form.delimiter, above))


def stream_table(stream: Stream, options: FileOptions) -> Table | Source:
    """Text from a pipe as a table that is read once, as it arrives, so that it need never end.

    Any other input comes back whole.
    """
    if stream.path or stream.partition:
        return stream.source()
    chunks = stream.chunks()
    opening = next(chunks, b"")
    chunks, kind = itertools.chain([opening], chunks), format_of(opening)
    if kind == "text":
        _refuse_sheet(stream.name, options)
        return _streamed_text(stream.name, chunks, options, lines=2)
    if kind == "jsonl" and stream.may_be_endless:
        spans = cutting.stream_spans(chunks, stream.name, None)
        return _json_table(stream.name, [next(spans)], spans)
    return stream.source(chunks)
