"""Colour compression: a picture's pixels are a table of three columns."""

import math
from dataclasses import dataclass

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix, generator, spread_sample
from spectral_cli.baselines.centres import Centres
from spectral_cli.dataset.dataset import Dataset, Facts, Fitted
from spectral_cli.dataset.encoder import Encoder
from spectral_cli.dataset.scaling import Scaling
from spectral_cli.geometry.lloyd import means
from spectral_cli.options import Options
from spectral_cli.tasks.fitting import fit
from spectral_cli.tasks.run import Run

_FITTED_PIXELS = 50_000


@dataclass(frozen=True)
class Quantized:
    labels: Labels  # frames × height × width
    palette: Matrix
    shares: Array
    colours_before: int
    rmse: float  # over the three channels, from 0 to 255

    @property
    def psnr(self) -> float | None:
        return 20 * math.log10(255 / self.rmse) if self.rmse else None


def quantize(
    name: str, pixels: Array, alpha: Array | None, method: str, k: int, options: Options
) -> Quantized:
    red, green, blue = (pixels[..., channel].astype(np.int32).ravel() for channel in range(3))
    keys = red << 16 | green << 8 | blue
    visible = keys if alpha is None or not alpha.any() else keys[alpha.ravel() > 0]
    present, counts = np.unique(visible, return_counts=True)
    colours = _channels(present)
    labels, palette = np.arange(len(present)), colours
    if len(present) > k:
        sample = visible[
            spread_sample(len(visible), _FITTED_PIXELS, generator(options.seed or 0, "pixels"))
        ]
        if len(np.unique(sample)) < 2 * k:  # a drawing's rare colours would be missed
            sample = np.r_[sample, present[:: 1 + len(present) // _FITTED_PIXELS]]
        unscaled = Scaling("none", "colours", np.zeros(3), np.ones(3))
        data = Dataset(
            name,
            Facts("table", "picture", len(sample), "row"),
            Fitted(np.arange(len(sample)), {}),
            encoder=Encoder(["red", "green", "blue"], unscaled, [], None, False),
            features=_channels(sample),
        )
        run = Run(data, options)
        run.expect(k)
        rule = fit(run, method, k).rule
        assert rule
        labels = rule.label(colours)
        if isinstance(rule, Centres) and method != "kmeans":  # medians or medoids
            palette = rule.centres
        else:
            palette = means(colours, labels, k, counts)
    palette = palette.round().clip(0, 255)
    error = counts @ np.square(colours - palette[labels]).mean(axis=1) / counts.sum()
    lookup = np.zeros(1 << 24, np.min_scalar_type(len(palette)))
    lookup[present] = labels
    return Quantized(
        lookup[keys].reshape(pixels.shape[:-1]),
        palette.astype(np.uint8),
        np.bincount(labels, counts, len(palette)) / counts.sum(),
        len(present),
        math.sqrt(error),
    )


def _channels(keys: Array) -> Matrix:
    return np.column_stack([keys >> 16, keys >> 8 & 255, keys & 255]).astype(float)
