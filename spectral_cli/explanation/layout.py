"""A graph in two dimensions, with neighbours close together.

The objective is that of LargeVis (Tang et al., 2016) and UMAP (McInnes et al., 2018): with
q = 1 / (1 + d²), raise log q along edges and log(1 − q) between random pairs. The graph is
contracted until it is small, laid out there by its eigenvectors, and refined on the way back.
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from spectral_cli import parallel
from spectral_cli.arrays import (
    Array,
    Labels,
    Matrix,
    Sparse,
    crossing,
    entry_rows,
    from_rows,
    membership,
    row_sums,
    top_eigenvectors,
    with_values,
)

_COARSEST = 100  # nodes with edges, at which contraction stops
_LEAST_MERGED = 0.3  # of the nodes, for a contraction to be worth a level
_RADIUS = 5.0  # of the first layout; the kernel's own length is 1
_DRAWS = 48  # of neighbours for each node, which the steps take in turn
_PUSHES = 20  # random pairs for each edge; with fewer, classes that touch stay mixed
_MOVES, _FEWEST_STEPS, _MOST_STEPS = 8_000_000, 80, 1000  # a step moves every node once
_FIRST_RATE = 0.25  # a pull then brings a node half the way to a close neighbour
_SOFTENING = 0.1  # added to d², so that a push stays finite
_OUTLYING, _GATHERING, _GATHER_EVERY = 2, 0.2, 20  # in median radii; as a share; in steps
_FAINTEST = 1e-20  # of the heaviest edge; a lighter one could vanish in float32
_BLOCK = 1 << 14  # nodes whose temporary arrays fit in the cache


def lay_out(weights: Sparse, labels: Labels, rng: np.random.Generator) -> Matrix:
    """Nodes × 2. The labels only guide the contraction: forces come from the edges alone."""
    places = _laid_out(_without_loops(weights), labels, rng, _MOST_STEPS).T
    places = places - places.mean(axis=0)
    return places @ top_eigenvectors(places.T @ places, 2)[1]  # the long way across


def between(ties: Sparse, places: Matrix) -> Matrix:
    """Places for rows that are tied to a few nodes: the weighted mean of the nodes' places.

    A node counts less the further it lies from the row's main one, so no row ends in a void.
    """
    rows = entry_rows(ties)
    main = ties.indices[_heaviest(ties)]
    gaps = np.square(places[ties.indices] - places[main[rows]]).sum(axis=1)
    near = with_values(ties, ties.data / (1 + gaps))
    return (near @ places / row_sums(near)[:, None]).astype(np.float32)


def _laid_out(weights: Sparse, labels: Labels, rng: np.random.Generator, steps: int) -> Matrix:
    """2 × nodes."""
    nodes, linked = len(labels), np.flatnonzero(weights.diagonal() == 0)
    if len(linked) <= _COARSEST:
        start = rng.standard_normal((2, nodes), np.float32) * np.float32(_RADIUS)
        if len(linked) > 3:
            start[:, linked] = _eigenvectors(weights[linked][:, linked].toarray())
    else:
        groups = _groups(weights, labels)
        if nodes - groups.max() < _LEAST_MERGED * len(linked):
            labels = np.zeros(nodes, int)  # the clusters are down to about a node each
            groups = _groups(weights, labels)
        count = int(groups.max()) + 1
        merging, inherited = membership(groups, count), np.zeros(count, labels.dtype)
        inherited[groups] = labels
        coarse = _without_loops((merging.T.tocsr() @ weights @ merging).tocsr())
        start = _laid_out(coarse, inherited, rng, _MOST_STEPS // 5).take(groups, axis=1)
    start += rng.standard_normal(start.shape, np.float32) * np.float32(_SOFTENING**0.5)
    steps = int(np.clip(_MOVES * steps // _MOST_STEPS // nodes, _FEWEST_STEPS, steps))
    return _refined(start, _drawn_neighbours(weights, min(_DRAWS, steps), rng), steps, rng)


def _without_loops(weights: Sparse) -> Sparse:
    """Only a node with no edge keeps a loop, so that every node has some neighbour to draw."""
    values = (weights.data / (weights.data.max(initial=0) or 1)).clip(_FAINTEST)
    values[entry_rows(weights) == weights.indices] = 0
    others = with_values(weights, values.astype(np.float32))
    return (others + sparse.diags_array((row_sums(others) == 0).astype(np.float32))).tocsr()


def _heaviest(weights: Sparse) -> Array:
    """The position, among the stored entries, of the largest in each row."""
    largest = np.maximum.reduceat(weights.data, weights.indptr[:-1])
    found = np.flatnonzero(weights.data == np.repeat(largest, np.diff(weights.indptr)))
    return found[np.searchsorted(found, weights.indptr[:-1])]


def _groups(weights: Sparse, labels: Labels) -> Labels:
    """Join each node to the neighbour in its cluster for which their edge matters most."""
    shares = weights.data / row_sums(weights).astype(np.float32)[weights.indices]
    shares[crossing(weights, labels)] = 0
    best, nodes = _heaviest(with_values(weights, shares)), np.arange(len(labels))
    partners = np.where(shares[best] > 0, weights.indices[best], nodes)
    links = from_rows(partners[:, None], np.ones(len(nodes), np.int8), len(nodes))
    return csgraph.connected_components(links, connection="weak")[1]


def _eigenvectors(weights: Matrix) -> Matrix:
    """2 × nodes: Belkin and Niyogi's Laplacian eigenmap."""
    # Weak edges between all nodes keep the components from taking an eigenvector each.
    dense = weights.astype(float) + weights.mean() / 100
    roots = np.sqrt(dense.sum(axis=1))
    vectors = top_eigenvectors(dense / roots / roots[:, None], 3)[1][:, 1:].T / roots
    return _RADIUS * vectors / vectors.std(axis=1, keepdims=True)


