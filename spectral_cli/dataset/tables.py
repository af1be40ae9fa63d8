"""From a table to a dataset, in two passes: a survey of every row, then a sample to fit on."""

import dataclasses
import functools
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from spectral_cli import progress, resources
from spectral_cli.arrays import Array, Matrix, generator, spread_sample, subsample
from spectral_cli.dataset import columns
from spectral_cli.dataset.columns import Plan, Roles
from spectral_cli.dataset.dataset import Dataset, Facts, Fitted, Reader
from spectral_cli.dataset.encoder import MISSING_LEVEL, Category, Encoder
from spectral_cli.dataset.scaling import choose_scaling
from spectral_cli.dataset.survey import Survey, survey
from spectral_cli.errors import InputError, counted, listed, quoted
from spectral_cli.geometry.space import FEW_COLUMNS
from spectral_cli.graph.textbook import check_full_fits
from spectral_cli.io import labels
from spectral_cli.io.blocks import Block, Fault, Texts
from spectral_cli.io.labels import Coded
from spectral_cli.io.scan import Remote, Scan
from spectral_cli.io.table import Table
from spectral_cli.options import Options

FITTED_ROWS, FITTED_CELLS, FEWEST_FITTED_ROWS = 200_000, 64_000_000, 20_000
MOST_CLASSES = 10_000
_SCALING_CELLS = 8_000_000
_DOUBLE_CELLS = 1_000_000  # a larger wide table is held in float32
_LARGEST = 1e150  # squares of larger numbers overflow
_UNREMARKABLE = ("truth", "--ignore", "empty")


@dataclass(frozen=True)
class _Reading:
    plan: Plan
    scan: Scan
    whole: Survey
    faults: dict[int, Fault]
    positions: Array
    numbers: Matrix
    texts: dict[int, Coded]
    truth: Coded | None

    @functools.cached_property
    def place(self) -> dict[int, int]:
        return {at: place for place, at in enumerate(self.scan.request.numbers)}


def read_table(table: Table, options: Options, remote: Remote | None) -> Dataset:
    truth = None if options.truth_file else options.table.truth
    read = _read(columns.plan_columns(table, options.table, truth), options, remote)
    evidence = (read.whole, read.faults, read.numbers, read.texts)
    if kinds := columns.corrected_kinds(read.plan, *evidence):
        read = _read(dataclasses.replace(read.plan, kinds=read.plan.kinds | kinds), options, remote)
    if not options.file.input_kind:
        _refuse_square(read)
    roles = columns.assign_roles(read.plan, read.whole, read.faults, read.numbers, read.texts)
    names = [column.name for column in table.columns]

    places = tuple(read.place[at] for at in roles.numeric)
    skipped_rows = _missing_rows(read, roles, places)
    encoder = _fit_encoder(read, roles, places, options)
    every = places == tuple(range(read.numbers.shape[1]))
    reader = Reader(encoder, None if every else places, tuple(roles.categorical), roles.id)
    resources.require(
        read.numbers.nbytes + len(read.numbers) * encoder.width * (4 if encoder.single else 8),
        f"Fitting {len(read.numbers):,} rows of {encoder.width:,} features",
        "Use fewer columns, or raise --memory.",
    )
    if len(read.positions) == read.scan.rows and roles.id is None:
        read.scan.forget()  # the sample is the whole table
    codes = [
        category.positions(read.texts[at].levels, read.texts[at].codes)
        for category, at in zip(encoder.categories, roles.categorical, strict=True)
    ]
    features, kept = encoder.encode(read.numbers, codes, reader.numbers)

    id_name = "row" if roles.id is None else names[roles.id]
    if roles.id is not None and table.columns[roles.id].unnamed:
        id_name = "id"
    facts = Facts(
        "table",
        table.description,
        read.scan.rows,
        id_name,
        skipped_rows,
        int(read.whole.absent[list(places)].sum()) if encoder.fill is not None else 0,
        {names[at]: reason for at, reason in sorted(roles.skipped.items())},
    )
    descriptors = {names[at]: read.texts[at].take(kept) for at in roles.usable}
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
        warnings=_column_warnings(read.plan, roles) + facts.row_warnings,
    )


