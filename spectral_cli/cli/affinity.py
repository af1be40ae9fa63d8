"""spectral affinity"""

from typing import TYPE_CHECKING

from spectral_cli.cli import groups
from spectral_cli.cli.command import command
from spectral_cli.errors import UsageError

if TYPE_CHECKING:
    from spectral_cli.cli.job import Job


@command(
    "affinity",
    ("Output", [groups.output("The graph file. Default: stdout."), *groups.REPORTING]),
    groups.FILE,
    groups.COLUMNS,
    groups.GRAPH,
    groups.RESOURCES,
)
def main(job: "Job") -> None:
    """Build the affinity graph, and save it as .npz.

      spectral affinity points.csv -o points.graph.npz
      spectral affinity points.csv --graph knn --kernel binary --neighbors 10 -o knn.npz

    The file opens with scipy.sparse.load_npz, and carries all that later commands need.
    """
    from spectral_cli.io.writers import names_a_table
    from spectral_cli.tasks import summary
    from spectral_cli.tasks.stage_files import save_graph

    if names_a_table(job.output):
        raise UsageError(f"-o {job.output}: a graph is an .npz file, not a table.")
    job.start()
    run = job.open()
    _ = run.graph
    job.finish(
        lambda: job.save_stage(lambda path: save_graph(run, path)), lambda: summary.of_stages(run)
    )
