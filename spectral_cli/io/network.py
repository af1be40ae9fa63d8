"""Reading a graph that is given: an edge list, or a square matrix of affinities or distances."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from spectral_cli import parallel, resources
from spectral_cli.arrays import Array
from spectral_cli.errors import InputError, counted, listed, quoted
from spectral_cli.io.archive import Archive, damage_reported
from spectral_cli.io.blocks import Block, Request, Texts, as_text
from spectral_cli.io.layout import EDGE_HEADERS, AmbiguousHeader
from spectral_cli.io.scan import Scan
from spectral_cli.io.source import Source
from spectral_cli.io.table import Table, folded, open_table
from spectral_cli.options import ColumnOptions, FileOptions

_WEIGHT_NAMES = {"weight", "weights", "w", "value", "count", "n", "strength", "similarity", "score"}
_LEAST_OF_LENGTH = np.r_[0, 0, 10 ** np.arange(1, 11)]


@dataclass(frozen=True)
class Network:
    matrix: Any  # symmetric: sparse weights, or dense or sparse distances
    names: Texts | None
    description: str
    notes: list[str]  # what was merged or dropped


def has_edge_header(table: Table) -> bool:
    names = [folded(column.name) for column in table.columns if not column.unnamed]
    if names[:2] != ["source", "target"] and tuple(names[:2]) in EDGE_HEADERS and len(names) <= 3:
        raise InputError(
            f"{table.name} could be an edge list, as its columns are {listed(names)}. "
            "Say which it is with --input-kind edges or --input-kind table."
        )
    return names[:2] == ["source", "target"]


def _read(table: Table, request: Request) -> list[Block]:
    blocks = list(Scan(table.parts, request).once(lambda block, _: block))
    if not any(len(block.numbers) for block in blocks):
        raise InputError(f"{table.name} has no rows.")
    for block in blocks:
        for position, fault in block.faults.items():
            raise InputError(fault.message(table.columns[position].name))
    return blocks


def _edge_columns(table: Table, options: ColumnOptions) -> tuple[list[int], list[str]]:
    """The positions of both ends and of the weight, if there is one; and notes on the rest."""
    if options.columns:
        chosen = table.select(options.columns, "--columns")
        if len(chosen) not in (2, 3):
            raise InputError("for an edge list, --columns names source, target and maybe weight.")
        return chosen, []
    ignored = table.select(options.ignore, "--ignore")
    usable = [
        at
        for at, column in enumerate(table.columns)
        if at not in ignored and not (table.header and column.unnamed)
    ]
    if len(usable) < 2:
        raise InputError(f"{table.name}: an edge list needs two columns. Check --delimiter.")
    ends, rest = usable[:2], usable[2:]
    weights = [at for at in rest if folded(table.columns[at].name) in _WEIGHT_NAMES]
    if not table.header:
        weights = [at for at in rest[:1] if table.columns[at].kind == "number"]
    unused = [table.columns[at].name for at in rest if at not in weights[:1]]
    hint = "" if weights else "; to take one as the weight, name three with --columns"
    return ends + weights[:1], [f"columns not used: {listed(unused)}{hint}"] * bool(unused)


def read_edges(table: Table, options: ColumnOptions) -> Network:
    (source, target, *weight), notes = _edge_columns(table, options)
    blocks = _read(table, Request(tuple(weight), (source, target)))
    names, codes = _node_codes([block.texts[at] for at in (source, target) for block in blocks])
    tails, heads = codes.reshape(2, -1)
    values = np.concatenate([block.numbers[:, 0] for block in blocks]) if weight else None
    if values is None:
        values = np.ones(len(tails))
    elif (absent := np.isnan(values)).any():
        raise InputError(f"{table.name}: edge {absent.argmax() + 1} has no weight.")
    _refuse_negative(values, table.name, "weight")
    # An empty end lists a node that has no edge.
    blank = names.index("").as_py()
    linked = (tails != blank) & (heads != blank)
    loops = linked & (tails == heads)
    kept = linked & ~loops
    matrix = sparse.csr_array(
        (values[kept].astype(np.float64), (tails[kept], heads[kept])), shape=(len(names),) * 2
    )
    matrix.sum_duplicates()
    if blank >= 0:
        real = np.delete(np.arange(len(names)), blank)
        names, matrix = names.take(real), matrix[real][:, real]
    repeats = int(kept.sum()) - matrix.nnz
    matrix.eliminate_zeros()
    both = matrix + matrix.T
    opposed = (2 * matrix.nnz - both.nnz) // 2
    # A list that gives every edge both ways is undirected; the factor 2 would change no label.
    matrix = both / 2 if 2 * opposed == matrix.nnz else both
    for count, noun, fate in (
        (repeats, "repeated edge", "summed"),
        (opposed, "opposite pair", "merged"),
        (int(loops.sum()), "self edge", "dropped"),
    ):
        notes += [f"{counted(count, noun)} {fate}"] * (count > 0)
    kind = "weighted edge list" if weight else "edge list"
    return Network(matrix.tocsr(), names, f"{kind}, {table.description}", notes)


def _plain_numbers(names: Texts) -> Array | None:
    """The names as numbers, if that is all they are: 007 is not 7."""
    import pyarrow.compute as pc

    try:
        numbers = names.cast(pa.uint32()).to_numpy()
    except pa.ArrowInvalid:
        return None
    lengths = pc.binary_length(names).to_numpy()
    return numbers if (numbers >= _LEAST_OF_LENGTH.take(lengths, mode="clip")).all() else None


def _node_codes(pieces: list[Texts]) -> tuple[Texts, Array]:
    """The nodes in order of first mention, and each end's node: all sources, then all targets."""
    import pyarrow.compute as pc

    # Plain numbers are their own codes, which is many times faster than hashing them.
    numbers = [some for some in parallel.each(_plain_numbers, pieces) if some is not None]
    codes = np.concatenate(numbers) if len(numbers) == len(pieces) else None
    if codes is not None and codes.max() <= 4 * len(codes):
        ends = pa.array(codes)
    else:
        trimmed = parallel.each(lambda some: pc.utf8_trim_whitespace(some.fill_null("")), pieces)
        ends = pa.concat_arrays(trimmed)
        codes = ends.dictionary_encode().indices.to_numpy()
    half, total = len(codes) // 2, len(codes)
    first = np.full(int(codes.max()) + 1, total, np.int64)
    codes = codes.astype(np.intp)
    np.minimum.at(first, codes[:half], np.arange(0, total, 2))
    np.minimum.at(first, codes[half:], np.arange(1, total, 2))
    order = np.argsort(first)[: np.count_nonzero(first < total)]
    renumbered = np.empty(len(first), np.int32)
    renumbered[order] = np.arange(len(order))
    return as_text(ends.take(first[order] // 2 + first[order] % 2 * half)), renumbered.take(codes)


def _refuse_negative(values: Array, name: str, noun: str) -> None:
    if values.size and values.min() < 0:
        raise InputError(
            f"{name} has a negative {noun} ({values.min():g}). Spectral clustering needs "
            f"{noun}s of zero or more: shift, clip or drop the negative ones."
        )


def read_square(sources: list[Source], file: FileOptions, options: ColumnOptions) -> Network:
    try:
        table = open_table(sources, file)
    except AmbiguousHeader:  # the shape settles it
        table = open_table(sources, dataclasses.replace(file, header=False))
        rows = sum(Scan(table.parts, Request()).once(lambda block, _: len(block.numbers)))
        if rows != len(table.columns) or table.columns[0].kind == "text":
            table = open_table(sources, dataclasses.replace(file, header=True))
    ignored = table.select(options.ignore, "--ignore")
    usable = [at for at in range(len(table.columns)) if at not in ignored]
    resources.require(32 * len(usable) ** 2, f"The matrix in {table.name}", "Give an edge list.")
    labelled = [at for at in usable if table.columns[at].index] or usable[:1]
    first = _read(table, Request(texts=tuple(labelled[:1])))
    names = pa.concat_arrays([block.texts[labelled[0]] for block in first])
    if len(usable) == len(names) + 1:
        usable.remove(labelled[0])
    elif len(usable) == len(names):
        names = pa.array([table.columns[at].name for at in usable]) if table.header else None
    else:
        raise InputError(
            f"{table.name} has {len(names):,} rows and {len(usable):,} columns, so it is not a "
            f"square matrix. Check --input-kind and --header."
        )
    if names is not None and table.header:
        rows_named = [folded(name or "") for name in names.to_pylist()]
        by_name = {folded(table.columns[at].name): at for at in usable}
        if sorted(by_name) == sorted(rows_named):  # the columns may be in another order
            usable = [by_name[name] for name in rows_named]
    matrix = np.vstack([block.numbers for block in _read(table, Request(tuple(usable)))])
    matrix = matrix.astype(np.float64, copy=False)
    matrix = np.where(np.isnan(matrix), matrix.T, matrix)  # one triangle is enough
    np.fill_diagonal(matrix, np.nan_to_num(matrix.diagonal()))
    if np.isnan(matrix).any():
        row, column = np.argwhere(np.isnan(matrix))[0]
        name = quoted(table.columns[usable[column]].name)
        raise InputError(f"{table.name}, row {row + 1}, column {name}: the cell is missing.")
    return _checked(matrix, names, table.name, table.description, file.input_kind)


def read_sparse(archive: Archive, kind: str | None) -> Network:
    name = archive.source.name
    with damage_reported(name):
        shape = archive["shape"]
        resources.require(100.0 * shape.max(), f"The graph in {name}", "Raise --memory.")
        stored = sparse.load_npz(archive.source.open())
        if hasattr(stored, "check_format"):
            stored.check_format()
        matrix = sparse.csr_array(stored, dtype=np.float64)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"{name} is a {shape[0]:,} x {shape[1]:,} matrix, and a graph is square.")
    if not np.isfinite(matrix.data).all():
        raise InputError(f"{name} holds a value that is not a finite number.")
    return _checked(matrix, None, name, "scipy sparse matrix", kind)


def _checked(matrix: Any, names: Texts | None, name: str, how: str, kind: str | None) -> Network:
    dense = isinstance(matrix, np.ndarray)
    _refuse_negative(
        matrix if dense else matrix.data, name, "distance" if kind == "distances" else "weight"
    )
    if kind == "distances":
        if matrix.diagonal().max() > 1e-6 * matrix.max():
            raise InputError(
                f"{name} has non-zero values on its diagonal, so it does not hold distances. "
                "If larger means more alike, use --input-kind affinity."
            )
        return Network((matrix + matrix.T) / 2 if dense else matrix, names, f"distances, {how}", [])
    if dense and _looks_like_distances(matrix):
        raise InputError(
            f"{name} looks like distances: its diagonal is zero, and rows that are alike have "
            "small values. Use --input-kind distances."
        )
    matrix = sparse.csr_array(matrix)
    matrix.eliminate_zeros()
    mirrored = matrix.T.tocsr()
    notes = []
    if (difference := abs(matrix - mirrored)).nnz:
        notes = ["made symmetric by averaging"] * bool(difference.max() > 1e-6 * matrix.max())
        matrix = (matrix + mirrored) / 2
    return Network(matrix, names, f"affinities, {how}", notes)


def _looks_like_distances(matrix: Array) -> bool:
    """Distances and affinities may both have a zero diagonal, but two rows with similar values
    everywhere have a small distance and a large affinity."""
    if len(matrix) < 4 or matrix.diagonal().max() > 1e-6 * matrix.max():
        return False
    if np.count_nonzero(matrix) < 0.7 * matrix.size:
        return False
    rows = np.linspace(0, len(matrix) - 1, min(len(matrix), 200)).astype(int)
    part = matrix[np.ix_(rows, rows)]
    apart = ~np.eye(len(part), dtype=bool)
    if np.ptp(part[apart]) == 0:
        return False
    filled = np.where(apart, part, (part.sum(axis=1) / (len(part) - 1))[:, None])
    with np.errstate(invalid="ignore", divide="ignore"):
        alike = np.corrcoef(filled)
        agreement = np.corrcoef(alike[apart], part[apart])[0, 1]
    triangles = all((part <= (row + row[:, None]) * 1.001).all() for row in part)
    return bool(agreement < (0.1 if triangles else -0.3))
