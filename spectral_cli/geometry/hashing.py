"""Spectral hashing (Weiss, Torralba and Fergus, 2008)."""

from dataclasses import dataclass

import numpy as np

from spectral_cli import parallel
from spectral_cli.arrays import Array, Matrix, principal_axes, subsample

_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)


@dataclass(frozen=True)
class Hasher:
    """Bit i is 1 where cos(x · waves[:, i] − phases[i]) > 0."""

    waves: Matrix
    phases: Array

    def __post_init__(self) -> None:
        if self.phases.shape != self.waves.shape[1:]:
            raise ValueError("its phases do not match its waves")

    def bits(self, features: Matrix) -> Matrix:
        def signs(rows: slice) -> Matrix:
            return np.cos(features[rows] @ self.waves - self.phases) > 0

        return np.concatenate(parallel.each_range(signs, len(features), 4096))

    def codes(self, features: Matrix) -> Array:
        """Hexadecimal strings with the first bit highest, padded with zeros on the left."""
        bits = np.pad(self.bits(features), ((0, 0), (-len(self.phases) % 8, 0)))
        octets, width = np.packbits(bits, axis=1), -(-len(self.phases) // 4)
        digits = np.stack([octets >> 4, octets & 15], axis=2).reshape(
            len(bits), 2 * octets.shape[1]
        )
        return _DIGITS[digits[:, -width:]].copy().view(f"S{width}")[:, 0]


def fit_hasher(features: Matrix, bits: int, rng: np.random.Generator) -> Hasher:
    """The `bits` modes cos(mπ(xⱼ − aⱼ)/Rⱼ) of lowest frequency along the principal axes."""
    axes = principal_axes(subsample(features, 20_000, rng), bits)[1]
    along = np.concatenate(parallel.each_range(lambda r: features[r] @ axes, len(features), 4096))
    low, spans = along.min(axis=0), np.maximum(np.ptp(along, axis=0), 1e-30).astype(float)
    frequencies = np.pi * np.arange(1, bits + 1) / spans[:, None]
    lowest = np.argsort(frequencies, axis=None, kind="stable")[:bits]
    axis, frequency = lowest // bits, frequencies.ravel()[lowest]
    return Hasher((axes[:, axis] * frequency).astype(features.dtype), low[axis] * frequency)
