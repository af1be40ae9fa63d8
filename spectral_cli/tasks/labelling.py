"""A label for every input row."""

import functools
from dataclasses import dataclass

import numpy as np

from spectral_cli import progress
from spectral_cli.arrays import Array, Labels, Matrix
from spectral_cli.dataset.dataset import Dataset, spread
from spectral_cli.errors import InputError
from spectral_cli.io.labels import code_type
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
    steps = [labels[at : at + _STEP] for at in range(0, len(labels), _STEP)]
    sizes = np.sum([np.bincount(step + 1, minlength=k + 1)[1:] for step in steps], axis=0)
    if not sizes.all():
        raise InputError(f"only {np.count_nonzero(sizes)} of {k} clusters got any row. Lower -k.")
    tied = np.bincount(sizes)[sizes] > 1 if sizes.max() < _STEP else np.ones(k, bool)
    first = [int((labels == label).argmax()) if tied[label] else 0 for label in range(k)]
    order = np.lexsort((first, -sizes))
    numbering = np.append(np.argsort(order), -1).astype(labels.dtype)
    for step in steps:
        step[:] = numbering[step]
    return Labelling(clustering, labels, numbering[:-1], sizes[order])


def small_labels(rule: Rule, k: int, features: Matrix) -> Labels:
    return rule.label(features).astype(code_type(k + 1))
