"""Model-based clustering (Fraley and Raftery, 2002): the Gaussian mixture with the best BIC."""

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Matrix, compact
from spectral_cli.baselines.centres import k_centres
from spectral_cli.baselines.mixture import COVARIANCES, MixtureFit, fit_mixture
from spectral_cli.estimators.estimate import Estimate

_PATIENCE = 6  # ks without a gain, after which more components only cost more
_CLOSE = 30  # fits this near the best BIC are run to convergence


def model_based(points: Matrix, max_k: int, rng: np.random.Generator) -> Estimate:
    """Maximises 2 ln L − m ln n over k and four shapes of covariance."""
    fits: dict[tuple[int, str], MixtureFit] = {}

    def best() -> tuple[int, str]:
        usable = [key for key, fit in fits.items() if key[0] == 1 or not fit.collapsed]
        return max(usable, key=lambda key: (round(fits[key].bic, 6), -key[0]))

    for k in range(1, max_k + 1):
        start = compact(k_centres(points, k, 4, rng).labels)
        found = parallel.each(
            lambda shape, start=start: fit_mixture(points, start, shape, 25, 3e-4),  # type: ignore[misc]
            COVARIANCES,
        )
        fits |= {(k, shape): fit for shape, fit in zip(COVARIANCES, found, strict=True)}
        if k >= best()[0] + _PATIENCE:
            break
    floor = fits[best()].bic - _CLOSE
    for key in [key for key, fit in fits.items() if fit.bic > floor]:
        fits[key] = fit_mixture(points, fits[key].mixture, key[1], 500, 1e-8)

    k, shape = best()
    table = {
        name: {
            c: fit.bic
            for (c, s), fit in fits.items()
            if s == name and (c == 1 or not fit.collapsed)
        }
        for name in COVARIANCES
    }
    counts = sorted({count for row in table.values() for count in row})
    curve = {c: max(row[c] for row in table.values() if c in row) for c in counts}
    evidence = f"BIC {curve[k]:,.1f}, {shape} covariance"
    return Estimate(k, evidence, "BIC", curve, details={"covariance": shape, "bic": table})
