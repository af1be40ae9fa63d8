"""Opening whatever a command is given: a table, a network, a matrix or a stage file."""

import dataclasses

from spectral_cli import progress
from spectral_cli.dataset.dataset import Dataset
from spectral_cli.dataset.networks import network_dataset
from spectral_cli.dataset.sparse_tables import read_sparse_table, sparse_table
from spectral_cli.dataset.tables import read_table
from spectral_cli.errors import InputError, UsageError
from spectral_cli.io import network
from spectral_cli.io.archive import Archive
from spectral_cli.io.labels import Coded, join_labels
from spectral_cli.io.scan import Remote
from spectral_cli.io.source import Source, Stream, expand
from spectral_cli.io.sparse import is_sparse, is_symmetric, read_sparse
from spectral_cli.io.table import open_table
from spectral_cli.options import Options
from spectral_cli.tasks import stage_files
from spectral_cli.tasks.run import Run


def open_sources(paths: list[str], encoding: str | None) -> list[Source]:
    with progress.step("Opening"):
        sources = [Stream(path, encoding).source() for path in paths]
    for source in sources:
        if not source.size:
            raise InputError(f"{source.name} is empty.")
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
    if options.truth_file:
        truth = read_labels(run.data, options.truth_file, options.table.truth, "--truth-file")
        run.data = dataclasses.replace(run.data, truth=truth)
    if run.data.truth and run.data.truth.codes.max() < 0:
        raise InputError("the truth is empty: none of its cells holds a label.")
    return run


def _open(sources: list[Source], options: Options, remote: Remote | None) -> Run:
    first, kind = sources[0], options.file.input_kind
    if data := read_sparse_table(sources, options, remote):
        return Run(data, options)
    if len(sources) == 1 and kind in (None, "table") and is_sparse(first):
        with progress.step("Reading"):
            stored = read_sparse(first)
        if kind or options.file.transpose or not is_symmetric(stored.matrix):
            return Run(sparse_table(stored, options, remote), options)
    if first.format == "npz" and len(sources) == 1:
        archive = Archive(first)
        if "meta" in archive or "format" not in archive:
            return stage_files.resume(archive, options, remote)
        if kind in ("table", "edges"):
            raise UsageError(f"{first.name} is a sparse matrix, so it cannot be read as {kind}.")
        kind, given = kind or "affinity", network.read_sparse(archive, kind)
    elif kind in ("affinity", "distances"):
        with progress.step("Reading"):
            given = network.read_square(sources, options.file, options.table)
    else:
        table = open_table(sources, options.file)
        if kind == "table" or (not kind and not network.has_edge_header(table)):
            return Run(read_table(table, options, remote), options)
        with progress.step("Reading"):
            kind, given = "edges", network.read_edges(table, options.table)
    data, graph = network_dataset(first.name, kind, given, options)
    return Run(data, options, graph)


def read_labels(data: Dataset, path: str, column: str | None, flag: str) -> Coded:
    """A file's label for each row of the data."""
    return join_labels(
        open_sources(expand((path,)), None), column, flag, data.ids(), data.facts.id_name
    )
