"""The parts from which a file's schema is built: each stores a value as JSON and named arrays.

Only what the schema names is ever built, so a file cannot make code run.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scipy import sparse

from spectral_cli.io.archive import Archive

_SPARSE_PARTS = ("data", "indices", "indptr")


class Arrays:
    """The arrays of a file being written. One that is met twice is stored under its first key."""

    def __init__(self) -> None:
        self.members: dict[str, Any] = {}
        self._keys: dict[int, str] = {}

    def add(self, array: Any, key: str) -> str:
        key = self._keys.setdefault(id(array), key)
        self.members[key] = array
        return key


Lookup = Callable[[str], Any]  # from a key to its array


@dataclass(frozen=True)
class Field:
    write: Callable[[Any, str, Arrays], Any]  # a value, the key for its arrays, and their store
    read: Callable[[Any, Lookup], Any]
    required: bool = True

    def load(self, stored: Any, archive: Archive) -> Any:
        return self.read(stored, functools.cache(archive.__getitem__))


def _scalar(kind: type, *accepted: type) -> Field:
    def read(stored: Any, _: Lookup) -> Any:
        if not isinstance(stored, (kind, *accepted)):
            raise ValueError(f"{stored!r} is not of type {kind.__name__}")
        return stored

    return Field(lambda value, *_: kind(value), read)


def _inner(key: str, name: object) -> str:
    return f"{key}.{name}" if key else str(name)


def _write_sparse(matrix: Any, key: str, arrays: Arrays) -> dict[str, Any]:
    parts = {p: ARRAY.write(getattr(matrix, p), _inner(key, p), arrays) for p in _SPARSE_PARTS}
    return {"shape": [int(size) for size in matrix.shape], **parts}


def _read_sparse(stored: Any, lookup: Lookup) -> Any:
    parts = tuple(ARRAY.read(stored[part], lookup) for part in _SPARSE_PARTS)
    matrix = sparse.csr_array(parts, shape=tuple(stored["shape"]))
    matrix.check_format()  # an index out of range would crash scipy's compiled code
    return matrix


TEXT, WHOLE, NUMBER, FLAG = _scalar(str), _scalar(int), _scalar(float, int), _scalar(bool)
ARRAY = Field(
    lambda value, key, arrays: {"array": arrays.add(value, key)},
    lambda stored, lookup: lookup(stored["array"]),
)
SPARSE = Field(_write_sparse, _read_sparse)


def nullable(field: Field) -> Field:
    return Field(
        lambda value, key, arrays: None if value is None else field.write(value, key, arrays),
        lambda stored, lookup: None if stored is None else field.read(stored, lookup),
    )


def sequence(field: Field, kind: Callable[[Any], Any] = list) -> Field:
    return Field(
        lambda values, key, arrays: [
            field.write(value, _inner(key, at), arrays) for at, value in enumerate(values)
        ],
        lambda stored, lookup: kind(field.read(item, lookup) for item in stored),
    )


def mapping(field: Field) -> Field:
    return Field(
        lambda values, key, arrays: {
            name: field.write(value, _inner(key, name), arrays) for name, value in values.items()
        },
        lambda stored, lookup: {name: field.read(item, lookup) for name, item in stored.items()},
    )


def added(field: Field) -> Field:
    """A field that older files lack; they get the default of the object in memory."""
    return Field(field.write, field.read, required=False)


def record(build: Callable[..., Any], /, **fields: Field) -> Field:
    """An object that `build` makes from its fields. The keywords are the stored names; to rename
    an attribute, keep a property under the stored name and have `build` pass it on."""

    def write(value: Any, key: str, arrays: Arrays) -> dict[str, Any]:
        return {
            name: field.write(getattr(value, name), _inner(key, name), arrays)
            for name, field in fields.items()
        }

    def read(stored: Any, lookup: Lookup) -> Any:
        values = {
            name: field.read(stored[name], lookup)
            for name, field in fields.items()
            if field.required or name in stored
        }
        return build(**values)

    return Field(write, read)


def one_of(**choices: tuple[type, Field]) -> Field:
    """A record of one of several classes. The keywords are stored, under `type`."""

    def write(value: Any, key: str, arrays: Arrays) -> dict[str, Any]:
        name = next(name for name, (kind, _) in choices.items() if isinstance(value, kind))
        return {"type": name, **choices[name][1].write(value, key, arrays)}

    return Field(write, lambda stored, lookup: choices[stored["type"]][1].read(stored, lookup))
