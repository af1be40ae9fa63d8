"""Reading the values of options."""

import codecs
import math
import re
from collections.abc import Callable
from typing import Any

import click

_MOST_KS = 200


class Value(click.ParamType):  # type: ignore[type-arg]
    """A value read by a function, which answers ValueError to text that it does not accept."""

    def __init__(self, name: str, expected: str, read: Callable[[str], Any]) -> None:
        self.name, self.expected, self.read = name, expected, read

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.read(value) if isinstance(value, str) else value
        except (ValueError, LookupError):
            self.fail(f'"{value}" is not {self.expected}.', param, ctx)


def _checked(value: Any, accepted: bool) -> Any:
    if not accepted:
        raise ValueError
    return value


def _whole(least: int, most: int = 10**9) -> Callable[[str], int]:
    return lambda text: _checked(int(text), least <= int(text) <= most)


def _positive(text: str) -> float:
    return _checked(float(text), 0 < float(text) < math.inf)


def _or_auto(read: Callable[[str], Any]) -> Callable[[str], Any]:
    return lambda text: None if text.strip().lower() == "auto" else read(text)


def _ks(text: str) -> list[int]:
    ks: set[int] = set()
    for item in text.split(","):
        ends = [_whole(1)(end) for end in re.split(r"\.\.|-", item, maxsplit=1)]
        ks.update(_checked(range(ends[0], ends[-1] + 1), 0 <= ends[-1] - ends[0] < _MOST_KS))
    return sorted(ks)


def _delimiter(text: str) -> str:
    names = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "bar": "|"}
    mark = names.get(text.lower(), text)
    return _checked(mark, len(mark) == 1 and mark.isascii() and mark not in '"\r\n')


def _encoding(text: str) -> str | None:
    "".encode(text)  # refuses codecs that are not for text
    return None if codecs.lookup(text).name in ("utf-8", "utf-8-sig") else text


def _size(text: str) -> int:
    from spectral_cli.resources import parse_size

    return _checked(size := parse_size(text), size is not None and size >= 256 << 20)


COUNT = Value("n", "a whole number of 1 or more", _whole(1))
COUNT_FROM_ZERO = Value("n", "a whole number of 0 or more", _whole(0, 2**63))
BITS = Value("n", "a whole number from 1 to 4096", _whole(1, 4096))
POSITIVE = Value("x", "a positive number", _positive)
TAU = Value(
    "auto|tau",
    "auto, or a number of 0 or more",
    _or_auto(lambda text: float(text) and _positive(text)),
)
K = Value("n|auto", "auto, or a whole number of 1 or more", _or_auto(_whole(1)))
KS = Value(
    "ks|auto", f"auto, a number, or a list such as 3,5 or 2..8 of up to {_MOST_KS}", _or_auto(_ks)
)
DELIMITER = Value("char", "one character, tab or space", _delimiter)
ENCODING = Value("name", "a known text encoding", _encoding)
SIZE = Value("size", "a size of at least 256M, such as 4G", _size)
FILE = click.Path(readable=False, allow_dash=True)


class Choices(click.Choice):  # type: ignore[type-arg]
    """Several choices in one value, with commas between them."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        convert = super().convert
        return [convert(item.strip(), param, ctx) for item in value.split(",")]
