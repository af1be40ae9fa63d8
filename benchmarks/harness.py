"""What the benchmarks share: their options, running the tool, and printing a table."""

import argparse
import contextlib
import csv
import io
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

SPECTRAL = [sys.executable, "-m", "spectral_cli"]
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, help="the public sets; without it they are skipped")
    parser.add_argument("--work", type=Path, default=Path("build/bench"), help="for made inputs")
    parser.add_argument("--only", default="", help="run the cases whose name contains this")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each command")
    parser.add_argument("--generators", type=Path, help="a Python file to make the large inputs")
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    return given


def report(*arguments: object) -> dict[str, Any]:
    """The JSON report of a command that runs in this process, with its labels or codes."""
    from spectral_cli.cli import app

    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()) as log:
        product, saved = Path(folder, "product.csv"), Path(folder, "report.json")
        extra = ["-q", "--threads", "1", "-o", product, "--report", saved]
        if app.run([str(word) for word in (*arguments, *extra)]):
            raise RuntimeError(f"{arguments}: {log.getvalue()}")
        found = json.loads(saved.read_text())
        if arguments[0] in ("cluster", "predict"):
            found["labels"] = np.array(column(product, "cluster"), int)
            if "--confidence" in arguments:
                found["confidence"] = np.array(
                    [c or 0 for c in column(product, "confidence")], float
                )
        elif arguments[0] == "hash":
            found["codes"] = column(product, "code")
        return found


def report_on(points: NDArray, command: str, *arguments: object) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "points.npy"), points)
        return report(command, path, *arguments)


def column(path: Path, name: str) -> list[str]:
    with path.open() as file:
        return [row[name] for row in csv.DictReader(file)]


def in_parallel(function: Callable[..., Any], tasks: Iterable[Any]) -> list[Any]:
    with ProcessPoolExecutor(CORES) as pool:
        return list(pool.map(function, tasks))


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def measure(command: Sequence[object], repeats: int) -> Cost:
    """The wall time and the peak memory of a whole process, in its median run."""
    environment = {name: value for name, value in os.environ.items() if "_THREADS" not in name}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    costs = []
    while len(costs) < repeats and sum(cost.seconds for cost in costs) < 15:
        # A small process in between, or the child's peak would start from this one's.
        watcher = [sys.executable, "-S", Path(__file__).with_name("watch.py"), *command]
        done = subprocess.run(
            [str(word) for word in watcher], env=environment, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{command}: {done.stderr}")
        costs.append(Cost(*json.loads(done.stdout)))
    return sorted(costs, key=lambda cost: cost.seconds)[(len(costs) - 1) // 2]


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time as they are measured."""

    def line(cells: Sequence[object]) -> None:
        texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
        print("| " + " | ".join(texts) + " |", flush=True)

    line(headers)
    print("|---" * len(headers) + "|")
    for row in rows:
        line(row)
    print()
