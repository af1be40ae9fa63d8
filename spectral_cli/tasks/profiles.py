"""What the report says about each cluster."""

from typing import Any, TypeAlias

import numpy as np

from spectral_cli.arrays import Labels, Matrix, subsample
from spectral_cli.dataset.dataset import Dataset
from spectral_cli.dataset.encoder import MISSING_LEVEL, Encoder
from spectral_cli.geometry.lloyd import groups_of, medians
from spectral_cli.io.labels import Coded
from spectral_cli.scores import agreement
from spectral_cli.tasks.comparison import public_cuts
from spectral_cli.tasks.labelling import Labelling
from spectral_cli.tasks.run import Run

Summary: TypeAlias = dict[str, Any]
_PROFILE_CELLS = 2_000_000


def of_clusters(run: Run, result: Labelling) -> Summary:
    data, clustering = run.data, result.clustering
    fitted, scores = result.labels[data.fitted.positions], {}
    summary = {"method": clustering.method, "k": clustering.k, "how": clustering.how}
    summary |= {
        "sizes": result.sizes.tolist(),
        "unlabelled": data.facts.rows - int(result.sizes.sum()),
    }
    if clustering.method == "spectral":
        scores["ncut"] = float(public_cuts(run, [fitted])[0].ratios.sum())
    if data.encoder and getattr(data.encoder, "invertible", True):
        summary |= _profiles(data, fitted, clustering.k)
    if data.truth:
        table = agreement.crosstab(
            result.labels, data.truth.codes, clustering.k, len(data.truth.levels)
        )
        if table.any():
            scores |= agreement.scores(table)
            summary["crosstab"] = {"classes": data.truth.levels, "counts": table.tolist()}
    return summary | {"scores": scores}


def _profiles(data: Dataset, labels: Labels, k: int) -> Summary:
    features, encoder, rng = data.points("A profile"), data.encoder, np.random.default_rng(0)
    assert encoder
    each = (
        len(labels)
        if features.size <= _PROFILE_CELLS
        else max(200, _PROFILE_CELLS // k // encoder.width)
    )
    rows = np.concatenate([subsample(group, each, rng) for group in groups_of(labels, k)])
    middles = medians(features[rows, : len(encoder.numeric)], labels[rows], k)
    commonest = {
        name: _commonest(column, labels, k) for name, column in data.fitted.descriptors.items()
    }
    profiles = [
        {
            "medians": dict(zip(encoder.numeric, values, strict=True)),
            "commonest": {name: column[cluster] for name, column in commonest.items()},
        }
        for cluster, values in enumerate(_in_own_units(encoder, middles).tolist())
    ]
    telling = [encoder.numeric[at] for at in np.argsort(-middles.std(axis=0), kind="stable")]
    return {
        "profiles": profiles,
        "profiles_sampled": data.sampled or len(rows) < len(labels),
        "most_telling": telling[:12],
    }


def _in_own_units(encoder: Encoder, middles: Matrix) -> Matrix:
    """Without the last digits, which scaling there and back has disturbed."""
    values = encoder.original(middles)
    sizes = np.maximum(np.abs(values).max(axis=0), np.abs(encoder.scaling.offset))
    units = 10.0 ** (
        np.ceil(np.log10(np.where(sizes > 0, sizes, 1))) - (6 if encoder.single else 13)
    )
    return np.vectorize(lambda value: float(f"{value:.13g}"), otypes=[float])(
        (values / units).round() * units
    )


def _commonest(column: Coded, labels: Labels, k: int) -> list[Summary]:
    levels = [*column.levels, MISSING_LEVEL]
    table = agreement.crosstab(labels, column.codes % np.int64(len(levels)), k, len(levels))
    return [
        {"value": levels[row.argmax()], "share": float(row.max() / max(row.sum(), 1))}
        for row in table
    ]
