"""Writes the made-up samples beside this file: python sample_data/make_shapes.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def write_points(path: Path, points: NDArray, shapes: NDArray) -> None:
    rows = (f"{x:.3f},{y:.3f},{shape}\n" for (x, y), shape in zip(points, shapes, strict=True))
    path.write_text("x,y,shape\n" + "".join(rows))


def main(folder: Path) -> None:
    rng = np.random.RandomState(0)  # its stream is fixed across numpy's releases

    which, angle = rng.choice(3, 900, p=[1 / 6, 2 / 6, 3 / 6]), rng.uniform(0, 2 * np.pi, 900)
    points = np.c_[np.cos(angle), np.sin(angle)] * (which[:, None] + 1)
    names = np.array(["inner", "middle", "outer"])[which]
    write_points(folder / "rings.csv", points + rng.normal(0, 0.09, points.shape), names)

    which, angle = rng.randint(2, size=400), rng.uniform(0, np.pi, 400)
    points = np.c_[np.cos(angle), np.sin(angle)]
    points = np.where(which[:, None], np.array([1, 0.5]) - points, points)
    names = np.array(["upper", "lower"])[which]
    write_points(folder / "moons.csv", points + rng.normal(0, 0.07, points.shape), names)

    team = np.arange(120) % 4
    chance = np.where(team[:, None] == team, 0.25, 0.015)
    edges = np.argwhere(np.triu(rng.uniform(size=chance.shape) < chance, 1))
    lines = (f"n{tail},n{head}\n" for tail, head in edges)
    (folder / "network.csv").write_text("source,target\n" + "".join(lines))
    lines = (f"n{node},{'ABCD'[own]}\n" for node, own in enumerate(team))
    (folder / "network.teams.csv").write_text("node,team\n" + "".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
