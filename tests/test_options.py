"""An option that would have no effect is an error."""

import pytest

from tests.helpers import IRIS, PENGUINS, blobs, refusal, save, spectral, write


@pytest.mark.parametrize(
    ("command", "idle"),
    [
        ("cluster --laplacian affinity", "--regularize 2"),
        ("cluster --method kmeans --estimator bic", "--neighbors 5"),
        ("cluster --method kmeans -k 3", "--max-k 5"),
        ("compare --method kmeans -k 3", "--laplacian unnormalized"),
        ("estimate-k --estimator xmeans", "--graph knn"),
        ("embed -k 3", "--max-k 5"),
        ("plot -o plot.svg -k 3", "--tol 0.01"),
        ("plot -o plot.svg -k 3 --kind spectrum", "--method gmm"),
        ("plot -o plot.svg -k 3 --kind map --method gmm", "--laplacian unnormalized"),
        ("estimate-k", f"--truth-file {IRIS}"),
        ("hash", f"--truth-file {IRIS}"),
    ],
)
def test_a_command_runs_without_the_idle_option_only(command, idle):
    spectral(*command.split(), IRIS)
    assert idle.split()[0] in refusal(*command.split(), IRIS, *idle.split(), status=2)


@pytest.mark.parametrize("name", ["points.npy", "points.parquet"])
@pytest.mark.parametrize("idle", ["--delimiter ;", "--skip-rows 1", "--encoding cp1252"])
def test_options_of_text_need_text(name, idle):
    assert "not text" in refusal("cluster", save(blobs()[0], name), *idle.split(), status=2)


def test_options_of_numbers_need_numbers():
    options = ["--columns", "island,sex", "--transform", "log"]
    assert "only categories" in refusal("cluster", PENGUINS, *options, status=2)


def test_any_method_takes_places_on_the_globe():
    places = write("places.csv", "lat,lon\n1,179\n2,-179\n3,178\n1,1\n2,-1\n")
    found = spectral("cluster", places, "-k", 2, "--method", "kmeans", "--metric", "haversine")
    assert found.labels.tolist() == [0, 0, 0, 1, 1]
