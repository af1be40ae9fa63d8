"""Released stage and model files keep opening; damaged, foreign and newer ones are refused."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spectral_cli.formats.envelope import FORMAT_VERSION
from tests.helpers import DATA, attempt, refusal, spectral, write
from tests.make_fixtures import use

FIXTURES = sorted(DATA.glob("v*/*.npz"))
EMBEDDING = DATA / "v1/neighbours.embed.npz"


def test_every_format_version_has_fixtures():
    assert {path.parent.name for path in FIXTURES} == {f"v{n + 1}" for n in range(FORMAT_VERSION)}


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_file_gives_the_same_result(path):
    """A model's output is promised to the byte. A stage file's labels may follow a newer method,
    but these clusters are too plain to allow that."""
    assert spectral(*use(path)).out == path.with_suffix(".csv").read_bytes()
    assert spectral("info", path, "--format", "json").json["input"]["rows"] >= 18


@pytest.mark.parametrize("path", sorted(DATA.glob("v*/*.embed.npz")), ids=str)
def test_a_released_embedding_keeps_its_spectrum_and_gives_any_k(path):
    found = spectral("estimate-k", path, "--format", "json").json
    if path != DATA / "v1/categories.embed.npz":  # its graph of levels is built again, of rows
        assert found["spectrum"]["eigenvalues"] == np.load(path)["eigenvalues"].tolist()
        limited = "textbook" in path.name or "categories" in path.name
        assert limited or spectral("cluster", path, "-k", 5).labels.max() == 4
    assert spectral("cluster", path, "-k", 2, "--assign", "qr").labels.max() == 1


def rewritten(path=EMBEDDING, meta=None, **arrays):
    members = dict(np.load(path)) | arrays
    members["meta"] = np.array(json.dumps(json.loads(str(members["meta"])) | (meta or {})))
    np.savez_compressed("changed.npz", **members)
    return "changed.npz"


def test_a_file_that_another_program_repacked_still_opens():
    assert spectral("cluster", rewritten(), "-k", 3).out == spectral(*use(EMBEDDING)).out


def test_newer_and_foreign_files_are_refused():
    assert "Upgrade" in refusal("cluster", rewritten(meta={"format_version": FORMAT_VERSION + 1}))
    np.savez("foreign.npz", x=np.ones((5, 2)))
    assert "no stage file" in refusal("cluster", "foreign.npz")
    assert "--save-model" in refusal("predict", EMBEDDING, DATA / "v1/table.csv")


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


def test_a_pickle_is_never_run():
    assert "objects" in refusal("cluster", rewritten(features=np.array([Trap()])))
    assert not Path("sprung").exists()


def test_a_header_that_claims_a_huge_array_is_refused():
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 10**3)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(write("huge.npz", EMBEDDING.read_bytes()), "a") as archive:
        archive.writestr("more.npy", header.getvalue())
    assert "does not match its" in refusal("cluster", "huge.npz")


@given(st.sampled_from(FIXTURES), st.floats(0, 1, exclude_max=True), st.integers(0, 255))
@settings(max_examples=150)
def test_a_changed_byte_or_a_cut_is_refused_or_harmless(path, share, change):
    data = bytearray(path.read_bytes())
    at = int(share * len(data))
    data[at:] = bytes([data[at] ^ change]) + data[at + 1 :] if change else b""
    command = [write("damaged.npz", bytes(data)) if word == path else word for word in use(path)]
    result = attempt(*command, "-q")
    assert result.status == 1 or result.out == path.with_suffix(".csv").read_bytes()


@given(st.sampled_from(FIXTURES), st.randoms(use_true_random=False))
@settings(max_examples=200)
def test_an_array_of_the_wrong_shape_or_range_gives_no_traceback(path, random):
    members = np.load(path)
    name = random.choice([name for name in members if members[name].ndim])
    array = members[name]
    wrong = random.choice(
        [array[:-1], array[:0], array[None], array + 100, -array - 2][
            : 3 + 2 * (array.dtype.kind in "if")
        ]
    )
    changed = rewritten(path, **{name: wrong})
    result = attempt(*[changed if word == path else word for word in use(path)], "-q")
    assert result.status == 0 or "Error: " in result.err
    # Other values of the same shape may be a valid file; another shape never gives other labels.
    if result.status == 0 and wrong.shape != array.shape:
        assert result.out == path.with_suffix(".csv").read_bytes(), name
