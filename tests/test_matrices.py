"""Distances as pairs and triangles, correlations, and sparse files."""

import gzip

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse
from scipy.spatial.distance import cdist, squareform

from spectral_cli.io import edges, matrices
from spectral_cli.io.sparse import read_sparse
from spectral_cli.options import ColumnOptions, FileOptions
from spectral_cli.tasks.inputs import open_sources
from tests.helpers import ari, blobs, refusal, save, spectral, write

POINTS, TRUTH = blobs(30, apart=12)
APART = cdist(POINTS, POINTS).round(3)
NAMES = [f"s{n}" for n in range(30)]
BANNER = "%%MatrixMarket matrix coordinate real general\n"


def read(path, kind="distances"):
    given = open_sources([path], None), FileOptions(kind), ColumnOptions(), kind
    found = matrices.read_matrix(*given) or edges.read_list(*given)
    return found.matrix, found.names and found.names.to_pylist()


def lines(rows, mark=" ", name="matrix.txt"):
    return write(name, "".join(mark.join(map(str, row)) + "\n" for row in rows))


SPANS = {
    "square": lambda n: slice(None),
    "lower": lambda n: slice(n),
    "lower with diagonal": lambda n: slice(n + 1),
    "upper": lambda n: slice(n + 1, None),
    "upper with diagonal": lambda n: slice(n, None),
}


@pytest.mark.parametrize("shape", SPANS)
@pytest.mark.parametrize("pattern", ["s{}", "Sample {}", "{}"])
def test_phylip_in_every_shape(shape, pattern):
    names = [pattern.format(n + 1) for n in range(30)]
    path = lines([["  30"], *([names[n], *APART[n, SPANS[shape](n)]] for n in range(30))])
    matrix, found = read(path)
    np.testing.assert_array_equal(matrix, APART)
    assert found == names and "--input-kind distances" in refusal("cluster", path)


def test_phylip_rows_may_go_on_over_several_lines():
    rows = [
        [NAMES[n] * (at == 0), *APART[n, at : at + 7]] for n in range(30) for at in range(0, 30, 7)
    ]
    np.testing.assert_array_equal(read(lines([[30], *rows]))[0], APART)


@pytest.mark.parametrize("shape", SPANS)
@pytest.mark.parametrize("matrix", [APART, (APART * 100).astype(int)], ids=["real", "whole"])
def test_triangles_with_no_names(shape, matrix):
    path = lines((matrix[n, SPANS[shape](n)] for n in range(30)), "\t")
    np.testing.assert_array_equal(read(path)[0], matrix)


def test_triangles_named_by_a_header_or_by_plink():
    with_header = [["", *NAMES], *([NAMES[n], *APART[n, : n + 1]] for n in range(30))]
    as_r_prints = [NAMES[:-1], *([NAMES[n], *APART[n, :n]] for n in range(1, 30))]
    lines((["family", name] for name in NAMES), "\t", "plink.dist.id")
    for rows, name in [
        (with_header, "a.csv"),
        (as_r_prints, "b.csv"),
        ([APART[n, :n] for n in range(1, 30)], "plink.dist"),
    ]:
        matrix, names = read(lines(rows, ",", name))
        assert np.array_equal(matrix, APART) and names == NAMES


def test_faulty_triangles_get_one_line():
    def message(count, rows):
        return refusal("cluster", lines([[count], *rows]), "--input-kind", "distances")

    rows = [[NAMES[n], *APART[n, :n]] for n in range(30)]
    assert "claims 4,000,000,000 rows, and has 30" in message(4_000_000_000, rows)
    for faulty in (rows[9][:-1], [*rows[9], 1.5], [*rows[9][:-1], "far"]):
        assert "line 11" in message(30, [*rows[:9], faulty, *rows[10:]])


def test_pairs_give_the_matrix():
    every = [(a, b) for a in range(30) for b in range(30)]
    one_way = [(a, b) for a, b in every if a < b]
    for above, row, chosen in [
        ([], lambda a, b: [NAMES[a], NAMES[b], APART[a, b]], one_way),
        ([], lambda a, b: [NAMES[a], NAMES[b], APART[a, b], 0, "9/1000"], every),  # Mash
        ([["i", "j", "d"]], lambda a, b: [a, b, APART[a, b]], one_way),
        ([["dist", "one", "other"]], lambda a, b: [APART[a, b], NAMES[a], NAMES[b]], every),
    ]:
        matrix, names = read(lines([*above, *(row(*pair) for pair in chosen)], ","))
        assert np.array_equal(matrix, APART) and len(names) == 30
    path = lines([["source", "target", "value"], *([a, b, APART[a, b]] for a, b in one_way)], ",")
    assert "--input-kind distances" in refusal("cluster", path)


