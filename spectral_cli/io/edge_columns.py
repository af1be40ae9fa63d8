"""Which columns of a list of pairs are its ends and its weight."""

import functools
import itertools
import re
from dataclasses import dataclass

import numpy as np

from spectral_cli.errors import InputError, quoted
from spectral_cli.io import cells, pairs
from spectral_cli.io.blocks import Request
from spectral_cli.io.network import AS_DISTANCES
from spectral_cli.io.table import Table
from spectral_cli.options import ColumnOptions

_ROLES = [("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest")]
_NUMBERED_ROLES = [("1", "2"), ("0", "1"), ("a", "b"), ("i", "j"), ("u", "v"), ("x", "y")]
_NODE_WORDS = {"node", "vertex", "id"}
# A column's last word, or its whole name, says what it measures.
_SIMILARITY_WORDS = {
    "weight", "weights", "wt", "count", "counts", "strength", "similarity", "sim", "affinity",
    "score", "bitscore", "bits", "identity", "pident", "ani", "rating", "frequency", "freq",
    "correlation", "corr", "cor", "cosine", "jaccard",
}  # fmt: skip
_PLAIN_NAMES = {"w", "n", "r", "value"}
_DISTANCE = re.compile(
    r"\b(dist|dists|distances?|dissimilarity|divergence|cost|km|miles|rmsd|snps?|mismatch(es)?"
    r"|fst|fdr|padj|[epq] ?val(ue)?s?)\b"
)
NAMED_ENDS, _CANDIDATE_ENDS = 10, 5  # the first columns, where ends are sought by name and by value
_PEEKED_CELLS = 200


@dataclass(frozen=True)
class EdgeColumns:
    ends: tuple[int, int]
    value: int | None
    unused: list[str]
    braced: bool = False


@functools.cache
def words(name: str) -> list[str]:
    """Without a #, which in an edge list only marks the header as a comment."""
    return list(filter(str.isalnum, cells.words(name)))


def measure(name: str) -> str | None:
    """What a column's name says that it holds: a distance, a similarity, or just a value."""
    parts = words(name)
    if _DISTANCE.search(" ".join(parts)):
        return "distance"
    if parts and parts[-1] in _SIMILARITY_WORDS:
        return "similarity"
    return "value" if " ".join(parts) in _PLAIN_NAMES else None


def are_paired(first: str, second: str, roles: list[tuple[str, str]] | None = None) -> bool:
    """Whether two names differ only in their roles, as from_user and to_user do."""
    one, other = words(first), words(second)
    differences = [(a, b) for a, b in zip(one, other, strict=False) if a != b]
    known = roles or _ROLES + _NUMBERED_ROLES
    return len(one) == len(other) and len(differences) == 1 and differences[0] in known


def usable_columns(table: Table, options: ColumnOptions) -> list[int]:
    if options.columns:
        return table.select(options.columns, "--columns")
    ignored, named = set(table.select(options.ignore, "--ignore")), table.header
    return [
        at
        for at, column in enumerate(table.columns)
        if at not in ignored and not (named and (column.unnamed or column.name == "Unnamed: 0"))
    ]


def ends_among(names: list[str], numbered: bool = True) -> tuple[int, int] | None:
    """The two names that are called as the ends of an edge are, wherever they stand.

    `numbered` allows such as node1 and node2, which could also be the names of nodes.
    """
    for (tail, first), (head, second) in itertools.permutations(enumerate(names[:NAMED_ENDS]), 2):
        roles = None if numbered and _NODE_WORDS.intersection(words(first)) else _ROLES
        if are_paired(first, second, roles) and not measure(first):
            return tail, head
    return None


def named_ends(table: Table, usable: list[int]) -> tuple[int, int] | None:
    ends = ends_among([table.columns[at].name for at in usable[:NAMED_ENDS]])
    return ends and (usable[ends[0]], usable[ends[1]])


def choose_columns(table: Table, options: ColumnOptions, kind: str) -> EdgeColumns:
    usable = usable_columns(table, options)
    if options.columns:
        if len(usable) not in (2, 3):
            raise InputError("for a list of pairs, --columns names both ends and maybe a weight.")
        chosen = EdgeColumns((usable[0], usable[1]), usable[2] if usable[2:] else None, [])
    elif len(usable) < 2:
        raise InputError(f"{table.name}: a list of pairs needs two columns. Check --delimiter.")
    else:
        ends = named_ends(table, usable) or _ends_by_value(table, usable, kind)
        rest = [at for at in usable if at not in ends]
        value = _value_column(table, ends, rest, kind)
        chosen = EdgeColumns(ends, value, [table.columns[at].name for at in rest if at != value])
        if not table.header and rest:
            chosen = _networkx_columns(table, ends, rest) or chosen
    _check_value(table, chosen, kind, bool(options.columns))
    return chosen


