"""spectral info"""

from typing import TYPE_CHECKING

from spectral_cli.cli import groups
from spectral_cli.cli.command import command

if TYPE_CHECKING:
    from spectral_cli.cli.job import Job


@command(
    "info",
    ("Output", [groups.output("Default: stdout."), groups.FORMAT, *groups.REPORTING]),
    groups.FILE,
    groups.COLUMNS,
    groups.GRAPH,
    groups.RESOURCES,
)
def main(job: "Job") -> None:
    """Show what a stage file holds, or how a table would be read.

    spectral info penguins.csv
    spectral info points.embed.npz --format json
    """
    from spectral_cli.formats import envelope
    from spectral_cli.io.archive import Archive
    from spectral_cli.report import formats
    from spectral_cli.tasks import model_files, summary

    _ = job.format
    job.start()
    source, result = job.sources[0], {}
    if source.format == "npz" and "meta" in (archive := Archive(source)):
        meta = envelope.read_meta(archive, tuple(envelope.KINDS))
        result = {
            key: value for key, value in meta.items() if key not in ("stages", "model", "cache")
        }
        if meta["kind"] == "model":
            result |= summary.of_model(source.name, model_files.model_in(archive))
    if "model" not in result:
        run = job.open()
        _ = run.resumed and run.graph  # an old file's graph may have to be built again
        result = {"kind": run.data.facts.kind} | result | summary.of_stages(run)
        result |= {} if run.built_graph else {"cost": summary.of_cost(run)}
    job.finish(
        lambda: job.write_result(result, result, list(formats.flattened(result))),
        lambda: result,
        None,
    )
