"""Which marks a text table uses: the one between cells, and the decimal one."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from spectral_cli.errors import InputError, quoted
from spectral_cli.io import vectors
from spectral_cli.io.blocks import MOST_COLUMNS, check_width
from spectral_cli.io.cells import WHICH_MARK, is_number_like
from spectral_cli.io.records import Record, records

DELIMITERS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_MOST_ROWS, MOST_CELLS = 300, 6000  # that are looked at
_FEWEST_SENTENCE_WORDS = 4


def first_records(lines: list[str], delimiter: str, kinds: Sequence[str] = ()) -> list[Record]:
    rows, cells = [], 0
    for row in records(lines, delimiter, kinds):
        rows.append(row)
        cells += len(row.cells)
        if len(rows) >= _MOST_ROWS or (cells > MOST_CELLS and len(rows) >= 8):
            break
    return rows


def usual_width(rows: list[Record]) -> int:
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def check_widths(lines: list[str], name: str) -> None:
    """Counts separators, as cutting an enormous line into cells would take long."""
    for line in lines:
        if len(line) > MOST_COLUMNS:
            bare = re.sub(r'"[^"]*"', "x", line)
            counts = [bare.count(delimiter) + 1 for delimiter in DELIMITERS if delimiter != " "]
            check_width(max(*counts, len(bare.split(maxsplit=MOST_COLUMNS))), name)


def find_delimiter(lines: list[str]) -> str:
    """The separator that leaves nothing but numbers; else the one that gives rows of one width
    from highest up, so that the header counts; else the one that gives the most numbers."""
    opening = "".join(lines[:_MOST_ROWS])
    if all(vectors.written_length(line) > 1 for line in lines[-2:] or [""]):
        return "\t"  # any that does not cut the vectors up
    scores = {}
    for delimiter in DELIMITERS:
        if delimiter not in opening or not (rows := first_records(lines, delimiter)):
            continue
        if (width := usual_width(rows)) > 1:
            runs = itertools.groupby(rows, lambda row: len(row.cells) == width)
            even = max((list(run) for fits, run in runs if fits), key=len)
            cells = [cell.strip() for row in even[-5:] for cell in row.cells[:100]]
            figures = [c for c in cells if is_number_like(c) or vectors.written_length(c)]
            share = sum(map(len, figures)) / max(1, sum(map(len, cells)))
            if delimiter == " " and share < 0.5 and _are_sentences(rows, width):
                continue
            scores[delimiter] = (len(figures) == len(cells), -even[0].first_line, share)
    # Spaces are inside names and dates, unless only they leave nothing but numbers.
    if len(scores) > 1 and [mark for mark, score in scores.items() if score[0]] != [" "]:
        scores.pop(" ", None)
    return max(scores, key=scores.__getitem__, default=",")


def _are_sentences(rows: list[Record], width: int) -> bool:
    """Whether lines of words are one column: they have many lengths, or a one-word header."""
    uneven = 2 * sum(len(row.cells) == width for row in rows) < len(rows)
    return width >= _FEWEST_SENTENCE_WORDS and (uneven or len(rows[0].cells) == 1)


def find_decimal(figures: Iterable[str], delimiter: str, name: str) -> tuple[str, str]:
    """The decimal mark; and if no cell shows it, the marks that will be in doubt further down."""
    votes: Counter[str] = Counter()
    doubtful = {}
    for cell in figures:
        if votes.total() > MOST_CELLS:
            break
        if found := re.findall(r"[.,]", cell):
            if re.fullmatch(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*", cell):
                doubtful[found[0]] = cell
            elif found.count(found[-1]) == 1:
                votes[found[-1]] += 1
            else:
                votes["." if found[-1] == "," else ","] += 1
    if votes:
        return votes.most_common(1)[0][0], ""
    # 1.234 is an ordinary number, except where semicolons suggest that points group thousands.
    marks = ",." if delimiter == ";" else ","
    for cell in filter(None, map(doubtful.get, marks)):
        raise InputError(f"{name}: {quoted(cell)} {WHICH_MARK}")
    return ".", marks
