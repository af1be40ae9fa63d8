"""Two columns of node names, read as pairs of numbers from 0 in the order of first mention."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from spectral_cli.arrays import Array, Labels
from spectral_cli.errors import InputError
from spectral_cli.io import arrow, network
from spectral_cli.io.blocks import Block, Fault, Request, Texts, as_text, assemble
from spectral_cli.io.scan import Scan
from spectral_cli.io.table import Table

_LOOKUP_BATCH = 1 << 15  # mentions that stay in the cache
_MOST_DIGITS = 18  # of a whole number that surely fits 64 bits
_LEAST_OF_LENGTH = np.r_[0, 0, 10 ** np.arange(1, _MOST_DIGITS)]


@dataclass(frozen=True)
class Pairs:
    nodes: Labels  # rows × 2; -1 for an empty cell
    names: Texts
    values: Array | None = None  # NaN where missing, or for an infinite distance

    @property
    def linked(self) -> Array:
        """Which rows have both ends. One end alone lists a node that has no edge."""
        return (self.nodes[:, 0] >= 0) & (self.nodes[:, 1] >= 0)


def read_pairs(
    table: Table, ends: tuple[int, int], value: int | None, kind: str, braced: bool = False
) -> Pairs:
    """`braced` values are cut from a dictionary, as the 1.5} of {'weight': 1.5} is."""
    if braced:
        assert value is not None
        column = np.concatenate(list(_scan(table, Request(texts=(value,)), _unbraced)))
        return replace(read_pairs(table, ends, None, kind), values=column)
    numbers = () if value is None else (value,)
    mentions = _stored_integers(table, ends)
    request = Request(numbers, () if mentions else ends)
    values, faults = [], []
    if numbers or not mentions:
        for some, column, found in _scan(table, request, functools.partial(_piece, request)):
            mentions += some
            values.append(column)
            faults.append(found)
    if not sum(map(len, mentions)):
        raise InputError(f"{table.name} has no rows.")
    network.refuse_faults(table, faults, kind)
    weights = np.concatenate(values, dtype=np.float64)[:, 0] if numbers else None
    return Pairs(*_numbered(mentions), weights)


def first_block(table: Table, request: Request) -> Block | None:
    """Read on this thread, so that no later block is begun."""
    loaders = itertools.chain.from_iterable(part.loaders(request) for part in table.parts)
    return next((block for load in loaders if len((block := load()).numbers)), None)


def pairs_of(first: Texts, second: Texts) -> Pairs:
    return Pairs(*_numbered([_mentions(first, second)]))


def overlap(nodes: Labels) -> tuple[int, int, int]:
    """How many names the column with fewer has, the column with more, and both."""
    seen = np.zeros((2, int(nodes.max(initial=0)) + 2), bool)
    seen[0, nodes[:, 0]] = seen[1, nodes[:, 1]] = True
    first, second = seen[:, :-1]  # the last place is that of an empty cell
    fewer, more = sorted((int(first.sum()), int(second.sum())))
    return fewer, more, int((first & second).sum())


def _scan(table: Table, request: Request, function: Any) -> Iterator[Any]:
    return Scan(table.parts, request).once(lambda block, _: function(block))


def _piece(request: Request, block: Block) -> tuple[list[Any], Array, dict[int, Fault]]:
    texts = [block.texts[at] for at in request.texts]
    return [_mentions(*texts)] if texts else [], block.numbers, block.faults


def _unbraced(block: Block) -> Array:
    """NaN for anything but a finite number."""
    import pyarrow.compute as pc

    (column,) = (pc.utf8_rtrim(texts, ",}") for texts in block.texts.values())
    return assemble(len(column), {0: column}, {}, lambda _: str).numbers[:, 0]


def _stored_integers(table: Table, ends: tuple[int, int]) -> list[Any]:
    """The mentions in a typed file's integer columns, which need not go through text."""
    if table.layout or any(table.columns[at].kind != "number" for at in ends):
        return []

    def whole(block: Block) -> Any:
        if not np.can_cast(block.numbers.dtype, np.int64):
            return None
        return arrow.from_numpy(np.ascontiguousarray(block.numbers, np.int64).ravel())

    mentions = []
    for some in _scan(table, Request(ends), whole):
        if some is None:
            return []
        mentions.append(some)
    return mentions


