"""Named graphs, Laplacians and roundings, against dense formulas and scikit-learn."""

import numpy as np
import pytest
from scipy import linalg, sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import SpectralClustering
from sklearn.neighbors import kneighbors_graph

from tests.helpers import ari, blobs, cluster, refusal, save, spectral

METRICS = {"euclidean": 0, "manhattan": "cityblock", "cosine": 0, "correlation": 0}


def graph_of(points, *options):
    spectral("affinity", save(points), "--scale", "none", *options, "-o", "graph.npz")
    return sparse.load_npz("graph.npz").toarray()


def embedding_of(weights, *options):
    sparse.save_npz("given.npz", sparse.csr_array(weights))
    spectral("embed", "given.npz", "--regularize", 0, *options, "-o", "embed.npz")
    return np.load("embed.npz")["eigenvalues"], np.load("embed.npz")["eigenvectors"]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kernel", ["binary", "gaussian", "local"])
@pytest.mark.parametrize("graph", ["knn", "mutual-knn", "radius", "full"])
def test_graphs_follow_their_definitions(graph, kernel, metric):
    points = blobs(70, 4, apart=2)[0] + 1
    apart = cdist(points, points, METRICS[metric] or metric)
    radius, sigma = np.quantile(apart, 0.3) * 1.0001, np.median(apart)
    near = apart.argsort(axis=1).argsort(axis=1) <= 6
    own = np.sort(apart, axis=1)[:, 7]
    edges = {"knn": near | near.T, "mutual-knn": near & near.T, "radius": apart <= radius}
    values = {"gaussian": apart**2 / (2 * sigma**2), "local": apart**2 / np.outer(own, own)}
    expected = np.exp(-values.get(kernel, 0 * apart)) * edges.get(graph, 1) * (1 - np.eye(70))
    options = {"radius": ["--radius", radius], "full": []}.get(graph, ["--neighbors", 6])
    options += ["--graph", graph, "--kernel", kernel, "--metric", metric]
    options += ["--sigma", sigma] * (kernel == "gaussian")
    np.testing.assert_allclose(graph_of(points, *options), expected, atol=1e-9)


@pytest.mark.parametrize("width", [2, 30])
def test_a_large_named_graph_has_exact_neighbours(width):
    points = blobs(5000, width)[0]
    spectral("affinity", save(points), "--graph", "knn", "--kernel", "binary", "-o", "graph.npz")
    expected = kneighbors_graph(points, 10)
    assert abs(sparse.load_npz("graph.npz") - expected.maximum(expected.T)).sum() == 0


@pytest.mark.parametrize("rows", [60, 900])
@pytest.mark.parametrize("laplacian", ["symmetric", "random-walk", "unnormalized", "affinity"])
def test_laplacians_match_dense_eigh(laplacian, rows):
    points = blobs(rows, 3, apart=3)[0]
    weights = graph_of(points, "--graph", "knn", "--kernel", "gaussian", "--sigma", 1)
    degrees = weights.sum(axis=1)
    matrix = {
        "symmetric": np.eye(rows) - weights / np.sqrt(np.outer(degrees, degrees)),
        "random-walk": np.eye(rows) - weights / degrees[:, None],
        "unnormalized": np.diag(degrees) - weights,
        "affinity": weights,
    }[laplacian]
    expected = np.sort(linalg.eigvals(matrix).real)[:: -1 if laplacian == "affinity" else 1]
    values, vectors = embedding_of(weights, "--laplacian", laplacian, "--max-k", 6)
    np.testing.assert_allclose(values, expected[:7], atol=1e-5)
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=2e-4)


def test_regularisation_adds_to_each_degree():
    weights = graph_of(blobs(80)[0], "--graph", "knn")
    scale = (weights.sum(axis=1) + 2.5) ** -0.5
    expected = 1 - linalg.eigvalsh(weights * np.outer(scale, scale))[::-1]
    values = embedding_of(weights, "--regularize", 2.5, "--max-k", 5)[0]
    np.testing.assert_allclose(values, expected[:6], atol=1e-8)


def test_a_cycle_keeps_its_repeated_eigenvalues():
    cycle = np.roll(np.eye(20), 1, axis=1)
    values = embedding_of(cycle + cycle.T, "--max-k", 4)[0]
    np.testing.assert_allclose(values, [0, 0.0489435, 0.0489435, 0.190983, 0.190983], atol=1e-6)


@pytest.mark.parametrize("block", [np.ones((3, 3)), np.eye(3, k=1) + np.eye(3, k=-1)])
def test_three_groups_of_three(block):
    weights = linalg.block_diag(block, block, block)
    values = embedding_of(weights, "--laplacian", "affinity", "--max-k", 3)[0]
    assert values[2] == pytest.approx(values[0]) and values[3] < 1e-9
    assert spectral("cluster", "given.npz", "-k", 3).labels.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert spectral("estimate-k", "given.npz").text == "3\n"


@pytest.mark.parametrize(
    ("ours", "theirs"), [("kmeans", "kmeans"), ("qr", "cluster_qr"), ("discretize", "discretize")]
)
def test_roundings_agree_with_scikit_learn(ours, theirs):
    weights = graph_of(blobs(400, k=4, apart=4.5)[0], "--graph", "full", "--sigma", 1)
    model = SpectralClustering(4, affinity="precomputed", assign_labels=theirs, random_state=0)
    options = ["-k", 4, "--assign", ours, "--laplacian", "random-walk"]
    assert ari(model.fit_predict(weights), spectral("cluster", "graph.npz", *options).labels) > 0.98


def test_the_sign_split_follows_the_fiedler_vector():
    weights = graph_of(blobs(120, k=2, apart=3)[0], "--graph", "full", "--sigma", 1)
    fiedler = linalg.eigh(np.diag(weights.sum(axis=1)) - weights)[1][:, 1]
    options = ["--assign", "sign", "--laplacian", "unnormalized"]
    assert ari(1 * (fiedler > 0), spectral("cluster", "graph.npz", "-k", 2, *options).labels) == 1
    assert "-k 2" in refusal("cluster", "graph.npz", "-k", 3, *options, status=2)


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_angular_metrics_ignore_a_rows_length(metric):
    points, truth = blobs(300, 8, apart=20)
    lengths = np.random.default_rng(0).lognormal(0, 3, (300, 1))
    assert ari(truth, cluster(points * lengths, "-k", 3, "--metric", metric)) == 1


@pytest.mark.parametrize(
    "options",
    [
        ["--graph", "knn", "--radius", 1],
        ["--kernel", "binary", "--sigma", 1],
        ["--method", "kmeans", "-k", 2, "--neighbors", 5],
        ["-k", 2, "--covariance", "tied"],
        ["-k", 2, "--estimator", "gap"],
        ["-k", 5, "--max-k", 3],
        ["-k", 0],
        ["--sigma", "nan"],
    ],
)
def test_an_option_that_would_do_nothing_is_refused(options):
    flags = [word for word in options if str(word).startswith("-")]
    message = refusal("cluster", save(blobs()[0]), *options, status=2)
    assert any(flag in message for flag in flags)
