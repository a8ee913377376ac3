"""The search on graphs whose blocks are faint, nested, many or two-sided."""

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.metrics import adjusted_rand_score

from skline import EdgeBlockModel, ProjectedLineGraphEmbedding, SklineWarning
from skline._core.blockmodel.fit import fit_blocks
from skline._core.terms.features import Features
from skline._edges.graph import Graph
from skline._edges.rows import read_rows
from skline.datasets import make_edge_sbm


def fit(edges, k="auto", **options):
    return EdgeBlockModel(k, random_state=0, **options).fit(edges)


def ari(blocks, labels):
    return adjusted_rand_score(blocks[labels.index], labels)


def two_blocks(n, degree, signal, seed):
    """`signal` is in multiples of the threshold under which no method finds them."""
    gap = np.sqrt(signal / degree)
    chances = (1 + gap) * degree / n, (1 - gap) * degree / n
    return make_edge_sbm([n // 2] * 2, chances, random_state=seed)[::2]


@pytest.mark.parametrize("seed", range(3))
def test_a_given_k_finds_blocks_just_past_the_threshold_and_doubts_them(seed):
    edges, blocks = two_blocks(6000, 6, 1.6, seed)
    model = fit(edges, 2)
    assert ari(blocks, model.vertex_labels_) > 0.2
    assert (model.predict_proba(edges).max(axis=1) > 0.99).mean() < 0.3


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("signal", "k"), [(0, 1), (2, 2)])
def test_auto_tells_faint_blocks_from_none(signal, k, seed):
    assert fit(two_blocks(6000, 20, signal, seed)[0]).n_blocks_ == k


def test_three_blocks_are_found_where_two_hardly_pay():
    draws = [make_edge_sbm(centers=3, noise=3.0, random_state=i) for i in range(8)]
    assert sum(fit(edges).n_blocks_ == 3 for edges, _, _ in draws) >= 7


def test_a_given_k_finds_the_top_of_nested_blocks():
    top = np.arange(16) // 4
    chances = 0.001 + 0.012 * (top[:, None] == top) + 0.08 * np.eye(16)
    edges, _, blocks = make_edge_sbm([120] * 16, chances, random_state=0)
    assert ari(blocks // 4, fit(edges, 4).vertex_labels_) > 0.99


def test_islands_take_no_block_from_a_faint_core():
    edges, _, blocks = make_edge_sbm(centers=3, noise=2.0, random_state=0)
    cliques = [np.transpose(np.triu_indices(8, 1)) + at for at in (200, 210, 220)]
    islands = pd.DataFrame(np.vstack(cliques), columns=["source", "target"])
    labels = fit(pd.concat([edges, islands]), 3).vertex_labels_
    assert ari(blocks, labels.loc[:149]) > 0.9


def test_many_unequal_blocks_are_all_found():
    edges, _, blocks = make_edge_sbm(
        list(range(30, 90, 2)), (0.4, 0.006), random_state=0
    )
    assert ari(blocks, fit(edges).vertex_labels_) > 0.99


@pytest.mark.parametrize("tail", [0, 1])
def test_auto_finds_tastes_on_both_sides_of_a_bipartite_graph(tail):
    rng = np.random.default_rng(0)
    users, items = (1 + tail * rng.pareto(3, n) for n in (1500, 200))
    alike = np.arange(1500)[:, None] % 4 == np.arange(200) % 4
    rates = np.outer(users, items) * np.where(alike, 8, 1)
    edges = np.argwhere(rng.random(rates.shape) < 0.1 * rates / rates.mean())
    labels = fit(edges, bipartite=True).vertex_labels_
    assert not set(labels["source"]) & set(labels["target"])
    for side in ("source", "target"):
        assert adjusted_rand_score(labels[side].index % 4, labels[side]) > 0.95


@pytest.mark.parametrize("estimator", [EdgeBlockModel, ProjectedLineGraphEmbedding])
def test_finest_warns_at_its_cap(estimator):
    edges = make_edge_sbm([12] * 130, (0.9, 0.0005), random_state=0)[0]
    with pytest.warns(SklineWarning, match="limit of 100 blocks"):
        assert estimator("finest", random_state=0).fit(edges).n_blocks_ == 100


def test_the_memory_check_counts_the_blocks_that_auto_may_reach(monkeypatch):
    small = psutil.virtual_memory()._replace(total=2**28)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: small)
    edges = pd.DataFrame(np.random.default_rng(0).integers(10**5, size=(10**5, 2)))
    with pytest.raises(ValueError, match=r"Up to 100 blocks .* Set n_blocks"):
        fit(edges)
    assert fit(edges, 1).n_blocks_ == 1


@pytest.mark.parametrize("k", ["finest", 3])
def test_the_search_starts_from_given_labels(k, monkeypatch):
    monkeypatch.setattr("skline._core.blockmodel.search.cut", lambda best, *_: best)
    edges, _, blocks = make_edge_sbm([60] * 3, (0.4, 0.1), random_state=0)
    rng, rows = np.random.default_rng(0), read_rows(edges)
    start = np.where(rng.random(180) < 0.3, rng.integers(5, size=180), blocks)
    arguments = Graph.of(rows, False), Features(), rows.vertices.side, k, rng
    found = fit_blocks(*arguments, lambda: None, start=start)
    assert adjusted_rand_score(blocks, found.labels) == 1
