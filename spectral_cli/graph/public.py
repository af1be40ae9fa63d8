"""The graph over rows, as stage files publish it."""

import numpy as np
from scipy import sparse

from spectral_cli.arrays import Sparse, entry_rows
from spectral_cli.graph.graph import Graph


def public_matrix(graph: Graph) -> Sparse:
    """The graph over rows: a node's first row has its edges, and its other rows hang on it."""
    rows, weights = len(graph.node_of_row), graph.weights
    if graph.whole is not None:
        return graph.whole
    if rows == len(graph.mass):  # a node for each row, in another order
        own, row_of_node = weights[graph.node_of_row], np.argsort(graph.node_of_row)
        columns = row_of_node.astype(own.indices.dtype)[own.indices]
        return sparse.csr_array((own.data, columns, own.indptr), shape=own.shape)
    first = graph.first_rows()
    others = np.setdiff1d(np.flatnonzero(graph.node_of_row >= 0), first)
    hosts = first[graph.node_of_row[others]]
    ties = np.where(graph.island_of_row[others] < 0, 1, 1e-3).astype(np.float32)
    tails, heads = first[entry_rows(weights)], first[weights.indices]
    edges = tails != heads
    ends = (np.r_[tails[edges], others, hosts], np.r_[heads[edges], hosts, others])
    return sparse.csr_array((np.r_[weights.data[edges], ties, ties], ends), shape=(rows, rows))
