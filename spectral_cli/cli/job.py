"""One command's run: its options and budgets, its input, and where its results go."""

import contextlib
import functools
import sys
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from spectral_cli import options as option_types
from spectral_cli import resources
from spectral_cli.cli.checks import check_formats, check_options
from spectral_cli.errors import UsageError
from spectral_cli.io import output
from spectral_cli.options import Options, names_of
from spectral_cli.report import formats, meter, terminal

if TYPE_CHECKING:
    from spectral_cli.io.remote import DaskCluster
    from spectral_cli.io.source import Source
    from spectral_cli.tasks.run import Run


def _options(values: dict[str, Any], typed: frozenset[str]) -> Options:
    def group(kind: Any) -> Any:
        return kind(**{name: values[name] for name in names_of(kind) & typed})

    return Options(
        group(option_types.FileOptions),
        group(option_types.ColumnOptions),
        group(option_types.GraphOptions),
        group(option_types.EmbedOptions),
        group(option_types.LabelOptions),
        values.get("truth_file"),
        values.get("seed"),
        typed,
        tuple(name for names in values.get("estimator", ()) for name in names),
    )


class Job(contextlib.ExitStack):
    def __init__(self, command: str, values: dict[str, Any], typed: frozenset[str]) -> None:
        super().__init__()
        self.command, self._values = command, values
        inputs = values["inputs"]
        self.inputs: tuple[str, ...] = (inputs,) if isinstance(inputs, str) else inputs
        self.output: str | None = values["output"]
        self.options = _options(values, typed)
        self.files: list[str] = []  # the inputs, with folders expanded
        self.warnings: list[str] = []
        self._meter = self.enter_context(contextlib.ExitStack())
        self._guard = self.enter_context(contextlib.ExitStack())
        check_options(self.options)
        resources.configure(values["threads"], values["memory"])

    def start(self, may_replace_input: bool = False) -> None:
        """Find unusable outputs before any work."""
        from spectral_cli.io.folders import expand

        values = self._values
        others = [values[key] for key in ("model", "truth_file", "labels") if values.get(key)]
        if [*self.inputs, *others, values.get("match")].count("-") > 1:
            raise UsageError("stdin can be read only once. Name a file for the other input.")
        inputs = self.files = expand(self.inputs)
        outputs = {"--save-model": values.get("save_model"), "--report": values["report"]}
        output.check_outputs(outputs, inputs)
        output.check_outputs(
            {"-o": self.output} | outputs, others + inputs * (not may_replace_input)
        )
        if not values["quiet"] and sys.stderr:
            self._meter.enter_context(meter.showing_progress())

    @cached_property
    def remote(self) -> "DaskCluster | None":
        if not self._values.get("scheduler"):
            return None
        from spectral_cli.io.remote import DaskCluster

        return self.enter_context(contextlib.closing(DaskCluster(self._values["scheduler"])))

    @cached_property
    def sources(self) -> "list[Source]":
        from spectral_cli.tasks import inputs

        sources = inputs.open_sources(self.files, self.options.file.encoding)
        check_formats(self.options, {source.format for source in sources})
        if self._values.get("scheduler"):
            inputs.check_shared(sources)
        self.watch(sources)
        return sources

    def watch(self, sources: "list[Source]") -> None:
        """Let no output out if one of these has changed: its rows may be others by now."""

        def check() -> None:
            for source in sources:
                source.check_unchanged()

        self._guard.enter_context(output.guarded_by(check))

    def open(self) -> "Run":
        from spectral_cli.tasks.inputs import open_run

        run = open_run(self.sources, self.options, self.remote)
        self.warn(run.data.warnings)
        run.warn = self.warn
        return run

    def warn(self, messages: Iterable[str]) -> None:
        for message in messages:
            self.warnings.append(message)
            terminal.say("Warning", message)

    @property
    def to_terminal(self) -> bool:
        return output.is_stdout(self.output) and sys.stdout.isatty()

    @property
    def format(self) -> str | None:
        """--format, or else the one that the output's name ends in."""
        ending = (self.output or "").lower().rpartition(".")[2]
        if ending in ("parquet", "npz", "xlsx", "gz"):
            raise UsageError(
                f"-o {self.output}: this result is text. End its name in .csv or .json."
            )
        return self._values["format"] or (ending if ending in ("csv", "tsv", "json") else None)

    def write(self, text: str, path: str | None) -> None:
        self._meter.close()
        encoding = sys.stdout.encoding if self.to_terminal and path == self.output else "utf-8"
        with output.writing(path) as file:
            file.write(text.encode(encoding, "backslashreplace"))

    def write_result(self, summary: dict[str, Any], whole: Any, rows: list[dict[str, Any]]) -> None:
        """A result that has all four formats: `whole` is its JSON, and `rows` its CSV."""
        if self.format in ("csv", "tsv"):
            text = formats.as_delimited(rows, self.format)
        elif self.format == "json":
            text = formats.as_json(whole)
        else:
            stream = sys.stdout if output.is_stdout(self.output) else None
            text = formats.as_text(summary, self.command, stream)
        self.write(text, self.output)

    def finish(
        self,
        write: Callable[[], None],
        summarise: Callable[[], dict[str, Any]],
        hidden: Collection[str] | None = (),
    ) -> None:
        """Write the product, then report, without the `hidden` sections; None hides them all."""
        path = self._values["report"]
        summary = functools.cache(summarise)

        def show() -> None:
            if not self._values["quiet"] and hidden is not None and sys.stderr:
                visible = {key: value for key, value in summary().items() if key not in hidden}
                self._meter.close()
                gap = "\n" * bool(hidden and output.is_stdout(self.output))  # before the product
                sys.stderr.write(formats.as_text(visible, self.command, sys.stderr) + gap)

        def save() -> None:
            if path:
                self.write(formats.as_json(summary() | {"warnings": self.warnings}), path)

        if self.to_terminal:
            self._meter.close()
        if hidden:  # the product is the report's last section
            show()
        if (path or not self._values["quiet"]) and output.replaces(self.output, self.files):
            summary()  # it may read the input, which is about to go
        try:
            write()
        except BrokenPipeError:  # `| head` must not cost the report file
            save()
            raise
        self._guard.close()
        save()
        if not hidden:
            show()

    def save_stage(self, save: Callable[[str | None], None]) -> None:
        if self.to_terminal:
            self.warn(["nothing was saved, as stdout is a terminal. Give -o FILE.npz, or a pipe."])
        else:
            save(self.output)
