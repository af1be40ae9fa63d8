"""The role of each column of a table: feature, id, truth or none."""

from dataclasses import dataclass, field

import numpy as np

from spectral_cli.arrays import Matrix
from spectral_cli.dataset import screening
from spectral_cli.dataset.survey import Survey
from spectral_cli.errors import InputError, UsageError, listed, quoted
from spectral_cli.io import cells
from spectral_cli.io.blocks import Fault, Request
from spectral_cli.io.labels import Coded
from spectral_cli.io.table import Table
from spectral_cli.options import ColumnOptions

MOST_NAMED_LEVELS = 1000
_CODE_LEVELS = 12  # under --categorical all, whole numbers with no more values are codes
_CHOICES = ("auto", "all", "none")


@dataclass(frozen=True)
class Plan:
    """What the options and the header settle, before any row is read."""

    table: Table
    options: ColumnOptions
    kinds: dict[int, str]  # of the columns that may become features
    named: bool  # they were asked for, so they are not screened
    forced: list[int]  # named in --categorical
    ids: list[int]  # the id column, or those that may be it
    truth: int | None
    skipped: dict[int, str]

    @property
    def request(self) -> Request:
        texts = [at for at, kind in self.kinds.items() if kind == "text"] + self.ids
        texts += [] if self.truth is None else [self.truth]
        numbers = tuple(at for at, kind in self.kinds.items() if kind == "number")
        return Request(numbers, tuple(sorted(set(texts))))

    @property
    def watched(self) -> list[int]:
        """The places, among the numbers, of those that could turn out to count the rows."""
        columns = self.table.columns
        return [
            place
            for place, at in enumerate(self.request.numbers)
            if at == 0 or screening.is_counter_name(columns[at].name)
        ]


@dataclass
class Roles:
    skipped: dict[int, str]
    numeric: list[int] = field(default_factory=list)
    usable: list[int] = field(default_factory=list)  # categorical, whether they count or not
    categorical: list[int] = field(default_factory=list)
    id: int | None = None


def is_index(table: Table, at: int) -> bool:
    column = table.columns[at]
    leading = column.unnamed and table.header and (at == 0 or not table.layout)
    return column.index or leading or screening.is_index_name(column.name)


def plan_columns(table: Table, options: ColumnOptions, truth_column: str | None) -> Plan:
    every = range(len(table.columns))
    chosen = table.select(options.columns, "--columns")
    ignored = table.select(options.ignore, "--ignore")
    forced = table.select(
        [options.categorical] * (options.categorical not in _CHOICES), "--categorical"
    )
    truth = table.find(truth_column, "--truth") if truth_column else None
    ids = [table.find(options.id, "--id")] if options.id else []
    if clash := set(forced) & set(ignored):
        name = quoted(table.columns[min(clash)].name)
        raise UsageError(f"column {name} is in both --categorical and --ignore.")

    # A glob or a range that happens to cover the truth or the id does not ask for it.
    spelt = {at for text in options.columns for name in text.split(",") for at in table.named(name)}
    skipped = {at: "id" for at in ids if at not in spelt}
    skipped |= {truth: "truth"} if truth is not None and truth not in spelt else {}
    kinds = {}
    for at in dict.fromkeys([*(chosen or every), *forced]):
        kind = "text" if at in forced else table.columns[at].kind
        if at in skipped:
            continue
        if at in ignored:
            skipped[at] = "--ignore"
        elif chosen and kind == "other":
            raise InputError(
                f"column {quoted(table.columns[at].name)} holds neither numbers nor text."
            )
        elif chosen or at in forced:
            kinds[at] = "number" if kind == "date" else kind
        elif is_index(table, at):
            skipped[at] = "index"
        elif kind in ("date", "other"):
            skipped[at] = "date" if kind == "date" else "neither numbers nor text"
        else:
            kinds[at] = kind
    if not ids:
        likely = (
            at
            for at in every
            if is_index(table, at) or screening.is_id_name(table.columns[at].name)
        )
        ids = [at for at in likely if at != truth and at not in ignored and at not in chosen][:3]
    return Plan(table, options, kinds, bool(chosen), forced, ids, truth, skipped)


