"""The scikit-learn script that a user would write: peer.py METHOD INPUT K OUTPUT [NAME=VALUE...]

METHOD is a solver (arpack, lobpcg, amg), kmeans or gmm. The pairs go to the estimator.
"""

import ast
import sys

import numpy as np
import pandas as pd


def read(path: str) -> tuple[object, np.ndarray | None]:
    """Features or a sparse graph, and a graph's node names."""
    from scipy import sparse

    if path.endswith(".npz"):
        graph = sparse.csr_matrix(sparse.load_npz(path))
        return graph, np.arange(graph.shape[0])
    table = pd.read_parquet(path) if path.endswith(".parquet") else pd.read_csv(path)
    if "source" not in table:
        return table.drop(columns=table.filter(like="label").columns).to_numpy(), None
    ends, names = pd.factorize(table[["source", "target"]].to_numpy().ravel())
    graph = sparse.csr_matrix((np.ones(len(table)), (ends[::2], ends[1::2])), (len(names),) * 2)
    return graph + graph.T, names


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


if __name__ == "__main__":
    method, path, k, output, *pairs = sys.argv[1:]
    data, nodes = read(path)
    more = {name: ast.literal_eval(value) for name, value in (pair.split("=") for pair in pairs)}
    labels = estimator(method, int(k), nodes is not None, more).fit_predict(data)
    pd.DataFrame({"cluster": labels}, nodes).to_csv(output, index_label="node")
