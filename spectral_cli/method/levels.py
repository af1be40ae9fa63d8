"""Scoring the levels of a tree, and picking the few that are worth a look."""

import math
from dataclasses import dataclass, replace

import numpy as np

from spectral_cli.arrays import Array
from spectral_cli.method import recipe
from spectral_cli.method.tree import Tree


@dataclass(frozen=True)
class Level:
    k: int
    score: float
    cut: float  # the share of weight between clusters, over the share that chance would give
    step: float  # the rise in log λ after the k-th eigenvalue; 0 where k is beyond the cells
    rise: float  # of the log of the cut, with half as many clusters again
    valley: float | None = None  # the shallowest between two clusters, where it was measured
    decisive: float = recipe.DECISIVE_STEP  # the step that is clear

    @property
    def clear(self) -> bool:
        """Whether chance cannot explain it."""
        deep = self.step > recipe.CLEAR_STEP and self.step + (self.valley or 0) > recipe.CLEAR_SUM
        return deep or self.step > self.decisive

    @property
    def knee(self) -> bool:
        """Whether the cut rises too sharply after it for chance, which takes many clusters."""
        return self.k >= recipe.MANY and self.rise > recipe.FULL_RISE

    @property
    def evidence(self) -> dict[str, float | None]:
        return {
            name: getattr(self, name) for name in ("k", "score", "cut", "step", "rise", "valley")
        }

    def with_valley(self, depth: float) -> "Level":
        depth = min(depth, recipe.FULL_VALLEY)
        return replace(self, score=self.score * math.exp(recipe.VALLEY_WORTH * depth), valley=depth)


def cuts_of(tree: Tree) -> Array:
    return (1 - tree.inside) / np.maximum(1 - tree.chance, 1e-12)


def score_levels(tree: Tree) -> list[Level]:
    """Every level of two or more clusters, from fine to coarse.

    A score is (I − V) √(1 − V) · (λₖ₊₁/λₖ · c′/c)^¾. The first part is the modularity, with a
    preference for finer levels. The others are near 1 unless the level stands out: by a step in
    the spectrum, or by a cut c that is much lower than the cut c′ of half as many clusters again.
    """
    least, several = recipe.NO_CUT / tree.counts[0], slice(None, -1)
    counts, inside, chance = tree.counts[several], tree.inside[several], tree.chance[several]
    if not len(counts):
        return []
    cuts = cuts_of(tree)[several]
    finer = np.interp(np.log(chance / recipe.FINER), np.log(chance), cuts, left=1)
    rise = np.log((finer + least) / (cuts + least))
    steps = np.append(np.diff(np.log(tree.eigenvalues + least)), 0)
    steps = steps[np.minimum(counts, len(steps)) - 1]
    standing = np.exp(
        recipe.STANDING * (steps.clip(0, recipe.FULL_STEP) + rise.clip(0, recipe.FULL_RISE))
    )
    scores = (inside - chance).clip(0) * np.sqrt(1 - chance) * standing
    return [
        Level(*row)
        for row in zip(*(a.tolist() for a in (counts, scores, cuts, steps, rise)), strict=True)
    ]


def best_of(levels: list[Level]) -> Level | None:
    """The highest score; but clusters of clusters score highest, so a clear finer level wins."""
    if not levels:
        return None
    # Of equal scores the coarsest wins; the last digits of a sum do not choose.
    best = max(levels, key=lambda level: (round(level.score, 6), -level.k))
    best = max([best, *(level for level in levels if level.clear)], key=lambda level: level.k)
    many = (own for own in levels if own.knee and own.k > best.k)
    knees = (own for own in many if own.k >= 2 * best.k or own.cut <= best.cut + recipe.THIN_CUT)
    # Where hardly anything is cut, a vast rise is chance, and the step tells more.
    return max(knees, key=lambda v: (min(v.rise, recipe.FULL_STEP) + v.step, v.rise), default=best)


def worth_a_look(levels: list[Level], k: int) -> list[Level]:
    """The level of k clusters and a few others, from coarse to fine: those that are clear, and
    those that score at least half as well and are far from the ones already taken."""
    least = max((level.score / 2 for level in levels if level.k == k), default=0)
    ks = [k]
    for level in sorted(levels, key=lambda level: (not level.clear, -level.score)):
        ratios = np.array(ks) / level.k
        nearest = np.maximum(ratios, 1 / ratios).min()
        good = level.score >= least and nearest >= recipe.LEVELS_APART
        good &= level.k * recipe.SMALL_LEVEL <= levels[0].k  # the finest level has the nodes
        if (good or (level.clear and nearest > recipe.FINER)) and len(ks) < recipe.MOST_LEVELS:
            ks.append(level.k)
    return [level for level in reversed(levels) if level.k in ks]
