"""Columns of labels as small integer codes, and label files joined to rows by id."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from spectral_cli.arrays import Array, Labels
from spectral_cli.errors import InputError, quoted
from spectral_cli.io import arrow, cells
from spectral_cli.io.blocks import Request, Texts
from spectral_cli.io.scan import Scan
from spectral_cli.io.source import Source
from spectral_cli.io.table import Table, open_table
from spectral_cli.options import FileOptions

_WHOLE_AS_FLOAT = r"^(-?\d+)\.0+$"  # pandas writes a column with gaps as 1.0, 2.0, ...


@dataclass(frozen=True)
class Coded:
    levels: list[str]
    codes: Labels  # -1 where the cell is missing

    def take(self, rows: Array) -> "Coded":
        return Coded(self.levels, self.codes[rows])


def code_type(count: int) -> np.dtype[np.signedinteger]:
    """The smallest type that holds -1 and `count`, so that 1 can be added to any code."""
    return np.min_scalar_type(-count - 1)


def encode(texts: Texts) -> Coded:
    encoded = texts.dictionary_encode()
    raw = [
        None if t is None or cells.is_missing(t) else t.strip()
        for t in encoded.dictionary.to_pylist()
    ]
    levels = {level: at for at, level in enumerate(dict.fromkeys(t for t in raw if t is not None))}
    codes = np.array([-1 if t is None else levels[t] for t in (*raw, None)], code_type(len(levels)))
    return Coded(list(levels), codes[arrow.to_numpy(encoded.indices, null=len(raw))])


def concatenate(pieces: Iterable[Coded]) -> Coded:
    """One column from its blocks. Levels are sorted, so they do not depend on the blocks."""
    every = list(pieces)
    levels = sorted({level for piece in every for level in piece.levels}, key=_natural)
    position, kind = {level: at for at, level in enumerate(levels)}, code_type(len(levels))
    codes = [np.array([*map(position.get, p.levels), -1], kind)[p.codes] for p in every]
    return Coded(levels, np.concatenate(codes))


def as_clusters(labels: Coded) -> Coded:
    """Somebody's labels as clusters: 2.0 is 2, and -1 is no cluster."""
    names = [re.sub(_WHOLE_AS_FLOAT, r"\1", level) for level in labels.levels]
    levels = sorted(set(names) - {"-1"}, key=_natural)
    position = {level: at for at, level in enumerate(levels)}
    codes = np.array([position.get(name, -1) for name in (*names, "-1")], code_type(len(levels)))
    return Coded(levels, codes[labels.codes])


def without_empty(labels: Coded) -> tuple[Coded, list[str]]:
    """The same labels without the levels that no row has, and those levels."""
    used = np.zeros(len(labels.levels) + 1, bool)
    used[labels.codes] = True
    used[-1] = False
    codes = np.where(used, np.cumsum(used) - 1, -1).astype(labels.codes.dtype)
    levels = np.array(labels.levels, object)
    return Coded(list(levels[used[:-1]]), codes[labels.codes]), list(levels[~used[:-1]])


def _natural(level: str) -> tuple[int, str]:
    return (len(level) if level.lstrip("-").isdecimal() else 1 << 30), level


def _label_table(sources: list[Source], ids: Texts) -> Table:
    """A label file is often all words or all numbers, so the ids tell if there is a header."""
    import pyarrow.compute as pc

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
        named = not cells.is_number_like(opening)
        named = named and not pc.any(pc.equal(ids, arrow.scalar(opening))).as_py()
    return open_table(sources, FileOptions(header=True)) if named else table


def _in_row_order(keys: Texts) -> bool:
    """Whether a first column holds no row numbers to join by: it is data, or pandas' own index."""
    try:
        numbers = arrow.to_numpy(keys.cast(pa.int64()), null=0)
    except pa.ArrowInvalid:
        return True
    counting = np.array_equal(numbers, np.arange(len(numbers)))
    return counting or len(np.unique(numbers)) < len(numbers)


