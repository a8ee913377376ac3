import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline

import skline
from skline import EdgeBlockModel, ProjectedLineGraphEmbedding
from skline.datasets import make_edge_sbm
from skline.model_selection import EdgeKFold


def folds_of(X, n_splits=5, random_state=0, **options):
    folds = np.full(len(X), -1)
    splitter = EdgeKFold(n_splits, random_state=random_state, **options)
    for i, (train, test) in enumerate(splitter.split(X)):
        assert np.array_equal(np.sort(np.append(train, test)), np.arange(len(X)))
        assert (folds[test] == -1).all()
        folds[test] = i
    assert set(folds) == set(range(n_splits))
    return folds


def stranded(edges, folds):
    """Return the vertices with several pairs that some split leaves without any."""
    pairs, places = {}, {}
    for edge, fold in zip(edges, folds, strict=True):
        for end in edge:
            pairs.setdefault(end, set()).add(frozenset(edge))
            places.setdefault(end, set()).add(fold)
    return [end for end in pairs if len(pairs[end]) > 1 and len(places[end]) == 1]


def ring(n, first=0):
    return [(first + i, first + (i + 1) % n) for i in range(n)]


def test_the_modules_are_attributes_of_the_package():
    assert skline.model_selection.EdgeKFold is EdgeKFold
    assert callable(skline.metrics.edge_cluster_scorer)


@pytest.mark.parametrize("seed", range(40))
def test_pairs_stay_together_and_vertices_keep_training_rows(seed):
    rng = np.random.default_rng(seed)
    n, n_splits = rng.integers(8, 100), int(rng.integers(3, 7))
    edges = list(map(tuple, rng.integers(n, size=(rng.integers(n, 3 * n) + 6, 2))))
    edges += [edge[::-1] for edge in edges[::3]]
    folds = folds_of(edges, n_splits, seed)
    by_pair = pd.Series(folds).groupby([str(sorted(edge)) for edge in edges])
    assert (by_pair.nunique() == 1).all()
    assert np.ptp(np.bincount(by_pair.first())) <= 1
    assert not stranded(edges, folds)


@pytest.mark.parametrize("n_splits", [2, 3, 4, 5])
def test_rings_and_paths_strand_no_vertex_that_can_be_saved(n_splits):
    edges = [edge for n in range(3, 14) for edge in ring(n, 100 * n)]
    edges += ring(500, 2000)[:-1]
    for seed in range(5):
        lost = stranded(edges, folds_of(edges, n_splits, seed))
        odd_rings = [3, 5, 7, 9, 11, 13] if n_splits == 2 else []
        assert sorted(end // 100 for end in lost) == odd_rings


@pytest.mark.parametrize(
    "edges",
    [
        [*ring(3), (0, 3)],
        [*ring(5), (0, 0)],
        [*ring(3), (0, 3), (3, 4), (4, 0)],
        list(itertools.combinations(range(4), 2)),
        [(0, i) for i in range(1, 5)],
        [(0, 1), (2, 3), (4, 4)],
    ],
)
def test_two_folds_strand_no_vertex_off_an_odd_ring(edges):
    for seed in range(30):
        assert not stranded(edges, folds_of(edges, 2, seed))


def test_a_loop_does_not_stand_in_for_a_training_edge():
    path = ring(40)[:-1]
    folds = folds_of(path + [(i, i) for i in range(40)], 2)
    assert not stranded(path, folds[: len(path)])


def test_bipartite_ids_are_separate_vertices():
    edges = [(i, str(j % 30)) for i in range(30) for j in (i, i + 1)]
    assert not stranded(edges, folds_of(edges, 2, bipartite=True))


def test_folds_follow_the_seed_and_not_the_order_of_the_rows():
    edges = make_edge_sbm(random_state=0)[0]
    folds, order = folds_of(edges), np.random.default_rng(0).permutation(len(edges))
    assert np.array_equal(folds_of(edges.iloc[order]), folds[order])
    assert 0.15 < np.mean(folds_of(edges, random_state=1) == folds) < 0.25
    assert np.bincount(folds[:500]).min() > 70  # a sorted list is shuffled


@pytest.mark.parametrize("convert", [np.asarray, pl.from_pandas, pa.table])
def test_every_container_gives_the_same_folds(convert):
    edges = make_edge_sbm(centers=1, random_state=0)[0]
    assert np.array_equal(folds_of(convert(edges)), folds_of(edges))


def test_the_ends_can_be_any_columns():
    edges = make_edge_sbm(centers=1, random_state=0)[0]
    moved = edges.set_axis(["a", "b", "x"], axis=1)[["x", "b", "a"]]
    assert np.array_equal(folds_of(moved, source="a", target=1), folds_of(edges))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_splits": 1}, "n_splits must be an integer of at least 2"),
        ({"n_splits": 2.0}, "n_splits must be an integer"),
        ({"n_splits": 4}, "more than the 3 distinct vertex pair"),
        ({"source": "from"}, "does not name one column"),
        ({"bipartite": "yes"}, "bipartite must be"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        next(EdgeKFold(**options).split(ring(3) * 2))


def test_every_row_gets_a_held_out_prediction():
    edges, truth, _ = make_edge_sbm(probabilities=(0.5, 0.1), random_state=0)
    pipeline = make_pipeline(
        ProjectedLineGraphEmbedding(3, random_state=0), LogisticRegression()
    )
    found = cross_val_predict(pipeline, edges, truth, cv=EdgeKFold(3, random_state=0))
    assert np.mean(found == truth) > 0.98


def test_a_search_finds_the_number_of_blocks_of_the_standard_design():
    edges = make_edge_sbm(centers=3, noise=1.0, random_state=0)[0]
    search = GridSearchCV(
        EdgeBlockModel(random_state=0),
        {"n_blocks": [2, 3, 4]},
        cv=EdgeKFold(3, random_state=0),
        refit=False,
    )
    assert search.fit(edges).best_params_ == {"n_blocks": 3}


def test_folds_warn_when_many_rows_are_on_a_few_pairs():
    edges = np.random.default_rng(0).integers([0, 4], [4, 8], (2000, 2))
    with pytest.warns(skline.SklineWarning, match="on about 16 vertex pairs"):
        folds_of(edges)
