"""Warnings that a spreadsheet or an embedding should, and should not, get."""

import numpy as np
import pandas as pd
import pytest

from spectral_cli.dataset import reading
from tests.helpers import blobs, spectral


@pytest.mark.parametrize("fitted", [100, 1000])
@pytest.mark.parametrize(("last", "warned"), [(np.sum, True), (np.max, False), (np.mean, False)])
def test_a_last_row_of_sums_gets_a_warning(monkeypatch, fitted, last, warned):
    monkeypatch.setattr(reading, "FITTED_ROWS", fitted)
    monkeypatch.setattr(reading, "FEWEST_FITTED_ROWS", fitted)
    points = blobs(400, 3)[0] + 10
    rows = np.vstack([points, last(points, axis=0)]).round(2)
    names = [*(f"shop{at}" for at in range(400)), "Summe"]
    pd.DataFrame(rows, names, ["food", "drink", "other"]).to_csv("shops.csv")
    assert ("row of totals" in spectral("cluster", "shops.csv", "-k", 3, "-q").err) == warned


def test_an_unused_element_of_a_vector_gets_no_warning():
    vectors = np.c_[blobs(60, 8)[0], np.zeros(60)]
    pd.DataFrame({"embedding": vectors.tolist()}).to_parquet("texts.parquet")
    assert spectral("cluster", "texts.parquet", "-k", 3, "-q").err == ""
