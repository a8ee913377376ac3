"""Every estimator as a citizen of scikit-learn."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from sklearn.utils.fixes import parse_version

import skline
from skline.datasets import make_edge_sbm

pytestmark = pytest.mark.filterwarnings("ignore::skline.SklineWarning")

TRANSFORMERS = [
    skline.LineGraphEmbedding(1),
    skline.ProjectedLineGraphEmbedding(),
    skline.EdgeCovariateMASE(),
    skline.DiagonalDeletionSVD(1),
]
SUPERVISED = [skline.EdgeEncoder(cv=2), skline.LinkPredictor(GaussianNB())]
CLUSTERERS = [skline.EdgeBlockModel(), skline.SBMReduction()]
EDGES, TRUTH, _ = make_edge_sbm([15] * 3, (0.7, 0.1), centers=2, random_state=0)


def each(estimators):
    return pytest.mark.parametrize("model", estimators, ids=lambda e: type(e).__name__)


def seeded(model):
    return clone(model).set_params(random_state=0)


def output(model, X):
    if hasattr(model, "transform"):
        return model.transform(X)
    return model.predict(X) if hasattr(model, "predict") else model.labels_


def expected_failures(model):
    failures = {}
    if parse_version(sklearn.__version__).release >= (1, 10):
        failures["check_positive_only_tag_during_fit"] = (
            "It subtracts the mean from the ids, and a fraction is not an id."
        )
    if isinstance(model, skline.EdgeEncoder):
        for name in ("general", "data_not_an_array"):
            failures[f"check_transformer_{name}"] = "fit_transform is cross-fitted."
    if not hasattr(model, "transform"):
        failures["check_clustering"] = (
            "It needs points in space, and these are not edges."
        )
    return failures


@estimator_checks.parametrize_with_checks(
    TRANSFORMERS + CLUSTERERS + SUPERVISED, expected_failed_checks=expected_failures
)
def test_common_checks(estimator, check):
    check(estimator)


@each(TRANSFORMERS + SUPERVISED[:1])
@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_set_output_transform_polars",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
def test_checks_of_output(model, check):
    if "n_blocks" in model.get_params():  # a search for blocks would only take time
        model = clone(model).set_params(n_blocks=2, partition="ase")
    getattr(estimator_checks, check)(type(model).__name__, model)


@each(TRANSFORMERS + CLUSTERERS + SUPERVISED)
def test_column_names_are_enforced(model):
    estimator_checks.check_dataframe_column_names_consistency(
        type(model).__name__, model
    )


@each(TRANSFORMERS)
def test_set_output_keeps_the_index_and_the_values(model):
    edges = EDGES.set_axis([f"e{i // 2}" for i in range(len(EDGES))])
    expected = seeded(model).fit_transform(edges)
    names = [f"{type(model).__name__.lower()}{i}" for i in range(expected.shape[1])]
    model = seeded(model).set_output(transform="pandas")
    for table in (model.fit_transform(edges), model.transform(edges)):
        pd.testing.assert_frame_equal(table, pd.DataFrame(expected, edges.index, names))
    table = model.set_output(transform="polars").transform(edges)
    assert table.columns == names
    assert np.array_equal(table.to_numpy(), expected)


@each([skline.ProjectedLineGraphEmbedding(partition="ase"), *TRANSFORMERS, *CLUSTERERS])
def test_global_output_leaves_the_fit_alone(model):
    with config_context(transform_output="pandas"):
        inside = seeded(model).fit(EDGES)
    assert np.array_equal(
        output(inside, EDGES), output(seeded(model).fit(EDGES), EDGES)
    )


@each(TRANSFORMERS + CLUSTERERS)
def test_pickle_and_clone(model):
    fitted = seeded(model).fit(EDGES)
    copy = pickle.loads(pickle.dumps(fitted))
    assert np.array_equal(output(copy, EDGES), output(fitted, EDGES))
    assert vars(clone(fitted)) == fitted.get_params()


@each(TRANSFORMERS)
def test_transform_needs_a_fit(model):
    with pytest.raises(NotFittedError):
        clone(model).transform(EDGES)


@each(TRANSFORMERS + CLUSTERERS + SUPERVISED)
def test_verbose_shows_a_bar_and_the_default_is_silent(model, capsys):
    seeded(model).fit(EDGES)
    assert not any(capsys.readouterr())
    seeded(model).set_params(verbose=True).fit(EDGES)
    assert type(model).__name__ in capsys.readouterr().err


@each(TRANSFORMERS)
def test_pipeline_with_memory(model, tmp_path, capsys):
    steps = seeded(model).set_params(verbose=True), GaussianMixture(6, random_state=0)
    pipeline = make_pipeline(*steps, memory=str(tmp_path))
    again = clone(pipeline)
    labels = pipeline.fit_predict(EDGES)
    assert capsys.readouterr().err
    assert np.array_equal(again.fit_predict(EDGES), labels)
    assert not capsys.readouterr().err, "the second fit should come from the cache"
    assert np.array_equal(again.predict(EDGES), labels)


def agreement(model, X, y):
    labels = model.predict(X) if hasattr(model, "predict") else model.fit_predict(X)
    return adjusted_rand_score(y, labels)


@each(TRANSFORMERS + CLUSTERERS)
def test_parallel_search_equals_a_serial_one(model):
    after = [GaussianMixture(6, random_state=0)] * hasattr(model, "transform")
    pipeline = make_pipeline(clone(model), *after)
    serial, parallel = (
        GridSearchCV(
            pipeline,
            {f"{pipeline.steps[0][0]}__random_state": [0, 1]},
            scoring=agreement,
            cv=KFold(2, shuffle=True, random_state=0),
            n_jobs=n_jobs,
            error_score="raise",
            refit=False,
        )
        .fit(EDGES, TRUTH)
        .cv_results_["mean_test_score"]
        for n_jobs in (1, 2)
    )
    assert np.isfinite(serial).all()
    assert np.array_equal(serial, parallel)


def test_import_loads_no_optional_package():
    code = "import sys, skline; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "skline" in loaded
    optional = {
        "matplotlib",
        "dask",
        "distributed",
        "graspologic",
        "networkx",
        "igraph",
    }
    assert not optional & set(loaded)
