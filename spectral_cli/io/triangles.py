"""Matrices in text whose rows differ in length, as PHYLIP and PLINK write them."""

import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spectral_cli import resources
from spectral_cli.arrays import Array, Matrix
from spectral_cli.errors import InputError, counted, quoted
from spectral_cli.io import cells, network
from spectral_cli.io.source import MOST_LINE_BYTES, Source
from spectral_cli.options import FileOptions

_PEEKED_ROWS, _SAMPLED_ROWS = 6, 50
_CELL_BYTES = 32  # for each cell of a dense matrix, with the copies made of it


@dataclass(frozen=True)
class _Row:
    line: int
    text: str
    delimiter: str | None  # None is any white space

    @property
    def cells(self) -> list[str]:
        """Split anew each time: the cells of a large matrix would not fit in memory as text."""
        return self.text.strip().rstrip(self.delimiter).split(self.delimiter)


@dataclass(frozen=True)
class _Shape:
    """Where in the matrix each row of the file goes."""

    name: str
    nodes: int
    rows: Array
    starts: Array
    stops: Array
    diagonal: bool = False  # whether only that tells it from another shape


def require_room(nodes: int, name: str) -> None:
    resources.require(_CELL_BYTES * nodes**2, f"The matrix in {name}", "Give a list of pairs.")


def _rows(source: Source, file: FileOptions) -> Iterator[_Row]:
    stream = io.TextIOWrapper(source.open(), "utf-8-sig", "replace")
    for above, text in enumerate(iter(lambda: stream.readline(MOST_LINE_BYTES), "")):
        if above >= file.skip_rows and text.strip() and not text.startswith("#"):
            mark = file.delimiter or next((mark for mark in "\t;," if mark in text.strip()), " ")
            yield _Row(above + 1, text, None if mark in " \t" else mark)


def _claimed_count(rows: list[_Row]) -> int | None:
    """The number of rows, which PHYLIP has on a line of its own."""
    first, second = rows[0].cells, rows[1].cells
    if len(first) != 1 or not re.fullmatch(r"\d{1,18}", first[0]) or int(first[0]) < 2:
        return None
    # A triangle of whole numbers with no names starts with one number too, and then has two.
    bare = len(second) == 2 and cells.is_number_like(second[0])
    diagonal = not any(row.cells[-1].strip("0.,") for row in rows[1:_PEEKED_ROWS])
    return None if bare and not diagonal else int(first[0])


def is_ragged(source: Source, file: FileOptions, surely: bool = False) -> bool:
    """Whether the file starts with a count of rows, or its rows grow or shrink by one cell.

    `surely` is for a file that may as well be a table, perhaps below the count of its rows.
    """
    if source.format != "text":
        return False
    rows = list(itertools.islice(_rows(source, file), _PEEKED_ROWS))
    if len(rows) < (_PEEKED_ROWS if surely else 2):
        return False
    if (count := _claimed_count(rows)) and (not surely or len(rows[2].cells) == count + 1):
        return True
    below = rows[len(rows) > 3 :]  # the first row may hold names
    # A square with one triangle of empty cells has as many delimiters in each row.
    counts = ({row.text.count(mark) for row in below} for mark in "\t;,")
    padded = any(len(some) == 1 and 0 not in some for some in counts)
    numbers = all(not cells.is_word(row.cells[-1]) for row in below[1:-1])
    return numbers and not padded and set(np.diff([len(row.cells) for row in below])) in ({1}, {-1})


def read_ragged(source: Source, file: FileOptions) -> tuple[Matrix, list[str] | None, str]:
    """The matrix, with NaN where nothing is given; its names; and how it was read."""
    name, rows = source.name, list(_rows(source, file))
    if odd := next((row for row in rows if "\ufffd" in row.text), None):
        raise InputError(f"{name}, line {odd.line}: this is not UTF-8 text. Give its --encoding.")
    heading = None
    if count := _claimed_count(rows):
        rows = rows[1:] if len(rows) - 1 <= count else _unwrapped(rows[1:])
        if len(rows) != count:
            raise InputError(f"{name} claims {counted(count, 'row')}, and has {len(rows):,}.")
    elif len(rows[0].cells) > 1 and all(map(_is_name, rows[0].cells[-2:])):
        heading, rows = [cell for cell in rows[0].cells if cell], rows[1:]
        if rows[0].cells[:1] == heading[1:2] and len(rows[0].cells) == 2:
            rows.insert(0, _Row(0, heading[0], rows[0].delimiter))  # R prints no first row
    require_room(len(rows), name)
    named = bool(count) or any(_is_name(row.cells[0]) for row in rows[:_PEEKED_ROWS])
    shape = _shape(rows, named, name)
    nodes = shape.nodes
    matrix, names = np.full((nodes, nodes), np.nan), []
    for row, at, start, stop in zip(rows, shape.rows, shape.starts, shape.stops, strict=True):
        every = row.cells
        cut = len(every) - (stop - start)
        names.append(" ".join(every[:cut]).strip('" '))
        matrix[at, start:stop] = _numbers(every[cut:], row, name)
    how = f"PHYLIP {shape.name}" if count else shape.name
    if named:
        return matrix, names, how
    if heading and len(heading) == nodes:
        return matrix, [cell.strip('" ') for cell in heading], how
    if ids := _plink_ids(Path(f"{name.removesuffix('.gz')}.id"), nodes):
        return matrix, ids, f"{how}, named by its .id file"
    return matrix, None, how


