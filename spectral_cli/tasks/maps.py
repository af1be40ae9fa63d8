"""The map: a place in two dimensions for every row, from a layout of the graph."""

import functools
from dataclasses import dataclass

import numpy as np

from spectral_cli import progress
from spectral_cli.arrays import Array, Labels, Matrix, generator
from spectral_cli.dataset.dataset import Dataset, spread
from spectral_cli.explanation.layout import between, lay_out
from spectral_cli.graph.graph import Graph
from spectral_cli.tasks.run import Run


@dataclass(frozen=True)
class Map:
    data: Dataset
    graph: Graph
    places: Matrix  # of the graph's nodes if it is tied, else of the fitted rows

    def of_fitted(self, rows: Array) -> Matrix:
        if self.graph.tied:
            return _placed(self.graph, self.places, self.data.points("A map")[rows])
        return self.places[rows]

    def of_all(self) -> Matrix:
        """NaN for a row that was skipped."""
        if self.data.sampled:
            with progress.step("Placing rows"):
                blocks = self.data.map(functools.partial(_placed, self.graph, self.places))
                return np.vstack([spread(places, kept, np.nan) for places, kept in blocks])
        every = np.full((self.data.facts.rows, 2), np.nan, np.float32)
        every[self.data.fitted.positions] = self.of_fitted(
            np.arange(len(self.data.fitted.positions))
        )
        return every


def make_map(run: Run, labels: Labels) -> Map:
    """`labels` are those of the fitted rows."""
    graph, rng = run.graph, generator(run.seed, "map")
    weights, node_of_row = graph.weights, graph.node_of_row
    if node_of_row.min() < 0:  # a network's islands are no nodes of its main graph
        assert graph.whole is not None
        weights, node_of_row = graph.whole, np.arange(len(labels))
    node_labels = np.zeros(weights.shape[0], np.int32)
    node_labels[node_of_row] = labels.astype(np.int32) + 1
    with progress.step("Laying out the map"):
        places = lay_out(weights, node_labels, rng)
    return Map(run.data, graph, places if graph.tied else places[node_of_row])


def _placed(graph: Graph, places: Matrix, features: Matrix) -> Matrix:
    return between(graph.ties(features), places) if len(features) else places[:0]
