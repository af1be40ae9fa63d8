"""The result columns that `cluster` and `hash` share with `predict`."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix
from spectral_cli.baselines.mixture import Mixture
from spectral_cli.dataset.dataset import Dataset
from spectral_cli.geometry.hashing import Hasher
from spectral_cli.method.rules import Rule
from spectral_cli.tasks.labelling import Labelling
from spectral_cli.tasks.row_tables import row_tables

_DIGITS = 6  # of a confidence


def confidence_columns(
    rule: Rule, numbering: Labels, posteriors: bool, features: Matrix
) -> dict[str, Array]:
    if posteriors and isinstance(rule, Mixture):
        each = rule.posteriors(features)[0][np.argsort(numbering)].round(_DIGITS)
        return {"confidence": each.max(axis=0)} | {
            f"p{number}": p for number, p in zip(np.sort(numbering), each, strict=True)
        }
    return {"confidence": rule.confidence(features).astype(float).round(_DIGITS)}


def code_column(hasher: Hasher, features: Matrix) -> dict[str, Array]:
    return {"code": hasher.codes(features)}


def label_tables(
    data: Dataset,
    result: Labelling,
    columns: dict[str, Labels],
    append: bool,
    confidence: bool,
    typed: bool,
) -> Iterator[Any]:
    """The output of `cluster`: these `columns` of labels, and the confidence of `result`."""
    clustering, results_of = result.clustering, None
    if confidence and clustering.rule:
        gmm = clustering.method == "gmm"
        results_of = functools.partial(confidence_columns, clustering.rule, result.numbering, gmm)
    elif confidence and clustering.margins is not None:
        rounded = clustering.margins.round(_DIGITS)
        columns = columns | {"confidence": np.where(result.labels >= 0, rounded, np.nan)}
    return row_tables(data, columns, results_of, append, typed)
