"""How a text table is laid out, read from its first lines: separator, decimal mark and header."""

import codecs
import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from spectral_cli.errors import InputError, counted, quoted
from spectral_cli.io.cells import is_missing, is_number_like, is_word, kind_of, mostly_numbers
from spectral_cli.options import FileOptions

DELIMITERS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
EDGE_HEADERS = {("source", "target"), ("from", "to"), ("src", "dst"), ("node1", "node2")}
_MOST_ROWS, _MOST_CELLS = 300, 6000
_LINE = re.compile(r"[^\r\n]*(?:\r\r\n|\r\n|\r|\n)|[^\r\n]+")
_SPACED_CELL = re.compile(r'"(?:[^"]|"")*"|[^ \t\r\n]+')

csv.field_size_limit(1 << 30)


class AmbiguousHeader(InputError):
    """The first row could be names or data."""


@dataclass(frozen=True)
class Layout:
    delimiter: str
    decimal: str
    names: tuple[str, ...]  # as written; empty where there is none
    header: bool
    kinds: tuple[str, ...]
    body_offset: int  # bytes before the first row of data
    lines_above: int  # title, comment and blank lines before the table

    def describe(self) -> str:
        facts = [f"{DELIMITERS.get(self.delimiter, repr(self.delimiter))}-separated"]
        facts += ["decimal comma"] * (self.decimal == ",")
        facts.append("header" if self.header else "no header")
        facts += [f"table starts on line {self.lines_above + 1}"] * (self.lines_above > 0)
        return ", ".join(facts)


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


def records(lines: list[str], delimiter: str, width: int | None = None) -> Iterator[Record]:
    """The rows that hold data: not blank, not only separators or a rule, not a comment."""
    start = position = 0

    def remaining() -> Iterator[str]:
        nonlocal start, position
        for line in lines:
            position += 1
            if position == start + 1 and _is_filler(line, delimiter, width):
                start = position
            elif delimiter == " ":
                yield " ".join(_SPACED_CELL.findall(line)) + "\n"
            else:
                yield line

    spaced = delimiter == " "
    for cells in csv.reader(remaining(), delimiter=delimiter, skipinitialspace=spaced):
        yield Record(start, position, cells)
        start = position


def _is_filler(line: str, delimiter: str, width: int | None) -> bool:
    text = line.strip()
    if text.startswith("#"):
        # "#N/A" and "#ff0000" open rows of data; such a row has all its cells.
        cells = len(text.split()) if delimiter == " " else line.count(delimiter) + 1
        return text[1:2] in ("", " ", "#") or (cells < (width or 2) and not is_missing(text))
    rest = text.strip(delimiter + " \t\x1a")
    return (
        not rest or rest.startswith("```") or ("---" in rest and not rest.strip(delimiter + " -:+"))
    )


def detect(head: bytes, name: str, options: FileOptions) -> Layout:
    """The layout of a table that starts with these whole lines."""
    lines = text_lines(head.removeprefix(codecs.BOM_UTF8), name, lambda: 0)
    skipped = options.skip_rows
    declared = re.fullmatch(r"sep=(.)\s*", lines[skipped]) if skipped < len(lines) else None
    visible = [""] * (skipped + bool(declared)) + lines[skipped + bool(declared) :]
    delimiter = options.delimiter or (declared[1] if declared else _delimiter(visible))
    rows = _first_records(visible, delimiter)
    if not rows:
        raise InputError(f"{name} has no rows.")
    width = _usual_width(rows)
    rows = _below_titles(rows, width, name)
    first, below = rows[0], [row.cells for row in rows[1:] if len(row.cells) == width]
    columns = [list(column) for column in zip(*below, strict=True)] or [[] for _ in range(width)]

    names = _aligned(first.cells, columns, name, delimiter, options)
    header = options.header
    if header is None:
        header = len(first.cells) != width or _is_header(first.cells, columns, name, options)
    if not header:
        columns = [[cell, *column] for cell, column in zip(names, columns, strict=True)]
        names = _commented_names(visible[: first.first_line], delimiter, width)
    body = first.end_line if header else first.first_line
    kinds = tuple(map(kind_of, columns))
    numeric = [kind == "number" for kind in kinds]
    figures = [c.strip() for column in itertools.compress(columns, numeric) for c in column]
    return Layout(
        delimiter=delimiter,
        decimal=options.decimal or _decimal(figures, delimiter, name),
        names=tuple(names),
        header=header or any(names),
        kinds=kinds,
        body_offset=len(head) - len("".join(lines[body:]).encode()),
        lines_above=first.first_line,
    )


