"""The eigensolver on each kind of graph that it has a method for, and the neighbour searches."""

import numpy as np
import pytest
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from spectral_cli.embedding import solver
from spectral_cli.embedding.spectrum import spectrum
from spectral_cli.errors import InputError
from spectral_cli.geometry.cells import CellSearch, Shortlist
from spectral_cli.geometry.grid import LabelGrid
from spectral_cli.geometry.nearest import Search
from spectral_cli.graph import topology
from tests.helpers import blobs


def cycle(size):
    forward = sparse.csr_array((np.ones(size), (np.arange(size), np.roll(np.arange(size), 1))))
    return forward + forward.T


def solve(weights, counts, laplacian="symmetric", tau=0.0):
    weights = sparse.csr_array(weights)
    return spectrum(weights, laplacian, tau, counts, 1e-5, topology.dimension(weights), 0)


@pytest.mark.parametrize("sides", [(100_000,), (400, 400), (24, 24, 24), (7, 7, 7, 7, 7)])
def test_a_torus_has_every_repeated_eigenvalue(sides):
    weights, waves = cycle(sides[0]), 1 - np.cos(2 * np.pi * np.arange(sides[0]) / sides[0])
    expected = waves
    for side in sides[1:]:
        weights, expected = sparse.kronsum(weights, cycle(side)), np.add.outer(expected, waves)
    expected = np.sort(expected.ravel())[:8] / len(sides)
    np.testing.assert_allclose(solve(weights, [8]).values, expected, rtol=2e-3, atol=1e-12)


def test_a_mesh_in_random_order_has_the_same_eigenpairs():
    order = np.random.default_rng(0).permutation(200 * 210)
    weights = sparse.csr_array(sparse.kronsum(cycle(200), cycle(210)))[order][:, order]
    found = solve(weights, [3])
    wave = (1 - np.cos(2 * np.pi / 210)) / 2
    np.testing.assert_allclose(found.values, [0, wave, wave], rtol=2e-3)
    assert np.abs(weights @ found.vectors / 4 - found.vectors * (1 - found.values)).max() < 1e-6


def small_world(seed, nodes=1200):
    rng = np.random.default_rng(seed)
    pull = 1 + rng.pareto(1.5, nodes)
    tails, heads = rng.choice(nodes, (2, 4 * nodes), p=pull / pull.sum())
    heads = np.where(rng.random(len(heads)) < 0.7, heads // 4 * 4 + tails % 4, heads)
    one_way = sparse.csr_array((rng.lognormal(size=len(tails)), (tails, heads)), (nodes, nodes))
    return one_way + one_way.T + cycle(nodes) / 10


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("tau", [0.0, 3.0])
def test_a_small_world_matches_dense_eigh_across_two_solves(seed, tau):
    weights = small_world(seed)
    scale = (weights.sum(axis=1) + tau) ** -0.5
    expected = 1 - linalg.eigvalsh(weights.toarray() * np.outer(scale, scale))[::-1]
    found = solve(weights, [4, 9], tau=tau)
    np.testing.assert_allclose(found.values, expected[:9], atol=1e-5)
    np.testing.assert_allclose(found.vectors.T @ found.vectors, np.eye(9), atol=1e-6)
    np.testing.assert_array_equal(found.vectors[:, :4], solve(weights, [4], tau=tau).vectors)


@pytest.mark.parametrize("laplacian", ["symmetric", "unnormalized"])
def test_a_narrow_full_kernel_matches_dense_eigh(laplacian):
    points = np.random.default_rng(0).random((900, 2)) * [3, 1]
    weights = np.exp(-80 * cdist(points, points, "sqeuclidean")) - np.eye(900)
    expected = linalg.eigvalsh(csgraph.laplacian(weights, normed=laplacian == "symmetric"))
    np.testing.assert_allclose(solve(weights, [5], laplacian).values, expected[:5], atol=1e-6)


def test_identical_components_repeat_their_whole_spectrum():
    part = small_world(0, 400)
    values = solve(sparse.block_diag([part] * 3), [9]).values
    np.testing.assert_allclose(values, np.repeat(solve(part, [3]).values, 3), atol=1e-5)


def test_a_solver_that_does_not_converge_says_so(monkeypatch):
    monkeypatch.setattr(solver, "_MOST_STEPS", 1)
    monkeypatch.setattr(solver, "_LAST_RESORT_NODES", 0)
    with pytest.raises(InputError, match="residual"):
        solve(small_world(0), [20])


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize(("width", "count"), [(2, 1), (3, 12), (20, 3), (20, 30)])
def test_the_exact_search_matches_all_distances(width, count, p):
    points = blobs(2200, width)[0]
    apart = cdist(points + 0.1, points, "minkowski", p=p)
    lengths, found = Search(points, p).query(points + 0.1, count)
    np.testing.assert_array_equal(found, apart.argsort(axis=1)[:, :count])
    np.testing.assert_allclose(lengths, np.sort(apart, axis=1)[:, :count])


def test_the_cell_search_finds_nearly_all_neighbours():
    points = blobs(6000, 20, k=10, apart=6)[0].astype(np.float32)
    found, exact = (kind(points).query(points, 10)[1] for kind in (CellSearch, Search))
    assert (found[:, :, None] == exact[:, None]).any(axis=2).mean() > 0.98


def test_the_manhattan_shortlist_finds_nearly_all_neighbours():
    points = blobs(2000, 12)[0]
    found, exact = (
        search.query(points, 10)[1] for search in (Shortlist(points), Search(points, 1))
    )
    assert (found[:, :, None] == exact[:, None]).any(axis=2).mean() > 0.9


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("width", [1, 2, 3])
def test_the_grid_never_contradicts_the_search(width, p):
    points, labels = blobs(900, width, apart=3)
    queries = np.r_[blobs(30_000, width, apart=3, seed=1)[0], points * 1e6]
    search = Search(points, p)
    lengths, found = search.query(queries)
    answers = LabelGrid(search, labels).lookup(queries, within=0.7)
    settled = answers >= 0
    assert settled.sum() > 100
    np.testing.assert_array_equal(answers[settled], labels[found[settled, 0]])
    assert lengths[settled].max() <= 0.7