def _read(plan: Plan, options: Options, remote: Remote | None) -> _Reading:
    scan, name = Scan(plan.table.parts, plan.request, remote), plan.table.name
    whole, kind = survey(np.empty((0, len(scan.request.numbers))), []), np.dtype(np.uint8)
    faults: dict[int, Fault] = {}
    with progress.step("Reading"):
        for part, found, dtype in scan.map(functools.partial(_survey_block, plan.watched)):
            whole, kind = whole + part, np.result_type(kind, dtype)
            for at, fault in found.items():
                first = faults.get(at, dataclasses.replace(fault, count=0))
                faults[at] = dataclasses.replace(first, count=first.count + fault.count)
    if not scan.rows:
        raise InputError(f"{name} has no rows.")
    if options.graph.graph == "full":
        check_full_fits(scan.rows)

    width = len(scan.request.numbers) + 8 * len(scan.request.texts)
    size = max(FEWEST_FITTED_ROWS, min(FITTED_ROWS, FITTED_CELLS // max(width, 1)))
    size = scan.rows if options.graph.needs_every_row else min(size, scan.rows)
    resources.require(
        size * width * kind.itemsize + 4 * scan.rows,
        f"Holding {size:,} rows of {name}",
        "Leave out --graph, use fewer columns, or raise --memory.",
    )
    positions = spread_sample(scan.rows, size, generator(options.seed or 0, "rows"))
    numbers, filled = np.empty((len(scan.request.numbers), size), kind), 0
    texts: dict[int, list[Texts]] = {
        at: [] for at in scan.request.texts if at in plan.kinds or at in plan.ids
    }
    truths = []
    gather = functools.partial(_sample_block, positions, tuple(texts), plan.truth)
    with progress.step("Sampling"):
        for some, words, truth in scan.map(gather):
            numbers[:, filled : filled + some.shape[1]] = some
            filled += some.shape[1]
            for at, text in words.items():
                texts[at].append(text)
            truths += [truth] if truth else []
    coded = {
        at: labels.concatenate([labels.encode(pa.concat_arrays(t))]) for at, t in texts.items()
    }
    truth = labels.concatenate(truths) if truths else None
    return _Reading(plan, scan, whole, faults, positions, numbers.T, coded, truth)


def _survey_block(
    watched: list[int], block: Block, _start: int
) -> tuple[Survey, dict[int, Fault], np.dtype[np.generic]]:
    return survey(block.numbers, watched), block.faults, block.numbers.dtype


def _sample_block(
    positions: Array, texts: tuple[int, ...], truth: int | None, block: Block, start: int
) -> tuple[Matrix, dict[int, Texts], Coded | None]:
    first, end = np.searchsorted(positions, [start, start + len(block.numbers)])
    numbers, words = block.numbers.T, {at: block.texts[at] for at in texts}
    if len(rows := positions[first:end] - start) < len(block.numbers):
        numbers, words = numbers.take(rows, axis=1), {at: t.take(rows) for at, t in words.items()}
    classes = None if truth is None else labels.encode(block.texts[truth])
    if classes and len(classes.levels) > MOST_CLASSES:
        raise InputError(f"--truth names a column with over {MOST_CLASSES:,} different values.")
    return numbers, words, classes


def _refuse_square(read: _Reading) -> None:
    rows, width = read.numbers.shape
    if rows == read.scan.rows and rows >= 3 and width in (rows, rows + 1):
        square = read.numbers[:, -rows:].astype(float)
        filled = np.where(np.isnan(square), square.T, square)
        if np.allclose(filled, filled.T, rtol=1e-4, atol=0) and np.ptp(filled):
            raise InputError(
                f"{read.plan.table.name} is a square, symmetric matrix. Say what it holds with "
                "--input-kind affinity, --input-kind distances or --input-kind table."
            )


def _missing_rows(read: _Reading, roles: Roles, places: tuple[int, ...]) -> int:
    """How many rows will be skipped; an error if that is not allowed, or loses too much."""
    table, policy, total = read.plan.table, read.plan.options.missing, read.scan.rows
    absent = {at: int(read.whole.absent[p]) for at, p in zip(roles.numeric, places, strict=True)}
    gappy = sorted((at for at in absent if absent[at]), key=lambda at: -absent[at])
    if not gappy:
        return 0
    where = listed(f"{quoted(table.columns[at].name)} {absent[at]:,}" for at in gappy)
    if policy == "impute":
        if absent[gappy[0]] == total:
            raise InputError(f"column {quoted(table.columns[gappy[0]].name)} is empty.")
        return 0
    lost = sum(read.scan.map(functools.partial(_incomplete, [read.place[at] for at in gappy])))
    if policy == "error" or lost > total / 10:
        remedy = "--missing skip" if policy == "error" and lost <= total / 10 else "--ignore"
        raise InputError(
            f"{table.name}: {lost:,} of {counted(total, 'row')} have missing cells ({where}).\n"
            f"Fill them with --missing impute, or leave them out with {remedy}."
        )
    return lost


def _incomplete(places: list[int], block: Block, _start: int) -> int:
    return int(np.isnan(block.numbers[:, places]).any(axis=1).sum())


def _fit_encoder(
    read: _Reading, roles: Roles, places: tuple[int, ...], options: Options
) -> Encoder:
    names, rng = [c.name for c in read.plan.table.columns], generator(options.seed or 0, "scale")
    for at, place in zip(roles.numeric, places, strict=True):
        if max(-read.whole.low[place], read.whole.high[place]) > _LARGEST:
            raise InputError(f"column {quoted(names[at])} has a value beyond {_LARGEST:g}.")
    asked = options.table.scale != "auto" or options.table.missing == "impute"
    rows = (_SCALING_CELLS if asked else _SCALING_CELLS // 8) // max(len(places), 1)
    values = subsample(read.numbers, max(rows, 2000), rng)[:, list(places)]
    fill = None
    if options.table.missing == "impute":
        unseen = np.isnan(values).all(axis=0)
        fill = np.nanmedian(np.where(unseen, read.whole.low[list(places)], values), axis=0)
        values = np.where(np.isnan(values), fill, values)
    elif read.whole.absent[list(places)].any():
        values = values[~np.isnan(values).any(axis=1)]
    centre = options.graph.metric in ("euclidean", "manhattan")
    scaling = choose_scaling(values, options.table.scale, centre, rng, bool(roles.categorical))
    categories = [
        Category(names[at], column.levels + [MISSING_LEVEL] * bool((column.codes < 0).any()))
        for at in roles.categorical
        for column in [read.texts[at]]
    ]
    encoder = Encoder([names[at] for at in roles.numeric], scaling, categories, fill, False)
    spans = (read.whole.high - read.whole.low)[list(places)] / scaling.divisor
    large = encoder.width > FEW_COLUMNS and len(read.numbers) * encoder.width > _DOUBLE_CELLS
    return dataclasses.replace(encoder, single=large and 1e-12 < spans.max(initial=1e-11) < 1e14)


def _column_warnings(plan: Plan, roles: Roles) -> list[str]:
    table, asked = plan.table, roles.id if plan.options.id else None
    dropped = [
        f"{table.columns[at].name} ({reason})"
        for at, reason in sorted(roles.skipped.items())
        if table.columns[at].kind == "number" and reason not in _UNREMARKABLE and at != asked
    ]
    message = f"skipped {counted(len(dropped), 'numeric column')}: {listed(dropped, 4)}"
    return [f"{message}; --columns overrides this."] * bool(dropped)
