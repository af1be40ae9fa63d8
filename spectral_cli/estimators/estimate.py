"""What every estimator answers, and the rows that the costly ones work on."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spectral_cli.arrays import Matrix, principal_axes, subsample


@dataclass(frozen=True)
class Estimate:
    k: int
    evidence: str
    measure: str  # what the curve holds
    curve: dict[int, float]
    notes: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    space: str = "graph spectrum"


def working_rows(
    features: Matrix, total: int, rows: int, columns: int, rng: np.random.Generator
) -> tuple[Matrix, str]:
    """At most so many rows and principal axes of a table of `total` rows, and what was taken."""
    points, space = subsample(features, rows, rng).astype(float), "features"
    points -= points.mean(axis=0)
    if points.shape[1] > columns:
        points = points @ principal_axes(points, columns)[1]
        space = f"{points.shape[1]} principal axes"
    return points, space + f", sample of {len(points):,}" * (len(points) < total)