def _first_records(lines: list[str], delimiter: str) -> list[Record]:
    rows, cells = [], 0
    for row in records(lines, delimiter):
        rows.append(row)
        cells += len(row.cells)
        if len(rows) >= _MOST_ROWS or (cells > _MOST_CELLS and len(rows) >= 8):
            break
    return rows


def _usual_width(rows: list[Record]) -> int:
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def _delimiter(lines: list[str]) -> str:
    """The separator that gives the most numbers among those that give rows of one width."""
    opening = "".join(lines[:_MOST_ROWS])
    scores = {}
    for delimiter in DELIMITERS:
        if delimiter not in opening or not (rows := _first_records(lines, delimiter)):
            continue
        width = _usual_width(rows)
        even = [row.cells for row in rows if len(row.cells) == width]
        if width > 1:
            cells = [cell for row in even[-5:] for cell in row[:100]]
            scores[delimiter] = sum(map(is_number_like, cells)) / len(cells)
    if scores.get(" ", 1) < 1 and len(scores) > 1:
        del scores[" "]  # spaces inside names and dates, unless they leave nothing but numbers
    return max(scores, key=scores.__getitem__, default=",")


def _below_titles(rows: list[Record], width: int, name: str) -> list[Record]:
    def filled(row: Record) -> int:
        return sum(bool(cell.strip()) for cell in row.cells)

    def words(row: Record) -> int:
        return sum(map(is_word, row.cells))

    for number, (row, following) in enumerate(itertools.pairwise(rows)):
        later = rows[number + 2 : number + 12]
        header_follows = bool(later) and words(following) > max(map(words, later))
        if len(row.cells) == width:
            sparse = is_word(row.cells[0]) and filled(row) < filled(following)
            one_word = sparse and filled(row) == 1 and width > 2 and words(following) == 0
            if not (one_word or (header_follows and (sparse or filled(row) == 1))):
                return rows[number:]
        elif header_follows or len(following.cells) != width:
            continue
        elif len(row.cells) == width - 1:
            return rows[number:]
        elif len(row.cells) > width == filled(row) and all(row.cells[:width]):
            return [replace(row, cells=row.cells[:width]), *rows[number + 1 :]]
        elif len(row.cells) > 1 and (len(row.cells) > width or not words(row)):
            raise ragged(name, row.first_line + 1, len(row.cells), width)
    return rows[-1:]


def ragged(name: str, line: int, found: int, width: int) -> InputError:
    return InputError(
        f"{name}, line {line}: {counted(found, 'cell')} where the table has {width}. "
        "Mend the line, or check --delimiter and --skip-rows."
    )


def _aligned(
    first: list[str], columns: list[list[str]], name: str, delimiter: str, options: FileOptions
) -> list[str]:
    """The first row with a cell for each column: R leaves out the name of the row names."""
    if len(first) == len(columns):
        return first
    if not any(cell.strip() for cell in columns[-1]):
        return [*first, ""]
    if options.header is False or not _could_be_row_names(columns[0], len(columns)):
        remedy = "check --delimiter, or drop a title with --skip-rows"
        if delimiter == "," and len(columns) == 2:
            remedy = "if the commas are decimal marks, give --delimiter ';' --decimal ,"
        raise InputError(
            f"{name}: the first row has {len(first)} cells and the others have {len(columns)}. "
            f"Mend it, or {remedy}."
        )
    return ["", *first]


