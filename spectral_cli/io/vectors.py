"""Columns of vectors, as lists or as bracketed text. Each element is a column of the table."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spectral_cli.errors import InputError, counted, quoted
from spectral_cli.io import arrow, cells
from spectral_cli.io.blocks import (
    Column,
    Place,
    Request,
    as_numbers,
    as_text,
    check_width,
    mend_or_ignore,
    unique_names,
)

_USUAL_SHARE = 0.75  # of lists with one length; with fewer they are tags or tokens, not vectors
_NUMPY_SCALAR = r"np\.[a-z]+\d*\(([^()]*)\)"  # as numpy 2 prints the elements of a list
_BRACKETED = r"^[\[({][^\[\](){}]*[\])}]$"


def usual_length(lengths: Iterable[int]) -> int:
    """The length of a column's vectors, from that of some lists; 0 if they are no vectors."""
    counts = Counter(filter(None, lengths))
    length, count = max(counts.items(), key=lambda item: item[1], default=(0, 0))
    return length if count >= _USUAL_SHARE * counts.total() else 0


def written_length(cell: str) -> int:
    """How many numbers a cell such as [0.1, 0.2] or numpy's [0.1 0.2] holds; 0 for any other."""
    if not (text := cell.strip()).endswith(("]", ")", "}")):
        return 0
    if not re.match(_BRACKETED, text := re.sub(_NUMPY_SCALAR, r"\1", text)):
        return 0
    elements = text[1:-1].replace(",", " ").split()
    return len(elements) if any(map(cells.is_number_like, elements[:3])) else 0


def text_length(column: Sequence[str]) -> int:
    """The length of the vectors in a column of text that starts with these cells, or 0."""
    present = [cell for cell in column if not cells.is_missing(cell) and cell.strip() != "[]"]
    lengths = [written_length(cell) for cell in present]
    if 2 * lengths.count(0) > len(lengths) or (length := usual_length(lengths)) < 2:
        return 0
    bins = length == 2 and 2 * len(set(present)) <= len(present)  # such as (18, 25]
    return 0 if bins else length


@dataclass(frozen=True)
class Stored:
    """A file's own columns, of which those with a length stand for as many of the table's."""

    names: tuple[str, ...]
    lengths: tuple[int, ...]

    @functools.cached_property
    def _starts(self) -> NDArray[Any]:
        return np.cumsum([0, *(length or 1 for length in self.lengths)])

    def holding(self, positions: Sequence[int]) -> list[int]:
        """The stored column of each of these columns of the table."""
        return (np.searchsorted(self._starts, positions, "right") - 1).tolist()

    def spread(self, columns: Sequence[Column], name: str) -> list[Column]:
        """The table's columns, from the stored ones."""
        check_width(int(self._starts[-1]), name)
        if not any(self.lengths):
            return list(columns)
        every = []
        for column, length in zip(columns, self.lengths, strict=True):
            own = (f"{column.name}[{at}]" for at in range(length))
            every += [Column(name, "number", vector=column.name) for name in own] or [column]
        names = unique_names([column.name for column in every])
        return [replace(column, name=name) for column, name in zip(every, names, strict=True)]

    def requested(
        self, request: Request, read: Callable[[int], Any], place: Place
    ) -> tuple[dict[int, Any], dict[int, Any]]:
        """The request's numbers and texts, where `read` gives a stored column."""
        elements = functools.cache(
            lambda at: _elements(arrow.single(read(at)), self.names[at], self.lengths[at], place)
        )

        def columns(positions: Sequence[int]) -> dict[int, Any]:
            return {
                position: elements(at)[position - self._starts[at]]
                if self.lengths[at]
                else read(at)
                for position, at in zip(positions, self.holding(positions), strict=True)
            }

        return columns(request.numbers), columns(request.texts)


def as_lists(column: Any) -> Any:
    """A column of any of Arrow's kinds of list, or of tensors, as one that has lengths."""
    return column.storage if isinstance(column, pa.ExtensionArray) else column


def _elements(column: Any, name: str, length: int, place: Place) -> NDArray[Any]:
    """A row for each element. A null or empty vector is a row of missing cells."""

    def refuse(row: int, problem: str) -> InputError:
        return InputError(
            f"{place(row)()}, column {quoted(name)}: {problem}. " + mend_or_ignore(name)
        )

    if pa.types.is_null(column.type):
        return np.full((length, len(column)), np.nan, np.float32)
    lists = as_lists(column)
    if not hasattr(lists, "value_lengths"):
        lists = _split(as_text(column), refuse)
    lengths = arrow.to_numpy(lists.value_lengths(), null=0)
    values, bad = as_numbers(flat := lists.flatten(), ".")
    if bad is not None and bad.any():
        row = int(np.searchsorted(np.cumsum(lengths), first := int(bad.argmax()), "right"))
        cut = " (the vector was cut short when it was printed)" * (str(flat[first]) == "...")
        raise refuse(row, f"{quoted(str(flat[first]))} is not a finite number{cut}")
    if (odd := (lengths != length) & (lengths != 0)).any():
        found = counted(int(lengths[row := int(odd.argmax())]), "number")
        raise refuse(row, f"a list of {found} where others have {length}")
    values = values.reshape(-1, length)
    if len(values) < len(column):
        full = np.full((len(column), length), np.nan, np.result_type(values, np.float32))
        full[lengths > 0] = values
        values = full
    return transposed(values)


def _split(text: Any, refuse: Callable[[int, str], InputError]) -> Any:
    """Lists of the numbers' texts."""
    import pyarrow.compute as pc

    text = pc.utf8_trim_whitespace(text.fill_null(arrow.scalar("")))
    if b"np." in (text.buffers()[2] or pa.py_buffer(b"")).to_pybytes():
        text = pc.replace_substring_regex(text, _NUMPY_SCALAR, r"\1")
    missing = pc.is_in(text, arrow.from_strings(sorted(cells.MISSING)))
    if (odd := ~arrow.to_numpy(pc.or_(missing, pc.match_substring_regex(text, _BRACKETED)))).any():
        row = int(odd.argmax())
        raise refuse(row, f"{quoted(str(text[row]))} is not a list of numbers in brackets")
    text = pc.ascii_trim(pc.replace_substring(text, ",", " "), "[](){} \t\r\n")
    absent = pc.or_(missing, pc.equal(text, arrow.scalar("")))
    return pc.ascii_split_whitespace(pc.if_else(absent, pa.nulls(1, pa.string())[0], text))


def transposed(matrix: NDArray[Any]) -> NDArray[Any]:
    """A contiguous transpose, copied in strips that stay in the cache."""
    result = np.empty(matrix.shape[::-1], matrix.dtype.newbyteorder("="))
    for start in range(0, len(matrix), 256):
        result[:, start : start + 256] = matrix[start : start + 256].T
    return result
