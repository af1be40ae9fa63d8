"""From a sparse matrix, a 10x folder or an .h5ad file to a dataset, in memory as its non-zeros."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from spectral_cli import progress
from spectral_cli.arrays import generator, row_sums, spread_sample
from spectral_cli.dataset import screening
from spectral_cli.dataset.columns import BESIDE_MATRIX
from spectral_cli.dataset.dataset import NO_COUNTS, Dataset, Facts, Fitted, Reader
from spectral_cli.dataset.encoder import Encoder
from spectral_cli.dataset.preparing import prepare_sparse
from spectral_cli.dataset.reading import FITTED_ROWS, classes_of
from spectral_cli.dataset.tables import read_table
from spectral_cli.errors import UsageError
from spectral_cli.graph.textbook import check_full_fits
from spectral_cli.io import labels, single_cell
from spectral_cli.io.blocks import Request
from spectral_cli.io.held import NARROW, Held
from spectral_cli.io.scan import Remote, Scan
from spectral_cli.io.source import Source
from spectral_cli.io.sparse import StoredMatrix, is_sparse, read_sparse
from spectral_cli.io.table import Table
from spectral_cli.options import FileOptions, Options


def read_sparse_table(
    sources: Sequence[Source], options: Options, remote: Remote | None
) -> Dataset | None:
    """The dataset of a 10x folder or an .h5ad file; None for any other input."""
    if not (held := _read_cells(sources)):
        return None
    if options.file.input_kind not in (None, "table"):
        raise UsageError(
            f"{held.name} is a table, so it cannot be read as {options.file.input_kind}."
        )
    return _dataset(held, options, remote)


def sparse_table(stored: StoredMatrix, options: Options, remote: Remote | None) -> Dataset:
    return _dataset(Held(stored.name, stored.description, stored.matrix), options, remote)


def open_sparse_table(sources: Sequence[Source], options: FileOptions) -> Table | None:
    """The new rows for a model, if they are in a sparse format."""
    held = _read_cells(sources)
    if not held and len(sources) == 1 and is_sparse(sources[0]):
        stored = read_sparse(sources[0])
        held = Held(stored.name, stored.description, stored.matrix)
    return (held.transposed() if options.transpose else held).table if held else None


def _read_cells(sources: Sequence[Source]) -> Held | None:
    tenx = single_cell.is_tenx(sources)
    if not tenx and (len(sources) > 1 or sources[0].format != "hdf5"):
        return None
    with progress.step("Reading"):
        return single_cell.read_tenx(sources) if tenx else single_cell.read_h5ad(sources[0])


def _dataset(held: Held, options: Options, remote: Remote | None) -> Dataset:
    held = held.transposed() if options.file.transpose else held
    table, choice = held.table, options.table
    chosen = table.select(choice.columns, "--columns")
    skipped = {} if chosen else {held.first + at: why for at, why in held.unused.items()}
    skipped |= dict.fromkeys(table.select(choice.ignore, "--ignore"), "--ignore")
    id_at = table.find(choice.id, "--id") if choice.id else None if held.row_names is None else 0
    truth_at = (
        table.find(choice.truth, "--truth") if choice.truth and not options.truth_file else None
    )
    skipped |= {at: why for at, why in ((id_at, "id"), (truth_at, "truth")) if at is not None}
    used = [at for at in chosen or range(held.first, len(table.columns)) if at not in skipped]
    if len(used) < NARROW or not sparse.issparse(held.values):
        plain = dataclasses.replace(options.file, input_kind="table", transpose=False)
        return read_table(table, dataclasses.replace(options, file=plain), remote, set(used))
    if min(used) < held.first or choice.categorical not in ("auto", "none"):
        raise UsageError(
            f"the sparse matrix in {held.name} cannot be clustered together with other columns or "
            f"categories. Choose fewer than {NARROW} columns with --columns."
        )
    rows = held.values.shape[0]
    if options.graph.graph == "full":
        check_full_fits(rows)
    every = used == list(range(held.first, len(table.columns)))
    matrix = held.values if every else held.values[:, np.array(used) - held.first]
    with progress.step("Preparing"):
        filled = row_sums(matrix) > 0
        prepared = prepare_sparse(matrix, options, np.random.default_rng(0))
        names = [table.columns[at].name for at in used]
        encoder = Encoder(
            names, prepared.scaling, [], None, True, prepared.transform, prepared.reason
        )
        usable = np.flatnonzero(filled) if encoder.counts else np.arange(rows)
        size = len(usable) if options.graph.needs_every_row else FITTED_ROWS
        positions = usable[spread_sample(len(usable), size, generator(options.seed or 0, "rows"))]
        matrix = matrix if len(positions) == rows else matrix[positions]
        features = encoder.encode(matrix, [])[0]

    texts = [
        at for at in range(held.first) if table.columns[at].kind == "text" and at not in skipped
    ]
    descriptors = {}
    for at in texts:
        name, column = table.columns[at].name, _coded(table, at).take(positions)
        if not screening.why_not_category(name, column.levels, column.codes):
            descriptors[name] = column
    skipped = dict.fromkeys(range(held.first), BESIDE_MATRIX) | skipped
    facts = Facts(
        "table",
        f"{held.description}, {held.values.nnz:,} non-zeros",
        rows,
        "row" if id_at is None else table.columns[id_at].name,
        rows - len(usable),
        skipped_columns={table.columns[at].name: why for at, why in sorted(skipped.items())},
        skipped_for=NO_COUNTS,
    )
    request = Request(tuple(used), () if id_at is None else (id_at,))
    starts = [[part.start] for part in held.parts]
    return Dataset(
        held.name,
        facts,
        Fitted(positions, descriptors),
        None if truth_at is None else classes_of(_coded(table, truth_at)),
        encoder,
        features,
        Scan(table.parts, request, remote, starts),
        Reader(encoder, id=id_at),
        table,
        warnings=facts.row_warnings,
        counts=matrix,
    )


def _coded(table: Table, at: int) -> labels.Coded:
    scan = Scan(table.parts, Request(texts=(at,)))
    return labels.concatenate(scan.once(lambda block, _: labels.encode(block.texts[at])))
