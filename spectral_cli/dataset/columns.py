"""The role of each column of a table: feature, id, truth or none."""

import dataclasses
import shlex
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from spectral_cli.arrays import Array, Matrix
from spectral_cli.dataset import screening
from spectral_cli.dataset.survey import Survey
from spectral_cli.dataset.transforms import find_coordinates
from spectral_cli.errors import InputError, UsageError, listed, quoted
from spectral_cli.io import cells
from spectral_cli.io.blocks import Column, Fault, Request, mend_or_ignore
from spectral_cli.io.labels import Coded
from spectral_cli.io.table import Table
from spectral_cli.options import ColumnOptions, Options

MOST_NAMED_LEVELS = 1000
_CODE_LEVELS = 12  # under --categorical all, whole numbers with no more values are codes
_CHOICES = ("auto", "all", "none")
BESIDE_VECTORS, BESIDE_MATRIX = "beside the vectors", "beside the matrix"
# In a very wide table, ids and labels stand near an edge; further in, "year" is a word or a gene.
_EDGE_COLUMNS = 200
_SCREENED_ROWS = 4000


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
    block: bool = False  # the numbers are one vector or matrix, whose names mean nothing
    places: bool = False  # the numbers are a latitude and a longitude

    @cached_property
    def screened(self) -> list[int]:
        """The places, among the numbers, of those that may be something other than features."""
        count = 0 if self.named or self.block else len(self.request.numbers)
        return sorted({*range(count)[:_EDGE_COLUMNS], *range(count)[-_EDGE_COLUMNS:]})

    @cached_property
    def request(self) -> Request:
        texts = [at for at, kind in self.kinds.items() if kind == "text"] + self.ids
        texts += [] if self.truth is None else [self.truth]
        numbers = tuple(at for at, kind in self.kinds.items() if kind == "number")
        return Request(numbers, tuple(sorted(set(texts))))

    @property
    def watched(self) -> list[int]:
        """The places, among the numbers, of those that could turn out to count the rows."""
        columns, numbers = self.table.columns, self.request.numbers
        return [
            place
            for place in self.screened
            if numbers[place] == 0 or screening.is_counter_name(columns[numbers[place]].name)
        ]


@dataclass
class Roles:
    skipped: dict[int, str]
    numeric: list[int] = field(default_factory=list)
    usable: list[int] = field(default_factory=list)  # categorical, whether they count or not
    categorical: list[int] = field(default_factory=list)
    id: int | None = None


class NothingToCluster(InputError):
    """A table without features can still be described, by labels from elsewhere."""

    def __init__(self, message: str, table: Table, roles: Roles) -> None:
        super().__init__(message)
        self.table, self.roles = table, roles


def is_index(table: Table, at: int) -> bool:
    column = table.columns[at]
    leading = column.unnamed and table.header and (at == 0 or not table.layout)
    return column.index or leading or screening.is_index_name(column.name)


def plan_columns(
    table: Table, settings: Options, truth_column: str | None, matrix: Collection[int] | None
) -> Plan:
    options, every = settings.table, range(len(table.columns))
    edges = sorted({*every[:_EDGE_COLUMNS], *every[-_EDGE_COLUMNS:]})
    chosen = table.select(options.columns, "--columns")
    ignored = set(table.select(options.ignore, "--ignore"))
    forced = table.select(
        [options.categorical] * (options.categorical not in _CHOICES), "--categorical"
    )
    truth = table.find(truth_column, "--truth") if truth_column else None
    ids = [table.find(options.id, "--id")] if options.id else []
    if clash := set(forced) & ignored:
        name = quoted(table.columns[min(clash)].name)
        raise UsageError(f"column {name} is in both --categorical and --ignore.")

    # A glob or a range that happens to cover the truth or the id does not ask for it.
    spelt = {at for text in options.columns for name in text.split(",") for at in table.named(name)}
    skipped = {at: "id" for at in ids if at not in spelt}
    skipped |= {truth: "truth"} if truth is not None and truth not in spelt else {}
    block = None if chosen else _only_vector(table, ignored) if matrix is None else matrix
    indexes = {at for at in edges if is_index(table, at)}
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
        elif block and at in block:
            kinds[at] = kind
        elif at in indexes:
            skipped[at] = "index"
        elif block and kind == "number":
            skipped[at] = BESIDE_VECTORS if matrix is None else BESIDE_MATRIX
        elif kind in ("date", "other"):
            skipped[at] = "date" if kind == "date" else "neither numbers nor text"
        else:
            kinds[at] = kind
    if not ids:
        likely = (
            at
            for at in edges
            if (at in indexes or _is_named_as_id(table.columns[at])) and at not in (block or ())
        )
        ids = [at for at in likely if at != truth and at not in ignored and at not in chosen][:3]
    places = settings.graph.metric == "haversine"
    return Plan(
        table, options, kinds, bool(chosen), forced, ids, truth, skipped, bool(block), places
    )


