"""Covariates as they come, in both estimators that read them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from skline import EdgeBlockModel, EdgeCovariateMASE, SklineWarning
from skline.datasets import make_edge_sbm

ESTIMATORS = pytest.mark.parametrize("estimator", [EdgeBlockModel, EdgeCovariateMASE])
START = pd.Timestamp("2024-01-01", tz="UTC")

# Each takes three informative columns and returns them in another form.
FORMS = {
    "log-normal": lambda x, rng: np.exp(2 * x),
    "counts with many zeros": lambda x, rng: (4 * x).clip(lower=0).round().astype(int),
    "booleans": lambda x, rng: x > 0,
    "strings": lambda x, rng: x.apply(lambda c: np.where(c > 0, "up", "down")),
    "categoricals": lambda x, rng: x.round().astype("category"),
    "datetimes": lambda x, rng: x.apply(lambda c: START + pd.to_timedelta(c, "D")),
    "durations": lambda x, rng: x.apply(lambda c: pd.to_timedelta(c, "s")),
    "numbers as text": lambda x, rng: x.round(3).astype(str),
    "a third missing": lambda x, rng: x.mask(rng.random(x.shape) < 1 / 3),
    "nullable": lambda x, rng: x.mask(rng.random(x.shape) < 0.1).astype("Float64"),
    "huge and tiny": lambda x, rng: x * [1e200, 1e-200, 1],
    "constant, empty and copied": lambda x, rng: x.assign(
        one=1, none=np.nan, text="a", copy=x["x0"] * 2
    ),
    "among hundreds": lambda x, rng: x.join(
        pd.DataFrame(rng.standard_normal((len(x), 200))).add_prefix("noise")
    ),
}


@pytest.fixture(scope="module")
def flat():
    """A graph that says nothing, so that only the covariates can find the blocks."""
    return make_edge_sbm(probabilities=(0.3, 0.3), centers=3, noise=0.6, random_state=0)


def output(model):
    return getattr(model, "score_samples", None) or model.transform


@ESTIMATORS
@pytest.mark.parametrize("form", FORMS)
def test_every_form_carries_its_signal(flat, estimator, form):
    edges, _, blocks = flat
    x = FORMS[form](edges.filter(like="x"), np.random.default_rng(0))
    table = edges[["source", "target"]].join(x)
    model = estimator(3, random_state=0).fit(table)
    assert adjusted_rand_score(blocks, model.vertex_labels_) >= 0.95
    assert np.isfinite(output(model)(table)).all()


@ESTIMATORS
def test_gaps_and_new_levels_after_the_fit(flat, estimator):
    table = flat[0].assign(kind=np.where(flat[1] % 2, "a", "b"))
    model = estimator(3, random_state=0).fit(table)
    new = table[:3].assign(x0=[np.nan, None, 1e300], kind=["new", None, "a"])
    assert np.isfinite(output(model)(new)).all()


def test_a_missing_value_carries_no_evidence(flat):
    model = EdgeBlockModel(3, random_state=0).fit(flat[0])
    blank = flat[0].assign(x0=np.nan, x1=np.nan, x2=np.nan)
    report = model.explain(blank)
    np.testing.assert_allclose(model.score_samples(blank), -report["pair_surprise"])
    assert not report["covariate_surprise"].any()


def test_a_copied_column_is_counted_once(flat):
    edges = flat[0]
    tables = edges, edges.assign(again=3 - 7 * edges["x1"])
    first, second = (EdgeBlockModel(3, random_state=0).fit(X).score(X) for X in tables)
    assert first == pytest.approx(second)


def test_two_peaks_are_not_taken_for_a_tail(flat):
    edges, pairs, _ = flat
    table = edges.assign(
        x0=10 + 20 * (pairs == 0) + np.random.default_rng(0).normal(0, 2, len(edges))
    )
    model = EdgeBlockModel(3, random_state=0).fit(table)
    table.loc[7, "x0"] = 60
    assert model.explain(table)["covariate_surprise"].idxmax() == 7


@ESTIMATORS
@pytest.mark.parametrize(
    ("column", "message"),
    [
        (lambda i: (1 + i % 9).astype(str) + ",500", "'1,500' in column 'odd'"),
        (
            lambda i: i.astype(str).where(i != 9, "nine"),
            "'odd' holds numbers, but also 'nine'",
        ),
    ],
)
def test_text_that_is_no_covariate_is_refused_by_name(flat, estimator, column, message):
    with pytest.raises(ValueError, match=message):
        estimator().fit(flat[0].assign(odd=column(flat[0].index)))


@ESTIMATORS
def test_too_many_covariates_are_refused(estimator):
    table = np.random.default_rng(0).integers(2, 9, size=(30, 1003))
    with pytest.raises(ValueError, match="1001 covariates, past the limit of 1000"):
        estimator().fit(table)


@ESTIMATORS
@pytest.mark.parametrize("value", [-9999, 1e300])
def test_a_few_sentinels_do_not_hide_the_signal(flat, estimator, value):
    edges = flat[0].copy()
    edges.iloc[::150, 2:] = value
    model = estimator(random_state=0).fit(edges)
    assert adjusted_rand_score(flat[2], model.vertex_labels_) == 1


@ESTIMATORS
@pytest.mark.parametrize("step", [1, pd.Timedelta(hours=1)])
def test_row_numbers_make_no_blocks(flat, estimator, step):
    with pytest.warns(SklineWarning, match="'Id', since .* order of the rows"):
        model = estimator(random_state=0).fit(flat[0].assign(Id=flat[0].index * step))
    assert adjusted_rand_score(flat[2], model.vertex_labels_) == 1


def test_single_precision_finds_its_level(flat):
    edges = flat[0].assign(x0=0.1 * (1 + flat[1] % 3))
    model = EdgeBlockModel(3, random_state=0).fit(edges)
    assert model.score(edges.astype({"x0": "float32"})) == model.score(edges)