def test_few_pairs_stay_sparse_and_keep_their_zeros():
    text = "a,b,0\nb,c,2\nc,b,4\nc,d,inf\nd,e,NA\ne,a,1\nf,f,0\n"
    matrix, names = read(write("pairs.csv", text))
    known = matrix.tocoo()
    found = {
        names[a] + names[b]: value for a, b, value in zip(*known.coords, known.data, strict=True)
    }
    assert found == {"ab": 0, "ba": 0, "bc": 3, "cb": 3, "ae": 1, "ea": 1} and len(names) == 6
    path = write("pairs.csv", text + "a,c,7\na,d,far\n")
    assert '"far" is not a number' in refusal("cluster", path, "--input-kind", "distances")


@pytest.mark.parametrize("name", ["matrix.npy", "matrix.csv", "matrix.parquet"])
def test_round_off_is_forgiven_and_gaps_are_far(name):
    given, expected = APART.copy(), APART.copy()
    np.fill_diagonal(given, np.resize([-1e-9, 1e-3, np.inf], 30))
    given[0, 1] = given[1, 0] = given[2, 3] = np.inf
    given[4, 5] = given[5, 4] = np.nan
    given[6, 7] = given[7, 6] = -1e-9
    expected[[0, 1, 4, 5, 6, 7], [1, 0, 5, 4, 7, 6]] = np.inf, np.inf, np.inf, np.inf, 0, 0
    np.testing.assert_array_equal(read(save(given, name))[0], expected)
    for wrong in (-1, -np.inf):
        given[8, 9] = wrong
        faulty = np.where(given == wrong, wrong, given * 1e5)  # -1 is small here, but no round-off
        message = refusal("cluster", save(faulty, name), "--input-kind", "distances")
        assert "negative distance (-" in message or '"-inf" is not' in message


def test_distances_that_are_all_unknown_or_huge_are_refused():
    for text, cause in [
        ("0,inf\ninf,0\n", "no value"),
        ("a,b,NA\nb,c,inf\nc,a,inf\n", "no value"),
        ("a,b,1\nb,c,1.7e308\n", "beyond"),
    ]:
        assert cause in refusal("cluster", write("d.csv", text), "--input-kind", "distances")


def test_a_delimiter_at_the_end_of_each_line_adds_no_column():
    named = [["", *NAMES, ""], *([name, *row, ""] for name, row in zip(NAMES, APART, strict=True))]
    for rows in (named, [[*row, ""] for row in APART]):
        np.testing.assert_array_equal(read(lines(rows, ","))[0], APART)


def test_one_triangle_of_an_array_is_enough():
    for array in (squareform(APART), np.tril(APART), np.triu(APART)):
        np.testing.assert_array_equal(read(save(array))[0], APART)


def test_correlations_are_distances_between_unit_vectors():
    rng = np.random.default_rng(0)
    series = rng.normal(size=(3, 200))[TRUTH] + 0.5 * rng.normal(size=(30, 200))
    series[TRUTH == 2] = -series[TRUTH == 0]  # opposites are far apart
    frame = pd.DataFrame(series.T, columns=NAMES).corr()
    frame.to_csv("square.csv")
    frame.stack().rename_axis(["a", "b"]).rename("r").to_csv("pairs.csv")
    lines((frame.iloc[n, : n + 1] for n in range(30)), name="triangle.txt")
    units = (series - series.mean(axis=1, keepdims=True)) / series.std(axis=1, keepdims=True)
    for path in ("square.csv", "pairs.csv", "triangle.txt"):
        expected = cdist(units, units) / 200**0.5
        np.testing.assert_allclose(read(path, "correlation")[0], expected, atol=1e-7)
    labels = spectral("cluster", "square.csv", "--input-kind", "correlation", "-k", 3).labels
    assert ari(TRUTH, labels) == 1
    assert "--input-kind correlation" in refusal(
        "cluster", "square.csv", "--input-kind", "affinity"
    )
    for wrong, cause in [(np.cov(series), "between -1 and 1"), (APART / 30, "like distances")]:
        assert cause in refusal("cluster", save(wrong), "--input-kind", "correlation")


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia", "mtx"])
@pytest.mark.parametrize(("unit", "dtype"), [(1, np.float32), (0.1, np.float64)])
def test_sparse_files_are_read_exactly(form, unit, dtype):
    values = np.random.default_rng(0).poisson(0.3, (12, 7)) * unit
    if form == "mtx":
        scipy.io.mmwrite(path := "matrix.mtx", sparse.coo_array(values), precision=17)
    else:
        sparse.save_npz(path := "matrix.npz", sparse.coo_array(values).asformat(form))
    matrix = read_sparse(open_sources([path], None)[0]).matrix
    assert np.array_equal(matrix.toarray(), values)
    assert (matrix.dtype, matrix.indices.dtype) == (dtype, np.int32)


