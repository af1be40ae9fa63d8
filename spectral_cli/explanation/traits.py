"""The columns that set a cluster apart from the other rows.

Numbers and categories share one effect size, from 0 to 1: the largest difference between the share
of the cluster and the share of the other rows that have some level, or lie in some range. For
numbers this is Kuiper's statistic, which also notices a cluster in the middle of a column.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Array, Labels, Matrix, Sparse, membership
from spectral_cli.explanation.strata import Strata, highest_entries, shares

_BINS = 32  # a range begins and ends at one of this many quantiles
_EDGE_ROWS = 2000  # enough to place the quantiles
_STEP_CELLS = 1 << 18
_LEAST_EFFECT = 0.1
_CHANCE = 2.0  # chance gives a statistic above this times √(1/n + 1/m) once in a hundred
_ALWAYS_SHOWN = 0.5  # in a tiny cluster, chance could give any effect
_RANGE = (0.1, 0.9)
_AROUND = 1 + np.array([-1e-9, 1e-9])  # a quantile that falls between two rows is their mean


@dataclass
class Trait:
    column: str
    statistic: str  # what the two values are: median, mean, or the share that has `level`
    value: float
    others: float
    effect: float
    level: str | None = None
    range: list[float] | None = None  # the middle 80%, where it says more than the median
    others_range: list[float] | None = None
    marker: bool = False  # a word or gene of a table of counts
    also: list[str] = field(default_factory=list)  # columns with this level in the same shares


@dataclass(frozen=True)
class Category:
    levels: list[str]
    codes: Labels  # none is -1

    def shares(self, strata: Strata) -> tuple[Sparse, Array]:
        return strata.means(membership(self.codes, len(self.levels)))


def traits_of(
    names: list[str],
    numbers: Matrix,
    categories: dict[str, Category],
    strata: Strata,
    wanted: Sequence[int],
    most: int,
) -> list[list[Trait]]:
    """The strongest traits of each wanted cluster, without those that chance could explain."""
    if np.count_nonzero(strata.drawn) < 2:
        return [[] for _ in wanted]
    drawn = np.maximum(strata.drawn, 1)
    chance = _CHANCE * np.sqrt(1 / drawn + 1 / np.maximum(drawn.sum() - drawn, 1))
    floors = chance.clip(_LEAST_EFFECT, _ALWAYS_SHOWN)
    effects, leans = number_effects(numbers, strata, wanted)
    column = functools.cache(lambda at: Ordered(numbers[:, at], strata))
    found = []
    for place, levels in enumerate(_level_traits(categories, strata, wanted)):
        cluster, best = wanted[place], np.lexsort((-np.abs(leans[place]), -effects[place]))[:most]
        ranked: list[tuple[float, Trait | int]] = [(trait.effect, trait) for trait in levels]
        ranked += [(float(effects[place, at]), at) for at in best]
        ranked.sort(key=lambda pair: -pair[0])
        found.append([
            which if isinstance(which, Trait)
            else column(which).trait(names[which], cluster, effect, leans[place, which])
            for effect, which in ranked[:most]
            if effect >= floors[cluster]
        ])  # fmt: skip
    return found


def number_effects(numbers: Matrix, strata: Strata, wanted: Sequence[int]) -> tuple[Matrix, Matrix]:
    """Wanted clusters × columns: the effect size, and Cliff's P(here > other) − P(here < other)."""
    k, slots = len(wanted) + 1, _BINS + 1  # the last are for other clusters, and missing values
    places = np.full(strata.k, k - 1)
    places[wanted] = np.arange(k - 1)
    places, weights = places[strata.labels], strata.weights[strata.labels]

    def measure(columns: slice) -> Matrix:
        values = np.ascontiguousarray(numbers[:, columns].T)
        cells = np.arange(len(values))[:, None] * (k * slots) + places * slots
        cells += _binned(values)
        counts = np.bincount(cells.ravel(), np.tile(weights, len(values)), len(values) * k * slots)
        here = counts.reshape(-1, k, slots)[:, :, :-1]
        others = (here.sum(axis=1, keepdims=True) - here).clip(0)
        known = here.any(axis=2) & others.any(axis=2)
        here, others = shares(here), shares(others)
        below = others.cumsum(axis=2)
        lean = (here * (2 * below - others)).sum(axis=2) - 1
        return np.array([np.ptp(here.cumsum(axis=2) - below, axis=2), lean]) * known

    step = _STEP_CELLS // max(len(numbers), k * slots)
    found = np.concatenate(parallel.each_range(measure, numbers.shape[1], step), axis=1).round(9)
    return found[0].T[:-1], found[1].T[:-1]


