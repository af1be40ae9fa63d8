"""What the profile picture shows: each cluster's value in the columns that tell clusters apart."""

import itertools
from dataclasses import dataclass

import numpy as np

from spectral_cli.arrays import Array, Matrix
from spectral_cli.errors import InputError
from spectral_cli.explanation.traits import Ordered, medians_of, number_effects
from spectral_cli.explanation.words import words_in
from spectral_cli.tasks.descriptions import THOROUGH, Clusters, Description, describe
from spectral_cli.tasks.run import Run
from spectral_cli.tasks.samples import Sample

_MOST_CLUSTERS, _FEWEST_LINES, _LINES_PER_CLUSTER = 24, 12, 1.5


@dataclass(frozen=True)
class Line:
    trait: Description  # of the cluster for which it was chosen
    values: list[float | str | None]
    leans: Array  # Cliff's delta against the other rows


@dataclass(frozen=True)
class Profile:
    clusters: list[Description]  # the largest ones
    lines: list[Line]


def profile_view(run: Run, clusters: Clusters) -> Profile:
    run.data.points("--kind profile")
    sample = clusters.sample(run.data, THOROUGH)
    entries = describe(run, clusters, sample, THOROUGH, _MOST_CLUSTERS)
    traits = _chosen(entries)
    if not traits:
        raise InputError(
            f"no column or word of {run.data.name} sets a cluster apart, so there is no profile "
            "to draw. Try --kind map."
        )
    words = [set(words_in(f" {' '.join(c)} ")) for c in zip(*sample.texts.values(), strict=True)]
    columns: Matrix = np.column_stack([_column(run, sample, words, trait) for trait in traits])
    leans, lines = number_effects(columns, sample.strata, range(len(entries)))[1], []
    for trait, column, lean in zip(traits, columns.T, leans.T, strict=True):
        values = Ordered(column, sample.strata).all_means()
        if trait["statistic"] == "median":
            values = [median for (median,) in medians_of(column[:, None], sample.strata)]
        dated = trait.get("column") in sample.dates
        shown = [
            str(np.datetime64(int(v // 1), "D")) if dated and v is not None else v for v in values
        ]
        lines.append(Line(trait, shown[: len(entries)], lean))
    return Profile(entries, lines)


def _chosen(entries: list[Description]) -> list[Description]:
    """Every cluster's best trait, then its second best and so on; then grouped by cluster."""
    offers = [
        [(at, {"statistic": "share", "word": word}) for word in entry["words"][:2]]
        + [(at, trait) for trait in entry["traits"]]
        for at, entry in enumerate(entries)
    ]
    chosen: dict[object, tuple[int, Description]] = {}
    for at, trait in filter(None, itertools.chain(*itertools.zip_longest(*offers))):
        chosen.setdefault(tuple(map(trait.get, ("column", "level", "word"))), (at, trait))
    most = max(_FEWEST_LINES, int(_LINES_PER_CLUSTER * len(entries)))
    return [trait for _, trait in sorted([*chosen.values()][:most], key=lambda pair: pair[0])]


def _column(run: Run, sample: Sample, words: list[set[str]], trait: Description) -> Array:
    if "word" in trait:
        return np.array([trait["word"] in used for used in words], float)
    if "level" in trait:
        category = sample.categories[trait["column"]]
        return (category.codes == category.levels.index(trait["level"])).astype(float)
    if "marker" in trait:
        assert sample.counts is not None and run.data.encoder
        place = run.data.encoder.numeric.index(trait["column"])
        return sample.counts[:, [place]].toarray()[:, 0].astype(float)
    return sample.numbers[:, sample.names.index(trait["column"])].astype(float)
