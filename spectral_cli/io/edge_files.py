"""Opening a list of pairs. A table's rules for titles and headers lean on columns of numbers."""

import dataclasses
import re
from collections.abc import Sequence

from spectral_cli.io import columnar, edge_columns
from spectral_cli.io.archive import damage_reported
from spectral_cli.io.blocks import Column
from spectral_cli.io.source import Source
from spectral_cli.io.table import Table, open_table
from spectral_cli.options import FileOptions

_HEAD_BYTES, _HEAD_LINES = 1 << 14, 30


def open_pairs(sources: Sequence[Source], file: FileOptions) -> Table:
    first = sources[0]
    if len(sources) == 1 and first.format == "npy" and (table := _edges_in_columns(first)):
        return table
    file = dataclasses.replace(file, input_kind="edges", skip_rows=title_lines(first, file))
    table = open_table(sources, file)
    if file.header is None and not table.header and _has_positions_on_top(first, table):
        return open_table(sources, dataclasses.replace(file, header=True))
    return table


def title_lines(source: Source, file: FileOptions) -> int:
    """The lines above a header that names both ends; or else those of one cell, and % comments."""
    if file.skip_rows or source.format != "text":
        return file.skip_rows
    head = source.read(0, _HEAD_BYTES).splitlines()[:_HEAD_LINES]
    lines = [line.decode("utf-8-sig", "replace") for line in head]
    below = "".join(lines[-3:])
    mark = file.delimiter or next((mark for mark in "\t;|," if mark in below), " ")
    rows = [[cell.strip(' "') for cell in line.split(mark) if cell.strip()] for line in lines]
    widths = [
        0 if line.startswith(("#", "%")) else len(row)
        for line, row in zip(lines, rows, strict=True)
    ]
    for at, row in enumerate(rows):
        # A title may speak of "source and target", and an edge may join the words from and to.
        fits = widths[at] <= next(filter(None, widths[at + 1 :]), 0)
        if (
            widths[at]
            and fits
            and widths[:at].count(widths[at]) < 2
            and edge_columns.ends_among(row, False)
        ):
            return at
    titles = 0
    for at, (line, row) in enumerate(zip(lines, rows, strict=True)):
        lone_node = len(row) == 1 and line.endswith(mark) and " " not in row[0]
        if line.startswith("%") or (len(row) == 1 and not lone_node and line[0] != "#"):
            titles = at + 1
        elif row and line[0] != "#":
            return titles
    return 0


def _has_positions_on_top(source: Source, table: Table) -> bool:
    """Whether the first row is the 0,1 that pandas writes above unnamed columns.

    Above numbers it is as likely an edge, unless it starts with the empty cell of an index.
    """
    if not table.layout or source.format != "text":
        return False
    line = re.split(rb"[\r\n]", source.read(table.layout.body_offset, _HEAD_BYTES))[0]
    first = line.replace(b'"', b"").split(table.layout.delimiter.encode())
    positions = [b"%d" % at for at in range(len(first))]
    above_words = first == positions and table.columns[0].kind == "text"
    return above_words or first == [b"", *positions[:-1]]


def _edges_in_columns(source: Source) -> Table | None:
    """An array of 2 x edges, as graph libraries keep them."""
    with damage_reported(source.name):
        array = columnar.StoredArray.at(source, source.open(), source.size)
    if len(array.shape) != 2 or array.shape[0] != 2 or array.shape[1] <= 3:
        return None
    turned = dataclasses.replace(array, shape=array.shape[::-1], fortran=not array.fortran)
    columns = [Column(name, "number") for name in ("row1", "row2")]
    parts = [columnar.NpyPart(turned, 0, array.shape[1])]
    return Table(source.name, "numpy array of two rows", columns, parts, header=False)
