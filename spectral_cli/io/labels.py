"""Columns of labels as small integer codes, and label files joined to rows by id."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from spectral_cli.arrays import Array, Labels
from spectral_cli.errors import InputError, quoted
from spectral_cli.io import cells
from spectral_cli.io.blocks import Request, Texts
from spectral_cli.io.scan import Scan
from spectral_cli.io.source import Source
from spectral_cli.io.table import Table, open_table
from spectral_cli.options import FileOptions


@dataclass(frozen=True)
class Coded:
    levels: list[str]
    codes: Labels  # -1 where the cell is missing

    def take(self, rows: Array) -> "Coded":
        return Coded(self.levels, self.codes[rows])


def code_type(count: int) -> np.dtype[np.signedinteger]:
    """The smallest type for codes below `count`, and -1: a long table keeps one for each row."""
    return np.min_scalar_type(-max(count, 1))


def encode(texts: Texts) -> Coded:
    encoded = texts.dictionary_encode()
    raw = [
        None if t is None or cells.is_missing(t) else t.strip()
        for t in encoded.dictionary.to_pylist()
    ]
    levels = {level: at for at, level in enumerate(dict.fromkeys(t for t in raw if t is not None))}
    codes = np.array([-1 if t is None else levels[t] for t in (*raw, None)], code_type(len(levels)))
    indices = encoded.indices.fill_null(len(raw)) if encoded.null_count else encoded.indices
    return Coded(list(levels), codes[indices.to_numpy()])


def concatenate(pieces: Iterable[Coded]) -> Coded:
    """One column from its blocks. Levels are sorted, so they do not depend on the blocks."""
    every = list(pieces)
    levels = sorted({level for piece in every for level in piece.levels}, key=_natural)
    position, kind = {level: at for at, level in enumerate(levels)}, code_type(len(levels))
    codes = [np.array([*map(position.get, p.levels), -1], kind)[p.codes] for p in every]
    return Coded(levels, np.concatenate(codes))


def _natural(level: str) -> tuple[int, str]:
    return (len(level) if level.lstrip("-").isdecimal() else 1 << 30), level


def _label_table(sources: list[Source], ids: Texts) -> Table:
    """A label file is often all words or all numbers, so the ids tell if there is a header."""
    table = open_table(sources, FileOptions(header=False))
    first: Texts = next(
        Scan(table.parts, Request(texts=(0,))).once(lambda block, _: block.texts[0]), []
    )
    if not table.layout or not len(first):
        return table
    if len(table.columns) == 1:
        rows = sum(Scan(table.parts, Request()).once(lambda block, _: len(block.numbers)))
        named = rows != len(ids)
    else:
        opening = str(first[0]).strip()
        named = ids.index(opening).as_py() < 0 and not cells.is_number_like(opening)
    return open_table(sources, FileOptions(header=True)) if named else table


def _in_row_order(keys: Texts) -> bool:
    """Whether a first column holds no row numbers to join by: it is data, or pandas' own index."""
    try:
        numbers = keys.cast(pa.int64()).to_numpy()
    except pa.ArrowInvalid:
        return True
    counting = np.array_equal(numbers, np.arange(len(numbers)))
    return counting or len(np.unique(numbers)) < len(numbers)


def join_labels(
    sources: list[Source], column: str | None, flag: str, ids: Texts, id_name: str
) -> Coded:
    """The label that a file gives to each of `ids`; -1 where it has none."""
    import pyarrow.compute as pc

    table = _label_table(sources, ids)
    width = len(table.columns)
    key = (table.named(id_name) or [0])[0]
    usual = [at for name in ("cluster", "label", "class") for at in table.named(name)]
    others = [at for at in range(width) if at != key] or [key]
    value = table.find(column, flag) if column else (usual or others)[0]
    if not column and not usual and len(others) > 1:
        raise InputError(
            f"{table.name} has several columns that could hold the labels. Call one cluster or "
            "label" + (", or name it with --truth." if flag == "--truth-file" else ".")
        )
    blocks = list(Scan(table.parts, Request(texts=(key, value))).once(lambda block, _: block))
    if not blocks:
        raise InputError(f"{table.name} has no rows.")
    labels = concatenate(encode(block.texts[value]) for block in blocks)
    keys = pc.utf8_trim_whitespace(pa.concat_arrays([block.texts[key] for block in blocks]))
    ids = pc.utf8_trim_whitespace(ids)
    if key == value or keys.equals(ids) or (id_name == "row" and _in_row_order(keys)):
        if len(keys) != len(ids):
            raise InputError(
                f"{table.name} has {len(keys):,} labels and no id column, for {len(ids):,} rows."
            )
        return labels
    first = pc.index_in(keys, keys).to_numpy()
    if (clash := labels.codes != labels.codes[first]).any():
        raise InputError(f"{table.name} gives two labels to {quoted(str(keys[clash.argmax()]))}.")
    rows = pc.index_in(ids, keys).fill_null(-1).to_numpy()
    if (rows < 0).all() or (id_name == "row" and "0" in keys[:1].to_pylist()):
        raise InputError(
            f"the ids in {table.name} (such as {quoted(str(keys[0]))}) do not match the input's "
            f"(such as {quoted(str(ids[0]))}). Name the input's id column with --id."
        )
    return Coded(labels.levels, np.append(labels.codes, labels.codes.dtype.type(-1))[rows])
