"""Growing k by splitting clusters in two, for as long as a test accepts the splits."""

import math
from collections.abc import Callable

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Matrix, principal_axes
from spectral_cli.geometry.lloyd import Fit, groups_of, lloyd

_FEWEST_ROWS = 8


def _halves(points: Matrix) -> Fit:
    """2-means from c ± s√(2λ/π), where s and λ are the first principal axis and its variance."""
    mean, axis = principal_axes(points, 1)
    offset = axis.T * math.sqrt(2 * float((points @ axis).var()) / math.pi)
    return lloyd(points, np.vstack([mean + offset, mean - offset]))


def grow(
    points: Matrix,
    max_k: int,
    merit: Callable[[Matrix, Fit], float],
) -> tuple[int, dict[int, float]]:
    """The final k, and the best split's merit at each k on the way. Positive merit is accepted."""

    def attempt(members: Matrix) -> tuple[float, Matrix | None]:
        if len(members) < _FEWEST_ROWS or not np.ptp(members, axis=0).any():
            return -math.inf, None
        children = _halves(members)
        return merit(members, children), children.centres

    centres, curve = points.mean(axis=0, keepdims=True), {}
    while True:
        fit, k = lloyd(points, centres), len(centres)
        attempts = parallel.each(lambda rows: attempt(points[rows]), groups_of(fit.labels, k))
        order = sorted(range(k), key=lambda at: -attempts[at][0])
        if math.isfinite(best := attempts[order[0]][0]):
            curve[k] = best
        accepted = {at: attempts[at][1] for at in order[: max_k - k] if attempts[at][0] > 0}
        if not accepted:
            return k, curve
        centres = np.vstack([accepted.get(at, fit.centres[at]) for at in range(k)])  # type: ignore[misc]
