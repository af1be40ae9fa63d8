"""The manual matches --help, and its commands run."""

import re
import shutil
import subprocess
import sys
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


def test_the_reference_lists_exactly_the_values_of_each_option():
    listed = dict(re.findall(r"^\| `(--[a-z-]+) ([^`]+)` \|", REFERENCE, re.MULTILINE))
    for option in (o for o in OPTIONS if hasattr(o.type, "choices") and o.opts[0] in FLAGS):
        assert listed[option.opts[0]].split("\\|") == list(option.type.choices)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_options_and_values_that_exist(page):
    spans = re.findall("`(.*?)`", re.sub("```.*?```", "", page.read_text(), flags=re.DOTALL))
    ours = (span for span in spans if span.split()[0] in (*COMMANDS, "spectral") or span[0] == "-")
    choices = {o.opts[0]: o.type.choices for o in OPTIONS if hasattr(o.type, "choices")}
    for flag, value in re.findall(r"(?<![\w-])(--[a-z-]+)(?: ([a-z][\w-]*))?", "\n".join(ours)):
        assert flag in FLAGS | {"--help", "--version"}
        assert not value or value in choices.get(flag, [value]), f"{flag} {value}"


@pytest.mark.parametrize("name", COMMANDS)
def test_help_opens_with_examples_and_the_reference_has_the_command(name):
    lines = spectral(name, "--help").text.splitlines()
    assert lines[2] == "Examples:" and f"spectral {name}" in lines[3]
    assert re.search(rf"^\| `{name} [A-Z]", REFERENCE, re.MULTILINE)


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
    shown = [line for line in shown if not line.startswith("[")]
    # Rounding in the linear algebra library breaks a tie between two neighbours either way.
    edges = re.compile(r"[\d,]+ edges")
    assert [edges.sub("", line) for line in shown] == [edges.sub("", line) for line in expected]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings}, name


def test_the_made_up_samples_are_what_their_generator_writes():
    subprocess.run([sys.executable, SAMPLES / "make_samples.py", "."], check=True)
    made = {path.name: path.read_text() for path in Path().glob("*.csv")}
    assert "customers.csv" in made and made == {name: (SAMPLES / name).read_text() for name in made}