def _binned(values: Matrix) -> Matrix:
    """Columns × rows. Equal values share a bin."""
    ordered = np.sort(values[:, :: 1 + values.shape[1] // _EDGE_ROWS], axis=1)  # NaN comes last
    present = np.count_nonzero(ordered == ordered, axis=1)
    edges = np.take_along_axis(ordered, present[:, None] * np.arange(1, _BINS) // _BINS, axis=1)
    # A value that fills several quantiles gets a bin of its own, with an edge on each side.
    repeats = np.diff(edges, axis=1, prepend=np.nan) == 0
    edges, bins = (
        np.where(repeats, np.nextafter(edges, np.inf), edges),
        np.zeros(values.shape, "u1"),
    )
    for edge in edges.T:
        bins += values >= edge[:, None]
    bins[np.isnan(values)] = _BINS
    return bins


def _rounded(value: float, single: bool) -> float:
    """0.1, not 0.10000000149."""
    return float(f"{value:.{7 if single else 13}g}")


def medians_of(numbers: Matrix, strata: Strata) -> list[list[float | None]]:
    """Clusters × columns; None where a cluster has no value."""
    found = []
    for rows in strata.groups:
        ordered = np.sort(numbers[rows], axis=0) if len(rows) else numbers[:1] * np.nan
        present = np.count_nonzero(ordered == ordered, axis=0)
        middle = np.take_along_axis(ordered, np.array([(present - 1) // 2, present // 2]), axis=0)
        values, single = middle.mean(axis=0, dtype=float).tolist(), numbers.dtype == np.float32
        found.append([_rounded(value, single) if value == value else None for value in values])
    return found


class Ordered:
    """One numeric column, sorted once so that any cluster can be left out of it quickly."""

    def __init__(self, values: Array, strata: Strata) -> None:
        order = np.argsort(values)[: np.count_nonzero(values == values)]
        self.values, self.weights = values[order].astype(float), strata.weights
        self.single = values.dtype == np.float32
        labels = strata.labels[order]
        self.members = Strata(labels, strata.sizes).groups
        self.running = np.cumsum(self.weights[labels])
        self.sums = np.bincount(labels, self.values, strata.k) * self.weights
        self.two_valued = np.count_nonzero(np.diff(self.values)) < 2

    def shown(self, value: float) -> float:
        return _rounded(value, self.single)

    def quantile(self, cluster: int, share: float) -> float:
        own = self.members[cluster]
        return self.shown(self.values[own[(share * len(own) * _AROUND).astype(int)]].sum() / 2)

    def all_means(self) -> list[float | None]:
        return [self.shown(self.values[own].mean()) if len(own) else None for own in self.members]

    def others_quantile(self, cluster: int, share: float) -> float:
        own, weight = self.members[cluster], self.weights[cluster]
        wanted = share * (self.running[-1] - weight * len(own)) * _AROUND
        before = self.running[own] - weight * np.arange(1, len(own) + 1)  # of the other rows
        found = np.searchsorted(self.running, wanted + weight * np.searchsorted(before, wanted))
        return self.shown(self.values[found].sum() / 2)

    def means(self, cluster: int) -> tuple[float, float]:
        own, weight = self.values[self.members[cluster]], self.weights[cluster]
        others = np.delete(self.sums, cluster).sum() / (self.running[-1] - weight * len(own))
        return self.shown(own.mean()), self.shown(others)

    def trait(self, name: str, cluster: int, effect: float, lean: float) -> Trait:
        here, others = self.quantile(cluster, 0.5), self.others_quantile(cluster, 0.5)
        trait = Trait(name, "median", here, others, effect)
        if abs(lean) < effect / 2:  # the other rows lie on both sides of it, or it of them
            trait.range = [self.quantile(cluster, share) for share in _RANGE]
            trait.others_range = [self.others_quantile(cluster, share) for share in _RANGE]
        elif here == others or self.two_valued:
            trait = Trait(name, "mean", *self.means(cluster), effect)
        return trait


def _level_traits(
    categories: dict[str, Category], strata: Strata, wanted: Sequence[int]
) -> list[list[Trait]]:
    """For each wanted cluster, the level of each category that it has most in excess."""
    found: list[dict[object, Trait]] = [{} for _ in wanted]
    for name, category in categories.items():
        here, others = category.shares(strata)
        best = highest_entries(here, here.data - others, 1)
        for traits, cluster in zip(found, wanted, strict=True):
            for at in best[cluster]:
                level = category.levels[here.indices[at]]
                ours, theirs = round(float(here.data[at]), 9), round(float(others[at]), 9)
                trait = Trait(name, "share", ours, theirs, round(ours - theirs, 9), level)
                if (first := traits.setdefault((level, ours, theirs), trait)) is not trait:
                    first.also.append(name)
    return [list(traits.values()) for traits in found]