def _ends_by_value(table: Table, usable: list[int], kind: str) -> tuple[int, int]:
    """The first two columns that could hold names, unless only another two share their names."""
    named = [at for at in usable[:_CANDIDATE_ENDS] if not measure(table.columns[at].name)]
    block = pairs.first_block(table, Request(texts=tuple(named))) if len(usable) > 2 else None
    if not block or len(named) < 2:
        return usable[0], usable[1]
    candidates = [at for at in named if _could_be_names(table, at)]
    choices = list(itertools.combinations(candidates, 2)) or [(named[0], named[1])]
    if kind == "bipartite" or len(choices) == 1:
        return choices[0]
    shares = []
    for first, second in choices:
        sample = pairs.pairs_of(block.texts[first], block.texts[second])
        shared = np.intersect1d(*sample.nodes[sample.linked].T)
        shares.append(len(shared) / max(len(sample.names), 1))
    # Small whole weights share values with node numbers too, so the first pair is preferred.
    return next(
        ends for ends, share in zip(choices, shares, strict=True) if share >= max(shares) / 10
    )


def _first_cells(table: Table, at: int) -> list[str]:
    block = pairs.first_block(table, Request(texts=(at,)))
    texts = block.texts[at][:_PEEKED_CELLS].to_pylist() if block else []
    return [text for text in texts if text and not cells.is_missing(text)]


def _could_be_names(table: Table, at: int) -> bool:
    if table.columns[at].kind != "number":
        return table.columns[at].kind == "text"
    seen = _first_cells(table, at)
    return bool(seen) and not any(re.search(r"[.,]\d*[1-9]|\de-", text) for text in seen)


def _value_column(table: Table, ends: tuple[int, int], rest: list[int], kind: str) -> int | None:
    numeric = [at for at in rest if table.columns[at].kind == "number"]
    if not table.header or all(table.columns[at].name.isdecimal() for at in rest):
        # Whole numbers before the ends are times or ids.
        after = [at for at in rest if at > max(ends)]
        found = after[:1] or [at for at in numeric if not _could_be_names(table, at)]
        return next((at for at in found if at in numeric), None)
    wanted = ["distance", "value"] if kind == "distances" else ["similarity", "value", "distance"]
    measures = {at: measure(table.columns[at].name) for at in rest}
    found = [at for at in rest if measures[at] in wanted]
    found.sort(
        key=lambda at: (wanted.index(measures[at] or ""), len(words(table.columns[at].name)))
    )
    if not found and kind in AS_DISTANCES and len(numeric) == 1:
        return numeric[0]
    return found[0] if found else None


def _networkx_columns(table: Table, ends: tuple[int, int], rest: list[int]) -> EdgeColumns | None:
    """networkx writes {} or {'weight': 1.5} after each edge, which spaces cut in two."""
    opening = _first_cells(table, rest[0])[:1] if table.columns[rest[0]].kind == "text" else []
    if opening == ["{'weight':"] and rest[1:]:
        return EdgeColumns(ends, rest[1], [table.columns[at].name for at in rest[2:]], True)
    return EdgeColumns(ends, None, []) if opening == ["{}"] else None


def _check_value(table: Table, chosen: EdgeColumns, kind: str, asked: bool) -> None:
    if chosen.value is None:
        if kind in AS_DISTANCES:
            raise InputError(
                f"{table.name} is not a square matrix, nor is it clear which column holds the "
                f"{kind} of pairs. Name both ends and then that column with --columns."
            )
        return
    name, ends = (
        table.columns[chosen.value].name,
        ",".join(table.columns[at].name for at in chosen.ends),
    )
    if kind != "distances" and measure(name) == "distance":
        raise InputError(
            f"{table.name}: in {quoted(name)}, smaller seems to mean more alike, so it is no "
            f"weight. Use --input-kind distances, or leave it out with --columns {ends}."
        )
    if (
        kind == "distances"
        and measure(name) == "similarity"
        and not asked
        and name.casefold() != "weight"
    ):
        raise InputError(
            f"{table.name}: in {quoted(name)}, larger seems to mean more alike, so it is no "
            f"distance. Use --input-kind edges, or insist with --columns {ends},{name}."
        )
