"""From a table to a dataset: its columns' roles, its missing cells and its features."""

import dataclasses
import functools
from collections.abc import Collection

import numpy as np
from scipy import sparse

from spectral_cli import parallel, progress, resources
from spectral_cli.arrays import Array, Labels, Matrix, Sparse, order_by_value, subsample
from spectral_cli.dataset import columns, counts, preparing
from spectral_cli.dataset.columns import Plan, Roles
from spectral_cli.dataset.dataset import (
    MISSING_VALUES,
    NO_COUNTS,
    NO_VALUES,
    Dataset,
    Facts,
    Fitted,
    Reader,
    empty_rows,
    without_rows,
)
from spectral_cli.dataset.encoder import MISSING_LEVEL, Category, Encoder, level_matrix
from spectral_cli.dataset.reading import Reading, read_sample
from spectral_cli.dataset.totals import total_warnings
from spectral_cli.dataset.transposing import transposed
from spectral_cli.errors import InputError, UsageError, counted, listed, quoted
from spectral_cli.geometry.space import FEW_COLUMNS
from spectral_cli.io.blocks import Block, block_rows
from spectral_cli.io.cells import LARGEST
from spectral_cli.io.scan import Remote
from spectral_cli.io.table import Table
from spectral_cli.options import ColumnOptions, Options

_SCALING_CELLS = 8_000_000
_DOUBLE_CELLS = 1_000_000  # a larger wide table is held in float32
_UNREMARKABLE = ("truth", "--ignore", "empty", columns.BESIDE_VECTORS, columns.BESIDE_MATRIX)


def read_table(
    table: Table, options: Options, remote: Remote | None, matrix: Collection[int] | None = None
) -> Dataset:
    """`matrix` holds the positions of the features, if the format itself sets them apart."""
    if options.file.transpose:
        return _read_transposed(table, options, remote)
    truth = None if options.truth_file else options.table.truth
    read = read_sample(columns.plan_columns(table, options, truth, matrix), options, remote)
    if plan := columns.corrected(read.plan, read.whole, read.faults, read.numbers, read.texts):
        read = read_sample(plan, options, remote)
    if not options.file.input_kind:
        _refuse_square(read)
    roles = columns.assign_roles(
        read.plan, read.whole, read.faults, read.numbers, read.texts, read.empty
    )
    if roles.id is None and read.scan.empty_rows:  # positions are all that names the rows
        return read_table(table.with_empty_rows(), options, remote, matrix)
    names = [column.name for column in table.columns]

    places = np.array([read.place[at] for at in roles.numeric], int)
    incomplete, empty = _missing_rows(read, roles, places)
    categories = [
        Category(
            names[at], column.levels + [MISSING_LEVEL] * bool((column.codes[~read.empty] < 0).any())
        )
        for at in roles.categorical
        for column in [read.texts[at]]
    ]
    codes = [
        category.positions(read.texts[at].levels, read.texts[at].codes)
        for category, at in zip(categories, roles.categorical, strict=True)
    ]
    with progress.step("Preparing"):
        encoder, own_counts = _fit_encoder(read, roles, places, categories, codes, options)
    every = np.array_equal(places, np.arange(read.numbers.shape[1]))
    reader = Reader(
        encoder, None if every else tuple(places.tolist()), tuple(roles.categorical), roles.id
    )
    resources.require(
        read.numbers.nbytes + len(read.numbers) * encoder.width * (4 if encoder.single else 8),
        f"Fitting {len(read.numbers):,} rows of {encoder.width:,} features",
        "Use fewer columns, or raise --memory.",
    )
    if len(read.positions) == read.scan.rows and roles.id is None:
        read.scan.forget()  # the sample is the whole table
    features, kept = without_rows(*encoder.encode(read.numbers, codes, reader.numbers), read.empty)
    skipped_rows = incomplete + empty
    if len(read.positions) == read.scan.rows:
        skipped_rows = len(kept) - len(features)
    elif encoder.counts:
        skipped_rows = sum(read.scan.map(functools.partial(_unusable, reader)))

    id_name = "row" if roles.id is None else names[roles.id]
    if roles.id is not None and table.columns[roles.id].unnamed:
        id_name = "id"
    facts = Facts(
        "table",
        table.description,
        read.scan.rows,
        id_name,
        skipped_rows,
        0 if encoder.fill is None else int(read.whole.absent[places].sum()) - empty * len(places),
        {names[at]: reason for at, reason in sorted(roles.skipped.items())},
        skipped_for=MISSING_VALUES if incomplete else NO_COUNTS if encoder.counts else NO_VALUES,
    )
    descriptors = {names[at]: read.texts[at].take(kept) for at in roles.usable}
    warnings = _column_warnings(read.plan, roles, encoder.counts) + total_warnings(read, places)
    return Dataset(
        table.name,
        facts,
        Fitted(read.positions[kept], descriptors),
        read.truth,
        encoder,
        features,
        read.scan,
        reader,
        table,
        warnings=warnings + facts.row_warnings,
        counts=own_counts if own_counts is None or kept.all() else own_counts[kept],
    )


