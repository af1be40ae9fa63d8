"""Telling an edge list from a table, when --input-kind does not say."""

import re
from collections.abc import Sequence

import numpy as np

from spectral_cli.arrays import Array, Labels
from spectral_cli.errors import InputError, listed
from spectral_cli.io import edge_columns, pairs, triangles
from spectral_cli.io.blocks import Request
from spectral_cli.io.edge_columns import measure, words
from spectral_cli.io.edges import open_pairs
from spectral_cli.io.source import Source
from spectral_cli.io.table import Table, open_table
from spectral_cli.options import ColumnOptions, Options

TABLE_ONLY = {"id", "categorical", "scale", "missing", "metric", "transform", "transpose"}
_NARROW = 3  # columns: two ends and a weight
_MOST_NUMBER_COLUMNS = 5  # with more, whole numbers in the first two are measurements
_MANY_NAMES = 12  # more than the answers to a question in a survey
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
    except InputError as error:  # an edge list has rules of its own for its first lines
        try:
            table = open_pairs(sources, file)
        except InputError:
            raise error from None
        if _is_edge_list(table, options):
            return None
        raise
    return None if _is_edge_list(table, options) else table


def _is_edge_list(table: Table, options: Options) -> bool:
    whole = edge_columns.usable_columns(table, ColumnOptions())
    if {table.columns[at].name.casefold() for at in whole[:2]} == {"source", "target"}:
        return True
    usable = edge_columns.usable_columns(table, options.table)
    if len(usable) < 2 or options.given & TABLE_ONLY:
        return False
    named = edge_columns.named_ends(table, usable)
    unmeasured = [at for at in usable[:_NARROW] if not measure(table.columns[at].name)]
    ends = named or tuple(unmeasured[:2] if len(unmeasured) > 1 else usable[:2])
    first, second = (table.columns[at] for at in ends)
    rest = [table.columns[at].name for at in usable if at not in ends]
    only_weights = all(measure(name) for name in rest)
    if (first.name.casefold(), second.name.casefold()) == ("source", "target") and only_weights:
        return True
    narrow = sum(not _TIME_WORDS.intersection(words(name)) for name in rest) <= _NARROW - 2
    both = f"{first.name} and {second.name}"
    if first.kind == second.kind == "text":
        sign = _sign_in_words(table, ends, usable, narrow)
        if sign == "edges" and only_weights:
            return True
    elif _COORDINATE.fullmatch(first.name) and _COORDINATE.fullmatch(second.name):
        sign = None
    elif first.kind == second.kind == "number" and (named or len(usable) <= _MOST_NUMBER_COLUMNS):
        ids = all(words(column.name)[-1:] == ["id"] for column in (first, second))
        sign = _sign_in_numbers(table, ends, narrow and bool(named), narrow and ids)
    else:
        sign = None
    if sign == "edges":
        reason = f"{both} draw on the same names"
    elif sign == "bipartite":
        raise InputError(
            f"{table.name} could be a list of pairs, as {both} both repeat their names. Say what "
            "it is with --input-kind bipartite (two kinds of things), edges (one kind) or table."
        )
    elif named and narrow and first.kind == "text":
        reason = f"its columns are {listed(table.columns[at].name for at in usable)}"
    else:
        return False
    distances = ", --input-kind distances" if rest else ""
    raise InputError(
        f"{table.name} could be an edge list, as {reason}. "
        f"Say which it is with --input-kind edges{distances} or --input-kind table."
    )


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


def _sign_in_numbers(table: Table, ends: tuple[int, ...], named: bool, ids: bool) -> str | None:
    block = pairs.first_block(table, Request(ends))
    if not block or not len(numbers := block.numbers[~np.isnan(block.numbers).any(axis=1)]):
        return None
    if (numbers % 1).any() or numbers.min() < 0 or numbers.max() >= 2**63:
        return None
    if named:
        return "edges"
    values, nodes = np.unique(numbers.astype(np.int64).ravel(), return_inverse=True)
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
    if plain_list or _avoids_itself(apart) or _shares_peaks(values, nodes[apart > 0]):
        return "edges"
    return "edges" if _closes_triangles(nodes) else None


# Adding 1 to a measurement hardly changes how often it coincides with others. Adding 1 to the
# number of a node makes it another node. Each test below compares a count with its shifted self.


def _avoids_itself(apart: Array) -> bool:
    """Whether pairs like 7,7 are far rarer than pairs like 7,8."""
    return _far_more(np.count_nonzero(apart == 1) / 2, 4.0 * np.count_nonzero(apart == 0))


def _shares_peaks(values: Array, nodes: Labels) -> bool:
    """Whether a number that is commoner than the next ones in one column is so in the other too."""
    peaks = []
    for end in nodes.T:
        counts = np.bincount(end, minlength=len(values))
        beside = np.maximum(np.r_[0, counts[:-1]], np.r_[counts[1:], 0])
        peaks.append(np.flatnonzero((counts > beside) & (values % 5 > 0)))  # people round to fives
    first, second = peaks
    same = len(np.intersect1d(first, second))
    # A peak is never next to a peak, so the shifts start at 2.
    return _far_more(same, np.mean([np.isin(first + by, second).sum() for by in (-3, -2, 2, 3)]))


def _closes_triangles(nodes: Labels) -> bool:
    """Whether two neighbours x and y of a node are a pair far more often than x and y ± 1 are."""
    size = int(nodes.max()) + 2
    pairs_both_ways = _distinct(np.vstack([nodes, nodes[:, ::-1]]))
    owners, neighbours = pairs_both_ways.T
    keys = owners * size + neighbours
    real = owners != neighbours
    wedge = (owners[:-1] == owners[1:]) & real[:-1] & real[1:]
    sought = np.unique((neighbours[:-1] * size + neighbours[1:])[wedge])
    below, closed, above = (
        np.count_nonzero(keys.take(keys.searchsorted(some), mode="clip") == some)
        for some in (sought - 1, sought, sought + 1)
    )
    return _far_more(float(closed), 1.5 * max(below, above))


def _far_more(count: float, usual: float) -> bool:
    """Beyond the chance of Poisson counts, whose square roots have a deviation of a half."""
    return bool(np.sqrt(count) - np.sqrt(usual) > 2)


def _distinct(nodes: Labels) -> Labels:
    """The distinct pairs, sorted."""
    size = int(nodes.max(initial=0)) + 1
    keys = np.sort(nodes[:, 0].astype(np.int64) * size + nodes[:, 1])
    return np.stack(np.divmod(keys[np.diff(keys, prepend=-size - 2) > 0], size), axis=1)
