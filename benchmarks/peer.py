"""The script that a user would write: peer.py METHOD INPUT K OUTPUT [NAME=VALUE...]

METHOD is scikit-learn's kmeans, gmm or a spectral solver (arpack, lobpcg, amg), and the pairs go
to the estimator. Or it is evoc, leiden or scanpy, which choose the number of clusters themselves.
"""

import ast
import sys

import numpy as np
import pandas as pd


def read_table(path: str) -> pd.DataFrame:
    table = pd.read_parquet(path) if path.endswith(".parquet") else pd.read_csv(path)
    return table.drop(columns=table.filter(like="label").columns)


def numbered_edges(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of node numbers, and the nodes' names."""
    ends, names = pd.factorize(table[["source", "target"]].to_numpy().ravel())
    return ends.reshape(-1, 2), names


def read_network(table: pd.DataFrame) -> tuple[object, np.ndarray]:
    """The symmetric matrix of an edge list, and the nodes' names."""
    from scipy import sparse

    ends, names = numbered_edges(table)
    one_way = sparse.csr_matrix((np.ones(len(ends)), ends.T), (len(names),) * 2)
    return one_way + one_way.T, names


def estimator(method: str, k: int, graph: bool, more: dict[str, object]) -> object:
    if method == "gmm":
        from sklearn.mixture import GaussianMixture

        return GaussianMixture(k, random_state=0, **more)
    from sklearn import cluster

    if method == "kmeans":
        return cluster.KMeans(k, random_state=0, **more)
    usual = {"affinity": "precomputed" if graph else "nearest_neighbors", "n_neighbors": 10}
    usual |= {"assign_labels": "cluster_qr", "n_jobs": -1, "random_state": 0}
    return cluster.SpectralClustering(k, eigen_solver=method, **usual | more)


def scikit_learn(method: str, path: str, k: int, more: dict[str, object]) -> pd.Series:
    from scipy import sparse

    if path.endswith(".npz"):
        data, names = sparse.csr_matrix(sparse.load_npz(path)), None
    elif "source" in (table := read_table(path)):
        data, names = read_network(table)
    else:
        data, names = table.to_numpy(), None
    return pd.Series(estimator(method, k, sparse.issparse(data), more).fit_predict(data), names)


def evoc(path: str) -> pd.Series:
    from evoc import EVoC

    return pd.Series(EVoC().fit_predict(read_table(path).to_numpy(np.float32)))


def leiden(path: str) -> pd.Series:
    import igraph

    ends, names = numbered_edges(read_table(path))
    graph = igraph.Graph(n=len(names), edges=ends)
    return pd.Series(graph.community_leiden("modularity").membership, names)


def scanpy(path: str) -> pd.Series:
    import scanpy as sc
    from scipy import sparse

    sparse.csr_array.getnnz = sparse.csr_matrix.getnnz  # scanpy 1.11 with pynndescent 0.8
    cells = sc.AnnData(sparse.csr_matrix(sparse.load_npz(path), dtype=np.float32))
    sc.pp.normalize_total(cells)
    sc.pp.log1p(cells)
    sc.pp.highly_variable_genes(cells, n_top_genes=2000)
    sc.pp.pca(cells)
    sc.pp.neighbors(cells)
    sc.tl.leiden(cells, flavor="igraph", n_iterations=2)
    return cells.obs["leiden"]


if __name__ == "__main__":
    method, path, k, output, *pairs = sys.argv[1:]
    more = {name: ast.literal_eval(value) for name, value in (pair.split("=") for pair in pairs)}
    without_k = {"evoc": evoc, "leiden": leiden, "scanpy": scanpy}.get(method)
    labels = without_k(path) if without_k else scikit_learn(method, path, int(k), more)
    labels.rename("cluster").to_csv(output, index_label="node")
