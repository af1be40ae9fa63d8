"""Some rows of a sparse matrix, without a copy."""

from scipy import sparse

from spectral_cli.arrays import Sparse


class SparseRows(sparse.csr_array):  # type: ignore[misc]
    """Has a length and a size, so that it can stand for a block's dense numbers."""

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def nbytes(self) -> int:
        return self.data.nbytes + self.indices.nbytes


def rows_of(matrix: Sparse, rows: slice) -> SparseRows:
    """A view: scipy's own slicing, and its constructor, would copy the entries."""
    starts = matrix.indptr[rows.start : rows.stop + 1]
    view, entries = SparseRows((len(starts) - 1, matrix.shape[1])), slice(starts[0], starts[-1])
    view.data, view.indices = matrix.data[entries], matrix.indices[entries]
    view.indptr = starts - starts[0]
    return view
