"""Several files as one table: columns matched by name, in types that hold every file's values."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from spectral_cli.errors import InputError, quoted
from spectral_cli.io import arrow, cells, parquet, typed
from spectral_cli.io.blocks import Block, Column, Part, Request, assemble, folded, unique_names
from spectral_cli.io.folders import Partition


@dataclass(frozen=True)
class Member:
    """One of the files."""

    name: str
    columns: list[Column]
    parts: list[Part]
    schema: Any  # of whole rows
    partition: Partition
    may_lack_columns: bool  # JSON Lines leaves out a key that has no value


@dataclass(frozen=True)
class _Fitting:
    """How one file's blocks become the whole table's. What it lacks has one value throughout."""

    keys: list[str]  # the table's columns
    own: dict[str, int]  # where the file has them
    constants: dict[str, Any]  # Arrow scalars, from the file's path
    schema: Any
    own_fields: dict[str, int]

    def request(self, request: Request) -> Request:
        numbers, texts = (
            tuple(self.own[self.keys[at]] for at in some if self.keys[at] in self.own)
            for some in (request.numbers, request.texts)
        )
        return replace(request, numbers=numbers, texts=texts)

    def _filler(self, key: str, rows: int) -> Any:
        return pa.repeat(self.constants[key], rows) if key in self.constants else pa.nulls(rows)

    def block(self, name: str, request: Request, load: Callable[[], Block]) -> Block:
        block, keys = load(), self.keys
        rows, own = len(block.numbers), self.own
        numbers, texts = (
            {at: self._filler(keys[at], rows) for at in some if keys[at] not in own}
            for some in (request.numbers, request.texts)
        )
        added = assemble(rows, numbers, texts, lambda _: functools.partial(str, name))
        matrix = block.numbers
        if numbers:
            lacking = np.array([at in numbers for at in request.numbers])
            order = np.argsort(np.argsort(lacking, kind="stable"))
            matrix = np.vstack([matrix.T, added.numbers.T])[order].T
        present = {
            at: own[keys[at]] for at in (*request.numbers, *request.texts) if keys[at] in own
        }
        return replace(
            block,
            numbers=matrix,
            texts={at: block.texts[present[at]] for at in request.texts if at in present}
            | added.texts,
            faults={at: block.faults[was] for at, was in present.items() if was in block.faults}
            | added.faults,
            whole=self._whole(block.whole) if request.whole else None,
        )

    def _whole(self, table: Any) -> Any:
        columns = []
        for key, field in zip(_keys(self.schema.names), self.schema, strict=True):
            at = self.own_fields.get(key)
            column = self._filler(key, len(table)) if at is None else table.column(at)
            columns.append(typed.conformed(column, field.type, field.name))
        return pa.Table.from_arrays(columns, schema=self.schema)


@dataclass(frozen=True)
class _FittedPart:
    name: str
    part: Part
    fitting: _Fitting

    def loaders(self, request: Request) -> Iterator[Callable[[], Block]]:
        for load in self.part.loaders(self.fitting.request(request)):
            yield functools.partial(self.fitting.block, self.name, request, load)


def _keys(names: Sequence[str]) -> list[str]:
    return unique_names([folded(name) for name in names])


def _places(names: Sequence[str]) -> dict[str, int]:
    return {key: at for at, key in enumerate(_keys(names))}


def join(members: list[Member]) -> tuple[list[Column], list[Part]]:
    columns, schema = _all_columns(members), _all_fields(members)
    partitions = {
        key: values for key, values in _partitions(members).items() if folded(key) not in columns
    }
    for name, values in partitions.items():
        kind = cells.kind_of(values.drop_null().cast(pa.string()).to_pylist())
        columns[folded(name)] = Column(name, kind)
        schema = schema.append(pa.field(name, values.type))
    keys, parts = list(columns), []
    for number, member in enumerate(members):
        own = _places([column.name for column in member.columns])
        if list(own) == keys and member.schema.equals(schema):
            parts += member.parts
            continue
        constants = {folded(name): values[number] for name, values in partitions.items()}
        fitting = _Fitting(keys, own, constants, schema, _places(member.schema.names))
        parts += [_FittedPart(member.name, part, fitting) for part in member.parts]
    return list(columns.values()), parts


def _all_columns(members: list[Member]) -> dict[str, Column]:
    """Each column, as the first file that has values in it describes it."""
    vectors = {folded(c.vector) for member in members for c in member.columns if c.vector}
    described = [
        {
            key: column
            for key, column in zip(
                _keys([c.name for c in member.columns]), member.columns, strict=True
            )
            if not (column.blank and key in vectors)
        }
        for member in members
    ]
    found: dict[str, tuple[Column, str]] = {}
    for member, own in zip(members, described, strict=True):
        for key, column in own.items():
            if key not in found or found[key][0].blank:
                found[key] = column, member.name
    for member, own in zip(members, described, strict=True):
        blank = {folded(column.name) for column in member.columns if column.blank}
        held = {folded(column.vector) for column in member.columns if column.vector}
        for column, holder in (found[key] for key in found if key not in own):
            vector = folded(column.vector or "")
            excused = (
                member.may_lack_columns or vector in blank or (column.index and column.unnamed)
            )
            if not excused or vector in held:
                raise InputError(
                    f"{member.name} and {holder} have different columns, so they are not parts "
                    f"of one table: only the second has {quoted(column.name)}."
                )
    return {key: column for key, (column, _) in found.items()}


def _all_fields(members: list[Member]) -> Any:
    fields: dict[str, list[Any]] = {}
    for member in members:
        for key, field in zip(_keys(member.schema.names), member.schema, strict=True):
            fields.setdefault(key, []).append(field)
    first = members[0]
    if all(member.schema.equals(first.schema) for member in members):
        return first.schema
    common = [
        pa.field(some[0].name, typed.common_type((f.type for f in some), some[0].name, first.name))
        for some in fields.values()
    ]
    changed = {old.name for old, new in zip(first.schema, common, strict=False) if old != new}
    return pa.schema(common, parquet.retyped_metadata(first.schema, changed))


def _partitions(members: list[Member]) -> dict[str, Any]:
    """The columns that folders named key=value stand for, with a value for each file."""
    paths = [dict(member.partition) for member in members]
    columns = {}
    for name in dict.fromkeys(name for path in paths for name in path):
        texts = arrow.from_strings(path.get(name) for path in paths)
        try:
            numbers = texts.cast(pa.int64())
        except pa.ArrowInvalid:
            numbers = texts
        columns[name] = numbers if numbers.cast(pa.string()).equals(texts) else texts  # as in 007
    return columns
