"""Running block functions on a Dask cluster. Only functions and results travel, not the table."""

import asyncio
import collections
import json
import logging
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from spectral_cli import __version__
from spectral_cli.errors import InputError, needs_extra

CONNECT_SECONDS = 5
WORKER_WAIT_SECONDS = 60
_TIMEOUTS = (TimeoutError, asyncio.TimeoutError)  # two classes before Python 3.11


class DaskCluster:
    def __init__(self, scheduler: str) -> None:
        with needs_extra("dask", "--scheduler"):
            import distributed
        logging.disable(logging.CRITICAL)
        warnings.filterwarnings("ignore", module="distributed")
        address = _address(scheduler)
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (*_TIMEOUTS, OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {address}. Check --scheduler, or leave it out."
            ) from error
        self._await_workers()
        try:
            versions = set(self._client.run(_version).values())
        except Exception:  # a worker without the package fails while unpickling
            versions = set()
        if versions != {__version__}:
            raise InputError(f"every Dask worker needs spectral-cli {__version__} installed.")

    def _await_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except (*_TIMEOUTS, OSError) as error:
            raise InputError(
                f"the Dask scheduler has had no workers for {WORKER_WAIT_SECONDS} seconds."
            ) from error

    def map(self, function: Callable[..., Any], tasks: Iterable[Any]) -> Iterator[Any]:
        # The function, which may hold a model, is a task's result and not scattered data, so
        # that Dask can send it again after a worker dies.
        shared = self._client.submit(_identity, _Opaque(function), pure=False)
        pending: collections.deque[Any] = collections.deque()
        window = 4 * max(1, sum(self._client.nthreads().values()))
        for task in tasks:
            pending.append(self._client.submit(_call, shared, _Opaque(task), pure=False))
            if len(pending) >= window:
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

    def _result(self, future: Any) -> Any:
        while True:
            try:
                return future.result(timeout=CONNECT_SECONDS)
            except _TIMEOUTS:
                self._await_workers()
            except InputError:
                raise
            except FileNotFoundError as error:
                raise InputError(
                    f"a Dask worker cannot see {error.filename}. Put it on shared storage."
                ) from error
            except Exception as error:
                raise InputError(f"the Dask cluster failed: {error!r}") from error

    def close(self) -> None:
        self._client.close()


class _Opaque:
    """Keeps Dask from taking the tuples and dataclasses inside for a task graph."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _address(scheduler: str) -> str:
    if ":" in scheduler and not os.path.exists(scheduler):
        return scheduler
    try:
        with open(scheduler, encoding="utf-8") as file:
            return json.load(file)["address"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"--scheduler {scheduler} is neither HOST:PORT nor a Dask scheduler file."
        ) from error


def _version() -> str:
    return __version__


def _identity(function: _Opaque) -> _Opaque:
    return function


def _call(function: _Opaque, task: _Opaque) -> Any:
    return function.value(task.value)
