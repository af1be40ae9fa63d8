"""Models, tables read a block at a time, and Dask."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from benchmarks.inputs import rings
from spectral_cli.dataset import reading
from spectral_cli.io import remote
from spectral_cli.options import METHODS
from tests.helpers import (
    PENGUINS,
    ROOT,
    ari,
    blobs,
    refusal,
    save,
    shell,
    spectral,
)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("rows", "width"), [(500, 2), (1500, 60), (30_000, 2)])
def test_predict_repeats_the_training_labels_and_extends_them(method, rows, width):
    points, truth = blobs(2 * rows, width, apart=7)
    options = ["-k", 3, "--method", method, "--save-model", "model.npz"]
    fitted = spectral("cluster", save(points[:rows], "train.csv"), *options).labels
    strangers = points[:5] + 40
    table = spectral("predict", "model.npz", save(np.r_[points, strangers], "new.csv")).table
    assert (table["cluster"][:rows] == fitted).mean() > 0.995
    assert ari(truth, table["cluster"][:-5].to_numpy()) > 0.98
    assert table["far"][-5:].all() and table["far"][:-5].mean() < 0.01


def test_a_model_from_a_stage_file_matches_columns_by_name():
    spectral("embed", PENGUINS, "-o", "embed.npz")
    fitted = spectral("cluster", "embed.npz", "-k", 3, "--save-model", "model.npz").labels
    birds = pd.read_csv(PENGUINS).iloc[:, ::-1].rename(columns=str.upper)
    birds.to_parquet("birds.parquet")
    np.testing.assert_array_equal(spectral("predict", "model.npz", "birds.parquet").labels, fitted)
    birds.drop(columns="BODY_MASS_G").to_csv("less.csv")
    assert 'lacks "body_mass_g"' in refusal("predict", "model.npz", "less.csv")


def test_predict_appends_with_a_confidence_and_takes_unseen_levels():
    options = ["--columns", "island,sex,species", "--save-model", "model.npz"]
    fitted = spectral("cluster", PENGUINS, "-k", 3, *options).labels
    birds = pd.read_csv(PENGUINS)
    birds.loc[0, ["island", "sex", "species"]] = "Atlantis", "other", "Dodo"
    birds.to_csv("birds.csv", index=False)
    table = spectral("predict", "model.npz", "birds.csv", "--append", "--confidence").table
    assert list(table)[-4:] == ["year", "cluster", "confidence", "far"]
    assert (table["cluster"][1:] == fitted[1:]).all() and table["far"].tolist()[:2] == [True, False]


@pytest.fixture
def long_table(monkeypatch):
    """Sorted by class, with ids and gaps; only a sample of it is fitted."""
    monkeypatch.setattr(reading, "FITTED_ROWS", 30_000)
    points, truth = rings(np.random.default_rng(0), 200_000)
    frame = pd.DataFrame(points.round(4), columns=["x", "y"]).assign(label=truth)
    frame = frame.sort_values("label", ignore_index=True)
    frame.loc[::1000, "y"] = np.nan
    frame.insert(0, "id", "r" + frame.index.astype(str))
    frame.to_csv("long.csv", index=False)
    os.mkdir("parts")
    for at in range(4):
        frame[at * 50_000 :][:50_000].to_parquet(f"parts/part-{at}.parquet", index=False)
    return frame


def test_one_file_a_folder_and_a_tight_budget_give_the_same_labels(long_table):
    whole = spectral("cluster", "long.csv", "-k", 3)
    assert ari(long_table["label"].where(long_table["y"].notna(), -1), whole.labels) > 0.99
    assert (whole.labels < 0).sum() == 200 and "fitted on 29," in whole.err
    for source in (["parts"], sorted(Path("parts").iterdir()), ["long.csv", "--memory", "256M"]):
        assert spectral("cluster", *source, "-k", 3).out == whole.out
    spectral("embed", "parts", "--memory", "256M", "-o", "embed.npz")
    assert spectral("cluster", "embed.npz", "--memory", "256M").out == whole.out
    appended = spectral("cluster", "parts", "-k", 3, "--append").table
    pd.testing.assert_frame_equal(appended, long_table.assign(cluster=whole.labels))


def test_scores_cover_every_row_or_are_marked(long_table):
    options = ["long.csv", "-k", 3, "--method", "kmeans"]
    row = spectral("compare", *options, "--format", "json").json[0]
    points = long_table[["x", "y"]].dropna()
    means = points.groupby(spectral("cluster", *options).labels[points.index]).transform("mean")
    assert row["wcss"] == pytest.approx(((points - means) ** 2).sum().sum())
    assert "silhouette" in row["sampled"] and "wcss" not in row["sampled"]


def test_a_sampled_wide_table_labels_every_row(monkeypatch):
    monkeypatch.setattr(reading, "FITTED_ROWS", 3000)
    monkeypatch.setattr(reading, "FEWEST_FITTED_ROWS", 3000)
    points, truth = blobs(9000, 60, apart=6)
    spectral("embed", save(points), "--max-k", 3, "-o", "embed.npz")
    assert np.load("embed.npz")["eigenvectors"].shape == (9000, 4)
    assert ari(truth, spectral("cluster", "embed.npz", "-k", 3).labels) > 0.98


def test_parts_with_other_columns_are_refused():
    assert "different columns" in refusal("cluster", PENGUINS, save(blobs()[0], "other.csv"))


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """A scheduler's file, and the processes of its two workers."""
    folder = tmp_path_factory.mktemp("dask")
    shared = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--scheduler-file",
        folder / "scheduler.json",
    ]
    settings = os.environ | {"PYTHONPATH": str(ROOT), "DASK_TEMPORARY_DIRECTORY": str(folder)}
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", f"distributed.cli.dask_{role}", *shared, *own],
            env=settings,
            stderr=subprocess.DEVNULL,
        )
        for role, own in [
            ("scheduler", ["--port", "0", "--dashboard-address", "127.0.0.1:0"]),
            *[("worker", ["--nthreads", "1", "--no-nanny"])] * 2,
        ]
    ]
    import distributed

    with distributed.Client(scheduler_file=folder / "scheduler.json", timeout=60) as client:
        client.wait_for_workers(2, timeout=60)
    yield folder / "scheduler.json", processes[1:]
    for process in processes:
        process.kill()
        process.wait()


