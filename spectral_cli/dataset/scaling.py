"""Whether columns are in different units, and if so how to put them on one scale."""

from dataclasses import dataclass

import numpy as np

from spectral_cli.arrays import Array, Matrix, subsample
from spectral_cli.dataset.whitening import tie_chances
from spectral_cli.geometry.entropy import entropy

UNIT_RATIO = 5  # widest range over the middle one, above which units are taken to differ
_COORDINATE_COLUMNS = 4
_LONGEST_LEAD = 30  # of a first component over the middle one; beyond it, the units differ
COMPONENTS = "the columns look like principal components"


@dataclass(frozen=True)
class Scaling:
    """The features are (values − offset) / divisor, times `mixing` if there is one."""

    kind: str
    reason: str
    offset: Array
    divisor: Array
    mixing: Matrix | None = None

    def apply(self, values: Matrix) -> Matrix:
        """Overwrites `values`, and works in their precision."""
        values -= self.offset.astype(values.dtype)
        if self.kind != "none":
            values /= self.divisor.astype(values.dtype)
        return values if self.mixing is None else values @ self.mixing

    def undo(self, features: Matrix) -> Matrix:
        if self.mixing is not None:
            features = np.linalg.solve(self.mixing.T, features.T).T
        return features * self.divisor + self.offset


def unscaled(width: int, reason: str) -> Scaling:
    return Scaling("none", reason, np.zeros(width), np.ones(width))


def choose_scaling(
    values: Matrix, kind: str, centre: bool, rng: np.random.Generator, mixed: bool = False
) -> Scaling:
    """`values` has no missing cell. Without `centre`, unscaled columns keep their origin."""
    if kind == "standard":
        spread = values.std(axis=0, dtype=np.float64)
        return Scaling(kind, "as asked", values.mean(axis=0, dtype=np.float64), _nonzero(spread))
    if kind == "range":
        low = values.min(axis=0).astype(float)
        return Scaling(kind, "as asked", low, _nonzero(values.max(axis=0) - low))
    width = values.shape[1]
    rows = max(400_000 // width, min(2000, 2_000_000 // width), 300)
    sample = subsample(values, rows, rng).astype(float, order="F")  # its columns get sorted
    middle = np.sort(sample, axis=0)[len(sample) // 2].copy()
    as_given = (middle if centre else np.zeros_like(middle), np.ones_like(middle))
    if kind == "none":
        return Scaling(kind, "as asked", *as_given)
    if not centre:
        return Scaling("none", "the metric compares directions", *as_given)
    ranges, varying = np.ptp(without_strays(sample), axis=0), np.mean(sample != middle, axis=0)
    if (unseen := ranges == 0).any():
        ranges[unseen] = np.ptp(values[:, unseen].astype(float), axis=0)
    # A column that is nearly always one value weighs as little as its variance says, or its few
    # other rows would be pushed out to form a cluster of their own.
    share = np.where(varying < 0.2, np.maximum(varying, 1 / len(sample)) / 0.2, 1)
    divisor = _nonzero(ranges) / share
    if mixed:
        # Two rows that differ in a column are then about 1 apart, as they are in a category.
        steady = without_strays(sample)
        spread = np.sqrt(2 * steady.var(axis=0) / (1 - tie_chances(steady)))
        spread = np.where(spread > 0, spread, _nonzero(ranges))
        return Scaling("mixed", "each number weighs as much as a category", middle, spread)
    if _are_component_scores(sample):
        return Scaling("none", COMPONENTS, *as_given)
    reason = _why_not_scale(sample - middle, ranges, divisor, rng)
    if reason:
        return Scaling("none", reason, *as_given)
    ratio = ranges.max() / _lower_median(ranges[ranges > 0])
    return Scaling(
        "range",
        f"the widest column's range is {ratio:,.0f} times the middle one's",
        middle,
        divisor,
    )


def _nonzero(spreads: Array) -> Array:
    return np.where(spreads > 0, spreads, 1.0)


def _lower_median(values: Array) -> float:
    return np.sort(values)[(len(values) - 1) // 2]


def without_strays(values: Matrix) -> Matrix:
    """The few values that lie far beyond all others in their column, moved in among them."""
    ordered, tail = np.sort(values, axis=0), max(1, len(values) // 40) * (len(values) >= 10)
    low, high = ordered[tail], ordered[-1 - tail]
    reach = 1.5 * (high - low)
    stray = ((values < low - reach) | (values > high + reach)) & (reach > 0)
    return np.where(stray, values.clip(low, high), values)


def _why_not_scale(
    centred: Matrix, ranges: Array, divisor: Array, rng: np.random.Generator
) -> str | None:
    if not ranges.any() or ranges.max() <= UNIT_RATIO * _lower_median(ranges[ranges > 0]):
        return f"no column's range is over {UNIT_RATIO} times the middle one's"
    if len(ranges) <= _COORDINATE_COLUMNS and len(centred) >= 30:
        points = _dithered(subsample(centred, 1500, rng), rng)
        as_given = _entropy_in_units(points, np.full_like(divisor, ranges.max()), rng)
        if as_given < _entropy_in_units(points, divisor, rng):
            return "the columns look like coordinates of one long, thin shape"
    return None


def _are_component_scores(values: Matrix) -> bool:
    """Uncorrelated beyond what chance gives; or nearly so, centred, and with a floor of noise."""
    spread = values.std(axis=0)
    lead = spread.max() / max(_lower_median(spread), 1e-300)
    if len(spread) < 3 or not spread.all() or lead < 2:
        return False
    widest = np.argsort(-spread)[:30]
    correlations = np.abs(np.corrcoef(values[:, widest].T)[np.triu_indices(len(widest), 1)])
    if correlations.max() < 0.2 / np.sqrt(len(values)):
        return True
    # Some of the rows of a table of scores are no longer exactly uncorrelated.
    centred = (np.abs(values.mean(axis=0)) < spread).all() and (values.min(axis=0) < 0).all()
    floor = _lower_median(spread) < 2 * np.quantile(spread, 0.1) and lead < _LONGEST_LEAD
    return bool(len(spread) >= 8 and centred and floor and correlations.mean() < 0.1)


def _dithered(points: Matrix, rng: np.random.Generator) -> Matrix:
    """Spread rounded values over their step, which would otherwise pass for fine structure."""
    gaps = np.diff(np.sort(points, axis=0), axis=0)
    steps = [np.median(gap[gap > 0]) if gap.any() else 1.0 for gap in gaps.T]
    return points + rng.uniform(-0.5, 0.5, points.shape) * steps


def _entropy_in_units(points: Matrix, divisor: Array, rng: np.random.Generator) -> float:
    """The true entropy is the same in any units. Its estimate is too high where neighbourhoods
    smear across structure, so the units with the lowest one resolve the data best."""
    return entropy(points / divisor, rng) + float(np.log(divisor).sum())
