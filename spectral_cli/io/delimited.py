"""Reading CSV and its relatives, a chunk of whole rows at a time."""

import csv
import functools
import io
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from spectral_cli import resources
from spectral_cli.errors import InputError
from spectral_cli.io import arrow, cells, cutting, layout, records
from spectral_cli.io.blocks import WIDE_COLUMNS, Block, Column, Request, assemble, unique_names
from spectral_cli.io.cutting import Span
from spectral_cli.io.layout import Layout
from spectral_cli.io.source import MOST_LINE_BYTES, Source, line_too_long
from spectral_cli.io.vectors import Stored
from spectral_cli.options import FileOptions

HEAD_LINES = 16
_HEAD_BYTES, _MOST_HEAD_BYTES = 1 << 16, 16 << 20
_MOST_RESERVED_BYTES = 1 << 30
_NUMBER_COLUMN_BYTES, _TEXT_COLUMN_BYTES = 6_000, 20_000  # that Arrow's parser takes for each


def read_opening(
    chunks: Iterator[bytes], name: str, options: FileOptions, lines: int = HEAD_LINES
) -> tuple[Layout, bytes]:
    """The layout, from about so many lines; and all that was taken from `chunks` to find it."""
    data, size = b"", _HEAD_BYTES
    for chunk in chunks:
        data += chunk
        if len(data) - cutting.last_row_end(data, None) > MOST_LINE_BYTES:
            raise line_too_long(name)
        while size < len(data) and not _has_lines(data[:size], options.skip_rows + HEAD_LINES):
            size *= 4
        if _has_lines(head := data[:size], options.skip_rows + lines):
            end = cutting.last_row_end(head, options.delimiter or ",;|\t")
            return layout.detect(
                head[: end or cutting.last_row_end(head, None)], name, options
            ), data
    return layout.detect(data, name, options), data


def _has_lines(data: bytes, wanted: int) -> bool:
    """Whole lines, other than comments; very long ones need not be so many."""
    lines = (data + b".").splitlines()[:-1]
    if len(data) >= _MOST_HEAD_BYTES:
        return len(lines) >= wanted - HEAD_LINES + 3
    return sum(not line.startswith((b"# ", b"##")) for line in lines) >= wanted


def columns_of(form: Layout, name: str) -> tuple[list[Column], Stored]:
    stored = Stored(tuple(unique_names(form.names)), form.lengths)
    described = [
        Column(name, kind, unnamed=not written.strip())
        for name, written, kind in zip(stored.names, form.names, form.kinds, strict=True)
    ]
    return stored.spread(described, name), stored


