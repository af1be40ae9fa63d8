"""spectral cluster"""

from typing import TYPE_CHECKING

from spectral_cli.cli import groups, values
from spectral_cli.cli.checks import check_methods
from spectral_cli.cli.command import command
from spectral_cli.errors import UsageError, counted
from spectral_cli.options import flag

if TYPE_CHECKING:
    from spectral_cli.cli.job import Job

_ONE_K = {"confidence", "levels", "match", "save_model"}


@command(
    "cluster",
    (
        "Output",
        [
            groups.TABLE_OUTPUT,
            groups.APPEND,
            groups.CONFIDENCE,
            groups.option("--levels", bool, "Add level1, level2, ...: coarser and finer clusters."),
            groups.option(
                "--match", values.FILE, "Number the clusters after an earlier file of labels."
            ),
            groups.SAVE_MODEL,
            *groups.REPORTING,
        ],
    ),
    ("Clusters", [groups.KS, groups.ESTIMATOR, groups.METHOD, *groups.FITTING]),
    *groups.PIPELINE,
)
def main(
    job: "Job",
    k: list[int] | None,
    estimator: tuple[list[str], ...],
    method: str,
    append: bool,
    confidence: bool,
    levels: bool,
    match: str | None,
    save_model: str | None,
) -> None:
    """Give each row a cluster.

      spectral cluster penguins.csv -k 3 --truth species --append -o birds.csv
      zcat cells.csv.gz | spectral cluster - --id barcode
      spectral cluster tickets.parquet --levels -o topics.csv
      spectral cluster email.csv --input-kind edges -k 42

    INPUT is a table (in one file, several, or a folder), a network, a stage file, or - for stdin.
    Clusters are numbered from 0, largest first; -1 marks a row that could not be placed.
    """
    from spectral_cli.io.writers import check_table_name, keeps_types, write_table
    from spectral_cli.tasks import appending, model_files, summary
    from spectral_cli.tasks.cluster_summary import of_clusters
    from spectral_cli.tasks.estimation import settle_ks
    from spectral_cli.tasks.fitting import fit, fit_levels
    from spectral_cli.tasks.labelling import label_levels, label_rows
    from spectral_cli.tasks.outside_labels import earlier_clusters, matched
    from spectral_cli.tasks.results import label_tables

    check_methods(job.options, [method], k)
    if len(k or ()) > 1 and (idle := sorted(_ONE_K & job.options.given)):
        raise UsageError(f"{flag(idle[0])} needs a single k.")
    check_table_name(job.output)
    job.start(may_replace_input=append)
    run = job.open()
    if levels and (method != "spectral" or not run.cuts_the_tree):
        raise UsageError(
            "--levels shows the default method's tree, so it cannot go with another --method, a "
            "named --graph, --laplacian or --assign, or --regularize."
        )
    style = appending.output_style(run.data, job.output, job.files) if append else {}
    earlier = earlier_clusters(run.data, match) if match else None
    if save_model:
        run.data.points("--save-model")
    ks, choice = settle_ks(run, k, estimator)
    results = [label_rows(run.data, fit(run, method, each)) for each in ks]
    result = matched(results[0], earlier) if earlier else results[0]
    if lost := run.data.facts.rows - run.data.facts.skipped_rows - int(result.sizes.sum()):
        job.warn([f"cluster -1 for {counted(lost, 'node')} in disconnected pieces of under five."])
    if save_model and result.clustering.rule:
        model_files.save_model(run, save_model, method, result.clustering.rule, result.numbering)
    columns = {"cluster": result.labels}
    if len(ks) > 1:
        columns = {f"k{own.clustering.k}": own.labels for own in results}
    elif levels:
        columns |= label_levels(run.data, fit_levels(run, result.clustering), result)

    def summarise() -> summary.Summary:
        if len(ks) > 1:
            return {"k": ks} | summary.of_stages(run) | summary.of_columns(columns)
        chosen = summary.of_choice(choice) if choice else {"k": ks[0]}
        found = chosen | summary.of_stages(run) | {"clusters": of_clusters(run, result)}
        return found | (summary.of_columns(columns) if levels else {})

    tables = label_tables(run.data, result, columns, append, confidence, keeps_types(job.output))
    job.finish(lambda: write_table(job.output, tables, **style), summarise)
