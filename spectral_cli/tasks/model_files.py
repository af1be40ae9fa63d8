"""Model files: the encoder and the rule that label or hash new rows."""

from typing import Any

import numpy as np

from spectral_cli.arrays import Array, Labels, Matrix, generator
from spectral_cli.baselines.centres import Centres
from spectral_cli.baselines.mixture import Mixture
from spectral_cli.dataset.dataset import spread
from spectral_cli.errors import InputError
from spectral_cli.formats import envelope, schema
from spectral_cli.formats.records import Arrays
from spectral_cli.formats.schema import Model
from spectral_cli.geometry.hashing import Hasher
from spectral_cli.io import arrow
from spectral_cli.io.archive import Archive, damage_reported
from spectral_cli.io.source import Source
from spectral_cli.method.novelty import fit_novelty
from spectral_cli.method.rules import LevelCentres, NearestNodes, Rule
from spectral_cli.tasks.results import code_column, confidence_columns
from spectral_cli.tasks.row_tables import with_gaps
from spectral_cli.tasks.run import Run
from spectral_cli.tasks.stage_files import chosen_options


def model_columns(model: Model, features: Matrix, kept: Array, confidence: bool) -> dict[str, Any]:
    """The results for a block, of whose rows the `kept` ones have features."""
    rule, landmarks = model.rule, model.novelty.landmarks
    points = landmarks.space.place(features)
    if isinstance(rule, NearestNodes):  # one search serves both columns
        own, lengths = rule.label_points(points, model.novelty.radius)
    else:
        lengths = model.novelty.gaps(points)
    extra = {"far": model.novelty.far(features, points, lengths)}
    if model.encoder.categories:
        extra["far"] |= model.encoder.mostly_unseen(features)
    if isinstance(rule, Hasher):
        return with_gaps(code_column(rule, features) | extra, kept)
    if not isinstance(rule, NearestNodes):
        own = rule.label(features)
    if confidence:
        extra = confidence_columns(rule, model.numbering, model.method == "gmm", features) | extra
    labels = spread(model.numbering.astype(np.int32)[own], kept, -1)
    return {"cluster": arrow.from_numpy(labels)} | with_gaps(extra, kept)


def save_model(run: Run, path: str, method: str, rule: Rule | Hasher, numbering: Labels) -> None:
    data, stored = run.data, Arrays()
    assert data.encoder
    landmarks = rule.landmarks if isinstance(rule, NearestNodes) else None
    novelty = fit_novelty(data.points("A model"), landmarks, generator(run.seed, "far"))
    model = Model(method, data.facts, data.encoder, rule, numbering, novelty)
    options = schema.OPTIONS.write(chosen_options(run, False), "", stored)
    options["label"] = schema.LABEL_OPTIONS.write(run.options.label, "", stored)
    meta = {"options": options, "model": schema.MODEL.write(model, "", stored)}
    envelope.save(path, "model", run.seed, run.input_checksum, meta, stored.members)


def load_model(source: Source) -> Model:
    if source.format != "npz":
        raise InputError(
            f"{source.name} is not a model. The model comes first: predict MODEL INPUT."
        )
    return model_in(Archive(source))


def model_in(archive: Archive) -> Model:
    meta = envelope.read_meta(archive, ("model",))
    with damage_reported(archive.source.name):
        model = schema.MODEL.load(meta["model"], archive)
        # One row through the whole model shows that its parts fit each other.
        codes = [np.zeros(1, int) for _ in model.encoder.categories]
        features, kept = model.encoder.encode(np.ones((1, len(model.encoder.numeric))), codes)
        model_columns(model, features, kept, True)
        numbers = model.numbering.tolist()  # they may have gaps, to match earlier labels
        distinct = len(set(numbers)) == len(numbers) == _label_count(model.rule)
        if not distinct or min(numbers, default=0) < 0:
            raise ValueError("its clusters do not match its rule")
    return model


def _label_count(rule: Rule | Hasher) -> int:
    match rule:
        case NearestNodes() if len(rule.labels) == len(rule.margins) == len(rule.landmarks.points):
            return len(np.bincount(rule.labels))
        case LevelCentres():
            return len(rule.centres.centres)
        case Centres():
            return len(rule.centres)
        case Mixture():
            return len(rule.shares)
    return 0
