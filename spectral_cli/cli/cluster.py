"""spectral cluster"""

from typing import TYPE_CHECKING

from spectral_cli.cli import groups
from spectral_cli.cli.checks import check_methods
from spectral_cli.cli.command import command
from spectral_cli.errors import counted

if TYPE_CHECKING:
    from spectral_cli.cli.job import Job


@command(
    "cluster",
    (
        "Output",
        [
            groups.output("CSV, TSV or Parquet, by its ending. Default: CSV on stdout."),
            groups.APPEND,
            groups.CONFIDENCE,
            groups.SAVE_MODEL,
            *groups.REPORTING,
        ],
    ),
    ("Clusters", [groups.K, groups.ESTIMATOR, groups.METHOD, *groups.FITTING]),
    *groups.PIPELINE,
)
def main(
    job: "Job",
    k: int | None,
    estimator: tuple[list[str], ...],
    method: str,
    append: bool,
    confidence: bool,
    save_model: str | None,
) -> None:
    """Give each row a cluster.

      spectral cluster penguins.csv -k 3 --truth species --append -o birds.csv
      zcat cells.csv.gz | spectral cluster - --id barcode
      spectral cluster email.csv --input-kind edges -k 42

    INPUT is a table (in one file, several, or a folder), a network, a stage file, or - for stdin.
    Clusters are numbered from 0, largest first; -1 marks a row that could not be placed.
    """
    from spectral_cli.io.writers import check_table_name, is_parquet, write_table
    from spectral_cli.report import summary
    from spectral_cli.tasks import appending, model_files
    from spectral_cli.tasks.estimation import settle_ks
    from spectral_cli.tasks.fitting import fit
    from spectral_cli.tasks.label_tables import label_tables
    from spectral_cli.tasks.labelling import label_rows
    from spectral_cli.tasks.profiles import of_clusters

    check_methods(job.options, [method], [k] if k else None, False)
    check_table_name(job.output)
    job.start(may_replace_input=append)
    run = job.open()
    style = appending.output_style(run.data, job.output, job.files) if append else {}
    if save_model:
        run.data.points("--save-model")
    (k,), choice = settle_ks(run, [k] if k else None, estimator)
    result = label_rows(run.data, fit(run, method, k))
    if lost := run.data.facts.rows - run.data.facts.skipped_rows - int(result.sizes.sum()):
        job.warn([f"cluster -1 for {counted(lost, 'node')} in islands of fewer than five."])
    if save_model and result.clustering.rule:
        model_files.save_model(run, save_model, method, result.clustering.rule, result.numbering)

    def summarise() -> summary.Summary:
        chosen = summary.of_choice(choice) if choice else {"k": k}
        return chosen | summary.of_stages(run) | {"clusters": of_clusters(run, result)}

    tables = label_tables(run.data, result, append, confidence, is_parquet(job.output))
    job.finish(lambda: write_table(job.output, tables, **style), summarise)
