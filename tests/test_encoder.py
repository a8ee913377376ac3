"""EdgeEncoder: its columns against their formulas, and no row's label in its own."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from skline import EdgeEncoder
from skline._core.encoding import past
from skline.model_selection import EdgeKFold

KINDS = [{}, {"directed": True}, {"bipartite": True}]
kinds = pytest.mark.parametrize("told", KINDS, ids=str)


def random_rows(m=300, n=25, seed=0):
    """Return rows with loops, repeats and reversals."""
    u, v = np.random.default_rng(seed).integers(n, size=(2, m))
    return pd.DataFrame({"source": u, "target": v})


def simple(m=1500, n=100, seed=0):
    pairs = np.sort(random_rows(m, n, seed).to_numpy())
    return pd.DataFrame(pairs, columns=["source", "target"]).drop_duplicates(
        ignore_index=True
    )


def encoder(**options):
    return EdgeEncoder(random_state=0, **options).set_output(transform="pandas")


LABELS = {
    "binary": lambda rng, m: rng.choice(["fraud", "fine"], m),
    "multiclass": lambda rng, m: rng.integers(4, size=m),
    "continuous": lambda rng, m: rng.normal(size=m),
}


@kinds
@pytest.mark.parametrize("kind", LABELS)
def test_a_rows_features_never_depend_on_its_own_label(told, kind):
    X = random_rows()
    y = LABELS[kind](np.random.default_rng(1), len(X))
    model = encoder(**told)
    before = model.fit_transform(X, y)
    assert model.target_type_ == kind
    assert np.isfinite(before).all(axis=None)
    loop, repeat = (X.source == X.target).idxmax(), X.duplicated().idxmax()
    for row in (0, loop, repeat):
        other = y.copy()
        other[row] = y[y != y[row]][0]
        after = model.fit_transform(X, other)
        assert_array_equal(after.loc[row], before.loc[row])
        assert not after.equals(before)


@pytest.mark.parametrize("told", KINDS[:2], ids=str)
def test_a_row_never_sees_its_copy(told):
    once = simple()
    y = np.random.default_rng(0).random(len(once)) < 0.5
    both = pd.concat([once, once.iloc[:, ::-1].set_axis(once.columns, axis=1)])
    for X in (pd.concat([once, once]), both):
        first, second = (
            encoder(**told).fit_transform(X, np.tile(each, 2)).loc[7]
            for each in (y, y ^ (once.index == 7))
        )
        assert_array_equal(first, second)


def test_copies_do_not_change_a_cross_validated_score():
    once = simple()
    rng = np.random.default_rng(0)
    y = rng.normal(size=100)[once.to_numpy()].sum(axis=1) + rng.normal(size=len(once))
    both = pd.concat([once, once.iloc[:, ::-1].set_axis(once.columns, axis=1)])
    model, cv = make_pipeline(encoder(), Ridge()), EdgeKFold(3, random_state=0)
    single = cross_val_score(model, once, y, cv=cv).mean()
    assert single > 0.5
    assert cross_val_score(model, both, np.tile(y, 2), cv=cv).mean() == pytest.approx(
        single, abs=0.005
    )


def test_shuffled_labels_cannot_be_learned_even_on_repeated_pairs():
    X = random_rows(12_000, 70)
    y = np.random.default_rng(1).random(len(X)) < 0.5
    Z = encoder(directed=True).fit_transform(X, y)
    learner = HistGradientBoostingClassifier(random_state=0).fit(Z[::2], y[::2])
    assert roc_auc_score(
        y[1::2], learner.predict_proba(Z[1::2])[:, 1]
    ) == pytest.approx(0.5, abs=0.03)


def test_the_columns_match_their_formulas():
    X, n = random_rows(), 25
    y = np.random.default_rng(1).normal(size=len(X))
    means = pd.Series(y).groupby([X.source, X.target]).mean()
    u, v = means.index.to_frame().to_numpy().T
    A, Y, rows = np.zeros((3, n, n))
    A[u, v], Y[u, v] = 1, (means - means.mean()) / means.std(ddof=0)
    np.add.at(rows, (X.source, X.target), 1)
    S = np.maximum(A, A.T)
    size, apart = S.sum(axis=1), 1 - np.eye(n)
    common = (S * apart) @ (S * apart) * apart
    walk = S / np.sqrt(np.outer(size + 1, size + 1))
    design = np.hstack([np.eye(n)[u], np.eye(n)[v]])
    effects = Ridge(5, fit_intercept=False).fit(design, Y[u, v]).coef_
    expected = {
        "source_degree": np.log1p(A.sum(axis=1))[:, None],
        "target_in_strength": np.log1p(rows.sum(axis=0)),
        "reverse_exists": A.T * apart,
        "reverse_label": Y.T * apart,
        "common_neighbours": np.log1p(common),
        "resource_allocation": (S * apart / size) @ (S * apart) * apart,
        "source_to_common": (Y * apart) @ (S * apart) * apart / (common + 1),
        "target_from_common": (S * apart) @ (Y * apart) * apart / (common + 1),
        "diffusion_1": walk,
        "source_effect": effects[:n, None],
        "target_effect": effects[n:],
        "pair_rows": np.log1p(rows),
    }
    every = pd.DataFrame(np.ndindex(n, n), columns=X.columns)
    found = encoder(directed=True).fit(X, y).transform(every)
    for name, matrix in expected.items():
        assert_allclose(
            found[name],
            np.broadcast_to(matrix, (n, n)).ravel(),
            atol=2e-3,
            err_msg=name,
        )


def test_a_rows_past_is_the_mean_of_some_earlier_rows_of_its_pair():
    X = pd.DataFrame({"source": [0] * 6 + [1] * 40, "target": [1] * 6 + [2] * 40})
    y = 2.0 ** -np.arange(46)
    rows = past.CodedRows(X.source.to_numpy(), X.target.to_numpy())
    repeats = past.Repeats(X.source.to_numpy(), rows, past.Labels(y))
    found = repeats.cross_fit(X.source.to_numpy(), 2, seed=0)
    order = np.argsort(found.strength[:6])
    assert_array_equal(found.strength[order], range(6))
    assert_allclose(
        (found.labels.numbers * found.strength)[order], y[order].cumsum() - y[order]
    )
    assert set(found.strength[6:]) == set(range(0, 40, 5))


def test_a_hub_is_sampled_without_bias(monkeypatch):
    monkeypatch.setattr("skline._estimators._encoder.WORK", 1)
    X = [(hub, leaf) for hub in (0, 1) for leaf in range(2 + 1000 * hub, 3002)] + [
        (2, 3)
    ]
    model = EdgeEncoder(random_state=0).fit(X)
    found = dict(
        zip(model.get_feature_names_out(), model.transform([(0, 1)])[0], strict=True)
    )
    assert np.expm1(found["common_neighbours"]) == pytest.approx(2000, rel=0.4)
    assert np.diff(model._whole.structure.neighbours.indptr).max() < 100


def test_a_label_that_no_single_end_explains_is_learned():
    X = simple(3000)
    signs = np.random.default_rng(0).choice([-1, 1], 100)
    y = signs[X.to_numpy()].prod(axis=1)
    for options in ({}, {"target_type": "multiclass"}):
        model = make_pipeline(
            encoder(**options), RandomForestClassifier(20, random_state=0)
        )
        assert model.fit(X[500:], y[500:]).score(X[:500], y[:500]) > 0.9


def test_direction_is_ignored_unless_asked_for():
    X = simple()
    y, flipped = np.arange(len(X)) % 2, X.copy()
    flipped.iloc[::2] = X.iloc[::2, ::-1].to_numpy()
    assert encoder().fit_transform(X, y).equals(encoder().fit_transform(flipped, y))


@kinds
@pytest.mark.parametrize("kind", [*LABELS, None])
def test_new_rows_are_described_one_by_one_with_or_without_their_ends(told, kind):
    X = random_rows()
    y = kind and LABELS[kind](np.random.default_rng(1), len(X))
    model = pickle.loads(pickle.dumps(encoder(**told).fit(X, y)))
    new = pd.DataFrame({"source": [0, 99, 98, 3, 97], "target": [1, 2, 2, 99, 96]})
    whole = model.transform(new)
    assert np.isfinite(whole).all(axis=None)
    assert_array_equal(whole.loc[1], whole.loc[2])
    assert_allclose(
        pd.concat([model.transform(new[i : i + 1]) for i in range(5)]), whole, atol=1e-5
    )
    assert model.transform(new[:0]).shape == (0, whole.shape[1])


def test_covariates_are_passed_on_under_their_names():
    X = simple()[:4].assign(
        fee=[1.5, None, 2, 3], pair_rows=7, kind=["a", "b", "a", None], day="2024-01-31"
    )
    Z = encoder().fit_transform(X, [0, 1, 0, 1])
    assert list(Z)[-4:] == ["fee", "pair_rows.1", "kind=a", "day"]
    assert_array_equal(
        Z.iloc[:2, -4:], [[1.5, 7, 1, 1706659200], [np.nan, 7, 0, 1706659200]]
    )


def test_hundreds_of_classes_share_their_columns():
    X = random_rows(2000, 100)
    y = [f"c{{{i % 400}}}" for i in range(len(X))]
    Z = encoder().fit_transform(X, y)
    assert Z.shape[1] < 300
    assert_allclose(Z.filter(regex=r"^chance\[").sum(axis=1), 1, rtol=1e-4)
    assert sum("c{7}" in name for name in Z) == 3


def test_every_table_and_number_of_threads_gives_the_same_features():
    X = random_rows().assign(x=1.5)
    y = np.arange(len(X)) % 3
    expected = EdgeEncoder(random_state=0, n_jobs=1).fit_transform(X, y)
    for table in (X.to_numpy(), X.to_numpy().tolist(), pl.from_pandas(X), pa.table(X)):
        assert_array_equal(
            EdgeEncoder(random_state=0, n_jobs=3).fit_transform(table, pl.Series(y)),
            expected,
        )
    model = EdgeEncoder().fit(X, y)
    for call in (model.fit, model.transform):
        with pytest.raises(TypeError, match=r"EdgeEncoder needs .* Dask"):
            call(dd.from_pandas(X, 2))


def test_a_weight_means_copies_among_the_training_rows():
    X = random_rows()
    rng = np.random.default_rng(0)
    y, w = rng.normal(size=len(X)), rng.integers(3, size=len(X))
    weighted = encoder(weight="w").fit(X.assign(w=w), y).transform(X.assign(w=1))
    copied = encoder().fit(X.loc[X.index.repeat(w)], y.repeat(w)).transform(X)
    assert_allclose(weighted, copied, atol=1e-4)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0, 1], {}, "each of the 3 rows"),
        ([0, None, 1], {}, "NaN or infinite at row 1"),
        (["a", "b", None], {}, "at row 2"),
        (np.ones((3, 2)), {}, "1d array"),
        ([0, 1, 2], {"target_type": "binary"}, "3 classes"),
        (list("abc"), {"target_type": "continuous"}, "needs numbers"),
        ([0, 1, 0], {"target_type": "ordinal"}, "target_type must be"),
        ([0, 1, 0], {"cv": 1}, "cv must be"),
    ],
)
def test_bad_labels_and_options_are_named(y, options, message):
    with pytest.raises(ValueError, match=message):
        EdgeEncoder(**options).fit([(0, 1), (1, 2), (2, 0)], y)
