"""The whole account of each cluster, with how far it can be trusted."""

import numpy as np

from spectral_cli import progress
from spectral_cli.dataset.columns import NothingToCluster
from spectral_cli.dataset.dataset import Dataset, Facts, Fitted, Reader
from spectral_cli.dataset.screening import is_label_name
from spectral_cli.io.blocks import Request
from spectral_cli.io.labels import Coded
from spectral_cli.io.scan import Scan
from spectral_cli.io.table import folded
from spectral_cli.options import Options
from spectral_cli.scores.agreement import overlaps
from spectral_cli.tasks.cluster_summary import commonest, truth_table
from spectral_cli.tasks.comparison import public_cuts
from spectral_cli.tasks.descriptions import THOROUGH, Clusters, Description, describe
from spectral_cli.tasks.run import Run
from spectral_cli.tasks.samples import Sample
from spectral_cli.tasks.stability import stabilities

_STEP = 1 << 20


def named_clusters(given: Coded) -> Clusters:
    """Whole numbers become numbers again, unless that would change how one is written."""
    k, names = len(given.levels), given.levels
    steps = (given.codes[at : at + _STEP] for at in range(0, len(given.codes), _STEP))
    sizes = np.sum([np.bincount(step + 1, minlength=k + 1)[1:] for step in steps], axis=0)
    if all(name.isdecimal() and len(name) < 16 and str(int(name)) == name for name in names):
        return Clusters([int(name) for name in names], given.codes, sizes)
    return Clusters(names, given.codes, sizes)


def without_features(refusal: NothingToCluster, options: Options) -> Run:
    """A table with nothing to cluster on, such as ids and free text, can still be described."""
    table, key = refusal.table, refusal.roles.id
    scan = Scan(table.parts, Request(texts=() if key is None else (key,)))
    rows = sum(scan.map(lambda block, _: len(block.numbers)))
    id_name = (
        "row" if key is None else "id" if table.columns[key].unnamed else table.columns[key].name
    )
    skipped = {table.columns[at].name: why for at, why in sorted(refusal.roles.skipped.items())}
    facts = Facts("table", table.description, rows, id_name, skipped_columns=skipped)
    fitted, reader = Fitted(np.arange(rows), {}), Reader(None, id=key)
    return Run(Dataset(table.name, facts, fitted, scan=scan, reader=reader, table=table), options)


def explain(
    run: Run, clusters: Clusters, label_column: str | None, refit_by: str | None
) -> tuple[list[Description], int | None]:
    """Each cluster's entry, and the size of the sample if the traits come from one.

    `label_column` is None for our own clusters, and empty for others' from the usual column.
    `refit_by` is the method with which to measure stability, if that is wanted.
    """
    data, k = run.data, len(clusters.sizes)
    fitted = clusters.labels[data.fitted.positions]
    with progress.step("Describing"):
        sample = clusters.sample(data, THOROUGH)
        if label_column is not None:
            _drop_the_labels(sample, label_column)
        found = describe(run, clusters, sample, THOROUGH)
    more: dict[str, list[object]] = {}
    if refit_by:
        more["stability"] = [*stabilities(run, refit_by, fitted, k)]
    if run.built_graph:
        cuts = public_cuts(run, [fitted])[0]
        measured = zip(cuts.conductances.tolist(), cuts.volumes, strict=True)
        more["conductance"] = [value if volume else None for value, volume in measured]
        more["conductance"] += [None] * (k - len(cuts.volumes))
    if data.truth:
        more["truth"] = [*commonest(truth_table(data, clusters), data.truth.levels)]
    for key, values in more.items():
        for entry, value in zip(found, values, strict=True):
            entry[key] = value
    return found, len(sample.rows) if sample.partial else None


def _drop_the_labels(sample: Sample, label_column: str) -> None:
    """A table that holds the labels, as after --append, must not be explained by them."""
    strata = sample.strata
    if label_column in sample.names:
        at = sample.names.index(label_column)
        pairs = np.unique(np.column_stack([strata.labels, sample.numbers[:, at]]), axis=0)
        if len(pairs) == strata.k:
            sample.numbers = np.delete(sample.numbers, at, axis=1)
            del sample.names[at]
    for name, column in list(sample.categories.items()):
        if is_label_name(name) or folded(name) == folded(label_column):
            table = overlaps(strata.labels, column.codes, strata.k, len(column.levels))
            if table.nnz == np.count_nonzero(strata.drawn) == len(set(table.indices)):
                del sample.categories[name]
