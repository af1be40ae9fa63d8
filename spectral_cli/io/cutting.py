"""Cutting text where a row ends, so that the pieces can be parsed apart, here or on Dask workers.

Arrow's reader cuts its own input, but tells no offsets, and holds rows back until a block is full.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from spectral_cli.errors import InputError
from spectral_cli.io.source import CHUNK_BYTES, MOST_LINE_BYTES, Source, line_too_long

_TAIL_BYTES = 1 << 16
_LINE_END = re.compile(rb"\r*\n|\r")


@dataclass(frozen=True)
class Span:
    """Whole rows of a source."""

    source: Source
    offset: int
    length: int
    lines_before: int = 0  # lines of a stream that went by before `source` began

    def read(self) -> bytes:
        return self.source.read(self.offset, self.length)

    def lines_above(self) -> int:
        above = replace(self.source, size=self.offset)
        return self.lines_before + sum(map(count_lines, above.chunks()))

    def place(self, line: int) -> str:
        """For a message about one of these lines, counted from 0."""
        return f"{self.source.name}, line {self.lines_above() + line + 1}"


def last_row_end(data: bytes, delimiters: str | None) -> int:
    """The offset after the last whole row of `data`, which starts with a row; 0 if there is none.

    With no `delimiters`, quotes mean nothing and every line is a row.
    """
    if delimiters is None or b'"' not in data:
        end = data.rfind(b"\n") + 1
        return data.rfind(b"\r", end) + 1 or end
    tail = data.rfind(b"\n", 0, max(0, len(data) - _TAIL_BYTES)) + 1
    return _unquoted_end(data, tail, delimiters) or (tail and _unquoted_end(data, 0, delimiters))


def _unquoted_end(data: bytes, start: int, delimiters: str) -> int:
    """The last line end that the bytes from the line at `start` show to be outside any quotes.

    As in Arrow and Python, a quote opens a cell only at the cell's start, and a pair of quotes
    changes nothing. So an odd run of quotes at a cell's start opens or closes. Any other closes,
    or is a plain character as in 5" disk: either way the text after it is outside.
    """
    marks = np.frombuffer(data, np.uint8, offset=start)
    quotes = np.flatnonzero(marks == ord('"'))
    firsts = np.flatnonzero(np.diff(quotes, prepend=-2) > 1)
    runs = quotes[firsts[np.diff(firsts, append=len(quotes)) % 2 == 1]]
    openers = f"\r\n{delimiters}" + "\t" * (" " in delimiters)
    flips = np.isin(marks[runs - 1], list(openers.encode())) | (runs == 0)
    count = np.cumsum(flips)
    inside = (count - np.maximum.accumulate(np.where(flips, 0, count))) % 2 == 1
    known = np.logical_or.accumulate(np.r_[start == 0, ~flips])
    ends = np.flatnonzero((marks == ord("\n")) | (marks == ord("\r")))
    ends = ends[(known & ~np.r_[False, inside])[np.searchsorted(runs, ends)]]
    return start + int(ends[-1]) + 1 if len(ends) else 0


def data_end(data: bytes, delimiter: str) -> int:
    """The offset after the last line of `data` that holds more than separators."""
    end = len(data.rstrip(f"{delimiter} \t\r\n\x1a".encode()))
    line_end = _LINE_END.search(data, end)
    return end and (line_end.end() if line_end else len(data))


def stream_spans(
    chunks: Iterable[bytes], name: str, delimiter: str | None, lines: int = 0
) -> Iterator[Span]:
    """Rows as they arrive. Rows of empty cells wait for a row below them."""
    rest = b""
    for chunk in itertools.chain(chunks, [None]):
        rest += chunk or b""
        end = len(rest) if chunk is None else last_row_end(rest, delimiter)
        if len(rest) - end > MOST_LINE_BYTES:
            raise line_too_long(name)
        if len(rest) <= MOST_LINE_BYTES:
            end = data_end(rest[:end], delimiter or "")
        if end:
            data, rest = rest[:end], rest[end:]
            span = Span(Source(name, end, spool=data), 0, end, lines)
            yield _closed(span, delimiter) if chunk is None else span
            lines += count_lines(data)


def file_spans(source: Source, start: int, delimiter: str | None, chunks: int = 1) -> list[Span]:
    """From `start` to the last row that is not empty, in stretches of about so many chunks."""
    stop = source.size
    while stop > start:
        tail = max(start, stop - _TAIL_BYTES)
        stop = tail + data_end(source.read(tail, stop - tail + _TAIL_BYTES), delimiter or "")
        if stop > tail:
            break
    spans, length = [], chunks * CHUNK_BYTES
    while stop - start > length:
        if end := last_row_end(source.read(start, length), delimiter):
            spans.append(Span(source, start, end))
        elif length >= MOST_LINE_BYTES:
            raise line_too_long(source.name)
        start += end
        length = chunks * CHUNK_BYTES if end else min(2 * length, MOST_LINE_BYTES)
    return spans + ([_closed(Span(source, start, stop - start), delimiter)] if stop > start else [])


def _closed(last: Span, delimiter: str | None) -> Span:
    """A quote that is never closed would take in all the rows below it."""
    data = last.read() + b"\n"
    if (end := last_row_end(data, delimiter)) < len(data):
        raise InputError(f"{last.place(count_lines(data[:end]))}: a quote is never closed.")
    return last


def count_lines(data: bytes) -> int:
    marks = np.frombuffer(data, np.uint8)
    return int(np.count_nonzero(marks == ord("\n")) or np.count_nonzero(marks == ord("\r")))
