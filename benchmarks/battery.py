"""Mean AMI on six families of real data, with k unknown and given, beside the usual peers.

We get the raw files. The peers get what a careful user would prepare.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks import harness, rivals

FAMILIES = ("tables", "wide", "embeddings", "words", "cells", "networks")
PURITIES = ("Right, more confident half", "less confident half", "all", "Mean confidence")


@dataclass(frozen=True)
class Task:
    family: str
    path: Path
    peers: bool

    @property
    def name(self) -> str:
        return self.path.name.partition(".")[0]

    def truth(self) -> pd.Series:
        """In the order of our labels."""
        if self.path.suffix == ".parquet":
            return pd.read_parquet(self.path, columns=["label"])["label"].astype(str)
        beside = pd.read_csv(self.path.with_name(f"{self.name}.labels.csv"), dtype=str)
        if self.family != "networks":
            return beside["label"]
        nodes = pd.unique(pd.read_csv(self.path, dtype=str).iloc[:, :2].to_numpy().ravel())
        return beside.set_index(beside.columns[0])["label"].reindex(nodes).fillna("noise")


def tasks_of(data: Path, family: str, peers: bool) -> list[Task]:
    paths = sorted((data / "battery" / family).iterdir())
    return [Task(family, path, peers) for path in paths if ".labels." not in path.name]


def purities(truth: np.ndarray, labels: np.ndarray, confidence: np.ndarray) -> dict[str, float]:
    """The share of rows that have their cluster's commonest class, by halves of the confidence."""
    right = (
        pd.Series(truth).groupby(labels).transform(lambda own: own == own.mode()[0]).astype(bool)
    )
    shuffled = np.random.default_rng(0).permutation(len(truth))  # or ties would follow the classes
    low, high = np.array_split(shuffled[np.argsort(confidence[shuffled], kind="stable")], 2)
    figures = (right[high].mean(), right[low].mean(), right.mean(), confidence.mean())
    return dict(zip(PURITIES, figures, strict=True))


def scores(task: Task) -> dict[str, float]:
    truth = task.truth().to_numpy()
    counted = truth != "noise"
    k = len(set(truth[counted]))
    ours = ["cluster", task.path, *["--ignore", "label"] * (task.path.suffix == ".parquet")]
    given = harness.report(*ours, "-k", k, "--confidence")
    found = {"ours": harness.report(*ours)["labels"], "ours, k given": given["labels"]}
    if task.peers:
        found |= rivals.labels_of(task.family, task.path, k)
    return (
        {
            name: adjusted_mutual_info_score(truth[counted], labels[counted])
            for name, labels in found.items()
        }
        | {"k": k, "our k": int(found["ours"].max()) + 1}
        | purities(truth[counted], given["labels"][counted], given["confidence"][counted])
    )


def blank_if_missing(figures: pd.Series) -> list[object]:
    return ["" if np.isnan(figure) else figure for figure in figures]


def rows(tables: dict[str, pd.DataFrame], columns: list[str], each: bool) -> Iterator[list[object]]:
    for family, table in tables.items():
        shown = table.reindex(columns=columns)
        for name, row in shown.iterrows() if each else ():
            counts = "{k:.0f} classes, {our k:.0f} found".format(**table.loc[name])
            yield [f"- {name}: {counts}", *blank_if_missing(row)]
        yield [f"{family}, {len(table)} sets", *blank_if_missing(shown.mean())]


def print_tables(data: Path, only: str, peers: bool, each: bool) -> None:
    tables = {}
    for family in (family for family in FAMILIES if only in family):
        tasks = tasks_of(data, family, peers)
        tables[family] = pd.DataFrame(harness.in_parallel(scores, tasks), [t.name for t in tasks])
    methods = ["ours", *rivals.WITHOUT_K * peers, "ours, k given", *rivals.WITH_K * peers]
    for columns in (methods, list(PURITIES)):
        harness.print_table(["Family", *columns], rows(tables, columns, each))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public sets")
    parser.add_argument("--only", default="", help="run the families whose name contains this")
    parser.add_argument("--peers", action="store_true", help="run the peers too")
    parser.add_argument("--each", action="store_true", help="add a row for each set")
    np.seterr(all="ignore")
    print_tables(**vars(parser.parse_args()))
