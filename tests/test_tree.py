"""The parts of the default method, against dense formulas and scipy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, squareform

from spectral_cli.geometry.nearest import exact_neighbours
from spectral_cli.method import recipe
from spectral_cli.method.cutting import Cutter, Shares
from spectral_cli.method.merging import merged
from spectral_cli.method.moves import contract, move_nodes, smooth
from spectral_cli.method.nesting import above, below
from spectral_cli.method.structure import points_have_structure
from spectral_cli.method.tree import grow_tree
from spectral_cli.method.valleys import shallowest_valley
from spectral_cli.method.weights import conditioned, neighbour_weights
from tests.helpers import ari, blobs

SEEDS = st.integers(0, 9999)


def graph(rows=900, k=4, apart=4.0, seed=0):
    points, truth = blobs(rows, k=k, apart=apart, seed=seed)
    return neighbour_weights(*exact_neighbours(points, 12)), truth


def inside_and_chance(weights, labels):
    shares = weights.toarray() / weights.sum(dtype=float)
    same, volumes = labels[:, None] == labels, shares.sum(axis=1)
    return shares[same].sum(), np.outer(volumes, volumes)[same].sum()


def test_weights_follow_their_formula():
    points = np.random.default_rng(0).random((60, 3))
    apart = cdist(points, points) + np.diag(np.full(60, np.inf))
    near = np.sort(apart, axis=1)[:, :8]
    excess, scale = apart - near[:, :1], np.median(near[:, 2])
    chosen = np.exp(-1.5 * excess / (near - near[:, :1]).mean(axis=1)[:, None]) * (
        apart <= near[:, -1:]
    )
    chosen *= np.exp(-(np.maximum(apart / near[:, -1] - 2, 0) ** 2)) / np.sqrt(
        1 + (apart / scale) ** 2
    )
    expected = np.sqrt(chosen * chosen.T) + 0.2 * (chosen + chosen.T)
    found = neighbour_weights(*exact_neighbours(points, 8))
    np.testing.assert_allclose(found.toarray(), expected, atol=1e-5)


def test_conditioning_keeps_a_sparse_networks_edges_and_their_order():
    weights = graph()[0]
    before = weights.copy()
    found = conditioned(weights)
    assert (weights != before).nnz == 0 and found.nnz == weights.nnz
    assert (np.diff(found.data[np.argsort(weights.data)]) >= 0).all()


def test_contraction_is_the_product_with_the_memberships():
    weights, truth = graph()
    members = np.eye(4)[truth]
    expected = members.T @ weights.toarray() @ members
    np.testing.assert_allclose(contract(weights, truth).toarray(), expected, rtol=1e-4)


@given(SEEDS, st.sampled_from([0.5, 3, 40]), st.booleans())
@settings(max_examples=15)
def test_moves_raise_the_objective_and_can_keep_every_group(seed, resolution, keep):
    weights, start = graph(300, seed=seed)[0], np.random.default_rng(seed).permutation(300) % 20
    moved = move_nodes(weights, start, resolution, keep)
    before, after = (
        np.dot(inside_and_chance(weights, x), [1, -resolution]) for x in (start, moved)
    )
    assert after > before and (moved.max() == 19 or not keep)


def test_smoothing_mends_scattered_errors_and_empties_no_cluster():
    weights, truth = graph(apart=8)
    noisy = np.where(np.arange(900) % 10, truth, (truth + 1) % 4)
    assert ari(truth, smooth(weights, noisy, 0.9)) > 0.99
    noisy[0] = 4
    assert smooth(weights, noisy, 0.9)[0] == 4


@given(SEEDS, st.integers(2, 25))
@settings(max_examples=20)
def test_merging_equal_volumes_is_average_linkage(seed, k):
    alike = squareform(np.random.default_rng(seed).random(30 * 29 // 2))
    expected = hierarchy.cut_tree(hierarchy.average(1 - squareform(alike)), k)[:, 0]
    assert ari(expected, merged(alike + np.diag(30 - alike.sum(axis=1)), k)) == 1


def test_the_trees_figures_are_those_of_its_partitions():
    weights = graph(1500)[0]
    tree = grow_tree(weights)
    tree.check(1500)
    partitions = [tree.groups(depth) for depth in range(len(tree.parents) + 1)]
    partitions += [tree.of_cells(k)[tree.cells] for k in (30, 4, 1)]
    for labels in partitions:
        (at,) = np.flatnonzero(tree.counts == labels.max() + 1)
        expected = inside_and_chance(weights, labels)
        assert (tree.inside[at], tree.chance[at]) == pytest.approx(expected, abs=1e-5)
        assert Shares.of_nodes(weights, labels).outside == pytest.approx(1 - expected[0], abs=1e-5)
    cells = contract(weights, tree.cells).toarray().astype(float)
    degrees = np.diag(cells.sum(axis=1))
    np.testing.assert_allclose(
        tree.eigenvalues, linalg.eigvalsh(degrees - cells, degrees), atol=1e-5
    )


@pytest.mark.parametrize("k", [1, 2, 7, recipe.CELLS - 1, recipe.CELLS + 1, 1200, 1999, 2000])
def test_a_cut_has_exactly_k_clusters(k):
    weights = graph(2000)[0]
    labels = Cutter(weights, grow_tree(weights), None, thin=True).cut(k)
    assert sorted(set(labels)) == list(range(k))


@pytest.mark.parametrize(("apart", "deep"), [(0, False), (5, True)])
def test_a_valley_lies_between_two_blobs_and_not_through_one(apart, deep):
    points = blobs(1000, k=2, apart=apart)[0]
    halves = (points[:, 1] > apart / 2).astype(int)
    assert (shallowest_valley(points, halves, np.ones((2, 2), bool)) > 3) == deep


@given(SEEDS)
@settings(max_examples=30)
def test_any_two_labellings_can_be_made_to_nest(seed):
    rng = np.random.default_rng(seed)
    labels, other = rng.permutation(60) % 6 - 1, rng.permutation(60) % 9
    for coarse, fine in ((above(labels, other), labels), (labels, below(labels, other))):
        assert len(set(zip(coarse, fine, strict=True))) == len(set(fine))
        assert ((coarse < 0) == (fine < 0)).all()


def test_small_even_samples_seldom_pass_for_clusters():
    rng = np.random.default_rng(0)
    assert sum(points_have_structure(rng.random((200, 2))) for _ in range(30)) <= 2
