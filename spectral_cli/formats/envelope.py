"""What graph, embedding and model files share: the `meta` record, and its checks."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from spectral_cli import __version__
from spectral_cli.errors import InputError
from spectral_cli.formats.migration import migrated
from spectral_cli.io import output
from spectral_cli.io.archive import Archive, damage_reported, write_archive

FORMAT_VERSION = 2
KINDS = {"graph": "a graph", "embedding": "an embedding", "model": "a model"}


def save(
    path: str | None,
    kind: str,
    seed: int,
    checksum: str,
    meta: dict[str, Any],
    arrays: Mapping[str, Any],
) -> None:
    head = {
        "kind": kind,
        "format_version": FORMAT_VERSION,
        "tool": "spectral-cli",
        "tool_version": __version__,
        "seed": seed,
        "input_checksum": checksum,
    }
    with output.writing(path) as file:
        write_archive(file, {"meta": np.array(json.dumps(head | meta)), **arrays})


def read_meta(archive: Archive, kinds: tuple[str, ...]) -> dict[str, Any]:
    name, meta = archive.source.name, None
    if "meta" in archive and archive.members["meta"].dtype.kind == "U":
        with damage_reported(name):
            meta = json.loads(str(archive["meta"]))
    if not isinstance(meta, dict) or not {"kind", "format_version"} <= set(meta):
        raise InputError(
            f"{name} is an .npz file, but no stage file of spectral and no scipy sparse matrix. "
            "Save a table as .npy, CSV or Parquet."
        )
    with damage_reported(name):
        if meta["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{name} has format version {meta['format_version']}, from a newer spectral; this "
                f"one reads up to {FORMAT_VERSION}. Upgrade spectral-cli."
            )
        if meta["format_version"] < 1:
            raise ValueError("there is no such format version")
        if (kind := meta["kind"]) not in kinds:
            remedy = (
                "Use it with spectral predict."
                if kind == "model"
                else "Make one with --save-model."
            )
            needed = "a model" if kinds == ("model",) else "a table, a graph or an embedding"
            raise InputError(f"{name} is {KINDS[kind]}, and {needed} is needed here. {remedy}")
        return migrated(meta)
