"""The textbook eigengap (von Luxburg, 2007)."""

import numpy as np

from spectral_cli.arrays import Array
from spectral_cli.estimators.estimate import Estimate


def eigengap(values: Array, max_k: int) -> Estimate:
    """The k with the largest |λₖ₊₁ − λₖ|; of equal gaps, the first."""
    gaps = np.abs(np.diff(values[: max_k + 1]))
    if not gaps.any():
        return Estimate(len(gaps) or 1, "no gap", "gap", dict.fromkeys(range(1, len(gaps) + 1), 0))
    k = int(np.argmax(gaps >= gaps.max() * (1 - 1e-9))) + 1
    return Estimate(k, f"largest gap, {gaps[k - 1]:.3g}", "gap", dict(enumerate(gaps.tolist(), 1)))
