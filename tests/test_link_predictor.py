"""LinkPredictor: its walks against their formulas, its scores and its suggestions."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from skline import LinkPredictor, SklineWarning
from skline.datasets import make_edge_sbm
from skline.model_selection import EdgeKFold

EDGES, _, BLOCKS = make_edge_sbm([20] * 4, (0.5, 0.01), centers=1, random_state=0)
EDGES = EDGES.sample(frac=1, random_state=0)
TRAIN, TEST = EDGES[50:], EDGES[:50]


@pytest.fixture(scope="module")
def model():
    return LinkPredictor(random_state=0).fit(TRAIN)


def test_hidden_edges_outscore_non_edges_only_where_there_is_structure(model):
    assert model.score(TEST) > 0.85
    noise = make_edge_sbm([150], (0.2, 0.2), random_state=0)[0].sample(
        frac=1, random_state=0
    )
    score = LinkPredictor(random_state=0).fit(noise[500:]).score(noise[:500])
    assert score == pytest.approx(0.5, abs=0.06)


def test_the_walks_match_powers_of_the_matrix(model):
    A = np.zeros((80, 80))
    A[TRAIN.source, TRAIN.target] = A[TRAIN.target, TRAIN.source] = 1
    walk = A / np.sqrt(np.outer(A.sum(axis=1) + 1, A.sum(axis=1) + 1))
    u, v = np.indices(A.shape).reshape(2, -1)
    three, _, four, _, _ = model._links.describe(u, v)[:, -5:].T
    assert_allclose(three, 2 * np.linalg.matrix_power(walk, 3).ravel(), atol=1e-6)
    assert_allclose(four, np.linalg.matrix_power(walk, 4).ravel(), atol=1e-6)


def test_pairs_may_come_alone_in_any_table_and_either_order(model):
    expected, ends = model.score_samples(TEST), TEST[["source", "target"]]
    forms = (
        ends,
        ends.iloc[:, ::-1],
        ends.to_numpy()[:, ::-1].tolist(),
        pl.from_pandas(TEST),
    )
    for X in forms:
        assert_array_equal(model.score_samples(X), expected)
    assert np.isfinite(model.score_samples([(0, 999), (998, 999)])).all()
    assert len(model.score_samples(TEST[:0])) == 0
    with pytest.raises(TypeError, match=r"LinkPredictor needs .* Dask"):
        model.score_samples(dd.from_pandas(TEST, 2))


@pytest.mark.parametrize("told", [{}, {"directed": True}, {"bipartite": True}], ids=str)
def test_suggestions_are_the_best_of_all_the_missing_pairs(told):
    X = TRAIN[["source", "target"]].map("v{}".format)
    model, known = (
        LinkPredictor(random_state=0, **told).fit(X),
        {*zip(X.source, X.target, strict=True)},
    )
    known |= set() if told else {pair[::-1] for pair in known}
    asked = X.source.unique()[:3].tolist()
    found = model.suggest(asked, n=4)
    assert found["source"].tolist() == np.repeat(asked, 4).tolist()
    assert known.isdisjoint(zip(found.source, found.target, strict=True))
    assert_allclose(model.score_samples(found[["source", "target"]]), found["score"])
    for vertex, best in found.groupby("source"):
        others = (
            {*X.target} if "bipartite" in told else {*X.source, *X.target} - {vertex}
        )
        missing = [(vertex, v) for v in others if (vertex, v) not in known]
        assert_allclose(np.sort(model.score_samples(missing))[::-1][:4], best["score"])


def test_users_are_offered_items_and_items_users():
    X = TRAIN.assign(
        source=TRAIN.source.map("u{}".format), target=TRAIN.target.map("i{}".format)
    )
    found = LinkPredictor(random_state=0).fit(X).suggest(n=2)
    assert (found["source"].str[0] != found["target"].str[0]).all()
    assert len(found) == 2 * len({*X.source, *X.target})


def test_one_vertex_none_or_too_many_suggestions(model):
    assert model.suggest(3).equals(model.suggest([3, 3]))
    assert list(model.suggest([])) == ["source", "target", "score"]
    assert len(model.suggest(3, n=500)) == 79 - (TRAIN.iloc[:, :2] == 3).sum().sum()
    with pytest.raises(ValueError, match="'3', which fit did not see"):
        model.suggest(["3"])


def test_a_search_can_choose_the_classifier():
    learners = [None, make_pipeline(StandardScaler(), LinearSVC())]
    search = GridSearchCV(
        LinkPredictor(random_state=0),
        {"estimator": learners},
        cv=EdgeKFold(2, random_state=0),
    )
    assert (search.fit(EDGES).cv_results_["mean_test_score"] > 0.75).all()
    with pytest.raises(ValueError, match="estimator must be a classifier"):
        LinkPredictor(KMeans()).fit(EDGES)


def test_a_complete_graph_has_nothing_to_suggest():
    X = pd.DataFrame([(0, 1), (1, 2), (0, 2)])
    with pytest.warns(SklineWarning, match="no pair to add"):
        model = LinkPredictor().fit(X)
    assert model.suggest().empty
