import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial import distance

from benchmarks import inputs, shapes
from spectral_cli.dataset import reading
from spectral_cli.estimators.gmeans import anderson_darling
from spectral_cli.options import ESTIMATORS
from tests.helpers import (
    DATA,
    IRIS,
    PENGUINS,
    RINGS,
    SAMPLES,
    ari,
    blobs,
    cluster,
    refusal,
    report,
    save,
    spectral,
)


def estimate(path, *options):
    return spectral("estimate-k", path, "--format", "json", *options).json


def test_the_product_is_one_integer_and_the_evidence_is_on_stderr():
    result = spectral("estimate-k", RINGS)
    assert result.text == "3\n"
    assert [line.split()[0] for line in result.err.splitlines() if line.endswith("< k")] == ["3"]
    assert max(map(len, result.err.splitlines())) <= 80
    assert report("cluster", RINGS)["clusters"]["k"] == 3


@pytest.mark.parametrize("family", shapes.FAMILIES, ids=lambda family: family.__name__)
def test_the_default_counts_every_family_of_shapes(family):
    _, points, truth = shapes.generated_set(family, 0)
    least = 0.3 if family is shapes.shapes_in_clutter else 0.9  # there shapes are often joined
    assert ari(truth - 1, cluster(points)) > least


@pytest.mark.parametrize("width", [2, 64])
def test_k_has_no_cap_unless_one_is_given(width):
    points, truth = blobs(2400, width, k=120, apart=12)
    assert ari(truth, cluster(points)) > 0.99
    assert cluster(points, "--max-k", 20).max() < 20


def test_the_finer_of_two_clear_levels_wins_and_both_are_shown():
    points, truth = blobs(1800, k=4)
    region = np.arange(1800) % 3
    path, fine = save(points + 90 * np.c_[region, region == 1]), region * 4 + truth
    found = estimate(path)
    assert (found["k"], [level["k"] for level in found["levels"]]) == (12, [3, 12])
    table = spectral("cluster", path, "--levels").table
    assert list(table) == ["row", "cluster", "level1", "level2"]
    assert ari(region, table["level1"]) == ari(fine, table["level2"]) == 1


@pytest.mark.parametrize("source", ["wide", "sampled", "network"])
@pytest.mark.parametrize("k", ["auto", 5])
def test_levels_nest_and_one_is_the_clustering(source, k, monkeypatch):
    monkeypatch.setattr(reading, "FITTED_ROWS", 26_000)
    path = {
        "wide": lambda: save(blobs(1500, 20, k=30, apart=3.5)[0]),
        "sampled": lambda: save(blobs(40_000, k=16, apart=4.5)[0]),
        "network": lambda: SAMPLES / "network.csv",
    }[source]()
    table = spectral("cluster", path, "-k", k, "--levels").table
    levels = [table[name] for name in table if name.startswith("level")]
    assert len(levels) > (source != "network" and k == 5) and any(
        level.equals(table["cluster"]) for level in levels
    )
    assert table["cluster"].equals(spectral("cluster", path, "-k", k).table["cluster"])
    for coarse, fine in itertools.pairwise(levels):
        assert coarse.groupby(fine).nunique().max() == 1 and fine.max() > coarse.max()


def test_a_range_of_k_gives_the_labels_of_single_runs():
    table = spectral("cluster", IRIS, "-k", "2..3,5").table
    assert list(table) == ["row", "k2", "k3", "k5"]
    assert all((table[f"k{k}"] == spectral("cluster", IRIS, "-k", k).labels).all() for k in (2, 5))
    assert "single k" in refusal("cluster", IRIS, "-k", "2,3", "--confidence", status=2)
    assert "--levels" in refusal("cluster", IRIS, "--levels", "--method", "kmeans", status=2)


def test_one_cluster_and_a_k_at_the_cap_are_warnings():
    assert "no clusters" in spectral("cluster", save(blobs(500, k=1)[0]), "-q").err
    assert "--max-k 2" in spectral("estimate-k", RINGS, "-q", "--max-k", 2).err


@pytest.mark.parametrize("sizes", [[4, 4, 4], [60, 4]])
def test_tiny_groups_in_many_columns(sizes):
    rng, truth = np.random.default_rng(0), np.repeat(range(len(sizes)), sizes)
    points = rng.normal(size=(len(sizes), 200))[truth] + 0.8 * rng.normal(size=(len(truth), 200))
    assert ari(truth, cluster(points)) == ari(truth, cluster(points, "-k", len(sizes))) == 1


@pytest.mark.parametrize(("make", "k"), [(inputs.rings, 3), (inputs.curved, 10)])
def test_the_default_counts_long_tables(make, k):
    assert estimate(save(make(np.random.default_rng(0), 30_000)[0]))["k"] == k


