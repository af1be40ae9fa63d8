"""The `spectral` command, and the one place where errors become messages and exit codes."""

import os
import warnings

import click

from spectral_cli import __version__
from spectral_cli.cli import (
    affinity,
    cluster,
    compare,
    completion,
    embed,
    estimate_k,
    explain,
    hash,
    info,
    plot,
    predict,
    quantize,
)
from spectral_cli.cli.command import write_opening
from spectral_cli.errors import InputError, UsageError
from spectral_cli.report.terminal import say

_MODULES = (
    cluster,
    explain,
    estimate_k,
    compare,
    predict,
    affinity,
    embed,
    info,
    plot,
    hash,
    quantize,
    completion,
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_opening(self, ctx, formatter)
        self.format_options(ctx, formatter)


@click.group(
    cls=_Commands,
    commands=[module.main for module in _MODULES],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="spectral %(version)s")
def spectral() -> None:
    """Spectral clustering of tables and networks, with no tuning.

      spectral cluster customers.csv -o segments.csv
      spectral explain customers.csv --labels segments.csv
      spectral plot customers.csv --kind map -o segments.png
      spectral affinity x.csv | spectral embed - | spectral cluster - -k 8

    Results go to stdout or -o, and a report to stderr. Each command has its own --help.
    """


def run(arguments: list[str]) -> int:
    if instruction := os.environ.get(completion.VARIABLE):
        return completion.answer(spectral, instruction)
    debugging = bool(os.environ.get("SPECTRAL_DEBUG"))
    if not debugging:
        warnings.simplefilter("ignore")
    try:
        # Not `spectral.main()`, which would turn a closed pipe into exit code 1.
        with spectral.make_context("spectral", list(arguments) or ["--help"]) as context:
            spectral.invoke(context)
    except click.exceptions.Exit as finished:
        return finished.exit_code if arguments else 2
    except BrokenPipeError:
        raise
    except (click.UsageError, UsageError) as error:
        say("Error", error.format_message() if isinstance(error, click.UsageError) else str(error))
        return 2
    except Exception as error:
        if debugging and not isinstance(error, InputError | FileNotFoundError):
            raise
        say("Error", _explained(error))
        return 1
    return 0


def _explained(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError) or "can't start new thread" in str(error):
        return "out of memory. State the limit with --memory, or use fewer --threads."
    if isinstance(error, OSError) and error.filename:
        return f"cannot read {error.filename}: {error.strerror}."
    if isinstance(error, OSError):
        return f"{error.strerror or error}. If it concerns temporary files, set TMPDIR."
    return f"the computation failed ({error!r}). Set SPECTRAL_DEBUG=1 to see where."
