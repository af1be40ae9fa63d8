"""Reading .npy, by ranges of rows."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spectral_cli import parallel
from spectral_cli.errors import InputError
from spectral_cli.io import arrow
from spectral_cli.io.blocks import (
    Block,
    Column,
    Request,
    assemble,
    block_rows,
    check_width,
    row_place,
    unique_names,
)
from spectral_cli.io.source import CHUNK_BYTES, Source
from spectral_cli.io.vectors import transposed


@dataclass(frozen=True)
class StoredArray:
    """An array in .npy format, read by ranges of rows."""

    source: Source
    offset: int  # of the data
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    fortran: bool

    @classmethod
    def at(cls, source: Source, file: IO[bytes], size: int) -> "StoredArray":
        """Checks the header, which `file` is about to read, against the `size` bytes from there."""
        start, npy = file.tell(), np.lib.format
        major, _ = npy.read_magic(file)
        read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, fortran, dtype = read_header(file)
        if dtype.kind not in "biufSU":
            raise ValueError("it holds objects or records, not plain numbers")
        claimed = math.prod(shape) * dtype.itemsize
        if min(shape, default=0) < 0 or claimed != size - (file.tell() - start):
            raise ValueError(f"an array of shape {shape} does not match its {size:,} bytes")
        return cls(source, file.tell(), shape, dtype, fortran)

    def _values(self, first: int, count: int) -> NDArray[Any]:
        size = self.dtype.itemsize
        values = np.empty(count, self.dtype)

        def fill(some: slice) -> None:
            start, length = self.offset + (first + some.start) * size, values[some].nbytes
            values[some] = np.frombuffer(self.source.read(start, length), self.dtype)

        if count:
            parallel.each_range(fill, count, CHUNK_BYTES // max(size, 1))
        return values

    def whole(self) -> NDArray[Any]:
        values = self._values(0, math.prod(self.shape))
        return values.reshape(self.shape, order="F" if self.fortran else "C")

    def rows(self, start: int, stop: int) -> NDArray[Any]:
        count, width = stop - start, math.prod(self.shape[1:])
        if self.fortran:
            columns = [self._values(at * self.shape[0] + start, count) for at in range(width)]
            return np.array(columns).T
        return self._values(start * width, count * width).reshape(count, *self.shape[1:])


@dataclass(frozen=True)
class NpyPart:
    array: StoredArray
    start: int
    stop: int

    def loaders(self, request: Request) -> Iterator[Callable[[], Block]]:
        yield functools.partial(self._load, request)

    def _load(self, request: Request) -> Block:
        rows = self.stop - self.start
        columns = transposed(self.array.rows(self.start, self.stop).reshape(rows, -1))
        names = unique_names([""] * len(columns)) if request.whole else []
        return assemble(
            rows,
            {at: columns[at] for at in request.numbers},
            {at: columns[at] for at in request.texts},
            row_place(self.array.source.name, self.start),
            whole=pa.table([*map(arrow.from_numpy, columns)], names) if request.whole else None,
        )


def npy_table(source: Source) -> tuple[list[Column], list[NpyPart], Any]:
    """The columns, the parts, and the schema of whole rows."""
    try:
        array = StoredArray.at(source, source.open(), source.size)
    except Exception as error:  # numpy's header parser raises errors of many kinds
        raise InputError(f"{source.name} cannot be read as .npy: {error}.") from error
    if len(array.shape) not in (1, 2) or array.dtype.kind in "SU":
        raise InputError(
            f"{source.name} holds a {array.dtype} array of shape {array.shape}, "
            "not numbers in rows and columns."
        )
    total, width = array.shape[0], math.prod(array.shape[1:])
    check_width(width, source.name)
    step = block_rows(width)
    columns = [Column(name, "number") for name in unique_names([""] * width)]
    parts = [NpyPart(array, at, min(at + step, total)) for at in range(0, total, step)]
    kind = pa.from_numpy_dtype(array.dtype.newbyteorder("="))
    return columns, parts, pa.schema([(column.name, kind) for column in columns])
