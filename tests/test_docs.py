"""The manual matches --help, and its commands run."""

import re
import shutil
from pathlib import Path

import pytest

from spectral_cli.cli import app
from tests.helpers import ROOT, SAMPLES, shell, spectral, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = (ROOT / "docs/commands.md").read_text()
COMMANDS = app.spectral.commands
OPTIONS = [option for command in COMMANDS.values() for option in command.params]
FLAGS = {flag for o in OPTIONS for flag in o.opts + o.secondary_opts if flag.startswith("-")}


def blocks(page, language):
    """Fenced code. A `bash` block is run; an `sh` block needs a cluster or installs things."""
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_reference_has_exactly_the_options_of_the_commands():
    documented = set(
        re.findall(r"(?<![\w-])--?[a-z][a-z-]*", " ".join(re.findall("`(.*?)`", REFERENCE)))
    )
    assert documented - {"--help", "--version"} == FLAGS
    choices = {choice for option in OPTIONS for choice in getattr(option.type, "choices", ())}
    assert {choice for choice in choices if choice not in REFERENCE} == set()


@pytest.mark.parametrize("name", COMMANDS)
def test_help_opens_with_examples_and_the_reference_has_the_command(name):
    lines = spectral(name, "--help").text.splitlines()
    assert lines[2] == "Examples:" and f"spectral {name}" in lines[3]
    assert f"| `{name}" in REFERENCE


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "bash")], ids=lambda p: p.name)
def test_the_commands_on_a_page_run(page):
    shutil.copytree(SAMPLES, "sample_data")
    for makefile in blocks(page, "make"):
        write("Makefile", makefile)
    result = shell("\n".join(blocks(page, "bash")), MAKEFLAGS="")
    assert result.status == 0, result.err


def test_the_readme_shows_the_real_report():
    shutil.copytree(SAMPLES, "sample_data")
    command, *expected = blocks(PAGES[0], "console")[0].splitlines()
    shown = shell(command.removeprefix("$ ")).err.splitlines()
    assert [line for line in shown if not line.startswith("[")] == expected


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not Path(page.parent, target).exists()] == []