def _read_transposed(table: Table, options: Options, remote: Remote | None) -> Dataset:
    if options.table.truth and not options.truth_file:
        raise UsageError(
            "--truth names a column, and --transpose makes rows of them. Use --truth-file."
        )
    table, left_out = transposed(table, options.table)
    options = dataclasses.replace(
        options,
        file=dataclasses.replace(options.file, transpose=False),
        table=dataclasses.replace(options.table, columns=(), ignore=(), id=None),
    )
    matrix = {at for at, column in enumerate(table.columns) if not column.index}
    data = read_table(table, options, remote, matrix)
    skipped = left_out | {n: why for n, why in data.facts.skipped_columns.items() if why != "index"}
    notes = listed(name for name, why in left_out.items() if why == "annotation")
    warnings = [f"{notes} left out as annotation; --columns overrides this."] * bool(notes)
    facts = dataclasses.replace(data.facts, skipped_columns=skipped)
    return dataclasses.replace(data, facts=facts, warnings=warnings + data.warnings)


def _refuse_square(read: Reading) -> None:
    rows, width = read.numbers.shape
    if rows == read.scan.rows and rows >= 3 and width in (rows, rows + 1):
        square = read.numbers[:, -rows:].astype(float)
        filled = np.where(np.isnan(square), square.T, square)
        if np.allclose(filled, filled.T, rtol=1e-4, atol=0) and np.ptp(filled):
            raise InputError(
                f"{read.plan.table.name} is a square, symmetric matrix. Say what it holds with "
                "--input-kind affinity, --input-kind distances, --input-kind correlation or "
                "--input-kind table."
            )


def _missing_rows(read: Reading, roles: Roles, places: Array) -> tuple[int, int]:
    """How many rows will be skipped as incomplete, and as empty. Losing too many is an error."""
    table, policy = read.plan.table, read.plan.options.missing
    absent = read.whole.absent[places]
    gappy = np.argsort(-absent, kind="stable")[: np.count_nonzero(absent)]
    if not len(gappy) and not read.empty.any():
        return 0, 0
    if policy == "impute" and len(gappy) and absent[gappy[0]] == read.scan.rows:
        raise InputError(f"column {quoted(table.columns[roles.numeric[gappy[0]]].name)} is empty.")
    found = read.scan.map(functools.partial(_incomplete, places[gappy]))
    lost, empty = np.sum(list(found), axis=0).tolist()
    if policy == "impute":
        return 0, empty
    if lost > (0 if policy == "error" else (read.scan.rows - empty) / 10):
        total = read.scan.rows - empty
        where = listed(
            f"{quoted(table.columns[roles.numeric[at]].name)} {absent[at] - empty:,}"
            for at in gappy
            if absent[at] > empty
        )
        remedy = "--missing skip" if lost <= total / 10 else "--ignore"
        raise InputError(
            f"{table.name}: {lost:,} of {counted(total, 'row')} have missing cells ({where}).\n"
            f"Fill them with --missing impute, or leave them out with {remedy}."
        )
    return lost, empty


