"""The baselines, the scores, and compare."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from spectral_cli.baselines.centres import k_centres
from spectral_cli.baselines.fitting import gaussian_mixture
from spectral_cli.baselines.medoids import medoids
from spectral_cli.options import METHODS
from spectral_cli.scores import agreement
from tests.helpers import DATA, IRIS, PENGUINS, SAMPLES, ari, blobs, cluster, report, save, spectral


def scores(*arguments):
    return spectral("compare", *arguments, "--format", "csv").table


@pytest.mark.parametrize(("rows", "width", "k"), [(500, 2, 9), (30_000, 8, 6)])
def test_k_means_reaches_scikit_learns_objective(rows, width, k):
    points = blobs(rows, width, k, apart=3)[0]
    theirs = KMeans(k, n_init=10, random_state=0).fit(points).inertia_
    assert k_centres(points, k, 10, np.random.default_rng(0)).cost < 1.01 * theirs


@pytest.mark.parametrize("shape", ["full", "tied", "diagonal", "spherical"])
def test_mixtures_reach_scikit_learns_likelihood(shape):
    points = blobs(1500, 4, 4, apart=4)[0] @ np.random.default_rng(0).normal(size=(4, 4))
    theirs = GaussianMixture(
        4, covariance_type=shape.removesuffix("onal"), n_init=3, random_state=0
    )
    ours = gaussian_mixture(points, 4, 3, np.random.default_rng(0), shape)
    assert ours.log_likelihood / 1500 == pytest.approx(theirs.fit(points).score(points), rel=0.01)


def test_k_medoids_matches_r_on_ruspini():
    points = pd.read_csv(DATA / "ruspini.csv").to_numpy(float)
    assert sorted(medoids(points, 4, 3, np.random.default_rng(0)) + 1) == [10, 32, 52, 70]
    row = scores(DATA / "ruspini.csv", "-k", 4, "--method", "kmedoids").iloc[0]
    assert row["sizes"] == "23 20 17 15"
    assert [row["silhouette"], row["wcss"], row["wcmd"]] == pytest.approx(
        [0.737657, 12881.0512, 1107]
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", [300, 30_000])
def test_every_method_separates_blobs(method, rows):
    points, truth = blobs(rows, 3, k=4)
    assert ari(truth, cluster(points, "-k", 4, "--method", method)) > 0.999


@pytest.mark.parametrize("method", METHODS)
def test_scores_match_their_definitions(method):
    flowers = pd.read_csv(IRIS)
    points, truth = flowers.iloc[:, :4], flowers["species"]
    options = [IRIS, "-k", 4, "--method", method, "--truth", "species"]
    labels, row = spectral("cluster", *options).labels, scores(*options).iloc[0]
    spectral("affinity", IRIS, "-o", "graph.npz")
    weights, groups = sparse.load_npz("graph.npz").toarray(), points.groupby(labels)
    expected = {
        "wcss": ((points - groups.transform("mean")) ** 2).sum().sum(),
        "wcmd": (points - groups.transform("median")).abs().sum().sum(),
        "silhouette": metrics.silhouette_score(points, labels),
        "ari": metrics.adjusted_rand_score(truth, labels),
        "ami": metrics.adjusted_mutual_info_score(truth, labels),
        "nmi": metrics.normalized_mutual_info_score(truth, labels, average_method="max"),
        "ncut": sum(
            weights[labels == c][:, labels != c].sum() / weights[labels == c].sum()
            for c in range(4)
        ),
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_compare_has_a_row_for_each_method_and_k_and_names_no_winner():
    table = scores(PENGUINS, "-k", "2..3,5")
    assert table[["k", "method"]].values.tolist() == [[k, m] for k in (2, 3, 5) for m in METHODS]
    assert len(spectral("compare", PENGUINS, "-k", 2, "--format", "json").json) == len(METHODS)
    shown = spectral("compare", PENGUINS, "-k", 3, "--truth", "species").text.splitlines()
    assert "favour round clusters" in shown[-1] and max(map(len, shown)) <= 80


@pytest.mark.parametrize("form", ["shuffled", "appended", "pandas", "bare"])
def test_outside_labels_are_scored_as_given(form):
    labels = spectral("cluster", PENGUINS, "-k", 3, "--method", "gmm").table
    {
        "shuffled": labels.sample(frac=1, random_state=0),
        "appended": pd.read_csv(PENGUINS).assign(cluster=labels["cluster"]),
    }.get(form, labels["cluster"]).to_csv(
        "theirs.csv", index=form == "pandas", header=form != "bare"
    )
    table = scores(PENGUINS, "-k", 3, "--labels", "theirs.csv").set_index("method")
    same = ["wcss", "wcmd", "silhouette", "ncut"]
    assert table.loc["given", same].tolist() == pytest.approx(table.loc["gmm", same].tolist())


def test_a_network_is_compared_by_its_cut():
    table = scores(SAMPLES / "network.csv", "-k", "3..5")
    assert table["ncut"].is_monotonic_increasing and table["wcss"].isna().all()


def test_modularity_is_newmans():
    edges, teams = pd.read_csv(SAMPLES / "network.csv"), SAMPLES / "network.teams.csv"
    edges[["source", "target"]].to_csv("plain.csv", index=False)
    team = pd.read_csv(teams, index_col=0).iloc[:, 0]
    first, second = team[edges["source"]].to_numpy(), team[edges["target"]].to_numpy()
    ends = pd.Series([*first, *second]).value_counts(normalize=True)
    row = scores("plain.csv", "-k", 4, "--labels", teams).iloc[-1]
    assert row["modularity"] == pytest.approx((first == second).mean() - (ends**2).sum())
    assert "modularity" not in scores(IRIS, "-k", 2, "--method", "kmeans")


@pytest.mark.parametrize(
    ("rows", "k", "classes"), [(10, 3, 4), (50, 1, 5), (50, 1, 1), (4000, 1500, 900), (10**5, 3, 2)]
)
def test_agreement_matches_scikit_learn(rows, k, classes):
    rng = np.random.default_rng(0)
    labels = rng.integers(k, size=rows)
    truth = np.where(rng.random(rows) < 0.5, labels % classes, rng.integers(classes, size=rows))
    assert agreement.scores(agreement.overlaps(labels, truth, k, classes)) == pytest.approx({
        "ari": metrics.adjusted_rand_score(truth, labels),
        "ami": metrics.adjusted_mutual_info_score(truth, labels),
        "nmi": metrics.normalized_mutual_info_score(truth, labels, average_method="max"),
    }, abs=1e-9)  # fmt: skip


def test_ami_with_too_many_sizes_to_take_one_by_one():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(400), np.arange(1, 401))
    truth = np.where(rng.random(len(labels)) < 0.5, labels % 30, rng.integers(30, size=len(labels)))
    found = agreement.ami(agreement.overlaps(labels, truth, 400, 30))
    assert found == pytest.approx(metrics.adjusted_mutual_info_score(truth, labels), abs=2e-5)


@pytest.mark.parametrize("count", [127, 128, 129])
def test_outside_labels_at_the_edge_of_a_byte(count):
    pd.Series(np.arange(150) % count, name="cluster").to_csv("theirs.csv", index=False)
    table = scores(IRIS, "-k", 2, "--method", "kmeans", "--labels", "theirs.csv")
    assert table["k"].tolist() == [2, count]


@pytest.mark.parametrize("method", METHODS)
def test_confidence_is_lowest_at_the_boundary(method):
    points = blobs(600, k=2, apart=4.5)[0]
    table = spectral("cluster", save(points), "-k", 2, "--method", method, "--confidence").table
    border = np.abs(points[:, 1] - 2.25) < 0.3
    assert table["confidence"].between(0, 1).all()
    assert table["confidence"][border].mean() < 0.9 * table["confidence"][~border].mean()


def test_confidence_is_a_chance_and_low_through_noise():
    points, truth = blobs(4000, 12, apart=2.6)
    table = spectral("cluster", save(points), "-k", 3, "--confidence").table
    right = pd.Series(truth).groupby(table["cluster"]).transform(lambda g: g == g.mode()[0])
    assert 0.8 < right.mean() < 0.99 and abs(table["confidence"].mean() - right.mean()) < 0.06
    assert metrics.roc_auc_score(right, table["confidence"]) > 0.85
    forced = spectral("cluster", save(blobs(2000, k=1)[0]), "-k", 4, "--confidence").table
    assert forced["confidence"].max() <= 0.5


def test_posteriors_are_numbered_like_the_clusters():
    table = spectral("cluster", IRIS, "-k", 3, "--method", "gmm", "--confidence").table
    posteriors = table[["p0", "p1", "p2"]].to_numpy()
    np.testing.assert_allclose(posteriors.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_array_equal(posteriors.argmax(axis=1), table["cluster"])


def test_profiles_and_the_crosstab_are_in_the_tables_own_terms():
    options = ["-k", 3, "--truth", "species", "--append", "-o", "birds.csv"]
    found = report("cluster", PENGUINS, *options)["clusters"]
    birds = pd.read_csv("birds.csv").query("cluster >= 0")
    for label, group in birds.groupby("cluster"):
        profile = found["profiles"][label]
        assert profile["medians"]["body_mass_g"] == group["body_mass_g"].median()
        assert profile["commonest"]["island"]["value"] == group["island"].mode()[0]
    assert found["crosstab"]["counts"] == pd.crosstab(birds.cluster, birds.species).values.tolist()
