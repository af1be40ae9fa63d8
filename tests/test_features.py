"""How the values of a dense table become features."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import haversine_distances

from spectral_cli.dataset.whitening import tie_chances
from spectral_cli.io.source import Stream
from spectral_cli.tasks.model_files import load_model
from tests.helpers import PENGUINS, ari, blobs, cluster, refusal, save, spectral


def described(path, *options):
    return spectral("info", path, "--format", "json", *options).json["input"]


def prepared(path, *options):
    spectral("affinity", path, "-o", "prepared.npz", *options)
    return np.load("prepared.npz")["features"]


def with_flags(rng, points, _):
    return np.c_[points * [100, 1], rng.integers(2, size=(len(points), 3))]


def with_a_code(rng, points, _):
    return np.c_[points * [100, 1], rng.integers(1, 5, len(points))]


def as_amounts(rng, points, _):
    return np.exp(points) * [1, 1000]


def with_noise_in_other_units(rng, points, _):
    return np.c_[points, rng.normal(size=(len(points), 10))] * 10 ** rng.uniform(0, 3, 12)


def with_one_thing_measured_eight_times(rng, points, _):
    return np.c_[points, 5 * rng.normal(size=(len(points), 1)) + rng.normal(size=(len(points), 8))]


def told_only_by_flags(rng, points, truth):
    flags = (np.repeat(np.eye(3), 3, axis=1)[truth] > 0) ^ (rng.random((len(truth), 9)) < 0.03)
    return np.c_[rng.normal(size=points.shape) * [100, 1], flags]


DISGUISES = [
    with_flags,
    with_a_code,
    as_amounts,
    with_noise_in_other_units,
    with_one_thing_measured_eight_times,
    told_only_by_flags,
]


@pytest.mark.parametrize("disguise", DISGUISES)
def test_clusters_show_through_whatever_the_order_of_the_columns(disguise):
    points, truth = blobs(900, apart=8)
    table = disguise(np.random.default_rng(3), points, truth)
    assert ari(truth, cluster(table, "-k", 3)) > 0.93
    forward, backward = (pdist(prepared(save(table[:, ::step]))) for step in (1, -1))
    np.testing.assert_allclose(forward, backward, rtol=1e-6)


def test_sex_as_a_flag_does_not_split_the_penguins():
    frame = pd.read_csv(PENGUINS).dropna()
    frame.assign(sex=frame.sex.eq("male").astype(int)).to_csv("coded.csv", index=False)
    labels = spectral("cluster", "coded.csv", "-k", 3).labels
    assert ari(pd.factorize(frame.species)[0], labels) > 0.9


def test_coordinates_and_component_scores_stay_as_they_are():
    points = blobs(600, 12, apart=6)[0] * np.geomspace(30, 1, 12)
    scores = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    for table in (blobs(600)[0] + 50, (scores.U * scores.S)[:, ::-1]):
        np.testing.assert_allclose(pdist(prepared(save(table))), pdist(table))


def test_the_report_names_what_was_done_and_the_overrides_work():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"spend": rng.lognormal(5, 1.5, 300), "age": rng.normal(40, 9, 300)})
    frame.to_csv("t.csv", index=False)
    transform = described("t.csv")["transform"]
    assert (transform["kind"], transform["columns"]) == ("log", ["spend"])
    assert "log of spend: long upper tails (--transform)" in spectral("info", "t.csv").text
    np.testing.assert_allclose(pdist(prepared("t.csv", "--scale", "none")), pdist(frame))
    ranks = prepared("t.csv", "--transform", "rank", "--scale", "standard")
    np.testing.assert_allclose(ranks, stats.zscore(frame.rank().to_numpy()), atol=0.02)
    logs = prepared("t.csv", "--transform", "log", "--scale", "standard")
    assert np.corrcoef(logs[:, 0], np.log(frame.spend))[0, 1] > 0.99


@pytest.mark.parametrize("transform", ["auto", "log", "rank"])
def test_a_model_repeats_the_preparation_and_can_undo_it(transform):
    points, truth = blobs(400, apart=8)
    rng = np.random.default_rng(0)
    table = np.c_[as_amounts(rng, points, truth), 100 * rng.integers(2, size=400)]
    options = ["-k", 3, "--transform", transform, "--save-model", "m.npz"]
    labels = spectral("cluster", save(table, "t.csv"), *options).labels
    assert (spectral("predict", "m.npz", "t.csv").labels == labels).all()
    encoder = load_model(Stream("m.npz", None).source()).encoder
    assert encoder.transform and (transform != "auto" or encoder.scaling.kind == "local")
    beyond = np.r_[table, table[:5] * -3e4]
    undone = encoder.original(encoder.encode(beyond, [])[0])
    np.testing.assert_allclose(undone, beyond, rtol=1e-6, atol=1e-6)


def test_the_chance_of_a_tie():
    values = np.random.default_rng(0).integers([2, 7, 500], size=(80, 3))
    pairs = (values[:, None] == values).sum(axis=(0, 1)) - 80
    np.testing.assert_allclose(tie_chances(values), pairs / 80**2)


@pytest.mark.parametrize("first", [True, False])
def test_whole_number_ids_are_known_by_their_values(first):
    points, rng = blobs(300)[0], np.random.default_rng(0)
    ids = rng.choice(9_000_000 if first else 700, 300, replace=False)
    frame = pd.DataFrame(points, columns=["x", "y"])
    frame.insert(0 if first else 2, "account", ids)
    frame.to_csv("t.csv", index=False)
    assert spectral("cluster", "t.csv", "-k", 3).table["account"].tolist() == ids.tolist()


def test_distinct_whole_measurements_are_no_ids():
    rng = np.random.default_rng(0)
    income = np.c_[rng.lognormal(15, 1, 300).round(), rng.normal(size=300)]
    for table in (income, rng.choice(9_000_000, (300, 2), replace=False)):
        assert described(save(table, "t.csv"))["numeric"] == ["x0", "x1"]


@pytest.mark.parametrize("options", [(), ("--columns", "x,y")])
def test_distinct_text_names_the_rows(options):
    names = [f"s{row}" for row in range(60)]
    pd.DataFrame(blobs(60)[0], columns=["x", "y"]).assign(sample=names).to_csv("t.csv", index=False)
    assert spectral("cluster", "t.csv", "-k", 3, *options).table["sample"].tolist() == names


def test_a_column_of_vectors_is_clustered_alone():
    points = blobs(60, 8)[0] * np.geomspace(1, 100, 8)
    columns = {"tokens": np.arange(60) % 7, "v": points.tolist()}
    pq.write_table(pa.table(columns), "t.parquet")
    np.testing.assert_allclose(pdist(prepared("t.parquet")), pdist(points))
    assert len(described("t.parquet", "--columns", "v,tokens")["numeric"]) == 9
    pq.write_table(pa.table(columns | {"w": points.tolist()}), "t.parquet")
    assert "--columns" in refusal("info", "t.parquet")


def test_a_duration_counts_if_it_is_named():
    waits = pd.to_timedelta(np.arange(60) % 9 * 12, "h")
    pd.DataFrame({"wait": waits, "x": blobs(60)[0][:, 0]}).to_parquet("t.parquet")
    days = prepared("t.parquet", "--columns", "wait", "--scale", "none")[:, 0]
    np.testing.assert_allclose(days - days[0], np.arange(60) % 9 / 2)


@pytest.mark.parametrize(("trained", "applied"), [("True", "TRUE"), ("1", "1.0"), ("1.50", "1.5")])
def test_categories_match_by_value(trained, applied):
    truth = np.arange(40) % 2
    for name, level in (("old.csv", trained), ("new.csv", applied)):
        pd.DataFrame(dict.fromkeys("abc", np.where(truth, level, "other"))).to_csv(
            name, index=False
        )
    spectral(
        "cluster", "old.csv", "-k", 2, "--categorical", "a,b,c", "--header", "--save-model", "m.npz"
    )
    found = spectral("predict", "m.npz", "new.csv", "--header").table
    assert ari(truth, found.cluster.to_numpy()) == 1 and not found.far.any()


def test_thousands_of_levels_become_a_few_features():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=3000)
    levels = truth[:, None] * 100 + rng.integers(100, size=(3000, 8))
    path = save(np.char.add("v", levels.astype(str)), "t.csv")
    labels = spectral("cluster", path, "--columns", "x*", "-k", 3, "--save-model", "m.npz").labels
    assert ari(truth, labels) > 0.98 and prepared(path, "--columns", "x*").shape[1] <= 50
    assert ari(truth, spectral("predict", "m.npz", path).labels) > 0.98


def survey(numeric, categorical, agreement=0.75):
    """Answers that follow a row's group with this chance, beside numbers that are noise."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=600)
    table = {f"m{at}": rng.normal(size=600) for at in range(numeric)}
    for at in range(categorical):
        answers = np.where(rng.random(600) < agreement, (truth + at) % 4, rng.integers(4, size=600))
        table[f"q{at}"] = np.array(["yes", "no", "maybe", "?"])[answers]
    pd.DataFrame(table).to_csv("survey.csv", index=False)
    return truth


