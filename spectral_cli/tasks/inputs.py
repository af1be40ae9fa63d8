"""Opening whatever a command is given: a table, a network, a matrix or a stage file."""

import dataclasses

from spectral_cli import progress
from spectral_cli.dataset.dataset import Dataset
from spectral_cli.dataset.networks import check_network_options, network_dataset, side_column
from spectral_cli.dataset.sparse_tables import read_sparse_table, sparse_table
from spectral_cli.dataset.tables import read_table
from spectral_cli.errors import InputError, UsageError
from spectral_cli.io import edge_signs, edges, matrices, sparse
from spectral_cli.io.archive import Archive
from spectral_cli.io.folders import expand
from spectral_cli.io.labels import Coded, join_labels
from spectral_cli.io.scan import Remote
from spectral_cli.io.source import Source, Stream
from spectral_cli.io.table import Table, open_table
from spectral_cli.options import Options, flag
from spectral_cli.tasks import stage_files
from spectral_cli.tasks.run import Run


def open_sources(paths: list[str], encoding: str | None) -> list[Source]:
    with progress.step("Opening"):
        sources = [Stream(path, encoding).source() for path in paths]
    if not any(source.size for source in sources):
        raise InputError(f"{sources[0].name} is empty.")
    return sources


def check_shared(sources: list[Source]) -> None:
    if private := [source.name for source in sources if not source.path]:
        raise InputError(
            f"Dask workers cannot read {private[0]} by parts. With --scheduler, give plain UTF-8, "
            "Parquet or .npy files: no pipe, no compressed text and no --encoding."
        )


def open_run(sources: list[Source], options: Options, remote: Remote | None = None) -> Run:
    run = _open(sources, options, remote)
    run.data = dataclasses.replace(run.data, sources=sources)
    if run.data.encoder and not run.data.encoder.numeric:
        for name in ("scale", "transform"):
            if getattr(options.table, name) not in ("auto", "none"):
                raise UsageError(f"{flag(name)} applies to numbers, and only categories are used.")
    if options.truth_file:
        truth = read_labels(run.data, options.truth_file, options.table.truth, "--truth-file")
        run.data = dataclasses.replace(run.data, truth=truth)
    if run.data.truth and run.data.truth.codes.max() < 0:
        raise InputError("the truth is empty: none of its cells holds a label.")
    return run


def _open(sources: list[Source], options: Options, remote: Remote | None) -> Run:
    first, file, kind = sources[0], options.file, options.file.input_kind
    if cells := read_sparse_table(sources, options, remote):
        return Run(cells, options)
    if len(sources) == 1 and sparse.is_sparse(first):
        return _open_sparse(first, options, remote)
    if len(sources) == 1 and first.format == "npz":
        return stage_files.resume(Archive(first), options, remote)
    if kind in (None, "table") and (table := _table(sources, options)):
        return Run(read_table(table, options, remote), options)
    kind, given = kind or "edges", None
    check_network_options(first.name, kind, options)
    with progress.step("Reading"):
        if kind not in ("edges", "bipartite"):
            given = matrices.read_matrix(sources, file, options.table, kind)
        given = given or edges.read_list(sources, file, options.table, kind)
    data, graph = network_dataset(first.name, kind, given, options)
    return Run(data, options, graph)


def _table(sources: list[Source], options: Options) -> Table | None:
    """None if the file turns out to be an edge list."""
    if options.file.input_kind or options.file.transpose:
        return open_table(sources, options.file)
    return edge_signs.open_unless_edges(sources, options)


def _open_sparse(source: Source, options: Options, remote: Remote | None) -> Run:
    kind = options.file.input_kind
    with progress.step("Reading"):
        stored = sparse.read_sparse(source, infinite=kind == "distances")
    asked = kind == "table" or (not kind and options.file.transpose)
    if asked or not (kind or sparse.is_symmetric(stored.matrix)):
        data, (rows, columns) = sparse_table(stored, options, remote), stored.matrix.shape
        if rows == columns and not asked:
            data.warnings.append(
                f"{source.name} is square but not symmetric, so it is read as a table. For a "
                "directed graph or nearest neighbours, give --input-kind affinity or distances."
            )
        return Run(data, options)
    kind = "affinity" if kind in (None, "edges") else kind
    check_network_options(source.name, kind, options)
    data, graph = network_dataset(source.name, kind, matrices.sparse_network(stored, kind), options)
    return Run(data, options, graph)


def read_labels(data: Dataset, path: str, column: str | None, flag: str) -> Coded:
    """A file's label for each row of the data."""
    sources = open_sources(expand((path,)), None)
    return join_labels(sources, column, flag, data.ids(), data.facts.id_name, **side_column(data))
