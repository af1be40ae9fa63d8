"""Random scenes: two to eight blobs, boxes, discs, lines and arcs that nearly touch."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial import KDTree

from benchmarks.shapes import Points, arc, blob, disc, turned

_MIXED = ("blob", "box", "disc", "line", "ring", "arc")
_STYLES = (("blob",), ("box", "disc"), _MIXED, _MIXED)


def _shape(rng: Generator, kind: str, n: int) -> Points:
    size = rng.uniform(0.6, 1.6)
    return {
        "blob": lambda: blob(rng, n, (0, 0), 0.6 * size * np.array([1, rng.uniform(0.3, 1)])),
        "box": lambda: rng.uniform(-size, size, (n, 2)) * [1.5, rng.uniform(0.2, 1)],
        "disc": lambda: disc(rng, n, (0, 0), size),
        "line": lambda: np.c_[rng.uniform(-2.5, 2.5, n) * size, rng.normal(0, 0.08, n)],
        "ring": lambda: arc(rng, n, 2 * size, 0.1),
        "arc": lambda: arc(rng, n, 2 * size, 0.1, 0.5),
    }[kind]()


def _moved_clear(rng: Generator, shape: Points, parts: list[Points], gap: float) -> Points:
    """Slides the shape outwards until only a fiftieth of either side is within `gap`."""
    others, step = np.vstack(parts), turned(rng, np.array([[0.1, 0]]))
    placed, few = KDTree(others), len(parts[0]) // 50
    while (
        np.quantile(placed.query(shape)[0], 0.02) < gap
        or np.sort(KDTree(shape).query(others)[0])[few] < gap
    ):
        shape = shape + step
    return shape


def scene(seed: int) -> tuple[str, Points, NDArray[np.int64]]:
    """Its name, points, and labels from 1, with 0 for the noise that some scenes have."""
    rng, parts = np.random.default_rng(seed), []
    kinds, gap = _STYLES[rng.integers(len(_STYLES))], rng.uniform(0.15, 0.9)
    usual = 10 ** rng.uniform(1.6, 2.7)
    for kind in rng.choice(kinds, rng.integers(2, 9)):
        shape = turned(rng, _shape(rng, kind, int(usual * rng.uniform(0.5, 2))))
        parts.append(_moved_clear(rng, shape, parts, gap) if parts else shape)
    points = np.vstack(parts)
    noise = rng.uniform(points.min(0), points.max(0), (len(points) // 20 * (rng.random() < 0.3), 2))
    labels = np.repeat([*range(1, len(parts) + 1), 0], [*map(len, parts), len(noise)])
    return f"scene_{seed}", np.vstack([points, noise]), labels
