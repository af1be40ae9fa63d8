"""spectral embed"""

from typing import TYPE_CHECKING

from spectral_cli.cli import groups, values
from spectral_cli.cli.checks import check_methods
from spectral_cli.cli.command import command
from spectral_cli.errors import UsageError

if TYPE_CHECKING:
    from spectral_cli.cli.job import Job


@command(
    "embed",
    (
        "Output",
        [
            groups.output("The embedding file, or coordinates if it ends in .csv or .parquet."),
            *groups.REPORTING,
        ],
    ),
    (
        "Embedding",
        [
            groups.option("-k", values.K, "The same as --max-k: how many eigenvectors to find."),
            *groups.EMBEDDING[1],
        ],
    ),
    groups.FILE,
    groups.COLUMNS,
    groups.GRAPH,
    groups.RESOURCES,
)
def main(job: "Job", k: int | None) -> None:
    """Save the graph's eigenvectors and its tree of clusters.

      spectral embed points.graph.npz -o points.embed.npz
      spectral embed points.csv --max-k 5 -o coordinates.csv

    INPUT is a table, a network or a graph file. From the saved file, cluster is quick at any k.
    """
    from spectral_cli.io.writers import names_a_table, write_table
    from spectral_cli.tasks import summary
    from spectral_cli.tasks.coordinates import coordinate_tables
    from spectral_cli.tasks.stage_files import save_embedding

    check_methods(job.options, ["spectral"], [k] if k else None)
    if k and job.options.embed.max_k not in (None, k):
        raise UsageError("for embed, -k is the same as --max-k. Give one of them.")
    job.start()
    run = job.open()
    if k:
        run.expect(k, with_gap=True)
    _ = run.embedding

    def write() -> None:
        if names_a_table(job.output):
            write_table(job.output, coordinate_tables(run))
        else:
            job.save_stage(lambda path: save_embedding(run, path))

    job.finish(write, lambda: summary.of_stages(run))
