"""Some rows of every cluster, with their cells as the user knows them."""

import contextlib
import functools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from spectral_cli.arrays import Array, Labels, Matrix, Sparse, subsample
from spectral_cli.dataset import screening
from spectral_cli.dataset.dataset import Dataset
from spectral_cli.dataset.encoder import MISSING_LEVEL
from spectral_cli.explanation.strata import Strata
from spectral_cli.explanation.traits import Category
from spectral_cli.explanation.words import LONGEST_TEXT, words_in
from spectral_cli.geometry.lloyd import groups_of
from spectral_cli.geometry.space import FEW_COLUMNS
from spectral_cli.io import arrow, cells
from spectral_cli.io.blocks import Block, Request, Texts
from spectral_cli.io.labels import Coded, concatenate, encode
from spectral_cli.io.scan import Scan

_ELEMENT = re.compile(r"(.+)\[\d+\]")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NEVER_TRAITS = ("truth", "index", "row counter", "constant", "empty")
_MOST_REREAD = 5000  # clustered columns; more come from the features, as each has a fixed cost
_FEWEST = 8  # rows of any cluster
_PROBES = 300  # cells that show what a text column holds
_PHRASE_WORDS, _SENTENCE_WORDS = 1.5, 4  # on average, in a cell


@dataclass(frozen=True)
class Effort:
    """The size of the sample, of which every cluster gets an equal part."""

    rows: int
    cells: int
    fewest: int  # rows of each favoured cluster, whatever the other two say
    reread_cells: float  # of the table, that may be read again
    favoured: int | None = None  # so many of the largest clusters; None is all


@dataclass
class Sample:
    rows: Array  # among the input's, ascending
    strata: Strata
    fitted: Array  # each row's place among the fitted rows; -1 if it is none of them
    names: list[str] = field(default_factory=list)
    numbers: Matrix = field(default_factory=lambda: np.empty((0, 0)))  # rows × names
    dates: set[str] = field(default_factory=set)  # these names hold days since 1970
    categories: dict[str, Category] = field(default_factory=dict)
    texts: dict[str, list[str]] = field(default_factory=dict)  # free text
    counts: Sparse | None = None  # rows × the encoder's numeric columns

    @property
    def partial(self) -> bool:
        return len(self.rows) < int(self.strata.sizes.sum())

    def add_numbers(self, names: list[str], values: Matrix) -> None:
        self.numbers = np.hstack([self.numbers, values]) if self.names else values
        self.names = self.names + names

    def add_category(self, name: str, column: Coded) -> None:
        levels = [*column.levels, MISSING_LEVEL]
        self.categories[name] = Category(levels, column.codes.astype(np.int32) % len(levels))


