"""The block model generators draw what they say, at a cost set by the edges."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skline import induced_edge_labels
from skline.datasets import make_bipartite_sbm, make_edge_sbm

either_way = pytest.mark.parametrize("directed", [False, True])


@either_way
def test_every_pair_has_its_probability(directed):
    matrix = np.array([[0.9, 0.3], [0 if directed else 0.3, 0.5]])
    counts, draws = np.zeros((7, 7)), 300
    for seed in range(draws):
        edges = make_edge_sbm([3, 4], matrix, directed=directed, random_state=seed)[0]
        np.add.at(counts, (edges.source, edges.target), 1)
    blocks = np.repeat([0, 1], [3, 4])
    expected = matrix[blocks][:, blocks] * (1 - np.eye(7))
    expected = expected if directed else np.triu(expected)
    error = np.sqrt(expected * (1 - expected) / draws)
    assert (np.abs(counts / draws - expected) <= 4 * error).all()


@either_way
@pytest.mark.parametrize("exponent", [None, 2.5])
def test_rows_are_sorted_simple_and_labelled(exponent, directed):
    options = {"directed": directed, "degree_exponent": exponent, "centers": 2}
    edges, labels, blocks = make_edge_sbm([30, 1, 50], **options, random_state=0)
    assert (np.diff(edges.source * 81 + edges.target) > 0).all()
    assert (edges.source != edges.target).all()
    assert np.array_equal(labels, induced_edge_labels(edges, blocks, directed=directed))
    assert blocks.value_counts(sort=False).tolist() == [30, 1, 50]
    assert edges.equals(make_edge_sbm([30, 1, 50], **options, random_state=0)[0])


def test_the_extreme_probabilities():
    assert len(make_edge_sbm([4, 5], (1, 1))[0]) == 36
    assert len(make_edge_sbm([4, 5], (0, 1), directed=True)[0]) == 40
    assert make_edge_sbm([4, 5], (0, 0), centers=2)[0].shape == (0, 4)
    assert make_bipartite_sbm(4, 5, 0, 1)[0].shape == (0, 2)


def test_covariates_have_their_centres_and_noise():
    centers, noise = np.array([[0, 1], [5, 2], [-3, 3]]), np.array([0.1, 1, 2])
    edges, labels, _ = make_edge_sbm(
        [150] * 2, (0.5, 0.5), centers=centers, noise=noise, random_state=0
    )
    groups = edges[["x0", "x1"]].groupby(labels)
    assert_allclose(groups.mean(), centers, atol=0.1)
    assert_allclose(groups.std(), np.column_stack([noise, noise]), rtol=0.05)


@pytest.mark.parametrize(
    ("centers", "directed", "expected"),
    [
        (1, False, [1, -1, 2]),
        ([[[1], [2]], [[2], [3]]], False, [1, 2, 3]),
        ([[[1], [2]], [[7], [3]]], True, [1, 2, 7, 3]),
    ],
)
def test_forms_of_centers(centers, directed, expected):
    edges, labels, _ = make_edge_sbm(
        [3, 3], (1, 1), centers=centers, noise=0, directed=directed
    )
    assert np.array_equal(edges.x0, np.take(expected, labels))


@either_way
def test_degrees_follow_the_power_law_and_keep_their_mean(directed):
    n = 10_000
    edges = make_edge_sbm(
        [n // 2] * 2,
        (6e-3, 2e-3),
        degree_exponent=3.5,
        directed=directed,
        random_state=0,
    )[0]
    degrees = np.sort(np.bincount(edges.to_numpy().ravel()))
    assert degrees.mean() == pytest.approx(40 * (1 + directed), rel=0.02)
    hill = 1 + 1 / np.log(degrees[-500:] / degrees[-501]).mean()
    assert hill == pytest.approx(3.5, abs=0.4)


def test_a_large_sparse_graph_costs_its_edges():
    edges = make_edge_sbm([500_000] * 2, (1e-7, 1e-7), random_state=0)[0]
    assert len(edges) == pytest.approx(50_000, rel=0.02)


@pytest.mark.parametrize("n2", [10**12, 2**60])
def test_a_huge_side_costs_nothing(n2):
    edges, labels = make_bipartite_sbm(100, n2, 200 / n2, 0.2, random_state=0)
    assert len(edges) == pytest.approx(20_000, rel=0.03)
    assert edges.source.nunique() == len(labels) == 100
    assert edges.target.between(0, n2 - 1).all()
    assert edges.target.mean() == pytest.approx(n2 / 2, rel=0.02)


@pytest.mark.parametrize("delta", [0, 0.2, 1, 1.5, 2])
def test_shared_targets_follow_delta(delta):
    edges, labels = make_bipartite_sbm(200, 4000, 0.05, delta, random_state=0)
    assert not edges.duplicated().any()
    assert len(edges) == pytest.approx(40_000, rel=0.03)
    matrix = np.zeros((200, 4000))
    matrix[edges.source, edges.target] = 1
    shared, side = matrix @ matrix.T / (4000 * 0.05**2), labels.to_numpy()
    same = side[:, None] == side
    assert shared[same & ~np.eye(200, dtype=bool)].mean() == pytest.approx(
        1 + (delta - 1) ** 2, abs=0.06
    )
    assert shared[~same].mean() == pytest.approx(1 - (delta - 1) ** 2, abs=0.06)
    assert edges.equals(make_bipartite_sbm(200, 4000, 0.05, delta, random_state=0)[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": 5}, "sizes"),
        ({"sizes": [5, 0]}, "sizes"),
        ({"sizes": [10**6] * 2}, "past the limit"),
        ({"sizes": [10**11] * 2, "probabilities": (0, 0)}, "past the limit"),
        ({"probabilities": (1.2, 0)}, "probabilities"),
        ({"probabilities": np.eye(2)}, "3 × 3"),
        ({"probabilities": np.tri(3)}, "symmetric"),
        ({"centers": np.eye(3)}, "6 block pairs"),
        ({"centers": np.arange(9).reshape(3, 3, 1)}, "symmetric"),
        ({"noise": -1}, "noise"),
        ({"degree_exponent": 1}, "degree_exponent"),
    ],
)
def test_bad_block_models(options, message):
    with pytest.raises(ValueError, match=message):
        make_edge_sbm(**options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 5, 0.1, 1), "n1"),
        ((5, 2**62, 0, 1), "n2"),
        ((5, 5, 0.6, 1), "p must"),
        ((5, 5, 0.1, 3), "delta"),
        ((1000, 10**12, 0.1, 1), "past the limit"),
        ((10**11, 5, 0, 1), "past the limit"),
    ],
)
def test_bad_bipartite_models(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_bipartite_sbm(*arguments)
