"""What the pictures show, cut down to as much as can be seen."""

import numpy as np

from spectral_cli.arrays import (
    Array,
    Labels,
    Matrix,
    generator,
    membership,
    principal_axes,
    subsample,
)
from spectral_cli.errors import InputError
from spectral_cli.geometry.lloyd import groups_of
from spectral_cli.geometry.space import FEW_COLUMNS
from spectral_cli.graph.public import public_matrix
from spectral_cli.tasks.coordinates import fitted_coordinates
from spectral_cli.tasks.run import Run

_POINTS = 30_000
_CELLS = 200


def visible_rows(run: Run, labels: Labels) -> Array:
    """A sample of the fitted rows, in which even the rarest cluster shows."""
    rng, share = generator(run.seed, "plot"), _POINTS / len(labels)
    groups = groups_of(labels.astype(int) + 1, int(labels.max()) + 2)
    return np.concatenate(
        [subsample(rows, max(30, int(share * len(rows))), rng) for rows in groups]
    )


def needs_map(run: Run) -> bool:
    """Whether two axes of the features would show little: they are many, or there are none."""
    return run.data.features is None or run.data.features.shape[1] > FEW_COLUMNS


def feature_view(run: Run, rows: Array, dimensions: int) -> tuple[Matrix, list[str]]:
    """The columns themselves if they are few, else the principal axes; and their names."""
    encoder = run.data.encoder
    if not encoder:
        return embedding_view(run, rows, dimensions)
    features = run.data.points("A picture")[rows]
    only_numbers = encoder.invertible and not encoder.categories
    if only_numbers and len(encoder.numeric) == 1:
        order = run.data.fitted.positions[rows] + 1
        return np.column_stack([encoder.original(features), order]), [*encoder.numeric, "row"]
    if only_numbers and len(encoder.numeric) <= dimensions:
        return encoder.original(features), encoder.numeric
    mean, axes = principal_axes(subsample(features, 5000, generator(run.seed, "plot")), dimensions)
    return features @ axes - mean @ axes, [
        f"principal axis {at + 1}" for at in range(axes.shape[1])
    ]


def embedding_view(run: Run, rows: Array, dimensions: int) -> tuple[Matrix, list[str]]:
    vectors = fitted_coordinates(run, rows)
    if vectors.shape[1] < dimensions:
        raise InputError(f"the embedding has fewer than {dimensions} vectors. Raise --max-k.")
    first = int(vectors.shape[1] > dimensions)  # the first vector shows only the degrees
    shown = range(first, first + dimensions)
    return vectors[:, shown], [f"eigenvector {at + 1}" for at in shown]


def affinity_view(run: Run, rows: Array, labels: Labels) -> Matrix:
    """The mean affinity between runs of these rows, in order of cluster and at random within it."""
    rows = rows[labels[rows] >= 0]
    rows = rows[np.lexsort((generator(run.seed, "plot").random(len(rows)), labels[rows]))]
    count = min(len(rows), _CELLS)
    cell = np.arange(len(rows)) * count // len(rows)
    averaging = membership(cell, count, 1 / np.bincount(cell)[cell]).T.tocsr()
    if not run.graph.tied:
        return (averaging @ public_matrix(run.graph)[rows][:, rows] @ averaging.T).toarray()
    ties = (averaging @ run.graph.ties(run.data.points("A picture")[rows])).toarray()
    return ties / np.maximum(run.graph.mass, 1) @ ties.T
