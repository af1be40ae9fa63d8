"""What the graph stage produces."""

from dataclasses import dataclass

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix, Sparse
from spectral_cli.geometry.space import Landmarks
from spectral_cli.graph.anchors import tie_to_anchors

SMALLEST_CLUSTER = 5  # rows; anything smaller that stands apart is an island


@dataclass(frozen=True)
class Graph:
    """Weights between nodes, and the way from the fitted rows to the nodes.

    A node is a row, a set of identical rows, or an anchor. Islands are no
    nodes, so they cannot use up an eigenvector.
    """

    route: str  # neighbours, anchors, textbook or given
    description: str
    weights: Sparse  # nodes × nodes
    mass: Array  # fitted rows at each node
    node_of_row: Labels  # for a row in an island, the nearest node; -1 if there is none
    island_of_row: Labels  # -1 outside islands; the largest island is 0
    automatic: bool = False  # built to the default method's recipe
    landmarks: Landmarks | None = None  # where the nodes lie
    tie_widths: Array | None = None  # set if rows are tied to several nodes
    whole: Sparse | None = None  # rows × rows, islands included, for a textbook or given graph
    some_distances: Matrix | None = None  # among a sample of the nodes, if they have no landmarks

    @property
    def tied(self) -> bool:
        """Whether the public matrix is rows × anchors."""
        return self.tie_widths is not None

    def first_rows(self) -> Array:
        """Each node's first fitted row."""
        members = np.flatnonzero(self.island_of_row < 0)
        return members[np.unique(self.node_of_row[members], return_index=True)[1]]

    def ties(self, features: Matrix) -> Sparse:
        """Rows × nodes; each row sums to 1."""
        assert self.landmarks and self.tie_widths is not None
        return tie_to_anchors(self.landmarks, self.tie_widths, self.landmarks.space.place(features))

    def check(self, rows: int) -> None:
        """Raise ValueError unless the parts, as read from a file, fit each other."""
        nodes = len(self.mass)
        shapes = [self.weights.shape == (nodes, nodes), self.weights.data.min(initial=0) >= 0]
        shapes += [self.mass.ndim == 1 and self.mass.min() >= 0]
        shapes += [len(self.landmarks.points) == nodes] if self.landmarks else []
        shapes += [] if self.tie_widths is None else [self.tie_widths.shape == (nodes,)]
        if (some := self.some_distances) is not None:
            shapes += [some.shape == (len(some),) * 2 and 0 <= some.min() <= some.max() <= 1]
        if not (all(shapes) and self.node_of_row.shape == self.island_of_row.shape):
            raise ValueError("the graph's parts differ in size")
        if self.node_of_row.shape != (rows,) or not (
            -1 <= self.node_of_row.min() <= self.node_of_row.max() < nodes
        ):
            raise ValueError("the graph does not match its rows")
