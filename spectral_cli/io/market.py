"""Matrix Market files, through `scipy.io.mmread`. What is wrong with one is a ValueError.

scipy's parser is fast but trusting. It reads 1,5 as 1, and so too 1.5 under an "integer" banner;
a NUL byte or an unfinished last line can crash it. So it is fed only checked text.
"""

import codecs
import io
import re
import sys
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from spectral_cli import resources
from spectral_cli.errors import quoted
from spectral_cli.io.source import CHUNK_BYTES, Source

_NUMBER_BYTES = b"0123456789 \t\r\n.+-eE" + b"infinityanINFINITYAN"


@dataclass(frozen=True)
class Header:
    text: bytes  # as scipy is to see it, with as many lines as the file's
    body_offset: int
    shape: tuple[int, int]
    lines: int  # of values
    entries: int  # at most, once a triangle is mirrored


def has_banner(source: Source) -> bool:
    opening = source.read(0, 20).removeprefix(codecs.BOM_UTF8)
    return bool(re.match(rb"%%?matrixmarket", opening, re.IGNORECASE))


def read_header(source: Source) -> Header:
    from scipy.io import mminfo

    file = source.open()
    words = file.readline(CHUNK_BYTES).lower().replace(b"integer", b"real").split()[1:]
    if b"complex" in words:
        raise ValueError("it holds complex numbers. Save their magnitudes instead")
    text = bytearray(b" ".join([b"%%MatrixMarket", *words]).replace(b"unsigned-", b"") + b"\n")
    while (line := file.readline(CHUNK_BYTES)) and line.strip()[:1] in (b"", b"%"):
        text += b"%\n"
    if not re.fullmatch(rb"\s*\d+(\s+\d+){1,2}\s*", line):
        raise ValueError("no line of sizes, such as 60 60 250, follows its banner")
    text += line.strip() + b"\n"
    rows, columns, lines, form, _, symmetry = mminfo(SimpleNamespace(read=io.BytesIO(text).read))
    if symmetry != "general" and rows != columns:
        raise ValueError(f"a {symmetry} matrix must be square")
    if form == "array":
        diagonal = -rows if symmetry == "skew-symmetric" else rows
        lines = rows * columns if symmetry == "general" else (rows * rows + diagonal) // 2
    if lines * len(b"1\n" if form == "array" else b"1 1\n") > source.size:
        raise ValueError(f"it claims {lines:,} values, and has only {source.size:,} bytes")
    entries = lines if symmetry == "general" else 2 * lines
    return Header(bytes(text), file.tell(), (rows, columns), lines, entries)


def read_body(source: Source, header: Header) -> Any:
    from scipy.io import mmread

    # Left alone, it starts a thread for every core of the machine.
    sys.modules[mmread.__module__].PARALLELISM = resources.budget.threads  # type: ignore[attr-defined]
    text = _CheckedText(source, header)
    try:
        # With no `seek` to call, scipy leaves the stream alone when it stops early.
        matrix = mmread(SimpleNamespace(read=io.BufferedReader(text, CHUNK_BYTES).read))
    finally:
        if text.fault:
            raise ValueError(text.fault)
    if text.lines - header.text.count(b"\n") < header.lines:  # scipy pads a triangle with zeros
        raise ValueError(f"it is cut short of its {header.lines:,} values")
    return matrix


class _CheckedText(io.RawIOBase):
    """The header, then the body up to its first stray character, and always a last line end."""

    def __init__(self, source: Source, header: Header) -> None:
        self.source, self.offset, self.pending = source, header.body_offset, header.text
        self.lines, self.fault = header.text.count(b"\n"), ""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self.pending and not self.fault:
            self.pending = self._next_chunk()
        data, self.pending = self.pending[: len(buffer)], self.pending[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)

    def _next_chunk(self) -> bytes:
        chunk = self.source.read(self.offset, CHUNK_BYTES)
        self.offset += len(chunk)
        if stray := chunk.translate(None, _NUMBER_BYTES)[:1]:
            line = self.lines + chunk.count(b"\n", 0, chunk.index(stray)) + 1
            self.fault = f"line {line} has a {quoted(repr(stray)[2:-1])} among its numbers"
            return b"\n"
        if chunk and self.offset == self.source.size and not chunk.endswith(b"\n"):
            chunk += b"\n"
        self.lines += chunk.count(b"\n")
        return chunk
