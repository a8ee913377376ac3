"""Refits, the level that reproduces, and the tables that say how sure a fit is."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment
from scipy.stats import norm
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics.cluster import contingency_matrix

from skline import (
    EdgeBlockModel,
    EdgeCovariateMASE,
    ProjectedLineGraphEmbedding,
    SklineWarning,
    summarize,
)
from skline._core.blockmodel.consensus import consensus
from skline._core.blockmodel.fit import _no_blocks
from skline._core.blockmodel.gains import Pairs, gains
from skline._core.blockmodel.layers import FOLDS, held_out
from skline._core.blockmodel.levels import Levels, agreement
from skline._core.blockmodel.merges import merge_path
from skline._core.blockmodel.partition import Partition
from skline._core.pairs import list_pairs
from skline._core.terms.reading import find_features
from skline.datasets import make_edge_sbm

ENDS = ["source", "target"]


def partition(edges, labels, directed):
    model = EdgeBlockModel(directed=directed)
    rows = model._read(edges)
    features = find_features(rows)
    graph = model._merge_pairs(rows, features)
    plain = _no_blocks(graph, features, rows.vertices.side, None)
    return Partition.of(plain.layers, plain.objective, np.asarray(labels))


@pytest.fixture(scope="module")
def rings():
    """Three communities, each a ring that can be cut anywhere."""
    rng = np.random.default_rng(0)
    blocks, angle = np.arange(240) % 3, rng.random(240)
    near = np.abs((angle[:, None] - angle + 0.5) % 1 - 0.5) < 0.2
    chance = np.where(blocks[:, None] == blocks, np.where(near, 0.4, 0.08), 0.01)
    edges = np.argwhere(np.triu(rng.random(chance.shape) < chance, 1))
    return edges, blocks, EdgeBlockModel(random_state=0).fit(edges)


@pytest.mark.parametrize("directed", [False, True])
def test_a_run_of_refits_leaves_each_pair_out_once(directed):
    edges, _, blocks = make_edge_sbm(centers=3, directed=directed, random_state=0)
    whole = partition(edges, blocks, directed)
    pairs = Pairs.of(whole.layers)
    assert sorted(zip(pairs.u, pairs.v, strict=True)) == sorted(
        edges[ENDS].itertuples(index=False, name=None)
    )
    out = np.array([held_out(pairs.hashes, number) for number in range(2 * FOLDS)])
    assert (out[:FOLDS].sum(axis=0) == 1).all()
    assert (out[FOLDS:].sum(axis=0) == 1).all()
    assert_allclose(
        out[:FOLDS] @ (out[FOLDS:].T / len(edges)), 1 / FOLDS**2, atol=0.015
    )
    train, kept = whole.on(whole.layers.without(2)), pairs.take(~out[2])
    r, s = (blocks.to_numpy()[end] for end in (kept.u, kept.v))
    expected = np.zeros_like(train.sums.cells[..., :-1])
    np.add.at(expected, (r, s), kept.values)
    if not directed:
        np.add.at(expected, (s[r != s], r[r != s]), kept.values[r != s])
    assert_allclose(train.sums.cells[..., :-1], expected, atol=1e-2)


def test_the_gain_equals_a_sum_over_the_blocks_of_both_ends():
    edges, _, blocks = make_edge_sbm([15] * 2, (0.6, 0.2), centers=2, random_state=0)
    hard = partition(edges, blocks, False)
    soft = hard.moved(0.7 * hard.members + np.float32(0.15))
    test = Pairs.of(soft.layers).take(slice(20))
    path, (on_edges, *on_numbers) = list(merge_path(soft)), soft.objective.weights
    logs = []
    for groups, sums in path:
        fitted = soft.objective.likelihood(sums)
        rate = fitted.rate(sums.cells, np.eye(sums.k, dtype=int))
        mean, variance, _ = fitted.distributions(sums.cells)
        distinct = np.triu_indices(sums.k)
        rate /= np.average(rate[distinct], weights=sums.cells[..., -1][distinct])
        total = 0
        for r, s in itertools.product(range(2), repeat=2):
            cell = groups[r], groups[s]
            weight = test.values[:, 0]
            x = test.values[:, 1:3] / weight[:, None]
            log = norm.logpdf(x, mean[cell], np.sqrt(variance[cell])) @ on_numbers
            log += on_edges * np.log(rate[cell])
            total += (
                soft.members[r, test.u] * soft.members[s, test.v] * np.exp(weight * log)
            )
        logs.append(np.log(total))
    expected = np.log(0.99 * np.exp(logs - logs[-1]) + 0.01)
    assert np.abs(expected[0]).max() > 0.1
    assert_allclose(gains(soft, path, test), expected, atol=2e-3)


def test_agreement_is_the_adjusted_rand_index():
    rng = np.random.default_rng(0)
    first = rng.integers([[1], [3], [40], [40000]], size=(4, 300), dtype=np.uint32)
    second = np.where(rng.random(first.shape) < 0.7, first, first[:, ::-1])
    assert_allclose(agreement(first, second), list(map(ari, first, second)))


def test_a_consensus_outvotes_each_fit_and_keeps_the_sides_apart():
    rng = np.random.default_rng(0)
    truth = np.arange(200) % 4
    fits = [
        rng.permutation(4)[np.where(rng.random(200) < 0.15, truth ^ 2, truth)]
        for _ in range(11)
    ]
    assert max(ari(truth, fit) for fit in fits) < 0.85
    assert ari(truth, consensus(fits, np.arange(150), truth % 2)) > 0.98


@pytest.mark.parametrize(
    ("agreed", "real", "level"),
    [
        ([1, 1, 1, 1], [0, 1, 1, 1], 4),
        ([1, 1, 0.6, 0.6], [0, 1, 1, 1], 2),
        ([1, 1, 1, 1], [0, 1, 1, 0], 3),
        ([1, 1, 1, 1], [0, 0, 0, 0], 1),
    ],
)
def test_the_choice_of_a_level(agreed, real, level):
    criterion, ones = np.array([0, 70, 90, 100]), np.ones(4)
    levels = Levels(criterion, ones, ones, np.array(agreed), ones, np.bool_(real))
    assert levels.choose() == level


def test_auto_keeps_the_communities_and_not_the_cuts_within_them(rings):
    edges, blocks, model = rings
    assert ari(blocks, model.vertex_labels_) == 1
    levels = model.levels_
    assert levels.index[-1] >= 6
    assert levels.loc[3, "agreement"] > 0.98 > levels["agreement"].iloc[-1]
    assert levels["gain"].iloc[-1] > levels.loc[3, "gain"] > levels.loc[1, "gain"] == 0
    embedding = ProjectedLineGraphEmbedding(random_state=1).fit(edges)
    assert ari(blocks, embedding.vertex_labels_) == 1


def test_the_finest_blocks_are_within_reach_and_fit_better(rings):
    edges, _, model = rings
    finest = EdgeBlockModel("finest", random_state=0).fit(edges)
    assert finest.n_blocks_ == model.levels_.index[-1]
    assert ari(finest.vertex_labels_, model.coarsen(finest.n_blocks_)) == 1
    for level in model.levels_.index:
        assert model.coarsen(level).nunique() == level
    assert finest.score(edges) > model.score(edges)


def test_auto_leaves_enough_pairs_for_the_kinds(rings):
    model = EdgeBlockModel(n_clusters=8, random_state=0).fit(rings[0])
    assert model.n_blocks_ > 3
    assert len(set(model.labels_)) == 8


@pytest.mark.parametrize("estimator", [EdgeBlockModel, EdgeCovariateMASE])
@pytest.mark.parametrize("n_blocks", ["auto", 3])
def test_a_fit_says_when_there_is_no_structure(estimator, n_blocks):
    edges = make_edge_sbm([60], [[0.2]], centers=np.zeros((1, 2)), random_state=0)[0]
    with pytest.warns(SklineWarning, match="no block structure"):
        model = estimator(n_blocks, random_state=0).fit(edges)
    assert model.n_blocks_ == {"auto": 1, 3: 3}[n_blocks]


@pytest.mark.parametrize(("n_blocks", "noise"), [(1, 1), (3, 1), ("auto", 3)])
def test_it_is_silent_about_blocks_that_are_real_or_not_asked_for(n_blocks, noise):
    edges = make_edge_sbm(centers=3, noise=noise, random_state=2)[0]
    with warnings.catch_warnings(action="error"):
        model = EdgeBlockModel(n_blocks, random_state=0).fit(edges)
    assert model.n_blocks_ == (1 if n_blocks == 1 else 3)


@pytest.mark.filterwarnings("ignore:Found no block structure")
@pytest.mark.parametrize("noise", [3, 6])
def test_confidence_is_near_accuracy(noise):
    gaps = []
    for seed in range(3):
        edges, truth, _ = make_edge_sbm(centers=3, noise=noise, random_state=seed)
        model = EdgeBlockModel(3, random_state=seed).fit(edges)
        table = contingency_matrix(truth, model.labels_)
        accuracy = table[linear_sum_assignment(-table)].sum() / len(edges)
        gaps.append(model.predict_proba(edges).max(axis=1).mean() - accuracy)
    assert abs(np.mean(gaps)) < 0.1


@pytest.mark.parametrize("directed", [False, True])
def test_probabilities_are_products_of_memberships(directed):
    edges = make_edge_sbm(
        [20] * 3, (0.5, 0.25), centers=3, noise=3, directed=directed, random_state=0
    )[0]
    edges[ENDS] = "v" + edges[ENDS].astype(str)
    model = EdgeBlockModel(3, directed=directed, random_state=0).fit(edges)
    assert model.memberships_.index.equals(model.vertex_labels_.index)
    assert model.memberships_.max(axis=1).min() < 0.9
    first, second = (model.memberships_.loc[edges[end]].to_numpy() for end in ENDS)
    labels = np.eye(model.pair_labels_.max() + 1)[model.pair_labels_]
    expected = np.einsum("er,es,rsc->ec", first, second, labels)
    assert_allclose(model.predict_proba(edges), expected, atol=1e-6)


@pytest.mark.parametrize("directed", [False, True])
def test_the_table_of_pairs_equals_a_summary_of_the_labels(directed):
    edges, pairs, _ = make_edge_sbm(
        [30] * 3, (0.5, 0.1), centers=3, directed=directed, random_state=0
    )
    rng = np.random.default_rng(0)
    edges = edges.assign(
        x0=np.exp(edges["x0"]).mask(edges.index % 7 == 0),
        label=np.where(rng.random(len(edges)) < 0.2 + pairs % 2 / 2, "bus", "car"),
        when=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.random(len(edges)), "D"),
        w=rng.integers(1, 3, len(edges)),
    )
    options = {"weight": "w", "directed": directed}
    model = EdgeBlockModel(3, random_state=0, **options).fit(edges)
    found, expected = model.pairs_, summarize(edges, model.labels_, **options)
    assert found.index.tolist() == list(map(tuple, list_pairs(3, directed)))
    assert found["label"].tolist() == expected.index.tolist()
    assert found["label.1"].tolist() == expected["label"].tolist()
    numbers = ["edges", "x0", "x1", "x2"]
    assert_allclose(found[numbers], expected[numbers])
    assert (found["when"] - expected["when"].to_numpy()).abs().max().seconds == 0
    within = [r == s for r, s in found.index]
    assert_allclose(found["rate"], np.where(within, 15 / 7, 3 / 7), rtol=0.2)


def test_a_bipartite_graph_starts_at_two_blocks():
    rng = np.random.default_rng(0)
    alike = np.arange(60)[:, None] % 2 == np.arange(40) % 2
    edges = np.argwhere(rng.random(alike.shape) < np.where(alike, 0.6, 0.1))
    model = EdgeBlockModel(bipartite=True, random_state=0).fit(edges)
    assert model.levels_.index.tolist() == [2, 3, 4]
    assert model.pairs_["rate"].notna().tolist() == (model.pairs_["edges"] > 0).tolist()
