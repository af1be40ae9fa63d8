"""Passes over a table's blocks: on threads, from a cache, or on a Dask cluster."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

import pyarrow as pa

from spectral_cli import parallel, progress
from spectral_cli.io.blocks import Block, Part, Request
from spectral_cli.resources import budget

Result = TypeVar("Result")
_Counts = tuple[int, int]  # of a block's rows, and of the empty rows that it left out


class Remote(Protocol):
    def map(self, function: Callable[..., Any], tasks: Iterable[Any]) -> Iterator[Any]:
        """`function(task)` for each task, in order, somewhere else."""


class Scan:
    """Runs `function(block, its first row)` over every block, in order.

    The first pass counts the rows, so during it the first row is given as 0.
    """

    def __init__(
        self,
        parts: Iterable[Part],
        request: Request,
        remote: Remote | None = None,
        starts: list[list[int]] | None = None,
    ) -> None:
        self.parts, self.request, self.remote = parts, request, remote
        self.rows = 0
        self.empty_rows = 0  # rows of empty cells that the first pass left out
        self._starts = starts  # of each block of each part
        self._cache: list[Block] | None = None

    def map(self, function: Callable[[Block, int], Result]) -> Iterator[Result]:
        if self._starts is None:
            return self._first_pass(function)
        if self._cache is not None:
            blocks = zip(self._cache, itertools.chain(*self._starts), strict=True)
            return parallel.stream(lambda task: function(*task), blocks)
        return (result for *_, result in self._read(function, self._starts))

    def _first_pass(self, function: Callable[[Block, int], Result]) -> Iterator[Result]:
        self.parts = list(self.parts)
        starts: list[list[int]] = [[] for _ in self.parts]
        cache: list[Block] | None = []
        rows, room = 0, budget.for_data // 4
        for part, (count, empty), block, result in self._read(function, itertools.repeat(None)):
            starts[part].append(rows)
            rows += count
            self.empty_rows += empty
            if cache is not None and block is not None and (room := room - block.size) > 0:
                cache.append(block)
            else:
                cache = None
            yield result
        self.rows, self._starts, self._cache = rows, starts, cache

    def once(self, function: Callable[[Block, int], Result]) -> Iterator[Result]:
        """A pass that keeps nothing, for a table that may never end."""
        return (result for *_, result in self._read(function, itertools.repeat(None)))

    def forget(self) -> None:
        self._cache = None
        pa.default_memory_pool().release_unused()  # or the allocator keeps the pages

    def _read(
        self, function: Callable[[Block, int], Result], starts: Iterable[list[int] | None]
    ) -> Iterator[tuple[int, _Counts, Block | None, Result]]:
        for outcome in self._outcomes(function, zip(self.parts, starts, strict=False)):
            if isinstance(self.parts, list):
                progress.reach((outcome[0] + 1) / len(self.parts))
            yield outcome

    def _outcomes(
        self,
        function: Callable[[Block, int], Result],
        tasks: Iterable[tuple[Part, list[int] | None]],
    ) -> Iterator[tuple[int, _Counts, Block | None, Result]]:
        """Each block's part, its counts, the block if it was read here, and the result."""
        if self.remote:
            work = functools.partial(_run_part, function, self.request)
            for number, results in enumerate(self.remote.map(work, tasks)):
                yield from ((number, rows, None, result) for rows, result in results)
            return

        def run(task: tuple[int, Callable[[], Block], int]) -> tuple[int, _Counts, Block, Result]:
            number, load, start = task
            block = load()
            return number, _counts(block), block, function(block, start)

        yield from parallel.stream(
            run,
            (
                (number, load, start)
                for number, task in enumerate(tasks)
                for load, start in _loaders(self.request, *task)
            ),
        )


def _counts(block: Block) -> _Counts:
    return len(block.numbers), block.empty_rows


def _loaders(
    request: Request, part: Part, starts: list[int] | None
) -> Iterator[tuple[Callable[[], Block], int]]:
    return zip(part.loaders(request), starts or itertools.repeat(0), strict=False)


def _run_part(
    function: Callable[[Block, int], Result], request: Request, task: tuple[Part, list[int] | None]
) -> list[tuple[_Counts, Result]]:
    blocks = ((load(), start) for load, start in _loaders(request, *task))
    return [(_counts(block), function(block, start)) for block, start in blocks]
