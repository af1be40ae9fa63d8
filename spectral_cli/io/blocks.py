"""A table as blocks of rows: what a reader is asked for, and what it gives back."""

import contextlib
import functools
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spectral_cli.errors import InputError, quoted
from spectral_cli.io import arrow, cells

BLOCK_CELLS = 1 << 22
MOST_BLOCK_ROWS = 1 << 17
MOST_COLUMNS = 1_000_000
WIDE_COLUMNS = 10_000  # beyond this, what Arrow spends on each column outweighs the cells
_PLAIN_FLOATS = 1e10  # Arrow writes larger ones with an exponent
_SECONDS_A_DAY = 86_400
Texts: TypeAlias = Any  # a pyarrow array of strings
Place: TypeAlias = Callable[[int], Callable[[], str]]  # for a row, a way to say where it is


@dataclass(slots=True)  # a frozen one is three times slower to make
class Column:
    name: str
    kind: str  # number, text, date or other
    unnamed: bool = False
    index: bool = False  # a pandas index
    vector: str | None = None  # the column of vectors that this one is an element of
    blank: bool = False  # known to hold no value in this file


@dataclass(frozen=True)
class Request:
    """The columns to read, by position; one column may be wanted both ways."""

    numbers: tuple[int, ...] = ()
    texts: tuple[int, ...] = ()
    whole: bool = False  # also every cell as the file has it
    empty_rows: bool = False  # also the rows of text in which every cell is empty


@dataclass(frozen=True)
class Fault:
    """The cells of one column that are neither finite numbers nor missing."""

    count: int
    text: str  # the first of them
    place: Callable[[], str]  # finding a line number means reading the file again

    def message(self, column: str) -> str:
        cell = f"{self.place()}, column {quoted(column)}: {quoted(self.text)}"
        if re.fullmatch(cells.doubtful_pattern(".,"), self.text):
            return f"{cell} {cells.WHICH_MARK}"
        if re.fullmatch(r"[-+]?\d+,\d+", self.text):
            return f"{cell} is not a number. If the file has decimal commas, give --decimal ,"
        return f"{cell} is not a {'finite ' * ('inf' in self.text.lower())}number."


@dataclass(frozen=True)
class Block:
    numbers: NDArray[Any]  # rows × the request's numbers; NaN where missing or faulty
    texts: dict[int, Texts] = field(default_factory=dict)
    faults: dict[int, Fault] = field(default_factory=dict)
    whole: Any = None  # a pyarrow table
    empty_rows: int = 0  # rows of empty cells that were left out
    other_lines: int = 0  # comments and rules that were left out

    @property
    def size(self) -> int:
        return self.numbers.nbytes + sum(text.nbytes for text in self.texts.values())


class Part(Protocol):
    """A stretch of an input that one process can read without the rest."""

    def loaders(self, request: Request) -> Iterator[Callable[[], Block]]:
        """A function for each block in turn; they may then run at the same time."""


@dataclass(frozen=True)
class HeldPart:
    """A block that is in memory already."""

    block: Block

    def loaders(self, request: Request) -> Iterator[Callable[[], Block]]:
        yield lambda: self.block


def mend_or_ignore(column: str) -> str:
    return f"Mend the cell, or leave the column out with --ignore {shlex.quote(column)}."


