"""Giving a table back in its own style, and in its own place only if nothing of it is lost."""

import codecs
import os
from typing import Any

from spectral_cli.dataset.dataset import Dataset
from spectral_cli.errors import InputError, UsageError
from spectral_cli.io import output
from spectral_cli.io.blocks import Request
from spectral_cli.io.scan import Scan
from spectral_cli.io.source import Source
from spectral_cli.io.table import Table
from spectral_cli.io.writers import is_parquet, keeps_types


def text_style(table: Table, path: str | None) -> dict[str, Any]:
    """The separator and header of the input, for `write_table`."""
    if not table.layout:
        return {}
    delimiter = table.layout.delimiter
    to_csv = ".csv" in (path or "").lower() and ".csv" not in table.name.lower()
    return {
        "delimiter": "," if to_csv and delimiter in " \t" else delimiter,
        "header": table.header,
    }


def output_style(data: Dataset, path: str | None, inputs: list[str]) -> dict[str, Any]:
    if not data.table:
        raise UsageError(
            f"--append needs the table itself, and {data.name} is a graph or a stage file."
        )
    style, layout = text_style(data.table, path), data.table.layout
    if not path or not output.replaces(path, inputs):
        return style
    if loss := _loss_in_place(data.table, data.sources, path):
        raise InputError(
            f"-o {path} would replace the input, and could not keep {loss}. Choose another name."
        )
    if layout:
        style |= {"line_end": layout.line_end, "bom": data.sources[0].read(0, 3) == codecs.BOM_UTF8}
    return style


def _loss_in_place(table: Table, sources: list[Source], path: str) -> str | None:
    source = sources[0]
    if len(sources) > 1 or source.partition:
        return "its parts apart"
    if not source.path:
        return "its compression or encoding"
    if os.geteuid() not in (0, os.stat(path).st_uid):
        return "its owner"
    if source.format == "parquet" and is_parquet(path) and table.schema is not None:
        return None
    if source.format != "text" or keeps_types(path) or not table.layout:
        return "its format and shape"
    above = source.read(0, table.layout.body_offset).removeprefix(codecs.BOM_UTF8)
    if b"".join(above.splitlines()[: table.layout.lines_above]).strip():
        return "the lines above the table"
    left_out = Scan(table.parts, Request()).once(
        lambda block, _: block.empty_rows + block.other_lines
    )
    return "its comments, rules or empty rows" if sum(left_out) else None
