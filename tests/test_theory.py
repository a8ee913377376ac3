"""The papers' formulas, against brute force and simulation."""

import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.stats import binom

from skline.theory import (
    DampedBinomial,
    bipartite_thresholds,
    block_pair_matrix,
    edge_latent_positions,
    line_graph_spectrum,
    localization,
    mean_line_graph,
    spectrum_bounds,
)

B = np.array([[0.6, 0.2, 0.3], [0.2, 0.5, 0.1], [0.3, 0.1, 0.8]])


def line_graph(edges):
    incidence = np.eye(np.max(edges) + 1)[np.asarray(edges)].sum(axis=1)
    return incidence @ incidence.T - 2 * np.eye(len(edges))


def complete(sizes):
    """Return all pairs of vertices, and their indicators of the block pairs."""
    blocks = np.repeat(np.arange(len(sizes)), sizes)
    pairs = np.column_stack(np.triu_indices(len(blocks), 1))
    kinds = np.column_stack(np.triu_indices(len(sizes)))
    return pairs, (blocks[pairs][:, None] == kinds).all(axis=2).astype(float)


@pytest.mark.parametrize(("n", "m"), [(1, 3), (2, 1), (6, 40), (30, 29), (90, 40)])
def test_spectrum_of_multigraphs_and_forests(n, m):
    edges = np.random.default_rng(0).integers(n, size=(m, 2))
    expected = np.linalg.eigvalsh(line_graph(edges))[::-1]
    assert_allclose(line_graph_spectrum(edges), expected, atol=1e-10)


def test_spectrum_reads_named_columns():
    star = pd.DataFrame({"x": [0.5, 1, 2], "a": ["hub"] * 3, "b": list("pqr")})
    assert_allclose(line_graph_spectrum(star, source="a", target="b"), [2, -1, -1])


def test_spectrum_limits_components_and_not_vertices():
    assert_allclose(line_graph_spectrum(np.arange(60_000).reshape(-1, 2)), 0, atol=1e-9)
    with pytest.raises(ValueError, match="LineGraphEmbedding"):
        line_graph_spectrum(np.arange(30_000)[:, None] + [0, 1])


def test_bounds_hold_in_simulation():
    rng, n = np.random.default_rng(0), 150
    pairs = np.column_stack(np.triu_indices(n, 1))
    chances = rng.uniform(0.5, 0.6, len(pairs))
    bounds = spectrum_bounds(n, 0.5, 0.6)
    assert min(bounds) > 0
    for _ in range(10):
        values = line_graph_spectrum(pairs[rng.random(len(pairs)) < chances])
        assert max(bounds.lower, bounds.mean_lower) < values[n - 1]
        assert values[0] < min(bounds.upper, bounds.mean_upper)


def test_bounds_have_the_stated_risk():
    n, low, high = 500, 0.3, 0.4
    bounds = spectrum_bounds(n, low, high, risk=0.01)
    t = (bounds.lower + 2) / (low * (n - 2))
    assert_allclose(n * np.exp(-((1 - t) ** 2) * low * (n - 2) / 4), 0.01)
    t = (bounds.upper + 2) / (2 * high * (n - 1))
    assert_allclose(n * (np.e / t) ** (t * low * (n - 1)), 0.01)
    assert spectrum_bounds(10, 0.1, 0.1).lower == -2


@pytest.mark.parametrize("sizes", [[5], [2, 2], [3, 6, 4]])
def test_block_pair_matrix_acts_on_an_invariant_subspace(sizes):
    pairs, kinds = complete(sizes)
    q = kinds / np.sqrt(kinds.sum(axis=0))
    assert_allclose(line_graph(pairs) @ q, q @ block_pair_matrix(sizes), atol=1e-10)


def test_mean_line_graph_averages_over_every_graph():
    pairs, _ = complete([4])
    matrix = np.random.default_rng(0).random((4, 4))
    matrix = (matrix + matrix.T) / 2
    p, mean = matrix[tuple(pairs.T)], 0
    for kept in itertools.product((0, 1), repeat=6):
        mean += np.where(kept, p, 1 - p).prod() * np.outer(kept, kept)
    operator = mean_line_graph(matrix)
    assert_allclose(operator @ np.eye(6), mean * line_graph(pairs), atol=1e-12)
    assert_allclose(operator.T @ p, (mean * line_graph(pairs)) @ p)


def test_mean_line_graph_of_a_block_model_keeps_the_block_pairs():
    sizes = [3, 6, 4]
    kinds, b = complete(sizes)[1], B[np.triu_indices(3)]
    q = kinds / np.sqrt(kinds.sum(axis=0))
    expected = q @ (np.outer(b, b) * block_pair_matrix(sizes))
    assert_allclose(mean_line_graph(B, sizes=sizes) @ q, expected, atol=1e-12)


