"""Input bytes: from a file, a pipe or a compressed stream, readable at any offset."""

import codecs
import functools
import gzip
import hashlib
import io
import itertools
import os
import re
import select
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import pyarrow as pa

from spectral_cli.errors import InputError
from spectral_cli.io.folders import Partition, PartPath
from spectral_cli.resources import budget

CHUNK_BYTES = 4 << 20
MOST_LINE_BYTES = 32 << 20
_MOST_HELD_BYTES = 256 << 20
_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9]1",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd's first frame is one to skip
}
_BINARY_FORMATS = {
    "parquet": rb"PAR1\x15",
    "npy": rb"\x93NUMPY",
    "npz": rb"PK\x03\x04",
    "hdf5": rb"\x89HDF\r\n",
    "xls": rb"\xd0\xcf\x11\xe0",
}
_TEXT_FORMATS = {
    "mtx": rb"%%Matrix",
    "jsonl": rb'(\xef\xbb\xbf)?\s*((#|//|```).*\n\s*)*\{\s*(}|"[^"]*"\s*:)',
    "json": rb'(\xef\xbb\xbf)?\s*\[\s*\{\s*"',
}


@dataclass(frozen=True)
class Source:
    """Random access to one input. Only a plain file can be sent to another process."""

    name: str
    size: int
    path: str | None = None
    spool: bytes | IO[bytes] = b""  # the copy of an input that is no plain file
    spool_start: int = 0
    stamp: tuple[int, ...] = ()  # of a plain file, when it was opened
    partition: Partition = ()

    def read(self, offset: int, length: int) -> bytes:
        length = max(0, min(length, self.size - offset))
        if self.path:
            with open(self.path, "rb") as file:
                file.seek(offset)
                data = file.read(length)
            self.check_unchanged()
            return data
        if isinstance(self.spool, bytes):
            return self.spool[offset : offset + length]
        return os.pread(self.spool.fileno(), length, self.spool_start + offset)

    def check_unchanged(self) -> None:
        """A file is read in several passes, whose rows must be the same ones."""
        if self.path and self.stamp and _stamp(os.stat(self.path)) != self.stamp:
            raise InputError(
                f"{self.name} changed while it was being read. "
                "Run again once nothing writes to it, or on a copy."
            )

    def chunks(self) -> Iterator[bytes]:
        return (self.read(at, CHUNK_BYTES) for at in range(0, self.size, CHUNK_BYTES))

    def open(self) -> IO[bytes]:
        return io.BufferedReader(_Cursor(self))

    @functools.cached_property
    def format(self) -> str:
        head = self.read(0, 1024)
        if head[:4] == self.read(max(0, self.size - 4), 4) == b"PAR1":
            return "parquet"
        found = format_of(head)
        return "xlsx" if found == "npz" and self._holds_workbook() else found

    def _holds_workbook(self) -> bool:
        import zipfile

        try:
            return "xl/workbook.xml" in zipfile.ZipFile(self.open()).namelist()
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            return self.name.lower().endswith(".xlsx")


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    # Not the inode, which differs between the machines that share some file systems.
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


class _Cursor(io.RawIOBase):
    def __init__(self, source: Source) -> None:
        self.source, self.position = source, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self.position = max(0, offset + (0, self.position, self.source.size)[whence])
        return self.position

    def readinto(self, buffer: Any) -> int:
        data = self.source.read(self.position, min(len(buffer), 1 << 30))
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


def format_of(head: bytes) -> str:
    return _recognised(head, _BINARY_FORMATS | _TEXT_FORMATS) or "text"


def _recognised(head: bytes, openings: dict[str, bytes]) -> str | None:
    return next((name for name, opening in openings.items() if re.match(opening, head)), None)


def line_too_long(name: str) -> InputError:
    return InputError(
        f"{name} has a line of over {MOST_LINE_BYTES >> 20} MB, which is the limit. "
        "Check that it is a table with a row on each line, and that every quote is closed."
    )


