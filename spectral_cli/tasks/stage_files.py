"""Graph and embedding files: public keys for other programs, and all that later stages need."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from spectral_cli import progress
from spectral_cli.arrays import Matrix
from spectral_cli.dataset.dataset import Dataset, Fitted, Reader, spread
from spectral_cli.embedding.spectrum import Embedding, row_spectrum
from spectral_cli.errors import UsageError
from spectral_cli.formats import envelope, schema
from spectral_cli.formats.records import SPARSE, TEXT, WHOLE, Arrays
from spectral_cli.formats.schema import Chosen, Stages
from spectral_cli.graph.public import public_matrix
from spectral_cli.io import arrow
from spectral_cli.io.archive import Archive, Growing, damage_reported
from spectral_cli.io.blocks import Block, Request, Texts, block_rows
from spectral_cli.io.columnar import StoredArray
from spectral_cli.io.scan import Remote, Scan
from spectral_cli.method import recipe
from spectral_cli.options import (
    ColumnOptions,
    EmbedOptions,
    FileOptions,
    GraphOptions,
    Options,
    flag,
    names_of,
)
from spectral_cli.tasks.coordinates import coordinate_blocks
from spectral_cli.tasks.run import Run


def chosen_options(run: Run, embedded: bool) -> Chosen:
    options = run.options
    embed = dataclasses.replace(options.embed, max_k=run.max_k) if embedded else None
    return Chosen(options.file, options.table, options.graph.resolved(), embed)


def save_graph(run: Run, path: str | None) -> None:
    graph, stored = run.graph, Arrays()
    if graph.tied:
        data, indices, starts = Growing(np.float32), Growing(np.int32), Growing(np.int64)
        starts.append(np.zeros(1))
        with progress.step("Tying rows to anchors"):
            for ties, _ in run.data.map(graph.ties):
                starts.append(ties.indptr[1:].astype(np.int64) + data.rows)
                data.append(ties.data)
                indices.append(ties.indices)
        stored.members |= {"data": data, "indices": indices, "indptr": starts}
        shape = [starts.rows - 1, len(graph.mass)]
    else:
        shape = SPARSE.write(public_matrix(graph).sorted_indices(), "", stored)["shape"]
    stored.members |= {
        "format": np.array(b"csr"),
        "shape": np.array(shape),
        "_is_array": np.array(True),
    }
    _save(run, path, stored, None)


def save_embedding(run: Run, path: str | None) -> None:
    stored, embedding = Arrays(), run.embedding
    if run.graph.tied:
        stored.add(embedding.spectrum.values, "eigenvalues")
        vectors = stored.members["eigenvectors"] = Growing(
            np.float32, len(embedding.spectrum.values)
        )
        for block, _ in coordinate_blocks(run):
            vectors.append(block)
    else:
        public = row_spectrum(run.graph, embedding)
        stored.add(public.values, "eigenvalues")
        stored.add(public.vectors, "eigenvectors")
    _save(run, path, stored, embedding)


def _save(run: Run, path: str | None, stored: Arrays, embedding: Embedding | None) -> None:
    data = run.data
    stages = Stages(data.facts, data.fitted, data.truth, data.encoder, run.graph, embedding)
    meta = {
        "matrix": "rows x anchors" if run.graph.tied else "rows x rows",
        "options": schema.OPTIONS.write(chosen_options(run, embedding is not None), "", stored),
        "stages": schema.STAGES.write(stages, "", stored),
    }
    if embedding:
        tree = schema.TREE.write(run.partitions.tree, "tree", stored)
        meta["cache"] = {"recipe": recipe.VERSION, "tree": tree}
    with progress.step("Saving"):
        arrays = stored.members | _row_arrays(data)
        kind = "embedding" if embedding else "graph"
        envelope.save(path, kind, run.seed, run.input_checksum, meta, arrays)


def _row_arrays(data: Dataset) -> dict[str, Any]:
    """The features and ids of every row, fitted or not."""
    arrays: dict[str, Any] = {}
    if data.features is not None and len(data.features) == data.facts.rows:
        arrays["features"] = data.features
    elif data.features is not None:
        arrays["features"] = Growing(data.features.dtype, data.features.shape[1])
        for features, kept in data.map(np.asarray):
            arrays["features"].append(spread(features, kept, np.nan))
    if data.reader.id is not None:
        text, ends = arrays["ids.text"], arrays["ids.ends"] = Growing(np.uint8), Growing(np.int64)
        for ids in data.id_blocks():
            ids = ids.fill_null(arrow.scalar("")) if ids.null_count else ids
            offsets = np.frombuffer(ids.buffers()[1], np.int32)[ids.offset :][: len(ids) + 1]
            ends.append(offsets[1:].astype(np.int64) - offsets[0] + text.rows)
            text.append(np.frombuffer(ids.buffers()[2], np.uint8)[offsets[0] : offsets[-1]])
    return arrays


@dataclass(frozen=True)
class _StoredPart:
    features: StoredArray | None
    ids: tuple[StoredArray, StoredArray] | None
    start: int
    stop: int

    def loaders(self, request: Request) -> Iterator[Callable[[], Block]]:
        yield self._load

    def _load(self) -> Block:
        rows = self.stop - self.start
        numbers = (
            self.features.rows(self.start, self.stop) if self.features else np.empty((rows, 0))
        )
        return Block(numbers, {0: self._ids(*self.ids)} if self.ids else {})

    def _ids(self, text: StoredArray, ends: StoredArray) -> Texts:
        with damage_reported(text.source.name):
            offsets = ends.rows(max(self.start - 1, 0), self.stop)
            offsets = offsets if self.start else np.r_[0, offsets]
            if not 0 <= offsets[0] <= offsets[-1] <= text.shape[0]:
                raise ValueError("its ids are out of order")
            buffers = (offsets - offsets[0]).astype(np.int32), text.rows(offsets[0], offsets[-1])
            ids = pa.StringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, buffers))
            ids.validate(full=True)
            return ids


def resume(archive: Archive, options: Options, remote: Remote | None) -> Run:
    name, meta = archive.source.name, envelope.read_meta(archive, ("graph", "embedding"))
    done = names_of(FileOptions, ColumnOptions, GraphOptions)
    done |= names_of(EmbedOptions) - {"max_k"} if meta["kind"] == "embedding" else set()
    if late := sorted(options.given & done - ({"truth"} if options.truth_file else set())):
        raise UsageError(
            f"{flag(late[0])} belongs to a stage that {name} has been through already. "
            "Give it to the command that made the file."
        )
    with damage_reported(name):
        chosen = schema.OPTIONS.load(meta["options"], archive)
        stages = schema.STAGES.load(meta["stages"], archive)
        seed, checksum = (
            WHOLE.load(meta["seed"], archive),
            TEXT.load(meta["input_checksum"], archive),
        )
        _check(archive, stages)
        tree, cache = None, meta.get("cache", {})
        if stages.graph and cache.get("recipe") == recipe.VERSION:
            tree = schema.TREE.load(cache["tree"], archive)
            tree.check(len(stages.graph.mass))
    embed = chosen.embed or options.embed
    options = dataclasses.replace(
        options,
        file=chosen.file,
        table=chosen.table,
        graph=chosen.graph,
        embed=dataclasses.replace(embed, max_k=options.embed.max_k or embed.max_k),
        seed=seed if options.seed is None else options.seed,
    )
    data = _dataset(archive, stages, remote)
    return Run(data, options, stages.graph, stages.embedding, tree, meta["kind"], checksum)


def _check(archive: Archive, stages: Stages) -> None:
    rows, positions, members = stages.input.rows, stages.fitted.positions, archive.members
    if stages.graph:
        stages.graph.check(len(positions))
    shapes = [positions[0] >= 0, positions[-1] < rows, (np.diff(positions) > 0).all()]
    shapes.append(bool(stages.graph or (stages.encoder and not stages.embedding)))
    if stages.encoder:
        shapes.append(members["features"].shape == (rows, stages.encoder.width))
    else:
        shapes.append(len(positions) == rows)
    if "ids.ends" in archive:
        shapes += [members["ids.ends"].shape == (rows,), members["ids.text"].dtype == np.uint8]
    if stages.truth:
        shapes += [
            stages.truth.codes.shape == (rows,),
            stages.truth.codes.max() < len(stages.truth.levels),
        ]
    if stages.graph and stages.embedding:
        spectrum = stages.embedding.spectrum
        shapes.append(spectrum.vectors.shape == (len(stages.graph.mass), len(spectrum.values)))
        shapes.append(np.isfinite(spectrum.vectors).all())
    if not all(shapes):
        raise ValueError("its parts do not fit each other")


def _dataset(archive: Archive, stages: Stages, remote: Remote | None) -> Dataset:
    facts, members, encoder = stages.input, archive.members, stages.encoder
    ids = (members["ids.text"], members["ids.ends"]) if "ids.ends" in archive else None
    stored, step = (
        members["features"] if encoder else None,
        block_rows(encoder.width if encoder else 1),
    )
    parts = [
        _StoredPart(stored, ids, at, min(at + step, facts.rows))
        for at in range(0, facts.rows, step)
    ]
    scan, features = Scan(parts, Request(), remote, [[part.start] for part in parts]), None
    if stored and len(stages.fitted.positions) == facts.rows:
        features = archive["features"]
    elif stored:
        with progress.step("Reading"):
            features = np.vstack(list(scan.map(functools.partial(_fitted, stages.fitted))))
    return Dataset(
        archive.source.name,
        facts,
        stages.fitted,
        stages.truth,
        encoder,
        features,
        scan,
        Reader(None, id=0 if ids else None),
        warnings=facts.row_warnings,
    )


def _fitted(fitted: Fitted, block: Block, start: int) -> Matrix:
    first, end = np.searchsorted(fitted.positions, [start, start + len(block.numbers)])
    return block.numbers[fitted.positions[first:end] - start]
