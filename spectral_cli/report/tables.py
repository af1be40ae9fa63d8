"""Building blocks for reports, drawn with rich. Every cell is plain text, never markup."""

import io
import os
import shutil
from collections.abc import Iterable, Sequence
from typing import IO, Any

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.style import Style
from rich.table import Table
from rich.text import Text

from spectral_cli.report.terminal import draws_blocks, plain


class Page:
    """Collects a report for one stream; None stands for a file."""

    def __init__(self, stream: IO[str] | None) -> None:
        terminal = bool(stream and stream.isatty())
        columns = os.get_terminal_size(stream.fileno()).columns if stream and terminal else 0
        self.width = max(20, min(columns or shutil.get_terminal_size((80, 24)).columns, 140))
        self.blocks = stream is None or draws_blocks(stream)
        self._text = io.StringIO()
        coloured = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._console = Console(
            file=self._text, width=self.width, color_system="standard" if coloured else None
        )

    def text(self) -> str:
        return "".join(
            line.rstrip() + "\n" for line in self._text.getvalue().strip("\n").splitlines()
        )

    def line(self, text: str = "", style: str = "") -> None:
        self._console.print(Text(plain(text), style))

    def raw(self, line: str, bold: bool = False) -> None:
        """A line that fits already. It is many times faster than `line`."""
        styled = bold and self._console.color_system
        self._text.write((Style(bold=True).render(plain(line)) if styled else plain(line)) + "\n")

    @staticmethod
    def cells(text: str) -> int:
        """The width on a screen, where a Chinese character takes two places."""
        return cell_len(plain(text))

    def facts(self, pairs: Iterable[tuple[str, str]]) -> None:
        grid = Table.grid(padding=(0, 1))
        grid.add_column(style="bold", no_wrap=True, overflow="crop")
        grid.add_column(overflow="fold")
        for name, value in pairs:
            grid.add_row(Text(name.ljust(9)), Text(plain(value)))
        self._console.print(grid)

    def table(
        self,
        headers: Sequence[str],
        rows: Iterable[Sequence[Any]],
        left: Sequence[int] = (),
        marked: int | None = None,
    ) -> None:
        """Columns are right-aligned but for those in `left`; the `marked` row stands out.

        A cell that is a list has a line for each item.
        """
        table = Table(box=None, header_style="bold", pad_edge=False, padding=(0, 1))
        for at, header in enumerate(headers):
            table.add_column(
                Text(plain(header)), justify="left" if at in left else "right", overflow="fold"
            )
        for at, row in enumerate(rows):
            lines = (cell if isinstance(cell, list) else [cell] for cell in row)
            texts = (Text("\n".join(map(plain, cell))) for cell in lines)
            table.add_row(*texts, style="bold cyan" if at == marked else "")
        self.line()
        self._console.print(table)

    def bar(self, share: float, width: int) -> str:
        eighths = round(8 * width * min(max(share, 0), 1))
        if not self.blocks:
            return "#" * round(eighths / 8)
        return ("█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8]).rstrip()

    def fitting(self, columns: list[list[str]], least: int) -> int:
        """How many of these columns, headers included, fit side by side."""
        used = -2
        for count, column in enumerate(columns):
            if (used := used + 2 + max(map(self.cells, column))) > self.width:
                return max(count, least)
        return len(columns)


def number(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e10 else f"{value:.{digits}g}"


def clipped(text: str, width: int = 18) -> str:
    text = plain(text)
    return text if cell_len(text) <= width else set_cell_size(text, max(width - 2, 1)) + ".."


def padded(text: str, width: int) -> str:
    return set_cell_size(clipped(text, width), width)


def packed(items: Iterable[str], width: int, separator: str) -> list[str]:
    """Lines of whole items."""
    lines: list[str] = []
    for item in (clipped(item, width) for item in items):
        if lines and cell_len(joined := lines[-1] + separator + item) <= width:
            lines[-1] = joined
        else:
            lines.append(item)
    return lines
