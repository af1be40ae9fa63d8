"""The pictures that say what the clusters are: the map, the profile and the tree."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from spectral_cli.arrays import Labels, Matrix
from spectral_cli.errors import counted
from spectral_cli.report.descriptions import (
    caption,
    example_names,
    percent,
    trait_name,
    trait_values,
)
from spectral_cli.report.lettering import place_labels
from spectral_cli.report.plots import COLOURS, central_point
from spectral_cli.report.tables import clipped, number, packed
from spectral_cli.report.terminal import plain

if TYPE_CHECKING:
    from spectral_cli.tasks.profile_view import Profile
    from spectral_cli.tasks.tree_view import Level

_MORE_COLOURS = ("#882255", "#44AA99", "#999933", "#AA4499", "#CC6677", "#117733")  # Paul Tol's
_NO_CLUSTER = "0.7"
_TREE_COLUMN, _LETTER_INCHES, _LINE_INCHES = 3.0, 0.07, 0.14  # for text of 8 points
_FEW_CLUSTERS = 30  # with more, a map is larger and its key words smaller


def draw_map(
    figure: Any, title: str, points: Matrix, labels: Labels, entries: list[dict[str, Any]]
) -> None:
    """`entries` describe the first clusters, which are labelled."""
    k = int(labels.max()) + 1
    few = k <= _FEW_CLUSTERS
    figure.set_size_inches((8, 6.6) if few else (12, 9.6))
    axes = figure.add_axes((0.02, 0.02, 0.96, 0.92))
    groups = [np.flatnonzero(labels == cluster) for cluster in range(k)]
    shown = [at for at, rows in enumerate(groups) if len(rows)]
    middles = np.array([central_point(points[groups[at]]) for at in shown])
    palette, colours = [*COLOURS, *_MORE_COLOURS, _NO_CLUSTER], np.full(k + 1, -1)
    colours[shown] = _unlike_neighbours(middles, len(palette) - 1)
    for colour in np.unique(colours[labels]):
        axes.plot(
            *points[colours[labels] == colour].T,
            "o",
            color=palette[colour],
            markersize=float(np.clip(220 / math.sqrt(len(points)), 1.5, 7)),
            markeredgewidth=0,
            alpha=0.8,
            rasterized=len(points) > 3000,
        )
    axes.set_title(plain(title))
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()
    axes.autoscale_view()
    wordings = (_wordings(entries[at]) for at in shown if at < len(entries))
    edges = (palette[colour] for colour in colours[shown])
    size = 8 if not few and any(caption(entry, 1) for entry in entries) else 10
    place_labels(axes, zip(middles, wordings, edges, strict=False), size)


def _wordings(entry: dict[str, Any]) -> list[str]:
    words = caption(entry, 2)
    return [f"{entry['cluster']} {', '.join(words[:n])}".strip() for n in range(len(words), -1, -1)]


def _unlike_neighbours(middles: Matrix, count: int) -> Labels:
    """Each cluster in turn takes the colour whose nearest wearer is furthest away."""
    gaps, colours = np.full((count, len(middles)), np.inf), np.zeros(len(middles), int)
    for at, middle in enumerate(middles):
        colours[at] = colour = gaps[:, at].argmax()
        gaps[colour] = np.minimum(gaps[colour], np.square(middles - middle).sum(axis=1))
    return colours


def draw_profile(figure: Any, title: str, profile: "Profile") -> None:
    lines, clusters = profile.lines, profile.clusters
    names = [_line_name(line.trait) for line in lines]
    cells = [[_cell(line.trait, value) for value in line.values] for line in lines]
    heads = [f"{entry['cluster']}\n{entry['size']:,}" for entry in clusters]
    longest = max(len(part) for row in (*cells, heads) for text in row for part in text.split())
    across = len(clusters) * max(0.5, 0.15 + 0.075 * longest) + 0.08 * max(map(len, names))
    figure.set_size_inches(max(7, 1.8 + across), max(3.2, 1.5 + 0.32 * len(lines)))
    figure.set_layout_engine("constrained")
    axes, leans = figure.subplots(), np.array([line.leans for line in lines])
    image = axes.imshow(
        leans, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="nearest"
    )
    for (row, column), lean in np.ndenumerate(leans):
        colour = "white" if abs(lean) > 0.6 else "black"
        axes.text(column, row, cells[row][column], ha="center", va="center", size=8, color=colour)
    axes.set_xticks(range(len(heads)), heads, size=8)
    axes.set_yticks(range(len(names)), names, size=9)
    axes.set_xlabel("cluster, and its rows")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.suptitle(plain(title))
    scale = figure.colorbar(image, shrink=0.6, fraction=0.04, label="against the other rows")
    scale.set_ticks([-1, 0, 1], labels=["lower", "alike", "higher"], size=8)


def _line_name(trait: dict[str, Any]) -> str:
    if "word" in trait:
        return f'has "{clipped(trait["word"], 24)}"'
    return trait_name(trait, 28) + ("" if "level" in trait else f" ({trait['statistic']})")


def _cell(trait: dict[str, Any], value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or "-"
    if trait["statistic"] == "share":
        return percent(value)
    return f"{value:.2f}" if "marker" in trait and value < 10 else number(value, 3)


def draw_tree(figure: Any, title: str, levels: "list[Level]", k: int, hubs: bool) -> None:
    """An icicle plot: a column for each level, and in it a block as tall as each cluster."""
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import to_rgba_array

    total = max(int(level.sizes.sum()) for level in levels)
    height = float(np.clip(0.3 * len(levels[-1].sizes), 4, 20))  # inches, as is the width
    width = max(_TREE_COLUMN * len(levels), 6)
    figure.set_size_inches(width, height + 1)
    axes = figure.add_axes((0.01, 0.1 / (height + 1), 0.98, height / (height + 1)))
    room = int(width / len(levels) / _LETTER_INCHES)
    colours = to_rgba_array([*COLOURS, *_MORE_COLOURS], 0.35)
    for at, level in enumerate(levels):
        colours = colours[level.parents % len(colours)]
        tops, bottoms = level.starts, level.starts + level.sizes
        boxes = [
            [(at, top), (at + 0.98, top), (at + 0.98, bottom), (at, bottom)]
            for top, bottom in zip(tops, bottoms, strict=True)
        ]
        edge = min(1.2, 20 * height / len(boxes))
        axes.add_collection(PolyCollection(boxes, facecolors=colours, ec="white", lw=edge))
        for entry, top in zip(level.entries, tops, strict=False):
            if lines := int(entry["size"] / total * height / _LINE_INCHES):
                items = [f"{entry['cluster']} ({entry['size']:,})", *_block_items(entry, hubs)]
                text = "\n".join(_block_lines(items, room, min(lines, 3)))
                axes.text(at + 0.02, top + entry["size"] / 2, text, va="center", size=8)
        count = len(level.sizes)
        heading = f"level{at + 1}: {counted(count, 'cluster')}" + " (chosen)" * (count == k)
        weight = "bold" if count == k else "normal"
        axes.text(
            at + 0.49, -0.05 / height * total, heading, ha="center", va="bottom", weight=weight
        )
    axes.set(xlim=(0, len(levels)), ylim=(total, 0))
    axes.set_axis_off()
    figure.suptitle(plain(title), y=1 - 0.15 / (height + 1))


def _block_lines(items: list[str], room: int, most: int) -> list[str]:
    name, *rest = items
    if most > 1:
        return [name, *packed(rest, room, ", ")[: most - 1]]
    return [" ".join([name, *packed(rest, room - len(name) - 1, ", ")[:1]])]


def _block_items(entry: dict[str, Any], hubs: bool) -> list[str]:
    if hubs:
        first, *rest = example_names(entry)
        return [f"hubs {first}", *rest]
    return caption(entry, 6) or [
        f"{trait_name(trait, 20)} {trait_values(trait)[0]}" for trait in entry["traits"][:3]
    ]
