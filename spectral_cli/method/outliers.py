"""Points that belong to no cluster's body, and so must not become a cluster."""

from collections.abc import Callable

import numpy as np

from spectral_cli.arrays import Array, Labels
from spectral_cli.geometry.lloyd import groups_of
from spectral_cli.method import recipe


def usual_spacing(spacing: Array, regions: Labels | None = None, least: int = 0) -> Array:
    """The spacing that nine points in ten stay below, in each region of over `least` points."""
    usual = np.full(len(spacing), np.quantile(spacing, recipe.USUAL, method="lower"))
    for rows in [] if regions is None else groups_of(regions, int(regions.max()) + 1):
        if least < len(rows) < len(spacing):
            usual[rows] = np.quantile(spacing[rows], recipe.USUAL, method="lower")
    return usual


def find_strays(reach: Array, usual: Array, gap_to: Callable[[Array, Array], Array]) -> Array:
    """Mark the points that must reach very far for company, unless they form a group apart.

    `reach` is the distance within which a point has a cluster's worth of rows, `usual` the
    spacing to expect there, and `gap_to(points, others)` each point's distance to the others.
    A small, diffuse cluster also has a long reach, but lies farther still from everything else.
    """
    sparse = reach > recipe.STRAY_REACH * usual
    if sparse.any() and not sparse.all():
        suspects = np.flatnonzero(sparse)
        sparse[suspects] = (
            gap_to(suspects, np.flatnonzero(~sparse)) <= recipe.STRAY_GAP * reach[suspects]
        )
    return sparse & (np.count_nonzero(sparse) < recipe.MOST_STRAYS * len(sparse))
