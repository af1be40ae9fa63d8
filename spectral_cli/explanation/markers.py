"""The words or genes that a cluster's rows use far more than other rows do."""

import numpy as np
from scipy import sparse

from spectral_cli.arrays import Array, Sparse, entry_rows, row_sums, with_values
from spectral_cli.explanation.strata import Strata, highest_entries
from spectral_cli.explanation.traits import Trait

_LEAST_RATIO = 1.25  # of the means of log(1 + count); on that scale even this is a clear excess
_LEAST_EVIDENCE = 3.0  # a log likelihood ratio, which chance gives once in a hundred
_STEPS = (0, *(2.0**power for power in range(-1, 11)))  # counts to be above, for the effect size


def marking_columns(counts: Sparse, strata: Strata, most: int) -> list[Array]:
    """For each cluster, the columns with the largest Poisson deviance m log(m/o) − m + o, where m
    and o are the means of log(1 + count) here and among the other rows, at equal row totals."""
    if np.count_nonzero(strata.drawn) < 2:
        return [np.empty(0, int)] * strata.k
    levelled = _levelled(counts)
    here, others = strata.means(with_values(levelled, np.log1p(levelled.data)))
    drawn = strata.drawn[entry_rows(here)]
    others = others + 0.5 / (len(strata.labels) - drawn)  # what was never seen is only rare
    deviance = here.data * np.log(here.data / others) - here.data + others
    telling = (here.data > _LEAST_RATIO * others) & (drawn * deviance >= _LEAST_EVIDENCE)
    return [here.indices[best] for best in highest_entries(here, deviance * telling, most)]


def markers_of(names: list[str], counts: Sparse, strata: Strata, most: int) -> list[list[Trait]]:
    """The values are mean raw counts. The effect size is that of any numeric trait."""
    chosen = marking_columns(counts, strata, most)
    clusters = np.repeat(np.arange(strata.k), [len(columns) for columns in chosen])
    used, columns = np.unique(np.concatenate(chosen), return_inverse=True)
    found: list[list[Trait]] = [[] for _ in chosen]
    if not len(used):
        return found

    def means(values: Sparse) -> Array:
        here, others = strata.means(values)
        return np.array([part[clusters, columns] for part in (here, with_values(here, others))])

    levelled = _levelled(counts)[:, used]
    above = (means((levelled > step).astype(np.float32)) for step in _STEPS)
    effects = np.max([here - others for here, others in above], axis=0).round(9)
    values = means(counts[:, used]).round(9).T.tolist()
    for at in np.argsort(-effects, kind="stable"):
        here, others = values[at]
        trait = Trait(
            names[used[columns[at]]], "mean", here, others, float(effects[at]), marker=True
        )
        found[clusters[at]].append(trait)
    return found


def _levelled(counts: Sparse) -> Sparse:
    """Each row scaled to the median total, so that long texts and deep cells mark nothing."""
    counts = sparse.csr_array(counts, dtype=np.float32, copy=True)
    counts.data.clip(0, out=counts.data)
    counts.eliminate_zeros()
    totals = row_sums(counts)
    usual = np.median(totals[totals > 0]) if counts.nnz else 1
    counts.data *= np.repeat(usual / np.maximum(totals, 1e-30), np.diff(counts.indptr))
    return counts
