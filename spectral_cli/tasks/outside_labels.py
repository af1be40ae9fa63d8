"""Clusters from a file: to be described or scored, or to pass their numbers on to new ones."""

import dataclasses
from collections.abc import Callable, Iterable

import numpy as np

from spectral_cli.dataset.dataset import Dataset
from spectral_cli.errors import InputError, counted, listed, quoted
from spectral_cli.explanation.overlaps import heirs
from spectral_cli.io.labels import Coded, as_clusters, code_type, without_empty
from spectral_cli.scores.agreement import overlaps
from spectral_cli.tasks.inputs import read_labels
from spectral_cli.tasks.labelling import Labelling

_MOST_DIGITS = 6  # of a cluster's number


def given_clusters(
    data: Dataset, path: str, column: str | None, warn: Callable[[Iterable[str]], None]
) -> Coded:
    """The clusters of --labels; each has at least one row."""
    labels = read_labels(data, path, column, "--labels")
    clusters, empty = without_empty(as_clusters(labels))
    if clusters.codes[data.fitted.positions].max() < 0:
        raise InputError("--labels gives no label to any row.")
    if absent := int(np.count_nonzero(labels.codes < 0)):
        warn([f"{path} has no label for {absent:,} of {counted(data.facts.rows, 'row')}."])
    if empty:
        which = f"{counted(len(empty), 'empty cluster')} ({listed(empty)})"
        warn([f"left out {which}: {data.name} has none of the ids that {path} puts there."])
    return clusters


def earlier_clusters(data: Dataset, path: str) -> Coded:
    """The clusters of --match, those without a row in this input included."""
    earlier = as_clusters(read_labels(data, path, None, "--match"))
    for name in earlier.levels:
        if not (name.isascii() and name.isdecimal() and len(name) <= _MOST_DIGITS):
            raise InputError(
                f"--match needs cluster numbers from 0 to {10**_MOST_DIGITS - 1:,}, "
                f"and {path} has {quoted(name)}."
            )
    if len({int(name) for name in earlier.levels}) < len(earlier.levels):
        raise InputError(f"{path} writes one cluster number in two ways, as in 7 and 07.")
    return earlier


def matched(result: Labelling, earlier: Coded) -> Labelling:
    """The same clusters, each numbered like the earlier one that it continues.

    The others are numbered from above the highest earlier number, largest first. The sizes are in
    the order of the new numbers, which are `np.sort(numbering)`.
    """
    k, old = len(result.sizes), np.array([int(name) for name in earlier.levels], int)
    numbers = np.full(k, -1)
    ours, theirs = heirs(overlaps(result.labels, earlier.codes, k, len(old)))
    numbers[ours] = old[theirs]
    numbers[numbers < 0] = old.max(initial=-1) + 1 + np.arange(k - len(ours))
    lookup = np.append(numbers, -1).astype(code_type(int(numbers.max()) + 1))
    return dataclasses.replace(
        result,
        labels=lookup[result.labels],
        numbering=lookup[result.numbering],
        sizes=result.sizes[np.argsort(numbers)],
    )
