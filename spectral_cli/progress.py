"""What the run is doing now. Stages write it here; a display, if there is one, reads it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(eq=False)
class Step:
    label: str
    fraction: float | None = None  # None where the work cannot be counted beforehand


steps: list[Step] = []  # the innermost is last


@contextlib.contextmanager
def step(label: str) -> Iterator[None]:
    steps.append(own := Step(label))
    try:
        yield
    finally:
        steps.remove(own)


def reach(fraction: float) -> None:
    for current in steps[-1:]:
        current.fraction = fraction