def _drawn_neighbours(weights: Sparse, draws: int, rng: np.random.Generator) -> Array:
    """Draws × nodes: each node's neighbours, about as often as their weights say."""

    def draw(rows: slice) -> Array:
        part = weights[rows]
        running = np.cumsum(part.data / np.repeat(row_sums(part), np.diff(part.indptr)))
        marks = (np.arange(draws) + phases[rows, None]) / draws + np.arange(part.shape[0])[:, None]
        found = np.searchsorted(running, marks)
        return part.indices[found.clip(part.indptr[:-1, None], part.indptr[1:, None] - 1)]

    phases = rng.random(weights.shape[0])
    drawn = np.vstack(parallel.each_range(draw, len(phases), _BLOCK))
    return np.ascontiguousarray(rng.permuted(drawn, axis=1, out=drawn).T)


def _refined(places: Matrix, neighbours: Array, steps: int, rng: np.random.Generator) -> Matrix:
    """Stochastic gradient descent at a falling rate, in which all nodes move at once."""
    nodes = places.shape[1]
    shuffled = np.tile(rng.permutation(nodes), 2)
    for step in range(steps):
        rate = np.float32(2 * _FIRST_RATE * (1 - step / steps))
        # Any stretch of the shuffled nodes is a random partner for each node, at no further cost.
        strangers = places.take(shuffled, axis=1)
        # The pushes grow over the first half, so that chains untangle instead of tearing.
        shifts = rng.integers(nodes, size=min(1 + 2 * _PUSHES * step // steps, _PUSHES))
        friends = places.take(neighbours[step % len(neighbours)], axis=1)
        for start in range(0, nodes, _BLOCK):
            here = places[:, start : start + _BLOCK]
            move = friends[:, start : start + _BLOCK] - here
            move /= 1 + _squares(move)
            for shift in shifts + start:
                away = here - strangers[:, shift : shift + here.shape[1]]
                squares = _squares(away)
                away /= (squares + np.float32(_SOFTENING)) * (squares + 1)
                move += away
            here += rate * move
        if step % _GATHER_EVERY == 0:
            _gather(places, rate)
    return places


def _gather(places: Matrix, rate: np.float32) -> None:
    """Draw outlying nodes in: nothing else holds an island, and it would dwarf the rest."""
    offsets = places - np.median(places, axis=1, keepdims=True)
    radii = np.sqrt(_squares(offsets)) + np.float32(_SOFTENING)
    excess = np.maximum(1 - _OUTLYING * np.median(radii) / radii, 0)
    places -= _GATHERING * rate * excess * offsets


def _squares(offsets: Matrix) -> Array:
    return offsets[0] * offsets[0] + offsets[1] * offsets[1]
