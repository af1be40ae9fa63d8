"""Options that cannot go together. One that would have no effect is an error, never ignored."""

from collections.abc import Collection, Set

from spectral_cli.errors import UsageError
from spectral_cli.options import EmbedOptions, GraphOptions, Options, flag, names_of

GRAPH_OPTIONS = names_of(GraphOptions)
STAGE_OPTIONS = names_of(GraphOptions, EmbedOptions)
_TEXT_OPTIONS = {"delimiter", "header", "skip_rows", "encoding"}
_GRAPHS_OF = {
    "neighbors": ("auto", "knn", "mutual-knn"),
    "radius": ("radius",),
    "anchors": ("anchors",),
    "kernel": ("knn", "mutual-knn", "radius", "full"),
    "sigma": ("knn", "mutual-knn", "radius", "full"),
}


def check_options(options: Options) -> None:
    graph = options.graph.resolved()
    for name, graphs in _GRAPHS_OF.items():
        if getattr(graph, name) not in (None, "auto") and graph.graph not in graphs:
            raise UsageError(f"{flag(name)} does not apply to --graph {graph.graph}.")
    if graph.sigma and graph.kernel in ("local", "binary"):
        raise UsageError(f"--sigma belongs to --kernel gaussian, not {graph.kernel}.")
    if options.embed.laplacian == "affinity" and options.embed.regularize:
        raise UsageError("--regularize adds to the degrees, which --laplacian affinity leaves out.")
    if options.file.delimiter and options.file.delimiter == options.file.decimal == ".":
        raise UsageError("--delimiter and --decimal cannot both be a point.")


def refuse_idle(options: Options, names: Set[str], context: str) -> None:
    if idle := sorted(names & options.given):
        raise UsageError(f"{flag(idle[0])} does not apply to {context}.")


def check_formats(options: Options, formats: Set[str]) -> None:
    """`formats` are those of the input's files."""
    if formats <= {"parquet", "npy"}:
        refuse_idle(options, _TEXT_OPTIONS, "Parquet or .npy, which is not text")


def check_estimators(options: Options) -> None:
    """For a command that uses the graph for nothing but the choice of k."""
    if not _estimates_on_the_graph(options):
        refuse_idle(options, _graph_only(options), f"--estimator {','.join(options.estimators)}")


def _estimates_on_the_graph(options: Options) -> bool:
    return not options.estimators or bool({"auto", "eigengap", "all"} & set(options.estimators))


def _graph_only(options: Options) -> set[str]:
    """--max-k also bounds the other estimators, and haversine also makes the features."""
    return (
        STAGE_OPTIONS - {"max_k"} - ({"metric"} if options.graph.metric == "haversine" else set())
    )


def check_methods(
    options: Options,
    methods: Collection[str],
    ks: Collection[int] | None,
    needed: Set[str] = frozenset(),
) -> None:
    """`ks` is None where k is to be chosen. The command itself uses the `needed` options."""
    idle = set() if "gmm" in methods else {"covariance"}
    idle |= {"restarts"} if set(methods) == {"spectral"} else set()
    if "spectral" not in methods:
        idle |= {"assign", "max_k"} if ks else {"assign"}
        idle |= _graph_only(options) if ks or not _estimates_on_the_graph(options) else set()
    refuse_idle(options, idle - needed, f"--method {','.join(methods)}")
    if ks and "estimator" in options.given:
        raise UsageError("--estimator chooses k, so it cannot go with a -k that is given.")
    if options.label.assign == "sign" and list(ks or ()) != [2]:
        raise UsageError("--assign sign splits in two. Give -k 2.")
    if ks and max(ks) > (options.embed.max_k or max(ks)):
        raise UsageError(f"-k {max(ks)} is above --max-k {options.embed.max_k}.")
