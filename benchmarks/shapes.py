"""Seeded families of labelled point sets, for checking quality on data that nothing was tuned to.

Each family draws its sizes, spreads and layout from the generator, so a new seed is a new set.
A family returns a list of groups; a trailing group wrapped in `Noise` belongs to no cluster.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Points = NDArray[np.float64]


@dataclass
class Noise:
    points: Points


Groups = list[Points | Noise]


def blob(rng: Generator, n: int, centre: object, spread: object) -> Points:
    middle = np.asarray(centre, float)
    return middle + rng.normal(size=(n, len(middle))) * np.asarray(spread)


def disc(rng: Generator, n: int, centre: object, radius: float) -> Points:
    angle, reach = rng.uniform(0, 2 * np.pi, n), radius * np.sqrt(rng.random(n))
    return np.asarray(centre) + np.c_[reach * np.cos(angle), reach * np.sin(angle)]


def arc(rng: Generator, n: int, radius: float, noise: float, turn: float = 1.0) -> Points:
    angle, reach = rng.uniform(0, 2 * np.pi * turn, n), rng.normal(radius, noise, n)
    return np.c_[reach * np.cos(angle), reach * np.sin(angle)]


def _spaced(rng: Generator, k: int, d: int, apart: float) -> Points:
    side, centres = apart * 1.5 * k ** (1 / d), [np.zeros(d)]
    while len(centres) < k:
        centre = rng.uniform(0, side, d)
        if np.linalg.norm(np.array(centres) - centre, axis=1).min() > apart:
            centres.append(centre)
    return np.array(centres)


def turned(rng: Generator, points: Points) -> Points:
    return points @ np.linalg.qr(rng.normal(size=(points.shape[1],) * 2))[0]


def many_blobs(rng: Generator) -> Groups:
    size = rng.integers(40, 110)
    return [blob(rng, size, c, 1) for c in _spaced(rng, rng.integers(10, 32), 2, 4.2)]


def uneven_blobs(rng: Generator) -> Groups:
    centres = _spaced(rng, rng.integers(4, 10), rng.integers(2, 4), 6)
    return [blob(rng, int(30 * 20 ** rng.random()), c, rng.uniform(0.4, 1.4)) for c in centres]


def stretched_blobs(rng: Generator) -> Groups:
    centres = _spaced(rng, rng.integers(2, 7), 2, 6)
    return [c + turned(rng, blob(rng, rng.integers(80, 400), (0, 0), (2, 0.5))) for c in centres]


def tiny_blobs(rng: Generator) -> Groups:
    centres = _spaced(rng, rng.integers(3, 6), 2, 5)
    return [blob(rng, rng.integers(15, 50), c, rng.uniform(0.5, 1.2)) for c in centres]


def blobs_in_more_columns(rng: Generator) -> Groups:
    d = rng.integers(5, 20)
    centres = rng.normal(size=(rng.integers(3, 9), d)) * 4.5 / np.sqrt(d)
    shapes = [blob(rng, rng.integers(40, 300), [0] * d, rng.uniform(0.5, 1.4, d)) for _ in centres]
    return [centre + turned(rng, shape) for centre, shape in zip(centres, shapes, strict=True)]


def dense_beside_sparse(rng: Generator) -> Groups:
    n = rng.integers(100, 400)
    return [blob(rng, n, (0, 0), 0.3), blob(rng, n, (rng.uniform(4, 6), 0), 1.6)]


def bridged_discs(rng: Generator) -> Groups:
    layout = [(0, 0, 3), (7.2, 0, 2.6), (0, 9, 3.6), (9, 9, 2), (14, 9, 2), (14, 1, 1.3)]
    density = rng.uniform(5, 12)
    discs = [disc(rng, int(density * np.pi * r * r), (x, y), r) for x, y, r in layout]
    bridges = np.r_[np.linspace((3, 0), (4.6, 0), 6), np.linspace((11, 9), (12, 9), 4)]
    return [*discs, Noise(bridges)]


def touching_squares(rng: Generator) -> Groups:
    square = rng.uniform(-1, 1, (2, rng.integers(200, 600), 2)) @ np.array([[1, 1], [-1, 1]])
    return [square[0], square[1] + (4.05, 0)]


def uneven_moons(rng: Generator) -> Groups:
    n = rng.integers(90, 250)
    return [arc(rng, n, 1, 0.1, 0.5), (1, 0.4) - arc(rng, 3 * n, 1, 0.07, 0.5)]


def spirals(rng: Generator) -> Groups:
    arms, n, groups = rng.integers(2, 4), rng.integers(110, 500), Groups()
    for arm in range(arms):
        along = np.sqrt(np.linspace(0.05, 1, n)) * 3 * np.pi
        angle = along + 2 * np.pi * arm / arms
        curve = np.c_[along * np.cos(angle), along * np.sin(angle)]
        groups.append(curve + rng.normal(size=(n, 2)) * n / 2500)
    return groups


def rings(rng: Generator) -> Groups:
    n, noise = rng.integers(300, 1200), rng.uniform(0.05, 0.13)
    return [arc(rng, n, radius + 1, noise) for radius in range(rng.integers(2, 5))]


def ring_in_noise(rng: Generator) -> Groups:
    clutter = Noise(rng.uniform(-6.5, 6.5, (rng.integers(40, 120), 2)))
    return [arc(rng, 500, 1.2, 0.15), arc(rng, 500, 5, 0.2), clutter]


def target_with_outliers(rng: Generator) -> Groups:
    corners = [blob(rng, 3, (x, y), 0.1) for x in (-3, 3) for y in (-3, 3)]
    return [blob(rng, 400, (0, 0), 0.22), arc(rng, 360, 1.6, 0.1), Noise(np.vstack(corners))]


def linked_rings(rng: Generator) -> Groups:
    n = rng.integers(300, 700)
    flat = [np.c_[arc(rng, n, 1, 0.08), rng.normal(0, 0.08, n)] for _ in range(2)]
    return [flat[0], flat[1][:, [0, 2, 1]] + (1, 0, 0)]


def shapes_in_clutter(rng: Generator) -> Groups:
    n = rng.integers(500, 1100)
    x = rng.uniform(0, 20, 2 * n)
    wave = np.c_[x, 1.2 * np.sin(x / 1.5) + rng.uniform(-0.6, 0.6, 2 * n) - 5.5]
    bars = [rng.uniform((left, -2.5), (left + 1.3, 3.5), (n // 2, 2)) for left in (9, 11.1)]
    solids = [np.add(arc(rng, n, 3, 0.22), (4, 0.5)), disc(rng, n // 3, (4, 0.5), 1.3)]
    line = np.linspace((0, 0.5), (20, 0.5), n // 8) + rng.normal(0, 0.04, (n // 8, 2))
    clutter = np.r_[rng.uniform((-1, -8), (21, 5), (n // 2, 2)), line]
    return [wave, *bars, *solids, disc(rng, n, (16.5, 0.5), 2.4), Noise(clutter)]


def face(rng: Generator) -> Groups:
    n = rng.integers(70, 200)
    eyes = [blob(rng, n, (x, 1.5), 0.22) for x in (-1.7, 1.7)]
    mouth = -arc(rng, n, 2.8, 0.06, 0.5) - (0, 0.4)
    return [*eyes, blob(rng, n, (0, -0.3), (0.15, 0.35)), mouth, arc(rng, 5 * n, 5, 0.12)]


def lanes(rng: Generator) -> Groups:
    lengths = rng.uniform(4, 22, rng.integers(3, 7))
    return [
        rng.uniform((0, 1.3 * lane), (length, 1.3 * lane + 0.6), (int(45 * length), 2))
        for lane, length in enumerate(lengths)
    ]


def blob_beside_line(rng: Generator) -> Groups:
    return [blob(rng, 200, (0, 0), (4, 0.1)), blob(rng, 50, (rng.uniform(-3, 3), 1.6), 0.3)]


FAMILIES: list[Callable[[Generator], Groups]] = [
    many_blobs, uneven_blobs, stretched_blobs, tiny_blobs, blobs_in_more_columns,
    dense_beside_sparse, bridged_discs, touching_squares, uneven_moons, spirals, rings,
    ring_in_noise, target_with_outliers, linked_rings, shapes_in_clutter, face, lanes,
    blob_beside_line,
]  # fmt: skip


def generated_set(
    family: Callable[[Generator], Groups], seed: int
) -> tuple[str, Points, NDArray[np.int64]]:
    """Its name, shuffled points, and labels from 1, with 0 for noise."""
    rng = np.random.default_rng([seed, FAMILIES.index(family)])
    groups = family(rng)
    parts = [group.points if isinstance(group, Noise) else group for group in groups]
    names = [0 if isinstance(group, Noise) else i + 1 for i, group in enumerate(groups)]
    labels = np.repeat(names, [len(part) for part in parts])
    order = rng.permutation(len(labels))
    return f"{family.__name__}_{seed}", np.vstack(parts)[order], labels[order]
