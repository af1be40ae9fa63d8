"""Between numpy and Arrow, without loading pandas.

pyarrow imports pandas, which doubles the time of a small run, whenever it converts a Python or
numpy value: in `pa.array`, `pa.scalar` and `to_numpy`, and in any call that is given such a value,
as in `take(rows)` or `fill_null("")`. These functions share the buffers instead.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_NUMPY_TYPES = {pa.from_numpy_dtype(np.dtype(code)).id: np.dtype(code) for code in "bhilBHILefd"}


def single(column: Any) -> Any:
    """One Arrow array, from a chunked one or from numpy."""
    if isinstance(column, np.ndarray):
        return from_numpy(column)
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 1:
        return column.chunk(0)
    return pa.concat_arrays(column.chunks or [pa.nulls(0, column.type)])


def to_numpy(column: Any, null: float = np.nan) -> NDArray[Any]:
    """Numbers or truth values, read-only. A null becomes `null`; NaN makes whole numbers floats."""
    column = single(column)
    start, count, (valid, data) = column.offset, len(column), column.buffers()
    if pa.types.is_boolean(column.type):
        values = _unpacked(data, start, count)
    else:
        values = np.frombuffer(data or b"", _NUMPY_TYPES[column.type.id], start + count)[start:]
    return np.where(_unpacked(valid, start, count), values, null) if column.null_count else values


def from_numpy(values: NDArray[Any], mask: NDArray[Any] | None = None) -> Any:
    """An Arrow array of numbers, truth values or strings; null where `mask` is true."""
    if values.dtype.kind in "OU":
        return from_strings(values if mask is None else np.where(mask, None, values))  # type: ignore[call-overload]
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    if values.dtype.kind == "S":
        kind, data = pa.binary(values.itemsize), values.view(np.uint8)
    else:
        kind, data = pa.from_numpy_dtype(values.dtype), values
    buffer = _packed(data) if values.dtype.kind == "b" else pa.py_buffer(data)
    valid = None if mask is None else _packed(~mask)
    return pa.Array.from_buffers(kind, len(values), [valid, buffer])


def from_strings(texts: Iterable[str | None]) -> Any:
    every = list(texts)
    encoded = [(text or "").encode() for text in every]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    valid = _packed(np.array([text is not None for text in every], bool))
    buffers = [valid, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(every), buffers)


def scalar(value: str | float) -> Any:
    """For the functions of pyarrow.compute, and for `fill_null` on strings."""
    return (from_strings([value]) if isinstance(value, str) else from_numpy(np.array([value])))[0]


def take(column: Any, rows: NDArray[Any]) -> Any:
    """These rows of an Arrow array or table."""
    return column.take(from_numpy(rows))


def _packed(flags: NDArray[Any]) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _unpacked(bits: Any, start: int, count: int) -> NDArray[Any]:
    packed = np.frombuffer(bits or b"", np.uint8)
    return np.unpackbits(packed, count=start + count, bitorder="little")[start:].view(bool)
