"""The report's lines on which columns were used, and how."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from spectral_cli.errors import counted, listed

_ELEMENT = re.compile(r"\[\d+\]$")


def column_lines(facts: dict[str, Any]) -> list[tuple[str, str]]:
    if "numeric" not in facts:
        return []
    lines = [
        (title, f"{len(facts[key]):,}: {listed(_vectors_as_one(facts[key]))} ({override})")
        for title, key, override in (
            ("Numeric", "numeric", "--columns"),
            ("Category", "categorical", "--categorical"),
        )
        if facts[key]
    ]
    by_reason: dict[str, list[str]] = {}
    for name, reason in facts["skipped_columns"].items():
        by_reason.setdefault(reason, []).append(name)
    skipped = [f"{listed(names)} ({reason})" for reason, names in by_reason.items()]
    lines += [("Skipped", "; ".join(skipped))] * bool(skipped)
    if facts["numeric"] and facts["transform"]["reason"]:
        lines.append(("Transform", _transform_line(facts["transform"], len(facts["numeric"]))))
    if axes := facts["transform"].get("level_axes"):
        lines.append(("Levels", f"very many or mostly noise, so reduced to {axes} principal axes"))
    if facts["numeric"]:
        lines.append(("Scaling", "{kind}: {reason} (--scale)".format(**facts["scaling"])))
    if facts["skipped_rows"]:
        rows = f"{counted(facts['skipped_rows'], 'row')} with {facts['skipped_for']} skipped"
        lines.append(("Missing", rows + " (--missing)" * ("missing" in facts["skipped_for"])))
    if facts["filled_cells"]:
        lines.append(("Missing", f"{counted(facts['filled_cells'], 'cell')} set to the median"))
    if facts.get("fitted_rows", facts["rows"]) < facts["rows"] - facts["skipped_rows"]:
        lines.append(("Sample", f"fitted on {facts['fitted_rows']:,} rows from all over the table"))
    return lines


def _vectors_as_one(names: list[str]) -> Iterator[str]:
    """The names, with the elements of a vector as one."""
    for stem, group in itertools.groupby(names, lambda name: _ELEMENT.sub("", name)):
        first, *rest = group
        yield f"the vector {stem}" if rest else first


def _transform_line(transform: dict[str, Any], numeric: int) -> str:
    text, columns = transform["kind"], transform.get("columns", ())
    if 0 < len(columns) < numeric:
        text += f" of {listed(columns, 4)}"
    if "axes" in transform:
        text += f", on {transform['axes']} principal axes"
    override = "" if transform["kind"] == "sphere" else " (--transform)"
    return f"{text}: {transform['reason']}{override}"
