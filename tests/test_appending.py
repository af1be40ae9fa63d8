"""No run loses or changes what a user's files hold."""

import csv
import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from spectral_cli.io import writers
from spectral_cli.io.scan import Scan
from tests.helpers import IRIS, attempt, blobs, refusal, save, shell, spectral, write

CHANGES = {
    "grows": lambda path: path.write_bytes(path.read_bytes() + b"1.5,2.5\n"),
    "shrinks": lambda path: os.truncate(path, path.stat().st_size // 2),
    "is replaced": lambda path: os.replace(save(blobs()[0][::-1], f"new{path.suffix}"), path),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("moment", ["between passes", "after the last row"])
@pytest.mark.parametrize("in_place", [False, True])
def test_an_input_that_changes_is_an_error_and_every_file_stays(
    change, name, moment, in_place, monkeypatch
):
    path, changed = Path(save(blobs()[0], name)), []
    owner, step = (Scan, "forget") if moment == "between passes" else (os, "fchmod")
    original = getattr(owner, step)

    def meddle(*arguments):
        CHANGES[change](path)
        changed.append(path.read_bytes())
        return original(*arguments)

    monkeypatch.setattr(owner, step, meddle)
    write("out.csv", "old")
    output = ["--append", "-o", name] if in_place else ["-o", "out.csv"]
    result = attempt("cluster", name, "-k", 3, "-q", *output)
    assert result.status == 1 and f"{name} changed while" in result.err
    assert [path.read_bytes()] == changed and Path("out.csv").read_text() == "old"


@pytest.mark.parametrize(("bom", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_in_place_adds_a_column_and_changes_no_other_byte(bom, end):
    notes = ['"a\rb"', '"c\nd"', '"say ""x"""', '"e;f"', "", "g,h"]
    lines = [bom + "x;note"] + [f"{n % 2 * 90},{n:02};{notes[n % 6]}" for n in range(30)]
    write("t.csv", end.join(lines) + end)
    owner = (123, 456) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown("t.csv", *owner), os.chmod("t.csv", 0o640)
    spectral("cluster", "t.csv", "-k", 2, "--columns", "x", "--append", "-o", "t.csv")
    added = ["cluster", *"01" * 15]
    expected = "".join(f"{line};{cell}{end}" for line, cell in zip(lines, added, strict=True))
    status = os.stat("t.csv")
    assert Path("t.csv").read_bytes() == expected.encode()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (*owner, 0o640)


def test_in_place_is_refused_where_something_would_be_lost(monkeypatch):
    lines = IRIS.read_text().splitlines(keepends=True)
    in_place = ["cluster", "t.csv", "-k", 3, "--append", "-o", "t.csv"]
    write("t.csv", "".join([*lines[:9], "# a pause\n", *lines[9:]]))
    assert "could not keep its comments" in refusal(*in_place)
    write("t.csv", '{"x": 1.5}\n{"x": 2.5}\n{"x": 9}\n')
    assert "could not keep its format" in refusal(*in_place)
    save(blobs()[0][:9].T.repeat(3, axis=0), "t.parquet")
    turned = ["t.parquet", "--transpose", "--append", "-o", "t.parquet"]
    assert "could not keep its format" in refusal("cluster", *turned)
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    write("t.csv", "".join(lines))
    assert "could not keep its owner" in refusal(*in_place)


def test_an_empty_cell_between_spaces_keeps_its_place():
    writers.write_table("t.txt", [pa.table({"a": ["", "b c"], "d": [1, None]})], " ")
    assert Path("t.txt").read_text() == 'a d\n"" 1\n"b c" ""\n'


def test_an_open_file_that_is_named_as_a_device_is_added_to():
    for name in ("job.log", "labels.csv"):
        write(name, "earlier\n")
    os.symlink("/dev/fd/1", "link")
    run = f"spectral cluster {IRIS} -k 3 -q --report /dev/stderr -o link 2>>job.log >>labels.csv"
    assert shell(run).status == 0
    assert Path("job.log").read_text().startswith("earlier\n{")
    assert Path("labels.csv").read_text() == "earlier\n" + spectral("cluster", IRIS, "-k", 3).text


def test_a_very_wide_table_is_appended_to_in_little_memory():
    points = blobs(20, 12_000)[0].round(3)
    run = f"spectral cluster {save(points, 't.csv')} -k 3 -q --append"
    result = shell(f"ulimit -v 2000000; {run}")
    assert result.status == 0, result.err
    rows = list(csv.reader(result.text.splitlines()))[1:]
    np.testing.assert_array_equal(np.array(rows, float)[:, :-1], points)
