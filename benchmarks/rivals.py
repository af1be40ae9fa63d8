"""Leiden, HDBSCAN, EVoC and k-means as a careful user would run them, on prepared features."""

import random
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

WITHOUT_K = ("Leiden", "HDBSCAN", "EVoC")
WITH_K = ("k-means, k given",)
_NEIGHBOURS = 15


def prepared(family: str, path: Path) -> NDArray:
    from sklearn.decomposition import PCA, TruncatedSVD
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.preprocessing import normalize, scale

    if family == "words":
        weights = TfidfTransformer().fit_transform(sparse.load_npz(path))
        return normalize(TruncatedSVD(100, random_state=0).fit_transform(weights))
    if family == "cells":
        shares = normalize(sparse.load_npz(path).astype(float), "l1").toarray() * 1e4
        dispersion = shares.var(axis=0) / np.maximum(shares.mean(axis=0), 1e-9)
        genes = np.argsort(-dispersion * ((shares > 0).sum(axis=0) >= 3))[:2000]
        logs = scale(np.log1p(shares[:, genes])).clip(max=10)
        return PCA(50, random_state=0).fit_transform(logs)
    table = pd.read_parquet(path).drop(columns="label")
    if family != "tables":
        return np.vstack(table.iloc[:, 0]) if table.shape[1] == 1 else table.to_numpy(float)
    numbers = table.select_dtypes("number")
    parts = [scale(numbers.fillna(numbers.median()))] if numbers.size else []
    words = table.drop(columns=numbers.columns)
    return np.hstack(parts + ([pd.get_dummies(words, dtype=float)] if words.size else []))


def leiden(ends: NDArray, weights: NDArray | None = None) -> NDArray:
    import igraph

    random.seed(0)
    graph = igraph.Graph(n=int(ends.max()) + 1, edges=ends)
    return np.array(graph.community_leiden("modularity", weights).membership)


def all_labelled(points: NDArray, labels: NDArray) -> NDArray:
    """A row that was left as noise takes the nearest labelled row's cluster."""
    from sklearn.neighbors import KNeighborsClassifier

    known = labels >= 0
    if known.all() or not known.any():
        return labels
    return KNeighborsClassifier(1).fit(points[known], labels[known]).predict(points)


def labels_of(family: str, path: Path, k: int) -> dict[str, NDArray]:
    from sklearn.cluster import HDBSCAN, KMeans
    from sklearn.neighbors import kneighbors_graph

    warnings.simplefilter("ignore")
    if family == "networks":
        edges = pd.read_csv(path)
        ends = pd.factorize(edges.iloc[:, :2].to_numpy().ravel())[0].reshape(-1, 2)
        return {"Leiden": leiden(ends, edges.get("weight"))}
    points = prepared(family, path)
    near = kneighbors_graph(points, _NEIGHBOURS)
    found = {
        "Leiden": leiden(np.transpose(sparse.triu(near + near.T).nonzero())),
        "HDBSCAN": all_labelled(points, HDBSCAN(min_cluster_size=10).fit_predict(points)),
        WITH_K[0]: KMeans(k, n_init=10, random_state=0).fit_predict(points),
    }
    if family in ("embeddings", "words"):  # it is made for directions
        from evoc import EVoC

        found["EVoC"] = all_labelled(points, EVoC(random_state=0).fit_predict(points.astype("f4")))
    return found