def draw_sample(data: Dataset, labels: Labels, sizes: Array, effort: Effort) -> Sample:
    """`labels` are those of every row, and each cluster has at least one."""
    counts, encoder = data.counts, data.encoder
    clustered = _without_vectors(encoder.numeric) if encoder and encoder.invertible else []
    request = _request(data, set(clustered) if len(clustered) > _MOST_REREAD else set())
    if _cells(data, request) > effort.reread_cells:  # what is in memory need not be read
        request = _request(data, {*clustered, *data.fitted.descriptors})
        nothing_else = not clustered and counts is None
        if _cells(data, request) > effort.reread_cells and not nothing_else:
            request = Request()
    read = _names(data, request)
    held = [name for name in clustered if name not in read]
    descriptors = {n: c for n, c in data.fitted.descriptors.items() if encoder and n not in read}

    width = len(read) + len(held) + len(descriptors)
    width += 0 if counts is None else counts.nnz // counts.shape[0]
    total = min(effort.rows, effort.cells // max(width, 1))
    each = np.full(len(sizes), total if sizes.sum() <= total else max(total // len(sizes), _FEWEST))
    favoured = np.argsort(-sizes, kind="stable")[: effort.favoured]
    each[favoured] = np.maximum(each[favoured], effort.fewest)
    any_row = not held and not descriptors and counts is None
    rows = _choose_rows(data.fitted.positions, labels, sizes, each, any_row)
    places = np.searchsorted(data.fitted.positions, rows).clip(max=len(data.fitted.positions) - 1)
    fitted = np.where(data.fitted.positions[places] == rows, places, -1)

    sample = Sample(rows, Strata(labels[rows].astype(np.int32), sizes), fitted)
    sample.numbers = np.empty((len(rows), 0))
    if held:
        sample.add_numbers(held, from_features(data, fitted, held))
    for name, column in descriptors.items():
        sample.add_category(name, column.take(fitted))
    if read:
        _read(data, request, sample)
    sample.counts = None if counts is None else counts[fitted]
    return sample


def from_features(data: Dataset, fitted: Array, names: list[str]) -> Matrix:
    """Clustered columns in their own units, less the last digits, which scaling has disturbed."""
    assert data.encoder
    values = data.encoder.original(data.points("A profile")[fitted]).astype(float, copy=False)
    if names != data.encoder.numeric:
        place = {name: at for at, name in enumerate(data.encoder.numeric)}
        values = values[:, [place[name] for name in names]]
    largest = np.abs(values).max(axis=0, initial=1e-200)
    units = 10.0 ** (np.ceil(np.log10(largest)) - (6 if data.encoder.single else 12))
    return (values / units).round() * units + 0.0


def _choose_rows(fitted: Array, labels: Labels, sizes: Array, each: Array, any_row: bool) -> Array:
    """Fitted rows. If `any_row`, a cluster that has too few of them gets others too."""
    rng = np.random.default_rng(0)

    def among(rows: Array) -> Array:
        groups = groups_of(labels[rows].astype(np.int32) + 1, len(sizes) + 1)[1:]
        return rows[
            np.concatenate([subsample(g, n, rng) for g, n in zip(groups, each, strict=True)])
        ]

    rows = among(fitted)
    short = np.bincount(labels[rows], minlength=len(sizes)) < np.minimum(sizes, each)
    if any_row and short.any():
        return np.union1d(rows, among(np.flatnonzero(np.append(short, False)[labels])))
    return np.sort(rows)


def _without_vectors(names: list[str]) -> list[str]:
    """One element of an embedding means nothing to a reader."""
    if not any(name.endswith("]") for name in names):
        return names
    stems = [match[1] if (match := _ELEMENT.fullmatch(name)) else None for name in names]
    lengths = Counter(stem for stem in stems if stem)
    return [name for name, stem in zip(names, stems, strict=True) if lengths[stem] <= FEW_COLUMNS]


def _request(data: Dataset, known: set[str]) -> Request:
    """The table's columns that could describe a cluster, clustered on or not."""
    if not data.table:
        return Request()
    clustered = set(data.encoder.numeric) if data.encoder else set()
    known = known | (set() if data.encoder and data.encoder.invertible else clustered)
    wanted = set(_without_vectors([c.name for c in data.table.columns if c.name not in known]))
    numbers, texts = [], []
    for at, column in enumerate(data.table.columns):
        if (name := column.name) not in wanted:
            continue
        reason = data.facts.skipped_columns.get(name)
        if name in clustered:
            numbers.append(at)
        elif name in data.fitted.descriptors or reason == "free text":
            texts.append(at)
        elif reason in _NEVER_TRAITS or column.kind == "other" or column.index:
            continue
        elif column.kind != "number" or screening.is_label_name(name):
            texts += [at] * (at != data.reader.id or not screening.is_id_name(name))
        elif at != data.reader.id and not screening.is_id_name(name):
            numbers.append(at)
    return Request(tuple(numbers), tuple(texts))


def _names(data: Dataset, request: Request) -> set[str]:
    columns = data.table.columns if data.table else []
    return {columns[at].name for at in (*request.numbers, *request.texts)}


def _cells(data: Dataset, request: Request) -> int:
    """How many must be parsed: in a text file, even one column takes the whole line."""
    width = len(request.numbers) + len(request.texts)
    return data.facts.rows * (
        len(data.table.columns) if width and data.table and data.table.layout else width
    )


def _read(data: Dataset, request: Request, sample: Sample) -> None:
    assert data.table
    columns = data.table.columns
    numbers, texts = zip(*_pieces(data, request, sample.rows), strict=True)
    if request.numbers:
        values = np.vstack(numbers)
        values = values if values.dtype.kind == "f" else values.astype(float)
        sample.add_numbers([columns[at].name for at in request.numbers], values)
    for at in request.texts:
        name, text = columns[at].name, pa.concat_arrays([piece[at] for piece in texts])
        if columns[at].kind == "date" and name not in data.fitted.descriptors:
            sample.dates.add(name)
            sample.add_numbers([name], np.array([*map(_day, text.to_pylist())])[:, None])
        else:
            _add_text(sample, name, text, name in data.fitted.descriptors)


def _pieces(
    data: Dataset, request: Request, rows: Array
) -> Iterator[tuple[Matrix, dict[int, Texts]]]:
    assert data.table
    first = data.scan.request if data.scan and data.counts is None else Request()
    covered = {*request.numbers} <= {*first.numbers} and {*request.texts} <= {*first.texts}
    if data.scan and covered and 2 * len(request.numbers) >= len(first.numbers):
        place = {at: place for place, at in enumerate(first.numbers)}  # its blocks may be in memory
        places = [place[at] for at in request.numbers]
        yield from data.scan.map(functools.partial(_piece, rows, places, request.texts))
        return
    start, places = 0, list(range(len(request.numbers)))
    for block in Scan(data.table.parts, request).once(lambda block, _: block):
        yield _piece(rows, places, request.texts, block, start)
        start += len(block.numbers)


def _piece(
    rows: Array, places: list[int], texts: tuple[int, ...], block: Block, start: int
) -> tuple[Matrix, dict[int, Texts]]:
    own = rows[slice(*np.searchsorted(rows, [start, start + len(block.numbers)]))] - start
    numbers = block.numbers[own][:, places] if places else np.empty((len(own), 0))
    return numbers, {at: arrow.take(block.texts[at], own) for at in texts}


def _day(text: str | None) -> float:
    """NaN unless the date is written year first: 01/02/2024 could be either of two days."""
    if text and (date := _ISO_DATE.match(text.strip())):
        with contextlib.suppress(ValueError):
            return float(np.datetime64(date[0]).astype(int))
    return np.nan


def _add_text(sample: Sample, name: str, text: Texts, known_category: bool) -> None:
    """As a category if its values repeat, as free text if they have several words, else not."""
    distinct = text.unique()
    few = len(distinct) <= screening.MOST_LEVELS
    repeats = known_category or len(distinct) <= max(len(text) / 2, 2)
    probes = [
        cell for cell in distinct[:_PROBES].to_pylist() if cell and not cells.is_missing(cell)
    ]
    words = sum(word.isalpha() or not word.isascii() for cell in probes for word in words_in(cell))
    wordy = words >= (_SENTENCE_WORDS if repeats else _PHRASE_WORDS) * max(len(probes), 1)
    if wordy:
        every = (cell or "" for cell in text.to_pylist())
        sample.texts[name] = ["" if cells.is_missing(c) else c[:LONGEST_TEXT] for c in every]
    if repeats and (known_category or few or not wordy):
        sample.add_category(name, concatenate([encode(text)]))
