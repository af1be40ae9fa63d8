"""Which columns are no features. A name alone never drops a number: its values must agree."""

import re
from dataclasses import dataclass

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix
from spectral_cli.io.cells import words

MOST_LEVELS = 100  # more than this is an id or free text, unless the user asks for the column
_FEWEST_IDS = 25
# In a shorter table a bell curve passes for even, and small numbers may be depths or ages.
_SHORT, _LONG_ID = 100, 1000
_UNLIKELY_NEIGHBOURS = 20  # so many with no repeat come by chance about once in 20,000 columns
_UNEVEN = 2.0  # Kolmogorov's statistic, which one even column in 1,500 exceeds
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
    """The reason that a varying numeric column is no feature, if there is one."""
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


def whole_number_ids(numbers: Matrix, places: list[int], first: int | None) -> list[int]:
    """Those of `places` whose values name the rows, whatever the column is called.

    No value repeats, and either chance would have made some repeat, or the column is the table's
    first, the only one of its kind, and in order or spread evenly, as measurements seldom are.
    """
    opening = numbers[: 10 * _FEWEST_IDS, places].astype(float)
    opening = np.sort(opening[~np.isnan(opening).all(axis=1)], axis=0)
    if len(opening) < _FEWEST_IDS:
        return []
    whole, repeats = (opening % 1 == 0).all(axis=0), (np.diff(opening, axis=0) == 0).mean(axis=0)
    alone, found = np.count_nonzero(whole & (repeats < 0.1)) == 1, []
    for place in np.array(places, int)[whole & (repeats == 0)].tolist():
        column = numbers[:, place].astype(float)
        ordered = np.sort(column := column[column == column])
        gaps = np.diff(ordered)
        if not gaps.all() or (gaps % 1).any():
            continue
        # Among measurements, about half as many rows repeat a value as are one above another.
        crowded = np.count_nonzero(gaps == 1) >= _UNLIKELY_NEIGHBOURS
        evenly = np.linspace(ordered[0], ordered[-1], len(ordered))
        even = np.abs(ordered - evenly).max() < _UNEVEN * np.ptp(ordered) / np.sqrt(len(ordered))
        leads = place == first and alone and (even or np.array_equal(ordered, column))
        if (crowded or leads) if len(ordered) >= _SHORT else (crowded and ordered[0] >= _LONG_ID):
            found.append(place)
    return found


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
