"""A network that is given, and the checks on its numbers that all its forms share."""

import itertools
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spectral_cli.arrays import Array, Matrix
from spectral_cli.errors import InputError, quoted
from spectral_cli.io import arrow, cells
from spectral_cli.io.blocks import Block, Fault, Request, Texts
from spectral_cli.io.scan import Scan
from spectral_cli.io.table import Table

AS_DISTANCES = ("distances", "correlation")  # the kinds whose matrix holds distances
INFINITY = re.compile(r"\+?(inf|infinity|∞)", re.IGNORECASE)
_ROUND_OFF = 1e-5  # of the largest value: float32 arithmetic, or six printed digits
_ROOT_ROUND_OFF = 3e-3  # the square root of that, as on the diagonal of Euclidean distances
_SAMPLE_NODES = 200


@dataclass(frozen=True)
class Network:
    """`matrix` holds symmetric sparse weights, or else distances.

    An unknown distance is infinite in a dense matrix, and absent from a sparse one.
    """

    matrix: Any
    names: Texts | None
    description: str
    notes: list[str] = field(default_factory=list)  # what was merged or dropped
    warnings: list[str] = field(default_factory=list)
    sides: dict[str, int] = field(default_factory=dict)  # the nodes of each, in order, if bipartite

    @property
    def has_distances(self) -> bool:
        if isinstance(self.matrix, np.ndarray):
            return bool(np.count_nonzero(self.matrix < np.inf) > len(self.matrix))
        return bool(self.matrix.nnz)


def refuse_faults(table: Table, faults: list[dict[int, Fault]], kind: str) -> None:
    """Stop at a cell that is no number. A distance may be infinite; it has been read as NaN."""
    every = [pair for found in faults for pair in found.items()]
    for at, fault in every:
        if kind != "distances" or not INFINITY.fullmatch(fault.text):
            raise InputError(fault.message(table.columns[at].name))
    if columns := tuple(sorted({at for at, _ in every})):  # a word may hide behind an infinity
        scan = Scan(table.parts, Request(columns, columns))
        for at, cell in itertools.chain.from_iterable(scan.once(_unread_cells)):
            if not INFINITY.fullmatch(cell) and not cells.is_missing(cell):
                name = quoted(table.columns[at].name)
                raise InputError(f"{table.name}, column {name}: {quoted(cell)} is not a number.")


def _unread_cells(block: Block, _start: int) -> list[tuple[int, str]]:
    return [
        (at, (cell or "").strip())
        for at, values in zip(block.texts, block.numbers.T, strict=True)
        for cell in block.texts[at].filter(arrow.from_numpy(np.isnan(values))).unique().to_pylist()
    ]


def without_negatives(values: Array, name: str, kind: str) -> Array:
    """The values, with round-off below zero made zero. A truly negative one is refused."""
    if largest(values) > cells.LARGEST:
        raise InputError(f"{name} has a value beyond {cells.LARGEST:g}. Leave out such pairs.")
    least = np.nanmin(values, initial=0)
    if least >= 0:
        return values
    # However large the others are, a -1 that stands for "unknown" is no round-off.
    if least >= -min(_ROUND_OFF * largest(values), _ROOT_ROUND_OFF):
        return np.maximum(values, 0)
    if kind == "distances":
        raise InputError(
            f"{name} has a negative distance ({least:g}). Leave an unknown distance empty or "
            "infinite; for correlations or cosines, use --input-kind correlation."
        )
    raise InputError(
        f"{name} has a negative weight ({least:g}). Shift, clip or drop the negative ones; "
        "for correlations or cosines, use --input-kind correlation."
    )


def largest(values: Array) -> float:
    return float(np.max(values, initial=0, where=np.isfinite(values)))


def is_zero(diagonal: Array, values: Array) -> bool:
    """Whether the known entries of a diagonal are zero, up to round-off among these values."""
    return largest(np.abs(diagonal)) <= _ROOT_ROUND_OFF * largest(values)


def require_zero(diagonal: Array, values: Array, name: str) -> None:
    if not is_zero(diagonal, values):
        raise InputError(
            f"{name} has non-zero values on its diagonal, from a node to itself, so it does not "
            "hold distances. If larger means more alike, use --input-kind affinity or correlation."
        )


def correlation_distances(values: Array, name: str) -> Array:
    """√(2(1 − r)), the distance between two unit vectors whose cosine is r."""
    if (extreme := largest(np.abs(values))) > 1 + _ROOT_ROUND_OFF:
        raise InputError(
            f"{name} has a value of size {extreme:g}, and correlations lie between -1 and 1. "
            "Divide covariances by both standard deviations, and percentages by 100."
        )
    return np.sqrt(2 * (1 - np.clip(values, -1, 1, dtype=np.float64)))


def refuse_distances(matrix: Any, name: str) -> None:
    """Stop if a dense or sparse matrix that is to hold similarities seems to hold distances."""
    dense, nodes = isinstance(matrix, np.ndarray), matrix.shape[0]
    if nodes < 4 or (np.count_nonzero(matrix) if dense else matrix.nnz) < 0.7 * nodes**2:
        return
    rows = np.linspace(0, nodes - 1, min(nodes, _SAMPLE_NODES)).astype(int)
    part = matrix[np.ix_(rows, rows)] if dense else matrix[rows][:, rows].toarray()
    if is_zero(part.diagonal(), part) and _alike_rows_are_low(part.astype(np.float64)):
        raise InputError(
            f"{name} looks like distances: its diagonal is zero, and rows that are alike have "
            "small values. Use --input-kind distances."
        )


def _alike_rows_are_low(part: Matrix) -> bool:
    """Distances and affinities may both have a zero diagonal, but two rows with similar values
    everywhere have a small distance and a large affinity."""
    apart = ~np.eye(len(part), dtype=bool)
    if np.ptp(part[apart]) == 0:
        return False
    filled = np.where(apart, part, (part.sum(axis=1) / (len(part) - 1))[:, None])
    with np.errstate(invalid="ignore", divide="ignore"):
        alike = np.corrcoef(filled)
        agreement = np.corrcoef(alike[apart], part[apart])[0, 1]
    triangles = all((part <= (row + row[:, None]) * 1.001).all() for row in part)
    return bool(agreement < (0.1 if triangles else -0.3))
