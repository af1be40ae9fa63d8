"""The formats of single-cell data: 10x folders and AnnData's .h5ad files."""

import collections
import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from spectral_cli import resources
from spectral_cli.arrays import Array
from spectral_cli.errors import InputError, counted, needs_extra
from spectral_cli.io import arrow
from spectral_cli.io.archive import damage_reported
from spectral_cli.io.held import Held
from spectral_cli.io.source import Source
from spectral_cli.io.sparse import read_sparse, smallest_types

_MOST_PACKING = 2000  # no filter of HDF5 packs real data tighter; deflate's limit is 1,032
_FREE_BYTES = 1 << 24  # an array this small may be all fill values, which take no room


def is_tenx(sources: Sequence[Source]) -> bool:
    """A folder is expanded to its matrix, barcodes and features, in that order."""
    named = len(sources) == 3 and "barcodes" in os.path.basename(sources[1].name)
    return named and sources[0].format == "mtx"


def read_tenx(sources: Sequence[Source]) -> Held:
    """Cells become rows, and genes go by their symbols."""
    matrix = read_sparse(sources[0]).matrix
    barcodes = _lines(sources[1], matrix.shape[1], "column")
    features = _lines(sources[2], matrix.shape[0], "row")
    kinds = [line[2] if len(line) > 2 else "" for line in features]
    # Antibodies and peaks are counted on other scales than genes.
    main = collections.Counter(kinds).most_common(1)[0][0]
    main = "Gene Expression" if "Gene Expression" in kinds else main
    return Held(
        os.path.dirname(sources[0].name) or sources[0].name,
        "10x folder",
        matrix.T.tocsr(),
        [line[min(1, len(line) - 1)] for line in features],
        arrow.from_strings(line[0] for line in barcodes),
        "barcode",
        unused={at: kind for at, kind in enumerate(kinds) if kind != main},
    )


def _lines(source: Source, expected: int, side: str) -> list[list[str]]:
    with damage_reported(source.name):
        text = source.read(0, source.size).decode("utf-8-sig")
    lines = [line.split("\t") for line in text.splitlines() if line.strip()]
    if len(lines) != expected:
        raise InputError(
            f"{source.name} has {counted(len(lines), 'line')}, and the matrix beside it has "
            f"{counted(expected, side)}. Use the files of one run, without a header."
        )
    return lines


def read_h5ad(source: Source) -> Held:
    """`X`, with the names in `obs` and `var`, and the columns of `obs`."""
    with needs_extra("h5ad", f"Reading {source.name}"):
        import h5py

    with damage_reported(source.name), h5py.File(source.path or source.open(), "r") as file:
        if not {"X", "obs", "var"} <= set(file) or not isinstance(file["obs"], h5py.Group):
            raise InputError(
                f"{source.name} is an HDF5 file, but lacks the X, obs and var of an .h5ad file. "
                "Write it with anndata 0.7 or later."
            )
        store, obs, var = _Store(source), file["obs"], file["var"]
        rows, columns = (store.column(side[side.attrs["_index"]]) for side in (obs, var))
        others = {
            name: store.column(obs[name]) for name in map(str, obs.attrs.get("column-order", ()))
        }
        if any(len(column) != len(rows) for column in others.values()):
            raise ValueError("the columns of obs differ in length")
        values = store.matrix(file["X"], (len(rows), len(columns)))
        id_name = str(obs.attrs["_index"])
    if not np.isfinite(values.data if sparse.issparse(values) else values).all():
        raise InputError(f"X in {source.name} holds a value that is not a finite number.")
    names = [str(name) for name in columns.to_pylist()]
    id_name = "id" if id_name == "_index" else id_name
    others.pop(id_name, None)
    return Held(source.name, "AnnData", values, names, rows, id_name, others)


class _Store:
    """AnnData's encodings: https://anndata.readthedocs.io/en/stable/fileformat-prose.html"""

    def __init__(self, source: Source) -> None:
        self.source = source

    def array(self, node: Any) -> Array:
        size = math.prod(node.shape) * node.dtype.itemsize
        if size > _FREE_BYTES + _MOST_PACKING * self.source.size:
            raise ValueError(f"{node.name} claims more values than the file can hold")
        resources.require(3 * size, f"{node.name} of {self.source.name}", "Raise --memory.")
        return node.asstr()[()] if node.dtype.kind in "OS" else node[()]

    def column(self, node: Any) -> Any:
        if hasattr(node, "keys") and "mask" in node:
            return arrow.from_numpy(self.array(node["values"]), self.array(node["mask"]))
        if hasattr(node, "keys"):
            codes, levels = self.array(node["codes"]), self.column(node["categories"])
        elif "categories" in node.attrs:  # as anndata 0.7 wrote them
            codes, levels = self.array(node), self.column(node.file[node.attrs["categories"]])
        else:
            return arrow.from_numpy(self.array(node))
        return levels.cast("string").take(arrow.from_numpy(codes, codes < 0))

    def matrix(self, node: Any, shape: tuple[int, int]) -> Any:
        dense = not hasattr(node, "keys")
        if (stored := tuple(map(int, node.shape if dense else node.attrs["shape"]))) != shape:
            raise ValueError(f"X has shape {stored}, and obs and var name {shape}")
        values = self.array(node if dense else node["data"])
        if values.dtype.kind not in "biuf" or not min(shape):
            raise ValueError("X holds no numbers")
        if dense:
            return values
        kind = {"csr_matrix": sparse.csr_array, "csc_matrix": sparse.csc_array}
        parts = values, self.array(node["indices"]), self.array(node["indptr"])
        matrix = kind[node.attrs["encoding-type"]](parts, shape=shape)
        matrix.check_format()  # an index out of range would crash scipy's compiled code
        if (np.diff(matrix.indptr) < 0).any():
            raise ValueError("the rows of X are out of order")
        matrix = smallest_types(matrix.tocsr())
        matrix.sum_duplicates()
        return matrix
