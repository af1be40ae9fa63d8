"""Reading the records of older format versions as those of the current one."""

from typing import Any


def migrated(meta: dict[str, Any]) -> dict[str, Any]:
    """`format_version` stays as it was, to be shown."""
    if meta["format_version"] == 1 and "stages" in meta:
        return meta | {"stages": _stages_of_version_1(meta["stages"])}
    return meta


def _stages_of_version_1(stages: dict[str, Any]) -> dict[str, Any]:
    """A graph had several weightings, of which the first is the public one, and each its spectrum.

    The graph of a categorical table joined levels, not rows; it is built again from the features.
    """
    graph, embedding = stages["graph"], stages["embedding"]
    if graph["matching"]:
        return stages | {"graph": None, "embedding": None}
    weights = next(iter(graph["weights"].values()))
    if embedding:
        embedding = embedding | {"spectrum": embedding["spectra"][embedding["preferred"]]}
    return stages | {"graph": graph | {"weights": weights}, "embedding": embedding}
