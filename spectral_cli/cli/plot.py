"""spectral plot"""

import os
from typing import TYPE_CHECKING

from spectral_cli.cli import groups
from spectral_cli.cli.checks import check_methods
from spectral_cli.cli.command import command
from spectral_cli.errors import UsageError
from spectral_cli.options import DEFAULT_MAX_K

if TYPE_CHECKING:
    from spectral_cli.cli.job import Job
    from spectral_cli.tasks.run import Run

_KINDS = ("clusters", "spectrum", "affinity", "embedding", "k")


@command(
    "plot",
    (
        "Output",
        [
            groups.option("--kind", _KINDS, "What to draw. Default: clusters.", default="clusters"),
            groups.option(
                "--dims", ("2", "3"), "For clusters and embedding. Default: 2.", default="2"
            ),
            groups.output("PNG, SVG or PDF, by its ending. Default: PNG on stdout."),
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
      spectral plot points.embed.npz --kind spectrum -o spectrum.svg
      spectral plot points.csv --kind k --estimator all -o k.pdf

    clusters shows the rows, on principal axes if there are many columns; spectrum marks the chosen
    gap; affinity is the graph's matrix, ordered by cluster; embedding shows the eigenvectors; and k
    has each estimator's curve.
    """
    import io

    from spectral_cli.io import output
    from spectral_cli.report import plots, summary
    from spectral_cli.tasks.estimation import choose_k, public_spectrum

    check_methods(job.options, [method], [k] if k else None, kind != "clusters")
    ending = (
        "png" if output.is_stdout(job.output) else (job.output or "").lower().rpartition(".")[2]
    )
    if job.to_terminal or ending not in ("png", "svg", "pdf"):
        raise UsageError("a picture needs -o with a name that ends in .png, .svg or .pdf.")
    if kind == "k" and k:
        raise UsageError("--kind k shows how k is chosen, so it cannot go with a -k that is given.")
    if "dims" in job.options.given and kind not in ("clusters", "embedding"):
        raise UsageError(f"--dims does not apply to --kind {kind}.")
    job.start()
    encoded, chosen = io.BytesIO(), {}
    with plots.canvas(ending, encoded) as figure:
        run = job.open()
        if k:
            run.expect(k, with_gap=True)
            if kind != "affinity" and not run.built_embedding and not job.options.embed.max_k:
                run.max_k = max(k, DEFAULT_MAX_K if kind == "spectrum" else int(dims))
        else:
            chosen = summary.of_choice(choose_k(run, estimator or [["all"]] * (kind == "k")))
        k, name = k or chosen["k"], os.path.basename(run.data.name)
        if kind == "k":
            plots.draw_curves(figure, f"{name}: k = {k}", chosen["estimators"])
        elif kind == "spectrum":
            plots.draw_spectrum(figure, f"{name}: spectrum", public_spectrum(run).values, k)
        else:
            _draw_rows(figure, run, f"{name}: {method}, k = {k}", kind, method, k, int(dims))

    def write() -> None:
        with output.writing(job.output) as file:
            file.write(encoded.getbuffer())

    job.finish(write, lambda: chosen | summary.of_stages(run))


def _draw_rows(
    figure: object, run: "Run", title: str, kind: str, method: str, k: int, dims: int
) -> None:
    import numpy as np

    from spectral_cli.report import plots
    from spectral_cli.tasks import views
    from spectral_cli.tasks.fitting import fit
    from spectral_cli.tasks.labelling import label_rows

    result = label_rows(run.data, fit(run, method, k))
    labels = result.labels[run.data.fitted.positions]
    rows = views.visible_rows(run, labels)
    if kind == "affinity":
        sizes = np.bincount(labels[rows] + 1)[1:]
        plots.draw_affinity(figure, title, views.affinity_view(run, rows, labels), sizes)
    else:
        view = views.feature_view if kind == "clusters" else views.embedding_view
        plots.draw_points(figure, title, *view(run, rows, dims), labels[rows], result.sizes)
