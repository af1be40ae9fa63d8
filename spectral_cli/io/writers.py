"""Writing a table, a block at a time, as CSV, TSV, JSON Lines or Parquet."""

import codecs
import contextlib
import functools
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from spectral_cli import parallel
from spectral_cli.errors import InputError, UsageError
from spectral_cli.io import arrow, output
from spectral_cli.io.blocks import WIDE_COLUMNS, as_json, as_text, has_large_floats, unique_names
from spectral_cli.io.folders import JSON_LINES_ENDINGS, PARQUET_ENDINGS

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_NOT_TABLES = (".npz", ".npy", ".json", ".xlsx", ".xls", ".xz", ".zip")
_JSON_ROWS = 1000  # as Python objects at one time


def _endings(path: str | None) -> tuple[str, str | None]:
    """The lower-case name without a compression's ending, and that compression."""
    name = (path or "").lower()
    ending = next((ending for ending in _COMPRESSIONS if name.endswith(ending)), "")
    return name.removesuffix(ending), _COMPRESSIONS.get(ending)


def names_a_table(path: str | None) -> bool:
    return _endings(path)[0].endswith((".csv", ".tsv", *PARQUET_ENDINGS, *JSON_LINES_ENDINGS))


def check_table_name(path: str | None) -> None:
    if _endings(path)[0].endswith(_NOT_TABLES):
        raise UsageError(f"-o {path}: this output is a table. End its name in .csv or .parquet.")


def is_parquet(path: str | None) -> bool:
    return (path or "").lower().endswith(PARQUET_ENDINGS)


def keeps_types(path: str | None) -> bool:
    """Whether the output's format tells a number from its text."""
    return is_parquet(path) or _endings(path)[0].endswith(JSON_LINES_ENDINGS)


def write_table(
    path: str | None,
    tables: Iterable[Any],
    delimiter: str = ",",
    header: bool = True,
    line_end: str = "\n",
    bom: bool = False,
) -> None:
    """Write Arrow tables of one schema, of which there is at least one, as a single table."""
    name, compression = _endings(path)
    delimiter = "\t" if name.endswith(".tsv") else delimiter
    tables = iter(tables)
    first = next(tables)
    tables = itertools.chain([first], tables)
    as_objects = name.endswith(JSON_LINES_ENDINGS)

    def packed(text: Any) -> Any:
        if not compression:
            return text
        sink = pa.BufferOutputStream()  # each format allows streams to be joined end to end
        with pa.CompressedOutputStream(sink, compression) as stream:
            stream.write(text)
        return sink.getvalue()

    def encoded(table: Any) -> Any:
        return packed(_as_objects(table) if as_objects else _as_csv(table, delimiter, line_end))

    with output.writing(path) as file:
        if is_parquet(path):
            _write_parquet(file, first, tables)
            return
        if header and not as_objects:
            names = delimiter.join(_quoted(name, delimiter) for name in first.column_names)
            file.write(packed(codecs.BOM_UTF8 * bom + (names + line_end).encode()))
        elif bom:
            file.write(packed(codecs.BOM_UTF8))
        for text in parallel.stream(encoded, tables):
            file.write(text)
            file.flush()


def _write_parquet(file: IO[bytes], first: Any, tables: Iterator[Any]) -> None:
    import pyarrow.parquet as pq

    from spectral_cli.io.typed import conformed

    fields = zip(first.schema, unique_names(first.column_names), strict=True)
    schema = pa.schema(
        [field.with_name(name).with_nullable(True) for field, name in fields], first.schema.metadata
    )
    try:
        with pq.ParquetWriter(file, schema, use_dictionary=False) as writer:
            for table in tables:
                columns = map(conformed, table.columns, schema.types, schema.names)
                writer.write_table(pa.Table.from_arrays(list(columns), schema=schema))
    except pa.ArrowNotImplementedError as error:
        raise InputError(f"Parquet cannot hold this table ({error}). Write CSV.") from error


def _as_objects(table: Any) -> bytes:
    names, lines = unique_names(table.column_names), []
    for batch in table.to_batches(_JSON_ROWS):
        rows = zip(*(column.to_pylist() for column in batch.columns), strict=True)
        lines += [as_json(_finite(dict(zip(names, row, strict=True)))) + "\n" for row in rows]
    return "".join(lines).encode()


def _finite(value: Any) -> Any:
    """JSON has null, but no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_finite(inner) for inner in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _as_csv(table: Any, delimiter: str, line_end: str) -> Any:
    columns = table.columns
    if delimiter != " " and line_end == "\n" and len(columns) <= WIDE_COLUMNS:
        columns = [as_text(column) if has_large_floats(column) else column for column in columns]
        with contextlib.suppress(pa.ArrowException):
            sink = pa.BufferOutputStream()
            style = arrow_csv.WriteOptions(
                include_header=False, delimiter=delimiter, quoting_style="none"
            )
            arrow_csv.write_csv(pa.table(columns, table.column_names), sink, style)
            return sink.getvalue()
    return _quoted_where_needed(columns, delimiter, line_end)


@functools.cache
def _needs_quotes(delimiter: str) -> str:
    """A pattern, valid in `re` and RE2."""
    return r'["\s]|^$' if delimiter == " " else f'["\r\n]|{re.escape(delimiter)}'


def _quoted(cell: str, delimiter: str) -> str:
    needed = re.search(_needs_quotes(delimiter), cell)
    return '"{}"'.format(cell.replace('"', '""')) if needed else cell


def _quoted_where_needed(columns: list[Any], delimiter: str, line_end: str) -> bytes:
    """Arrow quotes every string or none, and `sort` and `cut` want as few quotes as possible."""
    import pyarrow.compute as pc

    nothing, quote, rows = arrow.scalar(""), arrow.scalar('"'), len(columns[0])
    text = pa.concat_arrays(list(map(as_text, columns))).fill_null(nothing)
    needed = pc.match_substring_regex(text, _needs_quotes(delimiter))
    if needed.true_count:
        doubled = pc.replace_substring(text, '"', '""')
        text = pc.if_else(needed, pc.binary_join_element_wise(quote, quote, doubled), text)
    by_row = arrow.take(text, np.arange(len(text)).reshape(len(columns), rows).T.ravel())
    starts = arrow.from_numpy(np.arange(rows + 1, dtype=np.int32) * len(columns))
    lines = pc.binary_join(pa.ListArray.from_arrays(starts, by_row), arrow.scalar(delimiter))
    return line_end.join([*lines.to_pylist(), ""]).encode()
