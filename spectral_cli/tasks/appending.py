"""Giving a table back in its own style, and in its own place only if nothing of it is lost."""

from typing import Any

from spectral_cli.dataset.dataset import Dataset
from spectral_cli.errors import InputError, UsageError
from spectral_cli.io import output
from spectral_cli.io.delimited import count_lines
from spectral_cli.io.table import Table
from spectral_cli.io.writers import is_parquet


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
    if (
        path
        and not output.is_stdout(path)
        and any(output.same_file(other, path) for other in inputs)
    ):
        source, whole = data.sources[0], len(data.sources) == 1 and bool(data.sources[0].path)
        if data.table.layout:
            lines = sum(map(count_lines, source.chunks())) + (
                source.read(source.size - 1, 1) not in b"\r\n"
            )
            whole = whole and not is_parquet(path) and lines == data.facts.rows + data.table.header
        else:
            whole = whole and source.format == "parquet" and is_parquet(path)
        if not whole:
            raise InputError(
                f"-o {path} would replace the input, and could not keep all of it (such as titles, "
                "comments, its encoding or its other parts). Choose another name."
            )
    return text_style(data.table, path)
