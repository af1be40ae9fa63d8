"""Parquet, and tables in several files, as other tools write them."""

import datetime
import gzip
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spectral_cli.io import source
from spectral_cli.io.folders import expand
from spectral_cli.resources import budget
from tests.helpers import blobs, features_of, refusal, spectral, write

POINTS = blobs(48)[0].round(3)
FRAME = pd.DataFrame(POINTS, columns=["x", "y"])


@pytest.fixture(autouse=True)
def folder(scratch_folder):
    os.mkdir("parts")


def appended(path, output="out.parquet"):
    spectral("cluster", path, "-k", 3, "--append", "-o", output)
    return pd.read_parquet(output).drop(columns="cluster")


@pytest.mark.parametrize(
    ("name", "as_text"),
    [("part.{}.parquet", False), ("{}_0", False), ("day{}/a.CSV", True), ("{}.part", True)],
)
def test_parts_come_in_the_order_of_their_numbers(name, as_text):
    for at in range(12):
        (path := Path("parts", name.format(at))).parent.mkdir(exist_ok=True)
        part = FRAME[4 * at :][:4]
        (part.to_csv if as_text else part.to_parquet)(path, index=False)
    write("parts/README", "x,y\n1,2\n"), write("parts/_SUCCESS", "")
    np.testing.assert_array_equal(features_of("parts"), POINTS)


def test_backups_and_empty_parts_add_no_rows():
    text = FRAME.to_csv(index=False)
    for name, content in {"0.csv": "x,y\n", "1.csv": "\n", "2.csv": "", "a.csv": text}.items():
        write(f"parts/{name}", content), write(f"parts/{name}.bak", text)
    np.testing.assert_array_equal(features_of("parts"), POINTS)
    write("parts/a.csv.gz", gzip.compress(text.encode()))
    assert "a.csv.gz may hold the same rows" in refusal("cluster", "parts")
    pd.DataFrame().to_parquet("parts/0.parquet")
    assert "no rows" in refusal("cluster", "parts")
    FRAME[:9].to_parquet("parts/1.parquet")
    np.testing.assert_array_equal(features_of("parts"), POINTS[:9])


@pytest.mark.parametrize("given", ["parts", "parts/site=n", "."])
def test_a_delta_table_is_refused(given):
    os.mkdir("parts/_delta_log"), os.mkdir("parts/site=n")
    FRAME.to_parquet("parts/site=n/0.parquet")
    assert "Delta" in refusal("cluster", given)


def test_a_10x_folder_stands_for_its_three_files():
    names = [f"parts/GSM1_{name}" for name in ("matrix.mtx.gz", "barcodes.tsv.gz", "genes.tsv")]
    write(names[0], "1"), write(names[2], "1")
    assert "no GSM1_barcodes.tsv" in refusal("cluster", "parts")
    write(names[1], "1")
    assert expand(["parts"]) == names


def test_partition_columns_come_back_and_can_be_named():
    frame = FRAME.assign(site=np.repeat(["a/b", "c d", None], 16), code="007", year=2020)
    pq.write_to_dataset(pa.table(frame), "parts", ["site", "code", "year"])
    back = appended("parts").sort_values(["x", "y"], ignore_index=True)
    expected = frame.sort_values(["x", "y"], ignore_index=True)
    pd.testing.assert_frame_equal(back.fillna("-"), expected.fillna("-"), check_dtype=False)
    read = features_of("parts", "--columns", "y,year,x")
    assert sorted(read.tolist()) == sorted(frame[["y", "year", "x"]].to_numpy().tolist())


def test_parts_of_unlike_types_and_order_keep_every_value():
    first = FRAME[:24].astype({"x": "f4"}).assign(y=pd.array(range(24), "Int8"), note=None, n=1)
    second = FRAME[24:].assign(note=pd.Categorical(["a"] * 24), n=True)
    first.to_parquet("parts/0.parquet"), second.iloc[:, ::-1].to_parquet("parts/1.parquet")
    back, numbers = appended("parts"), np.r_[first[["x", "y"]].to_numpy(float), POINTS[24:]]
    np.testing.assert_array_equal(back[["x", "y"]].to_numpy(float), numbers)
    np.testing.assert_array_equal(features_of("parts", "--columns", "x,y"), numbers)
    assert list(back["n"][23:25]) == ["1", "true"] and list(back["note"][24:]) == ["a"] * 24


def test_arrays_and_mixed_formats_are_not_narrowed():
    np.save("a.npy", POINTS[:24].astype("f4")), np.save("b.npy", POINTS[24:])
    spectral("cluster", "a.npy", "b.npy", "-k", 3, "--append", "-o", "out.parquet")
    np.testing.assert_array_equal(pd.read_parquet("out.parquet").iloc[24:, :2], POINTS[24:])
    FRAME[:24].to_parquet("a.parquet"), FRAME[24:].to_csv("b.csv", index=False)
    table = spectral("cluster", "a.parquet", "b.csv", "-k", 3, "--append").table
    pd.testing.assert_frame_equal(table[["x", "y"]], FRAME)


