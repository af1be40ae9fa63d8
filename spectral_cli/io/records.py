"""Text as lines, and lines as rows of cells: for finding the layout, and for untidy stretches."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from spectral_cli.errors import InputError, counted
from spectral_cli.io.cells import is_missing, is_word

_LINE = re.compile(r"[^\r\n]*(?:\r\r\n|\r\n|\r|\n)|[^\r\n]+")
_SPACED_CELL = re.compile(r'"(?:[^"]|"")*"|[^ \t\r\n]+')

csv.field_size_limit(1 << 30)


@dataclass(frozen=True)
class Record:
    first_line: int  # counted from 0
    end_line: int
    cells: list[str]


def text_lines(data: bytes, name: str, lines_above: Callable[[], int]) -> list[str]:
    """Lines with their ends. A NUL is no text either: UTF-16 is full of them."""
    try:
        if (fault := data.find(b"\0")) < 0:
            return _LINE.findall(data.decode())
    except UnicodeDecodeError as error:
        fault = error.start
    line = lines_above() + len(data[: fault + 1].splitlines())
    raise InputError(
        f"{name}, line {line}: this is not UTF-8 text. If it is a text table, "
        "give its encoding, such as --encoding cp1252 or --encoding utf-16."
    )


def records(lines: list[str], delimiter: str, kinds: Sequence[str] = ()) -> Iterator[Record]:
    """The rows that hold data: not blank, not only separators or a rule, not a comment.

    `kinds` are those of the table's columns, if they are known.
    """
    start = position = 0

    def remaining() -> Iterator[str]:
        nonlocal start, position
        for line in lines:
            position += 1
            if position == start + 1 and is_filler(line, delimiter, kinds):
                start = position
            else:
                yield _single_spaced(line) if delimiter == " " else line

    for cells in csv.reader(remaining(), delimiter=delimiter, skipinitialspace=delimiter == " "):
        yield Record(start, position, cells)
        start = position


def _single_spaced(line: str) -> str:
    return " ".join(_SPACED_CELL.findall(line)) + "\n"


def is_filler(line: str, delimiter: str, kinds: Sequence[str]) -> bool:
    text = line.strip()
    if text.startswith("#"):
        return _is_comment(_single_spaced(line) if delimiter == " " else line, delimiter, kinds)
    rest = text.strip(delimiter + " \t\x1a")
    return (
        not rest or rest.startswith("```") or ("---" in rest and not rest.strip(delimiter + " -:+"))
    )


def _is_comment(line: str, delimiter: str, kinds: Sequence[str]) -> bool:
    """Rows too may start with #, as in #N/A, #ff0000 or the id "# 7", but they fit the table."""
    cells = next(csv.reader([line], delimiter=delimiter))
    if cells[-1].endswith(("\r", "\n")):  # a quoted cell goes on below
        return False
    if line.strip()[1:2] not in ("", " ", "#"):
        return len(cells) < (len(kinds) or 2) and not is_missing(line)
    if len(cells) != len(kinds) or kinds[0] == "number" or not cells[0].strip("# "):
        return True
    figures = [cell for cell, kind in zip(cells, kinds, strict=True) if kind == "number"]
    return len(cells) == 1 or (bool(figures) and all(map(is_word, figures)))


def is_empty_row(line: str, delimiter: str, width: int) -> bool:
    """Whether a line is a row of empty cells, and not just blank."""
    separators = delimiter != " " and line.count(delimiter) >= max(width - 1, 1)
    return separators and not line.strip(delimiter + " \t\r\n")


def ragged(name: str, line: int, found: int, width: int) -> InputError:
    return InputError(
        f"{name}, line {line}: {counted(found, 'cell')} where the table has {width}. "
        "Mend the line, or check --delimiter and --skip-rows."
    )
