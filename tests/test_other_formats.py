"""Vectors written as text, JSON Lines and workbooks."""

import datetime
import gzip
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from spectral_cli.io import cutting, source
from tests.helpers import PROGRAM, blobs, environment, features_of, refusal, spectral, write

POINTS = blobs(60, 12)[0].round(3)
SPELLINGS = {
    "list": lambda row: str(row.tolist()),
    "json": lambda row: json.dumps(row.tolist(), separators=(",", ":")),
    "numpy, over several lines": str,
    "numpy's scalars": lambda row: "[{}]".format(", ".join(f"np.float64({v})" for v in row)),
    "postgres": lambda row: "{" + ",".join(map(str, row)) + "}",
}


def with_vectors(spell=SPELLINGS["list"]):
    ids = [f"r{at}" for at in range(60)]
    return pd.DataFrame({"id": ids, "v": map(spell, POINTS), "stars": np.arange(60) % 5 + 0.5})


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(("mark", "header"), [(",", True), ("\t", True), ("\t", False)])
def test_bracketed_text_is_a_vector(spelling, mark, header):
    with_vectors(SPELLINGS[spelling]).to_csv("t.csv", sep=mark, header=header, index=False)
    np.testing.assert_array_equal(features_of("t.csv"), POINTS)


def test_a_vector_on_each_line_and_bins_that_are_none():
    path = write("t.txt", "".join(f"{row}\n" for row in POINTS.tolist()))
    np.testing.assert_array_equal(features_of(path), POINTS)
    frame = pd.DataFrame(POINTS[:, :2], columns=["x", "y"])
    frame.assign(band=pd.cut(frame["x"], 3)).to_csv("t.csv", index=False)
    np.testing.assert_array_equal(features_of("t.csv"), POINTS[:, :2])


@pytest.mark.parametrize(
    ("cell", "problem"),
    [
        ("[1.5, 2.5]", "a list of 2 numbers where others have 12"),
        ("[1.5 ... 2.5]", "cut short"),
        ("[1.5, 2.5", "not a list of numbers"),
        (str([1.5] * 11 + ["x"]), "not a finite number"),
    ],
)
def test_a_bad_vector_is_an_error_with_its_line(cell, problem):
    frame = with_vectors()
    frame.loc[[0, 1, 7], "v"] = None, "[]", cell
    frame.to_csv("t.csv", index=False)
    message = refusal("cluster", "t.csv")
    assert 't.csv, line 9, column "v"' in message and problem in message


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def save_as(name, frame):
    if name.endswith(".jsonl"):
        write(name, as_lines(frame.assign(v=frame["v"].map(json.loads)).to_dict("records")))
    else:
        (frame.to_excel if name.endswith(".xlsx") else frame.to_csv)(name, index=False)
    return name


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.xlsx"])
def test_each_format_trains_predicts_and_appends(name):
    frame = with_vectors()
    fitted = spectral("cluster", save_as(name, frame), "-k", 3, "--save-model", "m.npz").table
    assert len(set(zip(fitted["cluster"], blobs(60, 12)[1], strict=True))) == 3
    frame.assign(v=POINTS.tolist()).to_parquet("t.parquet")
    for new in (name, "t.parquet"):
        assert spectral("predict", "m.npz", new).table[["id", "cluster"]].equals(fitted)
    expected = frame.assign(cluster=fitted["cluster"])
    pd.testing.assert_frame_equal(spectral("cluster", name, "-k", 3, "--append").table, expected)
    back = spectral("predict", "m.npz", name, "--append").table
    pd.testing.assert_frame_equal(back.drop(columns="far"), expected)
    spectral("cluster", name, "-k", 3, "--columns", "v,stars", "--append", "-o", "out.parquet")
    assert pd.read_parquet("out.parquet")["stars"].equals(frame["stars"])


def test_json_keys_may_appear_late_and_change_from_whole_numbers(monkeypatch):
    for module in (source, cutting):
        monkeypatch.setattr(module, "CHUNK_BYTES", 512)
    numbers = np.r_[POINTS[:30, :2].round(), POINTS[30:, :2]]
    records = [
        {"day": "2024-01-02", "x": x if x % 1 else int(x), "inner": {"y": y}, "tags": ["é"]}
        | ({"late": "here"} if at > 50 else {})
        for at, (x, y) in enumerate(numbers.tolist())
    ]
    text = "\ufeff" + as_lines(records).replace("\n", "\r\n\r\n")
    for path in (write("t.jsonl", text), write("t.gz", gzip.compress(text.encode()))):
        np.testing.assert_array_equal(features_of(path, "--columns", "x,inner.y"), numbers)
    spectral("cluster", "t.jsonl", "-k", 1, "--append", "-o", "out.jsonl")
    back = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert back == [{"late": None, "cluster": 0} | record for record in records]


