"""A table as blocks of rows: what a reader is asked for, and what it gives back."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spectral_cli.errors import quoted
from spectral_cli.io import arrow, cells

BLOCK_CELLS = 1 << 22
MOST_BLOCK_ROWS = 1 << 17
Texts: TypeAlias = Any  # a pyarrow array of strings


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # number, text, date or other
    unnamed: bool = False
    index: bool = False  # a pandas index
    vector: str | None = None  # the column of vectors that this one is an element of


@dataclass(frozen=True)
class Request:
    """The columns to read, by position; one column may be wanted both ways."""

    numbers: tuple[int, ...] = ()
    texts: tuple[int, ...] = ()
    whole: bool = False  # also every cell as the file has it


@dataclass(frozen=True)
class Fault:
    """The cells of one column that are neither finite numbers nor missing."""

    count: int
    text: str  # the first of them
    place: Callable[[], str]  # finding a line number means reading the file again

    def message(self, column: str) -> str:
        finite = "finite " if "inf" in self.text.lower() else ""
        return (
            f"{self.place()}, column {quoted(column)}: {quoted(self.text)} is not a {finite}number."
        )


@dataclass(frozen=True)
class Block:
    numbers: NDArray[Any]  # rows × the request's numbers; NaN where missing or faulty
    texts: dict[int, Texts] = field(default_factory=dict)
    faults: dict[int, Fault] = field(default_factory=dict)
    whole: Any = None  # a pyarrow table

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


def block_rows(width: int) -> int:
    return min(MOST_BLOCK_ROWS, max(256, BLOCK_CELLS // max(width, 1)))


def unique_names(written: Sequence[str]) -> list[str]:
    """Trimmed names: an empty one becomes its position, and a repeat gets a suffix."""
    names: dict[str, None] = {}
    for position, text in enumerate(written, 1):
        names[free_name(" ".join(text.split()) or f"column{position}", names)] = None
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
    place: Callable[[int], Callable[[], str]],
    decimal: str = ".",
    whole: Any = None,
) -> Block:
    """A block from Arrow or numpy columns of any type."""
    vectors, faults = [], {}
    for position, column in numbers.items():
        values, bad = _as_numbers(column, decimal)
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
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return arrow.from_strings(None if v is None else str(v) for v in column.to_pylist())


def _as_numbers(column: Any, decimal: str) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """The values, and which of them are faulty."""
    if not isinstance(column, np.ndarray):
        column = arrow.single(column)
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        if is_text(column.type) or pa.types.is_decimal(column.type):
            return _parse(as_text(column), decimal)
        if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
            return _days(column), None
        if not pa.types.is_integer(column.type) and not pa.types.is_floating(column.type):
            column = column.cast(pa.float32())
        column = arrow.to_numpy(column)
    return column, np.isinf(column) if column.dtype.kind == "f" else None


def is_text(kind: Any) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def _days(dates: Any) -> NDArray[Any]:
    moments = dates.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    return arrow.to_numpy(moments) / 86_400e6


def _parse(column: Texts, decimal: str) -> tuple[NDArray[Any], NDArray[Any] | None]:
    import pyarrow.compute as pc

    if decimal == ".":
        with contextlib.suppress(pa.ArrowInvalid):  # plain numbers need none of the steps below
            return _as_numbers(column.cast(pa.float64()), decimal)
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
    text = pc.replace_substring_regex(text, cells.grouping_pattern(decimal) + r"|^\+", "")
    text = pc.if_else(valid, pc.replace_substring(text, decimal, "."), arrow.scalar("nan"))
    values = arrow.to_numpy(text.cast(pa.float64()))
    return values, ~np.isfinite(values) & ~arrow.to_numpy(missing)