def _is_name(cell: str) -> bool:
    return cells.is_word(cell) and not network.INFINITY.fullmatch(cell)


def _unwrapped(rows: list[_Row]) -> list[_Row]:
    """PHYLIP goes on with a long row on the next line, indented."""
    groups: list[list[_Row]] = []
    for row in rows:
        if not groups or not row.text[0].isspace():
            groups.append([])
        groups[-1].append(row)
    return [_Row(some[0].line, " ".join(row.text for row in some), None) for some in groups]


def _shapes(count: int, named: bool) -> list[_Shape]:
    at, zeros, ends = np.arange(count), np.zeros(count, int), np.full(count, count)
    absent = int(not named)  # with no name and no diagonal, one node has no row
    return [
        _Shape("square", count, at, zeros, ends),
        _Shape("lower triangle", count, at, zeros, at + 1, True),
        _Shape("upper triangle", count, at, at, ends, True),
        _Shape("lower triangle", count + absent, at + absent, zeros, at + absent),
        _Shape("upper triangle", count + absent, at, at + 1, ends + absent),
    ]


def _shape(rows: list[_Row], named: bool, name: str) -> _Shape:
    """A name may have spaces or be a number, so a row's values are counted from its end."""
    widths, openings = np.array([len(row.cells) for row in rows]), [row.cells[:8] for row in rows]
    misfits = []
    for shape in _shapes(len(rows), named):
        spare = widths - (shape.stops - shape.starts)
        fits = list(map(_is_whole_name, openings, spare)) if named else spare == 0
        if all(fits) and (not shape.diagonal or _has_diagonal(rows, shape, name)):
            return shape
        misfits.append(np.logical_not(fits))
    odd = rows[int(min(misfits, key=np.count_nonzero).argmax())]
    raise InputError(
        f"{name}, line {odd.line}: a row of {counted(len(odd.cells), 'cell')} does not fit the "
        "triangle or square of the other rows."
    )


def _is_whole_name(opening: list[str], length: int) -> bool:
    """Whether a row's first cells can be its name: "Sample 12" can, and "s12 0.4" cannot."""
    *inner, last = opening[1:length] or [""]
    spaced = not cells.is_number_like(last) or (last.isdecimal() and not opening[0][-1:].isdigit())
    return 0 < length <= len(opening) and spaced and not any(map(cells.is_number_like, inner))


def _has_diagonal(rows: list[_Row], shape: _Shape, name: str) -> bool:
    """Whether the cells that would be the diagonal are zero, or each the largest in its row."""
    diagonal, largest = [], []
    for at in range(0, len(rows), max(len(rows) // _SAMPLED_ROWS, 1)):
        start, stop = shape.starts[at], shape.stops[at]
        values = _numbers(rows[at].cells[start - stop :], rows[at], name)
        diagonal.append(values[at - start])
        largest.append(network.largest(values))
    return network.is_zero(np.array(diagonal), np.array(largest)) or diagonal == largest


def _numbers(texts: list[str], row: _Row, name: str) -> Array:
    try:
        return np.array(texts, np.float64)
    except ValueError:
        return np.array([_number(text.strip('" '), row, name) for text in texts])


def _number(text: str, row: _Row, name: str) -> float:
    if cells.is_missing(text) or network.INFINITY.fullmatch(text):
        return np.nan
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise InputError(f"{name}, line {row.line}: {quoted(text)} is not a number.") from None


def _plink_ids(path: Path, nodes: int) -> list[str] | None:
    """PLINK names the rows in a file of their own, by family and individual."""
    if not path.is_file():
        return None
    lines = [line.split() for line in path.read_text("utf-8", "replace").splitlines()]
    people = [words[:2] for words in lines if words and not words[0].startswith("#")]
    if len(people) != nodes:
        raise InputError(
            f"{path} names {counted(len(people), 'row')}, and the matrix has {nodes:,}."
        )
    unique = len({words[-1] for words in people}) == nodes
    return [words[-1] if unique else " ".join(words) for words in people]
