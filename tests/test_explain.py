"""explain, its short form in the report, and cluster numbers that follow an earlier file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from scipy import sparse

from spectral_cli.explanation.overlaps import heirs
from spectral_cli.explanation.strata import Strata
from spectral_cli.explanation.traits import Ordered, number_effects
from spectral_cli.explanation.words import words_in
from tests.helpers import PENGUINS, SAMPLES, blobs, refusal, report, save, spectral, write

TOPICS = np.array(["refund delayed", "password locked", "parcel missing"])


def explained(*arguments):
    return spectral("explain", *arguments, "--format", "json").json["clusters"]


def trait(entry, column):
    return next(found for found in entry["traits"] if found["column"] == column)


def customers(rows=600):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=rows)
    frame = pd.DataFrame({
        "id": [f"c{at}" for at in range(rows)],
        "noise": rng.normal(size=rows),
        "spend": (100 + 10 * rng.normal(size=rows) + 900 * (truth == 1)).round(2),
        "visits": rng.poisson(3 + 60 * (truth == 2)),
        "plan": np.where((truth == 0) == (rng.random(rows) < 0.97), "monthly", "yearly"),
        "note": [f"Why is my ticket {at} about the {t}?" for at, t in enumerate(TOPICS[truth])],
    })  # fmt: skip
    frame.to_csv("customers.csv", index=False)
    frame[["id"]].assign(cluster=truth).sample(frac=1, random_state=0).to_csv(
        "given.csv", index=False
    )
    return frame, truth


@pytest.mark.parametrize("options", [(), ("--columns", "noise"), ("--transform", "rank")])
def test_traits_are_in_the_columns_own_units_whatever_was_clustered_on(options):
    frame, truth = customers()
    found = explained("customers.csv", "--labels", "given.csv", *options)
    assert [entry["size"] for entry in found] == np.bincount(truth).tolist()
    assert [entry["traits"][0]["column"] for entry in found] == ["plan", "spend", "visits"]
    assert "noise" not in {t["column"] for entry in found for t in entry["traits"]}
    plan, spend = (found[at]["traits"][0] for at in (0, 1))
    shares = (frame["plan"] == "monthly").groupby(truth != 0).mean().tolist()
    assert plan["level"] == "monthly" and [plan["value"], plan["others"]] == pytest.approx(shares)
    assert plan["effect"] == pytest.approx(shares[0] - shares[1])
    medians = frame["spend"].groupby(truth != 1).median().tolist()
    assert [spend["value"], spend["others"]] == pytest.approx(medians)
    for cluster, entry in enumerate(found):
        assert set(entry["words"]) == set(TOPICS[cluster].split())
        examples = frame.set_index("id").loc[entry["examples"], "note"]
        assert examples.tolist() == entry["example_texts"] and len(examples) == 5
        assert examples.str.contains(TOPICS[cluster]).all()


@pytest.mark.parametrize("columns", [["id", "note"], ["note"]])
def test_a_table_of_only_text_is_described_by_given_labels(columns):
    frame, truth = customers(300)
    frame[columns].to_parquet("notes.parquet", index=False)
    frame[columns[:-1]].assign(cluster=truth).to_csv("given.csv", index=False)
    found = explained("notes.parquet", "--labels", "given.csv")
    assert [set(entry["words"]) for entry in found] == [set(topic.split()) for topic in TOPICS]
    assert "no numeric column" in refusal("explain", "notes.parquet", "-k", 3)


@pytest.mark.parametrize("column", ["species", "year"])
def test_the_column_of_labels_is_no_trait(column):
    found = explained(PENGUINS, "--labels", PENGUINS, "--label-column", column)
    assert len(found) == 3 and column not in {t["column"] for e in found for t in e["traits"]}


def test_examples_are_nearest_to_the_mean():
    points, truth = blobs(200)
    pd.Series(truth, name="cluster").to_csv("given.csv", index=False)
    entry = explained(save(points), "--labels", "given.csv", "--scale", "none")[1]
    gaps = np.linalg.norm(points - points[truth == 1].mean(axis=0), axis=1)
    assert entry["examples"] == (np.argsort(gaps)[:5] + 1).tolist()


def test_effects_and_quantiles_match_their_definitions_in_a_weighted_sample():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], 100)
    values = rng.poisson(2 + 2 * labels).astype(float)
    values[::17] = np.nan
    repeats = np.array([5, 1, 2])
    strata = Strata(labels, 100 * repeats)
    whole = pd.Series(
        np.repeat(values, repeats[labels]), np.repeat(labels, repeats[labels])
    ).dropna()
    effects, leans = number_effects(values[:, None], strata, range(strata.k))
    for cluster in range(3):
        here, others = whole[cluster].to_numpy(), whole.drop(cluster).to_numpy()
        gaps = [(here <= edge).mean() - (others <= edge).mean() for edge in range(-1, 30)]
        assert effects[cluster, 0] == pytest.approx(np.ptp(gaps), abs=0.02)
        assert leans[cluster, 0] == pytest.approx(np.sign(here[:, None] - others).mean(), abs=0.02)
    values = values + rng.random(300)
    whole = pd.Series(np.repeat(values, repeats[labels]), np.repeat(labels, repeats[labels]))
    for cluster in range(3):
        others = whole.drop(cluster)
        assert Ordered(values, strata).others_quantile(cluster, 0.5) == pytest.approx(
            others.median()
        )
        assert Ordered(values, strata).means(cluster)[1] == pytest.approx(others.mean())


def test_what_a_median_would_hide():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], 200)
    pd.DataFrame({
        "size": 10 * truth + rng.random(600),
        "debt": 500 * rng.random(600) * ((truth == 0) & (rng.random(600) < 0.4)),
        "joined": np.datetime64("2020-01-01") + 366 * (truth == 2),
        "cluster": truth,
    }).to_csv("table.csv", index=False)  # fmt: skip
    first, middle, last = explained("table.csv", "--labels", "table.csv")
    debt, size = trait(first, "debt"), middle["traits"][0]
    assert debt["statistic"] == "mean" and debt["others"] == 0 and debt["value"] > 50
    assert size["column"] == "size" and size["effect"] > 0.9
    assert size["range"] == pytest.approx([10.1, 10.9], abs=0.1)
    assert [trait(last, "joined")[key] for key in ("value", "others")] == [
        "2021-01-01",
        "2020-01-01",
    ]
    assert "cluster" not in {found["column"] for found in first["traits"]}


def test_markers_are_found_at_uneven_depth():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    rates = np.tile(rng.lognormal(-1, 1, 200), (3, 1))
    rates[np.repeat(range(3), 4), range(12)] += 4
    counts = rng.poisson(rates[truth] * np.where(truth == 0, 5, 1)[:, None])
    sparse.save_npz("counts.npz", sparse.csr_array(counts))
    pd.Series(truth, name="cluster").to_csv("given.csv", index=False)
    for cluster, entry in enumerate(explained("counts.npz", "--labels", "given.csv")):
        places = [int(found["column"].removeprefix("column")) - 1 for found in entry["traits"][:4]]
        assert sorted(places) == list(range(4 * cluster, 4 * cluster + 4))
        means = pd.Series(counts[:, places[0]]).groupby(truth != cluster).mean().tolist()
        assert [entry["traits"][0][key] for key in ("value", "others")] == pytest.approx(means)


def test_hubs_and_conductance_of_a_network():
    edges = pd.read_csv(SAMPLES / "network.csv")[["source", "target"]]
    edges.to_csv("plain.csv", index=False)
    team = pd.read_csv(SAMPLES / "network.teams.csv", index_col=0).iloc[:, 0]
    ends = pd.DataFrame(np.vstack([edges, edges.to_numpy()[:, ::-1]]), columns=["node", "other"])
    ends["inside"] = ends["node"].map(team) == ends["other"].map(team)
    for entry in explained("plain.csv", "--labels", SAMPLES / "network.teams.csv"):
        own = ends[ends["node"].map(team) == entry["cluster"]]
        assert entry["conductance"] == pytest.approx(1 - own["inside"].mean())
        degrees = own.groupby("node")["inside"].sum().rename(str)
        assert degrees[entry["examples"]].tolist() == degrees.nlargest(5).tolist()


@pytest.mark.parametrize("method", ["spectral", "kmeans"])
def test_stability_tells_real_clusters_from_a_forced_cut(method):
    def stability(points):
        found = explained(save(points), "-k", 3, "--stability", "--method", method)
        return np.mean([entry["stability"] for entry in found])

    assert stability(blobs(300)[0]) > 0.95
    assert stability(np.random.default_rng(0).normal(size=(300, 6))) < 0.75


def test_stability_of_outside_labels_and_of_a_network():
    points, truth = blobs(300)
    split = np.where(truth == 2, np.arange(300) % 2, truth + 2)  # 0 and 1 are halves of one blob
    pd.Series(split, name="cluster").to_csv("given.csv", index=False)
    found = explained(save(points), "--labels", "given.csv", "--stability")
    assert max(e["stability"] for e in found[:2]) < 0.6 < min(e["stability"] for e in found[2:])
    assert all(
        e["stability"] > 0.8 for e in explained(SAMPLES / "network.csv", "-k", 4, "--stability")
    )


def test_a_long_table_is_described_from_a_sample_that_has_the_rare_cluster():
    rng = np.random.default_rng(0)
    labels = (np.arange(450_000) % 2).astype(np.int32)
    labels[[7, 300_000]] = 2
    pd.DataFrame({"cluster": labels}).to_parquet("given.parquet")
    path = save(rng.normal(size=(len(labels), 1)) + 50 * labels[:, None], "long.parquet")
    whole = spectral("explain", path, "--labels", "given.parquet", "--format", "json").json
    assert whole["sample_rows"] < 110_000
    assert [entry["size"] for entry in whole["clusters"]] == np.bincount(labels).tolist()
    values = [entry["traits"][0]["value"] for entry in whole["clusters"]]
    assert values == pytest.approx([0, 50, 100], abs=2)
    assert set(whole["clusters"][2]["examples"]) <= {8, 300_001}


def test_a_stage_file_gives_the_tables_traits():
    spectral("affinity", PENGUINS, "-o", "graph.npz")
    direct, staged = (explained(path, "-k", 3) for path in (PENGUINS, "graph.npz"))
    for one, other in zip(direct, staged, strict=True):
        assert one["examples"] == other["examples"]
        for column in ("island", "bill_length_mm"):
            assert trait(one, column) == trait(other, column)


def test_labels_as_other_programs_write_them():
    frame, truth = customers(90)
    names = np.array(["2.0", "10.0", "-1.0"])[truth]
    rows = [f"{name},{label}" for name, label in zip(frame["id"], names, strict=True)][5:]
    write("theirs.csv", ",\n".join(["id,topic", *rows, "gone,7.0", ""]))
    result = spectral("explain", "customers.csv", "--labels", "theirs.csv", "--format", "csv")
    assert result.table["cluster"].tolist() == [2, 10]
    assert result.table["size"].tolist() == np.bincount(truth[5:])[:2].tolist()
    assert "no label for 5 of 90" in result.err and "1 empty cluster (7)" in result.err

    frame[["id"]].assign(level1=TOPICS[truth], level2=0).to_csv("levels.csv", index=False)
    assert "--label-column" in refusal("explain", "customers.csv", "--labels", "levels.csv")
    found = explained("customers.csv", "--labels", "levels.csv", "--label-column", "level1")
    assert [entry["cluster"] for entry in found] == sorted(TOPICS)


@pytest.mark.parametrize(
    ("content", "message"),
    [("x1,0\nx2,1", "do not match"), ("c1,0\nc1,1", "two labels"), ("c1,-1\nc2,-1", "no label")],
)
def test_labels_that_do_not_join(content, message):
    customers(30)[0][["id"]].to_csv("ids.csv", index=False)
    assert "only ids" in refusal("explain", "customers.csv", "--labels", "ids.csv")
    write("theirs.csv", f"id,cluster\n{content}\n")
    assert message in refusal("explain", "customers.csv", "--labels", "theirs.csv")


@pytest.mark.parametrize("option", [("-k", 3), ("--method", "gmm"), ("--max-k", 5)])
def test_options_that_labels_leave_idle(option):
    assert option[0] in refusal("explain", PENGUINS, "--labels", PENGUINS, *option, status=2)


def test_words_in_several_scripts():
    assert words_in(" Don’t 'STOP', café_au-lait! ") == ["don't", "stop", "café", "au", "lait"]
    assert words_in("पासवर्ड भूल गया। 退款延迟ok") == [
        "पासवर्ड",
        "भूल",
        "गया",
        "退款",
        "款延",
        "延迟",
        "ok",
    ]


def test_users_text_stays_text_within_80_columns():
    points, truth = blobs(120)
    notes = np.array(["[bold]red\x1b[31m alert now", "退款延迟了" * 30, "plain old words"])[truth]
    pd.DataFrame({
        "[/x] " + "long " * 30: points[:, 0],
        "y": points[:, 1],
        "kind": np.array(["[red]", "類" * 60, "b"])[truth],
        "note": [f"{note} {at}" for at, note in enumerate(notes)],
    }).to_csv("odd.csv", index=False)  # fmt: skip
    brief = spectral("cluster", "odd.csv", "-k", 3).err
    for text in (spectral("explain", "odd.csv", "-k", 3).text, brief[brief.index("cluster ") :]):
        assert "[red]" in text and "退款" in text and "\x1b" not in text
        assert max(map(cell_len, text.splitlines())) <= 80


def test_the_report_is_the_short_form_of_explain():
    customers()
    options = ["customers.csv", "-k", 3, "--columns", "spend,visits"]
    brief, full = report("cluster", *options)["clusters"]["descriptions"], explained(*options)
    assert brief == [{k: v for k, v in entry.items() if k != "conductance"} for entry in full]
    shown = spectral("cluster", *options).err
    assert "plan: monthly 9" in shown and "password" in shown


def test_the_report_of_many_clusters_and_classes_stays_small():
    frame = pd.DataFrame(np.random.default_rng(0).random((1800, 2))).add_prefix("x")
    frame.assign(kind=np.arange(1800) % 600).to_csv("many.csv", index=False)
    options = ["many.csv", "-k", 600, "--method", "kmeans", "--restarts", 1, "--truth", "kind"]
    result = spectral("cluster", *options, "--report", "report.json")
    lines = result.err.splitlines()
    assert len(lines) < 70 and max(map(len, lines)) <= 80 and "575 smaller clusters" in result.err
    table = pd.read_json(Path("report.json"), typ="series")["clusters"]["crosstab"]
    expected = pd.Series(zip(result.labels, np.arange(1800) % 600, strict=True)).value_counts()
    assert {(row, column): n for row, column, n in table["cells"]} == expected.to_dict()


def test_the_report_names_a_vector_once():
    assert "32: the vector embedding (" in spectral("info", SAMPLES / "tickets.csv").text


def test_heirs_keep_the_most_rows_and_strays_inherit_nothing():
    table = np.array([[50, 40, 0], [45, 0, 0], [0, 0, 99], [0, 0, 1], [0, 0, 0]])
    assert np.column_stack(heirs(sparse.csr_array(table))).tolist() == [[0, 1], [1, 0], [2, 2]]
    assert np.column_stack(heirs(sparse.csr_array([[90, 60], [0, 2]]))).tolist() == [[0, 0]]


def test_numbers_follow_an_earlier_file_into_the_report_posteriors_and_model():
    frame, truth = customers()
    known = truth < 2  # the third cluster is new, and number 300 has gone
    earlier = frame[["id"]].assign(cluster=np.array([7, 2, 0])[truth])[known][::-2]
    pd.concat([earlier, pd.DataFrame({"id": ["gone"], "cluster": [300]})]).to_csv(
        "may.csv", index=False
    )
    options = ["customers.csv", "-k", 3, "--columns", "spend,visits", "--method", "gmm"]
    options += ["--match", "may.csv", "--confidence", "--save-model", "model.npz"]
    table, expected = spectral("cluster", *options).table, np.array([7, 2, 301])[truth]
    assert table["cluster"].tolist() == expected.tolist()
    assert (table[["p2", "p7", "p301"]].idxmax(axis=1) == "p" + table["cluster"].astype(str)).all()
    assert spectral("predict", "model.npz", "customers.csv").labels.tolist() == expected.tolist()
    found = report("cluster", *options)["clusters"]
    assert (
        dict(zip(found["numbers"], found["sizes"], strict=True))
        == table["cluster"].value_counts().to_dict()
    )
    words = {entry["cluster"]: entry["words"] for entry in found["descriptions"]}
    assert "refund" in words[7] and "parcel" in words[301]
    assert found["profiles"][0]["medians"]["spend"] == frame["spend"][truth == 1].median()


def test_numbers_cannot_follow_names():
    customers(60)
    write("may.csv", "id,cluster\nc1,loyal\n")
    assert '"loyal"' in refusal("cluster", "customers.csv", "-k", 3, "--match", "may.csv")
