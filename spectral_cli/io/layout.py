"""How a text table is laid out, read from its first lines: separator, decimal mark and header."""

import codecs
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from spectral_cli.errors import InputError, quoted
from spectral_cli.io import marks, vectors
from spectral_cli.io.cells import is_number_like, is_word, kind_of, mostly_numbers
from spectral_cli.io.records import Record, is_filler, ragged, records, text_lines
from spectral_cli.options import FileOptions

EDGE_HEADERS = {("source", "target"), ("from", "to"), ("src", "dst"), ("node1", "node2")}


class NoRows(InputError):
    """The file holds nothing but blank lines and comments."""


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
    lengths: tuple[int, ...] = ()  # of the vectors in each column; 0 where there are none
    doubtful: str = ""  # the marks that the first rows do not show to be decimal or not
    line_end: str = "\n"

    def describe(self) -> str:
        facts = [f"{marks.DELIMITERS.get(self.delimiter, repr(self.delimiter))}-separated"]
        facts += ["decimal comma"] * (self.decimal == ",")
        facts.append("header" if self.header else "no header")
        facts += [f"table starts on line {self.lines_above + 1}"] * (self.lines_above > 0)
        return ", ".join(facts)


def detect(head: bytes, name: str, options: FileOptions) -> Layout:
    """The layout of a table that starts with these whole lines."""
    lines = text_lines(head.removeprefix(codecs.BOM_UTF8), name, lambda: 0)
    skipped = options.skip_rows
    declared = re.fullmatch(r"sep=(.)\s*", lines[skipped]) if skipped < len(lines) else None
    visible = [""] * (skipped + bool(declared)) + lines[skipped + bool(declared) :]
    marks.check_widths(visible, name)
    delimiter = options.delimiter or (declared[1] if declared else marks.find_delimiter(visible))
    rows = marks.first_records(visible, delimiter)
    if not rows:
        raise NoRows(f"{name} has no rows.")
    rows = _with_hashed_ids(rows, visible, delimiter)
    width = marks.usual_width(rows)
    rows = _below_titles(rows, width, name)
    first, below = rows[0], [row.cells for row in rows[1:] if len(row.cells) == width]
    columns = [list(column) for column in zip(*below, strict=True)] or [[] for _ in range(width)]

    _refuse_split_vectors(below, name)
    names = _aligned(first.cells, columns, name, delimiter, options)
    header = options.header
    if header is None:
        header = len(first.cells) != width or _is_header(first.cells, columns, name, options)
    if not header:
        columns = [[cell, *column] for cell, column in zip(names, columns, strict=True)]
        names = _commented_names(visible[: first.first_line], delimiter, width)
    body = first.end_line if header else first.first_line
    kinds = tuple(map(kind_of, columns))
    while (
        not header
        and not any(names)
        and body
        and _is_hashed_row(visible[body - 1], delimiter, kinds)
    ):
        body -= 1
    numeric = [kind == "number" for kind in kinds]
    figures = (c.strip() for column in itertools.compress(columns, numeric) for c in column)
    decimal, doubtful = (
        (options.decimal, "") if options.decimal else marks.find_decimal(figures, delimiter, name)
    )
    ending = lines[first.end_line - 1]
    return Layout(
        delimiter=delimiter,
        decimal=decimal,
        names=tuple(names),
        header=header or any(names),
        kinds=kinds,
        body_offset=len(head) - len("".join(lines[body:]).encode()),
        lines_above=min(first.first_line, body),
        lengths=tuple(
            vectors.text_length(column) if kind == "text" else 0
            for column, kind in zip(columns, kinds, strict=True)
        ),
        doubtful=doubtful,
        line_end=ending[len(ending.rstrip("\r\n")) :] or "\n",
    )


def _with_hashed_ids(rows: list[Record], lines: list[str], delimiter: str) -> list[Record]:
    """The rows, with those below the first that look like comments and yet fit the table."""
    first, width = rows[0].first_line, marks.usual_width(rows)
    if not any(line.startswith("#") for line in lines[first:]):
        return rows
    below = [row.cells for row in rows[1:] if len(row.cells) == width]
    kinds = [kind_of(column) for column in zip(*below, strict=True)]
    kinds = kinds or ["text"] + ["number"] * (width - 1)
    return marks.first_records([""] * first + lines[first:], delimiter, kinds)


def _is_hashed_row(line: str, delimiter: str, kinds: Sequence[str]) -> bool:
    return line.startswith("#") and "number" in kinds and not is_filler(line, delimiter, kinds)


def _refuse_split_vectors(rows: list[list[str]], name: str) -> None:
    for before, after in itertools.pairwise(rows[-1] if rows else []):
        if (
            before.lstrip()[:1] == "["
            and is_number_like(before.lstrip("[ "))
            and is_number_like(after.rstrip("] "))
        ):
            raise InputError(
                f"{name}: the vector that starts with {quoted(before)} has separators in it, "
                "so it needs quotes around it."
            )


def _below_titles(rows: list[Record], width: int, name: str) -> list[Record]:
    def filled(row: Record) -> int:
        return sum(bool(cell.strip()) for cell in row.cells)

    def words(row: Record) -> int:
        return sum(map(is_word, row.cells[: marks.MOST_CELLS]))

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
    if any(vectors.written_length(cell) > 1 for cell in cells):
        return False
    if not columns[0]:
        return not any(map(is_number_like, cells))

    def is_numeric(j: int) -> bool:
        return any(columns[j]) and mostly_numbers(columns[j])

    if is_word(cells[0]) and is_numeric(0):
        return True
    figures = [cell for j, cell in enumerate(cells) if is_number_like(cell) and is_numeric(j)]
    words = (j for j, cell in enumerate(cells) if is_word(cell) and is_numeric(j))
    enough = 1 if all(map(_is_whole, figures)) else len(figures)
    if len(named := list(itertools.islice(words, enough))) == enough:
        return True
    numeric = list(filter(is_numeric, range(len(columns))))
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
