"""Which columns are clustered on, in text and in typed files."""

import datetime
import decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.helpers import PENGUINS, blobs, features_of, refusal, save, spectral, write

POINTS = blobs(60)[0].round(2)
RNG = np.random.default_rng(0)
SHUFFLED = RNG.permutation(60)


def described(name, values, first=False, *options):
    frame = pd.DataFrame(POINTS, columns=["x", "y"])
    frame.insert(0 if first else 2, name, values)
    frame.to_csv("table.csv", index=False)
    return spectral("info", "table.csv", "--format", "json", *options).json["input"]


@pytest.mark.parametrize(
    ("name", "values", "first", "reason"),
    [
        ("", SHUFFLED, True, "index"),
        ("Unnamed: 0", SHUFFLED, True, "index"),
        ("anything", np.arange(1, 61), True, "row counter"),
        ("Sample Number", np.arange(60) % 25 + 1, False, "row counter"),
        ("patient_id", SHUFFLED + 5000, False, "id"),
        ("CustomerID", SHUFFLED, False, "id"),
        ("year", SHUFFLED % 5 + 2001, False, "year"),
        ("when", pd.date_range("2020-01-01", periods=60), False, "date"),
        ("timestamp", SHUFFLED * 977 + 1_700_000_000, False, "date"),
        ("depth", np.full(60, 2.5), False, "constant"),
        ("Class", SHUFFLED % 3, False, "class label"),
    ],
)
def test_a_column_that_is_no_feature_is_listed_with_its_reason(name, values, first, reason):
    found = described(name, values, first)
    assert (found["numeric"], list(found["skipped_columns"].values())) == (["x", "y"], [reason])
    assert len(described(name, values, first, "--columns", "1-3")["numeric"]) == 3


@pytest.mark.parametrize(
    ("name", "values", "first"),
    [
        ("weight", SHUFFLED % 30 + 1990, False),
        ("easting", SHUFFLED, True),
        ("depth", np.arange(60), False),
        ("height", np.sort(RNG.normal(size=60)), True),
        ("target", RNG.normal(size=60), False),
        ("acid", SHUFFLED, False),
        ("years_employed", SHUFFLED % 30, False),
        ("time", RNG.exponential(size=60), False),
    ],
)
def test_a_feature_that_only_resembles_one_is_kept(name, values, first):
    assert name in described(name, values, first)["numeric"]


def test_a_skipped_numeric_column_is_a_warning_even_when_quiet():
    assert "year (year)" in spectral("cluster", PENGUINS, "-k", 3, "-q").err


def test_columns_are_chosen_by_name_glob_position_and_range():
    def numeric(*options):
        return spectral("info", PENGUINS, "--format", "json", *options).json["input"]["numeric"]

    bills = ["bill_length_mm", "bill_depth_mm"]
    assert numeric("--columns", "bill*") == numeric("--columns", "3-4") == bills
    assert numeric("--columns", " BILL_length_mm,4") == numeric("--ignore", "5,body*") == bills
    assert 'Did you mean "species"?' in refusal("info", PENGUINS, "--truth", "speceis")


def test_ids_keep_their_text():
    described("code", [f"{n:03}" for n in range(60)])
    lines = spectral("cluster", "table.csv", "-k", 3, "--id", "code").text.splitlines()
    assert [line.split(",")[0] for line in lines[::8]][:2] == ["code", "007"]


def test_users_text_is_printed_as_plain_text():
    name = "[bold]$x$\x1b[31m"
    described(name, np.array(["[/red]", "\x1b[2J", "$y"])[SHUFFLED % 3])
    shown = spectral("cluster", "table.csv", "-k", 3, "--truth", name).err
    assert "\x1b" not in shown and "[bold]$x$\\x1b[31m" in shown and "[/red]" in shown


def test_parquet_columns_of_every_numeric_type():
    values = [3, 1, 4, 1, 5]
    kinds = [pa.int8(), pa.uint16(), pa.int64(), pa.float32(), pa.float64()]
    columns = {str(kind): pa.array(values, kind) for kind in kinds}
    columns["half"] = pa.array(np.array(values, np.float16))
    columns["decimal"] = pa.array([decimal.Decimal(v) for v in values], pa.decimal128(9, 2))
    columns["dictionary"] = pa.array(values).dictionary_encode()
    columns["text"] = pa.array(map(str, values))
    extra = {
        "flag": [v > 2 for v in values],
        "day": [datetime.date(2020, 1, v) for v in values],
        "record": [{"a": v} for v in values],
    }
    pq.write_table(pa.table(columns | extra), "table.parquet")
    expected = np.c_[np.tile(values, (len(columns), 1)).T, extra["flag"]]
    np.testing.assert_array_equal(features_of("table.parquet"), expected)


@pytest.mark.parametrize("kind", [pa.list_(pa.float64()), pa.list_(pa.float64(), 2)])
def test_a_list_column_holds_vectors(kind):
    pq.write_table(pa.table({"embedding": pa.array(POINTS.tolist(), kind)}), "table.parquet")
    np.testing.assert_array_equal(features_of("table.parquet", "--columns", "embedding"), POINTS)


def test_a_list_of_another_length_is_an_error_with_its_row():
    pq.write_table(pa.table({"v": [*POINTS.tolist() * 6, [1.0]]}), "table.parquet")
    assert 'row 361, column "v"' in refusal("cluster", "table.parquet")


def test_a_pandas_index_is_the_id_and_survives_append():
    frame = pd.DataFrame(POINTS, pd.Index(SHUFFLED * 3, name="tag"), ["x", "y"])
    frame.to_parquet("table.parquet")
    assert spectral("cluster", "table.parquet", "-k", 3).table["tag"].tolist() == list(frame.index)
    spectral("cluster", "table.parquet", "-k", 3, "--append", "-o", "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet").drop(columns="cluster"), frame)


@pytest.mark.parametrize("layout", [np.asfortranarray, lambda points: points.astype(">f8")])
def test_npy_in_any_order_of_bytes(layout):
    np.testing.assert_array_equal(features_of(save(layout(POINTS))), POINTS)


def test_typed_files_that_are_no_tables_are_refused():
    whole = Path(save(POINTS, "whole.parquet")).read_bytes()
    assert "damaged or cut" in refusal("cluster", write("cut.parquet", whole[:-20]))
    assert "shape (2, 2, 2)" in refusal("cluster", save(np.ones((2, 2, 2))))
    assert "objects" in refusal("cluster", save(np.array([{}, {}])))
    assert "row 2" in refusal("cluster", save(np.array([[1, 2], [np.inf, 3], [4, 5]])))
