"""Reading CSV and its relatives, a chunk of whole rows at a time."""

import csv
import functools
import io
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from spectral_cli.errors import InputError
from spectral_cli.io import arrow, cells, layout
from spectral_cli.io.blocks import Block, Column, Request, assemble, unique_names
from spectral_cli.io.layout import Layout
from spectral_cli.io.source import CHUNK_BYTES, Source
from spectral_cli.options import FileOptions

_HEAD_BYTES, _HEAD_LINES = 1 << 16, 16
_LONGEST_QUOTED_LINES = 5000


def whole_rows(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut only where a row ends."""
    rest = b""
    for chunk in chunks:
        rest += chunk
        if end := _last_row_end(rest):
            yield rest[:end]
            rest = rest[end:]
    if rest:
        yield rest


def _last_row_end(data: bytes) -> int:
    mark = b"\n" if b"\n" in data else b"\r"
    last = end = data.rfind(mark) + 1
    if b'"' not in data:
        return last
    quotes = np.count_nonzero(np.frombuffer(data, np.uint8, end) == ord('"'))
    for _ in range(_LONGEST_QUOTED_LINES):
        if quotes % 2 == 0:
            return end
        previous = data.rfind(mark, 0, end - 1) + 1
        quotes -= data.count(b'"', previous, end)
        end = previous
    return last  # no cell is that long: the odd quote is a plain character, as in 5" disk


def read_layout(opening: bytes, name: str, options: FileOptions) -> Layout:
    """The layout of a table whose first chunk of whole rows is `opening`."""
    size = _HEAD_BYTES
    while (
        size < len(opening) and len(opening[:size].splitlines()) < _HEAD_LINES + options.skip_rows
    ):
        size *= 4
    head = opening if size >= len(opening) else opening[: _last_row_end(opening[:size]) or None]
    return layout.detect(head, name, options)


def columns_of(form: Layout) -> list[Column]:
    return [
        Column(name, kind, unnamed=not written.strip())
        for name, written, kind in zip(
            unique_names(form.names), form.names, form.kinds, strict=True
        )
    ]


@dataclass(frozen=True)
class TextPart:
    """Whole rows of a text table."""

    source: Source
    form: Layout
    offset: int
    length: int
    lines_before: int = 0  # lines of a stream that went by before `source` began

    def loaders(self, request: Request) -> Iterator[Callable[[], Block]]:
        yield functools.partial(self._load, request)

    def _load(self, request: Request) -> Block:
        data = self.source.read(self.offset, self.length)
        table = None
        if b"#" not in data or not (data[:1] == b"#" or b"\n#" in data or b"\r#" in data):
            table = self._parse(data, request, typed=True)
        if table is None or _has_filler(table):
            data = self._tidied(data)
            table = self._parse(data, request, typed=True)
        if table is None:
            table = self._parse(data, request, typed=False)
        if table is None:
            raise InputError(f"{self._place(0)}: the rows from here on cannot be read as a table.")
        return assemble(
            table.num_rows,
            {at: table[str(at)] for at in request.numbers},
            {at: table[str(at)] for at in request.texts},
            lambda row: functools.partial(self._place, row),
            self.form.decimal,
            table.rename_columns(self.form.names) if request.whole else None,
        )

    def _parse(self, data: bytes, request: Request, typed: bool) -> Any:
        """Arrow's reading of the rows, or None if it finds anything odd."""
        every = range(len(self.form.names))
        texts = set(every if request.whole else request.texts)
        types = {
            str(at): pa.float64() if typed and at not in texts else pa.string()
            for at in sorted({0, *request.numbers, *texts})
        }
        if 0 not in request.numbers:
            types["0"] = pa.string()
        if not data:
            return pa.Table.from_batches([], pa.schema(types))
        try:
            return arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(
                    column_names=list(map(str, every)), use_threads=False, block_size=len(data) + 1
                ),
                arrow_csv.ParseOptions(delimiter=self.form.delimiter, newlines_in_values=True),
                arrow_csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=sorted(cells.MISSING),
                    decimal_point=self.form.decimal,
                ),
            )
        except pa.ArrowInvalid:
            return None

    def _records(self, data: bytes) -> Iterator[layout.Record]:
        lines = layout.text_lines(data, self.source.name, self._lines_above)
        return layout.records(lines, self.form.delimiter, len(self.form.names))

    def _tidied(self, data: bytes) -> bytes:
        """Only the rows that hold data, each with as many cells as the table has columns."""
        tidy, width = io.StringIO(), len(self.form.names)
        writer = csv.writer(tidy, delimiter=self.form.delimiter)
        for record in self._records(data):
            if len(record.cells) < width or any(map(str.strip, record.cells[width:])):
                line = self._lines_above() + record.first_line + 1
                raise layout.ragged(self.source.name, line, len(record.cells), width)
            writer.writerow(record.cells[:width])
        return tidy.getvalue().encode()

    def _lines_above(self) -> int:
        above = Source(self.source.name, self.offset, self.source.path, self.source.spool)
        return self.lines_before + sum(map(count_lines, whole_rows(above.chunks())))

    def _place(self, row: int) -> str:
        rows = self._records(self.source.read(self.offset, self.length))
        line = next(itertools.islice(rows, row, None)).first_line
        return f"{self.source.name}, line {self._lines_above() + line + 1}"


def count_lines(data: bytes) -> int:
    marks = np.frombuffer(data, np.uint8)
    return int(np.count_nonzero(marks == ord("\n")) or np.count_nonzero(marks == ord("\r")))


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


def text_parts(source: Source, form: Layout) -> list[TextPart]:
    # Each column of each part has a fixed cost, so a very wide table gets longer parts.
    usual = CHUNK_BYTES * min(1 + len(form.names) // 800, 6)
    parts, start, length = [], form.body_offset, usual
    while start < source.size:
        at_end = start + length >= source.size
        end = source.size - start if at_end else _last_row_end(source.read(start, length))
        if end:
            parts.append(TextPart(source, form, start, end))
        start, length = start + end, usual if end else 2 * length
    return parts
