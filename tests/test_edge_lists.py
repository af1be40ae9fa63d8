"""Edge lists in the forms that people have them, and telling them from tables."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests.helpers import ari, blobs, refusal, report, spectral, write

RNG = np.random.default_rng(0)
GROUPS = np.repeat(range(3), 20)
EDGES = np.argwhere(
    np.tril(RNG.random((60, 60)) < np.where(GROUPS[:, None] == GROUPS, 0.5, 0.02), -1)
)
WEIGHTS = RNG.integers(5, 20, len(EDGES)) / 4 + 0.125
AS_EDGES = ("--input-kind", "edges")


def listing(above, row, edges=EDGES):
    rows = (row.format(a=a, b=b, w=WEIGHTS[n], n=n + 1) for n, (a, b) in enumerate(edges))
    return write("edges.txt", "".join(f"{line}\n" for line in (*above, *rows)))


def graph_of(*arguments):
    """The matrix that was read, with the names of its rows."""
    spectral("affinity", *arguments, "-o", "graph.npz")
    stored = np.load("graph.npz")
    names = [name.tobytes().decode() for name in np.split(stored["ids.text"], stored["ids.ends"])]
    return pd.DataFrame(sparse.load_npz("graph.npz").toarray(), names[:-1], names[:-1])


def assert_reads_the_edges(arguments, prefix, weighted):
    expected = np.zeros((60, 60))
    expected[tuple(EDGES.T)] = WEIGHTS if weighted else 1
    order, found = pd.unique(EDGES.ravel()), graph_of(*arguments)
    assert list(found.index) == [f"{prefix}{node}" for node in order]
    np.testing.assert_array_equal(found, (expected + expected.T)[np.ix_(order, order)])


PLAINLY_EDGES = {
    "another order": (["weight,Target,Source"], "{w},{b},{a}"),
    "an empty column": (["source,target,"], "{a},{b},"),
    "Gephi": (["Id,Source,Target,Type,Weight"], "{n},{a},{b},Undirected,{w}"),
    "STRING": (["protein1 protein2 combined_score"], "p{a} p{b} {w}"),
    "only names": ([], "p{a}\tp{b}"),
    "a header of any words": (["caller,callee"], "p{a},p{b}"),
    "a title": (["Contacts in May", "", "source,target,weight"], "{a},{b},{w}"),
    "a title above names": (["Contacts in May", "caller,callee"], "p{a},p{b}"),
    "a title as wide as a row": (["Contacts, May", "from,to"], "p{a},p{b}"),
    "a spreadsheet's title": (["Contacts in May,", ",", "source,target"], "p{a},p{b}"),
    "pandas' positions": (["0,1"], "p{a},p{b}"),
    "R's row names": (['"V1" "V2"'], '"{n}" "p{a}" "p{b}"'),
    "padding": (["source, target"], "p{a} , p{b}"),
    "one column saved as floats": (["source,target"], "{a},{b}.0"),
    "an E-value beside a score": (["query,hit,evalue,bitscore"], "p{a},p{b},1e-9,{w}"),
}
MAYBE_EDGES = {
    "bare numbers": ([], "{a} {b}"),
    "numbers under any header": (["caller,callee"], "{a},{b}"),
    "numbered ends": (["node_1,node_2"], "{a},{b}"),
    "SNAP": (["# Nodes: 60", "# FromNodeId\tToNodeId"], "{a}\t{b}"),
    "KONECT": (["% sym posweighted", "% 300 60 60"], "{a} {b} {w}"),
    "an unnamed third column": ([], "p{a}\tp{b}\t{w}"),
    "the weight first": ([], "{w},p{a},p{b}"),
    "times first": ([], "{n}000 {a} {b}"),
    "SIF": ([], "p{a}\tpp\tp{b}"),
    "networkx": ([], "{a} {b} {{'weight': {w}}}"),
    "an index": ([",0,1"], "{n},{a},{b}"),
}


@pytest.mark.parametrize("form", PLAINLY_EDGES)
def test_what_can_only_be_an_edge_list_needs_no_flag(form):
    above, row = PLAINLY_EDGES[form]
    assert_reads_the_edges([listing(above, row)], "p" * ("p{a}" in row), "{w}" in row)


@pytest.mark.parametrize("form", MAYBE_EDGES)
def test_what_may_be_an_edge_list_asks_for_the_flag(form):
    above, row = MAYBE_EDGES[form]
    path = listing(above, row)
    assert "--input-kind edges" in refusal("cluster", path)
    assert_reads_the_edges([path, *AS_EDGES], "p" * ("p{a}" in row), "{w}" in row)


def test_typed_files_give_the_same_graph():
    frame = pd.DataFrame(EDGES, columns=["source", "target"]).assign(weight=WEIGHTS)
    frame.to_parquet("integers.parquet")
    frame.astype({"target": float}).to_parquet("floats.parquet")
    for path in ("integers.parquet", "floats.parquet"):
        assert_reads_the_edges([path], "", True)
    for array in (EDGES, EDGES.T, np.ascontiguousarray(EDGES.T)):
        np.save("edges.npy", array)
        assert_reads_the_edges(["edges.npy", *AS_EDGES], "", False)


@pytest.mark.parametrize("last", [7, 2**62 + 1, "007", "0x7", "-7"])
def test_names_keep_their_text_and_order_over_many_blocks(last, monkeypatch):
    monkeypatch.setattr("spectral_cli.io.cutting.CHUNK_BYTES", 1 << 18)
    ends = np.random.default_rng(1).integers(30_000, size=(60_000, 2)).astype(str).astype(object)
    ends[-1, 1] = str(last)
    pd.DataFrame(ends, columns=["source", "target"]).to_csv("edges.csv", index=False)
    spectral("affinity", "edges.csv", "-o", "graph.npz")
    codes, names = pd.factorize(ends.ravel())
    assert np.load("graph.npz")["ids.text"].tobytes().decode() == "".join(names)
    tails, heads = codes.reshape(-1, 2).T
    one_way = sparse.csr_array((1.0 * (tails != heads), (tails, heads)), (len(names),) * 2)
    assert abs(sparse.load_npz("graph.npz") - one_way - one_way.T).max() == 0


def test_a_first_edge_is_not_lost_as_a_header():
    far_apart = [(0, 1), *((n, n + 1) for n in range(2, 400)), (400, 0)]
    text = "".join(f"node{a},node{b}\n" for a, b in far_apart)
    assert graph_of(write("edges.csv", text), *AS_EDGES).loc["node0", "node1"] == 1
    among_words = "a,b\nb,c\nc,from\nfrom,to\nto,a\n"
    assert graph_of(write("edges.csv", among_words), *AS_EDGES).to_numpy().sum() == 10


@pytest.mark.parametrize("numbering", ["by group", "shuffled", "with gaps"])
def test_node_numbers_are_known_by_their_values(numbering):
    numbers = {
        "by group": np.arange(1000, 1060),
        "shuffled": np.random.default_rng(2).permutation(60),
        "with gaps": np.random.default_rng(2).choice(10**9, 60, replace=False),
    }[numbering]
    # With loops and repeats, as logs have them.
    ends = numbers[np.vstack([EDGES, EDGES[:9], [[4, 4]]])]
    np.savetxt("edges.txt", ends, "%d")
    assert "--input-kind edges" in refusal("cluster", "edges.txt")


@pytest.mark.parametrize("unit", [1, 3, 10, 1000])
@pytest.mark.parametrize("header", [False, ["east", "north"]])
def test_whole_number_coordinates_are_a_table(unit, header):
    for seed in range(3):
        points = blobs(600, seed=seed)[0]
        frame = pd.DataFrame(((points - points.min()) * unit).round().astype(int))
        frame.to_csv("points.csv", index=False, header=header)
        assert spectral("info", "points.csv", "--format", "json").json["kind"] == "table"


@pytest.mark.parametrize("rounded_to_fives", [0, 0.3])
def test_a_long_table_of_whole_numbers_is_a_table(rounded_to_fives):
    rng = np.random.default_rng(0)
    points = rng.normal(9000, 1000, (200_000, 2)).astype(int)
    points = np.where(rng.random(points.shape) < rounded_to_fives, points // 5 * 5, points)
    pd.DataFrame(points, columns=["east", "north"]).to_parquet("points.parquet")
    assert spectral("info", "points.parquet", "--format", "json").json["kind"] == "table"


def test_categories_that_share_their_levels_are_a_table():
    rng = np.random.default_rng(3)
    for levels, width in [(["yes", "no", "maybe"], 2), (list("ACDEFGHIKLMNPQRSTVWY"), 8)]:
        pd.DataFrame(rng.choice(levels, (300, width))).add_prefix("q").to_csv("t.csv", index=False)
        assert spectral("info", "t.csv", "--format", "json").json["kind"] == "table"
    leads = pd.DataFrame(blobs()[0], columns=["spend", "visits"])
    leads.assign(source=rng.integers(3, size=300), target=rng.integers(2, size=300)).to_csv("t.csv")
    assert spectral("info", "t.csv", "--format", "json").json["kind"] == "table"


@pytest.mark.parametrize(
    "name", ["distance", "dist_km", "E-value", "evalue", "pValue", "snp_count"]
)
def test_a_distance_is_never_a_weight(name):
    path = listing([f"source,target,{name}"], "{a},{b},{w}")
    for flags in ((), AS_EDGES, ("--columns", "1,2,3")):
        assert "--input-kind distances" in refusal("cluster", path, *flags)
    assert_reads_the_edges([path, "--columns", "source,target"], "", False)


def test_values_that_are_lowest_to_oneself_are_no_weights():
    hits = "".join(f"p{a},p{b},1e-{5 + a}\n" for a, b in EDGES)
    selves = "".join(f"p{a},p{a},0.0\n" for a in range(60))
    path = write("hits.csv", "source,target,weight\n" + hits + selves)
    assert "lowest from a node to itself" in refusal("cluster", path)
    # A whole table of adjacency, melted, is zero on its diagonal too.
    linked = {*map(tuple, EDGES), *map(tuple, EDGES[:, ::-1])}
    cells = "".join(f"{a},{b},{int((a, b) in linked)}\n" for a in range(60) for b in range(60))
    assert graph_of(write("melted.csv", "source,target,value\n" + cells)).sum().sum() == len(linked)


def test_faulty_lists_get_one_line():
    path = write("edges.csv", "source,target,weight\na,b,1\nb,c,\nlone,,\n")
    assert 'edge 2, between "b" and "c", has no weight' in refusal("cluster", path)
    path = write("edges.csv", "source,target,weight\na,b,1\nb,c,2\nc,a,inf\n")
    assert "line 4" in refusal("cluster", path)
    assert "no rows" in refusal("cluster", write("edges.csv", "source,target\n"))
    np.savetxt("matrix.txt", np.eye(9)[::-1], "%d")
    assert "is a matrix" in refusal("cluster", "matrix.txt", *AS_EDGES, "--no-header")


@pytest.fixture
def ratings():
    """Users and films, both numbered from 0; and the taste of each, by side and number."""
    rng = np.random.default_rng(4)
    users, films = rng.integers(3, size=90), rng.integers(3, size=60)
    seen = np.argwhere(rng.random((90, 60)) < np.where(users[:, None] == films, 0.5, 0.01))
    frame = pd.DataFrame(seen, columns=["user_id", "film_id"])
    frame.assign(rating=rng.integers(3, 6, len(seen))).to_csv("ratings.csv", index=False)
    return {"user_id": users, "film_id": films}


BIPARTITE = ("ratings.csv", "--input-kind", "bipartite")


def test_two_kinds_of_things_are_not_merged_without_a_word(ratings):
    assert "--input-kind bipartite" in refusal("cluster", "ratings.csv")
    assert "--input-kind bipartite" in spectral("info", "ratings.csv", *AS_EDGES, "-q").err
    assert not spectral("info", listing(["from_id,to_id"], "{a},{b}"), *AS_EDGES, "-q").err


def test_a_bipartite_graph_links_one_side_to_the_other(ratings):
    given, found = pd.read_csv("ratings.csv"), graph_of(*BIPARTITE).to_numpy()
    table = given.pivot(index="user_id", columns="film_id", values="rating").fillna(0)
    table = table.loc[given["user_id"].unique(), given["film_id"].unique()].to_numpy()
    expected = np.block([[np.zeros((90, 90)), table], [table.T, np.zeros((60, 60))]])
    np.testing.assert_array_equal(found, expected)


def test_bipartite_labels_have_sides_also_through_stage_files(ratings):
    result = spectral("cluster", *BIPARTITE, "-k", 3)
    found = result.table
    assert list(found) == ["node", "side", "cluster"] and len(found) == 150
    truth = np.array(
        [ratings[side][node] for node, side in zip(found.node, found.side, strict=True)]
    )
    assert ari(truth, result.labels) == 1
    spectral("affinity", *BIPARTITE, "-o", "graph.npz")
    spectral("embed", "graph.npz", "-o", "embedding.npz")
    for stage in ("graph.npz", "embedding.npz"):
        assert spectral("cluster", stage, "-k", 3).out == result.out


@pytest.mark.parametrize("sides", [["user_id", "film_id"], ["film_id"]])
def test_a_bipartite_network_keeps_earlier_numbers_though_its_sides_share_names(ratings, sides):
    numbers = np.array([7, 2, 40])
    tables = {
        side: pd.DataFrame({"node": range(len(taste)), "side": side, "cluster": numbers[taste]})
        for side, taste in ratings.items()
    }
    earlier = pd.concat([tables[side] for side in sides])
    earlier.sample(frac=0.8, random_state=0).to_csv("may.csv", index=False)
    found = spectral("cluster", *BIPARTITE, "-k", 3, "--match", "may.csv").table
    assert found.merge(pd.concat(tables.values())).shape == (150, 3)


def test_labels_are_joined_to_a_bipartite_network_by_side(ratings):
    def clusters(truth):
        truth.sample(frac=1, random_state=0).to_csv("truth.csv", index=False)
        return report("cluster", *BIPARTITE, "-k", 3, "--truth-file", "truth.csv")["clusters"]

    sides = [
        pd.DataFrame({"node": range(len(taste)), "side": side, "taste": taste})
        for side, taste in ratings.items()
    ]
    assert clusters(pd.concat(sides))["scores"]["ari"] == 1
    films = clusters(sides[1].drop(columns="side").rename(columns={"node": "film_id"}))
    assert films["scores"]["ari"] == 1 and np.sum(films["crosstab"]["counts"]) == 60