def _is_named_as_id(column: Column) -> bool:
    counter = column.kind == "text" and screening.is_counter_name(column.name)
    return counter or screening.is_id_name(column.name)


def _only_vector(table: Table, ignored: set[int]) -> set[int] | None:
    vectors = {name: set(found) for name, found in table.vectors.items() if set(found) - ignored}
    if len(vectors) > 1:
        raise InputError(
            f"{table.name} has several columns of vectors ({listed(map(quoted, vectors))}). "
            "Name those to cluster on with --columns."
        )
    return next(iter(vectors.values()), None)


def corrected(
    plan: Plan, whole: Survey, faults: dict[int, Fault], numbers: Matrix, texts: dict[int, Coded]
) -> Plan | None:
    """A new plan, if the rows show that the header and the first rows were misleading."""
    kinds = _corrected_kinds(plan, whole, faults, numbers, texts)
    unnamed = [] if plan.ids else _ids_by_value(plan, whole, numbers)
    # The output numbers the rows in any case, so a row counter is not worth a second reading.
    ids = [
        plan.request.numbers[place] for place in unnamed if whole.unit_steps[place] < whole.rows - 1
    ]
    if not kinds and not ids:
        return None
    return dataclasses.replace(plan, kinds=plan.kinds | kinds, ids=plan.ids or ids[:1])


def _ids_by_value(plan: Plan, whole: Survey, numbers: Matrix) -> list[int]:
    """The places, among the numbers, of whole-number ids."""
    screened = [place for place in plan.screened if whole.low[place] >= 0]
    first = 0 if plan.request.numbers[:1] == (0,) else None
    found = screening.whole_number_ids(numbers, screened, first)
    return found if len(found) < len(plan.kinds) else []


