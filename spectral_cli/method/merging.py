"""Joining the groups of a small, dense graph two at a time."""

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix, compact


def merge_order(between: Matrix, power: float = 1.0, until: int = 1) -> tuple[Array, Matrix]:
    """Join the pair with the largest weight^power / (volᵢ · volⱼ), until so many groups are left.

    With a power of 1 that is the order in which a falling resolution would join them; a lower
    power favours groups of even size. Returns the pairs, of which the first takes in the second,
    and for each pair the weight between them and the product of their volumes.
    """
    between, count = between.copy(), len(between)
    volumes, every = between.sum(axis=1), np.arange(count)
    pull = between**power / volumes / volumes[:, None]
    np.fill_diagonal(pull, -1)
    alive, partner = np.ones(count, bool), pull.argmax(axis=1)
    pairs, joined = np.empty((count - until, 2), np.int32), np.empty((count - until, 2))
    for step in range(count - until):
        best = pull[every, partner]
        a = best.argmax()
        b = partner[a]
        pairs[step], joined[step] = (a, b), (between[a, b], volumes[a] * volumes[b])
        between[:, a] = between[a] = between[a] + between[b]
        volumes[a], alive[b] = volumes[a] + volumes[b], False
        pull[a] = pull[:, a] = np.where(alive, between[a] ** power / volumes / volumes[a], -1)
        pull[b] = pull[:, b] = pull[a, a] = -1
        stale = np.flatnonzero(((partner == a) | (partner == b) | (pull[a] > best)) & alive)
        partner[stale] = pull[stale].argmax(axis=1)
    return pairs, joined


def after_merging(pairs: Array, count: int) -> Labels:
    """The labels of `count` groups once these pairs are joined."""
    labels = np.arange(count)
    for a, b in pairs[::-1].tolist():
        labels[b] = labels[a]
    return compact(labels)


def merged(between: Matrix, k: int, power: float = 1.0) -> Labels:
    return after_merging(merge_order(between, power, k)[0], len(between))
