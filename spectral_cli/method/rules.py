"""Fitted rules that label any row from its features alone, and so serve new and streamed rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix, unit_rows
from spectral_cli.baselines.centres import Centres
from spectral_cli.baselines.mixture import Mixture
from spectral_cli.geometry.grid import GRID_COLUMNS, LabelGrid
from spectral_cli.geometry.nearest import Search
from spectral_cli.geometry.space import Landmarks
from spectral_cli.method.matching import Matching

_GRID_ROWS = 20_000  # a block this long repays the making of a grid


@dataclass(frozen=True)
class NearestNodes:
    """The label of the nearest nodes of the graph, the nearer counting for more."""

    landmarks: Landmarks
    labels: Labels
    margins: Array
    voters: int

    @cached_property
    def _grid(self) -> LabelGrid:
        return LabelGrid(Search(self.landmarks.points, self.landmarks.space.p), self.labels)

    def label_points(self, points: Matrix, within: float = np.inf) -> tuple[Labels, Array]:
        """Labels of placed rows; and distances to the nearest node, or 0 where surely `within`."""
        if points.shape[1] > GRID_COLUMNS or len(points) < _GRID_ROWS or self.voters > 1:
            lengths, found = self.landmarks.nearest(points, self.voters)
            return self._decide(lengths, found), lengths[:, 0]
        labels, gaps = self._grid.lookup(points, within), np.zeros(len(points))
        unsettled = np.flatnonzero(labels < 0)
        lengths, found = self.landmarks.nearest(points[unsettled], 1)
        labels[unsettled], gaps[unsettled] = self.labels[found[:, 0]], lengths[:, 0]
        return labels, gaps

    def _decide(self, lengths: Matrix, found: Array) -> Labels:
        labels = self.labels[found]
        if found.shape[1] == 1:
            return labels[:, 0]
        say = 1 / (lengths.astype(float) ** 2 + 1e-30)  # a training row keeps its own label
        support = np.einsum("ijk,ik->ij", labels[:, :, None] == labels[:, None, :], say)
        return labels[np.arange(len(labels)), support.argmax(axis=1)]

    def label(self, features: Matrix) -> Labels:
        return self.label_points(self.landmarks.space.place(features))[0]

    def confidence(self, features: Matrix) -> Array:
        return self.margins[self.landmarks.locate(features, 1)[1][:, 0]]


@dataclass(frozen=True)
class LevelCentres:
    """The nearest centre in the embedding, where a row lies at the mean of its levels.

    Only models of format version 1 hold this rule.
    """

    matching: Matching
    vectors: Matrix  # levels × k
    centres: Centres

    def label(self, features: Matrix) -> Labels:
        return self.centres.label(unit_rows(self.matching.ties(features) @ self.vectors))

    def confidence(self, features: Matrix) -> Array:
        return self.centres.confidence(unit_rows(self.matching.ties(features) @ self.vectors))


Rule = Centres | NearestNodes | LevelCentres | Mixture
