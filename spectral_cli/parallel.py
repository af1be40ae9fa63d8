"""The one `map`: results in order, whatever the number of threads."""

import functools
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from spectral_cli.resources import budget

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread = threading.local()


@functools.cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, initializer=lambda: setattr(_thread, "pooled", True))


def _serial() -> bool:
    # Work started from inside the pool stays on its thread: waiting on the pool would deadlock.
    return budget.threads == 1 or hasattr(_thread, "pooled")


def each(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    every = list(items)
    if len(every) < 2 or _serial():
        return [function(item) for item in every]
    return list(_pool(budget.threads).map(function, every))


def each_range(function: Callable[[slice], Result], total: int, step: int) -> list[Result]:
    step = max(step, 1)
    return each(function, (slice(at, min(at + step, total)) for at in range(0, total or 1, step)))


def stream(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `each`, with only a few items in memory, and no result held up by a slow source."""
    if _serial():
        yield from map(function, items)
        return
    pending: queue.Queue[Future[Result] | BaseException | None] = queue.Queue(budget.threads)
    abandoned = threading.Event()

    def feed() -> None:
        try:
            for item in items:
                pending.put(_pool(budget.threads).submit(function, item))
                if abandoned.is_set():
                    return
            pending.put(None)
        except BaseException as error:
            pending.put(error)

    threading.Thread(target=feed, daemon=True).start()
    try:
        while (head := pending.get()) is not None:
            if isinstance(head, BaseException):
                raise head
            yield head.result()
    finally:
        abandoned.set()
        while not pending.empty():
            pending.get()
