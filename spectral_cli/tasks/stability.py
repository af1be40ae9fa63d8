"""How well each cluster survives a refit on other rows (Hennig, 2007)."""

import dataclasses

import numpy as np

from spectral_cli.arrays import Array, Labels, generator
from spectral_cli.dataset.dataset import Fitted
from spectral_cli.errors import InputError
from spectral_cli.explanation.overlaps import best_jaccard
from spectral_cli.graph.build import given_graph
from spectral_cli.graph.public import public_matrix
from spectral_cli.options import Options
from spectral_cli.scores.agreement import overlaps
from spectral_cli.tasks.estimation import settle_ks
from spectral_cli.tasks.fitting import fit
from spectral_cli.tasks.run import Run

REFITS = 9  # ten runs with the clustering itself


def stabilities(run: Run, method: str, labels: Labels, k: int) -> list[float | None]:
    """Each cluster's mean best Jaccard overlap; None if no resample had any of its rows.

    `labels` are those of the fitted rows. A resample is a bootstrap draw without its repeats.
    """
    rng, labelled = generator(run.seed, "stability"), np.flatnonzero(labels >= 0)
    found, failure = [], None
    for _ in range(REFITS):
        rows = np.unique(rng.choice(labelled, len(labelled)))
        present = len(np.unique(labels[rows]))
        options = dataclasses.replace(
            run.options,
            seed=int(rng.integers(2**31)),
            embed=dataclasses.replace(run.options.embed, max_k=None),
        )
        try:
            refit = _on_rows(run, rows, options)
            settle_ks(refit, [present], ())
            again = fit(refit, method, present).labels
        except InputError as error:  # too few distinct rows, or no edges, were drawn
            failure = error
            continue
        found.append(best_jaccard(overlaps(labels[rows], again, k, present)))
    if not found:
        raise InputError(f"--stability could not refit any resample of the rows: {failure}")
    counts = np.count_nonzero(~np.isnan(found), axis=0)
    totals = np.nansum(found, axis=0)
    return [float(total / n) if n else None for total, n in zip(totals, counts, strict=True)]


def _on_rows(run: Run, rows: Array, options: Options) -> Run:
    """A run on some of the fitted rows, or on the network among them."""
    data, graph = run.data, None
    if data.features is None:
        graph = given_graph(public_matrix(run.graph)[rows][:, rows])
    part = dataclasses.replace(
        data,
        facts=data.facts
        if data.sampled
        else dataclasses.replace(data.facts, rows=len(rows), skipped_rows=0),
        fitted=Fitted(np.arange(len(rows)), {}),
        features=None if data.features is None else data.features[rows],
        truth=None,
    )
    return Run(part, options, graph)
