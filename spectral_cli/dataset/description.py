"""How an input was read and prepared, as plain data for the report."""

from dataclasses import asdict
from typing import Any

from spectral_cli.dataset.counts import Axes
from spectral_cli.dataset.dataset import Facts
from spectral_cli.dataset.encoder import Encoder
from spectral_cli.dataset.transforms import Logs


def of_input(name: str, facts: Facts, encoder: Encoder | None) -> dict[str, Any]:
    summary = {"name": name, **asdict(facts)}
    if encoder:
        summary["numeric"] = encoder.numeric
        summary["categorical"] = [category.name for category in encoder.categories]
        summary["transform"] = _of_transform(encoder)
        summary["scaling"] = {"kind": encoder.scaling.kind, "reason": encoder.scaling.reason}
    return summary


def _of_transform(encoder: Encoder) -> dict[str, Any]:
    transform = encoder.transform
    summary: dict[str, Any] = {"kind": transform.kind if transform else "none"}
    if isinstance(transform, Logs):
        summary["columns"] = [encoder.numeric[at] for at in transform.columns]
    if isinstance(transform, Axes):
        summary["axes"] = transform.count
    if encoder.level_axes:
        summary["level_axes"] = encoder.level_axes.count
    return summary | {"reason": encoder.transform_reason}
