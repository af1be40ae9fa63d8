"""Points that belong to no cluster's body, and so must not become a cluster."""

from collections.abc import Callable

import numpy as np

from spectral_cli.arrays import Array


def find_strays(reach: Array, typical: Array, gap_to: Callable[[Array, Array], Array]) -> Array:
    """Mark the points that must reach very far for company, unless they form a group apart.

    `reach` is the distance within which a point has a cluster's worth of rows, `typical` the
    spacing around each point, and `gap_to(points, others)` each point's distance to the others.
    A small, diffuse cluster also has a long reach, but lies farther still from everything else.
    """
    sparse = reach > 3 * np.quantile(typical, 0.9, method="lower")
    if sparse.any() and not sparse.all():
        suspects = np.flatnonzero(sparse)
        sparse[suspects] = gap_to(suspects, np.flatnonzero(~sparse)) <= 4 * reach[suspects]
    return sparse & (np.count_nonzero(sparse) < len(sparse) / 4)
