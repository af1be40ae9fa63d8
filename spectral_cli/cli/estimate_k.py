"""spectral estimate-k"""

from typing import TYPE_CHECKING

from spectral_cli.cli import groups
from spectral_cli.cli.checks import check_estimators, refuse_idle
from spectral_cli.cli.command import command

if TYPE_CHECKING:
    from spectral_cli.cli.job import Job


@command(
    "estimate-k",
    ("Output", [groups.output("Default: stdout."), groups.FORMAT, *groups.REPORTING]),
    ("Choosing k", [groups.ESTIMATOR]),
    *groups.PIPELINE,
)
def main(job: "Job", estimator: tuple[list[str], ...]) -> None:
    """Say how many clusters there are.

      k=$(spectral estimate-k points.csv)
      spectral estimate-k points.csv --estimator all
      spectral estimate-k points.embed.npz --format json

    It prints one integer; the evidence goes to stderr. The answer 1 means no clusters were found.
    """
    from spectral_cli.tasks import summary
    from spectral_cli.tasks.estimation import choose_k

    check_estimators(job.options)
    refuse_idle(job.options, {"truth_file"}, "estimate-k, which gives no scores")
    whole = job.format
    job.start()
    run = job.open()
    choice = choose_k(run, estimator)

    def summarise() -> summary.Summary:
        return summary.of_choice(choice) | summary.of_stages(run)

    if not whole:
        job.finish(lambda: job.write(f"{choice.k}\n", job.output), summarise)
        return
    rows = [
        {
            "estimator": name,
            "k": found.k,
            "chosen": str(name == choice.by).lower(),
            "evidence": found.evidence,
            "space": found.space,
        }
        for name, found in choice.estimates.items()
    ]
    result = summarise()
    job.finish(
        lambda: job.write_result(result, result, rows),
        lambda: result,
        None if whole == "table" else (),
    )
