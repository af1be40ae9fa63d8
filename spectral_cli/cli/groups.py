"""The options that commands share, in the groups that --help shows."""

from collections.abc import Sequence
from typing import Any

import click

from spectral_cli.cli import values
from spectral_cli.options import ESTIMATORS, METHODS

Group = tuple[str, list[click.Option]]


def option(names: str, kind: Any, text: str, **more: Any) -> click.Option:
    """`kind` is a click type, a sequence of choices, a name for free text, or `bool` for a flag."""
    if kind is bool:
        more["is_flag"] = True
    elif isinstance(kind, str):
        more["metavar"] = kind
    elif isinstance(kind, Sequence):
        more |= {"type": click.Choice(kind, case_sensitive=False), "metavar": "|".join(kind)}
    else:
        more |= {"type": kind} | ({"metavar": "FILE"} if kind is values.FILE else {})
    return click.Option(names.split(), help=text, **more)


def several(name: str, choices: Sequence[str], text: str) -> click.Option:
    return option(
        name,
        values.Choices(choices),
        f"{text}: {', '.join(choices)}.",
        multiple=True,
        metavar="NAME",
    )


def output(text: str) -> click.Option:
    return option("-o --output", values.FILE, text)


INPUT_KIND = option(
    "--input-kind",
    ("table", "edges", "bipartite", "affinity", "correlation", "distances"),
    "Default: a table, unless it is plainly an edge list.",
)
TEXT = [
    option(
        "--delimiter",
        values.DELIMITER,
        "Between cells: a character, tab or space. Default: detected.",
    ),
    option("--decimal", (".", ","), "The decimal mark. Default: detected."),
    option(
        "--header/--no-header",
        bool,
        "Whether the first row holds names. Default: detected.",
        default=None,
    ),
    option("--skip-rows", values.COUNT_FROM_ZERO, "Lines to drop above the table."),
    option("--encoding", values.ENCODING, "Such as cp1252 or utf-16. Default: UTF-8."),
    option("--sheet", "NAME", "Of a workbook, if several sheets hold tables."),
    option("--transpose", bool, "The columns are the things to cluster, as in genes x samples."),
]
FILE: Group = ("What the file is", [INPUT_KIND, *TEXT])

ID = option("--id", "COL", "The column that names the rows in the output.")
COLUMNS: Group = (
    "Columns",
    [
        option(
            "--columns",
            "COLS",
            "Use only these: names, globs, positions or ranges, with commas between.",
            multiple=True,
        ),
        option("--ignore", "COLS", "Leave these out.", multiple=True),
        ID,
        option("--truth", "COL", "Known classes, to score against and never to cluster on."),
        option("--truth-file", values.FILE, "Known classes in a file of their own, joined by id."),
        option(
            "--categorical",
            "auto|all|none|COLS",
            "Which categories to cluster on. Default: none, unless they far outnumber the numbers.",
        ),
        option(
            "--transform",
            ("auto", "none", "log", "rank", "counts"),
            "What is done to the values before scaling. Default: chosen from the data.",
        ),
        option(
            "--scale",
            ("auto", "none", "standard", "range"),
            "How the columns are put on one scale. Default: chosen from the data.",
        ),
        option(
            "--missing",
            ("skip", "impute", "error"),
            "For rows with missing numbers; impute takes the median. Default: skip.",
        ),
    ],
)

GRAPH: Group = (
    "Graph",
    [
        option(
            "--graph",
            ("auto", "knn", "mutual-knn", "radius", "full", "anchors"),
            "Name one to get the textbook graph. Default: auto.",
        ),
        option("--neighbors", values.COUNT, "Default: 10 for a named graph, else up to 30."),
        option("--radius", values.POSITIVE, "For --graph radius, in the features' units."),
        option("--anchors", values.COUNT, "For --graph anchors. Default: 2000."),
        option(
            "--kernel",
            ("auto", "local", "gaussian", "binary"),
            "For a named graph. Default: gaussian with --sigma, else local.",
        ),
        option("--sigma", values.POSITIVE, "The Gaussian kernel's width, in the features' units."),
        option(
            "--metric",
            ("euclidean", "manhattan", "cosine", "correlation", "haversine"),
            "Default: euclidean.",
        ),
    ],
)

EMBEDDING: Group = (
    "Embedding",
    [
        option(
            "--laplacian",
            ("symmetric", "random-walk", "unnormalized", "affinity"),
            "Default: symmetric.",
        ),
        option(
            "--regularize",
            values.TAU,
            "Added to each degree. Default: only for a network's eigenvectors.",
        ),
        option(
            "--max-k",
            values.COUNT,
            "The most clusters to choose. Default: no limit; 20 for the textbook methods.",
        ),
        option("--tol", values.POSITIVE, "The error allowed in an eigenvalue. Default: 1e-5."),
    ],
)

K = option("-k", values.K, "The number of clusters. Default: auto.")
KS = option("-k", values.KS, "The number of clusters, or several, as 3,5 or 2..8. Default: auto.")
METHOD = option("--method", METHODS, "Default: spectral.", default="spectral")
ESTIMATOR = several("--estimator", (*ESTIMATORS, "all"), "How to choose k; repeatable")
FITTING = [
    option(
        "--assign",
        ("auto", "kmeans", "qr", "discretize", "sign"),
        "How eigenvectors become clusters, by the textbook. Default: auto.",
    ),
    option(
        "--restarts",
        values.COUNT,
        "Starts for the other methods. Default: 10 for kmeans, 5 for kmedians, else 3.",
    ),
    option("--covariance", ("full", "tied", "diagonal", "spherical"), "For gmm. Default: full."),
]
TABLE_OUTPUT = output("CSV, TSV, JSON Lines or Parquet, by its ending. Default: CSV on stdout.")
APPEND = option("--append", bool, "Give the input table back, with the results added.")
CONFIDENCE = option(
    "--confidence", bool, "Add a confidence from 0 to 1, and for gmm each posterior."
)
SAVE_MODEL = option("--save-model", values.FILE, "Save a model for spectral predict.")
FORMAT = option(
    "--format", ("table", "csv", "tsv", "json"), "Put the whole result on stdout, or in -o."
)

REPORTING = [
    option("-q --quiet", bool, "No report and no progress; warnings stay."),
    option("--report", values.FILE, "Save the whole report as JSON."),
]
SEED = option("--seed", values.COUNT_FROM_ZERO, "Default: 0, or the stage file's.")
BUDGETS = [
    option("--threads", values.COUNT, "Default: OMP_NUM_THREADS, Slurm's share, or up to 4."),
    option("--memory", values.SIZE, "Such as 4G. Default: what the node allows."),
]
SCHEDULER = option(
    "--scheduler", "ADDRESS|FILE", "Read and label blocks of rows on a Dask cluster."
)
RESOURCES: Group = ("Resources", [SEED, *BUDGETS, SCHEDULER])
PIPELINE = (FILE, COLUMNS, GRAPH, EMBEDDING, RESOURCES)
