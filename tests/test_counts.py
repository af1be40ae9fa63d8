"""Counts, sparse formats and --transpose."""

import gzip
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse
from scipy.spatial.distance import pdist

from spectral_cli.dataset import counts, sparse_tables
from spectral_cli.io import held
from tests.helpers import ari, blobs, refusal, save, spectral

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(3, size=150)
RATES = RNG.lognormal(-1.2, 1.5, 500) * np.where(RNG.random((3, 500)) < 0.2, 5, 1)
VALUES = RNG.poisson(RATES[TRUTH] * RNG.lognormal(0, 0.7, (150, 1)))
CELLS, GENES = [f"c{row}" for row in range(150)], [f"g{at}" for at in range(500)]


def npz(values=VALUES):
    sparse.save_npz("t.npz", sparse.csr_array(values))
    return ["t.npz"]


def turned_mtx():
    scipy.io.mmwrite("t.mtx", sparse.coo_array(VALUES.T))
    return ["t.mtx", "--transpose"]


def csv():
    pd.DataFrame(VALUES, CELLS, GENES).to_csv("t.csv")
    return ["t.csv"]


def feature_counts():
    frame = pd.DataFrame(VALUES.T, GENES, CELLS).rename_axis("Geneid")
    frame.insert(0, "Length", RNG.integers(500, 9000, 500))
    frame.insert(0, "Chr", "chrX")
    frame.to_csv("t.tsv", sep="\t")
    return ["t.tsv", "--transpose"]


def tenx():
    Path("tenx").mkdir()
    antibodies = RNG.poisson(900, (2, 150))
    with gzip.open("tenx/matrix.mtx.gz", "wb") as file:
        scipy.io.mmwrite(file, sparse.coo_array(np.r_[VALUES.T, antibodies]))
    Path("tenx/barcodes.tsv").write_text("\n".join(CELLS))
    lines = [f"E{name}\t{name}\tGene Expression" for name in GENES] + ["A\tA\tAntibody Capture"] * 2
    Path("tenx/features.tsv").write_text("\n".join(lines))
    return ["tenx"]


def h5ad(form="csr"):
    with h5py.File("t.h5ad", "w") as file:
        for side, names in (("obs", CELLS), ("var", GENES)):
            file[f"{side}/_index"] = names
            file[side].attrs["_index"] = "_index"
        file["obs"].attrs["column-order"] = ["kind", "total"]
        file["obs/kind/codes"], file["obs/kind/categories"] = TRUTH, ["T", "B", "NK"]
        file["obs/total"] = VALUES.sum(axis=1)
        if form == "dense":
            file["X"] = VALUES
        else:
            matrix = sparse.coo_array(VALUES).asformat(form)
            for part in ("data", "indices", "indptr"):
                file[f"X/{part}"] = getattr(matrix, part)
            file["X"].attrs.update({"encoding-type": f"{form}_matrix", "shape": VALUES.shape})
    return ["t.h5ad"]


def h5ad_by_columns():
    return h5ad("csc")


def dense_h5ad():
    return h5ad("dense")


NAMED = [csv, feature_counts, tenx, h5ad, h5ad_by_columns, dense_h5ad]


def features(*arguments):
    spectral("affinity", *arguments, "-o", "graph.npz")
    return np.load("graph.npz")["features"]


@pytest.mark.parametrize("container", [npz, turned_mtx, *NAMED])
def test_every_container_gives_the_clusters_a_model_and_a_stage_file(container):
    arguments = container()
    found = spectral("cluster", *arguments, "-k", 3, "--save-model", "m.npz")
    assert ari(TRUTH, found.labels) > 0.95 and "Transform counts" in found.err
    assert found.table.iloc[:, 0].tolist() == (CELLS if container in NAMED else [*range(1, 151)])
    assert spectral("predict", "m.npz", *arguments).table.iloc[:, :2].equals(found.table)
    spectral("affinity", *arguments, "-o", "graph.npz")
    assert spectral("cluster", "graph.npz", "-k", 3).out == found.out


def test_a_model_finds_its_genes_by_name_in_any_format():
    labels = spectral("cluster", *tenx(), "-k", 3, "--save-model", "m.npz").labels
    pd.DataFrame(VALUES, CELLS, GENES).iloc[:, ::-1].to_csv("reversed.csv")
    for arguments in (["reversed.csv"], h5ad()):
        assert (spectral("predict", "m.npz", *arguments).labels == labels).all()


def test_the_columns_of_obs_serve_as_truth_and_are_appended():
    found = spectral("cluster", *h5ad(), "-k", 3, "--truth", "kind", "--append")
    assert list(found.table) == ["id", "kind", "total", "cluster"]
    assert found.table.kind.tolist() == np.array(["T", "B", "NK"])[TRUTH].tolist()
    assert "ARI" in found.err


