"""plot, hash and quantize."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageCms, ImageSequence
from sklearn.decomposition import PCA

from spectral_cli.options import METHODS
from tests.helpers import IRIS, RINGS, SAMPLES, blobs, refusal, report, save, shell, spectral, write

KINDS = ["spectrum", "affinity", "embedding", "clusters", "k"]
BLUE, ORANGE, GREEN = (0, 114, 178), (230, 159, 0), (0, 158, 115)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("source", ["table", "network", "long"])
def test_every_kind_of_plot_shows_k(kind, source):
    path, k = {
        "table": lambda: (RINGS, 3),
        "network": lambda: (SAMPLES / "network.csv", 4),
        "long": lambda: (save(blobs(26_000, 3)[0]), 3),
    }[source]()
    quick = ["--estimator", "auto,xmeans"] * (kind == "k" and source != "network")
    spectral("plot", path, "--kind", kind, *quick, "-o", "plot.svg")
    assert f"k = {k}" in Path("plot.svg").read_text()


def test_clusters_have_colours_of_their_own():
    spectral("plot", IRIS, "-k", 3, "--dims", 3, "-o", "plot.png")
    pixels = np.asarray(Image.open("plot.png").convert("RGB")).reshape(-1, 1, 3).astype(int)
    assert ((np.abs(pixels - [BLUE, ORANGE, GREEN]).max(axis=2) < 25).sum(axis=0) > 100).all()


@pytest.mark.parametrize("ending", ["png", "svg", "pdf"])
def test_the_real_program_draws_the_same_bytes_with_no_home(ending):
    spectral("plot", IRIS, "-k", 3, "-o", f"first.{ending}")
    result = shell(f"spectral plot {IRIS} -k 3 -q -o second.{ending}", HOME="/proc/none")
    assert (result.status, result.err) == (0, "")
    assert Path(f"first.{ending}").read_bytes() == Path(f"second.{ending}").read_bytes()


def test_a_name_is_drawn_as_text():
    pd.DataFrame(blobs()[0], columns=["$a_{b$", "<b>&"]).to_csv("table.csv", index=False)
    spectral("plot", "table.csv", "-k", 3, "-o", "plot.svg")
    assert "$a_{b$" in Path("plot.svg").read_text()


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "spectral-cli[plot]" in refusal("plot", IRIS, "-o", "plot.png")


@pytest.mark.parametrize("bits", [5, 16])
def test_codes_follow_the_definition_of_spectral_hashing(bits):
    points = np.random.default_rng(0).random((400, 3)) * [7, 4, 2.3]
    along = PCA().fit_transform(points)
    spans = np.ptp(along, axis=0)
    modes = sorted((m / spans[j], j) for j in range(3) for m in range(1, bits + 1))[:bits]
    expected = np.transpose(
        [np.cos(np.pi * f * (along - along.min(0))[:, j]) > 0 for f, j in modes]
    )
    text = spectral("hash", save(points), "--bits", bits, "--save-model", "model.npz").text
    codes = [line.split(",")[1] for line in text.splitlines()[1:]]
    found = np.array([[int(code, 16) >> at & 1 for at in range(bits)][::-1] for code in codes])
    assert {len(code) for code in codes} == {-(-bits // 4)}
    assert set((found == expected).mean(axis=0)) <= {0, 1}  # an axis's sign is arbitrary
    again = spectral("predict", "model.npz", "points.npy").text.splitlines()[1:]
    assert [line.split(",")[1] for line in again] == codes


def picture(alpha=None):
    rng = np.random.default_rng(0)
    pixels = np.array([BLUE, ORANGE, GREEN])[np.arange(60) // 20][None].repeat(40, axis=0)
    pixels = (pixels * 0.8 + 20 + rng.normal(0, 3, pixels.shape)).astype(np.uint8)
    Image.fromarray(pixels if alpha is None else np.dstack([pixels, alpha])).save("in.png")
    return pixels


@pytest.mark.parametrize("method", METHODS)
def test_quantize_keeps_k_colours_and_reports_the_true_error(method):
    before = picture().astype(float)
    found = report("quantize", "in.png", "-k", 3, "--method", method, "-o", "out.png")["picture"]
    after = np.asarray(Image.open("out.png").convert("RGB"))
    assert len(np.unique(after.reshape(-1, 3), axis=0)) == 3
    assert found["rmse"] == pytest.approx(np.sqrt(np.mean((before - after) ** 2)))
    assert found["rmse"] < 3.3


def test_quantize_keeps_transparency_and_a_picture_with_few_colours():
    alpha = np.random.default_rng(0).integers(256, size=(40, 60), dtype=np.uint8)
    picture(alpha)
    spectral("quantize", "in.png", "-k", 3, "-o", "out.png")
    np.testing.assert_array_equal(np.asarray(Image.open("out.png"))[..., 3], alpha)
    assert report("quantize", "out.png", "-k", 8, "-o", "again.png")["picture"]["rmse"] == 0
    assert "not a picture" in refusal("quantize", write("text.png", "a,b\n"), "-o", "out.png")


@pytest.mark.parametrize(
    ("values", "dtype", "greys"),
    [
        ([0, 0.2, 0.8], "f4", [0, 51, 204]),
        ([0, 51, 204], "i4", [0, 51, 204]),
        ([0, 51 * 257, 204 * 257], "u2", [0, 51, 204]),
        ([-1e6, 0, 4e6], "i4", [0, 51, 255]),
    ],
)
def test_deep_and_float_pictures_keep_their_greys(values, dtype, greys):
    Image.fromarray(np.array([values] * 4, dtype)).save("in.tif")
    result = spectral("quantize", "in.tif", "-q", "-o", "out.png")
    assert np.asarray(Image.open("out.png").convert("L"))[0].tolist() == greys
    assert ("black to white" in result.err) == (values[0] < 0)


def test_a_colour_profile_is_kept_or_applied():
    plain = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = plain.replace(b"rXYZ", b"_XYZ").replace(b"bXYZ", b"rXYZ").replace(b"_XYZ", b"bXYZ")
    Image.new("RGB", (4, 4), (200, 0, 0)).save("in.png", icc_profile=swapped)
    for name in ("out.png", "out.tif", "out.webp", "out.bmp"):
        spectral("quantize", "in.png", "-o", name)
        assert Image.open(name).info.get("icc_profile") == (None if "bmp" in name else swapped)
        shown = Image.open(name).convert("RGB").getpixel((0, 0))
        assert shown == pytest.approx((0, 0, 200) if "bmp" in name else (200, 0, 0), abs=1)


@pytest.mark.parametrize("ending", ["gif", "png", "webp"])
def test_every_frame_is_kept_with_its_timing(ending):
    first, *rest = (Image.new("RGB", (6, 4), colour) for colour in (BLUE, ORANGE, GREEN))
    first.save("in.gif", save_all=True, append_images=rest, duration=[50, 100, 200], loop=0)
    spectral("quantize", "in.gif", "-o", f"out.{ending}")
    frames = ImageSequence.Iterator(Image.open(f"out.{ending}"))
    found = [(frame.convert("RGB").getpixel((0, 0)), frame.info["duration"]) for frame in frames]
    assert found == [(BLUE, 50), (ORANGE, 100), (GREEN, 200)]
    assert "3 frames" in refusal("quantize", "in.gif", "-o", "out.bmp")


@pytest.mark.parametrize("ending", ["jpg", "avif", "webp", "gif"])
def test_a_format_that_changes_the_picture_says_so(ending):
    if f".{ending}" not in Image.registered_extensions():
        pytest.skip("this Pillow cannot write the format")
    picture()
    warned = spectral("quantize", "in.png", "-q", "-o", f"out.{ending}").err
    assert ("changes the colours" in warned) == (ending in ("jpg", "avif"))
    picture(np.random.default_rng(0).integers(256, size=(40, 60), dtype=np.uint8))
    if ending != "webp":
        assert "Use .png" in refusal("quantize", "in.png", "-o", f"out.{ending}")
