"""The pictures. They need no display, and the same input gives the same bytes."""

import contextlib
import io
import logging
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix
from spectral_cli.errors import needs_extra, quoted
from spectral_cli.report.lettering import choose_fonts, place_labels
from spectral_cli.report.terminal import plain

# Okabe and Ito's colours, which stay apart under colour blindness; shapes tell further clusters.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288", "#B8AD00")
_MARKERS = "o^sDv"
_STYLE = {
    "text.parse_math": False,  # a dollar sign in a column's name is a dollar sign
    "svg.hashsalt": "spectral",
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
}
_NO_DATE: dict[str, Any] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextlib.contextmanager
def canvas(kind: str, encoded: io.BytesIO, warn: Callable[[list[str]], None]) -> Iterator[Any]:
    """A figure that is written to `encoded` when the block ends."""
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it complains of a missing home
    with needs_extra("plot", "plot"):
        import matplotlib
        from matplotlib.figure import Figure

    with matplotlib.rc_context(matplotlib.rcParamsDefault | _STYLE):  # type: ignore[arg-type]
        figure = Figure((7, 5), 130)
        figure.subplots_adjust(0.13, 0.11, 0.96, 0.92)
        yield figure
        # An SVG file holds text as text, and its viewer finds the fonts.
        if kind != "svg" and (missing := choose_fonts(figure)):
            remedy = "Install a font that does, or write an .svg file."
            warn([f"no installed font has {quoted(missing[:12])}, so boxes are drawn. {remedy}"])
        figure.savefig(encoded, format=kind, metadata=_NO_DATE[kind])


def _whole_ticks(axes: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))


def draw_spectrum(figure: Any, title: str, values: Array, k: int) -> None:
    axes, ranks = figure.subplots(), np.arange(1, len(values) + 1)
    axes.plot(ranks[:k], values[:k], "o", color=COLOURS[0], label=f"first {k}")
    axes.plot(ranks[k:], values[k:], "s", color="0.55", markersize=4.5, label="the rest")
    if k < len(values):
        gap = f"gap of {abs(values[k] - values[k - 1]):.3g} at k = {k}"
        axes.axhspan(values[k - 1], values[k], color=COLOURS[1], alpha=0.3, label=gap, linewidth=0)
        axes.axvline(k + 0.5, color=COLOURS[5], linewidth=1)
    if values[0] == 0 < values[-1]:  # near zero, ratios tell more than differences
        linear = 10 ** math.floor(math.log10(values[-1] / 50))
        axes.set_yscale("symlog", linthresh=linear)
        axes.set_ylim(-0.15 * linear, 1.3 * values[-1])
        axes.yaxis.set_major_formatter("{x:g}")
    axes.set(title=plain(title), xlabel="rank", ylabel="eigenvalue")
    axes.legend(frameon=False, loc="lower right" if values[0] <= values[-1] else "upper right")
    _whole_ticks(axes)


def draw_affinity(figure: Any, title: str, cells: Matrix, sizes: Array) -> None:
    from matplotlib.colors import PowerNorm

    figure.set_size_inches(6.6, 5.4)
    axes, total = figure.subplots(), int(sizes.sum())
    top = float(np.quantile(cells[cells > 0], 0.98)) if cells.any() else 1.0
    image = axes.imshow(
        cells,
        cmap="Blues",
        norm=PowerNorm(0.5, 0, top),
        extent=(0, total, total, 0),
        interpolation="nearest",
    )
    for end, size in zip(np.cumsum(sizes), sizes, strict=True):
        corners = np.array([end - size, end, end, end - size, end - size])
        axes.plot(
            corners, np.roll(corners[:-1], 1)[[0, 1, 2, 3, 0]], color=COLOURS[5], linewidth=0.8
        )
    large = np.flatnonzero(sizes > total / 40)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks((np.cumsum(sizes) - sizes / 2)[large], [str(cluster) for cluster in large])
    axes.set(title=plain(title), xlabel="rows, by cluster", ylabel="rows, by cluster")
    figure.colorbar(image, label="mean affinity", shrink=0.8)


def draw_points(
    figure: Any, title: str, points: Matrix, names: list[str], labels: Labels, sizes: Array
) -> None:
    solid = points.shape[1] == 3
    axes = figure.add_subplot(projection="3d" if solid else None)
    size = float(np.clip(90 / math.sqrt(len(points)), 1.3, 6))
    named = []
    for cluster in [*range(len(sizes)), -1]:
        if not len(members := points[labels == cluster]):
            continue
        colour = "0.7" if cluster < 0 else COLOURS[cluster % len(COLOURS)]
        axes.plot(
            *members.T,
            _MARKERS[max(cluster, 0) // len(COLOURS) % len(_MARKERS)],
            color=colour,
            markersize=size,
            markeredgewidth=0,
            alpha=0.8,
            rasterized=len(points) > 3000,
            label=f"{cluster} ({sizes[cluster]:,})" if cluster >= 0 else "none",
        )
        named += [(central_point(members), [str(cluster)], colour)] * (cluster >= 0)
    axes.set(
        title=plain(title),
        **dict(zip(("xlabel", "ylabel", "zlabel"), map(plain, names), strict=False)),
    )
    if len(sizes) <= 20:
        figure.subplots_adjust(right=0.74 if solid else 0.79)
        figure.legend(
            title="cluster (rows)",
            loc="center right",
            frameon=False,
            markerscale=6 / size,
            fontsize=9,
            handletextpad=0.2,
        )
    if len(sizes) > len(COLOURS) and not solid:  # the colours repeat
        axes.autoscale_view()
        place_labels(axes, named, 8)


def central_point(points: Matrix) -> Array:
    """One of the points, so that a ring or a cluster in two parts is labelled where it lies."""
    return points[np.abs(points - np.median(points, axis=0)).sum(axis=1).argmin()]


def draw_curves(figure: Any, title: str, estimators: dict[str, dict[str, Any]]) -> None:
    across = min(len(estimators), 4 if len(estimators) > 6 else 3 if len(estimators) > 4 else 2)
    down = math.ceil(len(estimators) / across)
    figure.set_size_inches(max(6, 3.4 * across), 0.6 + 3 * down)
    figure.set_layout_engine("tight")
    figure.suptitle(plain(title))
    for at, (name, found) in enumerate(estimators.items(), 1):
        axes = figure.add_subplot(down, across, at)
        axes.plot(
            list(found["curve"]),
            list(found["curve"].values()),
            "o-",
            color=COLOURS[0],
            markersize=4,
            linewidth=0.8,
        )
        axes.axvline(found["k"], color=COLOURS[5], linewidth=1.2)
        axes.set(title=f"{name}: k = {found['k']}", xlabel="k", ylabel=found["measure"])
        axes.set_xlim(0, max(4, found["k"], *found["curve"]) + 1)
        _whole_ticks(axes)
