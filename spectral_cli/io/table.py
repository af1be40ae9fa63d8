"""One table, from any format and any number of files."""

import fnmatch
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from spectral_cli.errors import InputError, listed, quoted
from spectral_cli.io import columnar, delimited
from spectral_cli.io.blocks import Column, Part
from spectral_cli.io.layout import Layout
from spectral_cli.io.source import Source, Stream, format_of
from spectral_cli.options import FileOptions

_NOT_TABLES = {"npz": "an .npz or zip", "hdf5": "an HDF5", "mtx": "a Matrix Market"}


@dataclass(frozen=True)
class Table:
    name: str
    description: str  # how it was read
    columns: list[Column]
    parts: Iterable[Part]  # a list, unless the table is a stream that can be read only once
    header: bool = True
    layout: Layout | None = None  # of a text table

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, column in enumerate(self.columns):
            positions.setdefault(folded(column.name), []).append(position)
            if vector := re.fullmatch(r"(.+)\[\d+\]", column.name):
                positions.setdefault(folded(vector[1]), []).append(position)
        return positions

    @cached_property
    def vectors(self) -> dict[str, list[int]]:
        """Each column of vectors, with the positions of its elements."""
        found: dict[str, list[int]] = {}
        for position, column in enumerate(self.columns):
            if column.vector is not None:
                found.setdefault(column.vector, []).append(position)
        return found

    def named(self, name: str) -> list[int]:
        """The columns of this name, whatever its case and padding; an exact match comes alone."""
        found = self._positions.get(folded(name), [])
        return [at for at in found if self.columns[at].name == name.strip()] or found

    def find(self, wanted: str, flag: str) -> int:
        found = self.select([wanted], flag)
        if len(found) > 1:
            names = listed(self.columns[at].name for at in found)
            raise InputError(f"{flag} {wanted} matches several columns ({names}). Name one.")
        return found[0]

    def select(self, wanted: Sequence[str], flag: str) -> list[int]:
        """The columns that lists of names, globs, positions and ranges stand for."""
        items = (
            item for text in wanted for item in ([text] if self.named(text) else text.split(","))
        )
        found = (at for item in items if item.strip() for at in self._match(item.strip(), flag))
        if not (positions := list(dict.fromkeys(found))) and wanted:
            raise InputError(f"{flag} names no column.")
        return positions

    def _match(self, item: str, flag: str) -> list[int]:
        names = [column.name for column in self.columns]
        found = self.named(item) or [
            at for at, name in enumerate(names) if fnmatch.fnmatchcase(folded(name), folded(item))
        ]
        if found:
            return found
        if span := re.fullmatch(r"(\d+)(?:(-|\.\.)(\d*))?", item):
            first = int(span[1])
            last = int(span[3] or len(names)) if span[2] else first
            if 1 <= first <= last <= len(names):
                return list(range(first - 1, last))
        import difflib

        close = difflib.get_close_matches(folded(item), self._positions, 1)
        hint = (
            f"Did you mean {quoted(names[self._positions[close[0]][0]])}?"
            if close
            else f"Its {len(names)} columns are {listed(names, 12)}."
        )
        raise InputError(f"{self.name} has no column {quoted(item)} for {flag}. {hint}")


def folded(name: str) -> str:
    return " ".join(name.split()).casefold()


def open_table(sources: Sequence[Source], options: FileOptions) -> Table:
    first, *others = (_open_one(source, options) for source in sources)
    if not others:
        return first
    for other in others:
        if [folded(c.name) for c in other.columns] != [folded(c.name) for c in first.columns]:
            raise InputError(
                f"{other.name} and {first.name} have different columns, or a different order "
                "of them, so they are not parts of one table."
            )
    return Table(
        f"{first.name} (and {len(others)} more)",
        f"{len(sources)} files, {first.description}",
        first.columns,
        [part for table in (first, *others) for part in table.parts],
        first.header,
        first.layout,
    )


def _open_one(source: Source, options: FileOptions) -> Table:
    if source.format == "parquet":
        return Table(source.name, "Parquet", *columnar.parquet_table(source))
    if source.format == "npy":
        return Table(source.name, "numpy array", *columnar.npy_table(source), header=False)
    if kind := _NOT_TABLES.get(source.format):
        raise InputError(f"{source.name} is {kind} file, and a table is needed here.")
    opening = next(delimited.whole_rows(source.chunks()), b"")
    form = delimited.read_layout(opening, source.name, options)
    return _text_table(source.name, form, delimited.text_parts(source, form))


def _text_table(name: str, form: Layout, parts: Iterable[Part]) -> Table:
    columns = delimited.columns_of(form)
    return Table(name, form.describe(), columns, parts, form.header, form)


def stream_table(stream: Stream, options: FileOptions) -> Table:
    """A table to be read once. Text from a pipe is parsed as it arrives, so it need never end."""
    if stream.path:
        return open_table([stream.source()], options)
    chunks = stream.chunks()
    opening = next(chunks, b"")
    if format_of(opening) != "text":
        return open_table([stream.source(itertools.chain([opening], chunks))], options)
    rows = delimited.whole_rows(itertools.chain([opening], chunks))
    opening = b""
    while len(opening.splitlines()) < options.skip_rows + 2:
        if not (more := next(rows, b"")):
            break
        opening += more
    form = delimited.read_layout(opening, stream.name, options)

    def parts() -> Iterator[Part]:
        lines, offset = 0, form.body_offset
        for data in itertools.chain([opening], rows):
            source = Source(stream.name, len(data), spool=data)
            yield delimited.TextPart(source, form, offset, len(data) - offset, lines)
            lines, offset = lines + delimited.count_lines(data), 0

    return _text_table(stream.name, form, parts())