@pytest.mark.parametrize("shape", [(0, 8), (1, 8), (2, 9), (0, 100, 0.2)])
def test_categories_count_when_they_far_outnumber_the_numbers(shape):
    truth = survey(*shape)
    assert ari(truth, spectral("cluster", "survey.csv", "-k", 3).labels) > 0.9
    assert spectral("estimate-k", "survey.csv").text == "3\n"


def test_a_few_categories_are_listed_and_count_only_when_asked():
    truth = survey(3, 6)
    assert described("survey.csv")["skipped_columns"] == {f"q{at}": "text" for at in range(6)}
    labels = spectral("cluster", "survey.csv", "-k", 3, "--categorical", "all").labels
    assert ari(truth, labels) > 0.8


def test_places_lie_on_the_globe():
    rng = np.random.default_rng(0)
    places = rng.uniform([-90, -180], [90, 180], (50, 2))
    frame = pd.DataFrame({"height": rng.random(50), "lng": places[:, 1], "Lat": places[:, 0]})
    frame.to_csv("named.csv", index=False)
    arcs = haversine_distances(np.radians(places))[np.triu_indices(50, 1)]
    for path in ("named.csv", save(places)):
        chords = pdist(prepared(path, "--metric", "haversine"))
        np.testing.assert_allclose(chords, 2 * 6371 * np.sin(arcs / 2))
    assert "no latitude" in refusal("info", save(places[:, ::-1]), "--metric", "haversine")
    assert "--columns" in refusal("info", save(rng.random((9, 3))), "--metric", "haversine")
