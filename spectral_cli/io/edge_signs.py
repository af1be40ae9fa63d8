"""Telling an edge list from a table, when --input-kind does not say."""

import functools
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spectral_cli.arrays import Array, Labels
from spectral_cli.errors import InputError
from spectral_cli.io import edge_columns, edge_files, pairs, triangles
from spectral_cli.io.blocks import Request
from spectral_cli.io.edge_columns import measure, words
from spectral_cli.io.source import Source
from spectral_cli.io.table import Table, open_table
from spectral_cli.options import ColumnOptions, FileOptions, Options

TABLE_ONLY = {"id", "categorical", "scale", "missing", "metric", "transform", "transpose"}
_ENDS = {"source", "target"}
_NARROW = 3  # columns: two ends and a weight
_MOST_NUMBER_COLUMNS = 5  # with more, whole numbers in the first two are measurements
_MANY_NAMES = 12  # more than the answers to a question in a survey
_MOST_WEDGES = 100_000  # pairs of a node's neighbours that are tried
_MARGIN = 1.1  # a long table makes smaller differences significant, whatever their cause
_MOST_FIVES = 0.3  # by chance, a fifth of the numbers are multiples of five
_LEAST_SHARED = 0.25  # of the names of one column, that the other has too
_COORDINATE = re.compile(r"x\d+|(?i:[xyz]|lat(itude)?|lon(g|gitude)?|lng)")
_TIME_WORDS = {"time", "timestamp", "date", "datetime", "ts"}


def open_unless_edges(sources: Sequence[Source], options: Options) -> Table | None:
    """The table, or None if it can only be an edge list. If it could be either, the run stops."""
    file, first = options.file, sources[0]
    if triangles.is_ragged(first, file, surely=True):
        raise InputError(
            f"{first.name} looks like a matrix in PHYLIP format, or one triangle of a matrix. "
            "Say what it holds with --input-kind distances, correlation or affinity."
        )
    try:
        table = open_table(sources, file)
    except InputError:
        if _is_edge_list(_as_pairs(sources, file), options):
            return None
        raise
    judged: Table | None = table
    if table.layout and 1 < len(table.columns) <= _MOST_NUMBER_COLUMNS:
        titled = edge_files.title_lines(first, file) > table.layout.lines_above
        judged = _as_pairs(sources, file) if titled else table
    return None if _is_edge_list(judged, options) else table


def _as_pairs(sources: Sequence[Source], file: FileOptions) -> Table | None:
    try:
        return edge_files.open_pairs(sources, file)
    except InputError:
        return None


def _is_edge_list(table: Table | None, options: Options) -> bool:
    if table is None:
        return False
    names = [column.name for column in table.columns]
    opening = edge_columns.usable_columns(table, ColumnOptions())[:2]
    if {names[at].casefold() for at in opening} == _ENDS:
        return True
    if options.given & TABLE_ONLY:
        return False
    usable = edge_columns.usable_columns(table, options.table)
    named = edge_columns.named_ends(table, usable)
    timed = any(_TIME_WORDS.intersection(words(names[at])) for at in usable[: _NARROW + 1])
    narrow = len(usable) <= _NARROW + timed
    # The ends are the first two columns; in a narrow table, maybe any two.
    unmeasured = [at for at in usable[:_NARROW] if not measure(names[at])]
    choices = itertools.combinations(unmeasured if narrow else unmeasured[:2], 2)
    signs = _Signs(table, usable, narrow)
    for ends in [named] if named else choices:
        rest = [names[at] for at in usable if at not in ends]
        plain, called_ends = all(map(measure, rest)), {names[at].casefold() for at in ends} == _ENDS
        if called_ends and plain:
            return True
        sign, first, second = signs.of(ends), *(names[at] for at in ends)
        if sign == "edges" and (called_ends or (plain and table.columns[ends[0]].kind == "text")):
            return True
        if sign == "edges" or (named and narrow and signs.hold_names(ends)):
            reason = "draw on the same names" if sign == "edges" else "may be the ends of edges"
            distances = ", --input-kind distances" if rest else ""
            raise InputError(
                f"{table.name} could be an edge list, as {first} and {second} {reason}. "
                f"Say which it is with --input-kind edges{distances} or --input-kind table."
            )
        if sign == "bipartite":
            raise InputError(
                f"{table.name} could be a list of pairs, as the names in {first} and in {second} "
                "repeat. Say which it is with --input-kind bipartite (two kinds of things), "
                "--input-kind edges (one kind) or --input-kind table."
            )
    return False


