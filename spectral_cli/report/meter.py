"""Shows long steps: a bar on a terminal, and a line for each in a log."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator

from spectral_cli import progress
from spectral_cli.report.terminal import draws_blocks, is_live

_PATIENCE = 0.7  # seconds, before which a run needs no meter
_BAR = 24


@contextlib.contextmanager
def showing_progress() -> Iterator[None]:
    done = threading.Event()
    watcher = threading.Thread(target=_watch, args=(done,), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def _watch(done: threading.Event) -> None:
    started, live, logged, drawn = time.perf_counter(), is_live(), set(), False
    done.wait(_PATIENCE)
    with contextlib.suppress(OSError):
        while not done.wait(0.1):
            elapsed, current = time.perf_counter() - started, progress.steps[-1:]
            if live and (current or drawn):
                _write("\r" + "".join(_line(step, elapsed) for step in current) + "\x1b[K")
                drawn = bool(current)
            elif current and current[0].label not in logged:
                logged.add(current[0].label)
                _write(f"[{elapsed:6.1f} s] {current[0].label}\n")
        if drawn:
            _write("\r\x1b[K")


def _write(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)


def _line(step: progress.Step, elapsed: float) -> str:
    full, empty = "━─" if draws_blocks(sys.stderr) else "#-"
    if step.fraction is None:
        bar = ((full * 6 + empty * (_BAR - 6)) * 2)[-int(10 * elapsed) % _BAR :][:_BAR]
    else:
        bar = (full * round(_BAR * step.fraction)).ljust(_BAR, empty) + f" {step.fraction:4.0%}"
    width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
    return f"{step.label} {bar} {elapsed:.0f} s"[: width - 1]