def test_dask_gives_the_same_output_as_one_process(long_table, dask):
    for command in (
        ["cluster", "parts", "-k", 3, "--confidence", "--save-model", "model.npz"],
        ["cluster", "long.csv", "-k", 3, "--append", "--method", "gmm"],
        ["predict", "model.npz", "long.csv"],
        ["affinity", "parts"],
        ["hash", "parts"],
    ):
        assert spectral(*command, "--scheduler", dask[0]).out == spectral(*command).out
    address = json.loads(dask[0].read_text())["address"]
    real = shell(f"spectral predict model.npz parts --scheduler {address} -q")
    assert real.out == spectral("predict", "model.npz", "parts").out


def test_a_bad_cell_that_a_worker_finds_keeps_its_line(long_table, dask):
    with open("long.csv", "a") as file:
        file.write("last,1.5,oops,2\n")
    assert 'line 200002, column "y"' in refusal("cluster", "long.csv", "--scheduler", dask[0])


def test_a_worker_killed_mid_run_changes_nothing(long_table, dask, monkeypatch):
    expected, wait, waits = (
        spectral("cluster", "parts", "-k", 3).out,
        remote.DaskCluster._result,
        [],
    )

    def killing(self, future):
        waits.append(future)
        if len(waits) == 5:
            dask[1][0].kill()
        return wait(self, future)

    monkeypatch.setattr(remote.DaskCluster, "_result", killing)
    assert spectral("cluster", "parts", "-k", 3, "--scheduler", dask[0]).out == expected
    assert len(waits) > 5 and dask[1][0].wait(5) == -9


def test_a_result_that_takes_longer_than_one_wait_still_arrives(dask, monkeypatch):
    with contextlib.closing(remote.DaskCluster(str(dask[0]))) as cluster:
        monkeypatch.setattr(remote, "CONNECT_SECONDS", 0.05)
        assert list(cluster.map(time.sleep, [0.3])) == [None]


def test_dask_reads_json_lines_workbooks_and_partitions(dask):
    birds = pd.read_csv(PENGUINS)
    birds.to_json("birds.jsonl", orient="records", lines=True)
    birds.to_excel("birds.xlsx", index=False)
    birds.to_parquet("birds", partition_cols=["island"])
    for path in ("birds.jsonl", "birds.xlsx", "birds"):
        command = ["cluster", path, "-k", 3, "--append"]
        assert spectral(*command, "--scheduler", dask[0]).out == spectral(*command).out


def test_predict_takes_sparse_and_transposed_tables():
    points = np.abs(blobs(60, 5)[0])
    sparse.save_npz("rows.npz", sparse.csr_array(points))
    fitted = spectral("cluster", "rows.npz", "-k", 3, "--save-model", "model.npz").labels
    for new in (["rows.npz"], [save(points.T), "--transpose"]):
        np.testing.assert_array_equal(spectral("predict", "model.npz", *new).labels, fitted)


def test_a_scheduler_that_is_gone_is_a_quick_error(monkeypatch):
    import socket

    monkeypatch.setattr(remote, "CONNECT_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*silent.getsockname())
        assert "no Dask scheduler answers" in refusal("cluster", PENGUINS, "--scheduler", address)
    assert "neither HOST:PORT" in refusal("cluster", PENGUINS, "--scheduler", "absent.json")


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "spectral-cli[dask]" in refusal("cluster", PENGUINS, "--scheduler", "absent.json")
