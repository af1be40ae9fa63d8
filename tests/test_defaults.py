"""With no tuning, the inputs that break other tools get the right answer."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

from benchmarks import inputs, shapes
from tests.helpers import IRIS, PENGUINS, SAMPLES, ari, blobs, cluster, report, save, spectral

SIZES = pytest.mark.parametrize(
    ("rows", "width"), [(400, 2), (400, 30), (30_000, 2), (30_000, 30)], ids=str
)


def with_extra(points, truth, extra):
    return np.r_[points, extra], np.r_[truth, np.full(len(extra), -1)]


@pytest.mark.parametrize(
    ("path", "truth", "k", "least"),
    [
        (IRIS, "species", 3, 0.85),
        (PENGUINS, "species", 3, 0.9),
        (SAMPLES / "rings.csv", "shape", 3, 0.99),
        (SAMPLES / "moons.csv", "shape", 2, 0.99),
    ],
)
def test_the_samples(path, truth, k, least):
    assert report("cluster", path, "-k", k, "--truth", truth)["clusters"]["scores"]["ari"] > least


@pytest.mark.parametrize("family", shapes.FAMILIES, ids=lambda family: family.__name__)
def test_every_family_of_shapes(family):
    _, points, truth = shapes.generated_set(family, 0)
    least = {"shapes_in_clutter": 0.65, "blobs_in_more_columns": 0.9}.get(family.__name__, 0.94)
    assert ari(truth - 1, cluster(points, "-k", truth.max())) > least


@pytest.mark.parametrize(
    ("make", "k", "route"),
    [(inputs.rings, 3, "anchors"), (inputs.curved, 10, "anchors")],
    ids=["rings", "curved"],
)
def test_long_tables_take_the_anchor_route(make, k, route):
    points, truth = make(np.random.default_rng(0), 40_000)
    found = report("cluster", save(points), "-k", k, "-o", "labels.csv")
    assert found["graph"]["route"] == route
    assert ari(truth, pd.read_csv("labels.csv")["cluster"].to_numpy()) > 0.99


@pytest.mark.parametrize(("width", "k"), [(2, 900), (24, 400)])
def test_a_long_table_with_more_clusters_than_anchors_can_hold_takes_neighbours(width, k):
    points, truth = blobs(27_000, width, k=k, apart=14)
    found = report("cluster", save(points), "-o", "labels.csv")
    assert found["graph"]["route"] == "neighbours" and abs(found["k"] - k) <= 2
    assert ari(truth, pd.read_csv("labels.csv")["cluster"].to_numpy()) > 0.99


def test_a_k_beyond_the_anchors_is_cut_from_the_neighbour_graph():
    assert len(set(cluster(blobs(26_000)[0], "-k", 3000))) == 3000


@pytest.mark.parametrize("width", [2, 20])
@pytest.mark.parametrize("rows", [25_000, 25_001])
def test_small_distant_clusters_are_found_on_both_routes(rows, width):
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.r_[np.zeros(rows - 180, int), np.repeat([1, 2, 3], 60)])
    centres = np.pad([[0, 0], [80, 0], [80, 25], [-80, 0]], [(0, 0), (0, width - 2)])
    points = centres[truth] + rng.normal(size=(rows, width))
    for options in ([], ["-k", 4]):
        assert ari(truth, cluster(points, "--scale", "none", *options)) == 1


@SIZES
@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1e12, 0), (1, 1e9), (1e-9, 1)])
def test_any_unit_and_offset(rows, width, unit, offset):
    points, truth = blobs(rows, width)
    assert ari(truth, cluster(points * unit + offset, "-k", 3)) > 0.999


@pytest.mark.parametrize("rows", [2000, 40_000])
def test_heavy_duplicates_share_a_label(rows):
    points, truth = blobs(90)
    copies = np.r_[np.arange(90), np.random.default_rng(0).zipf(1.3, rows) % 90]
    labels = cluster(points[copies], "-k", 3)
    assert ari(truth[copies], labels) == 1
    many = cluster(points[copies], "-k", 40)
    assert (many == many[copies]).all() and len(set(many)) == 40


@SIZES
@pytest.mark.parametrize("flaw", ["outliers", "-999", "islands"])
def test_flaws_do_not_use_up_a_cluster(rows, width, flaw):
    points, truth = blobs(rows, width, apart=7)
    rng = np.random.default_rng(0)
    extra = {
        "outliers": rng.normal(0, 300, (8, width)),
        "-999": np.where(np.arange(width) == 1, -999, points[:1]),
        "islands": rng.normal(0, 200, (3, width)).repeat(3, 0) + rng.normal(0, 0.1, (9, width)),
    }[flaw]
    points, truth = with_extra(points, truth, extra)
    labels = cluster(points, "-k", 3)
    assert ari(truth, labels) > 0.98 and labels.min() == 0


def test_a_sentinel_cell_does_not_spoil_the_scaling():
    birds = pd.read_csv(PENGUINS)
    birds.loc[10, "bill_length_mm"] = -999
    birds.to_csv("birds.csv", index=False)
    scores = report("cluster", "birds.csv", "-k", 3, "--truth", "species")["clusters"]["scores"]
    assert scores["ari"] > 0.9


def test_a_rarely_non_zero_count_is_not_blown_up():
    points, truth = blobs(600, apart=7)
    counts = np.random.default_rng(0).random(600) < 0.03
    assert ari(truth, cluster(np.c_[points * [1, 1000], counts], "-k", 3)) > 0.98


def test_an_island_is_a_cluster_when_nothing_else_supports_k():
    points, truth = blobs(300)
    island = np.random.default_rng(0).normal(60, 0.2, (4, 2))
    assert ari(np.r_[truth, [3] * 4], cluster(np.r_[points, island], "-k", 4)) == 1


def test_more_components_than_k_are_grouped_by_nearness():
    points, truth = blobs(1800, k=9, apart=30)
    assert ari(truth // 3, cluster(points + (truth // 3 * 300)[:, None], "-k", 3)) == 1


@pytest.mark.parametrize(("rows", "width"), [(4000, 2), (4000, 16), (30_000, 2)])
def test_k_in_the_hundreds(rows, width):
    points, truth = blobs(rows, width, k=200, apart=12)
    assert ari(truth, cluster(points, "-k", 200)) > 0.99


@pytest.mark.parametrize("width", [2, 20])
def test_a_rare_cluster_among_far_outliers_in_a_very_long_table(width):
    points, truth = blobs(300_000, width, apart=7)
    rng = np.random.default_rng(0)
    points, truth = np.r_[points, rng.normal(25, 0.5, (90, width))], np.r_[truth, [3] * 90]
    points, truth = with_extra(points, truth, rng.normal(0, 400, (40, width)))
    labels = cluster(points, "-k", 4)
    assert (labels[truth == 3] == 3).all() and (labels == 3).sum() <= 130
    assert ari(truth, labels) > 0.98


@pytest.mark.parametrize("rows", [900, 30_000])
@pytest.mark.parametrize("shape", ["lanes", "beads", "one column"])
def test_long_thin_coordinates(rows, shape):
    rng = np.random.default_rng(0)
    truth, noise = rng.integers(3, size=rows), rng.normal(size=(rows, 2))
    points = {
        "lanes": np.c_[rng.uniform(0, 60, rows), 2 * truth + 0.1 * noise[:, 0]],
        "beads": np.c_[100 * truth + 10 * noise[:, 0], noise[:, 1]],
        "one column": 7 * truth[:, None] + noise[:, :1],
    }[shape]
    assert ari(truth, cluster(points, "-k", 3)) > 0.98


def test_overlapping_blobs_in_many_columns_are_cut_as_well_as_by_k_means():
    points, truth = blobs(2000, 80, k=4, apart=2.3)
    theirs = ari(truth, KMeans(4, n_init=10, random_state=0).fit_predict(points))
    assert theirs < 0.99 and ari(truth, cluster(points, "-k", 4)) > theirs - 0.04


def test_principal_component_scores_are_not_rescaled():
    points = blobs(500, 12)[0] * np.geomspace(1, 0.02, 12)
    scores = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    found = spectral("info", save(scores[0] * scores[1]), "--format", "json").json
    assert found["input"]["scaling"]["kind"] == "none"


@pytest.mark.parametrize(("rows", "width"), [(3000, 2), (7000, 120), (30_000, 3)])
def test_the_order_of_the_rows_and_the_seed_do_not_matter(rows, width):
    points, truth = blobs(rows, width, k=12, apart=2.5)
    order = np.argsort(truth)
    again = cluster(points[order], "-k", 9, "--seed", 5)
    assert ari(cluster(points, "-k", 9)[order], again) > 0.98


@pytest.mark.parametrize("method", ["spectral", "kmeans", "kmedians", "kmedoids", "gmm"])
@pytest.mark.parametrize("rows", [2, 3, 7])
def test_tiny_tables_give_exactly_k_clusters_largest_first(rows, method):
    points = blobs(rows)[0]
    for k in sorted({1, 2, rows}):
        labels = cluster(points, "-k", k, "--method", method).tolist()
        ranks = [(-labels.count(label), labels.index(label)) for label in range(k)]
        assert ranks == sorted(ranks) and max(labels) == k - 1


def test_many_tight_kinds_are_grouped_by_their_likeness():
    rng, kind = np.random.default_rng(0), np.arange(3000) % 20
    centres = rng.normal(size=(20, 30)) + 1.5 * (np.arange(20) < 9)[:, None]
    points = centres[kind] + 0.2 * rng.normal(size=(3000, 30))
    assert ari(kind < 9, cluster(points, "-k", 2)) == 1