def corrected_kinds(
    plan: Plan, whole: Survey, faults: dict[int, Fault], numbers: Matrix, texts: dict[int, Coded]
) -> dict[int, str]:
    """The columns that the whole table shows to be of another kind than its first rows did."""
    kinds = {}
    for place, at in enumerate(plan.request.numbers):
        fault, values = faults.get(at), numbers[:, place]
        wordy = fault and cells.is_word(fault.text) and plan.table.columns[at].kind != "date"
        if fault and wordy and fault.count > whole.rows - whole.absent[place]:
            kinds[at] = "text"
        elif plan.options.categorical == "all" and not fault:
            levels = np.unique(values[values == values])
            if len(levels) <= _CODE_LEVELS and not (levels % 1).any():
                dated = screening.words(plan.table.columns[at].name)[-1] == "year"
                kinds |= {} if dated else {at: "text"}
    for at, column in texts.items():
        if plan.kinds.get(at) == "text" and at not in plan.forced and column.levels:
            probes = column.codes[:: 1 + len(column.codes) // 300]
            seen = [column.levels[code] for code in probes if code >= 0]
            kinds |= {at: "number"} if seen and cells.mostly_numbers(seen) else {}
    return kinds


def assign_roles(
    plan: Plan, whole: Survey, faults: dict[int, Fault], numbers: Matrix, texts: dict[int, Coded]
) -> Roles:
    """`numbers` and `texts` are a sample of the rows; `whole` and `faults` cover them all."""
    columns, options, roles = plan.table.columns, plan.options, Roles(dict(plan.skipped))
    by_column = numbers[:: 1 + len(numbers) // 4000].T
    for place, at in enumerate(plan.request.numbers):
        name, values = columns[at].name, by_column[place]
        known = screening.Numbers(
            values[values == values],
            whole.rows,
            whole.low[place],
            whole.high[place],
            whole.unit_steps[place],
        )
        reason = None if plan.named else screening.why_not_numeric(name, known, at == 0)
        if (
            at in faults
            and (reason in (None, "empty", "constant"))
            and not (reason and at in plan.ids)
        ):
            raise InputError(
                f"{faults[at].message(name)}\nMend the cell, or leave the column out with "
                f"--ignore {shell_word(name)}."
            )
        if reason:
            roles.skipped[at] = reason
        else:
            roles.numeric.append(at)
    for at in (at for at, kind in plan.kinds.items() if kind == "text"):
        name, asked = columns[at].name, plan.named or at in plan.forced
        if asked and len(texts[at].levels) > MOST_NAMED_LEVELS:
            raise InputError(
                f"column {quoted(name)} has over {MOST_NAMED_LEVELS:,} different values, too many "
                f"for a category. Leave it out with --ignore {shell_word(name)}."
            )
        reason = (
            None if asked else screening.why_not_category(name, texts[at].levels, texts[at].codes)
        )
        if reason:
            roles.skipped[at] = reason
        else:
            roles.usable.append(at)

    counting = plan.named or screening.categories_count(len(roles.numeric), len(roles.usable))
    if options.categorical == "all" or (options.categorical == "auto" and counting):
        roles.categorical = roles.usable
    elif plan.forced:
        roles.categorical = roles.usable if plan.named else plan.forced
    roles.skipped |= {at: "text" for at in roles.usable if at not in roles.categorical}
    unique = [
        at for at in plan.ids if len(texts[at].levels) == len(numbers) and at not in roles.numeric
    ]
    roles.id = next(iter(plan.ids if options.id else unique), None)
    if not roles.numeric and not roles.categorical:
        reasons = listed(f"{columns[at].name}: {why}" for at, why in sorted(roles.skipped.items()))
        raise InputError(
            f"{plan.table.name} has no numeric column or category to cluster on ({reasons}). "
            "Name some with --columns, or check --delimiter and --input-kind."
        )
    return roles


def shell_word(name: str) -> str:
    import shlex

    return shlex.quote(name)
