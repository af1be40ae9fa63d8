"""The two ways in which a run ends with a message instead of a result."""

import contextlib
from collections.abc import Iterable, Iterator


class InputError(Exception):
    """Bad input or a failed computation: exit code 1."""


class UsageError(Exception):
    """Options that cannot go together: exit code 2."""


@contextlib.contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wraps the import of an optional library."""
    try:
        yield
    except ImportError as error:
        remedy = f'Install it with: pip install "spectral-cli[{extra}]"'
        raise InputError(f"{purpose} needs the {extra} extra. {remedy}") from error


def quoted(text: str) -> str:
    """A user's name or cell, short enough for a one-line message."""
    text = text.replace("\n", "\\n")
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def listed(names: Iterable[str], most: int = 6) -> str:
    every = list(names)
    shown = ", ".join(every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