class _Copies:
    """Where all the inputs that are no plain files are kept: in memory, then in one temporary."""

    held = 0

    @functools.cached_property
    def file(self) -> IO[bytes]:
        return tempfile.TemporaryFile()

    def keep(self, chunks: Iterator[bytes]) -> tuple[bytes | IO[bytes], int, int]:
        """What holds the copy, where it starts there, and its size."""
        pieces, size = [], 0
        for chunk in chunks:
            pieces.append(chunk)
            size += len(chunk)
            if self.held + size > min(budget.for_data // 32, _MOST_HELD_BYTES):
                start = self.file.tell()
                self.file.writelines(itertools.chain(pieces, chunks))
                self.file.flush()
                return self.file, start, self.file.tell() - start
        self.held += size
        return b"".join(pieces), 0, size


_copies = _Copies()


class Stream:
    """One input from start to end, decompressed and in UTF-8."""

    def __init__(self, path: str, encoding: str | None) -> None:
        self.name = "stdin" if path == "-" else str(path)
        self.partition = path.keys if isinstance(path, PartPath) else ()
        if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
            raise InputError("nothing is piped to stdin. Name a file in place of -.")
        self._file: Any
        self._file = sys.stdin.buffer if path == "-" else open(path, "rb")  # noqa: SIM115
        head = self._file.peek(8)  # type: ignore[union-attr]
        self._compression = _recognised(head, _COMPRESSIONS)
        self._encoding = None if format_of(head) in _BINARY_FORMATS else encoding
        self._status = os.fstat(self._file.fileno())
        self.may_be_endless = not stat.S_ISREG(self._status.st_mode)
        plain = path != "-" and not (self._compression or self._encoding or self.may_be_endless)
        self.path = os.path.abspath(path) if plain else None

    def chunks(self) -> Iterator[bytes]:
        try:
            if self._encoding:
                yield from (
                    text.encode() for text in codecs.iterdecode(self._raw(), self._encoding)
                )
            else:
                yield from self._raw()
        except UnicodeError as error:
            raise InputError(
                f"{self.name} is not {self._encoding} text. Give its encoding with --encoding."
            ) from error
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{self.name} is damaged or cut short ({error}).") from error

    def _raw(self) -> Iterator[bytes]:
        if self._compression:
            unpacked = (
                gzip.open(self._file)  # noqa: SIM115
                if self._compression == "gzip"  # Arrow refuses the zeros that may pad its end
                else pa.CompressedInputStream(pa.PythonFile(self._file, "r"), self._compression)
            )
            yield from iter(lambda: unpacked.read(CHUNK_BYTES), b"")
            return
        # A chunk ends early when a pipe pauses, so that `predict` answers as rows arrive.
        while chunk := bytearray(self._file.read1(CHUNK_BYTES)):
            while len(chunk) < CHUNK_BYTES and select.select([self._file], [], [], 0.05)[0]:
                if not (more := self._file.read1(CHUNK_BYTES)):
                    break
                chunk += more
            yield bytes(chunk)

    def _in_lines(self) -> Iterator[bytes]:
        """The chunks; text that never ends its line is refused before it fills the disk."""
        open_line, binary = 0, None
        for chunk in self.chunks():
            if binary is None:
                binary = format_of(chunk) in _BINARY_FORMATS
            ended = binary or b"\n" in chunk or b"\r" in chunk
            if (open_line := 0 if ended else open_line + len(chunk)) > MOST_LINE_BYTES:
                raise line_too_long(self.name)
            yield chunk

    def source(self, chunks: Iterator[bytes] | None = None) -> Source:
        """The file itself, else a copy of it, or of `chunks` if they are given."""
        with self._file:
            if self.path:
                size, stamp = self._status.st_size, _stamp(self._status)
                return Source(self.name, size, self.path, stamp=stamp, partition=self.partition)
            try:
                spool, start, size = _copies.keep(chunks or self._in_lines())
            except OSError as error:
                raise InputError(
                    f"{self.name} has to be copied to a temporary file: {error.strerror}. "
                    "Set TMPDIR to a folder with room, or give an uncompressed file."
                ) from error
            return Source(self.name, size, None, spool, start, partition=self.partition)


def checksum(sources: list[Source]) -> str:
    digest = hashlib.sha256()
    for source in sources:
        for chunk in source.chunks():
            digest.update(chunk)
    return "sha256:" + digest.hexdigest()
