"""What the report says about each cluster."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from spectral_cli.arrays import Sparse, entry_rows
from spectral_cli.dataset.dataset import Dataset
from spectral_cli.explanation.strata import highest_entries
from spectral_cli.explanation.traits import medians_of
from spectral_cli.scores import agreement
from spectral_cli.tasks.comparison import is_given, public_cuts
from spectral_cli.tasks.descriptions import BRIEF, Clusters, Description, describe
from spectral_cli.tasks.labelling import Labelling
from spectral_cli.tasks.run import Run
from spectral_cli.tasks.samples import Sample, from_features
from spectral_cli.tasks.summary import Summary

_DENSE_CELLS = 250_000  # of a crosstab; a larger one lists only its filled cells
_MOST_TELLING = 12


@dataclass(frozen=True)
class ForJson:
    """A large part of the summary that the screen never shows, made only if JSON is written."""

    tolist: Callable[[], Any]


def of_clusters(run: Run, result: Labelling) -> Summary:
    data, clustering, clusters = run.data, result.clustering, Clusters.of(result)
    sample, scores = clusters.sample(data, BRIEF), {}
    described = describe(run, clusters, sample, BRIEF, BRIEF.favoured)
    summary = {"method": clustering.method, "k": clustering.k, "how": clustering.how}
    summary |= {
        "numbers": clusters.names,
        "sizes": result.sizes.tolist(),
        "unlabelled": data.facts.rows - int(result.sizes.sum()),
        "descriptions": described,
    }
    if clustering.method == "spectral":
        cuts = public_cuts(run, [clusters.labels[data.fitted.positions]])[0]
        scores["ncut"] = float(cuts.ratios.sum())
        scores |= {"modularity": cuts.modularity} if is_given(run) else {}
    if data.encoder:
        summary["profiles"] = ForJson(lambda: _profiles(data, sample))
        summary["profiles_sampled"] = sample.partial
        summary["most_telling"] = _most_telling(data.encoder.numeric, described)
    if data.truth and (table := truth_table(data, clusters)).nnz:
        scores |= agreement.scores(table)
        summary["crosstab"] = _crosstab(table, data.truth.levels)
    return summary | {"scores": scores}


def truth_table(data: Dataset, clusters: Clusters) -> Sparse:
    assert data.truth
    k, classes = len(clusters.sizes), len(data.truth.levels)
    return agreement.overlaps(clusters.labels, data.truth.codes, k, classes)


def commonest(table: Sparse, levels: list[str]) -> list[Summary | None]:
    """For each row of a table of counts, its largest column and that one's share."""
    return [
        {"value": levels[table.indices[best[0]]], "share": float(table.data[best[0]] / total)}
        if len(best)
        else None
        for best, total in zip(
            highest_entries(table, table.data, 1), table.sum(axis=1), strict=True
        )
    ]


def _crosstab(table: Sparse, classes: list[str]) -> Summary:
    found = {"classes": classes, "commonest": commonest(table, classes)}
    if table.shape[0] * table.shape[1] <= _DENSE_CELLS:
        return found | {"counts": table.toarray().tolist()}
    return found | {"cells": np.column_stack([entry_rows(table), table.indices, table.data])}


def _most_telling(numeric: list[str], described: list[Description]) -> list[str]:
    totals = dict.fromkeys(numeric, 0.0)
    for trait in (trait for entry in described for trait in entry["traits"]):
        if trait["column"] in totals:
            totals[trait["column"]] += trait["effect"]
    return heapq.nlargest(_MOST_TELLING, totals, key=totals.__getitem__)


def _profiles(data: Dataset, sample: Sample) -> list[Summary]:
    """The median of each clustered numeric column, and the commonest level of each category."""
    assert data.encoder
    strata, names = sample.strata, data.encoder.numeric if data.encoder.invertible else []
    place, numbers = {name: at for at, name in enumerate(sample.names)}, sample.numbers
    if rest := [name for name in names if name not in place]:  # the elements of a vector
        place |= {name: at for at, name in enumerate(rest, len(sample.names))}
        values = from_features(data, sample.fitted, rest)
        numbers = np.hstack([numbers, np.where(sample.fitted[:, None] >= 0, values, np.nan)])
    medians = medians_of(numbers[:, [place[name] for name in names]], strata)
    levels = {
        name: commonest(category.shares(strata)[0], category.levels)
        for name, category in sample.categories.items()
        if name in data.fitted.descriptors
    }
    return [
        {
            "medians": dict(zip(names, medians[cluster], strict=True)),
            "commonest": {name: column[cluster] for name, column in levels.items()},
        }
        for cluster in range(strata.k)
    ]