def _mentions(first: Texts, second: Texts) -> Any:
    """Both ends of each row in turn; as integers if possible, which take less time and memory."""
    tails, heads = _plain_numbers(first), _plain_numbers(second)
    if tails is not None and heads is not None:
        return arrow.from_numpy(np.stack([tails, heads], axis=1).ravel())
    in_turn = np.arange(2 * len(first), dtype=np.int32).reshape(2, -1).T.ravel()
    both = arrow.take(pa.concat_arrays([first, second]), in_turn)
    return both.fill_null(arrow.scalar("")) if both.null_count else both


def _plain_numbers(names: Texts) -> Array | None:
    """The names as numbers, if that is all they are: 007 is not 7."""
    if names.null_count or not len(names):
        return None
    offsets = np.frombuffer(names.buffers()[1], np.int32)[names.offset :][: len(names) + 1]
    lengths = np.diff(offsets)
    if lengths.min() < 1 or lengths.max() > _MOST_DIGITS:
        return None
    characters = np.frombuffer(names.buffers()[2], np.uint8)[offsets[0] : offsets[-1]]
    if characters.min() < ord("0") or characters.max() > ord("9"):
        return None
    numbers = arrow.to_numpy(names.cast(pa.int64()))
    return numbers if (numbers >= _LEAST_OF_LENGTH.take(lengths)).all() else None


def _numbered(mentions: list[Any]) -> tuple[Labels, Texts]:
    """Each mention's node, in pairs, and the nodes' names. Empties the list, to free memory."""
    whole = all(some.type == pa.int64() for some in mentions)
    if whole and (span := _short_span(mentions)):
        return _looked_up(mentions, span)
    column = pa.chunked_array(mentions if whole else map(as_text, mentions))
    mentions.clear()
    column = column.dictionary_encode()
    names = as_text(column.chunks[-1].dictionary)
    nodes = np.concatenate([arrow.to_numpy(chunk.indices) for chunk in column.chunks])
    if not whole and (tidy := _tidied(names)) is not names:
        merged = tidy.dictionary_encode()
        nodes, names = arrow.to_numpy(merged.indices, null=-1).take(nodes), merged.dictionary
    return nodes.reshape(-1, 2), names


def _short_span(mentions: list[Any]) -> int:
    """The length of a table with a place for every number, or 0 if it would be too long."""
    numbers = [arrow.to_numpy(some) for some in mentions if len(some)]
    if not numbers or min(some.min() for some in numbers) < 0:
        return 0
    span = int(max(some.max() for some in numbers)) + 1
    return span if span <= 2 * sum(map(len, numbers)) else 0


def _looked_up(mentions: list[Any], span: int) -> tuple[Labels, Texts]:
    """Three times faster than hashing every mention: only those of new nodes are hashed."""
    node_of, nodes = np.full(span, -1, np.int32), np.empty(sum(map(len, mentions)), np.int32)
    names, count, done = [], 0, 0
    while mentions:
        numbers = arrow.to_numpy(mentions.pop(0))
        for some in np.array_split(numbers, len(numbers) // _LOOKUP_BATCH + 1):
            known = nodes[done : (done := done + len(some))]
            new = np.flatnonzero(node_of.take(some, out=known, mode="clip") < 0)
            fresh = arrow.from_numpy(some[new]).dictionary_encode()
            known[new] = node_of[some[new]] = count + arrow.to_numpy(fresh.indices)
            names.append(fresh.dictionary)
            count += len(fresh.dictionary)
    return nodes.reshape(-1, 2), as_text(pa.concat_arrays(names))


def _tidied(names: Texts) -> Texts:
    """The names without padding, and null for an empty one; the same object if none changes."""
    import pyarrow.compute as pc

    tidy = pc.utf8_trim_whitespace(names)
    # pandas writes a column of whole numbers that has a gap as 1.0, 2.0, ...
    decimals = pc.ends_with(tidy, ".0")
    if (
        pc.any(decimals).as_py()
        and pc.all(pc.match_substring_regex(tidy, r"^(\d+(\.0)?)?$")).as_py()
    ):
        tidy = pc.replace_substring(tidy, ".0", "")
    empty = pc.equal(tidy, arrow.scalar(""))
    if pc.any(empty).as_py():
        return pc.if_else(empty, pa.nulls(len(tidy), pa.string()), tidy)
    return names if tidy.equals(names) else tidy
