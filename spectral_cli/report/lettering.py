"""Text in pictures: fonts that have its characters, and places where labels do not overlap."""

import contextlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from spectral_cli.arrays import Array

MOST_LABELS = 150
_MARGIN = 3.0  # pixels around a label
# Where a label may go, in its own half-widths and half-heights from the point that it names.
_SHIFTS = ((0, 1.3), (0, -1.3), (0, 0), (0.8, 0), (-0.8, 0), (0.8, 1.3), (-0.8, -1.3))


def choose_fonts(figure: Any) -> str:
    """Fall back on installed fonts where the usual one lacks a character. Returns those left."""
    from matplotlib import font_manager
    from matplotlib.text import Text

    def lacking(characters: set[str], path: Any) -> set[str]:
        font = font_manager.get_font(path)
        return {character for character in characters if not font.get_char_index(ord(character))}

    texts, usual = figure.findobj(Text), font_manager.FontProperties()
    used = {character for text in texts for character in text.get_text()} - {"\n"}
    missing, families = lacking(used, font_manager.findfont(usual)), [usual.get_name()]
    for family in (
        sorted({font.name for font in font_manager.fontManager.ttflist}) if missing else ()
    ):
        if not family.startswith("Last Resort"):  # it has every character, each as a box
            with contextlib.suppress(RuntimeError, OSError, ValueError):
                wanted = font_manager.FontProperties(family=[family])
                left = lacking(missing, font_manager.findfont(wanted))
                families += [family] * (left != missing)
                missing = left
    for text in texts if len(families) > 1 else ():
        text.set_fontfamily(families)
    return "".join(sorted(missing))


def place_labels(axes: Any, labels: Iterable[tuple[Array, list[str], str]], size: float) -> None:
    """Each label is a point, its wordings (longest first) and a colour. Earlier ones choose first.

    All get their shortest wording before any gets a longer one. One that fits nowhere is left out.
    """
    axes.apply_aspect()
    frame, placed = axes.figure.bbox, []
    boxes = np.full((MOST_LABELS, 4), np.inf)  # centres and half-sizes, in pixels
    boxes[:, 2:] = 0

    def settle(at: int, text: Any, point: Array, wording: str) -> bool:
        text.set_text(wording)
        half = text.get_window_extent().size / 2 + _MARGIN
        others = np.delete(boxes, at, axis=0)
        for shift in _SHIFTS:
            centre = axes.transData.transform(point) + half * shift
            centre = centre.clip(frame.min + half, frame.max - half)
            if not (np.abs(others[:, :2] - centre) < others[:, 2:] + half).all(axis=1).any():
                boxes[at] = *centre, *half
                text.set_position(axes.transData.inverted().transform(centre))
                return True
        return False

    backing = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.8, "linewidth": 0.8}
    for at, (point, wordings, colour) in zip(range(MOST_LABELS), labels, strict=False):
        box = backing | {"edgecolor": colour}
        text = axes.text(*point, "", ha="center", va="center", fontsize=size, bbox=box)
        if settle(at, text, point, wordings[-1]):
            placed.append((at, text, point, wordings))
        else:
            text.remove()
    for rank in range(2, 1 + max((len(entry[3]) for entry in placed), default=0)):
        for at, text, point, wordings in placed:
            before = text.get_text()
            if len(wordings) >= rank and not settle(at, text, point, wordings[-rank]):
                text.set_text(before)
