"""What the columns of a typed format, Parquet or JSON Lines, are to a table."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa

from spectral_cli.errors import InputError, quoted
from spectral_cli.io import arrow, cells, vectors
from spectral_cli.io.blocks import Column, as_text, is_text, unique_names
from spectral_cli.io.vectors import Stored

PEEK_ROWS = 300
_types = pa.types


def _storage(kind: Any) -> Any:
    """The type that holds the values of a dictionary or a tensor."""
    if _types.is_dictionary(kind):
        return kind.value_type
    return kind.storage_type if isinstance(kind, pa.FixedShapeTensorType) else kind


def _kind(kind: Any) -> str:
    if _types.is_floating(kind := _storage(kind)):  # the usual case, of very many columns
        return "number"
    numeric = (_types.is_integer, _types.is_floating, _types.is_decimal, _types.is_null)
    if any(check(kind) for check in (*numeric, _types.is_boolean)):
        return "number"
    if hasattr(kind, "value_field"):  # any kind of list
        return "list" if any(check(kind.value_type) for check in numeric) else "other"
    bytes_ = (_types.is_binary, _types.is_large_binary, _types.is_binary_view)
    if is_text(kind) or any(check(kind) for check in bytes_):
        return "text"
    return "date" if _types.is_temporal(kind) and not _types.is_interval(kind) else "other"


def describe(
    schema: Any, batches: Callable[[list[str]], Iterator[Any]]
) -> tuple[list[Column], Stored]:
    """The stored columns. `batches` reads the named ones from the top, a few rows at a time."""
    types = dict(zip(schema.names, schema.types, strict=True))
    kinds = {name: _kind(kind) for name, kind in types.items()}
    texts = [name for name, kind in kinds.items() if kind == "text" and is_text(types[name])]
    first = next(batches(texts), None) if texts else None
    lengths = dict.fromkeys(kinds, 0)
    blank = {name for name, kind in types.items() if _types.is_null(kind)}
    for name in texts if first is not None else ():
        if seen := as_text(first[name]).drop_null().to_pylist()[:PEEK_ROWS]:  # type: ignore[index]
            kinds[name], lengths[name] = cells.kind_of(seen), vectors.text_length(seen)
    for name in [name for name, kind in kinds.items() if kind == "list"]:
        found = _list_lengths(batch[name] for batch in batches([name]))
        kinds[name], lengths[name] = "other", vectors.usual_length(found)
        blank |= set() if found else {name}
    names = unique_names(list(kinds))
    columns = [
        Column(name, kinds[written], unnamed=not written, blank=written in blank)
        for name, written in zip(names, kinds, strict=True)
    ]
    return columns, Stored(tuple(names), tuple(lengths.values()))


def _list_lengths(pieces: Iterable[Any]) -> list[int]:
    """Of the first lists that are not empty, however far down they are."""
    found: list[int] = []
    for piece in pieces:
        if not _types.is_null(piece.type):
            lengths = arrow.to_numpy(vectors.as_lists(arrow.single(piece)).value_lengths(), null=0)
            found += lengths[lengths > 0].tolist()
        if len(found) >= PEEK_ROWS:
            break
    return found


def common_type(kinds: Iterable[Any], column: str, name: str) -> Any:
    """A type that holds every value of these types; for unlike plain types that is text."""
    distinct = list(dict.fromkeys(kind for kind in kinds if not _types.is_null(kind)))
    if len(distinct) < 2:
        return distinct[0] if distinct else pa.null()
    distinct = [_storage(kind) for kind in distinct]
    try:
        schemas = [pa.schema({column: kind}) for kind in distinct]
        common = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException as error:
        if not any(map(_types.is_nested, distinct)):
            return pa.string()
        raise InputError(
            f"{name}: column {quoted(column)} holds {distinct[0]} in some rows and {distinct[1]} "
            "in others. Give it one type."
        ) from error
    return pa.float64() if _types.is_floating(common) else common


def conformed(column: Any, kind: Any, column_name: str) -> Any:
    """The same values as this type, or an error: a value is never rounded."""
    if column.type == kind:
        return column
    if _types.is_null(column.type):
        return pa.nulls(len(column), kind)
    try:
        return as_text(column) if kind == pa.string() else column.cast(kind)
    except pa.ArrowException as error:
        raise InputError(
            f"column {quoted(column_name)} is {column.type} in some rows, and they do not fit "
            f"the {kind} of others ({error}). Give it one type."
        ) from error
