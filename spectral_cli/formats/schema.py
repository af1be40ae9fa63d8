"""What stage and model files hold. The keywords are the stored names, and never change."""

from dataclasses import dataclass

from spectral_cli.arrays import Labels
from spectral_cli.baselines.centres import Centres
from spectral_cli.baselines.mixture import Mixture
from spectral_cli.dataset.dataset import Facts, Fitted
from spectral_cli.dataset.encoder import Encoder
from spectral_cli.embedding.spectrum import Embedding, Spectrum
from spectral_cli.formats import preparation
from spectral_cli.formats.records import (
    ARRAY,
    FLAG,
    NUMBER,
    SPARSE,
    TEXT,
    WHOLE,
    added,
    nullable,
    one_of,
    record,
    sequence,
)
from spectral_cli.geometry.hashing import Hasher
from spectral_cli.geometry.space import Landmarks, Space
from spectral_cli.graph.graph import Graph
from spectral_cli.io.labels import Coded
from spectral_cli.method.matching import Matching
from spectral_cli.method.novelty import Novelty
from spectral_cli.method.rules import LevelCentres, NearestNodes, Rule
from spectral_cli.method.tree import Tree
from spectral_cli.options import (
    ColumnOptions,
    EmbedOptions,
    FileOptions,
    GraphOptions,
    LabelOptions,
)


@dataclass(frozen=True)
class Chosen:
    """The options of the stages that a file holds."""

    file: FileOptions
    table: ColumnOptions
    graph: GraphOptions
    embed: EmbedOptions | None


@dataclass(frozen=True)
class Stages:
    input: Facts
    fitted: Fitted
    truth: Coded | None
    encoder: Encoder | None
    graph: Graph | None  # None if it has to be built again
    embedding: Embedding | None


@dataclass(frozen=True)
class Model:
    method: str  # one of the clustering methods, or hash
    input: Facts
    encoder: Encoder
    rule: Rule | Hasher
    numbering: Labels  # from the rule's labels to the clusters' numbers
    novelty: Novelty

    @property
    def familiarity(self) -> Novelty:
        """Its stored name."""
        return self.novelty


OPTIONS = record(
    Chosen,
    file=preparation.FILE_OPTIONS,
    table=preparation.COLUMN_OPTIONS,
    graph=record(
        GraphOptions,
        graph=TEXT,
        neighbors=nullable(WHOLE),
        radius=nullable(NUMBER),
        anchors=nullable(WHOLE),
        kernel=TEXT,
        sigma=nullable(NUMBER),
        metric=TEXT,
    ),
    embed=nullable(
        record(
            EmbedOptions,
            laplacian=TEXT,
            regularize=nullable(NUMBER),
            max_k=nullable(WHOLE),
            tol=NUMBER,
        )
    ),
)
LABEL_OPTIONS = record(LabelOptions, assign=TEXT, restarts=nullable(WHOLE), covariance=TEXT)

_LANDMARKS = record(
    Landmarks,
    space=record(Space, metric=TEXT, unit=nullable(NUMBER), single=FLAG, axes=nullable(ARRAY)),
    points=ARRAY,
)
_MATCHING = record(Matching, knots=ARRAY)
_GRAPH = record(
    Graph,
    route=TEXT,
    description=TEXT,
    weights=SPARSE,
    mass=ARRAY,
    node_of_row=ARRAY,
    island_of_row=ARRAY,
    automatic=FLAG,
    landmarks=nullable(_LANDMARKS),
    tie_widths=nullable(ARRAY),
    whole=nullable(SPARSE),
    some_distances=added(nullable(ARRAY)),
)
_EMBEDDING = record(
    Embedding,
    laplacian=TEXT,
    tau=NUMBER,
    max_k=WHOLE,
    spectrum=record(Spectrum, values=ARRAY, vectors=ARRAY, residuals=ARRAY),
)
TREE = record(
    Tree,
    parents=sequence(ARRAY),
    between=ARRAY,
    merges=ARRAY,
    eigenvalues=ARRAY,
    counts=ARRAY,
    inside=ARRAY,
    chance=ARRAY,
)
STAGES = record(
    Stages,
    input=preparation.FACTS,
    fitted=preparation.FITTED,
    truth=nullable(preparation.CODED),
    encoder=nullable(preparation.ENCODER),
    graph=nullable(_GRAPH),
    embedding=nullable(_EMBEDDING),
)

_CENTRES = record(Centres, centres=ARRAY, p=WHOLE)
MODEL = record(
    lambda familiarity, **fields: Model(novelty=familiarity, **fields),
    method=TEXT,
    input=preparation.FACTS,
    encoder=preparation.ENCODER,
    rule=one_of(
        Centres=(Centres, _CENTRES),
        NearestNodes=(
            NearestNodes,
            record(NearestNodes, landmarks=_LANDMARKS, labels=ARRAY, margins=ARRAY, voters=WHOLE),
        ),
        LevelCentres=(
            LevelCentres,
            record(LevelCentres, matching=_MATCHING, vectors=ARRAY, centres=_CENTRES),
        ),
        Mixture=(
            Mixture,
            record(
                Mixture, shares=ARRAY, means=ARRAY, whiteners=ARRAY, axes=added(nullable(ARRAY))
            ),
        ),
        Hasher=(Hasher, record(Hasher, waves=ARRAY, phases=ARRAY)),
    ),
    numbering=ARRAY,
    familiarity=record(Novelty, landmarks=_LANDMARKS, radius=NUMBER),
)
