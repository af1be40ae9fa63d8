"""How a function becomes a command: grouped help that opens with examples, and a `Job` to run."""

import inspect
from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

from spectral_cli.cli import values
from spectral_cli.cli.groups import Group

INPUTS = click.Argument(["inputs"], nargs=-1, required=True, type=values.FILE, metavar="INPUT...")


def write_opening(
    command: click.Command, ctx: click.Context, formatter: click.HelpFormatter
) -> None:
    """The docstring's first line, its indented examples, the usage, and then the rest."""
    summary, examples, *rest = inspect.cleandoc(command.help or "").split("\n\n")
    formatter.write_text(summary)
    formatter.write(
        "\nExamples:\n" + "".join(f"  {line.strip()}\n" for line in examples.splitlines()) + "\n"
    )
    command.format_usage(ctx, formatter)
    for paragraph in rest:
        formatter.write_paragraph()
        formatter.write_text(paragraph)


class GroupedCommand(click.Command):
    groups: tuple[Group, ...] = ()

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_opening(self, ctx, formatter)
        for title, options in self.groups:
            with formatter.section(title):
                formatter.write_dl(
                    [record for o in options if (record := o.get_help_record(ctx))], col_max=22
                )


def command(
    name: str, *groups: Group, arguments: tuple[click.Argument, ...] = (INPUTS,)
) -> Callable[[Callable[..., None]], click.Command]:
    """The function gets a `Job`, and by name whichever of the options it lists."""

    def decorate(function: Callable[..., None]) -> click.Command:
        def callback(**given: Any) -> None:
            from spectral_cli.cli.job import Job

            source = click.get_current_context().get_parameter_source
            typed = frozenset(key for key in given if source(key) is ParameterSource.COMMANDLINE)
            own = list(inspect.signature(function).parameters)[1:]
            with Job(name, given, typed) as job:
                function(job, **{key: given[key] for key in own})

        params = [*arguments, *(option for _, options in groups for option in options)]
        made = GroupedCommand(name, callback=callback, params=params, help=function.__doc__)
        made.groups = groups
        return made

    return decorate
