"""Labels for a graph's nodes from the first k vectors of its embedding."""

import numpy as np

from spectral_cli.arrays import Labels, distinct_rows, generator, squared_norms
from spectral_cli.embedding.rounding import round_vectors
from spectral_cli.embedding.spectrum import Embedding
from spectral_cli.geometry.lloyd import means
from spectral_cli.graph import topology
from spectral_cli.graph.graph import Graph
from spectral_cli.graph.parts import group_components


def round_embedding(graph: Graph, embedding: Embedding, k: int, assign: str, seed: int) -> Labels:
    vectors, mass = embedding.spectrum.vectors[:, :k], graph.mass
    component = topology.components(graph.weights, mass)
    sizes = np.bincount(component, mass)
    points = graph.landmarks.points if graph.landmarks else None
    # Regularisation exists so that a few small components do not take the place of communities.
    parts = np.count_nonzero(sizes >= 0.1 * sizes.sum() / k) if embedding.tau else len(sizes)
    if assign == "auto" and parts >= k:
        return group_components(component, k, points, mass)
    if points is not None and graph.route == "textbook":  # identical rows must share a label
        first, sets = distinct_rows(points)
        vectors = means(vectors, sets, len(first))[sets] if len(first) < len(sets) else vectors

    # On a component that no vector reaches there is only rounding noise; it stays whole.
    reached = (np.bincount(component, squared_norms(vectors)) > 1e-4)[component]
    some = slice(None) if reached.all() else reached
    normalise = embedding.laplacian in ("symmetric", "affinity")
    found = round_vectors(vectors[some], assign, normalise, mass[some], generator(seed, "assign"))
    labels = np.full(len(mass), np.bincount(found, mass[some]).argmin())
    labels[some] = found
    return labels
