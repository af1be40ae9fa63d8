"""The two ways in which a run ends with a message instead of a result."""

from collections.abc import Iterable


class InputError(Exception):
    """Bad input or a failed computation: exit code 1."""


class UsageError(Exception):
    """Options that cannot go together: exit code 2."""


def quoted(text: str) -> str:
    """A user's name or cell, short enough for a one-line message."""
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def listed(names: Iterable[str], most: int = 6) -> str:
    every = list(names)
    shown = ", ".join(every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
