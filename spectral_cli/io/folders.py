"""The files that a folder stands for: the parts of one table, or a 10x matrix."""

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from spectral_cli.errors import InputError

Partition = tuple[tuple[str, str | None], ...]  # columns whose value is in a part's path

PARQUET_ENDINGS = (".parquet", ".pq", ".parq")
JSON_LINES_ENDINGS = (".jsonl", ".ndjson")
_COMPRESSED = re.compile(r"\.(gz|bz2|zst)$", re.IGNORECASE)
_NO_ENDING = re.compile(r"(?![A-Z]+$)[^.]+|.*\.\d+|\d+\.part")  # README is no part
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# These keep the files of deleted and replaced rows, and only their log says which those are.
_TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


class PartPath(str):
    """The path of a file that was found in a folder."""

    keys: Partition = ()


def expand(paths: Iterable[str]) -> list[str]:
    """Files as given, and each folder's files in its place."""
    files: list[str] = []
    for path in paths:
        folder = Path(path)
        files += (_tenx_files(folder) or _parts(folder)) if path and folder.is_dir() else [path]
    return files


def _tenx_files(folder: Path) -> list[str]:
    """The matrix, barcodes and features of a 10x folder, in that order; none of any other."""
    matrices = {
        _COMPRESSED.sub("", path.name).removesuffix("matrix.mtx"): str(path)
        for path in sorted([*folder.glob("[!.]*matrix.mtx*"), *folder.glob("matrix.mtx*")])
        if _COMPRESSED.sub("", path.name).endswith("matrix.mtx")
    }
    if not matrices:
        return []
    if len(matrices) > 1:
        raise InputError(f"{folder} holds {len(matrices)} 10x matrices. Give each its own folder.")
    ((prefix, matrix),) = matrices.items()

    def find(*names: str) -> str:
        found = (folder / f"{prefix}{name}.tsv{end}" for name in names for end in (".gz", ""))
        if path := next(filter(Path.is_file, found), None):
            return str(path)
        raise InputError(
            f"{folder} has no {prefix}{names[0]}.tsv beside its matrix, as a 10x folder has. "
            f"To read the matrix alone, give {matrix}."
        )

    return [matrix, find("barcodes"), find("features", "genes")]


def _parts(folder: Path) -> list[str]:
    """The files of the likeliest format, with part 2 before part 10."""
    visible = [
        path
        for path in sorted(folder.rglob("*"), key=lambda path: (_natural(path), path))
        if path.is_file()
        and path.stat().st_size
        and not any(name[0] in "._" for name in path.relative_to(folder).parts)
    ]
    ranks = {path: rank for path in visible if (rank := _rank(path)) is not None}
    if not ranks:
        raise InputError(f"{folder} is a folder with no .parquet, .csv or .jsonl files in it.")
    best = min(ranks.values())
    parts = [path for path, rank in ranks.items() if rank == best]
    _refuse_logged(folder, parts)
    for part in parts:
        if _COMPRESSED.search(part.name) and (copy := part.with_suffix("")) in ranks:
            raise InputError(f"{copy} and {part} may hold the same rows. Name the files to read.")
    return [_part_path(part, folder) for part in parts]


def _rank(path: Path) -> int | None:
    """Parquet comes first, then text, JSON Lines, and files with no ending."""
    name = _COMPRESSED.sub("", path.name)
    for rank, endings in enumerate((PARQUET_ENDINGS, (".csv", ".tsv"), JSON_LINES_ENDINGS)):
        if name.lower().endswith(endings):
            return rank
    if not _NO_ENDING.fullmatch(name):
        return None
    with path.open("rb") as file:
        return 0 if file.read(4) == b"PAR1" else 3


def _natural(path: Path) -> list[list[str | int]]:
    pieces = (enumerate(re.split(r"(\d+)", name)) for name in path.parts)
    return [[int(piece) if at % 2 else piece for at, piece in some] for some in pieces]


def _refuse_logged(folder: Path, parts: list[Path]) -> None:
    top = folder.resolve()
    while "=" in top.name or (top.name == "data" and top.with_name("metadata").is_dir()):
        top = top.parent
    inner = {folder / above for part in parts for above in part.relative_to(folder).parents}
    for place in sorted({top, *inner}):
        for log, kind in _TABLE_LOGS.items():
            if any(place.glob(log)):
                raise InputError(
                    f"{folder} holds a table in the {kind} format, whose files include deleted "
                    "and replaced rows. Export its current rows to Parquet, and give that."
                )


def _part_path(part: Path, folder: Path) -> PartPath:
    path = PartPath(part)
    pairs = (name.split("=", 1) for name in part.relative_to(folder).parts[:-1] if "=" in name)
    path.keys = tuple(
        (unquote(key), None if value == _HIVE_NULL else unquote(value)) for key, value in pairs
    )
    return path
