"""Frozen dataclasses to and from JSON plus named arrays, guided by their type annotations.

Only the types that the reading code names are ever built, so a file cannot make code run.
"""

import dataclasses
import functools
import types
import typing
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from spectral_cli.io.archive import Archive

Record = TypeVar("Record")
_SPARSE_PARTS = ("data", "indices", "indptr")


class Packer:
    """Collects the arrays; one that is met twice is stored once, under its first key."""

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self._keys: dict[int, tuple[str, Any]] = {}

    def pack(self, value: Any, key: str) -> Any:
        if isinstance(value, np.ndarray):
            stored, _ = self._keys.setdefault(id(value), (key, value))
            self.arrays[stored] = value
            return {"array": stored}
        if sparse.issparse(value):
            parts = {p: self.pack(getattr(value, p), _join(key, p)) for p in _SPARSE_PARTS}
            return {"shape": [int(size) for size in value.shape], **parts}
        if dataclasses.is_dataclass(value):
            fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
            return {"type": type(value).__name__, **self.pack(fields, key)}
        if isinstance(value, dict):
            return {name: self.pack(item, _join(key, name)) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.pack(item, _join(key, str(at))) for at, item in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value


def _join(key: str, name: str) -> str:
    return f"{key}.{name}" if key else name


class Unpacker:
    def __init__(self, archive: Archive) -> None:
        self._array = functools.cache(archive.__getitem__)

    def unpack(self, kind: type[Record], packed: Any) -> Record:
        return self._value(kind, packed)

    def _value(self, kind: Any, packed: Any) -> Any:
        origin, arguments = typing.get_origin(kind) or kind, typing.get_args(kind)
        if origin in (typing.Union, types.UnionType):
            if packed is None and type(None) in arguments:
                return None
            choices = [choice for choice in arguments if choice is not type(None)]
            by_name = {getattr(choice, "__name__", ""): choice for choice in choices}
            return self._value(by_name[packed["type"]] if choices[1:] else choices[0], packed)
        if origin is np.ndarray or getattr(origin, "__name__", "") == "NDArray":
            return self._array(packed["array"])
        if origin is sparse.csr_array:
            parts = tuple(self._array(packed[part]["array"]) for part in _SPARSE_PARTS)
            matrix = sparse.csr_array(parts, shape=tuple(packed["shape"]))
            matrix.check_format()  # an index out of range would crash scipy's compiled code
            return matrix
        if dataclasses.is_dataclass(origin):
            hints = typing.get_type_hints(origin)
            fields = {name: item for name, item in packed.items() if name != "type"}
            return kind(**{name: self._value(hints[name], item) for name, item in fields.items()})
        if origin is dict:
            return {name: self._value(arguments[1], item) for name, item in packed.items()}
        if origin in (list, tuple):
            return origin(self._value(arguments[0], item) for item in packed)
        if not isinstance(packed, (int, float) if origin is float else origin):
            raise ValueError(f"{packed!r} is not of type {origin.__name__}")
        return packed
