"""The .npz container: the same bytes to a file or a pipe, and no trust in what is read."""

import contextlib
import io
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from spectral_cli import parallel, resources
from spectral_cli.errors import InputError
from spectral_cli.io.columnar import StoredArray
from spectral_cli.io.source import CHUNK_BYTES, Source


class Growing:
    """An array that is written a block of rows at a time, and may be larger than memory."""

    def __init__(self, dtype: Any, *row_shape: int) -> None:
        self.dtype, self.row_shape, self.rows = np.dtype(dtype), row_shape, 0
        self.file = tempfile.SpooledTemporaryFile(resources.budget.for_data // 16)  # noqa: SIM115

    def append(self, rows: NDArray[Any]) -> None:
        self.file.write(np.ascontiguousarray(rows, self.dtype).reshape(-1).view(np.uint8).data)
        self.rows += len(rows)


class _Forward(io.RawIOBase):
    """Hides `seek`, so that zipfile writes to a file exactly as it must to a pipe."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    def write(self, data: Any) -> int:
        return self.file.write(data)


def write_archive(file: IO[bytes], members: Mapping[str, NDArray[Any] | Growing]) -> None:
    with zipfile.ZipFile(_Forward(file), "w") as archive:
        for name, array in members.items():
            with archive.open(zipfile.ZipInfo(name + ".npy"), "w", force_zip64=True) as member:
                if not isinstance(array, Growing):
                    np.lib.format.write_array(member, np.asarray(array, order="C"), None, False)
                    continue
                shape = (array.rows, *array.row_shape)
                header = {"descr": array.dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                with array.file as rows:
                    rows.seek(0)
                    while chunk := rows.read(CHUNK_BYTES):
                        member.write(chunk)


@contextlib.contextmanager
def damage_reported(name: str) -> Iterator[None]:
    """Whatever goes wrong while a file's contents are interpreted is the file's fault."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        detail = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{name} is damaged or cut short ({detail}). Make it again.") from error


class Archive:
    """An .npz file whose members have passed their checksums and fit their headers."""

    def __init__(self, source: Source) -> None:
        self.source = source
        with damage_reported(source.name), zipfile.ZipFile(source.open()) as archive:
            entries = archive.infolist()
            if not all(entry.filename.endswith(".npy") for entry in entries):
                raise InputError(
                    f"{source.name} is a zip archive. Unpack it, or save the table as CSV."
                )
            packed = sum(e.file_size for e in entries if e.compress_type != zipfile.ZIP_STORED)
            resources.require(2 * packed, f"Unpacking {source.name}", "Raise --memory.")
            arrays = parallel.each(lambda entry: self._member(archive, entry), entries)
        self.members = {e.filename[:-4]: a for e, a in zip(entries, arrays, strict=True)}

    def _member(self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> StoredArray:
        source, start = self.source, 0
        if entry.compress_type != zipfile.ZIP_STORED:
            with archive.open(entry) as member:  # a false header is found before unpacking it all
                StoredArray.at(source, member, entry.file_size)
            source = Source(source.name, entry.file_size, spool=archive.read(entry))
        else:
            lengths = struct.unpack("<2H", source.read(entry.header_offset + 26, 4))
            start = entry.header_offset + 30 + sum(lengths)
            end, crc = start + entry.file_size, 0
            if end > source.size:
                raise ValueError(f"{entry.filename} claims more bytes than the file has")
            for at in range(start, end, CHUNK_BYTES):
                crc = zlib.crc32(source.read(at, min(CHUNK_BYTES, end - at)), crc)
            if crc != entry.CRC:
                raise ValueError(f"{entry.filename} fails its checksum")
        file = source.open()
        file.seek(start)
        return StoredArray.at(source, file, entry.file_size)

    def __contains__(self, name: str) -> bool:
        return name in self.members

    def __getitem__(self, name: str) -> NDArray[Any]:
        array = self.members[name]
        size = np.prod(array.shape, dtype=float) * array.dtype.itemsize
        resources.require(size, f"Reading {self.source.name}", "Raise --memory.")
        return array.whole()
