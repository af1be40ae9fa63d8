"""Reading the typed formats: Parquet and .npy."""

import functools
import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spectral_cli.errors import InputError, quoted
from spectral_cli.io import arrow, cells
from spectral_cli.io.blocks import (
    Block,
    Column,
    Request,
    assemble,
    block_rows,
    is_text,
    unique_names,
)
from spectral_cli.io.source import Source

_PEEK_ROWS = 300


def _row_place(name: str, start: int) -> Callable[[int], Callable[[], str]]:
    return lambda row: functools.partial("{}, row {}".format, name, start + row + 1)


@dataclass(frozen=True)
class Field:
    """Where a column is stored: a Parquet field, or one element of a field of vectors."""

    name: str
    element: int = 0
    length: int = 0  # of the vectors; 0 for a plain field


@dataclass(frozen=True)
class ParquetPart:
    source: Source
    fields: tuple[Field, ...]
    row_groups: tuple[int, ...]
    start: int

    def loaders(self, request: Request) -> Iterator[Callable[[], Block]]:
        wanted = {self.fields[at].name: None for at in (*request.numbers, *request.texts)}
        names = None if request.whole else list(wanted or [self.fields[0].name])
        start, rows = self.start, block_rows(len(self.fields))
        for batch in _batches(self.source, rows, list(self.row_groups), names):
            yield functools.partial(self._load, request, batch, start)
            start += batch.num_rows

    def _load(self, request: Request, batch: Any, start: int) -> Block:
        place = _row_place(self.source.name, start)
        vectors = functools.cache(lambda field: _vectors(batch[field.name], field, place))

        def column(at: int) -> Any:
            field = self.fields[at]
            if field.length:
                return vectors(Field(field.name, 0, field.length))[field.element]
            return batch.column(field.name)

        return assemble(
            batch.num_rows,
            {at: column(at) for at in request.numbers},
            {at: column(at) for at in request.texts},
            place,
            whole=pa.Table.from_batches([batch]) if request.whole else None,
        )


def _parquet_file(source: Source) -> Any:
    import pyarrow.parquet as pq

    try:
        # A small buffer reads a column a page at a time, so one huge row group is no burden.
        return pq.ParquetFile(source.path or source.open(), buffer_size=1 << 16, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{source.name} is a damaged or cut Parquet file.") from error


def _batches(source: Source, rows: int, groups: Any, names: Any) -> Iterator[Any]:
    file = _parquet_file(source)
    try:
        yield from file.iter_batches(rows, groups, names, use_threads=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        raise InputError(f"{source.name} cannot be read as Parquet: {error}") from error


def _vectors(column: Any, field: Field, place: Callable[[int], Callable[[], str]]) -> NDArray[Any]:
    """A field of vectors, with a row for each element; a null vector is a row of missing cells."""
    lengths = arrow.to_numpy(column.value_lengths())
    present = ~np.isnan(lengths)
    if (odd := present & (lengths != field.length)).any():
        row = int(odd.argmax())
        raise InputError(
            f"{place(row)()}, column {quoted(field.name)}: a list of {lengths[row]:.0f} numbers "
            f"where others have {field.length}. Leave the column out with --ignore {field.name}."
        )
    values = arrow.to_numpy(column.flatten()).reshape(-1, field.length)
    if not present.all():
        full = np.full((len(column), field.length), np.nan, np.result_type(values, np.float32))
        full[present] = values
        values = full
    return transposed(values)


def transposed(matrix: NDArray[Any]) -> NDArray[Any]:
    """A contiguous transpose, copied in strips that stay in the cache."""
    result = np.empty(matrix.shape[::-1], matrix.dtype.newbyteorder("="))
    for start in range(0, len(matrix), 256):
        result[:, start : start + 256] = matrix[start : start + 256].T
    return result


def _kind(kind: Any) -> str:
    types = pa.types
    if types.is_dictionary(kind):
        return _kind(kind.value_type)
    checks = (types.is_integer, types.is_floating, types.is_decimal, types.is_boolean)
    if any(check(kind) for check in (*checks, types.is_null)):
        return "number"
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        numeric = types.is_integer(kind.value_type) or types.is_floating(kind.value_type)
        return "vector" if numeric else "other"
    if is_text(kind) or types.is_binary(kind):
        return "text"
    return "date" if types.is_temporal(kind) else "other"


def parquet_table(source: Source) -> tuple[list[Column], list[ParquetPart]]:
    file = _parquet_file(source)
    schema = file.schema_arrow
    if len(set(schema.names)) < len(schema):
        raise InputError(f"{source.name} has two columns of one name. Rename one of them.")
    kinds = {field.name: _kind(field.type) for field in schema}
    peeked = [f.name for f in schema if kinds[f.name] == "vector" or is_text(f.type)]
    first = next(_batches(source, _PEEK_ROWS, None, peeked), None) if peeked else None
    indexes = json.loads((schema.metadata or {}).get(b"pandas", "{}")).get("index_columns", [])
    fields, described = [], []
    for name, kind in kinds.items():
        seen: Any = first.column(name).drop_null() if first is not None and name in peeked else []
        if kind == "vector":
            lengths = set(seen.value_lengths().to_pylist()) if len(seen) else {0}
            if len(lengths) == 1 and (length := lengths.pop()):
                fields += [Field(name, at, length) for at in range(length)]
                described += [(f"{name}[{at}]", "number") for at in range(length)]
                continue
            kind = "other"
        elif len(seen):
            kind = cells.kind_of(seen.to_pylist())
        fields.append(Field(name))
        described.append((name, kind))
    columns = [
        Column(
            name,
            kind,
            not written or written.startswith("__index_level_"),
            written in indexes,
            field.name if field.length else None,
        )
        for name, (written, kind), field in zip(
            unique_names([name for name, _ in described]), described, fields, strict=True
        )
    ]
    parts, groups, start, rows = [], [], 0, 0
    for group in range(file.num_row_groups):
        groups.append(group)
        rows += file.metadata.row_group(group).num_rows
        if rows >= block_rows(len(fields)) or group == file.num_row_groups - 1:
            parts.append(ParquetPart(source, tuple(fields), tuple(groups), start))
            groups, start, rows = [], start + rows, 0
    return columns, parts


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
        for at in range(0, count, step := max(1, (1 << 24) // max(size, 1))):
            data = self.source.read(self.offset + (first + at) * size, min(step, count - at) * size)
            values[at : at + step] = np.frombuffer(data, self.dtype)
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
        names = unique_names([""] * len(columns))
        return assemble(
            rows,
            {at: columns[at] for at in request.numbers},
            {at: columns[at] for at in request.texts},
            _row_place(self.array.source.name, self.start),
            whole=pa.table([*map(arrow.from_numpy, columns)], names) if request.whole else None,
        )


def npy_table(source: Source) -> tuple[list[Column], list[NpyPart]]:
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
    step = block_rows(width)
    columns = [Column(name, "number") for name in unique_names([""] * width)]
    return columns, [NpyPart(array, at, min(at + step, total)) for at in range(0, total, step)]