def test_compressed_parts_share_one_allowance_of_memory(monkeypatch):
    monkeypatch.setattr(source, "_copies", source._Copies())
    budget.memory = 182 << 20  # allows copies 1 MB
    texts = [b"%d,1\n" % at * 50_000 for at in range(20)]
    sources = [source.Stream(write("a.gz", gzip.compress(t)), None).source() for t in texts]
    assert 0 < sum(one.size for one in sources if isinstance(one.spool, bytes)) <= 1 << 20
    assert [one.read(0, one.size) for one in sources] == texts


VECTORS = {
    "tensor": lambda: pa.FixedShapeTensorArray.from_numpy_ndarray(POINTS),
    "large list": lambda: pa.array(POINTS.tolist(), pa.large_list(pa.float64())),
    "list view": lambda: pa.array(POINTS.tolist(), pa.list_view(pa.float64())),
    "text": lambda: pa.array(map(str, POINTS.tolist())),
    "text view": lambda: pa.array(map(str, POINTS.tolist()), pa.string_view()),
}


def write_parquet(columns, name="t.parquet", **options):
    try:
        pq.write_table(pa.table(columns), name, **options)
    except pa.ArrowNotImplementedError:
        pytest.skip("this pyarrow cannot write the type")
    return name


@pytest.mark.parametrize("kind", VECTORS)
def test_every_kind_of_vector_is_read(kind):
    np.testing.assert_array_equal(features_of(write_parquet({"v": VECTORS[kind]()})), POINTS)


@pytest.mark.parametrize("absent", [None, []])
def test_vectors_are_found_below_any_number_of_rows_without_one(absent):
    write_parquet({"v": [absent] * 5, "n": [1, 5, 2, 4, 3]}, "parts/0.parquet")
    write_parquet({"v": [absent] * 700 + POINTS.tolist(), "n": [1.5] * 748}, "parts/1.parquet")
    np.testing.assert_array_equal(features_of("parts", "--missing", "impute")[705:], POINTS)
    odd = write_parquet({"v": [[1.0], *POINTS.tolist()]})
    assert 'row 1, column "v": a list of 1 number where others have 2' in refusal("cluster", odd)


@pytest.mark.parametrize("kind", [pa.string_view(), pa.large_binary(), pa.binary_view()])
def test_ids_of_any_text_type(kind):
    ids = [f"r{at}" for at in range(48)]
    path = write_parquet({"id": pa.array(ids, kind), **FRAME})
    for options in ([], ["--append"]):
        assert list(spectral("cluster", path, "-k", 3, *options).table["id"]) == ids


def test_float_ids_and_a_range_index_keep_their_values():
    FRAME.assign(id=12345678900.0 + np.arange(48)).to_parquet("t.parquet")
    for options in (["--id", "id"], ["--append", "--columns", "x,y"]):
        assert "12345678947," in spectral("cluster", "t.parquet", "-k", 3, *options).text
    frame = FRAME.set_axis(pd.RangeIndex(1001, 1097, 2, name="customer"))
    frame[:24].to_parquet("parts/0.parquet"), frame[24:].to_parquet("parts/1.parquet")
    assert list(spectral("cluster", "parts", "-k", 3).table["customer"]) == list(frame.index)
    pd.testing.assert_frame_equal(appended("parts"), frame, check_index_type=False)
    pd.testing.assert_frame_equal(appended("parts/1.parquet"), frame[24:], check_index_type=False)


@pytest.mark.parametrize(
    "moment",
    [pa.scalar(datetime.datetime(9999, 12, 31)), pa.scalar(10**18 + 1, pa.timestamp("ns"))],
)
def test_int96_keeps_far_dates_and_nanoseconds(moment):
    columns = {"until": pa.repeat(moment, 48), **FRAME}
    write_parquet(columns, use_deprecated_int96_timestamps=True)
    spectral("cluster", "t.parquet", "-k", 3, "--append", "-o", "t.parquet")
    assert pq.read_table("t.parquet")["until"][47] == moment


def test_durations_and_times_count_in_days():
    spans = [datetime.timedelta(hours=6 * n) for n in range(4)]
    path = write_parquet({"span": spans, "at": [datetime.time(6 * n) for n in range(4)]})
    assert features_of(path, "--columns", "span,at").tolist() == [[n / 4] * 2 for n in range(4)]


def test_a_page_that_fails_its_checksum_is_refused():
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    data = Path(write_parquet(dict(FRAME), write_page_checksum=True, **plain)).read_bytes()
    write("t.parquet", data.replace(POINTS[5, 0].tobytes(), np.float64(7.5).tobytes()))
    assert "damaged" in refusal("cluster", "t.parquet")
