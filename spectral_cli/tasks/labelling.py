"""A label for every input row."""

import functools
from dataclasses import dataclass

import numpy as np

from spectral_cli import progress
from spectral_cli.arrays import Array, Labels, Matrix
from spectral_cli.dataset.dataset import Dataset, spread
from spectral_cli.errors import InputError
from spectral_cli.io.labels import code_type
from spectral_cli.method.nesting import above, below
from spectral_cli.method.rules import Rule
from spectral_cli.tasks.fitting import Clustering

_STEP = 1 << 20


@dataclass(frozen=True)
class Labelling:
    clustering: Clustering
    labels: Labels  # of every row; 0 is the largest cluster
    numbering: Labels  # from the clustering's own labels to these
    sizes: Array


def label_rows(data: Dataset, clustering: Clustering) -> Labelling:
    labels = _own_labels(data, clustering)
    return Labelling(clustering, labels, *_number_by_size(labels, clustering.k))


def label_levels(data: Dataset, levels: list[Clustering], result: Labelling) -> dict[str, Labels]:
    """A column for each level, coarse to fine; the level of `result` has its very numbers."""
    own = next(at for at, level in enumerate(levels) if level is result.clustering)
    columns = {own: result.labels}
    for at in [*range(own + 1, len(levels)), *range(own - 1, -1, -1)]:
        nest, beside = (below, at - 1) if at > own else (above, at + 1)
        columns[at] = nest(columns[beside], _own_labels(data, levels[at]))
        _number_by_size(columns[at], int(columns[at].max()) + 1)
    return {f"level{at + 1}": columns[at] for at in sorted(columns)}


def _own_labels(data: Dataset, clustering: Clustering) -> Labels:
    k = clustering.k
    labels = np.full(data.facts.rows, -1, code_type(k + 1))
    if data.sampled:
        assert clustering.rule
        start, label = 0, functools.partial(small_labels, clustering.rule, k)
        with progress.step("Labelling"):
            for found, kept in data.map(label):
                labels[start : start + len(kept)] = spread(found, kept, -1)
                start += len(kept)
    else:
        labels[data.fitted.positions] = clustering.labels
    return labels


def _number_by_size(labels: Labels, k: int) -> tuple[Labels, Array]:
    """Renumber the labels in place, largest cluster first. Returns the numbering, and the sizes."""
    steps = [labels[at : at + _STEP] for at in range(0, len(labels), _STEP)]
    sizes = np.sum([np.bincount(step + 1, minlength=k + 1)[1:] for step in steps], axis=0)
    if not sizes.all():
        raise InputError(f"only {np.count_nonzero(sizes)} of {k} clusters got any row. Lower -k.")
    first = np.full(k + 1, len(labels))
    for at, step in enumerate(steps):
        if len(set(sizes)) < k and first[:-1].max() == len(labels):
            np.minimum.at(first, step, np.arange(len(step)) + at * _STEP)
    order = np.lexsort((first[:-1], -sizes))
    numbering = np.append(np.argsort(order), -1).astype(labels.dtype)
    for step in steps:
        step[:] = numbering[step]
    return numbering[:-1], sizes[order]


def small_labels(rule: Rule, k: int, features: Matrix) -> Labels:
    return rule.label(features).astype(code_type(k + 1))
