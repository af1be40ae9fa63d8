"""Binary codes for every row."""

import functools
from collections.abc import Iterator
from typing import Any

from spectral_cli.dataset.dataset import Dataset, Reader
from spectral_cli.geometry.hashing import Hasher
from spectral_cli.io.blocks import Block
from spectral_cli.tasks.label_tables import Frame, extended
from spectral_cli.tasks.model_files import code_column


def code_tables(data: Dataset, hasher: Hasher) -> Iterator[Any]:
    assert data.scan
    frame, start = Frame(data.facts.id_name, data.reader.id), 0
    for before, columns in data.scan.map(functools.partial(_piece, hasher, frame, data.reader)):
        rows = len(columns["code"])
        yield extended(frame.numbered(before, start, rows), columns)
        start += rows


def _piece(
    hasher: Hasher, frame: Frame, reader: Reader, block: Block, _start: int
) -> tuple[Any, dict[str, Any]]:
    return frame.of(block), code_column(hasher, *reader.features(block))