@dataclass(frozen=True)
class _Signs:
    """What the first rows say about two columns."""

    table: Table
    usable: list[int]
    narrow: bool

    def of(self, ends: tuple[int, ...]) -> str | None:
        """The kind of list that they seem to make: edges, bipartite or none."""
        first, second = (self.table.columns[at] for at in ends)
        if first.kind == second.kind == "text":
            return _sign_in_words(self.table, ends, self.usable, self.narrow)
        if _COORDINATE.fullmatch(first.name) and _COORDINATE.fullmatch(second.name):
            return None
        paired = edge_columns.ends_among([first.name, second.name])
        if (len(self.usable) > _MOST_NUMBER_COLUMNS and not paired) or not self.hold_names(ends):
            return None
        ids = self.narrow and all(words(c.name)[-1:] == ["id"] for c in (first, second))
        if first.kind != second.kind:
            return _sign_in_words(self.table, ends, self.usable, True) if ids else None
        numbers = np.column_stack([self._whole_numbers[at] for at in ends])
        numbers = numbers[~np.isnan(numbers).any(axis=1)].astype(np.int64)
        return _sign_in_numbers(numbers, ids and not paired) if len(numbers) else None

    def hold_names(self, ends: tuple[int, ...]) -> bool:
        kinds = {at: self.table.columns[at].kind for at in ends}
        return all(kind == "text" or at in self._whole_numbers for at, kind in kinds.items())

    @functools.cached_property
    def _whole_numbers(self) -> dict[int, Array]:
        """The first block of each column whose numbers could be those of nodes."""
        leading = self.usable[: edge_columns.NAMED_ENDS]
        numeric = tuple(at for at in leading if self.table.columns[at].kind == "number")
        block = pairs.first_block(self.table, Request(numeric))
        return {
            at: column
            for at, column in zip(numeric, block.numbers.T if block else [], strict=False)
            if not ((np.floor(column) < column) | (column < 0) | (column >= 2.0**63)).any()
        }


def _sign_in_words(
    table: Table, ends: tuple[int, ...], usable: list[int], narrow: bool
) -> str | None:
    third = [at for at in usable if at not in ends and table.columns[at].kind == "text"][:1]
    if not (block := pairs.first_block(table, Request(texts=(*ends, *third)))):
        return None
    first, second, *other = (block.texts[at] for at in (*ends, *third))
    sample = pairs.pairs_of(first, second)
    nodes = sample.nodes[sample.linked]
    (fewer, more, shared), rows = pairs.overlap(nodes), len(nodes)
    links = len(_distinct(nodes[nodes[:, 0] != nodes[:, 1]]))
    if more <= _MANY_NAMES and (not narrow or 2 * links <= rows):
        return None  # categories
    if shared >= max(_LEAST_SHARED * fewer, 1) or (narrow and shared > _MANY_NAMES):
        if other:  # such as the sites of an alignment, which all draw on one alphabet
            fewest, _, common = pairs.overlap(pairs.pairs_of(first, other[0]).nodes)
            if fewest > _MANY_NAMES / 2 and 2 * common > max(fewest, shared):
                return None
        return "edges" if 4 * links > len(sample.names) else None
    return "bipartite" if narrow and fewer > _MANY_NAMES and 2 * more < links else None


