"""Redrawing the boundaries of a partition where its clusters are Gaussian blobs.

A cut through the overlap of two blobs follows chance gaps; a fitted mixture draws it better.
"""

import math

import numpy as np

from spectral_cli.arrays import Labels, Matrix, Sparse, compact
from spectral_cli.baselines.centres import Centres, k_centres
from spectral_cli.baselines.mixture import Mixture, MixtureFit, fit_mixture
from spectral_cli.geometry.entropy import entropy
from spectral_cli.geometry.lloyd import lloyd, means
from spectral_cli.geometry.space import FEW_COLUMNS
from spectral_cli.method import recipe
from spectral_cli.method.cutting import Shares


def polish(
    weights: Sparse, nodes: Matrix, labels: Labels, rows: Matrix, row_labels: Labels
) -> tuple[Mixture, Labels] | None:
    """A mixture of the `rows`, and its labels for the `nodes`, if it keeps the cut about as low.

    In few columns the cut may rise the more, the closer the mixture comes to explaining the rows
    as well as their neighbours do.
    """
    k, width = int(labels.max()) + 1, rows.shape[1]
    if np.bincount(row_labels, minlength=k).min() < 2:
        return None
    wide = width > FEW_COLUMNS
    before = Shares.of_nodes(weights, labels).cut
    least = recipe.WIDE_DOUBT if wide else recipe.NO_CUT / len(labels)

    def rise_to(other: Labels) -> float:
        return math.log((Shares.of_nodes(weights, other).cut + least) / (before + least))

    fits = []
    if wide:  # there EM hardly leaves its start, so k-means finds a better one first, and competes
        own = lloyd(rows, means(rows, row_labels, k), steps=recipe.MIXTURE_STEPS)
        fresh = k_centres(rows, k, 1, np.random.default_rng(0))
        start = min(own, fresh, key=lambda fit: fit.cost)
        if rise_to(Centres(start.centres, 2).label(nodes)) > 2 * recipe.WIDE_ALLOWANCE:
            return None  # the clusters are nothing like blobs
        row_labels = compact(start.labels)
        fits.append(fit_mixture(rows, row_labels, "spherical", 1, prior=1))
    drawn = [(fit, fit.mixture.label(nodes)) for fit in (_best_mixture(rows, row_labels), *fits)]
    rise, fit, redrawn = min(((rise_to(new), fit, new) for fit, new in drawn), key=lambda t: t[0])
    if not np.bincount(redrawn, minlength=k).all():
        return None
    allowance = recipe.WIDE_ALLOWANCE
    if not wide and rise < recipe.ALLOWANCE:
        allowance = recipe.ALLOWANCE - recipe.MISFIT_PRICE * _misfit(fit, rows)
    return (fit.mixture, redrawn) if rise < allowance else None


def blobs_explain_more(rows: Matrix, labels: Labels, finer: Labels) -> bool:
    """Whether the `finer` clusters are overlapping Gaussian blobs of one shape, with a better BIC
    than the others have as Gaussians of any shapes."""
    fit = fit_mixture(rows, compact(finer), "tied", recipe.MIXTURE_STEPS)
    if _misfit(fit, rows) > recipe.BLOB_MISFIT:
        return False
    return fit.bic > _best_mixture(rows, compact(labels)).bic


def _best_mixture(rows: Matrix, start: Labels) -> MixtureFit:
    shapes = ("full", "tied") if rows.shape[1] <= recipe.FULL_COLUMNS else ("tied",)
    fits = [fit_mixture(rows, start, shape, recipe.MIXTURE_STEPS, prior=1) for shape in shapes]
    return max(fits, key=lambda fit: fit.bic)


def _misfit(fit: MixtureFit, rows: Matrix) -> float:
    """In nats for each row, beyond what the rows' own spacing says any model must cost."""
    return max(0, -fit.log_likelihood / len(rows) - entropy(rows, np.random.default_rng(0)))