def _corrected_kinds(
    plan: Plan, whole: Survey, faults: dict[int, Fault], numbers: Matrix, texts: dict[int, Coded]
) -> dict[int, str]:
    """The columns that the whole table shows to be of another kind than its first rows did."""
    kinds = {}
    for place, at in enumerate(plan.request.numbers):
        if at not in faults and plan.options.categorical != "all":
            continue
        fault, values = faults.get(at), numbers[:, place]
        wordy = fault and cells.is_word(fault.text) and plan.table.columns[at].kind != "date"
        if fault and wordy and fault.count > whole.rows - whole.absent[place]:
            kinds[at] = "text"
        elif plan.options.categorical == "all" and not fault:
            levels = np.unique(values[values == values])
            if len(levels) <= _CODE_LEVELS and not (levels % 1).any():
                dated = cells.words(plan.table.columns[at].name)[-1] == "year"
                kinds |= {} if dated else {at: "text"}
    for at, column in {} if plan.block else texts.items():
        if plan.kinds.get(at) == "text" and at not in plan.forced and column.levels:
            probes = column.codes[:: 1 + len(column.codes) // 300]
            seen = [column.levels[code] for code in probes if code >= 0]
            kinds |= {at: "number"} if seen and cells.mostly_numbers(seen) else {}
    return kinds


def assign_roles(
    plan: Plan,
    whole: Survey,
    faults: dict[int, Fault],
    numbers: Matrix,
    texts: dict[int, Coded],
    empty: Array,
) -> Roles:
    """`numbers`, `texts` and `empty` are of a sample of rows; `whole` and `faults` cover all."""
    columns, options, roles = plan.table.columns, plan.options, Roles(dict(plan.skipped))
    reasons = _why_not_numeric(plan, whole, numbers)
    roles.skipped |= reasons
    roles.numeric = [at for at in plan.request.numbers if at not in reasons]
    if plan.places:
        every = {at: place for place, at in enumerate(plan.request.numbers)}
        # Along the equator, or a meridian, one of the two is constant.
        offered = [at for at in every if reasons.get(at, "constant") == "constant"]
        bounds = (bound[[every[at] for at in offered]] for bound in (whole.low, whole.high))
        pair = [
            offered[at] for at in find_coordinates([columns[at].name for at in offered], *bounds)
        ]
        roles.skipped |= dict.fromkeys(roles.numeric, "--metric haversine")
        roles.numeric, roles.skipped = (
            pair,
            {at: r for at, r in roles.skipped.items() if at not in pair},
        )
    for at, fault in faults.items():
        if at not in roles.skipped or (
            reasons.get(at) in ("empty", "constant") and at not in plan.ids
        ):
            raise faulty_cell(fault, columns[at].name)
    if empty.any():
        texts = {at: column.take(~empty) for at, column in texts.items()}
    for at in (at for at, kind in plan.kinds.items() if kind == "text"):
        name, asked = columns[at].name, plan.named or at in plan.forced
        if asked and len(texts[at].levels) > MOST_NAMED_LEVELS:
            raise InputError(
                f"column {quoted(name)} has over {MOST_NAMED_LEVELS:,} different values, too many "
                f"for a category. Leave it out with --ignore {shlex.quote(name)}."
            )
        reason = (
            None if asked else screening.why_not_category(name, texts[at].levels, texts[at].codes)
        )
        if reason:
            roles.skipped[at] = reason
        else:
            roles.usable.append(at)

    counting = screening.categories_count(len(roles.numeric), len(roles.usable)) and not plan.block
    if plan.places:
        roles.categorical = []
    elif options.categorical == "all" or (
        options.categorical == "auto" and (counting or plan.named)
    ):
        roles.categorical = roles.usable
    elif plan.forced:
        roles.categorical = roles.usable if plan.named else plan.forced
    roles.skipped |= {at: "text" for at in roles.usable if at not in roles.categorical}
    likely = [*plan.ids, *(at for at in texts if roles.skipped.get(at) == "id")]
    rows = np.count_nonzero(~empty)
    unique = [at for at in likely if len(texts[at].levels) == rows and at not in roles.numeric]
    roles.id = next(iter(plan.ids if options.id else unique), None)
    if not roles.numeric and not roles.categorical:
        why = listed(f"{columns[at].name}: {why}" for at, why in sorted(roles.skipped.items()))
        raise NothingToCluster(
            f"{plan.table.name} has no numeric column or category to cluster on ({why}). "
            "Name some with --columns, or check --delimiter and --input-kind.",
            plan.table,
            roles,
        )
    return roles


def _why_not_numeric(plan: Plan, whole: Survey, numbers: Matrix) -> dict[int, str]:
    """The numeric columns that are left out, by their position in the table."""
    if plan.named:
        return {}
    positions, some = plan.request.numbers, numbers[:: 1 + len(numbers) // _SCREENED_ROWS]
    reasons = dict.fromkeys(_ids_by_value(plan, whole, numbers), "id")
    for place in plan.screened:
        at, values = positions[place], some[:, place]
        known = screening.Numbers(
            values[values == values],
            whole.rows,
            whole.low[place],
            whole.high[place],
            whole.unit_steps[place],
        )
        if reason := screening.why_not_numeric(plan.table.columns[at].name, known, at == 0):
            reasons[place] = reason
    reasons |= dict.fromkeys(np.flatnonzero(np.isnan(whole.low)).tolist(), "empty")
    reasons |= dict.fromkeys(np.flatnonzero(whole.low == whole.high).tolist(), "constant")
    return {positions[place]: reason for place, reason in reasons.items()}


def faulty_cell(fault: Fault, name: str) -> InputError:
    return InputError(f"{fault.message(name)}\n{mend_or_ignore(name)}")
