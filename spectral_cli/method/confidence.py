"""The chance that a node belongs with its cluster."""

import numpy as np

from spectral_cli.arrays import Array, Labels, Sparse, row_sums
from spectral_cli.method.tree import Tree
from spectral_cli.scores.graph import leaving


def confidences(weights: Sparse, tree: Tree, labels: Labels) -> Array:
    return np.clip(1 - 2 * leaving(weights, labels) / np.maximum(row_sums(weights), 1e-300), 0, 1)
