"""The input as every stage sees it: facts, the fitted rows in memory, and passes over all rows."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from spectral_cli.arrays import Array, Matrix, Sparse
from spectral_cli.dataset.encoder import Encoder
from spectral_cli.errors import InputError, counted
from spectral_cli.io import arrow
from spectral_cli.io.blocks import Block, Texts, as_text
from spectral_cli.io.labels import Coded, encode
from spectral_cli.io.scan import Scan
from spectral_cli.io.source import Source
from spectral_cli.io.table import Table

Result = TypeVar("Result")
_ID_BLOCK = 1 << 17
MISSING_VALUES, NO_COUNTS, NO_VALUES = "missing values", "no counts", "only empty cells"


@dataclass(frozen=True)
class Facts:
    kind: str  # table, edges, affinity or distances
    how_read: str
    rows: int
    id_name: str
    skipped_rows: int = 0
    filled_cells: int = 0
    skipped_columns: dict[str, str] = field(default_factory=dict)  # each with its reason
    notes: list[str] = field(default_factory=list)
    skipped_for: str = MISSING_VALUES

    @property
    def row_warnings(self) -> list[str]:
        rows = f"{counted(self.skipped_rows, 'row')} with {self.skipped_for} skipped (cluster -1)"
        remedy = "; --missing impute would keep them" * (self.skipped_for == MISSING_VALUES)
        return [f"{rows}{remedy}."] * (self.skipped_rows > 0)


@dataclass(frozen=True)
class Reader:
    """Turns a block into features. It is small, so it can be sent to other processes."""

    encoder: Encoder | None  # None if the blocks hold features already, with NaN in skipped rows
    numbers: tuple[int, ...] | None = None  # places among the block's numbers; None is all
    categories: tuple[int, ...] = ()
    id: int | None = None

    def features(self, block: Block) -> tuple[Matrix, Array]:
        """The features of the rows that can be used, and which rows those are."""
        if self.encoder is None:
            kept = ~np.isnan(block.numbers[:, 0])
            return block.numbers if kept.all() else block.numbers[kept], kept
        coded = [encode(block.texts[at]) for at in self.categories]
        codes = [
            category.positions(column.levels, column.codes)
            for category, column in zip(self.encoder.categories, coded, strict=True)
        ]
        features, kept = self.encoder.encode(block.numbers, codes, self.numbers)
        if self.encoder.fill is None and self.encoder.numeric:
            return features, kept
        return without_rows(features, kept, empty_rows(block))


def empty_rows(block: Block) -> Array:
    """The rows of empty cells, which keep their place but never join a cluster."""
    if not isinstance(block.numbers, np.ndarray):
        return np.zeros(len(block.numbers), bool)
    empty = np.isnan(block.numbers[:, :1]).all(axis=1)
    empty[empty] = np.isnan(block.numbers[empty]).all(axis=1)
    for texts in block.texts.values():
        rows = np.flatnonzero(empty)
        empty[rows] = encode(arrow.take(texts, rows)).codes < 0
    return empty


def without_rows(features: Matrix, kept: Array, dropped: Array) -> tuple[Matrix, Array]:
    return (features[~dropped[kept]], kept & ~dropped) if dropped.any() else (features, kept)


@dataclass(frozen=True)
class Fitted:
    """What the fitted rows are, beyond their features."""

    positions: Array  # among the input's rows
    descriptors: dict[str, Coded]  # the categorical columns, whether used or not


@dataclass(frozen=True)
class Dataset:
    name: str
    facts: Facts
    fitted: Fitted
    truth: Coded | None = None  # of every row
    encoder: Encoder | None = None
    features: Matrix | None = None  # of the fitted rows
    scan: Scan | None = None
    reader: Reader = Reader(None)
    table: Table | None = None  # unless the input is a graph or a stage file
    sources: list[Source] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    counts: Sparse | None = None  # the fitted rows' own values, if the features are axes of them

    @property
    def sampled(self) -> bool:
        return len(self.fitted.positions) < self.facts.rows - self.facts.skipped_rows

    def points(self, purpose: str) -> Matrix:
        if self.features is None:
            raise InputError(f"{purpose} needs a table of features, and {self.name} is a graph.")
        return self.features

    def map(self, function: Callable[[Matrix], Result]) -> Iterator[tuple[Result, Array]]:
        """`function` of each block's features, and which of the block's rows have features."""
        assert self.scan
        return self.scan.map(functools.partial(_on_features, function, self.reader))

    def id_blocks(self) -> Iterator[Any]:
        """The ids, as Arrow arrays; rows with no id column are counted from 1."""
        if self.scan and self.reader.id is not None:
            return self.scan.map(functools.partial(_text_of, self.reader.id))
        rows = self.facts.rows
        return (row_numbers(at, min(_ID_BLOCK, rows - at)) for at in range(0, rows, _ID_BLOCK))

    def ids(self) -> Texts:
        return pa.concat_arrays([as_text(block) for block in self.id_blocks()])


def row_numbers(start: int, count: int) -> Any:
    return arrow.from_numpy(np.arange(start + 1, start + count + 1))


def spread(values: Array, kept: Array, filler: Any) -> Array:
    """A value for each row, from the values of the kept ones."""
    if len(values) == len(kept):
        return values
    full = np.full((len(kept), *values.shape[1:]), filler, values.dtype)
    full[kept] = values
    return full


def _on_features(
    function: Callable[[Matrix], Result], reader: Reader, block: Block, _start: int
) -> tuple[Result, Array]:
    features, kept = reader.features(block)
    return function(features), kept


def _text_of(column: int, block: Block, _start: int) -> Texts:
    return block.texts[column]
