"""What the text of a cell means: a number, a missing value or a word."""

import itertools
import re
from collections.abc import Sequence

_MISSING_WORDS = (
    "", "NA", "N/A", "NaN", "-NaN", "null", "None", "?", "<NA>", "NaT", "\\N", "#N/A", "#NA",
    "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!",
)  # fmt: skip
MISSING = frozenset(
    spelling for word in _MISSING_WORDS for spelling in (word, word.lower(), word.upper())
) | {"Null", "Nan"}
TRUTH_VALUES = {"true": "1", "false": "0"}
LARGEST = 1e150  # sums and squares of larger numbers overflow
CURRENCY = "$€£¥"
WHICH_MARK = (
    "could hold a decimal mark or a thousands mark. "
    "Name the decimal mark with --decimal . or --decimal ,"
)

_PLAIN_NUMBER = re.compile(r"-?\d+(?:\.\d*)?")
# What a person would take for a number, even where it cannot be read as one. A column of these is
# numeric, so that it stops the run instead of being skipped as text.
_NUMBER_LIKE = re.compile(
    rf"[(<>~=]?[-+−–]?[{CURRENCY}]?\s?[-+−]?(?:\d{{1,3}}(?:[.,'’\s]\d{{2,3}})+|\d+)?[.,]?\d+\.?"
    rf"(?:[eE][-+]?\d+)?\s?[%{CURRENCY}]?[)-]?|[-+]?inf(?:inity)?|true|false",
    re.IGNORECASE,
)
_DATE = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}|\d{4}-\d\d"
    r"|\d\d?[- ][a-z]{3,9}\.?[- ](?:\d\d){1,2}|[a-z]{3,9}\.? \d\d?,? \d{4})(?:[T ]\d\d?:.*)?"
    r"|\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?",
    re.IGNORECASE,
)


def number_pattern(decimal: str) -> str:
    """A number with this decimal mark, its thousands grouped or not; valid in `re` and RE2."""
    mark, group = re.escape(decimal), grouping_pattern(decimal)
    whole = rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d+)"
    return rf"^[-+]?(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+]?\d+)?$"


def doubtful_pattern(marks: str) -> str:
    """A number such as 1,234, in which one of these marks could be decimal or group thousands."""
    return rf"^[-+−{CURRENCY} ]*[1-9]\d{{0,2}}[{marks}]\d{{3}}[{CURRENCY} ]*$"


def grouping_pattern(decimal: str) -> str:
    return f"[{',' if decimal == '.' else '.'}'’ \u00a0\u202f]"


def words(name: str) -> list[str]:
    """FromNodeId, from_node_id and "from node id" have the same words. There is at least one."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+|#", spaced.lower()) or [""]


def is_missing(cell: str) -> bool:
    return cell.strip() in MISSING


def is_number_like(cell: str) -> bool:
    if _PLAIN_NUMBER.fullmatch(cell):
        return True
    text = cell.strip()
    return bool(_NUMBER_LIKE.fullmatch(text)) and not _DATE.fullmatch(text)


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_number_like(cell)


def mostly_numbers(cells: Sequence[str]) -> bool:
    """True also of a column with nothing in it yet: the rest of the file decides."""
    if all(map(_PLAIN_NUMBER.fullmatch, cells[: (len(cells) + 1) // 2])):
        return True
    present = [cell for cell in cells if cell.strip() not in MISSING]
    half = (len(present) + 1) // 2
    return len(list(itertools.islice(filter(is_number_like, present), half))) == half


def kind_of(cells: Sequence[str]) -> str:
    """Whether a column that starts with these cells holds numbers, dates or text."""
    if mostly_numbers(cells):
        return "number"
    present = [cell.strip() for cell in cells if not is_missing(cell)]
    return "date" if 2 * sum(bool(_DATE.fullmatch(c)) for c in present) > len(present) else "text"