def _incomplete(places: Array, block: Block, _start: int) -> Array:
    empty = empty_rows(block)
    return np.array([(np.isnan(block.numbers[:, places]).any(axis=1) & ~empty).sum(), empty.sum()])


def _unusable(reader: Reader, block: Block, _start: int) -> int:
    return int((~reader.features(block)[1]).sum())


def _fit_encoder(
    read: Reading,
    roles: Roles,
    places: Array,
    categories: list[Category],
    codes: list[Labels],
    options: Options,
) -> tuple[Encoder, Sparse | None]:
    """The encoder, and the sampled rows' counts if that is what they are."""
    names = [read.plan.table.columns[at].name for at in roles.numeric]
    low, high = read.whole.low[places], read.whole.high[places]
    if (huge := np.maximum(-low, high) > LARGEST).any():
        raise InputError(f"column {quoted(names[huge.argmax()])} has a value beyond {LARGEST:g}.")
    rng = np.random.default_rng(0)  # the features do not depend on the seed
    values, fill = _complete_sample(read, places, options.table, rng)
    own_counts, possible = None, low.min(initial=0) >= 0 or options.table.transform == "counts"
    if len(places) and possible and (reason := preparing.count_reason(values, options, rng)):
        own_counts = _as_sparse(read.numbers, places, 0 if fill is None else fill)
        prepared = preparing.prepare_counts(own_counts, reason, options, rng)
    else:
        vector = (
            bool(roles.numeric) and read.plan.table.columns[roles.numeric[0]].vector is not None
        )
        prepared = preparing.prepare(values, options, bool(categories), vector, rng)
    level_axes = counts.fit_levels(level_matrix(categories, codes), rng) if categories else None
    encoder = Encoder(
        names,
        prepared.scaling,
        categories,
        fill,
        False,
        prepared.transform,
        prepared.reason,
        level_axes,
    )
    span = 1 if prepared.transform else ((high - low) / prepared.scaling.divisor).max(initial=1e-11)
    large = encoder.width > FEW_COLUMNS and len(read.numbers) * encoder.width > _DOUBLE_CELLS
    return dataclasses.replace(encoder, single=large and 1e-12 < span < 1e14), own_counts


def _complete_sample(
    read: Reading, places: Array, options: ColumnOptions, rng: np.random.Generator
) -> tuple[Matrix, Array | None]:
    """Rows with no missing cell, and the values that fill missing cells."""
    asked = options.scale != "auto" or options.missing == "impute"
    rows = (_SCALING_CELLS if asked else _SCALING_CELLS // 8) // max(len(places), 1)
    order = order_by_value(read.numbers)
    some = subsample(order[~read.empty[order]], max(rows, 2000), rng)
    values = read.numbers[some][:, places]
    if options.missing == "impute":
        unseen = np.isnan(values).all(axis=0)
        fill = np.nanmedian(np.where(unseen, read.whole.low[places], values), axis=0)
        return np.where(np.isnan(values), fill, values), fill
    if read.whole.absent[places].any():
        values = values[~np.isnan(values).any(axis=1)]
    return values, None


def _as_sparse(numbers: Matrix, places: Array, fill: Array | float) -> Sparse:
    def convert(rows: slice) -> Sparse:
        values = numbers[rows][:, places].astype(np.float32, order="C")
        return sparse.csr_array(np.where(np.isnan(values), np.float32(fill), values))

    blocks = parallel.each_range(convert, len(numbers), block_rows(len(places)))
    return sparse.vstack(blocks, "csr")


def _column_warnings(plan: Plan, roles: Roles, of_counts: bool) -> list[str]:
    table, asked = plan.table, roles.id if plan.options.id else None
    unremarkable = _UNREMARKABLE + ("constant",) * of_counts  # many genes are never seen
    dropped = [
        f"{table.columns[at].name} ({reason})"
        for at, reason in sorted(roles.skipped.items())
        if table.columns[at].kind == "number" and reason not in unremarkable and at != asked
        if not (table.columns[at].vector and reason == "constant")  # unused elements are common
    ]
    message = f"skipped {counted(len(dropped), 'numeric column')}: {listed(dropped, 4)}"
    return [f"{message}; --columns overrides this."] * bool(dropped)
