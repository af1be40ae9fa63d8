"""The named graphs and kernels, exactly as the textbooks define them."""

import numpy as np
from scipy import sparse

from spectral_cli import parallel, resources
from spectral_cli.arrays import Array, Sparse, both_ways, entry_rows, with_values
from spectral_cli.geometry.nearest import TREE_COLUMNS, Search
from spectral_cli.graph.proximity import Points, Proximity
from spectral_cli.options import GraphOptions

DEFAULT_NEIGHBOURS = 10
LOCAL_RANK = 7  # Zelnik-Manor and Perona's choice of neighbour for a row's own scale
_EDGE_BYTES = 48  # through building the graph and solving it
_CHEAPER = "Leave out --graph and the default will use neighbours or anchors."


def check_full_fits(rows: int) -> None:
    resources.require(_EDGE_BYTES * rows**2, f"--graph full on {rows:,} rows", _CHEAPER)


def textbook_matrix(rows: Proximity, options: GraphOptions) -> tuple[Sparse, str]:
    """The weights, and a description that names every value that was chosen."""
    total, kernel = len(rows), options.kernel
    if options.graph == "full":
        check_full_fits(total)
    if kernel == "auto":
        kernel = "gaussian" if options.sigma else "local"
    count = min(options.neighbors or DEFAULT_NEIGHBOURS, total - 1)
    resources.require(2 * _EDGE_BYTES * total * count, f"--neighbors {count}", "Ask for fewer.")
    by_rank = options.graph in ("knn", "mutual-knn")
    scale_known = kernel == "binary" or (kernel == "gaussian" and options.sigma)
    sigma = options.sigma or 0.0
    if by_rank or not scale_known or (options.graph == "radius" and not options.radius):
        lengths, positions = rows.neighbours(min(max(count, LOCAL_RANK), total - 1), exact=True)
        known = np.where(np.isfinite(lengths), lengths, 0)  # a matrix may lack some distances
        own = known[:, :LOCAL_RANK].max(axis=1).astype(float)
        # Among many copies of a row that distance is zero, which would isolate them.
        own[own == 0] = np.median(own[own > 0]) if own.any() else 1
        sigma = sigma or float(np.median(own))

    def weigh(tails: Array, heads: Array, apart: Array) -> Array:
        if kernel == "binary":
            return np.isfinite(apart).astype(float)
        width = 2 * sigma**2 if kernel == "gaussian" else own[tails] * own[heads]
        exponent = np.square(apart, dtype=float) / -width
        # Results that underflow are slow to compute, and slower to multiply.
        return np.exp(exponent, out=np.zeros_like(exponent), where=exponent > -700)

    if by_rank:
        near = positions[:, :count]
        values = weigh(np.arange(total)[:, None], near, lengths[:, :count])
        pattern, there, back = both_ways(near, values)
        weights = with_values(
            pattern, (np.maximum if options.graph == "knn" else np.minimum)(there, back)
        )
        shape = f"{count} nearest neighbours" + ", mutual" * (options.graph != "knn")
    elif options.graph == "radius":
        radius = options.radius or float(np.quantile(known[:, :count].max(axis=1), 0.9))
        weights = _within(rows, radius)
        weights.data = weigh(entry_rows(weights), weights.indices, weights.data)
        shape = f"radius {radius:.4g}"
    else:
        every, dense = np.arange(total), np.empty((total, total))

        def fill(some: slice) -> None:
            dense[some] = weigh(every[some, None], every, rows.block(some))

        parallel.each_range(fill, total, 2**19 // total)
        np.fill_diagonal(dense, 0)
        index = np.int32 if total**2 < 2**31 else np.int64
        starts = np.arange(total + 1, dtype=index) * total
        weights = sparse.csr_array((dense.ravel(), np.tile(every.astype(index), total), starts))
        shape = "full"
    weights.eliminate_zeros()
    return weights, f"{shape}, {kernel} kernel" + f", sigma {sigma:.4g}" * (kernel == "gaussian")


def _within(rows: Proximity, radius: float) -> Sparse:
    """The distances of at most `radius` between different rows; zeros are stored."""
    total = len(rows)
    probes = np.linspace(0, total - 1, min(total, 50)).astype(int)
    degree = np.mean([(rows.block(slice(at, at + 1)) <= radius).sum() for at in probes])
    resources.require(
        2 * _EDGE_BYTES * total * degree,
        f"--radius {radius:.4g}, with about {degree:,.0f} neighbours for each row,",
        "Give a smaller --radius, or leave out --graph.",
    )
    if isinstance(rows, Points) and rows.points.shape[1] <= TREE_COLUMNS:
        tree = Search(rows.points).tree
        chord = rows.space.as_length(radius)
        pairs = tree.sparse_distance_matrix(tree, chord, rows.space.p, output_type="ndarray")
        tails, heads, apart = pairs["i"], pairs["j"], rows.space.as_metric(pairs["v"])
    else:

        def search(some: slice) -> tuple[Array, Array, Array]:
            lengths = rows.block(some)
            tails, heads = np.nonzero(lengths <= radius)
            return tails + some.start, heads, lengths[tails, heads]

        found = parallel.each_range(search, total, max(64, 2**19 // total))
        tails, heads, apart = map(np.concatenate, zip(*found, strict=True))
    upper = tails < heads  # mirrored, so that rounding cannot make the matrix asymmetric
    ends = (np.r_[tails[upper], heads[upper]], np.r_[heads[upper], tails[upper]])
    return sparse.csr_array((np.tile(apart[upper], 2), ends), shape=(total, total))
