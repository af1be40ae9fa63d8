"""Reading Parquet, a few row groups at a time."""

import contextlib
import functools
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from spectral_cli.errors import InputError
from spectral_cli.io import arrow, typed
from spectral_cli.io.blocks import (
    WIDE_COLUMNS,
    Block,
    Column,
    Request,
    assemble,
    block_rows,
    row_place,
)
from spectral_cli.io.source import Source
from spectral_cli.io.vectors import Stored

_MOST_NANOSECONDS = 2**63 - 1
_STRIP_COLUMNS = 1000


@dataclass(frozen=True)
class _File:
    source: Source
    int96_unit: str = "ns"
    index: tuple[str, range] | None = None  # pandas keeps such an index in the metadata alone
    footer: Any = None  # kept for a wide table, where parsing it takes a second

    @contextlib.contextmanager
    def opened(self) -> Iterator[Any]:
        import pyarrow.parquet as pq

        try:
            yield pq.ParquetFile(
                self.source.path or self.source.open(),
                metadata=self.footer,
                buffer_size=1 << 16,  # a page at a time, so one huge row group is no burden
                pre_buffer=False,
                coerce_int96_timestamp_unit=self.int96_unit,
                page_checksum_verification=True,
            )
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, UnicodeError) as error:
            self.source.check_unchanged()
            detail = " ".join(str(error).split())
            raise InputError(
                f"{self.source.name} is a damaged or cut Parquet file ({detail})."
            ) from error

    def batches(
        self, rows: int, names: list[str] | None, groups: list[int] | None = None
    ) -> Iterator[Any]:
        with self.opened() as file:
            for batch in file.iter_batches(rows, groups, names, use_threads=False):
                yield self.checked(batch)

    def checked(self, rows: Any) -> Any:
        self.source.check_unchanged()
        rows.validate(full=True)  # the reader lets any bytes through as text
        return rows


@dataclass(frozen=True)
class ParquetPart:
    file: _File
    fields: tuple[str, ...]  # as the file names them
    stored: Stored
    row_groups: list[int]
    start: int
    stop: int
    rows_per_block: int
    metadata: dict[bytes, bytes] | None

    def loaders(self, request: Request) -> Iterator[Callable[[], Block]]:
        names, start = self._names(request), self.start
        one_block = self.stop - self.start <= self.rows_per_block
        if one_block and len(names) > WIDE_COLUMNS and not request.whole:
            yield functools.partial(self._load_in_strips, request)
            return
        for batch in self.file.batches(
            self.rows_per_block, None if request.whole else names, self.row_groups
        ):
            yield functools.partial(self._load, request, pa.Table.from_batches([batch]), start)
            start += batch.num_rows
        self._check_end(start)

    def _names(self, request: Request) -> list[str]:
        wanted = sorted(set(self.stored.holding([*request.numbers, *request.texts])))
        return [self.fields[at] for at in wanted if at < len(self.fields)] or [self.fields[0]]

    def _load_in_strips(self, request: Request) -> Block:
        """A few columns at a time, because Arrow holds kilobytes for each that it is reading."""
        starts = range(0, len(request.numbers), _STRIP_COLUMNS)
        strips = [Request(request.numbers[at : at + _STRIP_COLUMNS]) for at in starts]
        blocks = []
        with self.file.opened() as file:
            for strip in [*strips, Request(texts=request.texts)]:
                table = file.read_row_groups(self.row_groups, self._names(strip), use_threads=False)
                self._check_end(self.start + len(table))
                blocks.append(self._load(strip, self.file.checked(table), self.start))
        faults = {at: fault for block in blocks for at, fault in block.faults.items()}
        numbers = np.hstack([block.numbers for block in blocks[:-1] or blocks])
        return Block(numbers, blocks[-1].texts, faults)

    def _check_end(self, end: int) -> None:
        if end != self.stop:
            raise InputError(
                f"{self.file.source.name} is a damaged Parquet file: rows are missing."
            )

    def _load(self, request: Request, table: Any, start: int) -> Block:
        fields = self.fields
        if self.file.index:
            name, values = self.file.index
            numbers = values.start + values.step * np.arange(start, start + len(table))
            table, fields = table.append_column(name, arrow.from_numpy(numbers)), (*fields, name)
        place = row_place(self.file.source.name, start)
        columns = self.stored.requested(request, lambda at: table[fields[at]], place)
        whole = table.replace_schema_metadata(self.metadata) if request.whole else None
        return assemble(len(table), *columns, place, whole=whole)


