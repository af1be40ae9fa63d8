"""--transpose for a dense table, whose numeric columns become the rows."""

import numpy as np
import pyarrow as pa

from spectral_cli import progress, resources
from spectral_cli.dataset import columns, screening
from spectral_cli.errors import InputError, UsageError
from spectral_cli.io import arrow
from spectral_cli.io.blocks import Request
from spectral_cli.io.held import Held
from spectral_cli.io.scan import Scan
from spectral_cli.io.table import Table
from spectral_cli.options import ColumnOptions

# What featureCounts and its like write between a gene's name and its counts.
_ANNOTATIONS = {"chr", "chrom", "chromosome", "start", "end", "strand", "length"}


def transposed(table: Table, options: ColumnOptions) -> tuple[Table, dict[str, str]]:
    """The new table, and the columns left out. The options name the columns of the file."""
    if options.categorical not in ("auto", "none"):
        raise UsageError("--categorical does not go with --transpose, which takes only numbers.")
    chosen = table.select(options.columns, "--columns")
    skipped = dict.fromkeys(table.select(options.ignore, "--ignore"), "--ignore")
    key = table.find(options.id, "--id") if options.id else _names_column(table)
    for at, column in enumerate(table.columns):
        if at == key or column.kind != "number":
            skipped.setdefault(at, "id" if at == key else column.kind)
        elif not chosen and key is not None and column.name.casefold() in _ANNOTATIONS:
            skipped.setdefault(at, "annotation")
    used = tuple(at for at in chosen or range(len(table.columns)) if at not in skipped)
    if not used:
        raise InputError(f"{table.name} has no numeric column to turn into a row with --transpose.")
    blocks, size = [], 0
    with progress.step("Reading"):
        request = Request(used, () if key is None else (key,))
        for block in Scan(table.parts, request).once(lambda block, _: block):
            for at, fault in block.faults.items():
                raise columns.faulty_cell(fault, table.columns[at].name)
            resources.require(3 * (size := size + block.size), "--transpose", "Raise --memory.")
            blocks.append(block)
    if not blocks:
        raise InputError(f"{table.name} has no rows.")
    values = np.concatenate([block.numbers for block in blocks])
    names = None if key is None else pa.concat_arrays([block.texts[key] for block in blocks])
    if not (filled := ~np.isnan(values).all(axis=1)).all():
        values, names = values[filled], names and names.filter(arrow.from_numpy(filled))
    if (empty := np.isnan(values).all(axis=0)).any():
        skipped |= {used[place]: "empty" for place in np.flatnonzero(empty)}
        values, used = values[:, ~empty], tuple(at for at in used if at not in skipped)
    if not len(values):
        raise InputError(f"{table.name} has no number in it.")
    headings = [table.columns[at].name for at in used] if table.header else None
    held = Held(table.name, table.description, values, headings, names).transposed()
    return held.table, {table.columns[at].name: why for at, why in sorted(skipped.items())}


def _names_column(table: Table) -> int | None:
    first = table.columns[0]
    named = columns.is_index(table, 0) or screening.is_id_name(first.name)
    if first.kind != "number" or named:
        return 0
    return next((at for at, column in enumerate(table.columns) if column.index), None)
