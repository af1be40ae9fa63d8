"""Edge lists, affinity matrices and distance matrices."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from tests.helpers import SAMPLES, ari, blobs, refusal, report, save, spectral, write

NETWORK, TEAMS = SAMPLES / "network.csv", SAMPLES / "network.teams.csv"


def test_planted_teams_are_found_and_counted():
    found = report("cluster", NETWORK, "--truth-file", TEAMS)
    assert found["k"] == 4 and found["clusters"]["scores"]["ari"] > 0.95


def test_repeated_opposite_and_self_edges_are_merged_and_reported():
    edges = "source,target,weight\na,b,1\na,b,2\nb,a,4\nb,c,0.5\nc,c,9\n007,7,1\nlone,,1\n"
    notes = report("affinity", write("edges.csv", edges), "-o", "graph.npz")["input"]["notes"]
    assert notes == ["1 repeated edge summed", "1 opposite pair merged", "1 self edge dropped"]
    expected = np.zeros((6, 6))
    expected[[0, 1, 3], [1, 2, 4]] = 7, 0.5, 1
    np.testing.assert_array_equal(sparse.load_npz("graph.npz").toarray(), expected + expected.T)
    nodes = spectral("cluster", "graph.npz", "-k", 2).text.splitlines()
    assert [line.split(",")[0] for line in nodes] == ["node", "a", "b", "c", "007", "7", "lone"]


def test_numbered_nodes_keep_their_text():
    edges = write("edges.txt", "# a comment\n10 7\n7 007\n007 10\n")
    lines = spectral("cluster", edges, "--input-kind", "edges", "-k", 1).text.split()
    assert lines == ["node,cluster", "10,0", "7,0", "007,0"]


def test_another_header_that_suggests_edges_is_not_taken_for_a_table():
    edges = write("edges.csv", "from,to\n1,2\n2,3\n3,1\n")
    assert "--input-kind edges" in refusal("cluster", edges)
    assert spectral("cluster", edges, "--input-kind", "edges").table["node"].tolist() == [1, 2, 3]


def test_an_island_of_a_network_has_no_cluster():
    result = spectral("cluster", write("edges.csv", NETWORK.read_text() + "x,y\ny,z\n"), "-k", 4)
    assert result.labels[-3:].tolist() == [-1] * 3 and result.labels[:-3].min() == 0
    assert "3 nodes in disconnected" in result.err


def test_dangling_chains_do_not_take_a_cluster():
    tails = "".join(f"t{c}_{n},t{c}_{n + 1}\n" for c in range(4) for n in range(8))
    tails += "".join(f"n{c},t{c}_0\n" for c in range(4))
    edges = write("edges.csv", NETWORK.read_text() + tails)
    assert (
        report("cluster", edges, "-k", 4, "--truth-file", TEAMS)["clusters"]["scores"]["ari"] > 0.9
    )


def test_a_chain_of_100000_nodes_is_cut_into_even_stretches():
    pd.DataFrame({"source": range(99_999), "target": range(1, 100_000)}).to_parquet("chain.parquet")
    labels = spectral("cluster", "chain.parquet", "-k", 4).labels
    assert np.count_nonzero(np.diff(labels)) == 3 and np.bincount(labels).min() > 20_000


def square(matrix, form):
    names = [f"item {n}" for n in range(len(matrix))]
    if form == "named":
        pd.DataFrame(matrix, names, names).to_csv("matrix.csv")
    elif form == "numbered":
        pd.DataFrame(matrix).to_csv("matrix.csv")
    elif form == "header":
        pd.DataFrame(matrix, columns=names).to_csv("matrix.csv", index=False)
    elif form == "bare":
        np.savetxt("matrix.csv", matrix, delimiter=",")
    elif form == "npz":
        sparse.save_npz("matrix.npz", sparse.coo_matrix(matrix))
    return {"npy": lambda: save(matrix), "npz": lambda: "matrix.npz"}.get(
        form, lambda: "matrix.csv"
    )()


@pytest.mark.parametrize("form", ["named", "numbered", "header", "bare", "npy", "npz"])
@pytest.mark.parametrize("kind", ["distances", "affinity"])
def test_square_matrices_in_every_form(kind, form):
    points, truth = blobs(90, apart=9)
    apart = cdist(points, points)
    path = square(apart if kind == "distances" else np.exp(-(apart**2) / 4), form)
    result = spectral("cluster", path, "--input-kind", kind, "-k", 3)
    assert ari(truth, result.labels) == 1
    assert result.table["node"][1] == {"named": "item 1", "header": "item 1", "numbered": 1}.get(
        form, 2
    )


def test_matrices_of_the_wrong_or_no_kind_are_refused():
    points = blobs(40)[0]
    apart = cdist(points, points)
    assert "--input-kind distances" in refusal("cluster", square(apart, "named"))
    assert "looks like distances" in refusal("cluster", save(apart), "--input-kind", "affinity")
    assert "diagonal" in refusal("cluster", save(np.exp(-apart)), "--input-kind", "distances")
    assert "negative" in refusal("cluster", save(points @ points.T), "--input-kind", "affinity")
    assert "not a square" in refusal("cluster", save(points), "--input-kind", "affinity")
    assert "negative" in refusal("cluster", write("e.csv", "source,target,weight\na,b,-1\n"))


def test_what_needs_features_is_refused_for_a_network():
    assert "needs a table" in refusal("cluster", NETWORK, "-k", 2, "--method", "kmeans")
    assert "needs a table" in refusal("cluster", NETWORK, "-k", 2, "--save-model", "model.npz")
    assert "--neighbors" in refusal("cluster", NETWORK, "--neighbors", 3, status=2)


def test_a_truth_file_is_joined_by_id():
    pd.read_csv(TEAMS).sample(frac=0.8, random_state=0).to_csv("some.csv", index=False)
    found = report("cluster", NETWORK, "-k", 4, "--truth-file", "some.csv")["clusters"]
    assert found["scores"]["ari"] > 0.95 and np.sum(found["crosstab"]["counts"]) == 96
    strangers = write("strangers.csv", "node,team\nq1,A\nq2,B\n")
    assert "do not match" in refusal("cluster", NETWORK, "--truth-file", strangers)


def planted(count, size, inside, outside, rng):
    """Edges with so many expected neighbours inside and outside a node's community."""
    nodes = count * size
    tails = rng.integers(nodes, size=nodes * (inside + outside) // 2)
    within = tails // size * size + rng.integers(size, size=len(tails))
    away = rng.random(len(tails)) < outside / (inside + outside)
    heads = np.where(away, rng.integers(nodes, size=len(tails)), within)
    return pd.DataFrame({"source": tails, "target": heads})


def communities(edges, *options):
    edges.to_csv("edges.csv", index=False)
    table = spectral("cluster", "edges.csv", *options).table
    return table["node"].to_numpy(), table["cluster"].to_numpy()


@pytest.mark.parametrize(("count", "size"), [(50, 40), (800, 25), (4, 5000)])
@pytest.mark.parametrize("given", [False, True])
def test_few_and_many_communities(count, size, given):
    edges = planted(count, size, 12, 3, np.random.default_rng(0))
    nodes, labels = communities(edges, *["-k", count] * given)
    assert ari(nodes // size, labels) > 0.97


def test_heavy_tailed_weights_do_not_decide():
    rng = np.random.default_rng(0)
    edges = planted(4, 400, 18, 3, rng)
    nodes, labels = communities(edges.assign(weight=rng.lognormal(0, 2, len(edges))))
    assert ari(nodes // 400, labels) > 0.9


def test_no_chosen_cluster_spans_two_components():
    cliques = [
        (200 + 5 * c + a, 200 + 5 * c + b) for c in range(700) for a in range(5) for b in range(a)
    ]
    edges = planted(4, 50, 14, 1, np.random.default_rng(0))
    nodes, labels = communities(pd.concat([edges, pd.DataFrame(cliques, columns=edges.columns)]))
    assert ari(np.where(nodes < 200, nodes // 50, nodes // 5), labels) > 0.99
    assert labels.max() + 1 == 704


@pytest.mark.parametrize("floor", [0.2, 0.85])
def test_similarities_with_a_high_floor(floor):
    truth, noise = np.arange(80) % 5, np.random.default_rng(0).normal(0, 0.004, (80, 80))
    path = save(np.where(truth[:, None] == truth, 0.9, floor) + noise + noise.T)
    assert ari(truth, spectral("cluster", path, "--input-kind", "affinity").labels) == 1


def test_a_node_with_no_known_distance_has_no_cluster():
    points, truth = blobs(60)
    apart = cdist(points, points)
    apart[0, 1:] = apart[1:, 0] = np.inf
    labels = spectral("cluster", save(apart), "--input-kind", "distances").labels
    assert labels[0] == -1 and ari(truth[1:], labels[1:]) == 1
