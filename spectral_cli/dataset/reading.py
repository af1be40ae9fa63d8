"""Reading a table in two passes: a survey of every row, then a sample to fit on."""

import dataclasses
import functools
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from spectral_cli import progress, resources
from spectral_cli.arrays import Array, Matrix, generator, spread_sample
from spectral_cli.dataset.columns import Plan
from spectral_cli.dataset.survey import Survey, survey
from spectral_cli.errors import InputError
from spectral_cli.graph.textbook import check_full_fits
from spectral_cli.io import arrow, labels
from spectral_cli.io.blocks import Block, Fault, Texts
from spectral_cli.io.labels import Coded
from spectral_cli.io.scan import Remote, Scan
from spectral_cli.options import Options

FITTED_ROWS, FITTED_CELLS, FEWEST_FITTED_ROWS = 200_000, 64_000_000, 20_000
MOST_CLASSES = 10_000


@dataclass(frozen=True)
class Reading:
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

    @functools.cached_property
    def empty(self) -> Array:
        """The sampled rows that hold only empty cells."""
        if not self.whole.absent.all():
            return np.zeros(len(self.positions), bool)
        coded = (column.codes < 0 for column in self.texts.values())
        return np.all([np.isnan(self.numbers).all(axis=1), *coded], axis=0)


def read_sample(plan: Plan, options: Options, remote: Remote | None) -> Reading:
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
    return Reading(plan, scan, whole, faults, positions, numbers.T, coded, truth)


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
        numbers, words = (
            numbers.take(rows, axis=1),
            {at: arrow.take(t, rows) for at, t in words.items()},
        )
    classes = None if truth is None else classes_of(labels.encode(block.texts[truth]))
    return numbers, words, classes


def classes_of(truth: Coded) -> Coded:
    if len(truth.levels) > MOST_CLASSES:
        raise InputError(f"--truth names a column with over {MOST_CLASSES:,} different values.")
    return truth
