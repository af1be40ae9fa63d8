"""spectral explain"""

import dataclasses
from typing import TYPE_CHECKING

from spectral_cli.cli import groups
from spectral_cli.cli.checks import check_methods
from spectral_cli.cli.command import command
from spectral_cli.cli.outside_labels import check_label_options, label_options
from spectral_cli.errors import UsageError
from spectral_cli.options import EmbedOptions, GraphOptions, LabelOptions, Options, flag, names_of

if TYPE_CHECKING:
    from spectral_cli.cli.job import Job


@command(
    "explain",
    (
        "Output",
        [
            groups.output("Default: stdout."),
            groups.FORMAT,
            groups.option(
                "--stability", bool, "Refit on nine resamples, to see which clusters hold."
            ),
            *groups.REPORTING,
        ],
    ),
    (
        "Clusters",
        [
            *label_options("Anyone's labels, joined by id. Default: cluster the input first."),
            groups.K,
            groups.ESTIMATOR,
            groups.METHOD,
            *groups.FITTING,
        ],
    ),
    *groups.PIPELINE,
)
def main(
    job: "Job",
    labels: str | None,
    label_column: str | None,
    stability: bool,
    k: int | None,
    estimator: tuple[list[str], ...],
    method: str,
) -> None:
    """Say what each cluster is, and how far to trust it.

      spectral explain customers.csv -k 5 --stability
      spectral explain tickets.parquet --labels topics.csv
      spectral explain email.csv --labels teams.csv --format json

    For each cluster: the columns that set it apart, whether or not they were clustered on; the key
    words of its text; its marker words or genes; and its most typical rows, or a network's hubs.
    """
    from spectral_cli.dataset.columns import NothingToCluster
    from spectral_cli.report.descriptions import as_row
    from spectral_cli.tasks import explaining, summary
    from spectral_cli.tasks.descriptions import Clusters
    from spectral_cli.tasks.estimation import settle_ks
    from spectral_cli.tasks.fitting import fit
    from spectral_cli.tasks.labelling import label_rows
    from spectral_cli.tasks.outside_labels import given_clusters

    check_label_options(labels, label_column)
    if labels:
        _check_with_labels(job.options, stability)
        if "missing" not in job.options.given:  # a row with a gap still has its label
            table = dataclasses.replace(job.options.table, missing="impute")
            job.options = dataclasses.replace(job.options, table=table)
    check_methods(job.options, [method], [k] if k else None)
    _ = job.format
    job.start()
    choice, graph_asked = None, job.options.given & names_of(GraphOptions)
    try:
        run = job.open()
    except NothingToCluster as refusal:
        if not labels or stability or graph_asked or job.options.given & {"truth", "truth_file"}:
            raise
        run = explaining.without_features(refusal, job.options)
    if labels:
        clusters = explaining.named_clusters(
            given_clusters(run.data, labels, label_column, job.warn)
        )
        if graph_asked:  # for the conductance
            _ = run.graph
    else:
        (k,), choice = settle_ks(run, [k] if k else None, estimator)
        clusters = Clusters.of(label_rows(run.data, fit(run, method, k)))
    column = (label_column or "") if labels else None
    found, sampled = explaining.explain(run, clusters, column, method if stability else None)
    whole = {"clusters": found, "sample_rows": sampled}
    section = {"explanation": whole | {"hubs": run.data.features is None and bool(run.built_graph)}}

    def write() -> None:
        rows = [as_row(entry) for entry in found] if job.format in ("csv", "tsv") else []
        job.write_result(section, whole, rows)

    def summarise() -> summary.Summary:
        return (summary.of_choice(choice) if choice else {}) | summary.of_stages(run) | section

    job.finish(write, summarise, ["explanation"])


def _check_with_labels(options: Options, stability: bool) -> None:
    if idle := sorted(options.given & {"k", "estimator", "max_k"}):
        name = "-k" if idle[0] == "k" else flag(idle[0])
        raise UsageError(f"{name} does not go with --labels, which gives the clusters.")
    fitting = options.given & {"method", *names_of(EmbedOptions, LabelOptions)}
    if fitting and not stability:
        raise UsageError(f"with --labels, {flag(min(fitting))} applies only to --stability.")
