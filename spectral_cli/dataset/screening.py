"""Which columns are no features. A number is dropped only if its name and its values agree."""

import re
from dataclasses import dataclass

import numpy as np

from spectral_cli.arrays import Array, Labels

MOST_LEVELS = 100  # more than this is an id or free text, unless the user asks for the column
_ID_WORDS = {
    "id",
    "ids",
    "uuid",
    "guid",
    "barcode",
    "identifier",
    "pk",
    "zip",
    "zipcode",
    "postcode",
}
_ID_ENDING = re.compile(
    r"(user|item|patient|customer|sample|subject|cell|row|record|order|product|gene|obj|object|"
    r"session|passenger|student|case|node|p|u|f|o)id"
)
_COUNTER_WORDS = {
    "index", "idx", "row", "rows", "rowname", "rownames", "rownum", "no", "nr", "num", "number",
    "serial", "key", "sample", "subject", "patient", "participant", "case", "obs", "record",
    "seq", "line", "n", "i", "#",
}  # fmt: skip
_LABEL = re.compile(r"(label|class|target|cluster)(s|es)?( \d+)?")
_YEAR_WORDS = {"year", "yr", "yob"}
_DATE_WORDS = {"date", "datetime", "timestamp", "time", "ts", "created", "updated", "epoch", "dob"}


@dataclass(frozen=True)
class Numbers:
    """What is known of one numeric column."""

    sample: Array  # without missing cells
    rows: int
    low: float
    high: float
    unit_steps: int

    @property
    def whole(self) -> bool:
        return bool((self.sample % 1 == 0).all())

    def within(self, low: float, high: float) -> bool:
        return low <= self.low and self.high <= high


def words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+|#", spaced.lower()) or [""]


def is_index_name(name: str) -> bool:
    """What pandas and R call an unnamed index once they have read it back."""
    return bool(re.fullmatch(r"Unnamed: \d+(\.\d+)?|\.\.\.1", name))


def is_id_name(name: str) -> bool:
    parts = words(name)
    return parts[-1] in _ID_WORDS or parts[0] == "id" or bool(_ID_ENDING.fullmatch(parts[-1]))


def is_counter_name(name: str) -> bool:
    return words(name)[-1] in _COUNTER_WORDS


def is_label_name(name: str) -> bool:
    return bool(_LABEL.fullmatch(" ".join(words(name))))


def why_not_numeric(name: str, values: Numbers, first: bool) -> str | None:
    """The reason to leave a numeric column out, if there is one."""
    if not len(values.sample) and np.isnan(values.low):
        return "empty"
    if values.low == values.high:
        return "constant"
    counting = values.unit_steps == values.rows - 1 and values.low in (0, 1)
    if first and counting and values.whole:
        return "row counter"
    parts = words(name)
    if is_label_name(name) and values.whole:
        return "class label"
    if is_id_name(name) and values.whole:
        return "id"
    if is_counter_name(name) and values.whole:
        stepping = values.unit_steps > 0.8 * values.rows
        dense = values.high - values.low < 2 * values.rows
        if stepping or (dense and len(np.unique(values.sample)) == len(values.sample)):
            return "row counter"
    if _YEAR_WORDS & set(parts) and values.within(1500, 2200) and values.whole:
        return "year"
    if _DATE_WORDS & set(parts) and _holds_dates(values, "date" in parts):
        return "date"
    calendar = {"month": 12, "day": 31}.get(" ".join(parts))
    return "date" if calendar and values.whole and values.within(1, calendar) else None


def _holds_dates(values: Numbers, called_date: bool) -> bool:
    since_1970 = any(values.within(3e8 * unit, 4e9 * unit) for unit in (1, 1e3, 1e6, 1e9))
    as_digits = any(values.within(1900e4 * unit, 2100e4 * unit) for unit in (0.01, 1, 1e6))
    return since_1970 or as_digits or (called_date and values.within(10_000, 80_000))


def why_not_category(name: str, levels: list[str], codes: Labels) -> str | None:
    """The reason that a text column is no usable category, if there is one."""
    present = np.count_nonzero(codes >= 0)
    if not levels:
        return "empty"
    if len(levels) == 1 and present == len(codes):
        return "constant"
    if is_label_name(name):
        return "class label"
    wordy = np.mean([level.count(" ") for level in levels[:200]]) >= 3
    if len(levels) > MOST_LEVELS or len(levels) > max(present / 2, 2):
        return "free text" if wordy else "id"
    if is_id_name(name):
        return "id"
    return "free text" if wordy and present < len(codes) / 2 else None


def categories_count(numeric: int, usable: int) -> bool:
    """Categories join the numbers only where the numbers alone would miss most of the table."""
    return usable > 0 and (numeric < 2 or usable > 2 * numeric)