def join_labels(
    sources: list[Source],
    column: str | None,
    flag: str,
    ids: Texts,
    id_name: str,
    side: Texts | None = None,
) -> Coded:
    """The label that a file gives to each of `ids`; -1 where it has none.

    In a bipartite network, a node is known by its `side` and its id together.
    """
    import pyarrow.compute as pc

    table = _label_table(sources, ids)
    width = len(table.columns)
    key = (table.named(id_name) or [0])[0]
    usual = [at for name in ("cluster", "label", "class") for at in table.named(name)]
    sided = [] if side is None else table.named("side")[:1]
    others = [at for at in range(width) if at not in (key, *sided)] or [key]
    others = [at for at in others if not table.columns[at].unnamed] or others
    if width == 1 and not usual and table.named(id_name):
        raise InputError(f"{table.name} has only ids. Add a column called cluster.")
    naming = {"--truth-file": "--truth", "--labels": "--label-column"}.get(flag)
    value = table.find(column, naming or flag) if column else (usual or others)[0]
    if not column and not usual and len(others) > 1:
        remedy = f", or name it with {naming}" if naming else ""
        raise InputError(
            f"{table.name} has several columns that could hold the labels. Call one cluster or "
            f"label{remedy}."
        )
    request = Request(texts=(key, value, *sided))
    blocks = list(Scan(table.parts, request).once(lambda block, _: block))
    if not blocks:
        raise InputError(f"{table.name} has no rows.")
    labels = concatenate(encode(block.texts[value]) for block in blocks)
    keys = pc.utf8_trim_whitespace(pa.concat_arrays([block.texts[key] for block in blocks]))
    ids = pc.utf8_trim_whitespace(ids)
    if side is not None and key != value:
        heading, colon = table.columns[key].name, arrow.scalar(": ")
        if sided or heading in side.unique().to_pylist():
            given = [block.texts[at] for at in sided for block in blocks]
            given = pa.concat_arrays(given) if given else arrow.scalar(heading)
            keys = pc.binary_join_element_wise(given, keys, colon)
            ids = pc.binary_join_element_wise(side, ids, colon)
        elif len(ids.unique()) < len(ids) and not keys.equals(ids):
            raise InputError(
                f"{table.name} does not say which side its ids are on. Add a column side, or "
                f"give its id column the name of one, such as {quoted(str(side[0]))}."
            )
    if key == value or keys.equals(ids) or (id_name == "row" and _in_row_order(keys)):
        if len(keys) != len(ids):
            raise InputError(
                f"{table.name} has {len(keys):,} labels and no id column, for {len(ids):,} rows."
            )
        return labels
    if id_name != "row" or "0" not in keys[:1].to_pylist():  # our rows count from 1
        joined = _joined(table.name, keys, labels, ids)
        if joined:
            return joined
    raise InputError(
        f"the ids in {table.name} (such as {quoted(str(keys[0]))}) do not match the input's "
        f"(such as {quoted(str(ids[0]))}). Name the input's id column with --id."
    )


def _joined(name: str, keys: Texts, labels: Coded, ids: Texts) -> Coded | None:
    """None if no id is among the keys."""
    import pandas as pd
    import pyarrow.compute as pc

    def frame(texts: Texts) -> pd.DataFrame:
        if pc.any(pc.ends_with(texts, ".0")).as_py():
            texts = pc.replace_substring_regex(texts, _WHOLE_AS_FLOAT, r"\1")
        return pd.DataFrame({"id": pd.arrays.ArrowExtensionArray(texts)})

    given = frame(keys).assign(code=labels.codes)
    given = given[(given["id"] != "").fillna(False)]
    if given["id"].duplicated().any():
        given = given.drop_duplicates()
        if len(clashes := given["id"][given["id"].duplicated()]):
            raise InputError(f"{name} gives two labels to {quoted(clashes.iloc[0])}.")
    codes = frame(ids).merge(given, how="left", on="id")["code"]
    if codes.isna().all():
        return None
    return Coded(labels.levels, codes.fillna(-1).to_numpy(labels.codes.dtype))