def _sign_in_numbers(numbers: Array, ids: bool) -> str | None:
    # People round to fives. Such numbers would look like the hubs of a network.
    if (fives := numbers % 5 == 0).mean() > _MOST_FIVES and not fives.any(axis=1).all():
        numbers = numbers[~fives.any(axis=1)]
    values, nodes = np.unique(numbers.ravel(), return_inverse=True)
    nodes = _distinct(nodes.reshape(-1, 2))
    fewer, more, shared = pairs.overlap(nodes)
    if ids and more < 0.9 * len(nodes):
        return "bipartite"
    if len(values) <= _MANY_NAMES or shared < _LEAST_SHARED * fewer:
        return None
    apart = np.abs(np.diff(values[nodes]))[:, 0]
    counts_nodes = values[-1] == values[0] + len(values) - 1
    plain_list = (
        (counts_nodes or shared > 0.8 * len(values))
        and apart.all()
        and len(nodes) == len(numbers) > more
    )
    if plain_list or _avoids_itself(apart) or _shares_peaks(nodes[apart > 0]):
        return "edges"
    return "edges" if _closes_triangles(nodes) else None


# Adding 1 to a measurement hardly changes how often it coincides with others. Adding 1 to the
# number of a node makes it another node. Each test below compares a count with its shifted self.


def _avoids_itself(apart: Array) -> bool:
    """Whether pairs like 7,7 are far rarer than pairs like 7,8."""
    return _far_more(np.count_nonzero(apart == 1) / 2, 2.0 * np.count_nonzero(apart == 0))


def _shares_peaks(nodes: Labels) -> bool:
    """Whether a number that is commoner than the next ones in one column is so in the other too."""
    peaks = []
    for end in nodes.T:
        counts = np.bincount(end, minlength=nodes.max(initial=0) + 1)
        beside = np.maximum(np.r_[0, counts[:-1]], np.r_[counts[1:], 0])
        peaks.append(np.flatnonzero(counts > beside))
    first, second = peaks
    # A peak is never next to a peak, so the shifts start at 2.
    same, *shifted = (np.isin(first + by, second).sum() for by in (0, -3, -2, 2, 3))
    return _far_more(same, _MARGIN * sum(shifted) / len(shifted))


def _closes_triangles(nodes: Labels) -> bool:
    """Whether two neighbours x and y of a node are a pair far more often than x and y ± 1 are."""
    size = int(nodes.max()) + 2
    both_ways = _distinct(np.vstack([nodes, nodes[:, ::-1]]))
    keys = both_ways @ [size, 1]
    owners, neighbours = both_ways[both_ways[:, 0] != both_ways[:, 1]].T
    lags = range(1, min(_MOST_WEDGES // max(len(owners), 1), _MANY_NAMES) + 2)
    wedges = [
        (neighbours[:-by] * size + neighbours[by:])[owners[:-by] == owners[by:]] for by in lags
    ]
    sought = np.sort(np.concatenate(wedges))
    sought = sought[np.diff(sought, prepend=-1) > 0]
    below, closed, above = (
        np.count_nonzero(keys.take(keys.searchsorted(some), mode="clip") == some)
        for some in (sought - 1, sought, sought + 1)
    )
    return _far_more(float(closed), _MARGIN * max(below, above))


def _far_more(count: float, usual: float) -> bool:
    """Beyond the chance of Poisson counts, whose square roots have a deviation of a half."""
    return bool(np.sqrt(count) - np.sqrt(usual) > 2)


def _distinct(nodes: Labels) -> Labels:
    """The distinct pairs, sorted."""
    size = int(nodes.max(initial=0)) + 1
    keys = np.sort(nodes[:, 0].astype(np.int64) * size + nodes[:, 1])
    return np.stack(np.divmod(keys[np.diff(keys, prepend=-size - 2) > 0], size), axis=1)
