"""A sheet of an .xlsx workbook as CSV text, which is then read like any other."""

import csv
import datetime
import io
import itertools
import zipfile
from dataclasses import dataclass
from typing import Any

from spectral_cli import resources
from spectral_cli.errors import InputError, listed, needs_extra, quoted
from spectral_cli.io.source import Source

_PEEK_ROWS = 1000
_BYTES_PER_PACKED_BYTE = 2  # held for each byte of the workbook's XML, as strings and as CSV


@dataclass(frozen=True)
class Sheet:
    title: str
    text: bytes  # a line for each row, from the sheet's first
    has_fractions: bool  # they are written with the decimal mark that was asked for


def read_sheet(source: Source, wanted: str | None, decimal: str) -> Sheet:
    with needs_extra("excel", f"{source.name}, a workbook,"):
        import openpyxl
    try:
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(source.open()).infolist())
        resources.require(
            _BYTES_PER_PACKED_BYTE * unpacked, f"Reading {source.name}", "Save the sheet as CSV."
        )
        book = openpyxl.load_workbook(source.open(), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs write wrong ones, which would cut rows off
        return _as_text(_chosen(book.worksheets, wanted, source.name), decimal, source.name)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl each have their own
        detail = " ".join(str(error).split())
        raise InputError(f"{source.name} is a damaged or cut workbook ({detail}).") from error


def _chosen(sheets: list[Any], wanted: str | None, name: str) -> Any:
    if wanted is not None:
        found = [sheet for sheet in sheets if sheet.title == wanted] or [
            sheet for sheet in sheets if sheet.title.strip().lower() == wanted.strip().lower()
        ]
        if not found:
            titles = listed((quoted(sheet.title) for sheet in sheets), 12)
            raise InputError(f"{name} has no sheet {quoted(wanted)}. It has {titles}.")
        return found[0]
    fullness = {sheet: _fullness(sheet) for sheet in sheets if sheet.sheet_state == "visible"}
    found = [sheet for sheet, level in fullness.items() if level == max(1, *fullness.values())]
    if len(found) > 1:
        titles = listed((quoted(sheet.title) for sheet in found), 12)
        raise InputError(f"{name} has tables on several sheets: {titles}. Name one with --sheet.")
    if not found:
        raise InputError(f"{name} has no rows.")
    return found[0]


def _fullness(sheet: Any) -> int:
    """2 if a sheet holds a table, 1 if it holds a list or some notes, and 0 if it is empty."""
    rows = itertools.islice(sheet.iter_rows(values_only=True), _PEEK_ROWS)
    filled = [sum(value is not None for value in row) for row in rows]
    return 2 if sum(count > 1 for count in filled) > 1 else int(any(filled))


def _as_text(sheet: Any, decimal: str, name: str) -> Sheet:
    """The columns from the first that is used to the last."""
    lines, widths, margins, fractions = [], [], set(), False
    for row in sheet.iter_rows(values_only=True):
        cells = [_cell(value, decimal) for value in row]
        used = [at for at, cell in enumerate(cells) if cell]
        fractions = fractions or any(isinstance(value, float) and value % 1 for value in row)
        line = io.StringIO()
        csv.writer(line).writerow(cells[: used[-1] + 1] if used else [])
        lines.append(line.getvalue().removesuffix("\r\n"))
        widths.append(used[-1] + 1 if used else 1)
        margins.update(used[:1])
    while lines and not lines[-1]:
        lines.pop()
    width, margin = max(widths, default=0), min(margins, default=0)
    resources.require(4 * width * len(lines), f"Reading {name}", "Save the sheet as CSV.")
    padded = (line + "," * (width - own) for line, own in zip(lines, widths, strict=False))
    return Sheet(sheet.title, "".join(f"{line[margin:]}\n" for line in padded).encode(), fractions)


def _cell(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
