"""Model files: the encoder and the rule that label or hash new rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from spectral_cli.arrays import Array, Labels, Matrix, generator
from spectral_cli.errors import InputError
from spectral_cli.features.encoder import Encoder
from spectral_cli.geometry.hashing import Hasher
from spectral_cli.io.archive import Archive, damage_reported
from spectral_cli.io.records import Packer, Unpacker
from spectral_cli.io.source import Source
from spectral_cli.partition.familiarity import Familiarity, fit_familiarity
from spectral_cli.partition.mixture import Mixture
from spectral_cli.partition.rules import Centres, LevelCentres, NearestNodes, Rule
from spectral_cli.pipeline import envelope
from spectral_cli.pipeline.dataset import Facts, spread
from spectral_cli.pipeline.labelling import confidence_columns, with_gaps
from spectral_cli.pipeline.run import Run
from spectral_cli.pipeline.stage_files import chosen_options


@dataclass(frozen=True)
class Model:
    method: str  # one of the clustering methods, or hash
    input: Facts
    encoder: Encoder
    rule: Rule | Hasher
    numbering: Labels  # from the rule's labels to the clusters' numbers
    familiarity: Familiarity

    def columns(self, features: Matrix, kept: Array, confidence: bool) -> dict[str, Any]:
        """The results for a block, of whose rows the `kept` ones have features."""
        rule, landmarks = self.rule, self.familiarity.landmarks
        points = landmarks.space.place(features)
        if isinstance(rule, NearestNodes):  # one search serves both columns
            own, lengths = rule.label_points(points, self.familiarity.radius)
        else:
            lengths = self.familiarity.gaps(points)
        extra = {"far": self.familiarity.far(features, points, lengths)}
        if self.encoder.categories:
            extra["far"] |= self.encoder.mostly_unseen(features)
        if isinstance(rule, Hasher):
            return code_column(rule, features, kept) | with_gaps(extra, kept)
        if not isinstance(rule, NearestNodes):
            own = rule.label(features)
        if confidence:
            extra = confidence_columns(rule, self.numbering, self.method == "gmm", features) | extra
        labels = spread(self.numbering.astype(np.int32)[own], kept, -1)
        return {"cluster": pa.array(labels)} | with_gaps(extra, kept)


def code_column(hasher: Hasher, features: Matrix, kept: Array) -> dict[str, Any]:
    return {"code": with_gaps({"": hasher.codes(features)}, kept)[""].cast(pa.string())}


def save_model(run: Run, path: str, method: str, rule: Rule | Hasher, numbering: Labels) -> None:
    data, packer = run.data, Packer()
    assert data.encoder
    landmarks = rule.landmarks if isinstance(rule, NearestNodes) else None
    familiarity = fit_familiarity(data.points("A model"), landmarks, generator(run.seed, "far"))
    model = Model(method, data.facts, data.encoder, rule, numbering, familiarity)
    options = packer.pack(chosen_options(run, False), "options")
    options["label"] = packer.pack(run.options.label, "")
    envelope.save(
        path, "model", run, {"options": options, "model": packer.pack(model, "")}, packer.arrays
    )


def load_model(source: Source) -> Model:
    if source.format != "npz":
        raise InputError(
            f"{source.name} is not a model. The model comes first: predict MODEL INPUT."
        )
    return model_in(Archive(source))


def model_in(archive: Archive) -> Model:
    meta = envelope.read_meta(archive, ("model",))
    with damage_reported(archive.source.name):
        model = Unpacker(archive).unpack(Model, meta["model"])
        # One row through the whole model shows that its parts fit each other.
        codes = [np.zeros(1, int) for _ in model.encoder.categories]
        model.columns(*model.encoder.encode(model.encoder.scaling.offset[None], codes), True)
        if sorted(model.numbering) != list(range(_label_count(model.rule))):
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
