"""Applying a model to new rows, a block at a time, as they arrive."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from spectral_cli.dataset.columns import is_index
from spectral_cli.dataset.dataset import Reader
from spectral_cli.dataset.encoder import Encoder
from spectral_cli.errors import InputError, listed, quoted
from spectral_cli.formats.schema import Model
from spectral_cli.io import arrow
from spectral_cli.io.blocks import Block, Request
from spectral_cli.io.scan import Remote, Scan
from spectral_cli.io.table import Table
from spectral_cli.tasks.label_tables import Frame, extended
from spectral_cli.tasks.model_files import model_columns


@dataclass
class Tally:
    rows: int = 0
    skipped: int = 0
    far: int = 0
    sizes: Any = 0  # of the clusters


def _find(table: Table, encoder: Encoder) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The positions of the model's numeric and categorical columns."""
    names = [*encoder.numeric, *(category.name for category in encoder.categories)]
    found = [table.named(name) for name in names]
    if absent := [quoted(name) for name, at in zip(names, found, strict=True) if len(at) != 1]:
        hint = "" if table.header else " It has no header, and columns are matched by name."
        raise InputError(
            f"{table.name} lacks {listed(absent)}, which the model was trained on.{hint}"
        )
    positions = tuple(at for (at,) in found)
    return positions[: len(encoder.numeric)], positions[len(encoder.numeric) :]


def _id_column(table: Table, model: Model, asked: str | None) -> tuple[str, int | None]:
    if asked:
        at = table.find(asked, "--id")
        return table.columns[at].name, at
    name = model.input.id_name
    unnamed = [0] if name == "id" and is_index(table, 0) else []
    found = (table.named(name) or unnamed) if name != "row" else []
    if not found and table.columns[0].index:  # such as barcodes
        name, found = "id" if table.columns[0].unnamed else table.columns[0].name, [0]
    return (name, found[0]) if found else ("row", None)


def predict_tables(
    model: Model,
    table: Table,
    tally: Tally,
    *,
    id_column: str | None,
    append: bool,
    confidence: bool,
    typed: bool,
    remote: Remote | None,
) -> Iterator[Any]:
    numbers, categories = _find(table, model.encoder)
    frame = Frame(*_id_column(table, model, id_column), append)
    if frame.id is None:
        table = table.with_empty_rows()  # positions are all that names the rows
    if append and typed and table.layout:
        frame = frame.with_numbers(table, numbers, {table.columns[at].name for at in numbers})
    texts = categories + (() if frame.id is None else (frame.id,))
    names = {at: table.columns[at].name for at in numbers}
    work = functools.partial(
        _piece, model, frame, Reader(model.encoder, None, categories), names, confidence
    )
    decimal = table.layout.decimal if append and table.layout and not typed else "."
    for before, columns, part in Scan(table.parts, Request(numbers, texts, append), remote).once(
        work
    ):
        if part.rows:
            before = frame.numbered(before, tally.rows, part.rows)
            for name, count in vars(part).items():
                setattr(tally, name, getattr(tally, name) + count)
            yield extended(before, columns, decimal)
    if not tally.rows:
        raise InputError(f"{table.name} has no rows.")


def _piece(
    model: Model,
    frame: Frame,
    reader: Reader,
    names: dict[int, str],
    confidence: bool,
    block: Block,
    _start: int,
) -> tuple[Any, dict[str, Any], Tally]:
    for at, fault in block.faults.items():
        raise InputError(fault.message(names[at]))
    features, kept = reader.features(block)
    columns = model_columns(model, features, kept, confidence)
    labels = arrow.to_numpy(columns["cluster"]) if "cluster" in columns else np.zeros(0, int)
    numbers = np.sort(model.numbering)  # they may have gaps, after --match
    sizes = np.bincount(np.searchsorted(numbers, labels[labels >= 0]), minlength=len(numbers))
    tally = Tally(len(kept), len(kept) - len(features), columns["far"].true_count, sizes)
    return frame.of(block), columns, tally
