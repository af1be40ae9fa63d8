"""Fitted rules that label any row from its features alone, and so serve new and streamed rows."""

from dataclasses import dataclass

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix, unit_rows
from spectral_cli.geometry.nearest import Search
from spectral_cli.geometry.space import Landmarks
from spectral_cli.graph.matching import Matching
from spectral_cli.partition.mixture import Mixture


@dataclass(frozen=True)
class Centres:
    """The nearest centre's label."""

    centres: Matrix
    p: int

    def label(self, features: Matrix) -> Labels:
        return Search(self.centres, self.p).query(features)[1][:, 0]

    def confidence(self, features: Matrix) -> Array:
        """1 at a centre, and 0 midway between the two nearest."""
        if len(self.centres) == 1:
            return np.ones(len(features))
        first, second = Search(self.centres, self.p).query(features, 2)[0].T
        return np.clip(1 - first / np.maximum(second, 1e-30), 0, 1)


@dataclass(frozen=True)
class NearestNodes:
    """The label of the nearest nodes of the graph, the nearer counting for more."""

    landmarks: Landmarks
    labels: Labels
    margins: Array
    voters: int

    def decide(self, lengths: Matrix, found: Array) -> Labels:
        labels = self.labels[found]
        if found.shape[1] == 1:
            return labels[:, 0]
        say = 1 / (lengths.astype(float) ** 2 + 1e-30)  # a training row keeps its own label
        support = np.einsum("ijk,ik->ij", labels[:, :, None] == labels[:, None, :], say)
        return labels[np.arange(len(labels)), support.argmax(axis=1)]

    def label(self, features: Matrix) -> Labels:
        return self.decide(*self.landmarks.locate(features, self.voters))

    def confidence(self, features: Matrix) -> Array:
        return self.margins[self.landmarks.locate(features, 1)[1][:, 0]]


@dataclass(frozen=True)
class LevelCentres:
    """The nearest centre in the embedding, where a row lies at the mean of its levels."""

    matching: Matching
    vectors: Matrix  # levels × k
    centres: Centres

    def label(self, features: Matrix) -> Labels:
        return self.centres.label(unit_rows(self.matching.ties(features) @ self.vectors))

    def confidence(self, features: Matrix) -> Array:
        return self.centres.confidence(unit_rows(self.matching.ties(features) @ self.vectors))


Rule = Centres | NearestNodes | LevelCentres | Mixture
