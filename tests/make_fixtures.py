"""Writes the fixtures of a new format version: python -m tests.make_fixtures"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from spectral_cli.formats.envelope import FORMAT_VERSION
from spectral_cli.method import recipe, routes
from tests.helpers import DATA, blobs, save, spectral

TABLE = ["table.csv", "--truth", "kind"]
STAGES = {
    "neighbours.graph": ["affinity", *TABLE],
    "anchors.graph": ["affinity", *TABLE, "--anchors", 12],
    "neighbours.embed": ["embed", *TABLE, "--max-k", 3],
    "textbook.embed": ["embed", *TABLE, "--max-k", 3, "--graph", "knn", "--neighbors", 5],
    "categories.embed": ["embed", *TABLE, "--max-k", 3, "--columns", "colour,size"],
    "distances.embed": ["embed", "distances.table.csv", "--input-kind", "distances", "--max-k", 3],
    "long.embed": ["embed", "long.table.csv", "--max-k", 3],
    "counts.graph": ["affinity", "counts.table.csv", "--transform", "counts"],
    "network.embed": ["embed", "edges.csv", "--max-k", 3],
}
MODELS = {
    "spectral.model": ["cluster", *TABLE, "-k", 3],
    "categories.model": ["cluster", *TABLE, "-k", 3, "--columns", "colour,size"],
    "kmeans.model": ["cluster", *TABLE, "-k", 3, "--method", "kmeans"],
    "gmm.model": ["cluster", *TABLE, "-k", 3, "--method", "gmm"],
    "long.model": ["cluster", "long.table.csv", "-k", 3],
    "counts.model": ["cluster", "counts.table.csv", "-k", 3, "--transform", "counts"],
    "logs.model": ["cluster", "logs.table.csv", "-k", 3, "--transform", "log"],
    "local.model": ["cluster", "local.table.csv", "-k", 3],
    "ranks.model": ["cluster", *TABLE, "-k", 3, "--transform", "rank"],
    "sphere.model": ["cluster", *TABLE, "-k", 3, "--metric", "haversine"],
    "hash.model": ["hash", *TABLE, "--bits", 6],
}


def use(path):
    """The command whose output is kept beside a fixture."""
    if ".model" in path.name:
        own = path.with_name(path.name.split(".")[0].removesuffix("-sampled") + ".table.csv")
        table = own if own.exists() else path.with_name("table.csv")
        return ["predict", path, table, *["--confidence"] * ("hash" not in path.name)]
    return ["cluster", path, "-k", 3]


if __name__ == "__main__":
    (folder := DATA / f"v{FORMAT_VERSION}").mkdir()
    os.chdir(folder)
    points, truth = blobs(30)
    table = pd.DataFrame({"id": [f"{n:03}" for n in range(30)], "kind": truth})
    table[["x", "y"]] = points.round(2)
    table["colour"], table["size"] = np.array([["red", "green", "blue"], [*"SML"]])[:, truth]
    table.loc[7, "x"] = np.nan
    table.to_csv("table.csv", index=False)
    pairs = [(a, b) for a in range(18) for b in range(a) if a // 6 == b // 6 or a == b + 1]
    pd.DataFrame(pairs, columns=["source", "target"]).to_csv("edges.csv", index=False)
    np.savetxt("distances.table.csv", cdist(points, points), "%.2f", ",")
    save(blobs(600)[0].round(1), "long.table.csv")
    save(np.exp(points / 3).round(2), "logs.table.csv")
    rng = np.random.default_rng(0)
    save(rng.poisson(rng.lognormal(0, 1.5, (3, 20))[truth]), "counts.table.csv")
    lopsided = np.c_[blobs(120)[0], rng.normal(size=(120, 2))] * [1, 100, 3, 1000]
    save(lopsided.round(2), "local.table.csv")
    recipe.LONG_TABLE, recipe.CELLS, routes.DEFAULT_ANCHORS = 500, 40, 80  # small, yet every route
    for name, command in (STAGES | MODELS).items():
        spectral(*command, "-o" if name in STAGES else "--save-model", f"{name}.npz")
        spectral(*use(Path(f"{name}.npz")), "-o", f"{name}.csv")
