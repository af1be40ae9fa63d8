"""Whether a new row is like any that a model was trained on."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spectral_cli.arrays import Array, Matrix, distinct_rows, subsample
from spectral_cli.geometry.space import Landmarks, working_space
from spectral_cli.method.rules import NearestNodes

_REFERENCES = 2000
_PROBES = 4000


@dataclass(frozen=True)
class Novelty:
    landmarks: Landmarks
    radius: float

    @cached_property
    def _nodes(self) -> NearestNodes:
        alike = np.zeros(len(self.landmarks.points), int)
        return NearestNodes(self.landmarks, alike, alike, 1)

    def gaps(self, points: Matrix) -> Array:
        """The distance to the nearest landmark, or 0 where it is surely not far."""
        return self._nodes.label_points(points, self.radius)[1]

    def far(self, features: Matrix, points: Matrix, lengths: Array) -> Array:
        """`points` are the features in the landmarks' space, and `lengths` lead to the nearest."""
        return _gaps(self.landmarks, features, points, lengths) > self.radius


def _gaps(landmarks: Landmarks, features: Matrix, points: Matrix, lengths: Array) -> Array:
    if landmarks.space.axes is None:
        return lengths
    return np.sqrt(lengths**2 + landmarks.space.residuals(features, points))


def fit_novelty(features: Matrix, landmarks: Landmarks | None, rng: np.random.Generator) -> Novelty:
    """Far is well beyond the distance within which 99% of training rows find another landmark."""
    if landmarks is None:
        space = working_space(features, "euclidean", rng)
        points = space.place(subsample(features, 10 * _REFERENCES, rng))
        landmarks = Landmarks(space, subsample(points[distinct_rows(points)[0]], _REFERENCES, rng))
    probes = subsample(features, _PROBES, rng)
    points = landmarks.space.place(probes)
    lengths = landmarks.nearest(points, 2)[0]
    to_other = np.where(lengths[:, 0] > 1e-3 * lengths[:, -1], lengths[:, 0], lengths[:, -1])
    usual = np.quantile(_gaps(landmarks, probes, points, to_other), 0.99, method="lower")
    # With more columns distances vary less, so a smaller excess is already unusual.
    return Novelty(landmarks, float(usual) * max(1.4, 1 + 3 / math.sqrt(features.shape[1])))
