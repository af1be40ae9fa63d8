"""The chance that a node belongs with its cluster."""

import numpy as np

from spectral_cli.arrays import Array, Labels, crossing, row_sums, with_values
from spectral_cli.method import recipe
from spectral_cli.method.choice import Chooser
from spectral_cli.method.partitions import Partitions


def confidences(partitions: Partitions, chooser: Chooser, labels: Labels) -> Array:
    """The chance, for each step, that a two-step walk from the node stays in its cluster; less
    where no step in the spectrum backs this k, and half where the data has no clusters at all."""
    weights, k = partitions.weights, int(labels.max()) + 1
    if partitions.thin and partitions.graph.route == "neighbours":
        # In few dimensions a cut follows chance gaps, so its weak links must count in full.
        weights = with_values(weights, np.ones_like(weights.data))
    within, volumes = (
        with_values(weights, weights.data * ~crossing(weights, labels)),
        row_sums(weights),
    )
    staying = np.sqrt(within @ (row_sums(within) / volumes) / volumes).clip(0, 1)
    level = chooser.level(k)
    if k == 1 or level is None:
        return staying
    # Beyond the cells there is no spectrum, and the rise in the cut stands in for its step.
    step = level.step or level.rise
    support = 1 - recipe.UNBACKED * np.exp(-2 * step)
    return staying * support / (2 if chooser.choose() == 1 else 1)
