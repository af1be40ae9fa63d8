"""What the rows say about a graph's partition into k, beyond its eigenvalues."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix, compact, generator, spread_sample
from spectral_cli.baselines.mixture import MixtureFit, fit_mixture
from spectral_cli.geometry.entropy import entropy
from spectral_cli.graph.graph import Graph
from spectral_cli.method import coarse
from spectral_cli.method.valleys import weakest_valley

_VALLEY_ROWS, _MIXTURE_ROWS = 20_000, 4000
_MISFIT = 0.2  # nats for each row


class Evidence:
    def __init__(
        self, graph: Graph, features: Matrix | None, partition: Callable[[int], Labels], seed: int
    ) -> None:
        self.graph, self.features, self.seed = graph, features, seed
        self._partition = partition
        self._labels: dict[int, Labels] = {}

    @cached_property
    def _rows(self) -> tuple[Matrix, Array]:
        """A sample of points, and the node of each."""
        graph, rng = self.graph, generator(self.seed, "valleys")
        assert graph.landmarks
        if graph.route == "anchors" and self.features is not None:
            rows = spread_sample(len(self.features), _VALLEY_ROWS, rng)
            return graph.landmarks.space.place(self.features[rows]), graph.node_of_row[rows]
        nodes = spread_sample(len(graph.mass), _VALLEY_ROWS, rng)  # copies of a row are no peak
        return graph.landmarks.points[nodes], nodes

    def valley(self, k: int) -> float | None:
        """The shallowest valley between two clusters; None if the nodes have no positions."""
        if not self.graph.landmarks:
            return None
        labels = self._labels[k] = self._partition(k)
        (points, nodes), weights = self._rows, self.graph.main
        between = coarse.contract(weights, labels)
        return weakest_valley(points, labels[nodes], between, min(1.0, weights.data.max()))

    def _mixture(self, k: int, covariance: str) -> MixtureFit:
        points, nodes = self._few_rows
        labels = self._labels[k][nodes] if k > 1 else np.zeros(len(nodes), int)
        return fit_mixture(points, compact(labels), covariance, 6, prior=1)

    @cached_property
    def _few_rows(self) -> tuple[Matrix, Array]:
        step = 1 + len(self._rows[0]) // _MIXTURE_ROWS
        return self._rows[0][::step], self._rows[1][::step]

    @cached_property
    def _entropy(self) -> float:
        return entropy(self._few_rows[0], generator(self.seed, "entropy"))

    def gaussian_bic(self, k: int) -> float:
        """The BIC of the clusters as Gaussians of any shapes."""
        return max(self._mixture(k, covariance).bic for covariance in ("tied", "full"))

    def blob_bic(self, k: int) -> float:
        """The BIC of the clusters as Gaussians of one shape; −∞ unless those explain the rows
        about as well as each row's neighbours do."""
        fit = self._mixture(k, "tied")
        return fit.bic if -fit.log_likelihood / fit.rows < self._entropy + _MISFIT else -math.inf
