"""The schema of what a file says about its input: the options, the rows, and the features."""

from spectral_cli.dataset.counts import Axes
from spectral_cli.dataset.dataset import Facts, Fitted
from spectral_cli.dataset.encoder import Category, Encoder
from spectral_cli.dataset.scaling import Scaling
from spectral_cli.dataset.transforms import Logs, Ranks, Sphere
from spectral_cli.formats.records import (
    ARRAY,
    FLAG,
    NUMBER,
    TEXT,
    WHOLE,
    added,
    mapping,
    nullable,
    one_of,
    record,
    sequence,
)
from spectral_cli.io.labels import Coded
from spectral_cli.options import ColumnOptions, FileOptions

FILE_OPTIONS = record(
    FileOptions,
    input_kind=nullable(TEXT),
    delimiter=nullable(TEXT),
    decimal=nullable(TEXT),
    header=nullable(FLAG),
    skip_rows=WHOLE,
    encoding=nullable(TEXT),
    sheet=added(nullable(TEXT)),
    transpose=added(FLAG),
)
COLUMN_OPTIONS = record(
    ColumnOptions,
    columns=sequence(TEXT, tuple),
    ignore=sequence(TEXT, tuple),
    id=nullable(TEXT),
    truth=nullable(TEXT),
    categorical=TEXT,
    scale=TEXT,
    missing=TEXT,
    transform=added(TEXT),
)
FACTS = record(
    Facts,
    kind=TEXT,
    how_read=TEXT,
    rows=WHOLE,
    id_name=TEXT,
    skipped_rows=WHOLE,
    filled_cells=WHOLE,
    skipped_columns=mapping(TEXT),
    notes=sequence(TEXT),
    skipped_for=added(TEXT),
)
CODED = record(Coded, levels=sequence(TEXT), codes=ARRAY)
FITTED = record(Fitted, positions=ARRAY, descriptors=mapping(CODED))
_AXES = record(Axes, depth=nullable(NUMBER), columns=ARRAY, weights=ARRAY, axes=ARRAY, centre=ARRAY)
_TRANSFORM = one_of(
    logs=(Logs, record(Logs, columns=ARRAY, knees=ARRAY)),
    ranks=(Ranks, record(Ranks, knots=ARRAY, shares=ARRAY)),
    sphere=(Sphere, record(Sphere)),
    axes=(Axes, _AXES),
)
ENCODER = record(
    Encoder,
    numeric=sequence(TEXT),
    scaling=record(
        Scaling, kind=TEXT, reason=TEXT, offset=ARRAY, divisor=ARRAY, mixing=added(nullable(ARRAY))
    ),
    categories=sequence(record(Category, name=TEXT, levels=sequence(TEXT))),
    fill=nullable(ARRAY),
    single=FLAG,
    transform=added(nullable(_TRANSFORM)),
    transform_reason=added(TEXT),
    level_axes=added(nullable(_AXES)),
)
