"""What each cluster is: the work of `explain`, and in brief of the report and the pictures."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from spectral_cli.arrays import Array, Labels
from spectral_cli.dataset.dataset import Dataset
from spectral_cli.explanation import examples
from spectral_cli.explanation.markers import markers_of
from spectral_cli.explanation.traits import Trait, traits_of
from spectral_cli.explanation.words import key_words
from spectral_cli.graph.public import public_matrix
from spectral_cli.io import arrow
from spectral_cli.io.labels import code_type
from spectral_cli.tasks.labelling import Labelling
from spectral_cli.tasks.run import Run
from spectral_cli.tasks.samples import Effort, Sample, draw_sample

Description: TypeAlias = dict[str, Any]
THOROUGH = Effort(rows=100_000, cells=4_000_000, fewest=200, reread_cells=math.inf)
BRIEF = Effort(rows=20_000, cells=500_000, fewest=100, reread_cells=500_000, favoured=25)
MOST_TRAITS, MOST_WORDS, MOST_EXAMPLES = 10, 10, 5
_HUBS_OF_A_SIDE = 3  # in a bipartite network
_CHARACTERS_PER_CELL = 2  # reading this much free text costs about as much as a numeric cell
_FEWEST_TEXTS = 30  # of each cluster, however long they are
_LONGEST_QUOTE = 300


@dataclass(frozen=True)
class Clusters:
    names: list[int] | list[str]
    labels: Labels  # of every row: a place among the names, or -1
    sizes: Array

    @classmethod
    def of(cls, result: Labelling) -> "Clusters":
        numbers, labels = np.sort(result.numbering), result.labels
        if numbers[-1] >= len(numbers):  # they have gaps
            places = np.full(int(numbers[-1]) + 2, -1, code_type(len(numbers)))
            places[numbers] = np.arange(len(numbers))
            labels = places[labels]
        return cls(numbers.tolist(), labels, result.sizes)

    def sample(self, data: Dataset, effort: Effort) -> Sample:
        return draw_sample(data, self.labels, self.sizes, effort)


def describe(
    run: Run, clusters: Clusters, sample: Sample, effort: Effort, most: int | None = None
) -> list[Description]:
    """The `traits`, `words` and `examples` of each cluster, or of the `most` largest."""
    data, strata = run.data, sample.strata
    wanted = np.sort(np.argsort(-clusters.sizes, kind="stable")[:most]).tolist()
    traits = traits_of(sample.names, sample.numbers, sample.categories, strata, wanted, MOST_TRAITS)
    if sample.counts is not None and data.encoder:
        markers = markers_of(data.encoder.numeric, sample.counts, strata, MOST_TRAITS)
        traits = [markers[at] + others for at, others in zip(wanted, traits, strict=True)]
    words, rows = _words(sample, effort), _examples(run, clusters, sample, wanted)
    ids = iter(_ids(data, np.concatenate(rows)))
    longest = max(sample.texts.values(), key=lambda texts: sum(map(len, texts)), default=None)
    found = []
    for at, own_traits, own_rows in zip(wanted, traits, rows, strict=True):
        entry = {
            "cluster": clusters.names[at],
            "size": int(clusters.sizes[at]),
            "share": int(clusters.sizes[at]) / int(clusters.sizes.sum()),
            "traits": [_plain(trait, trait.column in sample.dates) for trait in own_traits],
            "words": words[at],
            "examples": [next(ids) for _ in own_rows],
        }
        if longest:
            places = np.searchsorted(sample.rows, own_rows)
            entry["example_texts"] = [longest[place][:_LONGEST_QUOTE] for place in places]
        if data.facts.kind == "bipartite":
            sides = data.fitted.descriptors["side"]
            entry["example_sides"] = [sides.levels[code] for code in sides.codes[own_rows]]
        found.append(entry)
    return found


def _plain(trait: Trait, dated: bool) -> Description:
    entry = {key: value for key, value in vars(trait).items() if value or isinstance(value, float)}
    for key in entry.keys() & {"value", "others", "range", "others_range"} if dated else ():
        entry[key] = np.floor(entry[key]).astype("datetime64[D]").astype(str).tolist()
    return entry


def _words(sample: Sample, effort: Effort) -> list[list[str]]:
    strata = sample.strata
    if not sample.texts:
        return [[] for _ in range(strata.k)]
    texts = [" ".join(cells) for cells in zip(*sample.texts.values(), strict=True)]
    step = 1 + sum(map(len, texts)) // (_CHARACTERS_PER_CELL * effort.cells)
    rows = np.concatenate(
        [group[:: np.clip(len(group) // _FEWEST_TEXTS, 1, step)] for group in strata.groups]
    )
    fewer = dataclasses.replace(strata, labels=strata.labels[rows])
    return key_words([texts[row] for row in rows], fewer, MOST_WORDS)


def _examples(run: Run, clusters: Clusters, sample: Sample, wanted: list[int]) -> list[Array]:
    """Rows of the input."""
    features, k = run.data.features, sample.strata.k
    if features is None and run.built_graph:
        sides = run.data.fitted.descriptors.get("side")
        each = _HUBS_OF_A_SIDE if sides else MOST_EXAMPLES
        codes = sides.codes if sides else None
        hubs = examples.hubs(public_matrix(run.graph), clusters.labels, k, each, codes)
        return [hubs[at] for at in wanted]
    found = []
    for group in (sample.strata.groups[at] for at in wanted):
        if features is not None and len(placed := group[sample.fitted[group] >= 0]):
            group = placed[examples.typical(features[sample.fitted[placed]], MOST_EXAMPLES)]
        found.append(sample.rows[group[:MOST_EXAMPLES]])
    return found


def _ids(data: Dataset, rows: Array) -> list[Any]:
    ids: list[Any] = [None] * len(rows)
    start = 0
    for block in data.id_blocks():
        places = np.flatnonzero((start <= rows) & (rows < start + len(block)))
        for at, name in zip(
            places, arrow.take(block, rows[places] - start).to_pylist(), strict=True
        ):
            ids[at] = name
        start += len(block)
    return ids
