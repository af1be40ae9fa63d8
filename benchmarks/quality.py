"""Default options, beside scikit-learn's spectral clustering, k-means, GMM and HDBSCAN."""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from benchmarks import harness, peer, rivals, sets
from benchmarks.sets import PointSet, nmi

PEERS = ("arpack", "kmeans", "gmm")
HEADERS = ["spectral-cli", "scikit-learn spectral", "k-means", "GMM"]
IMAGES = {"pendigits": 10, "usps": 10, "letters": 26, "mnist": 10, "orl_faces": 40}
TABLES = {"penguins": "species", "penguins-raw": "Species", "mushroom": "label"}
TABLES["house_votes"] = "label"
NETWORKS = ("karate", "football", "polbooks", "polblogs", "email_eu_core")
_PEER_ROWS = 30_000  # beyond this the peers take minutes; make bench runs them


def peer_labels(data: object, k: int, graph: bool = False) -> Iterator[np.ndarray]:
    warnings.simplefilter("ignore")
    for method in PEERS[:1] if graph else PEERS:
        more = {"kmeans": {"n_init": 10}, "arpack": {"n_jobs": 1}}.get(method, {})
        yield peer.estimator(method, k, graph, more).fit_predict(data)


def score_set(own: PointSet) -> list[float]:
    ours = harness.report_on(own.points, "cluster", "-k", own.counts[0])["labels"]
    return [own.ari(labels) for labels in (ours, *peer_labels(own.scaled, own.counts[0]))]


def scores_of(arguments: tuple[object, ...]) -> dict[str, float]:
    return harness.report("cluster", *arguments)["clusters"]["scores"]


def shapes(data: Path | None) -> Iterator[list[object]]:
    for name, group in (("Suite", sets.suite(data)), ("Generated", sets.generated())):
        if group:
            scores = harness.in_parallel(score_set, group)
            yield [f"{name}, mean of {len(group)} sets", "ARI", *np.mean(scores, axis=0)]
            ranked = sorted(zip(scores, group, strict=True), key=lambda entry: entry[0][0])
            yield from ([f"- {own.name}", "ARI", *row] for row, own in ranked[:6] if row[0] < 0.6)


def score_without_k(own: PointSet) -> list[float]:
    warnings.simplefilter("ignore")
    dense = rivals.all_labelled(own.scaled, HDBSCAN(min_cluster_size=10).fit_predict(own.scaled))
    ours = harness.report_on(own.points, "cluster")["labels"]
    return [
        max(adjusted_mutual_info_score(truth[truth > 0], found[truth > 0]) for truth in own.truths)
        for found in (ours, dense)
    ]


def shapes_without_k(data: Path | None) -> Iterator[list[object]]:
    groups = {"Suite": sets.suite(data), "Generated": sets.generated(), "Scenes": sets.scenes()}
    for name, group in groups.items():
        if group:
            scores = harness.in_parallel(score_without_k, group)
            yield [f"{name}, mean of {len(group)} sets", *np.mean(scores, axis=0)]


def real(data: Path) -> Iterator[list[object]]:
    for name, k in (("birch1", 100), ("worms_2", 35)):
        path = data / f"suite/sipu_{name}.parquet"
        yield [name, "ARI", scores_of((path, "-k", k, "--truth", "label0"))["ari"], "", "", ""]
    for name, k in IMAGES.items():
        path = data / f"real/{name}.parquet"
        ours = scores_of((path, "-k", k, "--truth", "label"))["nmi"]
        points, truth = peer.read_table(str(path)).to_numpy(float), pd.read_parquet(path)["label"]
        small = len(points) < _PEER_ROWS
        theirs = [nmi(truth, found) for found in peer_labels(points, k)] if small else [""] * 3
        yield [name, "NMI", ours, *theirs]
    for name, column in TABLES.items():
        table = pd.read_csv(path := data / f"real/{name}.csv")
        truth, k = table.pop(column), 3 if "penguins" in name else 2
        numbers = table.select_dtypes("number").dropna()
        points = numbers if numbers.size else pd.get_dummies(table, dtype=float)
        theirs = [adjusted_rand_score(truth[points.index], f) for f in peer_labels(points, k)]
        yield [name, "ARI", scores_of((path, "-k", k, "--truth", column))["ari"], *theirs]
    for name in NETWORKS:
        path, beside = data / f"graphs/{name}.csv", data / f"graphs/{name}.labels.csv"
        graph, nodes = peer.read_network(pd.read_csv(path))
        truth = pd.read_csv(beside, index_col=0).iloc[:, 0][nodes]
        k = truth.nunique()
        ours = nmi(truth, harness.report("cluster", path, "-k", k)["labels"])
        yield [name, "NMI", ours, nmi(truth, next(peer_labels(graph, k, graph=True))), "", ""]


def held_out(data: Path) -> Iterator[list[object]]:
    for name in ("pendigits", "mnist"):
        table = pd.read_parquet(data / f"real/{name}.parquet").sample(frac=1, random_state=0)
        cut, truth = len(table) * 4 // 5, table["label"].to_numpy()
        with tempfile.TemporaryDirectory() as folder:
            train, every, model = (Path(folder, n) for n in ("a.parquet", "b.parquet", "m.npz"))
            table[:cut].to_parquet(train, index=False)
            table.to_parquet(every, index=False)
            fitted = harness.report("cluster", train, "-k", 10, "--save-model", model)["labels"]
            found = harness.report("predict", model, every)["labels"]
        scores = [nmi(truth[:cut], fitted), nmi(truth[cut:], found[cut:])]
        yield [name, float(np.mean(found[:cut] == fitted)), *scores]


def hash_recall(data: Path, bits: int = 32, near: int = 100) -> Iterator[list[object]]:
    """The share of a row's 100 nearest rows among those with the nearest codes, for 500 rows."""
    points = peer.read_table(str(path := data / "real/mnist.parquet")).to_numpy(np.float32)
    points -= points.mean(axis=0)
    rng = np.random.default_rng(0)
    probes = rng.choice(len(points), 500, replace=False)
    apart = (points**2).sum(axis=1) - 2 * points[probes] @ points.T
    true = np.argpartition(apart, near, axis=1)[:, :near]
    codes = np.array(
        [int(code, 16) for code in harness.report("hash", path, "--bits", bits)["codes"]]
    )
    for name, signs in {
        "spectral hash": codes[:, None] >> np.arange(bits) & 1,
        "random projections": points @ rng.normal(size=(points.shape[1], bits)) > 0,
    }.items():
        signs = 2 * signs.astype(np.float32) - 1
        hamming = rng.random(len(points), np.float32) - signs[probes] @ signs.T  # ties at random
        ranks = np.take_along_axis(hamming.argsort(axis=1).argsort(axis=1), true, axis=1)
        yield [name, *(float(np.mean(ranks < most)) for most in (100, 1000))]


if __name__ == "__main__":
    given = harness.options(__doc__)
    harness.print_table(["Shapes", "Score", *HEADERS], shapes(given.data))
    headers = ["Shapes, k unknown: AMI", HEADERS[0], "HDBSCAN"]
    harness.print_table(headers, shapes_without_k(given.data))
    if given.data:
        harness.print_table(["Data", "Score", *HEADERS], real(given.data))
        headers = ["predict", "Training labels kept", "NMI, training", "NMI, held out"]
        harness.print_table(headers, held_out(given.data))
        harness.print_table(
            ["MNIST, 32 bits", "Recall in 100", "in 1,000"], hash_recall(given.data)
        )
