"""spectral completion"""

import click

from spectral_cli.cli.command import GroupedCommand

VARIABLE = "_SPECTRAL_COMPLETE"


def answer(program: click.Command, instruction: str) -> int:
    from click.shell_completion import shell_complete

    return shell_complete(program, {}, "spectral", VARIABLE, instruction)


@click.command("completion", cls=GroupedCommand)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def main(context: click.Context, shell: str) -> None:
    """Print the script that completes commands in a shell.

    eval "$(spectral completion bash)"
    spectral completion fish > ~/.config/fish/completions/spectral.fish
    """
    context.exit(answer(context.find_root().command, f"{shell}_source"))
