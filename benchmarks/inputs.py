"""Large seeded inputs, written once to a folder. Each table's classes are in its label column."""

import runpy
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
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


def _uneven_labels(rng: Generator, rows: int, k: int, ratio: float) -> NDArray:
    """Classes of which the largest may be `ratio` times the smallest."""
    weights = ratio ** rng.random(k)
    return rng.permutation(np.repeat(np.arange(k), rng.multinomial(rows, weights / weights.sum())))


def sheets(rng: Generator, rows: int = 100_000, width: int = 50, k: int = 10) -> Labelled:
    """Each class is a rippled surface of five dimensions, with noise in every column."""
    labels, places = rng.integers(k, size=rows), rng.normal(size=(rows, 5))
    points = rng.normal(0, 0.42, (k, width))[labels] + rng.normal(0, 0.45, (rows, width))
    for label in range(k):
        inside = labels == label
        slopes, ripples = places[inside] @ rng.normal(size=(2, 5, width))
        points[inside] += 0.27 * slopes + 0.7 * np.sin(ripples / 2)
    return points, labels


def topics(rng: Generator, rows: int = 100_000, width: int = 384, k: int = 300) -> Labelled:
    """Like text embeddings: unit vectors around related topics, each drawn out along six axes."""
    labels, themes = _uneven_labels(rng, rows, k, 10), rng.normal(0, 0.6, (k // 10, width))
    points = rng.normal(0, 0.75, (rows, width))
    for label in range(k):
        inside = labels == label
        axes, centre = rng.normal(0, 0.2, (6, width)), rng.normal(rng.choice(themes), 0.55)
        points[inside] += centre + rng.normal(size=(inside.sum(), len(axes))) @ axes
    rotation = np.linalg.qr(rng.normal(size=(width, width)))[0]
    points = points / np.sqrt(np.arange(10, width + 10)) @ rotation  # variance falls as 1 / rank
    return points / np.linalg.norm(points, axis=1)[:, None], labels


def communities(rng: Generator, nodes: int = 500_000) -> tuple[pd.DataFrame, NDArray]:
    """Edges, and each node's community. These have 20 to 400 nodes, and keep 60% of their edges.

    Degrees follow a power law from 8 to 100, and the ends of edges are paired at random.
    """
    bounds = np.cumsum((20 * 20 ** rng.random(nodes // 20)).astype(int))
    labels = np.searchsorted(bounds, rng.permutation(nodes), side="right")
    degrees = (8 / np.sqrt(1 - rng.random(nodes))).clip(max=100).astype(int)
    ends = rng.permutation(np.repeat(np.arange(nodes), degrees))
    inner, outer = np.split(ends[: len(ends) // 2 * 2], [int(0.3 * len(ends)) * 2])
    paired = np.r_[outer, inner[np.argsort(labels[inner], kind="stable")]]
    return pd.DataFrame({"source": paired[::2], "target": paired[1::2]}), labels


def cells(
    rng: Generator, rows: int = 50_000, genes: int = 15_000, k: int = 25
) -> tuple[sparse.csr_array, NDArray]:
    """Counts of about 1,200 reads in each cell. A cell type raises one gene in fifty sixfold."""
    labels, usual = _uneven_labels(rng, rows, k, 20), np.exp(rng.normal(0, 1.8, genes))
    by_type = []
    for members in np.bincount(labels, minlength=k):
        levels = usual * 6.0 ** rng.binomial(1, 0.02, genes)
        starts = np.r_[0, np.exp(rng.normal(7, 0.4, members)).astype(int).cumsum()]
        reads = rng.choice(genes, starts[-1], p=levels / levels.sum())
        parts = (array.astype(np.int32) for array in (np.ones(len(reads)), reads, starts))
        by_type.append(sparse.csr_array(tuple(parts), shape=(members, genes)))
        by_type[-1].sum_duplicates()
    counts = sparse.vstack(by_type, format="csr")
    return counts[np.argsort(np.argsort(labels, kind="stable"))], labels


def _frame(points: NDArray, labels: NDArray) -> pd.DataFrame:
    return pd.DataFrame(points.astype(np.float32)).add_prefix("x").assign(label=labels)


_KINDS = {
    "curved": (".parquet", lambda rng: _frame(*sheets(rng))),
    "topics": (".parquet", lambda rng: _frame(*topics(rng))),
    "communities": (".csv", communities),
    "cells": (".npz", cells),
}


def write_kind(folder: Path, kind: str, generators: Path | None = None) -> Path:
    """One of `_KINDS`, or what the function of that name in the file of `generators` returns."""
    ending, make = _KINDS[kind]
    path = folder / f"{generators.stem if generators else 'own'}-{kind}{ending}"
    if path.exists():
        return path
    made = runpy.run_path(str(generators))[kind]() if generators else make(np.random.default_rng(0))
    if ending == ".parquet":
        made.to_parquet(path, use_dictionary=False)
        return path
    data, labels = made
    pd.DataFrame({"label": labels}).to_csv(path.with_suffix(".labels.csv"), index_label="node")
    if ending == ".csv":
        data.to_csv(path, index=False)
    else:
        sparse.save_npz(path, data, compressed=False)
    return path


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