def test_latent_positions_factor_the_block_means():
    sizes = [3, 6, 4]
    pairs, kinds = complete(sizes)
    counts = kinds.sum(axis=0)
    draws = np.random.default_rng(0).binomial(
        counts.astype(int), B[np.triu_indices(3)], (100_000, 6)
    )
    averaging = kinds / counts * np.sqrt(draws / counts).mean(axis=0)
    expected = averaging.T @ (line_graph(pairs) + 2 * np.eye(len(pairs))) @ averaging
    positions = edge_latent_positions(sizes, B)
    assert_allclose(positions @ positions.T, expected, rtol=0.01)


def test_projected_line_graph_estimates_the_rescaled_latent_positions():
    sizes, b = [150, 200, 250], B[np.triu_indices(3)]
    pairs, kinds = complete(sizes)
    kept = np.random.default_rng(0).random(len(pairs)) < kinds @ b
    pairs, kinds = pairs[kept], kinds[kept]
    q = kinds / np.sqrt(kinds.sum(axis=0))
    ends = sp.eye_array(600, format="csr")
    ends = ends[pairs[:, 0]] + ends[pairs[:, 1]]
    vectors = np.linalg.svd(ends @ (ends.T @ q) - 2 * q, full_matrices=False)[0][:, :3]
    positions = kinds @ (edge_latent_positions(sizes, B) / np.sqrt(b)[:, None])
    assert np.linalg.lstsq(positions, vectors, rcond=None)[1].max() < 0.02


@pytest.mark.parametrize(
    ("n", "m", "p"), [(1, 0, 0.3), (2, 3, 0.1), (7, 900, 0.4), (4, 5, 0), (4, 5, 1)]
)
def test_damped_binomial_moments_match_the_double_sum(n, m, p):
    x, y = np.indices((n + 1, m + 1))
    z, chances = x / np.sqrt(np.maximum(x + y, 1)), binom.pmf(x, n, p)
    chances = chances * binom.pmf(y, m, p)
    expected = [np.sum(chances * z**order) for order in range(1, 6)]
    law = DampedBinomial(n, m, p)
    assert_allclose([law.moment(order) for order in range(1, 6)], expected)
    assert_allclose(law.var(), expected[1] - expected[0] ** 2, atol=1e-12)


def test_damped_binomial_samples_have_its_moments():
    law = DampedBinomial(3, 5, 0.2)
    sample = law.rvs(200_000, random_state=0)
    assert_allclose([sample.mean(), sample.var()], [law.mean(), law.var()], rtol=0.01)


def biadjacency(n1, n2, delta, p, rng):
    """Draw the model with each side's labels given by parity."""
    m = rng.poisson(n1 * n2 * p)
    u = rng.integers(n1, size=m)
    v = 2 * rng.integers(n2 // 2, size=m) + (u + (rng.random(m) > delta / 2)) % 2
    return sp.csc_array((np.ones(m), (u, np.unique(v, return_inverse=True)[1])))


def test_detection_threshold_is_where_the_reduced_graph_turns_detectable():
    n1, n2, delta = 20_000, 10**8, 0.2
    p = bipartite_thresholds(n1, n2, delta).detection
    matrix = biadjacency(n1, n2, delta, p, np.random.default_rng(0))
    pairs = matrix[:, np.flatnonzero(np.diff(matrix.indptr) == 2)].indices
    like = pairs[::2] % 2 == pairs[1::2] % 2
    assert_allclose(len(pairs) / n1 * (2 * like.mean() - 1) ** 2, 1, atol=0.08)


def test_deletion_recovers_where_the_svd_is_localised():
    rng, n1, n2 = np.random.default_rng(0), 300, 3 * 10**7
    thresholds = bipartite_thresholds(n1, n2, 0.2)

    def second(p, delete):
        matrix = biadjacency(n1, n2, 0.2, p, rng)
        gram = (matrix @ matrix.T).toarray()
        vector = np.linalg.eigh(gram - delete * np.diag(gram.diagonal()))[1][:, -2]
        return abs(np.sign(vector) @ (-1) ** np.arange(n1)) / n1, localization(vector)

    overlap, share = second(thresholds.diagonal_deletion, delete=True)
    assert overlap > 0.95 and share < 0.4
    overlap, share = second(thresholds.diagonal_deletion, delete=False)
    assert share > 0.9
    assert second(thresholds.svd, delete=False)[0] > 0.95


def test_localization_is_the_best_subset_share():
    vector = np.random.default_rng(0).standard_normal(9)
    best = max(map(sum, itertools.combinations(vector**2, 4))) / np.sum(vector**2)
    assert_allclose(localization(1e200 * vector), best)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (spectrum_bounds, (10, 0, 0.5), "p_min"),
        (spectrum_bounds, (10, 0.6, 0.5), "p_max"),
        (block_pair_matrix, ([1, 5],), "sizes"),
        (edge_latent_positions, ([5, 5], B), "2 × 2"),
        (mean_line_graph, (np.triu(B),), "symmetric"),
        (mean_line_graph, (2 * B,), "from 0 to 1"),
        (DampedBinomial, (2, 3, 1.5), "p must"),
        (bipartite_thresholds, (100, 10, 0.2), "n2"),
        (localization, ([0, 0, 0],), "not zero"),
    ],
)
def test_bad_arguments_are_named(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
