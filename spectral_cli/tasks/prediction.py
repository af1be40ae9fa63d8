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
from spectral_cli.tasks.model_files import model_columns
from spectral_cli.tasks.row_tables import Leading, Piece, assembled


@dataclass
class Tally:
    rows: int = 0
    skipped: int = 0
    far: int = 0
    sizes: Any = 0  # of the clusters

    def add(self, other: "Tally") -> None:
        for name, count in vars(other).items():
            setattr(self, name, getattr(self, name) + count)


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
    leading = Leading(*_id_column(table, model, id_column))
    if leading.id is None:
        table = table.with_empty_rows()  # positions are all that names the rows
    names = {at: table.columns[at].name for at in numbers}
    if append:
        leading = leading.whole(table, numbers, set(names.values()), typed)
    texts = categories + (() if leading.id is None else (leading.id,))
    scan = Scan(table.parts, Request(numbers, texts, append), remote)
    reader = Reader(model.encoder, None, categories)

    def counted_pieces() -> Iterator[Piece]:
        work = functools.partial(_piece, model, leading, reader, names, confidence)
        for piece, part in scan.once(work):
            if piece.rows:
                tally.add(part)
                yield piece

    yield from assembled(leading, counted_pieces())
    if not tally.rows:
        raise InputError(f"{table.name} has no rows.")


def _piece(
    model: Model,
    leading: Leading,
    reader: Reader,
    names: dict[int, str],
    confidence: bool,
    block: Block,
    _start: int,
) -> tuple[Piece, Tally]:
    for at, fault in block.faults.items():
        raise InputError(fault.message(names[at]))
    features, kept = reader.features(block)
    columns = model_columns(model, features, kept, confidence)
    labels = arrow.to_numpy(columns["cluster"]) if "cluster" in columns else np.zeros(0, int)
    numbers = np.sort(model.numbering)  # they may have gaps, after --match
    sizes = np.bincount(np.searchsorted(numbers, labels[labels >= 0]), minlength=len(numbers))
    tally = Tally(len(kept), len(kept) - len(features), columns["far"].true_count, sizes)
    return leading.beside(block, columns), tally
