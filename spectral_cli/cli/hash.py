"""spectral hash"""

import functools
from typing import TYPE_CHECKING

from spectral_cli.cli import groups, values
from spectral_cli.cli.checks import refuse_idle
from spectral_cli.cli.command import command

if TYPE_CHECKING:
    from spectral_cli.cli.job import Job


@command(
    "hash",
    (
        "Output",
        [
            groups.option("--bits", values.BITS, "The length of a code. Default: 32.", default=32),
            groups.TABLE_OUTPUT,
            groups.SAVE_MODEL,
            *groups.REPORTING,
        ],
    ),
    groups.FILE,
    groups.COLUMNS,
    groups.RESOURCES,
)
def main(job: "Job", bits: int, save_model: str | None) -> None:
    """Give each row a short binary code; near rows get near codes.

      spectral hash images.parquet --bits 32 -o codes.csv
      spectral hash images.parquet --bits 64 --save-model hash.npz -o codes.csv

    This is spectral hashing. Codes are hexadecimal, to be compared by Hamming distance.
    """
    import numpy as np

    from spectral_cli.arrays import generator
    from spectral_cli.geometry.hashing import fit_hasher
    from spectral_cli.io.writers import check_table_name, write_table
    from spectral_cli.tasks import model_files, summary
    from spectral_cli.tasks.results import code_column
    from spectral_cli.tasks.row_tables import row_tables

    refuse_idle(job.options, {"truth_file"}, "hash, which gives no scores")
    check_table_name(job.output)
    job.start()
    run = job.open()
    hasher = fit_hasher(run.data.points("hash"), bits, generator(run.seed, "hash"))
    if save_model:
        model_files.save_model(run, save_model, "hash", hasher, np.zeros(0, int))
    tables = row_tables(run.data, results_of=functools.partial(code_column, hasher))
    job.finish(
        lambda: write_table(job.output, tables),
        lambda: summary.of_stages(run) | {"model": {"method": "hash", "bits": bits}},
    )
