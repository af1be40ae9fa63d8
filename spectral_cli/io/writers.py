"""Writing a table, a block at a time, as CSV, TSV or Parquet."""

import csv
import io
import itertools
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from spectral_cli import parallel
from spectral_cli.errors import UsageError
from spectral_cli.io import output
from spectral_cli.io.blocks import as_text, unique_names

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_PARQUET = (".parquet", ".pq", ".parq")
_NOT_TABLES = (".npz", ".npy", ".json", ".xlsx", ".xls", ".xz", ".zip")


def _endings(path: str | None) -> tuple[str, str | None]:
    """The lower-case name without a compression's ending, and that compression."""
    name = (path or "").lower()
    ending = next((ending for ending in _COMPRESSIONS if name.endswith(ending)), "")
    return name.removesuffix(ending), _COMPRESSIONS.get(ending)


def names_a_table(path: str | None) -> bool:
    return _endings(path)[0].endswith((".csv", ".tsv", *_PARQUET))


def check_table_name(path: str | None) -> None:
    if _endings(path)[0].endswith(_NOT_TABLES):
        raise UsageError(f"-o {path}: this output is a table. End its name in .csv or .parquet.")


def is_parquet(path: str | None) -> bool:
    return (path or "").lower().endswith(_PARQUET)


def write_table(
    path: str | None, tables: Iterable[Any], delimiter: str = ",", header: bool = True
) -> None:
    """Write Arrow tables of one schema, of which there is at least one, as a single table."""
    name, compression = _endings(path)
    delimiter = "\t" if name.endswith(".tsv") else delimiter
    tables = iter(tables)
    first = next(tables)
    tables = itertools.chain([first], tables)
    with output.writing(path) as file:
        if is_parquet(path):
            import pyarrow.parquet as pq

            names = unique_names(first.column_names)
            schema = first.rename_columns(names).schema.with_metadata(first.schema.metadata or {})
            with pq.ParquetWriter(file, schema, use_dictionary=False) as writer:
                for table in tables:
                    writer.write_table(table.rename_columns(names).cast(schema))
            return

        def packed(text: Any) -> Any:
            if not compression:
                return text
            sink = pa.BufferOutputStream()  # each format allows streams to be joined end to end
            with pa.CompressedOutputStream(sink, compression) as stream:
                stream.write(text)
            return sink.getvalue()

        if header:
            file.write(packed(_quoted_where_needed([first.column_names], delimiter)))
        for text in parallel.stream(lambda table: packed(_as_csv(table, delimiter)), tables):
            file.write(text)
            file.flush()


def _as_csv(table: Any, delimiter: str) -> Any:
    sink = pa.BufferOutputStream()
    try:
        style = arrow_csv.WriteOptions(
            include_header=False, delimiter=delimiter, quoting_style="none"
        )
        arrow_csv.write_csv(table, sink, style)
    except pa.ArrowException:
        # Arrow quotes every string or none, and `sort` and `cut` want as few quotes as possible.
        columns = (as_text(column).to_pylist() for column in table.columns)
        return _quoted_where_needed(zip(*columns, strict=True), delimiter)
    return sink.getvalue()


def _quoted_where_needed(rows: Iterable[Iterable[Any]], delimiter: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
