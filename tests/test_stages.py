"""Staged, piped and one-shot runs agree, and stage files keep their contract."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from benchmarks.inputs import rings
from spectral_cli.method import partitions, recipe
from tests.helpers import (
    IRIS,
    PENGUINS,
    RINGS,
    SAMPLES,
    blobs,
    refusal,
    save,
    shell,
    spectral,
    write,
)


def categorical():
    rng = np.random.default_rng(0)
    noise = rng.integers(3, size=(200, 6))
    cells = np.where(rng.random((200, 6)) < 0.8, np.arange(200)[:, None] % 3, noise)
    return save(np.array(["red", "green", "blue"])[cells], "levels.csv")


INPUTS = {
    "penguins": lambda: [PENGUINS, "--truth", "species"],
    "wide": lambda: [save(blobs(1500, 60, apart=4)[0])],
    "long": lambda: [save(rings(np.random.default_rng(0), 30_000)[0])],
    "textbook": lambda: [RINGS, "--graph", "knn", "--kernel", "binary"],
    "anchors": lambda: [RINGS, "--graph", "anchors", "--anchors", "200"],
    "network": lambda: [SAMPLES / "network.csv"],
    "categories": lambda: [categorical()],
}


@pytest.mark.parametrize("name", INPUTS)
@pytest.mark.parametrize("k", ["3", "auto"])
def test_a_staged_run_gives_the_labels_of_a_one_shot_run(name, k):
    source, most = INPUTS[name](), ["--max-k", "6"]
    spectral("affinity", *source, "-o", "graph.npz")
    spectral("embed", "graph.npz", *most, "-o", "embed.npz")
    whole = spectral("cluster", *source, "-k", k, *most, "--confidence").out
    assert spectral("cluster", "graph.npz", "-k", k, *most, "--confidence").out == whole
    assert spectral("cluster", "embed.npz", "-k", k, "--confidence").out == whole


@pytest.mark.parametrize("name", ["penguins", "wide", "long", "network"])
def test_an_embedding_file_gives_any_k_from_its_own_tree(name, monkeypatch):
    source = INPUTS[name]()
    spectral("embed", *source, "--max-k", 2, "-o", "embed.npz")
    whole = spectral("cluster", *source, "-k", "7,40").out
    monkeypatch.setattr(partitions, "grow_tree", None)
    assert spectral("cluster", "embed.npz", "-k", "7,40").out == whole


def test_a_tree_of_another_recipe_is_grown_again(monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(recipe, "VERSION", 0)
        earlier.setattr(recipe, "CELLS", 4)
        spectral("embed", RINGS, "-o", "embed.npz")
    assert spectral("cluster", "embed.npz", "-k", 9).out == spectral("cluster", RINGS, "-k", 9).out


@pytest.mark.parametrize("name", INPUTS)
def test_files_have_the_same_bytes_whatever_the_threads(name):
    source = INPUTS[name]()
    spectral("embed", *source, "--threads", "1", "-o", "one.npz")
    spectral("embed", *source, "--threads", "3", "--memory", "2G", "-o", "three.npz")
    assert Path("one.npz").read_bytes() == Path("three.npz").read_bytes()
    labels = [spectral("cluster", *source, "-k", 3, "--threads", n).out for n in (1, 3)]
    assert labels[0] == labels[1]


@pytest.mark.parametrize("name", INPUTS)
def test_public_keys_open_with_numpy_and_scipy(name):
    spectral("affinity", *INPUTS[name](), "-o", "graph.npz")
    spectral("embed", "graph.npz", "--max-k", "4", "-o", "embed.npz")
    graph, embedding = sparse.load_npz("graph.npz"), np.load("embed.npz", allow_pickle=False)
    meta = json.loads(str(np.load("graph.npz")["meta"]))
    assert (meta["kind"], meta["format_version"], meta["seed"]) == ("graph", 2, 0)
    if meta["matrix"] == "rows x rows":
        assert abs(graph - graph.T).max() == 0
    else:
        np.testing.assert_allclose(graph.sum(axis=1), 1, rtol=1e-5)
    assert embedding["eigenvectors"].shape == (graph.shape[0], 5)
    assert (np.diff(embedding["eigenvalues"]) >= -1e-12).all()
    assert json.loads(str(embedding["meta"]))["input_checksum"] == meta["input_checksum"]


def test_pipes_and_process_substitution_give_the_same_bytes_as_files():
    spectral("affinity", PENGUINS, "-o", "graph.npz")
    piped = shell(
        f"cat {PENGUINS} | spectral affinity - -q | tee piped.npz | spectral embed - -q |"
        " spectral cluster - -k 3 -q"
    )
    assert piped.out == spectral("cluster", PENGUINS, "-k", 3).out
    assert Path("piped.npz").read_bytes() == Path("graph.npz").read_bytes()
    assert shell("spectral cluster <(cat graph.npz) -k 3").out == piped.out


def test_a_stage_file_carries_ids_skipped_rows_and_the_truth():
    frame = pd.read_csv(PENGUINS).assign(tag=[f"{n:03}é" for n in range(344)])
    frame.to_csv("birds.csv", index=False)
    spectral("embed", "birds.csv", "--id", "tag", "--truth", "species", "-o", "embed.npz")
    Path("birds.csv").unlink()
    result = spectral("cluster", "embed.npz", "-k", 3)
    assert result.text.splitlines()[:5:4] == ["tag,cluster", "003é,-1"]
    assert "ARI 0.9" in result.err
    assert spectral("compare", "embed.npz", "-k", 3, "--format", "csv").table["ari"].min() > 0.5


def test_coordinates_have_a_row_for_each_input_row():
    spectral("embed", PENGUINS, "--max-k", 3, "-o", "places.parquet")
    spectral("embed", PENGUINS, "--max-k", 3, "-o", "embed.npz")
    places = pd.read_parquet("places.parquet")
    assert list(places) == ["row", "v1", "v2", "v3"]
    assert places["row"][places["v1"].isna()].tolist() == [4, 272]
    expected = np.load("embed.npz")["eigenvectors"][:, :3]
    np.testing.assert_array_equal(places.dropna().iloc[:, 1:], expected)


def test_options_of_a_finished_stage_are_refused():
    spectral("embed", IRIS, "--max-k", 4, "-o", "embed.npz")
    for option in (["--neighbors", 5], ["--scale", "none"], ["--laplacian", "affinity"]):
        assert option[0] in refusal("cluster", "embed.npz", "-k", 3, *option, status=2)
    assert "--max-k 5" in refusal("cluster", "embed.npz", "-k", 5, "--assign", "qr")
    assert "--tol" in refusal("cluster", IRIS, "-k", 3, "--tol", 1e-3, status=2)
    assert "--append needs the table" in refusal("cluster", "embed.npz", "--append", status=2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.csv"], "absent.csv: No such file"),
        (["words.csv"], "no numeric column"),
        (["twins.csv", "-k", "3"], "2 distinct rows"),
        (["cut.npz"], "damaged or cut short"),
        (["model.npz"], "spectral predict"),
        (["empty.csv"], "is empty"),
        (["header.csv"], "has no rows"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_the_old_output(arguments, words):
    write("words.csv", "name\n" + "".join(f"name{n}\n" for n in range(9)))
    write("twins.csv", "a,b\n" + "1.5,2\n3,4.5\n" * 5)
    write("cut.npz", spectral("affinity", IRIS).out[:9000])
    write("empty.csv", "")
    write("header.csv", "a,b\n")
    spectral("cluster", IRIS, "-k", 2, "--save-model", "model.npz")
    message = refusal("cluster", *arguments, "-o", write("old.csv", "old"))
    assert words in message
    assert message.count("\n") == 1
    assert Path("old.csv").read_text() == "old"


def test_info_describes_tables_and_stage_files():
    table = spectral("info", PENGUINS, "--format", "json").json
    assert table["input"]["skipped_columns"]["year"] == "year"
    assert table["cost"]["route"] == "neighbours"
    spectral("embed", PENGUINS, "--seed", 7, "-o", "embed.npz")
    stage = spectral("info", "embed.npz", "--format", "json").json
    assert (stage["kind"], stage["seed"], stage["graph"]["nodes"]) == ("embedding", 7, 342)
    rows = spectral("info", "embed.npz", "--format", "csv").table.set_index("key")
    assert rows["value"]["input.rows"] == "344"
