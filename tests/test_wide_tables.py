"""Very wide tables have readers of their own, which must agree with the usual ones."""

import numpy as np
import pandas as pd
import pytest

from spectral_cli.io import delimited, parquet, wide_text, writers
from tests.helpers import attempt, blobs, write

ROWS = ["a,1,2.5,u", "b,2,3.25,v", "c,9,8.5,u", "d,8,7.75,v", "e,1.5,2,u", "f,9.5,9,v"]
LAST_LINES = [
    "g,3,4,u",
    '"g",3,"4",""',
    '"g, h",3,4,"say ""u"""',
    '"g\nh",3,4,u',
    '5" g,3,4,u',
    "g,NA,,",
    "g, 3 ,$4,u",
    "g,three,4,u",
    "g,inf,4,u",
    "g,3,4",
    '"g,h",3,4',
    "g,3,4\nh,3,4,u,5",
    ",,,\ng,3,4,u",
    "---,---,---,---\ng,3,4,u",
    "# a note\n\ng,3,4,u",
]


def both_ways(monkeypatch, *arguments):
    usual = attempt(*arguments)
    for module in (delimited, parquet, writers):
        monkeypatch.setattr(module, "WIDE_COLUMNS", 1)
    monkeypatch.setattr(parquet, "_STRIP_COLUMNS", 2)
    return usual, attempt(*arguments)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("last", LAST_LINES)
def test_text_gives_the_same_rows_or_refusal(monkeypatch, last, line_end):
    path = write("t.csv", "\n".join(["name,x,y,kind", *ROWS, last, ""]).replace("\n", line_end))
    options = ["-k", 2, "--method", "kmeans", "--missing", "impute", "--append", "-q"]
    usual, wide = both_ways(monkeypatch, "cluster", path, *options)
    assert wide == usual
    assert usual.out or "line " in usual.err


def test_wide_text_is_read_as_one_column(monkeypatch):
    points, blocks, read = blobs(12, 10_050)[0].round(3), [], wide_text.plain_block
    pd.DataFrame(points).add_prefix("x").to_csv("t.csv", index=False)
    monkeypatch.setattr(wide_text, "plain_block", lambda *a: blocks.append(read(*a)) or blocks[-1])
    assert attempt("info", "t.csv").status == 0
    np.testing.assert_array_equal(blocks[-1].numbers, points)


@pytest.mark.parametrize("cell", [1.0, np.nan, np.inf])
def test_parquet_in_strips_gives_the_same_labels_or_refusal(monkeypatch, cell):
    table = pd.DataFrame(blobs(60, 5)[0]).add_prefix("x")
    table.iloc[7, 4] = cell
    table.assign(name=[f"row {at}" for at in range(60)]).to_parquet("t.parquet", row_group_size=25)
    usual, wide = both_ways(monkeypatch, "cluster", "t.parquet", "-k", 3, "-q")
    assert wide == usual
    assert "row 8" in (usual.err if cell == np.inf else usual.text)
