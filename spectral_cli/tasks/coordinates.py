"""The embedding of the rows, where the solver gave that of the nodes."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from spectral_cli import progress
from spectral_cli.arrays import Array, Matrix, row_sums, subsample
from spectral_cli.dataset.dataset import spread
from spectral_cli.embedding.spectrum import row_spectrum
from spectral_cli.graph.graph import Graph
from spectral_cli.tasks.row_tables import row_tables
from spectral_cli.tasks.run import Run

_SCALING_ROWS = 20_000


def node_coordinates(run: Run) -> Matrix:
    """Vectors over the nodes, such that a row lies at the mean of those that it is tied to."""
    vectors, tau = run.embedding.spectrum.vectors, run.embedding.tau
    if run.embedding.laplacian != "symmetric":
        return vectors
    degrees = row_sums(run.graph.weights) + tau
    return vectors / np.sqrt(np.maximum(degrees, 1e-30))[:, None]


def _tied_coordinates(run: Run) -> functools.partial[Matrix]:
    """The map from features to coordinates, scaled so that each column has about unit length."""
    vectors, facts = node_coordinates(run), run.data.facts
    sample = subsample(run.data.points("An embedding"), _SCALING_ROWS, np.random.default_rng(0))
    squares = np.square(_through_ties(run.graph, vectors, sample)).mean(axis=0)
    lengths = np.sqrt(np.maximum(squares * (facts.rows - facts.skipped_rows), 1e-30))
    return functools.partial(_through_ties, run.graph, (vectors / lengths).astype(np.float32))


def _through_ties(graph: Graph, vectors: Matrix, features: Matrix) -> Matrix:
    return graph.ties(features) @ vectors


def fitted_coordinates(run: Run, rows: Array) -> Matrix:
    if run.graph.tied:
        return _tied_coordinates(run)(run.data.points("An embedding")[rows])
    return row_spectrum(run.graph, run.embedding).vectors[rows]


def coordinate_blocks(run: Run) -> Iterator[tuple[Matrix, Array]]:
    """Coordinates a block at a time, and which of the block's rows have them."""
    if run.graph.tied:
        function = _tied_coordinates(run)
        with progress.step("Placing rows"):
            yield from run.data.map(function)
    else:
        kept = np.zeros(run.data.facts.rows, bool)
        kept[run.data.fitted.positions] = True
        yield row_spectrum(run.graph, run.embedding).vectors, kept


def coordinate_tables(run: Run) -> Iterator[Any]:
    """The id and the first `max_k` coordinates of every row; a skipped row's are empty."""
    if run.graph.tied:
        results_of = functools.partial(_numbered_columns, run.max_k, _tied_coordinates(run))
        with progress.step("Placing rows"):
            yield from row_tables(run.data, results_of=results_of)
    else:
        ((vectors, kept),) = coordinate_blocks(run)
        every = spread(vectors, kept, np.nan)
        yield from row_tables(run.data, _numbered_columns(run.max_k, np.asarray, every))


def _numbered_columns(
    count: int, place: Callable[[Matrix], Matrix], rows: Matrix
) -> dict[str, Array]:
    return {f"v{number}": column for number, column in enumerate(place(rows)[:, :count].T, 1)}