@pytest.mark.parametrize(
    ("field", "weight"), [("pattern", ""), ("real", " 1.5"), ("integer", " 1.5")]
)
def test_a_matrix_market_graph_counts_its_nodes_from_one(field, weight):
    linked = np.argwhere(np.tril(APART < 6, -1)) + 1
    head = f"%%MatrixMarket matrix coordinate {field} symmetric\n% by hand\n30 30 {len(linked)}\n"
    body = "\r\n".join(f"{a} {b}{weight} " for a, b in linked)
    path = write("graph.mtx.gz", gzip.compress((head + body).encode()))
    result = spectral("cluster", path, "-k", 3)
    assert list(result.table["node"]) == list(range(1, 31)) and ari(TRUTH, result.labels) == 1
    spectral("affinity", path, "-o", "graph.npz")
    assert set(sparse.load_npz("graph.npz").data) == {float(weight or 1)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BANNER, "no line of sizes"),
        (BANNER + "3 3 3\n1 2 1\n", "Truncated"),
        (BANNER + "3 3 1\n0 2 1\n", "Line 3"),
        (BANNER + "3 3 2\n1 2 1\n2 1 1,5\n", 'line 4 has a ","'),
        (BANNER + "3 3 1\n1 2 1\0\n", "line 3"),
        (BANNER + "3 3 1\n1 2 nan\n", "row 1, column 2"),
        (BANNER + "3 3 9000000000\n1 2 1\n", "claims 9,000,000,000 values"),
        (BANNER + "90000000 90000000 1\n1 1 1\n", "claims to be 90,000,000 x 90,000,000"),
        (BANNER.replace("real", "complex") + "3 3 1\n1 2 1 1\n", "complex"),
        ("%%MatrixMarket matrix array real general\n900000 900000\n1\n", "claims"),
        ("%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n", "cut short"),
    ],
)
def test_a_faulty_matrix_market_file_gets_one_line(text, cause):
    message = refusal("cluster", write("matrix.mtx", text))
    assert cause in message and message.count("\n") == 1


def test_a_faulty_npz_file_gets_one_line():
    sound = {"format": "csr", "shape": [2, 2], "data": [1.0], "indices": [1], "indptr": [0, 1, 1]}
    for changes, cause in [
        ({"indices": [7]}, "damaged"),
        ({"indptr": [0, 9, 0]}, "damaged"),
        ({"format": "coo", "row": [0], "col": [0], "shape": [10**10] * 2}, "claims to be"),
    ]:
        np.savez("matrix.npz", **sound | changes)
        assert cause in refusal("cluster", "matrix.npz")


def test_a_sparse_matrix_that_is_no_symmetric_graph():
    near = sparse.csr_array(APART.argsort().argsort() < 6)
    sparse.save_npz("near.npz", near)
    result = spectral("info", "near.npz", "--format", "json")
    assert result.json["kind"] == "table" and "--input-kind affinity" in result.err
    spectral("affinity", "near.npz", "--input-kind", "affinity", "-o", "graph.npz")
    assert abs(sparse.load_npz("graph.npz") - (1.0 * near + near.T) / 2).max() == 0
    sparse.save_npz("part.npz", near[:, :20])
    spectral("affinity", "part.npz", "--input-kind", "bipartite", "-o", "graph.npz")
    assert (sparse.load_npz("graph.npz")[:30, 30:] != near[:, :20]).nnz == 0