def block_rows(width: int) -> int:
    return min(MOST_BLOCK_ROWS, max(256, BLOCK_CELLS // max(width, 1)))


def check_width(columns: int, name: str) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{name} has over {MOST_COLUMNS:,} columns, which is the limit.")


def row_place(name: str, start: int) -> Place:
    return lambda row: functools.partial("{}, row {}".format, name, start + row + 1)


def folded(name: str) -> str:
    return " ".join(name.split()).casefold()


def unique_names(written: Sequence[str]) -> list[str]:
    """Trimmed names: an empty one becomes its position, and a repeat gets a suffix."""
    trimmed = [" ".join(text.split()) or f"column{at}" for at, text in enumerate(written, 1)]
    if len(set(trimmed)) == len(trimmed):
        return trimmed
    names: dict[str, None] = {}
    for name in trimmed:
        names[free_name(name, names)] = None
    return list(names)


def free_name(name: str, taken: Any) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def assemble(
    rows: int,
    numbers: dict[int, Any],
    texts: dict[int, Any],
    place: Place,
    decimal: str = ".",
    whole: Any = None,
    doubtful: str = "",
) -> Block:
    """A block from Arrow or numpy columns of any type.

    The `doubtful` marks may be decimal or group thousands, so a cell such as 1,234 is a fault.
    """
    vectors, faults = [], {}
    for position, column in numbers.items():
        values, bad = as_numbers(column, decimal, doubtful)
        if bad is not None and bad.any():
            first = int(bad.argmax())
            faults[position] = Fault(int(bad.sum()), str(column[first]).strip(), place(first))
            values = np.where(bad, np.nan, values)
        vectors.append(values)
    matrix = np.array(vectors).T if vectors else np.empty((rows, 0))
    return Block(matrix, {at: as_text(column) for at, column in texts.items()}, faults, whole)


def as_text(column: Any) -> Texts:
    column = arrow.single(column)
    if column.type == pa.string():
        return column
    if pa.types.is_dictionary(column.type):
        return as_text(column.dictionary).take(column.indices)
    if has_large_floats(column):
        return _without_exponents(column)
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        write = as_json if pa.types.is_nested(column.type) else str
        return arrow.from_strings(None if v is None else write(v) for v in column.to_pylist())


def as_json(value: Any) -> str:
    import json

    return json.dumps(value, ensure_ascii=False, default=str)


def has_large_floats(column: Any) -> bool:
    floats = column.type in (pa.float32(), pa.float64())
    return floats and bool((np.abs(arrow.to_numpy(column)) >= _PLAIN_FLOATS).any())


def _without_exponents(floats: Any) -> Texts:
    """A column of whole numbers with a gap in it is saved as floats, and may well hold ids."""
    with contextlib.suppress(pa.ArrowInvalid):
        return floats.cast(pa.int64()).cast(pa.string())
    values = floats.to_pylist()
    return arrow.from_strings(None if v is None else repr(v).removesuffix(".0") for v in values)


def as_numbers(
    column: Any, decimal: str, doubtful: str = ""
) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """The values, and which of them are faulty. Dates, times and durations count in days."""
    if not isinstance(column, np.ndarray):
        column = arrow.single(column)
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        kind = column.type
        if pa.types.is_floating(kind) or pa.types.is_integer(kind):
            column = arrow.to_numpy(column)
        elif pa.types.is_boolean(kind) or pa.types.is_null(kind):
            column = arrow.to_numpy(column.cast(pa.float32()))
        elif pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
            return _days(column), None
        else:
            return _parse(as_text(column), decimal, doubtful)
    return column, np.isinf(column) if column.dtype.kind == "f" else None


def is_text(kind: Any) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _days(moments: Any) -> NDArray[Any]:
    kind = pa.timestamp("us")
    if pa.types.is_duration(moments.type):
        kind = pa.duration("us")
    elif pa.types.is_time(moments.type):
        kind = pa.time64("us")
    return arrow.to_numpy(moments.cast(kind, safe=False).cast(pa.int64())) / (_SECONDS_A_DAY * 1e6)


def _parse(column: Texts, decimal: str, doubtful: str) -> tuple[NDArray[Any], NDArray[Any] | None]:
    import pyarrow.compute as pc

    if decimal == "." and "." not in doubtful:
        with contextlib.suppress(pa.ArrowInvalid):  # plain numbers need none of the steps below
            return as_numbers(column.cast(pa.float64()), decimal)
    text = pc.utf8_trim_whitespace(column.fill_null(arrow.scalar("")))
    missing = pc.is_in(text, arrow.from_strings(sorted(cells.MISSING)))
    if pc.all(pc.or_(missing, pc.match_substring_regex(text, r"^\d{4}-\d\d-\d\d"))).as_py():
        with contextlib.suppress(pa.ArrowInvalid):
            return _days(pc.if_else(missing, pa.nulls(1, pa.string())[0], text)), None
    text = pc.replace_substring_regex(text, rf"^([-+]?)[{cells.CURRENCY}] ?", r"\1")
    text = pc.utf8_trim(pc.replace_substring(text, "−", "-"), cells.CURRENCY + " \u00a0")
    for word, value in cells.TRUTH_VALUES.items():
        text = pc.if_else(
            pc.equal(pc.ascii_lower(text), arrow.scalar(word)), arrow.scalar(value), text
        )
    valid = pc.match_substring_regex(text, cells.number_pattern(decimal))
    if doubtful:
        either = pc.match_substring_regex(text, cells.doubtful_pattern(doubtful))
        valid = pc.and_not(valid, either)
    text = pc.replace_substring_regex(text, cells.grouping_pattern(decimal) + r"|^\+", "")
    text = pc.if_else(valid, pc.replace_substring(text, decimal, "."), arrow.scalar("nan"))
    values = arrow.to_numpy(text.cast(pa.float64()))
    return values, ~np.isfinite(values) & ~arrow.to_numpy(missing)
