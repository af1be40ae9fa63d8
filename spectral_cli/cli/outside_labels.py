"""The options of the commands that take somebody else's labels."""

import click

from spectral_cli.cli import groups, values
from spectral_cli.errors import UsageError


def label_options(purpose: str) -> list[click.Option]:
    return [
        groups.option("--labels", values.FILE, purpose),
        groups.option("--label-column", "COL", "Of --labels, such as level1. Default: cluster."),
    ]


def check_label_options(labels: str | None, column: str | None) -> None:
    if column and not labels:
        raise UsageError("--label-column names a column of --labels, which is not given.")
