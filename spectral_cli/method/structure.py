"""Whether data has any clusters: its cuts are compared with those that chance would give."""

import math

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Array, Matrix, Sparse, row_sums, subsample, with_values
from spectral_cli.geometry.nearest import exact_neighbours
from spectral_cli.geometry.space import FEW_COLUMNS
from spectral_cli.graph.graph import SMALLEST_CLUSTER
from spectral_cli.method import recipe
from spectral_cli.method.levels import Level, score_levels
from spectral_cli.method.tree import grow_tree
from spectral_cli.method.weights import neighbour_count, neighbour_weights, with_mass


def points_have_structure(points: Matrix) -> bool:
    """Whether a sample has a clearly slower walk or better level than a Gaussian cloud and a
    uniform box do, both with the sample's covariance. It is the gap statistic, for graphs."""
    if len(points) < SMALLEST_CLUSTER:
        return False
    rng = np.random.default_rng(0)
    sample = subsample(points, recipe.TESTED_NODES, rng).astype(float)
    left, spreads, _ = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)
    turned = (left * spreads)[:, : len(sample) - 1]
    # In many noisy columns, clusters may show only along the first two axes.
    views = [turned, turned[:, :2]] if turned.shape[1] > FEW_COLUMNS else [turned]
    return any(_beats_noise(view, rng) for view in views)


def distances_have_structure(distances: Matrix) -> bool:
    """The same, for the points that classical scaling finds from their distances."""
    squares = distances.astype(float) ** 2
    squares -= squares.mean(axis=0)
    values, vectors = np.linalg.eigh((squares.mean(axis=1, keepdims=True) - squares) / 2)
    # Negative eigenvalues show how much the distances are bent; the bends give small axes too.
    axes = np.flatnonzero(values > max(-3 * values[0], 1e-6 * values[-1]))[-recipe.MOST_AXES :]
    return not len(axes) or points_have_structure(vectors[:, axes] * np.sqrt(values[axes]))


def _beats_noise(points: Matrix, rng: np.random.Generator) -> bool:
    """`points` lie on their principal axes."""
    spreads = np.linalg.norm(points, axis=0)
    shape = (len(points), len(spreads))
    # Made exactly uncorrelated, or chance would add a second helping of unequal axes.
    clouds = [
        np.linalg.qr(noise - noise.mean(axis=0))[0] * spreads
        for _ in range(min(recipe.TESTED_NODES // len(points), recipe.MOST_DRAWS))
        for noise in (rng.normal(size=shape), rng.random(shape))
    ]
    ours, *others = parallel.each(_merits, [points, *clouds])
    usual = np.maximum(np.mean(others[::2], axis=0), np.mean(others[1::2], axis=0))
    margins = np.maximum(np.divide(recipe.ABOVE_NOISE, math.sqrt(len(points))), recipe.LEAST_LEAD)
    return bool((ours > usual + margins).any())


def _merits(points: Matrix) -> Array:
    """In logs: the time that a walk takes to cross the graph, 1/√(λ₂λ₃), and the best score."""
    near = exact_neighbours(points, neighbour_count(len(points)))
    tree = grow_tree(with_mass(neighbour_weights(*near), np.ones(len(points), int)))
    best = max(level.score for level in score_levels(tree))
    slowest = tree.eigenvalues[1:3] + recipe.NO_CUT / len(points)
    return np.array([-np.log(slowest).mean(), math.log(best + 1e-9)])


def beats_a_line(level: Level, nodes: int) -> bool:
    """Whether a level stands out more than it would on an even line, which of all single bodies
    has the largest steps and rises. It serves where there are no points to compare."""
    usual = 2 * math.log(level.k / (level.k - 1)) + math.log(recipe.FINER)
    margin = max(recipe.ABOVE_LINE / math.sqrt(nodes), recipe.LEAST_LEAD)
    return level.step + level.rise > usual + margin


def above_chance(weights: Sparse, inside: Array | float, chance: Array | float) -> bool:
    """Whether some partition is more modular than it would be in a random network of these degrees.

    There the modularity reaches about ⟨√d⟩/⟨d⟩ (Reichardt and Bornholdt, 2006), three quarters of
    that with two clusters (Dembo, Montanari and Sen, 2017), and 2/⟨d⟩ if it is nearly a tree.
    """
    nodes, total = weights.shape[0], weights.data.sum(dtype=np.float64)
    spread = np.sqrt(row_sums(with_values(weights, weights.data**2))).sum() / total
    unlinked = max(1 - weights.nnz / nodes**2, 1 / 2)  # the mean weight is no noise
    usual = max(spread * math.sqrt(unlinked), 2 * nodes / weights.nnz)
    reached = usual * np.minimum(1, 3 / 2 * (1 - chance))
    return bool(np.any(inside - chance > recipe.ABOVE_CHANCE * reached + 1e-9))
