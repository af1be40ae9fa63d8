"""The gap statistic (Tibshirani, Walther and Hastie, 2001)."""

import math

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Matrix, principal_axes
from spectral_cli.baselines.centres import k_centres
from spectral_cli.estimators.estimate import Estimate

REFERENCES = 20
_SHOWN = 5  # the curve goes at least this far, to be looked at


def gap_statistic(points: Matrix, max_k: int, rng: np.random.Generator) -> Estimate:
    """The smallest k with Gap(k) ≥ Gap(k+1) − sₖ₊₁, where Gap(k) = mean ln W*ₖ − ln Wₖ.

    The references W* are uniform in the box of the principal axes.
    """
    turned = points @ principal_axes(points, points.shape[1])[1]
    references = [
        (own.uniform(turned.min(axis=0), turned.max(axis=0), turned.shape), 2, own)
        for own in rng.spawn(REFERENCES)
    ]

    def gap_at(k: int) -> tuple[float, float]:
        costs = parallel.each(
            lambda task: k_centres(task[0], k, task[1], task[2]).cost,
            [(points, 10, rng), *references],
        )
        observed, *expected = np.log(np.maximum(costs, 1e-20 * max(costs) + 1e-300))
        spread = float(np.std(expected)) * math.sqrt(1 + 1 / REFERENCES)
        return float(np.mean(expected) - observed), spread

    curve, k = {1: gap_at(1)[0]}, 1
    while k < max_k:
        curve[k + 1], error = gap_at(k + 1)
        if curve[k] >= curve[k + 1] - error:
            break
        k += 1
    curve |= {more: gap_at(more)[0] for more in range(k + 2, min(max_k, _SHOWN) + 1)}
    return Estimate(k, f"gap {curve[k]:.2f} over {REFERENCES} references", "gap statistic", curve)
