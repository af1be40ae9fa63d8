"""How many threads and bytes this process may use. They change a run's cost, never its result."""

import contextlib
import math
import os
import re
import resource
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from spectral_cli.errors import InputError

POLITE_THREADS = 4  # on a shared node, unless the user or the scheduler grants more
LIBRARY_BYTES = 150 << 20  # resident before any data
LIBRARY_ADDRESSES = 700 << 20  # mapped before any data, which is what `ulimit -v` counts
LIBRARY_DATA = 300 << 20  # the writable part of that, which is what `ulimit -d` counts
THREAD_BYTES = 96 << 20  # a thread's blocks, stack and BLAS buffer


@dataclass
class Budget:
    threads: int = 1
    memory: int = 1 << 62
    memory_origin: str = "no limit"

    @property
    def for_data(self) -> int:
        return self.memory - LIBRARY_BYTES


budget = Budget()


def configure(threads: int | None, memory: int | None) -> None:
    limits = {"--memory": memory} if memory else memory_limits(os.environ)
    for name, kind, taken in (
        ("ulimit -v", resource.RLIMIT_AS, LIBRARY_ADDRESSES),
        ("ulimit -d", resource.RLIMIT_DATA, LIBRARY_DATA),
    ):
        if (allowed := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            limits[name] = allowed - taken + LIBRARY_BYTES
    budget.memory_origin, budget.memory = min(limits.items(), key=lambda limit: limit[1])
    affordable = max(1, budget.for_data // (3 * THREAD_BYTES))
    budget.threads = min(threads or default_threads(os.environ), affordable)


def require(size: float, work: str, remedy: str) -> None:
    """Refuse work that would not fit, before it starts."""
    if size > budget.for_data:
        raise InputError(
            f"{work} needs about {format_size(size + LIBRARY_BYTES)} of memory, and "
            f"{budget.memory_origin} allows {format_size(budget.memory)}. {remedy}"
        )


def default_threads(environ: Mapping[str, str], root: Path = Path("/")) -> int:
    for name in ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK"):
        if match := re.match(r"[1-9]\d*", environ.get(name, "")):
            return int(match[0])
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [POLITE_THREADS, cores or 1]
    for folder in _cgroups(root):
        words = _words(folder / "cpu.max") or (
            _words(folder / "cpu.cfs_quota_us") + _words(folder / "cpu.cfs_period_us")
        )
        if len(words) == 2 and words[0].isdigit():
            limits.append(math.ceil(int(words[0]) / int(words[1])))
    return min(limits)


def memory_limits(environ: Mapping[str, str], root: Path = Path("/")) -> dict[str, int]:
    limits = {"this machine": os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")}
    per_node, per_cpu, cpus = (
        int(text) if (text := environ.get(f"SLURM_{name}", "")).isdigit() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if per_node or per_cpu:
        limits["the Slurm job"] = min(filter(None, (per_node, per_cpu * (cpus or 1)))) << 20
    sizes = [
        int(word)
        for folder in _cgroups(root)
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes")
        for word in _words(folder / name)
        if word.isdigit()
    ]
    if sizes:
        limits["the cgroup"] = min(sizes)
    return limits


def _cgroups(root: Path) -> Iterator[Path]:
    """This process's cgroups and all their parents: login nodes set limits on a user's slice."""
    for line in _words(root / "proc/self/cgroup"):
        if line.count(":") >= 2:
            _, controllers, path = line.split(":", 2)
            inner = Path(path.lstrip("/"))
            # Controllers that are listed as cpuacct,cpu may be mounted as cpu,cpuacct or as cpu.
            names = sorted(controllers.split(","))
            for mount in {controllers, ",".join(names), *names}:
                for folder in (inner, *inner.parents):
                    yield root / "sys/fs/cgroup" / mount / folder


def _words(path: Path) -> list[str]:
    with contextlib.suppress(OSError):
        return path.read_text().split()
    return []


def parse_size(text: str) -> int | None:
    """Bytes in "4G" or "500 MiB", in powers of 1024 as Slurm counts; a unit is required."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([KMGT])(?:I?B)?", text.strip().upper())
    return int(float(match[1]) * 1024 ** ("KMGT".index(match[2]) + 1)) if match else None


def format_size(size: float) -> str:
    power = min(max(2, int(math.log(max(size, 1), 1024))), 5)
    return f"{size / 1024**power:,.{int(power > 2)}f} {'MGTP'[power - 2]}B"