def parquet_table(source: Source) -> tuple[list[Column], list[ParquetPart], Any]:
    """The columns, the parts, and the schema of whole rows."""
    with _File(source).opened() as opened:
        leaves = [leaf.path for leaf in opened.schema if leaf.physical_type == "INT96"]
        schema, metadata = opened.schema_arrow, opened.metadata
    footer = metadata if len(schema) > WIDE_COLUMNS else None
    file = _File(source, _int96_unit(source, leaves), footer=footer)
    del opened  # its index of the columns is large
    if leaves:
        with file.opened() as opened:
            schema = opened.schema_arrow
    if len(set(fields := tuple(schema.names))) < len(fields):
        raise InputError(f"{source.name} has two columns of one name. Rename one of them.")
    indexes = _pandas_metadata(schema).get("index_columns", [])
    file = replace(file, index=_range_index(indexes, fields, metadata.num_rows))
    if file.index:
        schema = schema.append(pa.field(file.index[0], pa.int64()))
        schema, indexes = _with_index_stored(schema, file.index[0]), [file.index[0]]
    described, stored = typed.describe(schema, functools.partial(file.batches, typed.PEEK_ROWS))
    for at, name in enumerate(schema.names):
        if name in indexes:
            unnamed = name.startswith("__index_level_")
            described[at] = replace(described[at], index=True, unnamed=unnamed)
    columns = stored.spread(described, source.name)
    parts, groups, start, rows, step = [], [], 0, 0, block_rows(len(columns))
    notes = schema.metadata
    for group in range(metadata.num_row_groups):
        groups.append(group)
        rows += metadata.row_group(group).num_rows
        if rows >= step or (rows and group == metadata.num_row_groups - 1):
            parts.append(
                ParquetPart(file, fields, stored, groups, start, start + rows, step, notes)
            )
            groups, start, rows = [], start + rows, 0
    return columns, parts if fields else [], schema


def _int96_unit(source: Source, names: list[str]) -> str:
    """Nanoseconds, as Spark and Impala store them, unless a date such as 9999 would overflow."""
    if any("." in name for name in names):  # within a list or a record
        return "us"
    for batch in _File(source, "us").batches(1 << 17, names) if names else ():
        for column in batch.columns:
            micros = arrow.to_numpy(column.cast(pa.int64()), null=0)
            if np.abs(micros).max(initial=0) >= _MOST_NANOSECONDS // 1000:
                return "us"
    return "ns"


def _pandas_metadata(schema: Any) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        return schema.pandas_metadata or {}
    return {}


def _range_index(
    indexes: list[Any], fields: tuple[str, ...], rows: int
) -> tuple[str, range] | None:
    for index in indexes:
        if isinstance(index, dict) and index.get("name") and index["name"] not in fields:
            values = range(index["start"], index["stop"], index["step"])
            return (str(index["name"]), values) if len(values) == rows else None
    return None


def _with_index_stored(schema: Any, name: str) -> Any:
    """A schema whose metadata tells pandas that the index is now a column."""
    pandas = _pandas_metadata(schema) | {"index_columns": [name]}
    entry = {"name": name, "field_name": name, "pandas_type": "int64", "numpy_type": "int64"}
    pandas["columns"] += [entry | {"metadata": None}]
    return schema.with_metadata(schema.metadata | {b"pandas": json.dumps(pandas)})


def retyped_metadata(schema: Any, changed: set[str]) -> dict[bytes, bytes]:
    """A schema's metadata, without the types that pandas noted for columns that now have others."""
    metadata, pandas = schema.metadata or {}, _pandas_metadata(schema)
    for entry in pandas.get("columns", []):
        if entry.get("field_name") in changed:
            entry.update(pandas_type="object", numpy_type="object", metadata=None)
    return metadata | ({b"pandas": json.dumps(pandas).encode()} if pandas else {})