def _could_be_row_names(column: list[str], width: int) -> bool:
    """Distinct words, or rising numbers; beside one column, a title is likelier than those."""
    if not all(_is_whole(cell.strip()) for cell in column):
        return len(set(column)) == len(column) and not mostly_numbers(column)
    steps = {int(b) - int(a) for a, b in itertools.pairwise(["0", *column])}
    return min(steps) > 0 and (width > 2 or steps == {1})


def _is_header(first: list[str], columns: list[list[str]], name: str, options: FileOptions) -> bool:
    cells = [cell.strip() for cell in first]
    if tuple(cell.lower() for cell in cells[:2]) in EDGE_HEADERS:
        return True
    if not columns[0]:
        return not any(map(is_number_like, cells))
    numeric = [j for j, column in enumerate(columns) if any(column) and mostly_numbers(column)]
    named = [j for j in numeric if is_word(cells[j])]
    figures = [cells[j] for j in numeric if is_number_like(cells[j])]
    fractional = any(not _is_whole(cell) for cell in figures)
    if named and not (fractional and len(named) < len(figures) and 0 not in named):
        return True
    if options.input_kind == "edges":
        ends = {cell.strip() for column in columns[:2] for cell in column}
        return not figures and not ends & set(cells[:2])
    if not numeric:
        recurring = sum(cell in column for cell, column in zip(first, columns, strict=True))
        return 2 * recurring < len(cells)
    if not named:
        if not cells[0] and len(set(columns[0])) == len(columns[0]) and _is_index(columns[0]):
            return True
        body = [[columns[j][i].strip() for j in numeric] for i in range(len(columns[0]))]
        if not _could_be_names(figures, body):
            return False
        measured = any(not _is_whole(c) and is_number_like(c) for row in body for c in row)
        if measured and len(figures) > 1 and figures == [str(j) for j in range(len(figures))]:
            return True  # pandas' default names
    raise AmbiguousHeader(
        f"{name}: the first row ({quoted(','.join(cells))}) could be column names or data. "
        "Say which with --header or --no-header."
    )


def _is_whole(cell: str) -> bool:
    return cell.lstrip("+-").isdecimal()


def _is_index(column: list[str]) -> bool:
    return all(_is_whole(cell.strip()) or is_word(cell) for cell in column)


def _could_be_names(figures: list[str], body: list[list[str]]) -> bool:
    """Positions, years or wavelengths: a rising run of numbers, unlike any row below."""

    def rising(row: list[str]) -> bool:
        try:
            return all(a < b for a, b in itertools.pairwise(map(float, row)))
        except ValueError:
            return False

    counts = [[str(j + start) for j in range(len(figures))] for start in (0, 1)]
    if figures and (figures == counts[0] or (len(figures) > 2 and figures == counts[1])):
        return True
    years = len(figures) > 1 and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in figures)
    return (years or len(figures) > 5) and rising(figures) and not any(map(rising, body))


def _commented_names(above: list[str], delimiter: str, width: int) -> list[str]:
    """numpy's savetxt writes its header as a comment."""
    if above and above[-1].startswith("#"):
        for row in records([above[-1].lstrip("# ")], delimiter):
            if len(row.cells) == width and all(map(is_word, row.cells)):
                return row.cells
    return [""] * width


def _decimal(figures: list[str], delimiter: str, name: str) -> str:
    votes: Counter[str] = Counter()
    doubtful = {}
    for cell in figures:
        if marks := re.findall(r"[.,]", cell):
            if re.fullmatch(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*", cell):
                doubtful[marks[0]] = cell
            elif marks.count(marks[-1]) == 1:
                votes[marks[-1]] += 1
            else:
                votes["." if marks[-1] == "," else ","] += 1
    if votes:
        return votes.most_common(1)[0][0]
    # 1.234 is an ordinary number, except where semicolons suggest that points group thousands.
    if cell := doubtful.get(",", doubtful.get(".", "") if delimiter == ";" else ""):
        raise InputError(
            f"{name}: {quoted(cell)} could hold a decimal mark or a thousands mark. "
            "Name the decimal mark with --decimal . or --decimal ,"
        )
    return "."
