"""The map, the profile and the tree."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from spectral_cli.explanation import layout
from tests.helpers import PENGUINS, SAMPLES, blobs, refusal, save, spectral


@pytest.fixture
def few_steps(monkeypatch):
    monkeypatch.setattr(layout, "_MOST_STEPS", 250)


def mapped(*arguments):
    spectral("plot", *arguments, "--kind", "map", "-o", "map.csv")
    return pd.read_csv("map.csv")


def accuracy(table, truth):
    return cross_val_score(KNeighborsClassifier(10), table[["x", "y"]], truth).mean()


def drawn(*arguments):
    """The picture's pieces of text."""
    spectral("plot", *arguments, "-o", "plot.svg")
    return re.findall(r"<text[^>]*>([^<]*)</text>", Path("plot.svg").read_text())


def tickets(topics=("refund delayed", "password locked", "parcel missing")):
    points, truth = blobs(150, 12)
    notes = [f"ticket {at}: the {topics[cluster]}" for at, cluster in enumerate(truth)]
    pd.DataFrame(points).add_prefix("x").assign(note=notes).to_csv("tickets.csv", index=False)
    return "tickets.csv"


def test_neighbours_stay_together_even_inside_a_cluster():
    points, digits = load_digits(return_X_y=True)
    table = mapped(save(points), "-k", 2)
    assert accuracy(table, digits) > 0.95
    assert trustworthiness(points, table[["x", "y"]], n_neighbors=10) > 0.97


def test_the_table_has_every_row_and_its_cluster(few_steps):
    table, labels = mapped(PENGUINS, "-k", 3), spectral("cluster", PENGUINS, "-k", 3).table
    assert list(table) == ["row", "x", "y", "cluster"] and table[list(labels)].equals(labels)
    assert table["x"].isna().equals(table["cluster"] < 0) and table["x"].isna().sum() == 2
    assert table.equals(mapped(PENGUINS, "-k", 3, "--threads", 1))


def test_rows_beyond_the_fitted_sample_have_a_place(few_steps):
    points, truth = blobs(210_000, 3, k=4)
    spectral("plot", save(points), "-k", 4, "--kind", "map", "-o", "map.parquet")
    table = pd.read_parquet("map.parquet")
    assert table.notna().all(axis=None) and accuracy(table[::100], truth[::100]) > 0.99


def test_categories_are_mapped_by_their_rows(few_steps):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    cells = np.where(rng.random((300, 8)) < 0.9, truth[:, None], rng.integers(3, size=(300, 8)))
    assert accuracy(mapped(save(np.array(list("abc"))[cells], "t.csv"), "-k", 3), truth) > 0.97


def test_a_networks_islands_stay_near(few_steps):
    edges = pd.read_csv(SAMPLES / "network.csv")[["source", "target"]]
    edges.loc[len(edges)] = ["far", "away"]
    edges.to_csv("edges.csv", index=False)
    table = mapped("edges.csv", "-k", 4).set_index("node")
    teams = pd.read_csv(SAMPLES / "network.teams.csv", index_col=0).iloc[:, 0].rename(str)
    assert accuracy(table.loc[teams.index], teams) > 0.9
    radii = np.hypot(table["x"], table["y"])
    assert table.loc["far", "cluster"] == -1 and radii["far"] < 3 * radii[teams.index].max()


def test_a_graph_of_very_many_components(few_steps):
    path = sparse.diags_array([np.ones(299), np.ones(299)], offsets=[-1, 1])
    weights = sparse.block_diag([path, *[np.array([[0, 1], [1, 0]])] * 900], format="csr")
    places = layout.lay_out(weights, np.zeros(2100, int), np.random.default_rng(0))
    first, second = weights.nonzero()
    edges, chance = (
        np.linalg.norm(places[first] - places[to], axis=1) for to in (second, second[::-1])
    )
    assert np.quantile(edges, 0.95) < np.median(chance) / 5


@pytest.mark.parametrize("rows", [1, 2, 4])
def test_a_map_of_very_few_rows(rows, few_steps):
    table = mapped(save(np.arange(2.0 * rows).reshape(rows, 2) ** 2), "-k", 1, "--columns", "1-2")
    assert len(table.dropna()) == rows


def test_a_wide_table_is_drawn_as_a_map_with_key_words(few_steps):
    labels = [text for text in drawn(tickets(), "-k", 3) if re.match(r"\d ", text)]
    assert sorted(label[0] for label in labels) == ["0", "1", "2"]
    assert all(word in " ".join(labels) for word in ("refund", "password", "parcel"))


@pytest.mark.filterwarnings("ignore:Glyph")
def test_characters_that_no_font_has_get_a_warning(few_steps):
    path = tickets(("refund \U00030000\U00030001", "пароль", "parcel"))
    assert "no installed font" in spectral("plot", path, "-k", 3, "-o", "plot.png").err
    assert "font" not in spectral("plot", path, "-k", 3, "-o", "plot.svg").err
    # Only the second of the fonts that come with matplotlib has this Japanese letter.
    assert (
        "font" not in spectral("plot", tickets(("é", "пароль", "のの")), "-k", 3, "-o", "p.png").err
    )


def test_the_profile_has_each_clusters_own_values():
    birds = spectral("cluster", PENGUINS, "-k", 3, "--append").table.query("cluster >= 0")
    texts = drawn(PENGUINS, "-k", 3, "--kind", "profile")
    assert "body_mass_g (median)" in texts and "island: Biscoe" in texts
    medians = birds.groupby("cluster")["body_mass_g"].median()
    assert " ".join(f"{value:,.0f}" for value in medians) in " ".join(texts)
    options = ["-k", 2, "--kind", "profile", "-o", "plot.png"]
    assert "needs a table" in refusal("plot", SAMPLES / "network.csv", *options)


def test_the_tree_has_the_levels_of_cluster_each_inside_its_parent():
    points, truth = blobs(600, k=6, apart=12)
    path = save(points + 300 * (truth % 2)[:, None])
    levels = spectral("cluster", path, "-k", 6, "--levels").table.filter(like="level")
    spectral("plot", path, "-k", 6, "--kind", "tree", "-o", "plot.svg")
    texts = re.findall(
        r"<text[^>]*translate\(([\d.]+) ([\d.]+)\)[^>]*>(\d+) \((\d+)\)",
        Path("plot.svg").read_text(),
    )
    blocks = pd.DataFrame(texts, columns=["x", "y", "cluster", "size"]).astype(float)
    assert Path("plot.svg").read_text().count(">level") == levels.shape[1]
    assert blocks["x"].nunique() > 1  # the blocks of a very fine level have no room for a name
    order = None
    for at, (_, shown) in enumerate(blocks.sort_values("y").groupby("x")):
        column = levels.iloc[:, at]
        assert shown["size"].tolist() == column.value_counts()[shown["cluster"]].tolist()
        if order:
            parents = levels.iloc[:, at - 1].groupby(column).first()[shown["cluster"]]
            assert parents.map(order.index).is_monotonic_increasing
        order = shown["cluster"].tolist()
    options = ["-k", 2, "--kind", "tree", "--method", "gmm", "-o", "plot.png"]
    assert "default method" in refusal("plot", path, *options, status=2)
