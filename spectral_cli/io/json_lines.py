"""Reading JSON Lines: an object on each line, whose keys are the columns."""

import codecs
import contextlib
import functools
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from spectral_cli import parallel
from spectral_cli.errors import InputError, quoted
from spectral_cli.io import cutting, typed
from spectral_cli.io.blocks import Block, Column, Request, assemble
from spectral_cli.io.records import text_lines
from spectral_cli.io.vectors import Stored


@dataclass(frozen=True)
class _Lines:
    span: cutting.Span

    def read(self, schema: Any = None) -> Any:
        try:
            with contextlib.suppress(pa.ArrowInvalid):
                return _parse(self.span.read().removeprefix(codecs.BOM_UTF8), schema)
            return _parse(
                "\n".join(itertools.starmap(self._tidied, self._numbered())).encode(), schema
            )
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, UnicodeError) as error:
            problem, _, row = str(error).removeprefix("JSON parse error: ").partition(" in row ")
            place = self.place(int(row)) if row.isdecimal() else self.span.source.name
            raise InputError(
                f"{place}: {problem}. A key holds one type of value, and comes once on a line."
            ) from error

    def _tidied(self, at: int, line: str) -> str:
        """The line with null for Python's NaN, or an error if it is no object."""
        constants: list[str] = []
        try:
            value = json.loads(line := line.strip("\ufeff \t\r\n"), parse_constant=constants.append)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise InputError(
                f"{self.span.place(at)}: {quoted(line)} is not one whole JSON object, "
                "as each line of JSON Lines is."
            )
        if infinite := set(constants) - {"NaN"}:
            raise InputError(f"{self.span.place(at)}: {min(infinite)} is not a finite number.")
        return json.dumps(value) if constants else line

    def schema(self) -> Any:
        return pa.schema(list(_dates_as_text(pa.struct(list(self.read().schema)))))

    def _numbered(self) -> Iterator[tuple[int, str]]:
        lines = text_lines(self.span.read(), self.span.source.name, self.span.lines_above)
        return ((at, line) for at, line in enumerate(lines) if line.strip())

    def place(self, row: int) -> str:
        return self.span.place(next(itertools.islice(self._numbered(), row, None), (0,))[0])


def _parse(data: bytes, schema: Any) -> Any:
    table = arrow_json.read_json(
        pa.BufferReader(data),
        arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
        arrow_json.ParseOptions(explicit_schema=schema),
    )
    table.validate(full=True)  # the parser may let any bytes through as text
    return table


def _dates_as_text(kind: Any) -> Any:
    """Arrow takes text that looks like a date for one, and would write it back in another form."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_dates_as_text(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(_dates_as_text(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _flat(table: Any) -> Any:
    """An inner object's keys are columns too, named outer.inner."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


@dataclass(frozen=True)
class JsonPart:
    lines: _Lines
    schema: Any
    fields: tuple[str, ...]  # of the flat table
    stored: Stored
    keys: tuple[str, ...]  # of whole rows

    def loaders(self, request: Request) -> Iterator[Callable[[], Block]]:
        yield functools.partial(self._load, request)

    def _load(self, request: Request) -> Block:
        table = self.lines.read(self.schema)
        flat = _flat(table)

        def place(row: int) -> Callable[[], str]:
            return functools.partial(self.lines.place, row)

        columns = self.stored.requested(request, lambda at: _column(flat, self.fields[at]), place)
        whole = None
        if request.whole:
            if late := set(table.column_names) - set(self.keys):
                raise InputError(
                    f"{place(0)()}: the key {quoted(min(late))} is new from here on, and the "
                    "output has no column for it. Give a file in place of the pipe."
                )
            whole = pa.table([_column(table, key) for key in self.keys], self.keys)
        return assemble(len(table), *columns, place, whole=whole)


def _column(table: Any, name: str) -> Any:
    return table[name] if table.schema.get_field_index(name) >= 0 else pa.nulls(len(table))


def json_table(
    name: str, spans: list[cutting.Span], later: Iterable[cutting.Span] | None = None
) -> tuple[list[Column], Iterable[JsonPart], Any]:
    """The columns, the parts, and the schema of whole rows.

    A key may first appear, or first hold a fraction, on any line, so all of `spans` is read for
    the schema. Each of the `later` spans, of a stream, has types of its own.
    """
    pieces = [_Lines(span) for span in spans]
    schemas = parallel.each(_Lines.schema, pieces)
    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"{name}: a key needs one type of value ({error}).") from error
    flat = _flat(pa.Table.from_batches([], schema)).schema
    if len(set(flat.names)) < len(flat):
        raise InputError(f"{name} has two keys of one name, such as a.b and b within a.")
    read = functools.lru_cache(1)(lambda at: _flat(pieces[at].read(schema)))
    described, stored = typed.describe(flat, lambda _: map(read, range(len(pieces))))
    first = JsonPart(pieces[0], schema, tuple(flat.names), stored, tuple(schema.names))
    parts: Iterable[JsonPart] = [replace(first, lines=piece) for piece in pieces]
    if later is not None:
        more = (replace(first, lines=piece, schema=piece.schema()) for piece in map(_Lines, later))
        parts = itertools.chain(parts, more)
    return stored.spread(described, name), parts, schema