def test_the_depth_of_a_row_changes_nothing():
    axes = counts.fit_counts(sparse.csr_array(VALUES), RNG)
    deeper = VALUES * RNG.integers(1, 50, (150, 1))
    np.testing.assert_allclose(axes.apply(deeper), axes.apply(VALUES), atol=1e-4)


def test_shares_of_a_total_serve_as_well_as_counts():
    shares = save(VALUES / VALUES.sum(axis=1, keepdims=True))
    found = spectral("cluster", shares, "-k", 3)
    assert ari(TRUTH, found.labels) > 0.95 and "Transform counts" in found.err


@pytest.mark.parametrize("write", [npz, lambda values: [save(values)]])
def test_a_row_with_no_counts_joins_no_cluster(write):
    found = spectral("cluster", *write(VALUES * (np.arange(150) != 7)[:, None]), "-k", 3)
    assert np.flatnonzero(found.labels < 0).tolist() == [7] and "1 row with no counts" in found.err


def test_a_sample_in_blocks_labels_every_row_alike_on_any_threads(monkeypatch):
    monkeypatch.setattr(held, "_BLOCK_ENTRIES", 2000)
    monkeypatch.setattr(sparse_tables, "FITTED_ROWS", 100)
    one, two = (features(*npz(), "--threads", threads) for threads in (1, 2))
    assert len(one) == 150 and np.array_equal(one, two)
    assert ari(TRUTH, spectral("cluster", "t.npz", "-k", 3).labels) > 0.9


def test_signed_sparse_values_keep_their_distances():
    mixing = RNG.normal(size=(6, 300)) * (RNG.random((6, 300)) < 0.05)
    values = blobs(80, 6)[0] @ mixing
    np.testing.assert_allclose(pdist(features(*npz(values))), pdist(values), rtol=1e-3)
    assert "0 or more" in refusal("cluster", "t.npz", "--transform", "counts")


def test_a_narrow_sparse_matrix_is_an_ordinary_table():
    points = blobs(60, 3)[0]
    np.testing.assert_allclose(features(*npz(points)), features(save(points)))


def test_memory_follows_the_non_zeros():
    rows, width = 3000, 100_000  # 1.2 GB if dense
    truth = np.arange(rows) % 3
    words = (truth[:, None] * 300 + RNG.integers(300, size=(rows, 30))) * 100
    entries = np.ones(words.size), (np.arange(words.size) // 30, words.ravel())
    npz(sparse.coo_array(entries, (rows, width)))
    tracemalloc.start()
    labels = spectral("cluster", "t.npz", "-k", 3, "-q").labels
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ari(truth, labels) > 0.99 and peak < 150e6


def test_more_equal_topics_than_axes_are_still_told_apart():
    truth = np.arange(1600) % 80
    words = truth[:, None] * 20 + RNG.integers(20, size=(1600, 25))
    npz(sparse.coo_array((np.ones(words.size), (np.arange(words.size) // 25, words.ravel()))))
    assert ari(truth, spectral("cluster", "t.npz", "-k", 80).labels) > 0.9


def test_pixels_and_ratings_are_no_counts():
    ink = np.where(RNG.random((100, 400)) < 0.2, RNG.normal(230, 60, (100, 400)).clip(1, 255), 0)
    assert not counts.why_counts(ink.round()) and not counts.why_counts(
        RNG.integers(5, size=(99, 200))
    )
    assert counts.why_counts(RNG.poisson(RNG.lognormal(5, 2, 400), (12, 400)))


def test_transposing_is_the_same_as_a_transposed_file():
    points = blobs(40, 5)[0]
    turned = features(save(points.T, "turned.csv"), "--transpose", "--scale", "none")
    np.testing.assert_allclose(pdist(turned), pdist(points))
    pd.read_csv("turned.csv").assign(unused=None).to_csv("turned.csv", index=False)
    found = spectral("cluster", "turned.csv", "--transpose", "--ignore", "x0", "-k", 3)
    assert found.table["id"].tolist() == [f"x{at}" for at in range(1, 40)]


def test_malformed_files_get_one_line():
    tenx()
    Path("tenx/barcodes.tsv").write_text("barcode\n" + "\n".join(CELLS))
    assert "151 lines" in refusal("cluster", "tenx")
    h5ad()
    Path("cut.h5ad").write_bytes(Path("t.h5ad").read_bytes()[:5000])
    assert "damaged or cut short" in refusal("cluster", "cut.h5ad")
    with h5py.File("t.h5ad", "a") as file:
        file["X/indices"][3] = 10**6
    assert "damaged" in refusal("cluster", "t.h5ad")
    with h5py.File("t.h5ad", "a") as file:
        del file["X/data"]
        file.create_dataset("X/data", (10**12,), "f4", chunks=(1000,))
    assert "claims more values" in refusal("cluster", "t.h5ad")
    assert "change their unit" in refusal("cluster", *npz(VALUES * 1e60))
    assert "all 0" in refusal("cluster", *npz(VALUES * 0))
