"""Square matrices of affinities, distances or correlations, dense or sparse."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy import sparse

from spectral_cli.arrays import Matrix, Sparse, with_values
from spectral_cli.errors import InputError, quoted
from spectral_cli.io import arrow, columnar, edge_columns, network, pairs, triangles
from spectral_cli.io.blocks import Request, Texts, folded
from spectral_cli.io.layout import AmbiguousHeader
from spectral_cli.io.network import AS_DISTANCES, Network
from spectral_cli.io.scan import Scan
from spectral_cli.io.source import Source
from spectral_cli.io.sparse import StoredMatrix, is_symmetric, smallest_types
from spectral_cli.io.table import Table, open_table
from spectral_cli.options import ColumnOptions, FileOptions

_NOUNS = {"affinity": "affinities", "correlation": "correlations", "distances": "distances"}
_MOST_PAIR_COLUMNS = 5  # a wider table of numbers is likelier a matrix with a row missing


def read_matrix(
    sources: Sequence[Source], file: FileOptions, options: ColumnOptions, kind: str
) -> Network | None:
    """None if the input is a list of pairs."""
    if options.columns:
        return None
    if len(sources) == 1 and triangles.is_ragged(sources[0], file):
        matrix, names, how = triangles.read_ragged(sources[0], file)
        return _dense(matrix, names and arrow.from_strings(names), sources[0].name, how, kind)
    table = _open_square(sources, file)
    if len(sources) == 1 and sources[0].format == "npy" and not options.ignore:
        array = columnar.StoredArray.at(sources[0], sources[0].open(), sources[0].size)
        if (square := _stored_square(array)) is not None:
            return _dense(square, None, table.name, table.description, kind)
    return _read_square(table, options, kind)


def _stored_square(array: columnar.StoredArray) -> Matrix | None:
    """A square array, or the one triangle that scipy's `pdist` gives."""
    length = array.shape[0]
    nodes = length if len(array.shape) == 2 else (1 + math.isqrt(1 + 8 * length)) // 2
    if array.shape not in ((nodes, nodes), (nodes * (nodes - 1) // 2,)) or not length:
        return None
    triangles.require_room(nodes, array.source.name)
    if len(array.shape) == 2:
        return array.whole().astype(np.float64, copy=False)
    matrix = np.full((nodes, nodes), np.nan)
    matrix[~np.tri(nodes, dtype=bool)] = array.whole()
    return matrix


def _open_square(sources: Sequence[Source], file: FileOptions) -> Table:
    try:
        return open_table(sources, file)
    except AmbiguousHeader:  # the shape settles it
        table = open_table(sources, dataclasses.replace(file, header=False))
        rows = sum(Scan(table.parts, Request()).once(lambda block, _: len(block.numbers)))
        if rows == len(table.columns) and table.columns[0].kind != "text":
            return table
        return open_table(sources, dataclasses.replace(file, header=True))


def _read_square(table: Table, options: ColumnOptions, kind: str) -> Network | None:
    ignored = table.select(options.ignore, "--ignore")
    usable = [at for at in range(len(table.columns)) if at not in ignored]
    if _is_list_of_pairs(table, usable):
        return None
    triangles.require_room(len(usable), table.name)
    worded = [at for at in usable if table.columns[at].kind == "text"]
    label = next((at for at in usable if table.columns[at].index), (worded or usable)[0])
    pieces = list(Scan(table.parts, Request(texts=(label,))).once(lambda b, _: b.texts[label]))
    if not (rows := sum(map(len, pieces))):
        raise InputError(f"{table.name} has no rows.")
    if len(usable) > rows + bool(worded) and _is_padding(table, usable[-1]):
        usable.pop()
    if len(usable) == rows + 1:
        usable.remove(label)
        names = pa.concat_arrays(pieces)
    elif len(usable) == rows and len(worded) != 1:
        names = (
            arrow.from_strings(table.columns[at].name for at in usable) if table.header else None
        )
    else:
        raise InputError(
            f"{table.name} has {rows:,} rows and {len(usable) - len(worded):,} columns of numbers, "
            "so it is not a square matrix, nor a list of pairs. Check --input-kind and --header."
        )
    if names is not None and table.header:
        rows_named = [folded(name or "") for name in names.to_pylist()]
        by_name = {folded(table.columns[at].name): at for at in usable}
        if sorted(by_name) == sorted(rows_named):  # the columns may be in another order
            usable = [by_name[name] for name in rows_named]
    blocks = list(Scan(table.parts, Request(tuple(usable))).once(lambda block, _: block))
    network.refuse_faults(table, [block.faults for block in blocks], kind)
    matrix = np.concatenate([block.numbers for block in blocks], dtype=np.float64)
    del blocks
    return _dense(matrix, names, table.name, table.description, kind)


def _is_padding(table: Table, at: int) -> bool:
    """Whether a column comes only of a delimiter at the end of each line."""
    block = table.columns[at].unnamed and pairs.first_block(table, Request((at,)))
    return bool(block and np.isnan(block.numbers).all())


def _is_list_of_pairs(table: Table, usable: list[int]) -> bool:
    """Whether there are two columns of names, or of whole numbers that share some values."""
    few = len(usable) <= _MOST_PAIR_COLUMNS
    worded = sum(table.columns[at].kind == "text" for at in usable) > 1
    if worded and few:
        return True
    numeric = tuple(at for at in usable if few and not (table.header and table.columns[at].unnamed))
    block = pairs.first_block(table, Request(numeric))
    if not block or len(block.numbers) in (len(usable), len(usable) - 1):
        return False
    if worded or edge_columns.named_ends(table, usable):
        return len(block.numbers) > len(usable)
    whole = [column for column in block.numbers.T if (np.floor(column) == column).all()]
    return len(numeric) > 2 and len(whole) > 1 and len(np.intersect1d(whole[0], whole[1])) > 0


def _dense(matrix: Matrix, names: Texts | None, name: str, how: str, kind: str) -> Network:
    """Checks the cells, in place. NaN is a cell that is not given."""
    if kind != "distances" and np.isinf(matrix).any():
        raise InputError(f"{_place(np.isinf(matrix), names, name)}: the cell is infinite.")
    matrix[matrix == np.inf] = np.nan
    if kind != "affinity":
        _clear_empty_triangle(matrix)
    if (absent := np.isnan(matrix)).any():
        matrix = np.where(absent, matrix.T, matrix)  # one triangle is enough
    description = f"{_NOUNS[kind]}, {how}"
    if kind == "affinity":
        np.fill_diagonal(matrix, np.nan_to_num(matrix.diagonal()))
        if np.isnan(matrix).any():
            raise InputError(f"{_place(np.isnan(matrix), names, name)}: the cell is missing.")
        matrix = network.without_negatives(matrix, name, kind)
        network.refuse_distances(matrix, name)
        return _affinities(sparse.csr_array(matrix), names, description)
    if kind == "correlation":
        network.refuse_distances(np.nan_to_num(matrix), name)
        matrix = network.correlation_distances(matrix, name)
    else:
        network.require_zero(matrix.diagonal(), matrix, name)
        np.fill_diagonal(matrix, 0)
        matrix = network.without_negatives(matrix, name, kind)
    np.fill_diagonal(matrix, 0)
    matrix = (matrix + matrix.T) / 2
    unknown = np.isnan(matrix)
    matrix[unknown] = np.inf
    count = int(np.count_nonzero(unknown)) // 2
    return Network(matrix, names, description, [f"{count:,} unknown, taken as far"] * (count > 0))


def _clear_empty_triangle(matrix: Matrix) -> None:
    """Zeros all over one side of the diagonal stand for nothing, as in PLINK's square0."""
    for side in (matrix, matrix.T):
        if len(side) > 2 and not any(row[at:].any() for at, row in enumerate(side, 1)):
            if np.tril(side, -1).any():
                side[~np.tri(len(side), dtype=bool)] = np.nan
            return


def _place(faulty: Matrix, names: Texts | None, name: str) -> str:
    row, column = map(int, np.argwhere(faulty)[0])
    heading = column + 1 if names is None else quoted(str(names[column]))
    return f"{name}, row {row + 1}, column {heading}"


def _affinities(matrix: Sparse, names: Texts | None, description: str) -> Network:
    matrix.eliminate_zeros()
    notes = []
    if not is_symmetric(matrix, 0):
        notes = ["made symmetric by averaging"] * (not is_symmetric(matrix))
        matrix = matrix.astype(np.float64)
        matrix = (matrix + matrix.T) / 2
    return Network(smallest_types(matrix), names, description, notes)


def sparse_network(stored: StoredMatrix, kind: str) -> Network:
    name, matrix, (rows, columns) = stored.name, stored.matrix, stored.matrix.shape
    if kind == "bipartite":
        matrix = with_values(matrix, network.without_negatives(matrix.data, name, kind))
        both = sparse.block_array([[None, matrix], [matrix.T, None]], format="csr")
        numbers = arrow.from_numpy(np.r_[1 : rows + 1, 1 : columns + 1]).cast(pa.string())
        given = _affinities(both, numbers, f"rows linked to columns, {stored.description}")
        return dataclasses.replace(given, sides={"row": rows, "column": columns})
    if rows != columns:
        raise InputError(
            f"{name} is a {rows:,} x {columns:,} matrix, and one of {_NOUNS[kind]} is square. "
            "Leave out --input-kind to cluster its rows, or use --input-kind bipartite."
        )
    description = f"{_NOUNS[kind]}, {stored.description}"
    if kind == "correlation":
        values = network.correlation_distances(matrix.data, name)
    else:
        values = network.without_negatives(matrix.data, name, kind)
    matrix = with_values(matrix, values)
    if kind not in AS_DISTANCES:
        network.refuse_distances(matrix, name)
        return _affinities(matrix, None, description)
    entries = matrix.tocoo()
    own = entries.row == entries.col
    if kind == "distances":
        network.require_zero(values[own], values, name)
    known = np.isfinite(values) & ~own
    places = entries.row[known], entries.col[known]
    return Network(
        sparse.csr_array((values[known].astype(np.float64), places), matrix.shape),
        None,
        description,
    )
