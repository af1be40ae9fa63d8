"""spectral plot"""

import os
from typing import TYPE_CHECKING, Any

from spectral_cli.cli import groups
from spectral_cli.cli.checks import GRAPH_OPTIONS, STAGE_OPTIONS, check_methods, refuse_idle
from spectral_cli.cli.command import command
from spectral_cli.errors import UsageError
from spectral_cli.options import DEFAULT_MAX_K, Options

if TYPE_CHECKING:
    from spectral_cli.cli.job import Job
    from spectral_cli.tasks.labelling import Labelling
    from spectral_cli.tasks.run import Run

_KINDS = ("clusters", "map", "profile", "tree", "spectrum", "affinity", "embedding", "k")


@command(
    "plot",
    (
        "Output",
        [
            groups.option("--kind", _KINDS, "What to draw. Default: clusters.", default="clusters"),
            groups.option(
                "--dims", ("2", "3"), "For clusters and embedding. Default: 2.", default="2"
            ),
            groups.output(
                "PNG, SVG or PDF, by its ending; for map also a table. Default: PNG on stdout."
            ),
            *groups.REPORTING,
        ],
    ),
    ("Clusters", [groups.K, groups.ESTIMATOR, groups.METHOD, *groups.FITTING]),
    *groups.PIPELINE,
)
def main(
    job: "Job", kind: str, dims: str, k: int | None, estimator: tuple[list[str], ...], method: str
) -> None:
    """Draw the clusters, or a stage on the way to them.

      spectral plot points.csv -k 3 -o clusters.png
      spectral plot tickets.parquet --kind map -o topics.svg
      spectral plot customers.csv -k 5 --kind profile -o segments.png
      spectral plot points.embed.npz --kind spectrum -o spectrum.svg
      spectral plot points.csv --kind k --estimator all -o k.pdf

    clusters shows the rows: on their columns or principal axes, or as a map if the table is wide or
    a network. map lays the graph out so that neighbours stay together; if -o names a table, it gets
    each row's x, y and cluster. profile shows the columns that tell the clusters apart, and tree
    the levels of cluster --levels. spectrum marks the chosen gap; affinity is the graph's matrix,
    ordered by cluster; embedding shows the eigenvectors; and k has each estimator's curve.
    """
    import io

    from spectral_cli.io import output, writers
    from spectral_cli.report import plots
    from spectral_cli.tasks import maps, summary, views
    from spectral_cli.tasks.estimation import public_spectrum
    from spectral_cli.tasks.row_tables import row_tables

    _check_options(job.options, kind, method, k)
    ending = (
        "png" if output.is_stdout(job.output) else (job.output or "").lower().rpartition(".")[2]
    )
    as_table = kind == "map" and writers.names_a_table(job.output)
    if not as_table and (job.to_terminal or ending not in ("png", "svg", "pdf")):
        raise UsageError("a picture needs -o with a name that ends in .png, .svg or .pdf.")
    job.start()
    if as_table:
        run = job.open()
        k, chosen = _settle_k(run, kind, int(dims), k, estimator)
        labels = _labelled(run, method, k).labels
        x, y = maps.make_map(run, labels[run.data.fitted.positions]).of_all().T
        tables = row_tables(run.data, {"x": x, "y": y, "cluster": labels})
        job.finish(
            lambda: writers.write_table(job.output, tables), lambda: chosen | summary.of_stages(run)
        )
        return
    encoded = io.BytesIO()
    with plots.canvas(ending, encoded, job.warn) as figure:
        run = job.open()
        if kind == "tree" and (method != "spectral" or not run.cuts_the_tree):
            raise UsageError(
                "--kind tree draws the default method's levels, which another --method and the "
                "textbook options (--graph, --laplacian, --assign, --regularize) do not have."
            )
        if kind == "clusters" and dims == "2" and views.needs_map(run):
            kind = "map"
        elif kind == "clusters":
            check_methods(job.options, [method], [k] if k else None)
        k, chosen = _settle_k(run, kind, int(dims), k, estimator)
        name = os.path.basename(run.data.name)
        if kind == "k":
            plots.draw_curves(figure, f"{name}: k = {k}", chosen["estimators"])
        elif kind == "spectrum":
            plots.draw_spectrum(figure, f"{name}: spectrum", public_spectrum(run).values, k)
        else:
            title = f"{name}: {method}, k = {k}"
            _draw_rows(figure, run, title, kind, _labelled(run, method, k), int(dims))

    def write() -> None:
        with output.writing(job.output) as file:
            file.write(encoded.getbuffer())

    job.finish(write, lambda: chosen | summary.of_stages(run))


