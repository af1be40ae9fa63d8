"""spectral compare"""

from typing import TYPE_CHECKING

from spectral_cli.cli import groups, values
from spectral_cli.cli.checks import GRAPH_OPTIONS, check_methods
from spectral_cli.cli.command import command
from spectral_cli.cli.outside_labels import check_label_options, label_options
from spectral_cli.options import METHODS

if TYPE_CHECKING:
    from spectral_cli.cli.job import Job


@command(
    "compare",
    ("Output", [groups.output("Default: stdout."), groups.FORMAT, *groups.REPORTING]),
    (
        "Clusters",
        [
            groups.option("-k", values.KS, "Such as 3, 3,5 or 2..8. Default: auto."),
            groups.ESTIMATOR,
            groups.several("--method", METHODS, "Repeatable. Default, all of"),
            *label_options("Somebody else's labels, to score as method given."),
            *groups.FITTING,
        ],
    ),
    *groups.PIPELINE,
)
def main(
    job: "Job",
    k: list[int] | None,
    estimator: tuple[list[str], ...],
    method: tuple[list[str], ...],
    labels: str | None,
    label_column: str | None,
) -> None:
    """Score spectral clustering against k-means, GMM and others.

      spectral compare penguins.csv -k 3 --truth species
      spectral compare penguins.csv -k 2..6 --format csv > scores.csv
      spectral compare points.embed.npz -k 4 --labels theirs.csv

    Lower is better for WCSS, WCMD and the normalised cut; higher for silhouette, modularity,
    ARI, AMI and NMI.
    """
    from spectral_cli.tasks import summary
    from spectral_cli.tasks.comparison import compare
    from spectral_cli.tasks.estimation import settle_ks
    from spectral_cli.tasks.outside_labels import given_clusters

    methods = list(dict.fromkeys(name for names in method for name in names))
    check_methods(job.options, methods or METHODS, k, GRAPH_OPTIONS)  # for the normalised cut
    check_label_options(labels, label_column)
    _ = job.format
    job.start()
    run = job.open()
    given = given_clusters(run.data, labels, label_column, job.warn) if labels else None
    ks, choice = settle_ks(run, k, estimator)
    usual = METHODS if run.data.features is not None else METHODS[:1]
    rows, failures = compare(run, methods or usual, ks, given)
    job.warn(failures)

    def summarise() -> summary.Summary:
        return (
            (summary.of_choice(choice) if choice else {})
            | summary.of_stages(run)
            | {"comparison": rows}
        )

    job.finish(
        lambda: job.write_result({"comparison": rows}, rows, rows), summarise, ["comparison"]
    )
