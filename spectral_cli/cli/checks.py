"""Options that cannot go together. One that would have no effect is an error, never ignored."""

from collections.abc import Collection

from spectral_cli.errors import UsageError
from spectral_cli.options import EmbedOptions, GraphOptions, Options, flag, names_of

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
    if options.file.delimiter and options.file.delimiter == options.file.decimal == ".":
        raise UsageError("--delimiter and --decimal cannot both be a point.")


def check_methods(
    options: Options, methods: Collection[str], ks: Collection[int] | None, uses_graph: bool
) -> None:
    """`ks` is None where k is to be chosen; `uses_graph` if anything else needs the graph."""
    unused = set() if "gmm" in methods else {"covariance"}
    unused |= {"restarts"} if set(methods) == {"spectral"} else set()
    if "spectral" not in methods:
        unused |= {"assign"} | (
            set() if uses_graph or not ks else names_of(GraphOptions, EmbedOptions)
        )
    if idle := sorted(unused & options.given):
        raise UsageError(f"{flag(idle[0])} does not apply to --method {','.join(methods)}.")
    if ks and "estimator" in options.given:
        raise UsageError("--estimator chooses k, so it cannot go with a -k that is given.")
    if options.label.assign == "sign" and list(ks or ()) != [2]:
        raise UsageError("--assign sign splits in two. Give -k 2.")
    if ks and max(ks) > (options.embed.max_k or max(ks)):
        raise UsageError(f"-k {max(ks)} is above --max-k {options.embed.max_k}.")
