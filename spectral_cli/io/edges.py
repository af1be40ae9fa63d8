"""Lists of pairs: edges, edges between two kinds of things, distances and correlations."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy import sparse

from spectral_cli.arrays import Array, Labels, Sparse, with_values
from spectral_cli.errors import InputError, counted, listed, quoted
from spectral_cli.io import arrow, edge_columns, network, pairs
from spectral_cli.io.edge_columns import EdgeColumns
from spectral_cli.io.edge_files import open_pairs
from spectral_cli.io.network import AS_DISTANCES, Network
from spectral_cli.io.pairs import Pairs
from spectral_cli.io.source import Source
from spectral_cli.io.sparse import smallest_types
from spectral_cli.io.table import Table
from spectral_cli.options import ColumnOptions, FileOptions


def read_list(
    sources: Sequence[Source], file: FileOptions, options: ColumnOptions, kind: str
) -> Network:
    table = open_pairs(sources, file)
    columns = edge_columns.choose_columns(table, options, kind)
    found = pairs.read_pairs(table, columns.ends, columns.value, kind, columns.braced)
    if len(columns.unused) > 3 and len(found.nodes) in (len(table.columns), len(table.columns) - 1):
        raise InputError(
            f"{table.name} has as many rows as columns, so it is a matrix and no list of pairs. "
            "Say what it holds with --input-kind affinity, distances or correlation."
        )
    if file.header is None and _header_is_an_edge(table, columns, found):
        return read_list(sources, dataclasses.replace(file, header=False), options, kind)
    if kind in AS_DISTANCES:
        given = _distances(found, table.name, kind)
    elif kind == "bipartite":
        given = _bipartite(found, table, columns)
    else:
        given = _edges(found, table, columns)
    notes, warnings = given.notes, given.warnings
    if columns.unused:
        hint = "; to take one as the weight, name three with --columns" * (columns.value is None)
        unused = f"columns not used: {listed(columns.unused)}{hint}"
        notes, warnings = [unused, *notes], [f"{unused}.", *warnings]
    description = given.description
    if columns.value is not None and kind not in AS_DISTANCES:
        description = f"{description} weighted by {table.columns[columns.value].name}"
    description = f"{description}, {table.description}"
    return dataclasses.replace(given, description=description, notes=notes, warnings=warnings)


def _header_is_an_edge(table: Table, columns: EdgeColumns, found: Pairs) -> bool:
    """Above names, a header can be told from an edge only by whether its words come again."""
    import pyarrow.compute as pc

    if not table.layout or not table.header or any(c.kind == "number" for c in table.columns):
        return False
    heading = [table.columns[at].name for at in columns.ends]
    if edge_columns.ends_among(heading, numbered=False):
        return False
    return bool(pc.any(pc.is_in(found.names, arrow.from_strings(heading))).as_py())


def _weights(found: Pairs, name: str) -> Array:
    if found.values is None:
        return np.ones(len(found.nodes), np.float32)
    if (absent := np.isnan(found.values) & found.linked).any():
        row = int(absent.argmax())
        ends = " and ".join(quoted(found.names[int(at)].as_py()) for at in found.nodes[row])
        raise InputError(f"{name}: edge {row + 1:,}, between {ends}, has no weight.")
    return network.without_negatives(found.values, name, "edges")


def _summed(values: Array, nodes: Labels, kept: Array, count: int) -> Sparse:
    """The kept pairs as a matrix, with the values of a repeated pair added up."""
    every = slice(None) if kept.all() else kept
    return sparse.csr_array((values[every], (nodes[:, 0][every], nodes[:, 1][every])), (count,) * 2)


def _notes(*counts: tuple[int, str, str]) -> list[str]:
    return [f"{counted(count, noun)} {fate}" for count, noun, fate in counts if count]


def _edges(found: Pairs, table: Table, columns: EdgeColumns) -> Network:
    values, linked = _weights(found, table.name), found.linked
    loops = linked & (found.nodes[:, 0] == found.nodes[:, 1])
    kept = linked & ~loops
    if found.values is not None and _lowest_on_loops(found, values, loops, kept):
        raise InputError(
            f"{table.name}: its values are lowest from a node to itself, so they are distances and "
            "not weights. Use --input-kind distances, or else drop the rows of a node with itself."
        )
    matrix = _summed(values, found.nodes, kept, len(found.names))
    repeats = np.count_nonzero(kept) - matrix.nnz
    if found.values is not None:
        matrix.eliminate_zeros()
    both = matrix + matrix.T
    opposed = matrix.nnz - both.nnz // 2
    if 2 * opposed == matrix.nnz:  # the list gives each undirected edge twice
        both.data /= 2
    named = "" if columns.value is None else table.columns[columns.value].name
    if named and edge_columns.measure(named) != "similarity":
        network.refuse_distances(both, table.name)
    notes = _notes(
        (repeats, "repeated edge", "summed"),
        (opposed, "opposite pair", "merged"),
        (int(np.count_nonzero(loops)), "self edge", "dropped"),
    )
    warnings = _two_kinds_warning(found, table, columns)
    return Network(smallest_types(both), found.names, "edge list", notes, warnings)


def _lowest_on_loops(found: Pairs, values: Array, loops: Array, others: Array) -> bool:
    """Whether most nodes have a value to themselves, and it is below their other values."""
    if 2 * np.count_nonzero(loops) < len(found.names):
        return False
    own = np.full(len(found.names), np.nan)
    own[found.nodes[loops, 0]] = values[loops]
    own, values = own[found.nodes[others, 0]], values[others]
    # Ties are left out: both a table of adjacency and one of E-values are full of zeros.
    lower, higher = np.count_nonzero(own < values), np.count_nonzero(own > values)
    return bool(lower > len(values) / 2 and lower > 50 * higher)


def _two_kinds_warning(found: Pairs, table: Table, columns: EdgeColumns) -> list[str]:
    """User 7 and film 7 would become one node. Names that are words seldom meet by chance."""
    first, second = (table.columns[at] for at in columns.ends)
    paired = table.header and edge_columns.are_paired(first.name, second.name)
    if paired or "text" in (first.kind, second.kind):
        return []
    fewer, more, shared = pairs.overlap(found.nodes)
    # With no header to go by: two numberings of unequal length, one inside the other.
    if not shared or not (table.header or shared == fewer < 0.9 * more):
        return []
    return [
        f"{first.name} and {second.name} have {counted(shared, 'number')} in common, each taken "
        "as one node. If they number things of two kinds, use --input-kind bipartite."
    ]


def _bipartite(found: Pairs, table: Table, columns: EdgeColumns) -> Network:
    values, linked = _weights(found, table.name), found.linked
    nodes, names, sides = np.empty_like(found.nodes), [], dict[str, int]()
    for side, at in enumerate(columns.ends):
        end = found.nodes[:, side]
        coded = arrow.from_numpy(end, end < 0).dictionary_encode()
        nodes[:, side] = arrow.to_numpy(coded.indices, null=0) + sum(sides.values())
        names.append(found.names.take(coded.dictionary))
        sides[table.columns[at].name] = len(coded.dictionary)
    if len(columns.unused) > 1 and len(found.nodes) == len(names[0]):
        raise InputError(
            f"{table.name} has one row for each {table.columns[columns.ends[0]].name}, so it is a "
            "table and no list of pairs. Leave out --input-kind, or name the pair with --columns."
        )
    matrix = _summed(values, nodes, linked, sum(sides.values()))
    notes = _notes((np.count_nonzero(linked) - matrix.nnz, "repeated edge", "summed"))
    both = smallest_types(matrix + matrix.T)
    return Network(both, pa.concat_arrays(names), "bipartite list", notes, sides=sides)


def _distances(found: Pairs, name: str, kind: str) -> Network:
    assert found.values is not None
    count, (tails, heads) = len(found.names), found.nodes.T
    known = found.linked & ~np.isnan(found.values)
    if kind == "correlation":
        values = network.correlation_distances(found.values, name)
    else:
        values = network.without_negatives(found.values, name, kind)
        network.require_zero(values[known & (tails == heads)], values, name)
    known &= tails != heads
    # A sum of matrices would drop the distances of zero, so both directions go in together.
    nodes, values = (
        np.vstack([found.nodes[known], found.nodes[known, ::-1]]),
        np.tile(values[known], 2),
    )
    every = np.ones(len(nodes), bool)
    totals, times = (_summed(some, nodes, every, count) for some in (values, np.ones(len(nodes))))
    matrix = with_values(totals, totals.data / times.data)
    notes = _notes(((len(nodes) - matrix.nnz) // 2, "repeated pair", "averaged"))
    if 2 * matrix.nnz > count**2:  # no smaller than a dense one, and slower
        places, matrix = matrix.tocoo(), np.full((count, count), np.inf)
        matrix[places.row, places.col] = places.data
        np.fill_diagonal(matrix, 0)
    noun = "correlations" if kind == "correlation" else kind
    return Network(matrix, found.names, f"{noun} of pairs", notes)
