"""Each stage's results as plain data. --report saves it, and `report` draws it."""

from dataclasses import asdict
from typing import Any, TypeAlias

import numpy as np

from spectral_cli import resources
from spectral_cli.arrays import Labels
from spectral_cli.dataset.description import of_input
from spectral_cli.formats.schema import Model
from spectral_cli.geometry.hashing import Hasher
from spectral_cli.graph import topology
from spectral_cli.method.routes import likely_route
from spectral_cli.tasks.estimation import Choice, public_spectrum
from spectral_cli.tasks.run import Run

Summary: TypeAlias = dict[str, Any]
# Rough peaks of memory: a row tied to anchors, a row with its neighbours, a pair, a parsed cell.
_TIED_ROW_BYTES, _NODE_BYTES, _PAIR_BYTES, _TEXT_CELL_BYTES = 200, 3000, 48, 16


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
            "max_k": embedding.max_k,
            "eigenvalues": spectrum.values.tolist(),
            "residuals": spectrum.residuals.tolist(),
        }
    return summary


def _of_graph(run: Run) -> Summary:
    graph = run.graph
    weights = graph.weights if graph.whole is None else graph.whole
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
    features = run.data.points("A cost")
    rows, route = len(features), likely_route(run.options.graph, len(features))
    each_row = {"anchors": _TIED_ROW_BYTES, "full": _PAIR_BYTES * rows}.get(route, _NODE_BYTES)
    is_text = run.data.table and run.data.table.layout
    parsed = _TEXT_CELL_BYTES * features.size if is_text else features.nbytes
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
    levels = [level.evidence for level in choice.levels]
    return {
        "k": choice.k,
        "chosen_by": choice.by,
        "levels": levels,
        "estimators": estimators,
        "notes": choice.notes,
    }


def of_columns(columns: dict[str, Labels]) -> Summary:
    """The sizes of the clusters in each column of a result that has several."""
    sizes = {name: np.bincount(labels[labels >= 0]) for name, labels in columns.items()}
    return {"columns": {name: s[s > 0].tolist() for name, s in sizes.items() if name != "cluster"}}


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
