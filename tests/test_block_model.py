"""EdgeBlockModel recovers what was planted, and judges new edges."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from skline import EdgeBlockModel, SklineWarning, induced_edge_labels
from skline.datasets import make_edge_sbm

ENDS = ["source", "target"]
CYCLE = 0.08 + 0.16 * np.roll(np.eye(3), 1, axis=1)
DESIGNS = {
    "standard": {"centers": 3},
    "flat graph": {"probabilities": (0.25, 0.25), "centers": 3},
    "disassortative": {"sizes": [70] * 3, "probabilities": (0.05, 0.3)},
    "unequal": {"sizes": [200, 60, 20], "probabilities": (0.25, 0.15), "centers": 3},
    "sparse": {
        "sizes": [200] * 3,
        "probabilities": (0.03, 0.01),
        "centers": 3,
        "noise": 0.6,
    },
    "spread": {
        "sizes": [70] * 3,
        "probabilities": (0.3, 0.3),
        "centers": np.zeros((6, 2)),
        "noise": [0.5, 1, 2, 3, 0.7, 1.4],
    },
    "eight": {"sizes": [40] * 8, "probabilities": (0.4, 0.1), "centers": 3},
    "power law": {
        "sizes": [200] * 3,
        "probabilities": (0.12, 0.04),
        "centers": 3,
        "degree_exponent": 2.5,
    },
    "cycle": {"sizes": [80] * 3, "probabilities": CYCLE, "directed": True},
}


@pytest.fixture(scope="module")
def standard():
    return make_edge_sbm(centers=3, random_state=0)


@pytest.fixture(scope="module")
def model(standard):
    return EdgeBlockModel(random_state=0).fit(standard[0])


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize("name", DESIGNS)
def test_recovers_planted_blocks(name, given):
    edges, pairs, blocks = make_edge_sbm(**DESIGNS[name], random_state=1)
    k, directed = blocks.nunique(), DESIGNS[name].get("directed", False)
    model = EdgeBlockModel(k if given else "auto", directed=directed, random_state=0)
    assert adjusted_rand_score(pairs, model.fit_predict(edges)) >= 0.93
    assert model.n_blocks_ == k
    assert np.array_equal(
        model.labels_,
        induced_edge_labels(edges, model.vertex_labels_, directed=directed),
    )


def test_recovers_many_unequal_blocks():
    sizes = np.linspace(20, 60, 25).astype(int).tolist()
    edges, pairs, _ = make_edge_sbm(sizes, (0.6, 0.01), random_state=0)
    model = EdgeBlockModel(random_state=0).fit(edges)
    assert model.n_blocks_ == 25
    assert adjusted_rand_score(pairs, model.labels_) >= 0.99


@pytest.mark.parametrize("directed", [False, True])
def test_finds_one_block_where_there_is_no_structure(directed):
    edges, _, _ = make_edge_sbm(
        [150], [[0.1]], centers=np.zeros((1, 2)), directed=directed, random_state=0
    )
    assert EdgeBlockModel(directed=directed, random_state=0).fit(edges).n_blocks_ == 1


CLIQUES = [
    (c + i, c + j) for c in (1000, 1010, 1020) for i in range(8) for j in range(i)
]


@pytest.mark.parametrize(
    "side",
    [
        (1000 + np.arange(600).reshape(-1, 2)).tolist(),
        CLIQUES,
        [*CLIQUES, (0, 1000), (60, 1010), (120, 1020)],
        [(0, 1000 + i) for i in range(3000)],
    ],
    ids=["isolated edges", "cliques", "hanging cliques", "hub"],
)
def test_side_structures_steal_no_blocks(side):
    edges, pairs, _ = make_edge_sbm([50] * 3, (0.4, 0.1), random_state=0)
    table = pd.concat([edges, pd.DataFrame(side, columns=ENDS)])
    labels = EdgeBlockModel(3, random_state=0).fit_predict(table)
    assert adjusted_rand_score(pairs, labels[: len(edges)]) >= 0.97


def test_small_components_get_the_blocks_that_the_core_does_not_need():
    edges, _, _ = make_edge_sbm([200, 12], [[0.2, 0], [0, 1]], random_state=0)
    blocks = EdgeBlockModel(2, random_state=0).fit(edges).vertex_labels_
    assert blocks.tolist() == [0] * 200 + [1] * 12


def test_listing_each_edge_both_ways_changes_nothing(standard, model):
    edges = standard[0]
    both = pd.concat(
        [edges, edges.rename(columns=dict(zip(ENDS, ENDS[::-1], strict=True)))]
    )
    assert clone(model).fit(both).vertex_labels_.equals(model.vertex_labels_)


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_only_relative_weights_matter(standard, factor):
    edges = standard[0].assign(
        w=np.random.default_rng(0).gamma(2, size=len(standard[0]))
    )
    model = EdgeBlockModel(weight="w", random_state=0)
    scaled = clone(model).fit(edges.assign(w=edges["w"] * factor))
    assert model.fit(edges).n_blocks_ == 3
    assert scaled.vertex_labels_.equals(model.vertex_labels_)


@pytest.mark.parametrize("tail", ["one edge", "Pareto"])
def test_heavy_weights_do_not_outweigh_the_rest(tail):
    edges, pairs, _ = make_edge_sbm(probabilities=(0.5, 0.1), random_state=0)
    edges["w"] = 1 + np.random.default_rng(0).pareto(0.5, len(edges))
    if tail == "one edge":
        edges["w"] = np.where(edges.index == 0, 1e6, 1)
    labels = EdgeBlockModel(weight="w", random_state=0).fit_predict(edges)
    assert adjusted_rand_score(pairs, labels) >= 0.95


def test_a_weight_means_what_copies_mean(standard):
    edges = standard[0]
    copies = np.random.default_rng(0).integers(4, size=len(edges))
    weighted = EdgeBlockModel(3, weight="w", random_state=0).fit(edges.assign(w=copies))
    repeated = edges.loc[edges.index.repeat(copies)]
    copied = EdgeBlockModel(3, random_state=0).fit(repeated)
    assert weighted.vertex_labels_.equals(copied.vertex_labels_)
    assert weighted.score(edges.assign(w=copies)) == pytest.approx(
        copied.score(repeated), abs=1e-3
    )


def test_names_and_row_order_do_not_steer_a_weak_fit():
    edges, _, _ = make_edge_sbm([40] * 2, (0.25, 0.2), random_state=0)
    order = np.random.default_rng(0).permutation(len(edges))
    renamed = ("v" + (edges * 37 % 101).astype(str)).iloc[order]
    first, second = (
        EdgeBlockModel(3, random_state=0).fit_predict(X) for X in (edges, renamed)
    )
    assert np.array_equal(first[order], second)


def test_threads_do_not_change_the_result():
    edges, _, _ = make_edge_sbm(
        [3000] * 3, (0.01, 0.0033), centers=3, noise=2.0, random_state=0
    )
    one, three = (
        EdgeBlockModel(3, random_state=0, n_jobs=n).fit(edges) for n in (1, 3)
    )
    assert np.array_equal(one.score_samples(edges), three.score_samples(edges))


def test_outliers_grow_no_blocks():
    edges, _, _ = make_edge_sbm(centers=3, noise=0.25, random_state=32)
    edges.iloc[::100, 2:] = edges.iloc[::100, 2:].to_numpy()[::-1]
    assert EdgeBlockModel(random_state=0).fit(edges).n_blocks_ == 3


def test_criterion_peaks_at_the_chosen_number(model):
    assert model.criterion_.idxmax() == model.n_blocks_
    assert {1, 2, 3, 4} <= set(model.criterion_.index)


def test_coarser_partitions_nest_and_follow_the_planted_hierarchy():
    within = np.kron(np.eye(2), np.full((2, 2), 0.15)) + 0.35 * np.eye(4) + 0.03
    edges, _, blocks = make_edge_sbm([40] * 4, within, random_state=0)
    model = EdgeBlockModel(random_state=0).fit(edges)
    levels = [model.coarsen(k) for k in (1, 2, 3, 4)]
    assert [level.nunique() for level in levels] == [1, 2, 3, 4]
    assert levels[3].equals(model.vertex_labels_)
    assert adjusted_rand_score(blocks // 2, levels[1]) == 1
    assert (levels[1].groupby(levels[2]).nunique() == 1).all()
    with pytest.raises(ValueError, match="at most the 4 that were found"):
        model.coarsen(5)


def test_kinds_merge_the_pairs_that_are_alike():
    centers = np.array([[0.0], [3], [3], [0], [3], [0]])
    edges, pairs, _ = make_edge_sbm(
        probabilities=(0.4, 0.1), centers=centers, random_state=0
    )
    model = EdgeBlockModel(3, n_clusters=2, random_state=0).fit(edges)
    assert adjusted_rand_score(centers[pairs, 0], model.labels_) == 1
    r, s = (model.vertex_labels_[edges[end]] for end in ENDS)
    assert np.array_equal(model.pair_labels_[r, s], model.labels_)


def test_no_kind_is_spent_on_an_empty_pair():
    edges, _, _ = make_edge_sbm([30] * 4, (0.5, 0), centers=2, random_state=0)
    assert (
        len(set(EdgeBlockModel(4, n_clusters=4, random_state=0).fit_predict(edges)))
        == 4
    )


def test_too_many_kinds(standard):
    with pytest.raises(ValueError, match="more than the 3 pair"):
        EdgeBlockModel(2, n_clusters=4).fit(standard[0])
    with pytest.warns(SklineWarning, match="more than the 6 pair"):
        EdgeBlockModel(n_clusters=7, random_state=0).fit(standard[0])


def test_warns_when_it_stops_early():
    edges, _, _ = make_edge_sbm([400] * 2, (0.012, 0.004), random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        EdgeBlockModel(2, max_iter=1, tol=0, random_state=0).fit(edges)


def test_predictions_agree_with_each_other():
    edges, _, _ = make_edge_sbm(centers=3, noise=3.0, random_state=1)
    model = EdgeBlockModel(3, random_state=0).fit(edges)
    chances = model.predict_proba(edges)
    assert np.array_equal(model.predict(edges), model.labels_)
    assert np.mean(chances.argmax(axis=1) == model.labels_) > 0.9
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert chances.max(axis=1).min() < 0.9
    assert model.score(edges) == pytest.approx(model.score_samples(edges).mean())


@pytest.mark.parametrize("directed", [False, True])
def test_the_likelihood_sums_to_one_over_all_pairs_and_levels(directed):
    edges, pairs, _ = make_edge_sbm(
        [20] * 2, (0.6, 0.1), directed=directed, random_state=0
    )
    edges["kind"] = np.where((pairs == 1) ^ (edges.index % 5 == 0), "a", "b")
    model = EdgeBlockModel(2, directed=directed, random_state=0).fit(edges)
    grid = pd.DataFrame(
        itertools.product(range(40), range(40), "abc"), columns=edges.columns
    )
    total = np.exp(model.score_samples(grid)).sum()
    assert total == pytest.approx(1 if directed else 2, rel=1e-4)


def test_an_unseen_end_is_judged_by_the_other_end_and_the_covariates():
    edges, _, _ = make_edge_sbm(centers=3, noise=0.2, random_state=0)
    model = EdgeBlockModel(3, random_state=0).fit(edges)
    for new in (edges.assign(target=-1), edges.assign(source=-2, target=-1)):
        assert (model.predict(new) == model.labels_).mean() > 0.99
        assert np.isfinite(model.score_samples(new)).all()
        assert model.explain(new)["unseen"].all()
    blind = edges.assign(target=-1, x0=np.nan, x1=np.nan, x2=np.nan)[:1]
    own = model.pair_labels_[model.vertex_labels_[blind["source"].item()]]
    assert model.predict_proba(blind)[0, own].sum() == pytest.approx(1)


def test_held_out_score_prefers_the_true_number_of_blocks(standard):
    test = standard[0].sample(frac=0.25, random_state=0)
    train = standard[0].drop(test.index)
    scores = {
        k: EdgeBlockModel(k, random_state=0).fit(train).score(test)
        for k in (1, 2, 3, 5)
    }
    assert max(scores, key=scores.get) == 3


def test_explain_names_the_odd_edge_and_its_column(standard, model):
    edges = standard[0].copy()
    edges.loc[7, "x1"] = 9
    report = model.explain(edges)
    assert report["covariate_surprise"].idxmax() == 7
    assert report.loc[7, "covariate"] == "x1"
    assert not report["unseen"].any()


def test_verbose_shows_progress(standard, capsys):
    EdgeBlockModel(3, verbose=True).fit(standard[0])
    assert "passes" in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.filterwarnings("ignore::skline.SklineWarning")
def test_any_tiny_multigraph_gets_a_finite_answer(seed):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(2, 12), rng.integers(1, 40)
    edges = pd.DataFrame(rng.integers(n, size=(m, 2)), columns=ENDS)
    edges["x"] = np.where(rng.random(m) < 0.3, np.nan, rng.exponential(size=m))
    edges["kind"] = rng.choice(["a", "b", None], m)
    edges["w"] = rng.integers(3, size=m) + (edges.index == 0)
    k = min(int(rng.integers(1, 5)), edges[ENDS].stack().nunique())
    model = EdgeBlockModel(
        k if seed % 3 else "auto", weight="w", directed=bool(seed % 2), random_state=0
    ).fit(edges)
    assert model.vertex_labels_.nunique() == model.n_blocks_
    assert np.isfinite(model.score_samples(edges)).all()
    np.testing.assert_allclose(model.predict_proba(edges).sum(axis=1), 1)
