"""Reading the rows of a very wide text table as one long column of cells.

Arrow's parser takes kilobytes and microseconds for each column, which dwarfs a few rows' cells.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from spectral_cli.io import arrow, cells
from spectral_cli.io.blocks import Block, Request, as_numbers
from spectral_cli.io.layout import Layout

_FILLER_BYTES = b' \t-:+"\x1a'  # of a rule, or a row of empty cells


def plain_block(data: bytes, form: Layout, request: Request) -> Block | None:
    """None if a line or a number needs a closer look, or a quoted cell holds a separator."""
    if (flat := _every_cell(data, form)) is None:
        return None
    starts = np.arange(0, len(flat), width := len(form.names))
    figures = flat
    if request.numbers != tuple(range(width)):
        figures = arrow.take(flat, np.add.outer(starts, np.array(request.numbers, int)).ravel())
    missing = pc.is_in(figures, arrow.from_strings(sorted(cells.MISSING)))
    if missing.true_count:
        figures = pc.if_else(missing, pa.nulls(1, pa.string())[0], figures)
    values, bad = as_numbers(figures, form.decimal, form.doubtful)
    if bad is not None and bad.any():
        return None
    texts = {at: arrow.take(flat, starts + at) for at in request.texts}
    whole = None
    if request.whole:
        by_column, rows = arrow.take(flat, np.add.outer(range(width), starts).ravel()), len(starts)
        whole = pa.table([by_column.slice(at * rows, rows) for at in range(width)], form.names)
    return Block(values.reshape(len(starts), len(request.numbers)), texts, whole=whole)


def _every_cell(data: bytes, form: Layout) -> Any:
    """Row after row, if each line is a whole row."""
    lines, mark = data.splitlines(), form.delimiter.encode()
    if not lines or any(line.count(mark) != len(form.names) - 1 for line in lines):
        return None
    if not all(line.strip(mark + _FILLER_BYTES) for line in lines):
        return None
    column = b"\n".join([*lines, b""]).replace(mark, b"\n")
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(column),
            arrow_csv.ReadOptions(column_names=["cell"], use_threads=False, block_size=len(column)),
            arrow_csv.ParseOptions(
                delimiter=form.delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(column_types={"cell": pa.string()}),
        )
    except pa.ArrowInvalid:
        return None
    return arrow.single(table["cell"]) if len(table) == len(lines) * len(form.names) else None