def text_spans(source: Source, form: Layout) -> list[Span]:
    # Each column of each part has a fixed cost, so a very wide table gets longer parts.
    chunks = min(1 + len(form.names) // 800, 6)
    return cutting.file_spans(source, form.body_offset, form.delimiter, chunks)


@dataclass(frozen=True)
class TextPart:
    span: Span
    form: Layout
    stored: Stored

    def loaders(self, request: Request) -> Iterator[Callable[[], Block]]:
        yield functools.partial(self._load, request)

    def _load(self, request: Request) -> Block:
        data, form = self.span.read(), self.form
        commented = b"#" in data and (data[:1] == b"#" or b"\n#" in data or b"\r#" in data)
        if len(form.names) > WIDE_COLUMNS and not commented and not any(form.lengths):
            from spectral_cli.io.wide_text import plain_block

            if block := plain_block(data, form, request):
                return block
        numbers = set(self.stored.holding(request.numbers))
        texts = set(range(len(form.names)) if request.whole else self.stored.holding(request.texts))
        texts |= {at for at in numbers if form.lengths[at]} | ({0} - numbers)
        if "." in form.doubtful and b"." in data:  # Arrow would take it for a decimal point
            texts |= numbers
        table, empty_rows, other_lines = None, 0, 0
        if not commented:
            table = self._parse(data, numbers - texts, texts)
        if table is None or _has_filler(table):
            data, empty_rows, other_lines = self._tidied(data, request)
            table = self._parse(data, numbers - texts, texts)
        if table is None:
            table = self._parse(data, set(), numbers | texts)
        if table is None:
            place = self._place(request, 0)
            raise InputError(f"{place}: the rows from here on cannot be read as a table.")

        def place_of(row: int) -> Callable[[], str]:
            return functools.partial(self._place, request, row)

        columns = self.stored.requested(request, lambda at: table[str(at)], place_of)
        whole = table.rename_columns(form.names) if request.whole else None
        block = assemble(len(table), *columns, place_of, form.decimal, whole, form.doubtful)
        return replace(block, empty_rows=empty_rows, other_lines=other_lines)

    def _parse(self, data: bytes, numbers: set[int], texts: set[int]) -> Any:
        """Arrow's reading of the rows, or None if it finds anything odd."""
        # For each column of strings Arrow first reserves the size of all the data, which on a
        # wide table uses up the address space. A column of dictionary codes reserves nothing.
        coded = bool(data) and len(texts) * len(data) > _MOST_RESERVED_BYTES
        text = pa.dictionary(pa.int32(), pa.string()) if coded else pa.string()
        types = {str(at): text if at in texts else pa.float64() for at in sorted(numbers | texts)}
        if not data:
            return pa.Table.from_batches([], pa.schema(types))
        names = list(map(str, range(len(self.form.names))))
        resources.require(
            len(numbers) * _NUMBER_COLUMN_BYTES + len(texts) * _TEXT_COLUMN_BYTES,
            f"Reading {len(types):,} columns of {self.span.source.name}",
            "Save the table as .npy, or raise --memory.",
        )
        missing = sorted(cells.MISSING)
        if len(numbers) > WIDE_COLUMNS:  # Arrow builds a search tree of them for each column
            missing = [word for word in missing if word.encode() in data]
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(data) + 1
                ),
                arrow_csv.ParseOptions(delimiter=self.form.delimiter, newlines_in_values=True),
                arrow_csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=missing,
                    decimal_point=self.form.decimal,
                ),
            )
        except pa.ArrowInvalid:
            return None
        plain = {name: pa.string() if kind == text else kind for name, kind in types.items()}
        return table.cast(pa.schema(plain)) if coded else table

    def _rows(self, data: bytes, request: Request) -> Iterator[tuple[int, list[str] | str]]:
        """Each row's line and cells; for a line that is left out, its text in their place."""
        lines = records.text_lines(data, self.span.source.name, self.span.lines_above)
        delimiter, width, seen = self.form.delimiter, len(self.form.names), 0
        end = records.Record(len(lines), len(lines), [])
        for row in itertools.chain(records.records(lines, delimiter, self.form.kinds), [end]):
            for at in range(seen, row.first_line):
                kept = request.empty_rows and records.is_empty_row(lines[at], delimiter, width)
                yield at, [""] * width if kept else lines[at]
            if row is not end:
                yield row.first_line, row.cells
            seen = row.end_line

    def _tidied(self, data: bytes, request: Request) -> tuple[bytes, int, int]:
        """Only the rows, each with a cell for each column; and counts of what is left out."""
        tidy, delimiter, width = io.StringIO(), self.form.delimiter, len(self.form.names)
        writer, empty_rows, other_lines = csv.writer(tidy, delimiter=delimiter), 0, 0
        for line, row in self._rows(data, request):
            if isinstance(row, str):
                empty_rows += records.is_empty_row(row, delimiter, width)
                other_lines += bool(row.strip(delimiter + " \t\r\n\x1a"))
            elif len(row) < width or any(map(str.strip, row[width:])):
                line += self.span.lines_above() + 1
                raise records.ragged(self.span.source.name, line, len(row), width)
            else:
                writer.writerow(row[:width])
        return tidy.getvalue().encode(), empty_rows, other_lines

    def _place(self, request: Request, row: int) -> str:
        lines = (
            at for at, found in self._rows(self.span.read(), request) if isinstance(found, list)
        )
        return self.span.place(next(itertools.islice(lines, row, None)))


def _has_filler(table: Any) -> bool:
    """Whether some row may be only separators or a rule: every column read is blank there."""
    blank: Any = True
    for column in map(arrow.single, table.columns):
        if column.type != pa.string():
            if not column.null_count:
                return False
            blank &= np.isnan(arrow.to_numpy(column))
        elif len(column):
            # Such a cell is empty or starts with a space or a dash; the first bytes tell quickly.
            starts = np.frombuffer(column.buffers()[1], np.int32, len(column) + 1)
            content = np.append(np.frombuffer(column.buffers()[2], np.uint8), np.uint8(0))
            first, last = content[starts[:-1]], content[starts[1:] - 1]
            marks = list(b" \t-:\x1a")
            blank &= (np.diff(starts) == 0) | (np.isin(first, marks) & np.isin(last, marks))
        if not np.any(blank):
            return False
    return bool(table.num_rows)
