"""Sparse matrices of any shape, from scipy's .npz files and from Matrix Market files."""

import zipfile
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from spectral_cli import parallel, resources
from spectral_cli.arrays import Array, Sparse
from spectral_cli.errors import InputError, counted
from spectral_cli.io import market
from spectral_cli.io.archive import Archive, damage_reported
from spectral_cli.io.source import Source

_ENTRY_BYTES = 32  # the entries as read, and again as compressed rows
_LINE_BYTES = 100  # for each row or column, empty or not, through all the stages
# Hashed features leave most columns empty. A matrix emptier than this has a wrong header.
_MOST_EMPTY_LINES, _MOST_LINES_PER_ENTRY = 1 << 22, 100
_CACHED_ENTRIES = 1 << 18
_ROUND_OFF = 1e-6  # of float32, or of six printed digits


@dataclass(frozen=True)
class StoredMatrix:
    name: str
    description: str
    matrix: Sparse  # canonical CSR with no NaN; zeros and infinities that were stored are kept


def is_sparse(source: Source) -> bool:
    """Whether `read_sparse` is the reader for this file. A stage file has its own."""
    if source.format != "npz":
        return market.has_banner(source)
    with damage_reported(source.name), zipfile.ZipFile(source.open()) as archive:
        members = archive.namelist()
    return "format.npy" in members and "meta.npy" not in members


def read_sparse(source: Source, infinite: bool = False) -> StoredMatrix:
    """The matrix, in float32 if that loses nothing. `infinite` allows infinite entries."""
    if source.format == "npz":
        description, matrix = "scipy sparse matrix", _read_npz(source)
    else:
        description, matrix = "Matrix Market", _read_market(source)
    matrix.sum_duplicates()
    sound = matrix.data == matrix.data if infinite else np.isfinite(matrix.data)
    if not sound.all():
        at = int(sound.argmin())
        row, column = np.searchsorted(matrix.indptr, at, "right"), matrix.indices[at] + 1
        raise InputError(
            f"{source.name}, row {row}, column {column}: {matrix.data[at]} is not a finite number."
        )
    return StoredMatrix(source.name, description, smallest_types(matrix))


def smallest_types(matrix: Sparse) -> Sparse:
    """The same CSR matrix in the smallest types that hold it exactly."""
    index = np.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else np.int64
    indices, starts = (part.astype(index, copy=False) for part in (matrix.indices, matrix.indptr))
    return sparse.csr_array((_narrowed(matrix.data), indices, starts), shape=matrix.shape)


def _narrowed(values: Array) -> Array:
    if values.dtype == np.float32:
        return values
    single = np.empty(values.shape, np.float32)

    def copied_exactly(some: slice) -> bool:
        with np.errstate(over="ignore"):
            single[some] = values[some]
        return np.array_equal(single[some], values[some])

    exact = all(parallel.each_range(copied_exactly, len(values), _CACHED_ENTRIES))
    return single if exact else values.astype(np.float64, copy=False)


def is_symmetric(matrix: Sparse, tolerance: float = _ROUND_OFF) -> bool:
    """Whether a CSR matrix equals its transpose, up to this share of its largest value."""
    if matrix.shape[0] != matrix.shape[1]:
        return False
    difference = abs((matrix - matrix.T).data)
    return not difference.size or bool(difference.max() <= tolerance * abs(matrix.data).max())


def _check_size(name: str, shape: tuple[int, ...], entries: int) -> None:
    if len(shape) != 2 or min(shape) < 1:
        raise InputError(f"{name} holds an array of shape {shape}, not rows and columns.")
    size = f"{shape[0]:,} x {shape[1]:,}"
    if max(shape) > _MOST_EMPTY_LINES + _MOST_LINES_PER_ENTRY * entries:
        raise InputError(
            f"{name} claims to be {size}, and holds only {counted(entries, 'value')}. "
            "Mend its shape, or number its rows and columns without gaps."
        )
    needed = _ENTRY_BYTES * entries + _LINE_BYTES * max(shape)
    resources.require(needed, f"The {size} matrix in {name}", "Raise --memory.")


def _read_npz(source: Source) -> Sparse:
    """As `scipy.sparse.load_npz`, but from checked members, each unpacked only once."""
    archive, name = Archive(source), source.name

    def taken(key: str) -> Array:
        array = archive[key]
        del archive.members[key]  # frees its unpacked bytes
        return array

    with damage_reported(name):
        form, shape = archive["format"].astype(str).item(), tuple(map(int, archive["shape"]))
        _check_size(name, shape, int(np.prod(archive.members["data"].shape)))
        data = taken("data")
        if data.dtype.kind not in "biuf":
            raise ValueError("its values are not numbers")
        if data.dtype.kind == "b" or data.itemsize < 4:  # a sum of duplicates would overflow
            data = data.astype(np.float32)
        if form == "coo":
            places = taken("coords") if "coords" in archive else (taken("row"), taken("col"))
            return sparse.coo_array((data, tuple(places)), shape=shape).tocsr()
        if form == "dia":
            return sparse.dia_array((data, taken("offsets")), shape=shape).tocsr()
        if form not in ("csr", "csc", "bsr"):
            raise ValueError(f"{form!r} is no sparse format")
        parts = data, taken("indices"), taken("indptr")
        matrix = getattr(sparse, f"{form}_array")(parts, shape=shape)
        matrix.check_format()  # an index out of range would crash scipy's compiled code
        if (np.diff(matrix.indptr) < 0).any():  # which scipy lets pass if the last is 0
            raise ValueError("its rows are out of order")
        return matrix.tocsr()


def _read_market(source: Source) -> Sparse:
    name = source.name
    try:
        header = market.read_header(source)
        _check_size(name, header.shape, header.entries)
        return sparse.csr_array(market.read_body(source, header))
    except (ValueError, OverflowError) as error:
        reason = str(error).rstrip(".")
        raise InputError(f"{name} cannot be read as Matrix Market: {reason}.") from error
