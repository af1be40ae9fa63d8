"""Input bytes: from a file, a pipe or a compressed stream, readable at any offset."""

import codecs
import hashlib
import io
import os
import select
import stat
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from spectral_cli.errors import InputError
from spectral_cli.resources import budget

CHUNK_BYTES = 4 << 20
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"} | {
    b"BZh%d1" % level: "bz2" for level in range(1, 10)
}
_FORMATS = {
    b"PAR1\x15": "parquet",
    b"\x93NUMPY": "npy",
    b"PK\x03\x04": "npz",
    b"\x89HDF\r\n": "hdf5",
    b"%%Matrix": "mtx",
}


@dataclass(frozen=True)
class Source:
    """Random access to one input. Only a plain file can be sent to another process."""

    name: str
    size: int
    path: str | None = None
    spool: bytes | IO[bytes] = b""

    def read(self, offset: int, length: int) -> bytes:
        length = max(0, min(length, self.size - offset))
        if self.path:
            with open(self.path, "rb") as file:
                file.seek(offset)
                return file.read(length)
        if isinstance(self.spool, bytes):
            return self.spool[offset : offset + length]
        return os.pread(self.spool.fileno(), length, offset)

    def chunks(self) -> Iterator[bytes]:
        return (self.read(at, CHUNK_BYTES) for at in range(0, self.size, CHUNK_BYTES))

    def open(self) -> IO[bytes]:
        return io.BufferedReader(_Cursor(self))

    @property
    def format(self) -> str:
        tail = self.read(max(0, self.size - 4), 4)
        head = self.read(0, 8)
        return "parquet" if head[:4] == tail == b"PAR1" else format_of(head)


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
    return next((name for magic, name in _FORMATS.items() if head.startswith(magic)), "text")


class Stream:
    """One input from start to end, decompressed and in UTF-8."""

    def __init__(self, path: str, encoding: str | None) -> None:
        self.name = "stdin" if path == "-" else path
        if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
            raise InputError("nothing is piped to stdin. Name a file in place of -.")
        self._file: Any
        self._file = sys.stdin.buffer if path == "-" else open(path, "rb")  # noqa: SIM115
        head = self._file.peek(8)  # type: ignore[union-attr]
        self.compression = next((c for m, c in _COMPRESSIONS.items() if head.startswith(m)), None)
        self._encoding = encoding if format_of(head) == "text" else None
        plain = path != "-" and not self.compression and not self._encoding
        regular = plain and stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        self.path = os.path.abspath(path) if regular else None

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
        except OSError as error:
            raise InputError(f"{self.name} is damaged or cut short ({error}).") from error

    def _raw(self) -> Iterator[bytes]:
        if self.compression:
            unpacked = pa.CompressedInputStream(pa.PythonFile(self._file, "r"), self.compression)
            yield from iter(lambda: unpacked.read(CHUNK_BYTES), b"")
            return
        # A chunk ends early when a pipe pauses, so that `predict` answers as rows arrive.
        while chunk := bytearray(self._file.read1(CHUNK_BYTES)):
            while len(chunk) < CHUNK_BYTES and select.select([self._file], [], [], 0.05)[0]:
                if not (more := self._file.read1(CHUNK_BYTES)):
                    break
                chunk += more
            yield bytes(chunk)

    def source(self, chunks: Iterator[bytes] | None = None) -> Source:
        """The file itself, else a copy: in memory while small, then in a nameless temporary."""
        with self._file:
            if self.path:
                return Source(self.name, os.path.getsize(self.path), self.path)
            held, size = [], 0
            for chunk in (chunks := chunks or self.chunks()):
                held.append(chunk)
                if (size := size + len(chunk)) > min(budget.for_data // 32, 256 << 20):
                    break
            else:
                return Source(self.name, size, spool=b"".join(held))
            try:
                spool = tempfile.TemporaryFile()  # noqa: SIM115
                spool.writelines(held)
                spool.writelines(chunks)
                spool.flush()
            except OSError as error:
                raise InputError(
                    f"{self.name} has to be copied to a temporary file: {error.strerror}. "
                    "Set TMPDIR to a folder with room, or give an uncompressed file."
                ) from error
            return Source(self.name, spool.tell(), spool=spool)


def expand(paths: tuple[str, ...]) -> list[str]:
    """Files as given; a folder stands for its Parquet (else CSV) parts, in name order."""
    files = []
    for path in paths:
        if not os.path.isdir(path):
            files.append(path)
            continue
        if counts := _tenx_files(Path(path)):
            files += counts
            continue
        visible = sorted(
            part
            for part in Path(path).rglob("*")
            if part.is_file() and not any(n[0] in "._" for n in part.relative_to(path).parts)
        )
        parts = [part for part in visible if part.suffix in (".parquet", ".pq", ".parq")]
        parts = parts or [part for part in visible if {".csv", ".tsv"} & set(part.suffixes)]
        if not parts:
            raise InputError(f"{path} is a folder with no .parquet or .csv files in it.")
        files += map(str, parts)
    return files


def _tenx_files(folder: Path) -> list[str]:
    """The matrix, barcodes and features of a 10x folder, in that order; none of any other."""

    def find(*names: str) -> str | None:
        found = (folder / f"{name}{ending}" for name in names for ending in (".gz", ""))
        return next((str(path) for path in found if path.is_file()), None)

    if not (matrix := find("matrix.mtx")):
        return []
    barcodes, features = find("barcodes.tsv"), find("features.tsv", "genes.tsv")
    if not barcodes or not features:
        raise InputError(
            f"{folder} has no {'features' if barcodes else 'barcodes'}.tsv beside its matrix, as "
            f"a 10x folder has. To read the matrix alone, give {matrix}."
        )
    return [matrix, barcodes, features]


def checksum(sources: list[Source]) -> str:
    digest = hashlib.sha256()
    for source in sources:
        for chunk in source.chunks():
            digest.update(chunk)
    return "sha256:" + digest.hexdigest()
