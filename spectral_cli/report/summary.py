"""Each stage's results as plain data. The JSON report is this; the tables are drawn from it."""

from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np

from spectral_cli import resources
from spectral_cli.arrays import Labels, Matrix, subsample
from spectral_cli.features.encoder import MISSING_LEVEL, Encoder
from spectral_cli.geometry.hashing import Hasher
from spectral_cli.geometry.lloyd import groups_of, medians
from spectral_cli.graph import topology
from spectral_cli.graph.build import likely_route
from spectral_cli.io.labels import Coded
from spectral_cli.pipeline.comparison import normalised_cuts
from spectral_cli.pipeline.dataset import Dataset, Facts
from spectral_cli.pipeline.estimation import Choice, public_spectrum
from spectral_cli.pipeline.labelling import Labelling
from spectral_cli.pipeline.model_files import Model
from spectral_cli.pipeline.run import Run
from spectral_cli.scores import agreement

Summary: TypeAlias = dict[str, Any]
_PROFILE_CELLS = 2_000_000


def of_input(name: str, facts: Facts, encoder: Encoder | None) -> Summary:
    summary = {"name": name, **asdict(facts)}
    if encoder:
        summary["numeric"] = encoder.numeric
        summary["categorical"] = [category.name for category in encoder.categories]
        summary["scaling"] = {"kind": encoder.scaling.kind, "reason": encoder.scaling.reason}
    return summary


def of_stages(run: Run) -> Summary:
    """The input, and the graph and spectrum as far as the run has them."""
    data = run.data
    summary = {"input": of_input(data.name, data.facts, data.encoder)}
    summary["input"] |= {"fitted_rows": len(data.fitted.positions), "stage": run.resumed}
    if run.built_graph:
        summary["graph"] = _of_graph(run)
    if embedding := run.built_embedding:
        spectrum = public_spectrum(run)
        summary["spectrum"] = {
            "laplacian": embedding.laplacian,
            "regularize": embedding.tau,
            "weighting": embedding.preferred if len(embedding.spectra) > 1 else None,
            "max_k": embedding.max_k,
            "eigenvalues": spectrum.values.tolist(),
            "residuals": spectrum.residuals.tolist(),
        }
    return summary


def _of_graph(run: Run) -> Summary:
    graph = run.graph
    weights = graph.main if graph.whole is None else graph.whole
    degrees = np.diff(weights.indptr) - (weights.diagonal() != 0)
    return {
        "route": graph.route,
        "description": graph.description,
        "nodes": weights.shape[0],
        "edges": int(degrees.sum()) // 2,
        "degrees": {
            "min": int(degrees.min()),
            "median": float(np.median(degrees)),
            "max": int(degrees.max()),
        },
        "components": int(topology.components(weights).max()) + 1,
        "island_rows": int(np.count_nonzero(graph.island_of_row >= 0)),
    }


def of_cost(run: Run) -> Summary:
    """What building the graph would take, judged from the table's shape."""
    features, encoder = run.data.points("A cost"), run.data.encoder
    assert encoder
    rows, width = features.shape
    route = likely_route(
        run.options.graph, rows, width, len(encoder.numeric), len(encoder.categories)
    )
    each_row = {"anchors": 200, "categories": 12 * width, "full": 48 * rows}.get(route, 3000)
    parsed = 16 * features.size if run.data.table and run.data.table.layout else features.nbytes
    held = features.nbytes + max(parsed, rows * each_row) + 4 * run.data.facts.rows
    return {
        "route": route,
        "memory_bytes": resources.LIBRARY_BYTES + held,
        "memory_budget_bytes": resources.budget.memory,
        "memory_set_by": resources.budget.memory_origin,
        "threads": resources.budget.threads,
    }


def of_choice(choice: Choice) -> Summary:
    estimators = {
        name: {key: value for key, value in asdict(estimate).items() if key != "details"}
        | estimate.details
        for name, estimate in choice.estimates.items()
    }
    return {"k": choice.k, "chosen_by": choice.by, "estimators": estimators, "notes": choice.notes}


def of_model(name: str, model: Model) -> Summary:
    size = (
        {"bits": len(model.rule.phases)}
        if isinstance(model.rule, Hasher)
        else {"k": len(model.numbering)}
    )
    return {
        "input": of_input(name, model.input, model.encoder) | {"stage": "model"},
        "model": {"method": model.method} | size,
    }


def of_clusters(run: Run, result: Labelling) -> Summary:
    data, clustering = run.data, result.clustering
    fitted, scores = result.labels[data.fitted.positions], {}
    summary = {"method": clustering.method, "k": clustering.k, "how": clustering.how}
    summary |= {
        "sizes": result.sizes.tolist(),
        "unlabelled": data.facts.rows - int(result.sizes.sum()),
    }
    if clustering.method == "spectral":
        scores["ncut"] = normalised_cuts(run, [fitted])[0]
    if data.features is not None:
        summary |= _profiles(data, fitted, clustering.k)
    if data.truth:
        table = agreement.crosstab(
            result.labels, data.truth.codes, clustering.k, len(data.truth.levels)
        )
        if table.any():
            scores |= {"ari": agreement.ari(table), "nmi": agreement.nmi(table)}
            summary["crosstab"] = {"classes": data.truth.levels, "counts": table.tolist()}
    return summary | {"scores": scores}


def _profiles(data: Dataset, labels: Labels, k: int) -> Summary:
    features, encoder, rng = data.points("A profile"), data.encoder, np.random.default_rng(0)
    assert encoder
    each = (
        len(labels)
        if features.size <= _PROFILE_CELLS
        else max(200, _PROFILE_CELLS // k // encoder.width)
    )
    rows = np.concatenate([subsample(group, each, rng) for group in groups_of(labels, k)])
    middles = medians(features[rows, : len(encoder.numeric)], labels[rows], k)
    commonest = {
        name: _commonest(column, labels, k) for name, column in data.fitted.descriptors.items()
    }
    profiles = [
        {
            "medians": dict(zip(encoder.numeric, values, strict=True)),
            "commonest": {name: column[cluster] for name, column in commonest.items()},
        }
        for cluster, values in enumerate(_in_own_units(encoder, middles).tolist())
    ]
    telling = [encoder.numeric[at] for at in np.argsort(-middles.std(axis=0), kind="stable")]
    return {
        "profiles": profiles,
        "profiles_sampled": data.sampled or len(rows) < len(labels),
        "most_telling": telling[:12],
    }


def _in_own_units(encoder: Encoder, middles: Matrix) -> Matrix:
    """Without the last digits, which scaling there and back has disturbed."""
    values = encoder.original(middles)
    sizes = np.maximum(np.abs(values).max(axis=0), np.abs(encoder.scaling.offset))
    units = 10.0 ** (
        np.ceil(np.log10(np.where(sizes > 0, sizes, 1))) - (6 if encoder.single else 13)
    )
    return np.vectorize(lambda value: float(f"{value:.13g}"), otypes=[float])(
        (values / units).round() * units
    )


def _commonest(column: Coded, labels: Labels, k: int) -> list[Summary]:
    levels = [*column.levels, MISSING_LEVEL]
    table = agreement.crosstab(labels, column.codes % np.int64(len(levels)), k, len(levels))
    return [
        {"value": levels[row.argmax()], "share": float(row.max() / max(row.sum(), 1))}
        for row in table
    ]
