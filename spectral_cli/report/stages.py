"""The report's sections on the input, the graph, the spectrum and the choice of k."""

import itertools
import math
from typing import Any

from spectral_cli.errors import counted, listed
from spectral_cli.report.columns import column_lines
from spectral_cli.report.tables import Page, number
from spectral_cli.resources import format_size

_MOST_EIGENVALUES = 40


def show_input(page: Page, summary: dict[str, Any], whole: bool) -> None:
    """Unless `whole`, the stages that a file has been through are left out."""
    facts, lines = summary["input"], []
    size = counted(facts["rows"], "row" if facts["kind"] == "table" else "node")
    stage = facts.get("stage")
    origin = f"{stage} file" if stage else facts["how_read"]
    size = f"trained on {size}" if stage == "model" else size
    lines.append(("Input", f"{facts['name']}: {size}; {'; '.join([origin, *facts['notes']])}"))
    if whole or not stage:
        lines += column_lines(facts)
    if (graph := summary.get("graph")) and (whole or not stage):
        degrees = graph["degrees"]
        shape = (
            f"{counted(graph['nodes'], 'node')}, {counted(graph['edges'], 'edge')}, degrees "
            f"{degrees['min']:,} to {degrees['max']:,} (median {number(degrees['median'])}), "
            f"{counted(graph['components'], 'component')}"
        )
        shape += f", {graph['island_rows']:,} in islands" * (graph["island_rows"] > 0)
        lines += [
            ("Graph", graph["description"] + " (--graph)" * (graph["route"] != "given")),
            ("", shape),
        ]
    if cost := summary.get("cost"):
        memory = (
            f"{format_size(cost['memory_bytes'])} of {format_size(cost['memory_budget_bytes'])}"
        )
        lines.append(("Route", cost["route"] + " (--graph)"))
        lines.append(
            (
                "Cost",
                f"about {memory} ({cost['memory_set_by']}), {counted(cost['threads'], 'thread')}",
            )
        )
    if model := summary.get("model"):
        size = counted(model["bits"], "bit") if "bits" in model else f"k = {model['k']}"
        lines.append(("Model", f"{model['method']}, {size}"))
    if "format_version" in summary:
        made = f"version {summary['format_version']}, by spectral {summary['tool_version']}"
        lines += [
            ("Format", f"{made}, seed {summary['seed']}"),
            ("Source", summary["input_checksum"][:39] + "..."),
        ]
    page.facts(lines)


def show_spectrum(page: Page, spectrum: dict[str, Any], k: int | None) -> None:
    values = spectrum["eigenvalues"]
    gaps = [abs(after - before) for before, after in itertools.pairwise(values)]
    # Clusters give eigenvalues near zero, where only ratios tell; noise gives a bulk far from it.
    rising = [
        abs(value - values[0]) + 1e-3 * abs(values[-1] - values[0]) + 1e-13 for value in values
    ]
    steps = (
        gaps if spectrum["regularize"] else [math.log(b / a) for a, b in itertools.pairwise(rising)]
    )
    tallest, room = max(steps[1:], default=0) or 1, max(4, min(30, page.width - 46))
    first = max(0, min((k or 0) - _MOST_EIGENVALUES // 2, len(values) - _MOST_EIGENVALUES))
    rows = [
        [
            at + 1,
            f"{values[at]:.6f}" if values[at] < 1000 else number(values[at]),
            f"{gaps[at]:.6f}" if at < len(gaps) else "",
            f"{spectrum['residuals'][at]:.0e}" if spectrum["residuals"][at] else "0",
            (page.bar(steps[at] / tallest, room) if 0 < at < len(gaps) else "")
            + " < k" * (at + 1 == k),
        ]
        for at in range(first, min(len(values), first + _MOST_EIGENVALUES))
    ]
    about = [
        spectrum["laplacian"]
        + " Laplacian" * (spectrum["laplacian"] != "affinity")
        + " (--laplacian)"
    ]
    about += [f"degrees + {spectrum['regularize']:.3g} (--regularize)"] * bool(
        spectrum["regularize"]
    )
    about += [f"{len(rows)} of {len(values)} values"] * (len(rows) < len(values))
    page.facts([("Spectrum", ", ".join(about))])
    headers = [
        "k",
        "eigenvalue",
        "gap",
        "residual",
        "gap" if spectrum["regularize"] else "gap, on a log scale",
    ]
    page.table(headers, rows, [4], k - 1 - first if k else None)


def show_choice(page: Page, choice: dict[str, Any], whole: bool) -> None:
    estimators = choice["estimators"]
    levels = choice["levels"]
    if whole and levels:
        tallest = max(level["score"] for level in levels) or 1
        rows = [
            [
                f"{level['k']:,}",
                f"{level['score']:.2f}",
                f"{level['cut']:.3f}",
                f"{math.exp(level['step']):.3g}" if level["step"] else "-",
                page.bar(level["score"] / tallest, 20),
            ]
            for level in levels
        ]
        own = next((at for at, level in enumerate(levels) if level["k"] == choice["k"]), None)
        page.table(["level's k", "score", "cut", "step", ""], rows, [4], own)
    if whole or len(estimators) > 2:
        rows = [
            [name, found["k"], found["evidence"], found["space"]]
            for name, found in estimators.items()
        ]
        page.table(
            ["estimator", "k", "evidence", "worked in"],
            rows,
            [0, 2, 3],
            list(estimators).index(choice["chosen_by"]),
        )
        page.line()
    others = listed(f"{level['k']:,}" for level in levels if level["k"] != choice["k"])
    why = (
        f"{choice['k']:,}, by {choice['chosen_by']}: {estimators[choice['chosen_by']]['evidence']}"
    )
    why += f"; other levels {others}" * bool(others and not whole)
    if not whole and set(estimators) == {"auto", "eigengap"}:
        why += f"; eigengap {estimators['eigengap']['k']}"
    notes = [note for note in choice["notes"] if note[0].isupper()]  # the rest were warnings
    page.facts([("k", why), *(("", note) for note in notes)])


def show_columns(page: Page, columns: dict[str, list[int]]) -> None:
    rows = [
        [name, f"{len(sizes):,}", listed(f"{size:,}" for size in sizes)]
        for name, sizes in columns.items()
    ]
    page.table(["column", "clusters", "sizes"], rows, [0, 2])
