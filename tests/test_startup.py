"""Imports are most of a small run, so ordinary runs must not load pandas."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from spectral_cli.io import arrow
from tests.helpers import PENGUINS, SAMPLES, blobs, environment, shell

RUNS = [
    f"cluster {PENGUINS} -k 3 --truth species --append --confidence --save-model model.npz",
    "predict model.npz birds.parquet --append --confidence -o out.parquet",
    f"predict model.npz - < {PENGUINS}",
    "embed birds.parquet -o embed.npz",
    "cluster embed.npz",
    "embed untidy.csv -o out.csv",
    "cluster parts -k 3 --append",
    "cluster vectors.jsonl -k 3 --append",
    f"cluster {SAMPLES / 'network.csv'}",
]


def test_ordinary_runs_never_import_pandas():
    birds = pd.read_csv(PENGUINS).rename(index="bird{}".format).rename_axis("id")
    birds.to_parquet("birds.parquet")
    birds.to_parquet("parts", partition_cols=["island"])
    birds.to_csv("untidy.csv", sep=";", decimal=",", na_rep=" NA ")
    pd.DataFrame({"v": blobs(60, 8)[0].tolist()}).to_json(
        "vectors.jsonl", orient="records", lines=True
    )
    for run in RUNS:
        result = shell(f"spectral {run}", PYTHONPROFILEIMPORTTIME="1")
        assert result.status == 0 and " pyarrow" in result.err, run
        assert " pandas" not in result.err, run


def test_pandas_can_be_imported_once_the_program_has_started():
    script = "from spectral_cli import startup; startup.enable(); import pandas"
    subprocess.run([sys.executable, "-c", script], env=environment(), check=True)


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", ">i4", "f2", "f4", "f8"])
def test_conversions_agree_with_pyarrows_own(dtype):
    rng = np.random.default_rng(0)
    values, mask = rng.integers(2, size=(50, 2)).astype(dtype)[:, 0], rng.random(50) < 0.3
    expected = pa.array(values.astype(values.dtype.newbyteorder("=")), mask=mask)
    assert arrow.from_numpy(values, mask).equals(expected)
    np.testing.assert_array_equal(
        arrow.to_numpy(expected[11:]), np.where(mask, np.nan, values)[11:]
    )
    assert arrow.from_strings(["é", None, ""]).to_pylist() == ["é", None, ""]
