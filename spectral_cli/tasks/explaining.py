"""The whole account of each cluster, with how far it can be trusted."""

import numpy as np

from spectral_cli import progress
from spectral_cli.dataset.screening import is_label_name
from spectral_cli.io.labels import Coded
from spectral_cli.scores.agreement import overlaps
from spectral_cli.tasks.comparison import public_cuts
from spectral_cli.tasks.descriptions import THOROUGH, Clusters, Description, describe
from spectral_cli.tasks.profiles import commonest, truth_table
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


def explain(
    run: Run, clusters: Clusters, given: bool, refit_by: str | None
) -> tuple[list[Description], int | None]:
    """Each cluster's entry, and the size of the sample if the traits come from one.

    `refit_by` is the method with which to measure stability, if that is wanted.
    """
    data, k = run.data, len(clusters.sizes)
    fitted = clusters.labels[data.fitted.positions]
    with progress.step("Describing"):
        sample = clusters.sample(data, THOROUGH)
        if given:
            _drop_the_labels(sample)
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


def _drop_the_labels(sample: Sample) -> None:
    """A table that holds the labels, as after --append, must not be explained by them."""
    strata = sample.strata
    for name, column in list(sample.categories.items()):
        if is_label_name(name):
            table = overlaps(strata.labels, column.codes, strata.k, len(column.levels))
            if table.nnz == np.count_nonzero(strata.drawn) == len(set(table.indices)):
                del sample.categories[name]
