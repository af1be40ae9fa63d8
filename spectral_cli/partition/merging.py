"""Joining pieces until k are left."""

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix, compact
from spectral_cli.geometry.lloyd import means
from spectral_cli.graph.graph import SMALLEST_CLUSTER

_MOST_LINKED = 5000


def merge(between: Matrix, sizes: Array, k: int, power: float = 1.0) -> Labels:
    """Join the pair with the largest cut^power / (volᵢ · volⱼ), islands first.

    A power below 1 favours clusters of even size.
    """
    between, sizes, count = between.copy(), sizes.astype(float), len(sizes)
    volumes = np.maximum(between.sum(axis=1), 1e-100)
    labels, alive = np.arange(count), np.ones(count, bool)
    pull = between**power / volumes / volumes[:, None]
    np.fill_diagonal(pull, -1)
    for _ in range(count - k):
        islands = np.flatnonzero(alive & (sizes < SMALLEST_CLUSTER))
        if len(islands) and sizes[alive].max() >= SMALLEST_CLUSTER and pull[islands].max() > 0:
            a, b = divmod(int(pull[islands].argmax()), count)
            a = int(islands[a])
        else:
            a, b = divmod(int(pull.argmax()), count)
        between[a] += between[b]
        between[:, a] = between[a]
        volumes[a] += volumes[b]
        sizes[a] += sizes[b]
        alive[b], labels[labels == b] = False, a
        pull[a] = pull[:, a] = np.where(alive, between[a] ** power / volumes / volumes[a], -1)
        pull[b] = pull[:, b] = pull[a, a] = -1
    return compact(labels)


def group_components(component: Labels, k: int, points: Matrix | None, mass: Array) -> Labels:
    """k clusters from k or more components, numbered by size, without cutting any of them.

    Near ones go together. A network has no nearness, so there the smallest form the last cluster.
    """
    count = int(component.max()) + 1
    if points is None or count == k or count > _MOST_LINKED:
        return np.minimum(component, k - 1)
    from scipy.cluster import hierarchy

    tree = hierarchy.ward(means(points, component, count, mass).astype(float))
    groups = np.arange(count)
    for step, pair in enumerate(tree[: count - k, :2]):
        groups[np.isin(groups, pair)] = count + step
    return compact(groups)[component]
