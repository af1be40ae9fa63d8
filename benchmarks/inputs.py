"""Large seeded inputs, written once to a folder. Each table's classes are in its label column."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.random import Generator
from numpy.typing import NDArray
from pyarrow import csv
from scipy import sparse

Labelled = tuple[NDArray, NDArray]
_PIECE_CELLS = 8_000_000


def rings(rng: Generator, rows: int) -> Labelled:
    """Three rings of radius 1, 2 and 3, with noise 0.13."""
    labels, angle = rng.integers(3, size=rows), rng.uniform(0, 2 * np.pi, rows)
    circle = np.c_[np.cos(angle), np.sin(angle)]
    return circle * (labels[:, None] + 1) + rng.normal(0, 0.13, (rows, 2)), labels


def curved(rng: Generator, rows: int, width: int = 50, k: int = 10) -> Labelled:
    """Noisy, winding curves that lie across each other's centres."""
    shapes = np.random.default_rng(width).normal(size=(k, 5, width))
    labels, along = rng.integers(k, size=rows), rng.uniform(0, 1.5 * np.pi, rows)
    waves = [0.25 + 0 * along, np.cos(along), np.sin(along), np.cos(2 * along), np.sin(2 * along)]
    points = rng.normal(0, 0.25, (rows, width))
    for label in range(k):
        points[labels == label] += np.transpose(waves)[labels == label] @ shapes[label]
    return points, labels


def blobs(rng: Generator, rows: int, width: int = 16, k: int = 10) -> Labelled:
    """Overlapping Gaussians of different spreads."""
    layout = np.random.default_rng([width, k])
    centres = layout.normal(size=(k, width)) * 5.5 * k ** (1 / width) / np.sqrt(width)
    labels, spreads = rng.integers(k, size=rows), layout.uniform(0.6, 1.2, (k, width))
    return centres[labels] + rng.normal(size=(rows, width)) * spreads[labels], labels


def write_table(path: Path, rows: int, make: Callable[[Generator, int], Labelled]) -> Path:
    """CSV or Parquet by the ending, a piece at a time, so that it may exceed memory."""
    if path.exists():
        return path
    rng, draft, writer = np.random.default_rng(rows), path.with_suffix(".draft"), None
    step = _PIECE_CELLS // make(np.random.default_rng(0), 1)[0].shape[1]
    for start in range(0, rows, step):
        points, labels = make(rng, min(step, rows - start))
        points = points.round(5) if path.suffix == ".csv" else points.astype(np.float32)
        table = pa.table({f"x{at}": x for at, x in enumerate(points.T, 1)} | {"label": labels})
        if writer is None and path.suffix == ".csv":
            writer = csv.CSVWriter(draft, table.schema)
        elif writer is None:
            writer = pq.ParquetWriter(draft, table.schema, use_dictionary=False)
        writer.write_table(table)
    writer.close()
    return draft.rename(path)


def write_network(path: Path, nodes: int = 300_000, edges: int = 1_800_000, k: int = 10) -> Path:
    """Planted communities that keep four fifths of their edges; the truth is beside the file."""
    if not path.exists():
        rng = np.random.default_rng(nodes)
        tails, heads = rng.integers(nodes, size=(2, edges))
        heads = np.where(rng.random(edges) < 0.8, heads // k * k + tails % k, heads)
        names = rng.permutation(nodes)
        truth = pa.table({"node": names, "label": np.arange(nodes) % k})
        csv.write_csv(truth, path.with_suffix(".labels.csv"))
        csv.write_csv(pa.table({"source": names[tails], "target": names[heads]}), path)
    return path


def write_mesh(path: Path, across: int = 1250, down: int = 800) -> Path:
    """A rectangular grid, as a scipy sparse matrix."""
    if not path.exists():
        lines = [sparse.diags_array([np.ones(n - 1)] * 2, offsets=[-1, 1]) for n in (across, down)]
        sparse.save_npz(path, sparse.kronsum(*lines, format="csr"), compressed=False)
    return path
