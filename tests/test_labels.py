"""From vertex blocks to edge labels, and back."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from skline import induced_edge_labels, summarize, vote_vertex_labels
from skline.datasets import make_edge_sbm
from skline.metrics import edge_cluster_score

either_way = pytest.mark.parametrize("directed", [False, True])


@either_way
def test_pairs_are_numbered_in_order(directed):
    rng = np.random.default_rng(0)
    edges, blocks = rng.integers(20, size=(200, 2)), np.arange(20) % 4
    pairs = [
        p for p in itertools.product(range(4), repeat=2) if directed or p[0] <= p[1]
    ]
    expected = [pairs.index(tuple(p if directed else sorted(p))) for p in blocks[edges]]
    named = pd.Series(blocks).map("wxyz".__getitem__)[::-1]
    for given in (
        blocks,
        list(blocks),
        named,
        named.to_dict(),
        named.astype("category"),
    ):
        assert induced_edge_labels(edges, given, directed=directed).tolist() == expected


def test_a_subset_of_rows_keeps_the_numbering():
    assert induced_edge_labels([("c", "c")], {"a": 0, "b": 1, "c": 2}).tolist() == [5]


DESIGNS = {
    "assortative": ([30] * 3, (0.4, 0.05)),
    "disassortative": ([30] * 3, (0.02, 0.4)),
    "tripartite": ([30] * 3, (0, 0.4)),
    "bipartite": ([30, 50], (0, 0.3)),
    "disconnected": ([30] * 3, (0.3, 0)),
    "unequal": ([200, 20, 5], (0.2, 0.1)),
    "many": ([15] * 25, (0.2, 0.05)),
}


@either_way
@pytest.mark.parametrize("design", DESIGNS)
def test_true_labels_give_the_true_blocks(design, directed):
    for seed in range(10, 13):
        edges, labels, blocks = make_edge_sbm(
            *DESIGNS[design], directed=directed, random_state=seed
        )
        found = vote_vertex_labels(
            edges,
            [f"c{-label}" for label in labels],
            blocks.max() + 1,
            directed=directed,
        )
        assert adjusted_rand_score(blocks[found.index], found) == 1


@either_way
@pytest.mark.parametrize("sizes", [[50] * 3, [200, 20, 10]])
def test_a_fifth_of_wrong_labels_is_outvoted(sizes, directed):
    edges, labels, blocks = make_edge_sbm(
        sizes, (0.15, 0.2), directed=directed, random_state=10
    )
    rng = np.random.default_rng(1)
    noisy = np.where(rng.random(len(labels)) < 0.2, rng.permutation(labels), labels)
    found = vote_vertex_labels(edges, noisy, 3, directed=directed)
    assert adjusted_rand_score(blocks, found) > 0.97
    assert found.equals(vote_vertex_labels(edges, noisy, 3, directed=directed))


@pytest.mark.parametrize("small", [0, 1e-3])
def test_weights_weigh_the_votes(small):
    edges, labels, blocks = make_edge_sbm([30] * 3, (0.3, 0.2), random_state=0)
    rival = induced_edge_labels(edges, np.arange(90) % 3)
    X = pd.concat([edges.assign(w=1.0), *[edges.assign(w=small)] * 3])
    found = vote_vertex_labels(X, np.hstack([labels, *[rival] * 3]), 3, weight="w")
    assert adjusted_rand_score(blocks, found) == 1


def test_bipartite_labels_go_both_ways():
    edges = np.argwhere(np.random.default_rng(0).random((20, 20)) < 0.5)
    blocks = {("source", i): i % 2 for i in range(20)}
    blocks |= {("target", i): 2 + i // 10 for i in range(20)}
    labels = induced_edge_labels(edges, blocks, bipartite=True)
    found = vote_vertex_labels(edges, labels, 4, bipartite=True)
    assert adjusted_rand_score([blocks[key] for key in found.index], found) == 1


@pytest.mark.parametrize("n_blocks", [1, 2, 4])
@pytest.mark.parametrize("labels", [[0, 0, 0, 0], [0, 1, 2, 3]])
def test_any_clustering_gives_blocks_by_id(labels, n_blocks):
    edges = [("a", "b"), ("b", "c"), ("c", "a"), ("d", "d")]
    found = vote_vertex_labels(edges, labels, n_blocks)
    assert found.index.tolist() == list("abcd")
    assert found.between(0, n_blocks - 1).all()


@pytest.mark.parametrize(
    ("labels", "n_blocks", "message"),
    [
        ([0], 2, "one entry for each of the 2 rows"),
        ([0, None], 2, "missing at row 1"),
        ([0, 1], 4, "more than the 3 vertices"),
        ([0, 1], 0, "n_blocks"),
    ],
)
def test_bad_votes(labels, n_blocks, message):
    with pytest.raises(ValueError, match=message):
        vote_vertex_labels([(0, 1), (1, 2)], labels, n_blocks)


@pytest.mark.parametrize(
    ("blocks", "options", "message"),
    [
        ([0, 1], {}, "no block to vertex 2"),
        (np.eye(3), {}, "mapping or Series"),
        ([0, 1, 1], {"directed": "no"}, "directed"),
    ],
)
def test_bad_blocks(blocks, options, message):
    with pytest.raises(ValueError, match=message):
        induced_edge_labels([(0, 1), (1, 2)], blocks, **options)


@pytest.mark.parametrize(
    "use",
    [summarize, edge_cluster_score, lambda X, labels: vote_vertex_labels(X, labels, 2)],
)
def test_labels_in_a_series_follow_their_index_or_are_refused(use):
    edges, pairs, _ = make_edge_sbm([10] * 2, centers=1, random_state=0)
    plain, mixed = pd.Series(pairs), edges.sample(frac=1, random_state=0)
    for X, labels in ((edges, plain[mixed.index]), (mixed[:20], plain)):
        assert np.array_equal(use(X, labels), use(X, pairs[X.index]))
    named = mixed.rename(str)
    assert np.array_equal(use(named, plain.rename(str)), use(named, pairs[mixed.index]))
    doubtful = (
        (mixed, plain),
        (edges, plain.rename(str)),
        (edges.to_numpy(), plain[::-1]),
    )
    for X, labels in doubtful:
        with pytest.raises(ValueError, match=r"index differs.*to_numpy"):
            use(X, labels)
