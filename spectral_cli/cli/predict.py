"""spectral predict"""

from typing import TYPE_CHECKING

import click

from spectral_cli import progress
from spectral_cli.cli import groups, values
from spectral_cli.cli.checks import check_formats
from spectral_cli.cli.command import INPUTS, command
from spectral_cli.errors import UsageError, counted

if TYPE_CHECKING:
    from spectral_cli.cli.job import Job
    from spectral_cli.io.table import Table


@command(
    "predict",
    (
        "Output",
        [
            groups.TABLE_OUTPUT,
            groups.APPEND,
            groups.CONFIDENCE,
            groups.ID,
            *groups.REPORTING,
        ],
    ),
    (groups.FILE[0], groups.TEXT),
    ("Resources", [*groups.BUDGETS, groups.SCHEDULER]),
    arguments=(click.Argument(["model"], type=values.FILE), INPUTS),
)
def main(job: "Job", model: str, append: bool, confidence: bool, scheduler: str | None) -> None:
    """Label or hash new rows with a saved model.

      spectral predict train.model.npz new.csv -o labels.csv
      tail -n +1 -f readings.csv | spectral predict train.model.npz -

    Columns are matched by name. The column far is true for a row unlike any in training.
    """
    from spectral_cli.io.source import Stream
    from spectral_cli.io.writers import check_table_name, keeps_types, write_table
    from spectral_cli.tasks import summary
    from spectral_cli.tasks.appending import text_style
    from spectral_cli.tasks.model_files import load_model
    from spectral_cli.tasks.prediction import Tally, predict_tables

    check_table_name(job.output)
    job.start()
    source, tally = Stream(model, None).source(), Tally()
    fitted = load_model(source)
    if confidence and fitted.method == "hash":
        raise UsageError("--confidence does not apply to a model of spectral hash.")
    table = _new_rows(job, streamed=not scheduler)
    tables = predict_tables(
        fitted,
        table,
        tally,
        id_column=None if job.options.file.transpose else job.options.table.id,
        append=append,
        confidence=confidence,
        typed=keeps_types(job.output),
        remote=job.remote,
    )

    def write() -> None:
        with progress.step("Labelling"):
            write_table(job.output, tables, **(text_style(table, job.output) if append else {}))
        if tally.skipped:
            lack = "no counts" if fitted.encoder.counts else "missing values"
            job.warn([f"{counted(tally.skipped, 'row')} with {lack} skipped."])

    def summarise() -> summary.Summary:
        counts = vars(tally) | {
            "sizes": tally.sizes.tolist(),
            "numbers": sorted(fitted.numbering.tolist()),
            "name": table.name,
            "how_read": table.description,
        }
        return summary.of_model(source.name, fitted) | {"prediction": counts}

    job.finish(write, summarise)


def _new_rows(job: "Job", streamed: bool) -> "Table":
    from spectral_cli.dataset.sparse_tables import open_sparse_table
    from spectral_cli.dataset.transposing import transposed
    from spectral_cli.io.source import Stream
    from spectral_cli.io.table import Table, open_table, stream_table

    file = job.options.file
    if streamed and len(job.files) == 1 and not file.transpose:
        opened = stream_table(Stream(job.files[0], file.encoding), file)
        if isinstance(opened, Table):
            return opened
        check_formats(job.options, {opened.format})
        job.watch(sources := [opened])
    else:
        sources = job.sources
    if table := open_sparse_table(sources, file):
        return table
    table = open_table(sources, file)
    return transposed(table, job.options.table)[0] if file.transpose else table
