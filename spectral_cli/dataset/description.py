"""How an input was read and prepared, as plain data for the report."""

from dataclasses import asdict
from typing import Any

from spectral_cli.dataset.dataset import Facts
from spectral_cli.dataset.encoder import Encoder


def of_input(name: str, facts: Facts, encoder: Encoder | None) -> dict[str, Any]:
    summary = {"name": name, **asdict(facts)}
    if encoder:
        summary["numeric"] = encoder.numeric
        summary["categorical"] = [category.name for category in encoder.categories]
        summary["scaling"] = {"kind": encoder.scaling.kind, "reason": encoder.scaling.reason}
    return summary