def _check_options(options: Options, kind: str, method: str, k: int | None) -> None:
    if kind == "k" and k:
        raise UsageError("--kind k shows how k is chosen, so it cannot go with a -k that is given.")
    idle = set() if kind in ("clusters", "embedding") else {"dims"}
    idle |= {"method", "restarts", "covariance"} if kind in ("k", "spectrum") else set()
    refuse_idle(options, idle, f"--kind {kind}")
    refuse_idle(options, {"truth_file"}, "plot, which gives no scores")
    needs = {"profile": set(), "map": GRAPH_OPTIONS, "affinity": GRAPH_OPTIONS}
    check_methods(options, [method], [k] if k else None, needs.get(kind, STAGE_OPTIONS))


def _settle_k(
    run: "Run", kind: str, dims: int, k: int | None, estimator: tuple[list[str], ...]
) -> tuple[int, dict[str, Any]]:
    """k, and the report's section on its choice."""
    from spectral_cli.tasks import summary
    from spectral_cli.tasks.estimation import choose_k, settle_ks

    featureless = kind == "clusters" and run.data.features is None
    if kind not in ("spectrum", "embedding", "k") and not featureless:  # no eigenvector is drawn
        (k,), choice = settle_ks(run, [k] if k else None, estimator)
        return k, summary.of_choice(choice) if choice else {}
    if not k:
        choice = choose_k(run, estimator or [["all"]] * (kind == "k"))
        return choice.k, summary.of_choice(choice)
    run.expect(k, with_gap=True)
    if not run.built_embedding and not run.options.embed.max_k:
        run.max_k = max(k, DEFAULT_MAX_K if kind == "spectrum" else dims)
    return k, {}


def _labelled(run: "Run", method: str, k: int) -> "Labelling":
    from spectral_cli.tasks.fitting import fit
    from spectral_cli.tasks.labelling import label_rows

    return label_rows(run.data, fit(run, method, k))


def _draw_rows(
    figure: object, run: "Run", title: str, kind: str, result: "Labelling", dims: int
) -> None:
    import numpy as np

    from spectral_cli.report import cluster_plots, plots
    from spectral_cli.report.lettering import MOST_LABELS
    from spectral_cli.tasks import views
    from spectral_cli.tasks.descriptions import BRIEF, Clusters, describe
    from spectral_cli.tasks.maps import make_map
    from spectral_cli.tasks.profile_view import profile_view
    from spectral_cli.tasks.tree_view import tree_view

    labels, clusters = result.labels[run.data.fitted.positions], Clusters.of(result)
    rows = views.visible_rows(run, labels)
    if kind == "profile":
        profile = profile_view(run, clusters)
        title += f", the {len(profile.clusters)} largest" * (
            len(profile.clusters) < len(result.sizes)
        )
        cluster_plots.draw_profile(figure, title, profile)
    elif kind == "tree":
        levels, hubs = tree_view(run, result), run.data.features is None
        cluster_plots.draw_tree(figure, title, levels, len(result.sizes), hubs)
    elif kind == "map":
        entries = describe(run, clusters, clusters.sample(run.data, BRIEF), BRIEF, MOST_LABELS)
        places = make_map(run, labels).of_fitted(rows)
        cluster_plots.draw_map(figure, title, places, labels[rows], entries)
    elif kind == "affinity":
        sizes = np.bincount(labels[rows] + 1)[1:]
        plots.draw_affinity(figure, title, views.affinity_view(run, rows, labels), sizes)
    else:
        view = views.feature_view if kind == "clusters" else views.embedding_view
        plots.draw_points(figure, title, *view(run, rows, dims), labels[rows], result.sizes)