@pytest.mark.parametrize("rows", [1000, 30_000])
@pytest.mark.parametrize("shape", ["round", "stretched", "square", "wide"])
def test_no_structure_is_one_cluster(rows, shape):
    rng = np.random.default_rng(0)
    points = {
        "round": rng.normal(size=(rows, 2)),
        "stretched": rng.normal(size=(rows, 2)) * [3, 1],
        "square": rng.random((rows, 2)),
        "wide": rng.normal(size=(rows // 4, 20)),
    }[shape]
    assert estimate(save(points))["k"] == 1


def test_gaussian_blobs_are_counted_though_two_of_them_overlap():
    assert estimate(PENGUINS)["k"] == 3


@pytest.mark.parametrize("seed", range(4))
def test_a_large_blob_stays_whole_beside_rare_clusters(seed):
    truth = np.r_[np.zeros(24_600, int), np.repeat([1, 2, 3, 4], 100)]
    centres = np.array([[0, 0], [90, 0], [90, 40], [-90, 0], [-90, 40]])
    points = centres[truth] + np.random.default_rng(seed).normal(size=(len(truth), 2))
    assert ari(truth, cluster(points)) == 1


def test_a_small_table_of_two_overlapping_segments_is_split():
    rng, truth = np.random.default_rng(0), np.arange(450) % 3 == 0
    points = rng.normal(size=(450, 8)) + 1.4 * truth[:, None]
    assert ari(truth, cluster(points)) > 0.75


def test_a_valley_inside_one_branch_adds_a_cluster():
    rng, truth = np.random.default_rng(0), np.repeat(range(4), [400, 400, 400, 1500])
    points = np.array([[0, 0], [4.5, 0], [30, 0], [0, 30]])[truth] + rng.normal(size=(2700, 2))
    points[truth == 3] = rng.random((1500, 2)) * [40, 1] + [0, 30]  # no Gaussian fits it
    assert ari(truth, cluster(points)) > 0.95


@pytest.mark.parametrize("seed", [5, 102, 103])
def test_the_hollow_of_a_spiral_is_no_valley(seed):
    _, points, truth = shapes.generated_set(shapes.spirals, seed)
    assert ari(truth - 1, cluster(points)) > 0.99


@pytest.mark.parametrize("k", [1, 12])
def test_touching_blobs_are_counted_from_their_distances(k):
    rng, truth = np.random.default_rng(0), np.arange(1800) % k
    points = 5 * np.c_[truth // 4, truth % 4] + rng.normal(size=(1800, 2))
    labels = cluster(np.linalg.norm(points[:, None] - points, axis=2), "--input-kind", "distances")
    assert len(set(labels)) == k and ari(truth, labels) > 0.9


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
@pytest.mark.parametrize("width", [5, 50])
def test_the_distances_of_one_cloud_give_one_cluster_also_through_a_stage_file(width, metric):
    points = np.random.default_rng(0).normal(size=(800, width))
    path = save(distance.cdist(points, points, metric))
    spectral("affinity", path, "--input-kind", "distances", "-o", "graph.npz")
    assert estimate(path, "--input-kind", "distances")["k"] == estimate("graph.npz")["k"] == 1


def test_a_few_rows_are_not_split_into_gaussians():
    assert estimate(DATA / "ruspini.csv")["k"] == 4


def test_a_random_network_is_one_cluster():
    ends = np.random.default_rng(0).integers(600, size=(3000, 2))
    pd.DataFrame(ends, columns=["source", "target"]).to_csv("edges.csv", index=False)
    assert estimate("edges.csv")["k"] == 1


def test_an_answer_at_the_limit_is_flagged():
    found = estimate(save(blobs(1200, k=9, apart=30)[0]), "--max-k", 5)
    assert found["k"] == 5 and "--max-k" in found["notes"][0]


def test_all_estimators_agree_on_plain_blobs():
    found = estimate(save(blobs(400, k=3, apart=12)[0]), "--estimator", "all", "--max-k", 6)
    answers = {name: own["k"] for name, own in found["estimators"].items()}
    assert answers == dict.fromkeys(ESTIMATORS, 3)
    assert all(own["evidence"] and own["space"] for own in found["estimators"].values())


def test_a_costly_estimator_says_that_it_sampled():
    found = estimate(save(blobs(5000)[0]), "--estimator", "gmeans", "--estimator", "xmeans")
    assert "sample of 3,000" in found["estimators"]["gmeans"]["space"]
    assert "sample" not in found["estimators"]["xmeans"]["space"]


def test_bic_matches_mclust_on_iris():
    found = estimate(IRIS, "--scale", "none", "--estimator", "bic")
    full = found["estimators"]["bic"]["bic"]["full"]
    assert [full[k] for k in "123"] == pytest.approx([-829.978, -574.018, -580.840], abs=0.02)
    assert found["k"] == 2


def test_bic_matches_mclust_on_faithful():
    found = estimate(DATA / "faithful.csv", "--scale", "none", "--estimator", "bic")
    bic = found["estimators"]["bic"]
    assert (bic["k"], bic["covariance"]) == (3, "tied")
    assert bic["curve"]["3"] == pytest.approx(-2314.316, abs=0.05)


def test_the_gap_statistic_matches_r():
    assert estimate(DATA / "ruspini.csv", "--estimator", "gap")["k"] == 4
    assert estimate(save(blobs(300, k=1)[0]), "--estimator", "gap")["k"] == 1


def test_anderson_darling_matches_scipy():
    values = np.random.default_rng(0).exponential(size=200)
    fit = stats.goodness_of_fit(stats.norm, values, statistic="ad", n_mc_samples=1)
    assert anderson_darling(values) == pytest.approx(fit.statistic * (1 + 4 / 200 - 25 / 200**2))


def test_the_eigengap_is_the_largest_gap_of_the_printed_spectrum():
    found = estimate(IRIS, "--estimator", "eigengap")
    assert found["k"] == np.diff(found["spectrum"]["eigenvalues"]).argmax() + 1


@pytest.mark.parametrize("distinct", [2, 3, 12])
def test_every_estimator_survives_a_few_repeated_rows(distinct):
    found = estimate(save(blobs(distinct)[0].repeat(9, axis=0)), "--estimator", "all")
    assert all(1 <= own["k"] <= distinct for own in found["estimators"].values())
