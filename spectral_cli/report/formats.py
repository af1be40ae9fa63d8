"""A summary as text for people, or as JSON, CSV or TSV for programs."""

import csv
import io
import json
from collections.abc import Iterator
from typing import IO, Any


def as_text(summary: dict[str, Any], command: str, stream: IO[str] | None) -> str:
    from spectral_cli.report import descriptions, results, stages
    from spectral_cli.report.tables import Page

    page = Page(stream)
    if "input" in summary:
        stages.show_input(page, summary, whole=command == "info")
    if "spectrum" in summary and command in ("embed", "estimate-k", "info"):
        stages.show_spectrum(page, summary["spectrum"], summary.get("k"))
    if "estimators" in summary:
        stages.show_choice(page, summary, whole=command == "estimate-k")
    sections = {
        "clusters": results.show_clusters,
        "columns": stages.show_columns,
        "explanation": descriptions.show_explanation,
        "comparison": results.show_comparison,
        "prediction": results.show_prediction,
        "picture": results.show_palette,
    }
    for key, show in sections.items():
        if key in summary:
            show(page, summary[key])  # type: ignore[operator]
    return page.text()


def as_json(value: Any) -> str:
    return json.dumps(value, indent=1, default=lambda item: item.tolist()) + "\n"


def as_delimited(rows: list[dict[str, Any]], kind: str) -> str:
    """CSV or TSV; the items of a list share a cell, with spaces between them."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t" if kind == "tsv" else ",", lineterminator="\n")
    writer.writerow(rows[0])
    for row in rows:
        writer.writerow(" ".join(map(str, v)) if isinstance(v, list) else v for v in row.values())
    return text.getvalue()


def flattened(value: Any, key: str = "") -> Iterator[dict[str, Any]]:
    """Nested data as rows of a dotted key and a value."""
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from flattened(item, f"{key}.{name}" if key else str(name))
    else:
        yield {"key": key, "value": value}
