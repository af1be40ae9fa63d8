"""A text table, however it was saved, gives the same numbers or a message that names the cause."""

import bz2
import csv
import gzip
import io

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spectral_cli.io import cutting, source
from spectral_cli.io.blocks import MOST_COLUMNS
from tests.helpers import attempt, features_of, refusal, report, shell, spectral, write

NUMBERS = np.random.default_rng(0).normal(5, 40, (12, 3)).round(2)
ROWS = [[f"{value:.2f}" for value in row] for row in NUMBERS]
NAMES = ["length", "width", "mass"]


def table(rows=ROWS, names=NAMES, mark=",", end="\n"):
    return "".join(mark.join(row) + end for row in [names, *rows] if row)


PLAIN = table()
INDEXED = [[str(at), *row] for at, row in enumerate(ROWS)]
LAYOUTS = {
    "semicolons and decimal commas": table(mark=";").replace(".", ","),
    "quoted decimal commas": table([[f'"{c}"' for c in row] for row in ROWS]).replace(".", ","),
    "tabs": table(mark="\t"),
    "bars": table(mark=" | "),
    "markdown": "".join(f"| {' | '.join(r)} |\n" for r in [NAMES, ["---"] * 3, *ROWS]),
    "aligned": table([[cell.rjust(9) for cell in row] for row in ROWS], mark=" "),
    "no header": table(names=None),
    "pandas' default names": table(names=["0", "1", "2"]),
    "pandas' index": table(INDEXED, ["", *NAMES]),
    "R's row names": table([[f'"s{r[0]}"', *r[1:]] for r in INDEXED], mark=" "),
    "savetxt": "# length width mass\n" + table(names=None, mark=" "),
    "title": "Field notes, spring\n\n" + PLAIN,
    "padded title": "Field notes,,\n,,\n" + PLAIN + ",,\n,,\n",
    "comments": f"# by hand\n{table(ROWS[:5])}# a pause, then more\n\n{table(ROWS[5:], None)}",
    "excel's hint": "sep=;\n" + table(mark=";"),
    "trailing separators": table(end=",\n"),
    "crlf": table(end="\r\n"),
    "cr": table(end="\r"),
    "no last line end": PLAIN.rstrip(),
    "bom": "\ufeff" + PLAIN,
    "gzip": gzip.compress(PLAIN.encode()),
    "bzip2": bz2.compress(PLAIN.encode()),
    "zstd": pa.compress(PLAIN.encode(), "zstd", asbytes=True),
    "gzip padded with zeros": gzip.compress(PLAIN.encode()) + bytes(512),
    "pzstd": b"\x50\x2a\x4d\x18\4\0\0\0size" + pa.compress(PLAIN.encode(), "zstd", asbytes=True),
    "a row made a comment": table([*ROWS[:5], ["# 1.5", "2.5", "3.5"], *ROWS[5:]]),
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_plain_numbers(layout):
    np.testing.assert_array_equal(features_of(write("table.csv", LAYOUTS[layout])), NUMBERS)


@pytest.mark.parametrize("layout", ["gzip", "zstd", "title"])
def test_stdin_is_read_like_a_file(layout):
    expected = spectral("cluster", write("table.csv", LAYOUTS[layout]), "-k", 2).out
    assert shell("cat table.csv | spectral cluster - -k 2").out == expected


@given(
    seed=st.integers(0, 999),
    shape=st.tuples(st.integers(5, 30), st.integers(2, 4)),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", "|,", " ."]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    above=st.sampled_from(["", "\n", "# note\n", "A title\n", "A title\n\n"]),
    pad=st.sampled_from(["", " "]),
    header=st.booleans(),
)
@settings(max_examples=80)
def test_a_layout_is_read_right_or_refused(seed, shape, marks, end, above, pad, header):
    numbers = np.random.default_rng(seed).normal(0, 30, shape).round(2)
    rows = [[f"{pad}{value:.2f}{pad}".replace(".", marks[1]) for value in row] for row in numbers]
    names = [f"v{at}" for at in range(shape[1])] if header else None
    path = write("table.csv", above.replace("\n", end) + table(rows, names, marks[0], end))
    result = attempt("info", path)
    if result.status:
        assert "title" in above and (not header or marks[0] == " "), result.err
    else:
        np.testing.assert_array_equal(features_of(path), numbers)


@given(st.text('ab1 2.,;\t"\n\r#-\0é', max_size=60))
@settings(max_examples=200)
def test_no_text_gives_a_traceback(text):
    result = attempt("cluster", write("table.csv", text), "-k", 1, "-q")
    assert result.status == 0 or result.err.splitlines()[-1].startswith(("Error", "Mend", "Fill"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_have_to_be_named(encoding):
    path = write("table.csv", table(names=["größe", "b", "c"]).encode(encoding))
    assert "--encoding" in refusal("info", path)
    np.testing.assert_array_equal(features_of(path, "--encoding", encoding), NUMBERS)


def test_ambiguous_files_name_the_flag_that_settles_them():
    counts = write("counts.csv", "0,1,2\n5,3,9\n4,8,1\n7,2,2\n")
    assert "--header or --no-header" in refusal("info", counts)
    assert len(features_of(counts, "--header")) + 1 == len(features_of(counts, "--no-header"))
    grouped = write("grouped.csv", "a;b\n1.234;5\n2.500;7\n3.125;4\n")
    assert "--decimal" in refusal("info", grouped)
    assert features_of(grouped, "--decimal", ",")[0, 0] == 1234


def test_the_report_says_how_the_file_was_read():
    path = write("table.csv", "Notes\n\n" + LAYOUTS["semicolons and decimal commas"])
    how = report("info", path)["input"]["how_read"]
    assert how == "semicolon-separated, decimal comma, header, table starts on line 3"


@pytest.fixture
def small_chunks(monkeypatch):
    for module in (source, cutting):
        monkeypatch.setattr(module, "CHUNK_BYTES", 4096)


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("cell", ["about 40", "inf", "-inf", "12%"])
@pytest.mark.parametrize("line", [2, 2901])
def test_a_word_in_a_numeric_column_is_an_error_with_its_place(cell, line):
    rows = [list(row) for row in ROWS * 250]
    rows[line - 2][2] = cell
    message = refusal("cluster", write("table.csv", table(rows)))
    assert f'table.csv, line {line}, column "mass": "{cell}"' in message
    assert "--ignore mass" in message


@pytest.mark.usefixtures("small_chunks")
def test_a_ragged_row_is_an_error_with_its_line():
    assert "line 2402: 2 cells" in refusal(
        "cluster", write("t.csv", table([*ROWS * 200, ["1", "2"]]))
    )


@pytest.mark.parametrize("cell", ["", "NA", "NaN", "n/a", "?", "#DIV/0!", "#N/A", " null "])
def test_a_row_with_a_missing_cell_stays_as_minus_one(cell):
    rows = [*ROWS[:4], [cell, "1.5", "2.5"], *ROWS[4:]]
    result = spectral("cluster", write("table.csv", table(rows)), "-k", 2, "-q")
    assert np.flatnonzero(result.labels < 0).tolist() == [4]
    assert "1 row with missing values" in result.err
    assert spectral("cluster", "table.csv", "-k", 2, "--ignore", "length").labels.min() == 0
    assert features_of("table.csv", "--missing", "impute")[4, 0] == np.median(NUMBERS[:, 0])
    assert '"length" 1' in refusal("cluster", "table.csv", "--missing", "error")


def test_losing_over_a_tenth_of_the_rows_is_an_error():
    message = refusal("cluster", write("table.csv", table([*ROWS, *[["1.5", "", "2"]] * 2])))
    assert '"width" 2' in message and "--missing" in message


@pytest.mark.usefixtures("small_chunks")
def test_append_gives_each_cell_back_as_it_was():
    notes = ["a, b", 'say "x"', "two\nlines", " padded ", "007", "=1+1", "ünï"]
    rows = [[notes[n % 7], f"{n % 2 * 90 + n / 1e3:.4f}", f"+{n % 9}.50", "x"] for n in range(700)]
    text = io.StringIO()
    csv.writer(text).writerows([["note", "a", "b", "cluster"], *rows])
    result = spectral("cluster", write("table.csv", text.getvalue()), "-k", 2, "--append")
    header, *back = csv.reader(io.StringIO(result.text))
    assert header == ["note", "a", "b", "cluster", "cluster_2"]
    assert back == [[*row, str(n % 2)] for n, row in enumerate(rows)]


def test_append_keeps_the_separator_and_the_decimal_mark():
    text = LAYOUTS["semicolons and decimal commas"]
    lines = spectral("cluster", write("table.csv", text), "-k", 2, "--append").text.splitlines()
    assert [line.rpartition(";")[0] for line in lines] == text.splitlines()


@given(st.text('a,"\n', max_size=40), st.integers(0, 40))
@settings(max_examples=500)
def test_text_is_cut_where_the_csv_module_ends_a_row(text, tail):
    lines = (text + "x").splitlines(keepends=True)
    reader = csv.reader(lines)
    ends = [0, *(reader.line_num for _ in reader)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cutting, "_TAIL_BYTES", tail)
        assert cutting.last_row_end(text.encode(), ",") == len("".join(lines[: ends[-2]]))


@pytest.mark.usefixtures("small_chunks")
def test_an_inch_mark_is_a_plain_character():
    notes = ['5" disk', *['"a\n1;2\nb"'] * 599]
    rows = [[note, f"{n % 7},655", f"{n},5"] for n, note in enumerate(notes)]
    path = write("table.csv", table(rows, mark=";"))
    expected = [[float(f"{n % 7}.655"), n + 0.5] for n in range(600)]
    assert features_of(path, "--columns", "2,3").tolist() == expected
    unclosed = table([*ROWS[:5], ["1", "2", '"3'], *ROWS[5:]])
    assert "line 7: a quote is never closed" in refusal("info", write("table.csv", unclosed))


@pytest.mark.parametrize("above", ["", "name;city;x\n", "Notes, spring\nname;city;x\n"])
def test_one_column_of_decimal_commas_is_not_split(above):
    rows = [[f"p{n}", f"c{n}", row[0].replace(".", ",")] for n, row in enumerate(ROWS)]
    path = write("table.csv", above + table(rows, None, ";"))
    spectral("affinity", path, "--scale", "none", "-o", "read.npz")
    np.testing.assert_allclose(np.diff(np.load("read.npz")["features"].T), np.diff(NUMBERS.T[:1]))


@pytest.mark.parametrize("more", ["", " again"])
def test_a_column_of_sentences_is_not_split_at_its_spaces(more):
    notes = [f"why is parcel {n % 6} late{more * (n % 6)}" for n in range(24)]
    path = write("notes.csv", "\n".join(["note", *notes]))
    result = spectral(
        "cluster", path, "-k", 1, "--input-kind", "table", "--categorical", 1, "--append"
    )
    assert list(result.table["note"]) == notes


@pytest.mark.parametrize("cell", ["1,655", "1.655", "3,8"])
def test_a_mark_that_first_appears_far_down_is_not_guessed(cell):
    rows = [[str(n % 97), str(n % 13)] for n in range(400)]
    path = write("table.csv", table([*rows, ["5", cell]], NAMES[:2], ";"))
    message = refusal("info", path)
    assert "line 402" in message and "--decimal" in message


@pytest.mark.parametrize("hashed", [[0], [3, 4], range(12)])
@pytest.mark.parametrize("spelling", ["# {}", "##{}", "#{}"])
def test_an_id_may_start_like_a_comment(hashed, spelling):
    ids = [spelling.format(n) if n in hashed else f"r{n}" for n in range(12)]
    rows = [[name, *row] for name, row in zip(ids, ROWS, strict=True)]
    text = table(
        [*rows[:6], ["# this", " that", " more", " and the rest"], *rows[6:]], ["id", *NAMES]
    )
    assert list(spectral("cluster", write("table.csv", text), "-k", 2).table["id"]) == ids
    if len(hashed) < 12:
        np.testing.assert_array_equal(features_of(write("t.csv", table(rows, None))), NUMBERS)


@pytest.mark.usefixtures("small_chunks")
def test_an_empty_row_keeps_its_place_unless_ids_name_the_rows():
    empty = [0, 7, *range(200, 1700)]
    rows = [[""] * 3 if n in empty else ROWS[n % 12] for n in range(2000)]
    text = ",,\n" + table(rows[:50]) + "\n" + table(rows[50:], None) + ",,\n" * 2000
    fitted = spectral("cluster", write("t.csv", text), "-k", 2, "--save-model", "m.npz").labels
    assert len(fitted) == 2000 and np.flatnonzero(fitted < 0).tolist() == empty
    for path in ("t.csv", write("t.gz", gzip.compress(text.encode()))):
        np.testing.assert_array_equal(spectral("predict", "m.npz", path, "--append").labels, fitted)
    named = [[f"r{n}" * any(row), *row] for n, row in enumerate(rows)]
    path = write("t.csv", table(named, ["id", *NAMES]))
    assert len(spectral("cluster", path, "-k", 2).labels) == 2000 - len(empty)


def test_endless_lines_and_columns_are_refused():
    line = b"7" * (source.MOST_LINE_BYTES + 2 * source.CHUNK_BYTES)
    for content in (line, PLAIN.encode() * 9 + line, gzip.compress(bytes(1 << 20)) * 4096):
        assert "a line of over 32 MB" in refusal("info", write("table.csv", content))
    np.save("wide.npy", np.zeros((1, MOST_COLUMNS + 1), bool))
    for path in ("wide.npy", write("table.csv", "1," * MOST_COLUMNS + "1\n")):
        assert "over 1,000,000 columns" in refusal("info", path)
