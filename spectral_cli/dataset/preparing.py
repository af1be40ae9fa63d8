"""The one place that decides how a table's numbers become features."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from spectral_cli.arrays import Matrix, Sparse, subsample
from spectral_cli.dataset import counts, whitening
from spectral_cli.dataset.encoder import Transform
from spectral_cli.dataset.scaling import (
    COMPONENTS,
    Scaling,
    choose_scaling,
    unscaled,
    without_strays,
)
from spectral_cli.dataset.transforms import Logs, Ranks, Sphere
from spectral_cli.errors import InputError, UsageError
from spectral_cli.options import Options

_ASKED = "as asked"
_VECTOR = "the columns are one vector"
_RECOGNITION_CELLS = 300_000
_MEASUREMENTS = 30  # more columns than this, all in one unit, are a picture, spectrum or embedding
_MOST_MIXED, _FEWEST_ROWS = 200, 40  # columns and rows for which neighbours can tell the weights


@dataclass(frozen=True)
class Preparation:
    transform: Transform | None
    reason: str  # for the transform, or for having none
    scaling: Scaling


def asked_transform(options: Options) -> tuple[str, str]:
    """The transform that the options settle, or "auto", and the reason."""
    table = options.table
    if options.graph.metric == "haversine":
        if table.transform not in ("auto", "none") or table.scale not in ("auto", "none"):
            raise UsageError(
                "--metric haversine takes degrees as they are: no --transform or --scale."
            )
        return "sphere", "latitude and longitude, for --metric haversine"
    if table.transform == "auto" and table.scale != "auto":
        return "none", "--scale was given alone"
    return table.transform, _ASKED


def count_reason(values: Matrix, options: Options, rng: np.random.Generator) -> str | None:
    """Why a dense table is to be treated as counts, if it is."""
    kind, reason = asked_transform(options)
    if kind != "auto":
        return reason if kind == "counts" else None
    return counts.why_counts(
        subsample(values, max(5, _RECOGNITION_CELLS // max(values.shape[1], 1)), rng)
    )


def prepare(
    values: Matrix, options: Options, mixed: bool, vector: bool, rng: np.random.Generator
) -> Preparation:
    """`values` is a sample with no missing cell. `mixed` says that categories count too."""
    kind, reason = asked_transform(options)
    if kind == "sphere":
        return Preparation(Sphere(), reason, unscaled(3, "distances are in km"))
    if not values.size:
        return Preparation(None, "", unscaled(values.shape[1], "no numeric column"))
    centre, scale = options.graph.metric in ("euclidean", "manhattan"), options.table.scale
    if vector and kind == scale == "auto" and not mixed:
        return Preparation(
            None, _VECTOR, replace(choose_scaling(values, "none", centre, rng), reason=_VECTOR)
        )
    sample = subsample(values, whitening.ROWS, rng)
    transform: Logs | Ranks | None = None
    if kind in ("log", "rank"):
        transform = Logs.fit(sample) if kind == "log" else Ranks.fit(sample)
    plain = choose_scaling(
        transform.apply(values) if transform else values, scale, centre, rng, mixed
    )
    if kept := _why_keep_values(values.shape[1], plain, options):
        return Preparation(transform, kept if kind == "auto" else reason, plain)
    if kind == "auto":
        transform = Logs.of_skewed(sample)
        reason = "long upper tails" if transform else "no column is a skewed amount"
        if transform:
            plain = choose_scaling(transform.apply(values), scale, centre, rng, mixed)
    if scale != "auto" or mixed:
        return Preparation(transform, reason, plain)
    sample = transform.apply(sample) if transform else sample.astype(float)
    return Preparation(transform, reason, _local_scaling(sample, plain) or plain)


def _why_keep_values(width: int, plain: Scaling, options: Options) -> str | None:
    """Why neither logs nor neighbours should have a say, if they should not."""
    if options.graph.metric not in ("euclidean", "manhattan"):
        return "the metric compares directions"
    if options.graph.sigma or options.graph.radius:
        return "a length was given in the columns' units"
    if plain.reason == COMPONENTS:
        return COMPONENTS
    if plain.kind == "none" and width > _MEASUREMENTS:
        return "many columns in one unit"
    return None


def _local_scaling(sample: Matrix, plain: Scaling) -> Scaling | None:
    varying = np.flatnonzero(np.ptp(sample, axis=0))
    width = sample.shape[1]
    if not 2 <= len(varying) <= min(_MOST_MIXED, len(sample) // 3) or len(sample) < _FEWEST_ROWS:
        return None
    neighbourhoods = whitening.Neighbourhoods(without_strays(sample[:, varying]))
    if not neighbourhoods.lopsided(plain.divisor[varying]):
        return None
    # A column that is constant in the sample keeps its small weight.
    divisor, mixing = plain.divisor.copy(), np.eye(width)
    divisor[varying], mixing[np.ix_(varying, varying)] = (
        neighbourhoods.spread,
        neighbourhoods.whitening(),
    )
    reason = "columns weighed and decorrelated by how neighbouring rows differ"
    return Scaling("local", reason, plain.offset, divisor, mixing)


def prepare_counts(
    matrix: Sparse, reason: str, options: Options, rng: np.random.Generator
) -> Preparation:
    if matrix.data.min(initial=0) < 0:
        raise InputError("--transform counts needs values of 0 or more. Try --transform none.")
    sample = counts.sample_rows(matrix, rng)
    if not sample.data.any():
        raise InputError("the counts are all 0, so there is nothing to cluster on.")
    axes = counts.fit_counts(sample, rng)
    scaling = unscaled(axes.count, "the transform has weighed the columns")
    if options.table.scale in ("standard", "range"):
        scaling = choose_scaling(axes.apply(sample), options.table.scale, True, rng)
    return Preparation(axes, reason, scaling)


def prepare_sparse(matrix: Sparse, options: Options, rng: np.random.Generator) -> Preparation:
    """A wide sparse table. Whatever is done to it keeps its zeros, until it is a few axes."""
    kind, reason = asked_transform(options)
    if kind == "counts":
        return prepare_counts(matrix, reason, options, rng)
    if kind == "auto" and matrix.data.min(initial=0) >= 0:
        return prepare_counts(matrix, "a sparse table with no negative value", options, rng)
    metric, scale = options.graph.metric, options.table.scale
    if kind not in ("auto", "none") or metric not in ("euclidean", "cosine"):
        asked = f"--transform {kind}" if kind in ("log", "rank") else f"--metric {metric}"
        raise UsageError(
            f"{asked} needs every cell of this wide, sparse table. Use --transform counts, "
            "or choose a few columns with --columns."
        )
    sample, divisor = counts.sample_rows(matrix, rng), np.ones(matrix.shape[1])
    if scale == "standard":
        divisor = np.sqrt(counts.column_variances(sample))
    elif scale == "range":
        divisor = sparse.coo_array(sample.max(axis=0) - sample.min(axis=0)).toarray().ravel()
    axes = counts.fit_axes(sample, np.where(divisor > 0, divisor, 1), metric == "euclidean", rng)
    scaling = unscaled(axes.count, "a sparse table's columns are taken to be in one unit")
    if scale != "auto":
        scaling = Scaling(scale, _ASKED, scaling.offset, scaling.divisor)
    return Preparation(axes, "some values are negative" if kind == "auto" else reason, scaling)