@pytest.mark.parametrize(
    "line",
    [b'{"x": 1, "y":', b"[1, 2]", b'{"x": "a"}', b'{"x": 1, "x": 2}', b'{"z": "\xff"}', b"7"],
)
def test_a_bad_line_of_json_is_named(line):
    good = b'{"x": 1.5, "y": 2.5}\n'
    message = refusal("cluster", write("t.jsonl", good + b"\n" + good + line + b"\n" + good))
    assert message.startswith("Error: t.jsonl, line 4: ") and message.count("\n") == 1


def test_pythons_nan_is_missing_and_a_comment_is_no_table():
    text = as_lines({"x": x, "y": y} for x, y in [(np.nan, 1), *POINTS[:, :2].tolist()])
    labels = spectral("cluster", write("t.jsonl", text), "-k", 2).labels
    assert np.flatnonzero(labels < 0).tolist() == [0]
    infinite = write("t.jsonl", text.replace("NaN", "-Infinity"))
    assert "is not a finite number" in refusal("cluster", infinite)
    assert "t.jsonl, line 1: " in refusal("cluster", write("t.jsonl", "# by hand\n" + text))


def test_predict_answers_json_lines_as_they_arrive():
    records = [{"x": x, "y": y} for x, y in blobs()[0].tolist()]
    spectral("cluster", write("t.jsonl", as_lines(records)), "-k", 3, "--save-model", "m.npz")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*PROGRAM, "predict", "m.npz", "-"], env=environment(), **pipes) as child:
        child.stdin.write(b'{"x": 0, "y": 0}\n')
        assert child.stdout.readline() == b"row,cluster,far\n"
        assert child.stdout.readline().endswith(b",false\n")
        child.stdin.write(b'{"y": 300.5, "x": 0, "note": "a"}\n')
        assert child.stdout.readline().endswith(b",true\n")


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


def test_a_sheet_is_found_and_read_below_its_titles():
    day = datetime.datetime(2024, 1, 2)
    rows = [[None, x, y, day, 'a, "b"\nc' if x > 0 else None] for x, y in POINTS[:, :2].tolist()]
    table = [[None, "Field notes, spring"], [], [None, "x", "y", "day", "note"], *rows]
    path = workbook(About=[["Made by hand"], ["in May"]], Birds=table)
    np.testing.assert_array_equal(features_of(path), POINTS[:, :2])
    back = spectral("cluster", path, "-k", 2, "--append").table
    assert list(back) == ["x", "y", "day", "note", "cluster"] and back["day"][0] == "2024-01-02"
    assert set(back["note"].dropna()) == {'a, "b"\nc'}
    workbook(Birds=table, Fish=[["a", "b"], *POINTS[:, 2:4].tolist(), ["oops", 1]])
    assert '"Birds", "Fish". Name one with --sheet' in refusal("cluster", path)
    assert 'line 62, column "a"' in refusal("cluster", path, "--sheet", "fish")
    assert 'no sheet "Cats"' in refusal("cluster", path, "--sheet", "Cats")
    assert "workbook" in refusal("cluster", write("t.csv", "a\n1\n"), "--sheet", "a", status=2)


def test_files_that_cannot_be_read_get_one_line(monkeypatch):
    whole = Path(workbook(Data=POINTS.tolist())).read_bytes()
    middle = whole.index(b"worksheets/sheet2.xml") + 200
    for content, cause in (
        (whole[: len(whole) // 2], "damaged"),
        (whole[:middle] + bytes(50) + whole[middle + 50 :], "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "Save it as .xlsx"),
        (b'[{"x": 1}, {"x": 2}]', "an object on each line"),
        (b"id,v\na,[1.5, 2.5, 3]\nb,[3.5, 4.5, 1]\nc,[1.5, 0.5, 2]\n", "quotes"),
    ):
        message = refusal("cluster", write("t.xlsx", content))
        assert cause in message and message.count("\n") == 1
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert "spectral-cli[excel]" in refusal("cluster", write("t.xlsx", whole))
