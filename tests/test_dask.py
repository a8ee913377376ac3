"""Fits on Dask DataFrames, on a real cluster on loopback."""

import os
import pickle
import signal
import subprocess
import sys

import dask
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy.linalg import subspace_angles
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

from skline import (
    DiagonalDeletionSVD,
    EdgeBlockModel,
    EdgeCovariateMASE,
    LineGraphEmbedding,
    ProjectedLineGraphEmbedding,
    SBMReduction,
)
from skline._core.blockmodel.partition import Partition
from skline.datasets import make_bipartite_sbm, make_edge_sbm
from skline.model_selection import EdgeKFold

EMBEDDINGS = [
    LineGraphEmbedding(random_state=0),
    ProjectedLineGraphEmbedding(3, random_state=0),
    EdgeCovariateMASE(3, random_state=0),
    DiagonalDeletionSVD(random_state=0),
]


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def on_cluster(client):
    with dask.config.set(scheduler=client), client.as_current():
        yield client


@pytest.fixture
def distributed_sums(monkeypatch):
    """Keep even a small graph on the workers, as a large one would be."""
    monkeypatch.setattr("skline._edges.graph.SMALL", 0)
    monkeypatch.setattr("skline._core.embedding.bipartite.SMALL", 0)


@pytest.fixture(scope="module")
def edges():
    """String ids, gaps, and a category with levels that only some rows have."""
    table, _, _ = make_edge_sbm([40] * 3, (0.5, 0.1), centers=3, random_state=0)
    table = table.sample(frac=1, random_state=0, ignore_index=True)
    table[["source", "target"]] = "v" + table[["source", "target"]].astype(str)
    table["kind"] = np.where(table.index < 200, "early", "late")
    table.loc[1000:1100, "x0"] = np.nan
    return table.set_axis(table.index + 500)


def partitioned(table, cuts=(0, 150, 150, 900), categorical=False):
    pieces = [table.iloc[a:b] for a, b in zip(cuts, [*cuts[1:], None], strict=True)]
    if categorical:
        pieces = [piece.astype({"kind": "category"}) for piece in pieces]
    return dd.from_delayed([dask.delayed(piece) for piece in pieces], verify_meta=False)


@pytest.mark.parametrize("estimator", EMBEDDINGS, ids=lambda e: type(e).__name__)
def test_embeddings_equal_those_in_memory(
    on_cluster, distributed_sums, edges, estimator
):
    model = clone(estimator)
    lazy = model.fit_transform(partitioned(edges))
    assert isinstance(lazy, dd.DataFrame)
    found, expected = lazy.compute(), clone(estimator).fit_transform(edges)
    assert found.index.equals(edges.index)
    assert subspace_angles(found.to_numpy(), expected).max() < 1e-3
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_allclose(copy.transform(edges), found, atol=1e-9)


@pytest.mark.parametrize("cuts", [(0,), (0, 0, 7, 300, 301, 1200, 5000)])
def test_block_model_equals_that_in_memory(on_cluster, distributed_sums, edges, cuts):
    frame = partitioned(edges, cuts, categorical=True)
    model = EdgeBlockModel(3, random_state=0).fit(frame)
    expected = clone(model).fit(edges)
    assert isinstance(model.labels_, dd.Series)
    assert adjusted_rand_score(model.labels_.compute(), expected.labels_) == 1
    assert model.score(frame) == pytest.approx(expected.score(edges), rel=1e-5)
    for table in ("levels_", "pairs_", "memberships_"):
        pd.testing.assert_frame_equal(
            getattr(model, table),
            getattr(expected, table),
            check_index_type=False,
            atol=1e-3,
            rtol=1e-3,
        )
    for method in ("predict", "predict_proba", "score_samples", "explain"):
        found = getattr(model, method)(frame).compute()
        assert found.index.equals(edges.index)
        local = getattr(model, method)(edges)
        if method == "explain":
            pd.testing.assert_frame_equal(found, local, check_categorical=False)
        else:
            np.testing.assert_allclose(found, local)


@pytest.mark.parametrize("directed", [False, True])
def test_default_scheduler_with_weights_and_repeats(distributed_sums, edges, directed):
    table = pd.concat([edges, edges[::3]], ignore_index=True)
    table["w"] = np.arange(len(table)) % 4
    model = EdgeBlockModel(weight="w", directed=directed, random_state=0)
    labels = model.fit_predict(dd.from_pandas(table, npartitions=5)).compute()
    assert adjusted_rand_score(labels, clone(model).fit_predict(table)) >= 0.99


def test_a_process_that_never_imported_distributed():
    script = (
        "import dask.dataframe as dd, skline;"
        "X = dd.from_pandas(skline.datasets.make_edge_sbm()[0], npartitions=2);"
        "print(skline.LineGraphEmbedding().fit_transform(X).compute().shape[1])"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"2"


def test_reduction_equals_that_in_memory():
    table, _ = make_bipartite_sbm(500, 10**6, 1.5e-4, 0.2, random_state=0)
    model = SBMReduction(random_state=0).fit(dd.from_pandas(table, npartitions=3))
    assert np.array_equal(model.labels_.compute(), clone(model).fit_predict(table))


@pytest.mark.parametrize("estimator", [EdgeBlockModel(3), SBMReduction()])
@pytest.mark.filterwarnings("ignore::skline.SklineWarning")
def test_a_pickle_holds_no_edges(edges, estimator):
    table = pd.concat([edges] * 50)
    model = clone(estimator).fit(partitioned(table))
    stored = pickle.dumps(model)
    assert len(stored) < len(table)
    assert pickle.loads(stored).vertex_labels_.equals(model.vertex_labels_)


@pytest.mark.parametrize("container", ["pandas", "polars"])
def test_output_stays_lazy_under_set_output(edges, container):
    model = LineGraphEmbedding().set_output(transform=container)
    frame = partitioned(edges)
    assert isinstance(model.fit_transform(frame), dd.DataFrame)
    assert isinstance(model.transform(frame), dd.DataFrame)


@pytest.mark.parametrize(
    ("column", "value"), [("source", None), ("x1", np.inf), ("x2", -1.0)]
)
def test_a_bad_row_gives_the_error_that_it_gives_in_memory(
    on_cluster, edges, column, value
):
    table = edges.assign(x2=1.0)
    table.loc[table.index[1000], column] = value
    messages = []
    for X in (table, partitioned(table)):
        with pytest.raises(ValueError, match=f"Row 1000 of column '{column}'") as error:
            EdgeBlockModel(weight="x2").fit(X)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


def test_a_bad_new_row_names_its_partition(edges):
    model = LineGraphEmbedding().fit(edges)
    table = edges.copy()
    table.loc[table.index[1000], "source"] = None
    with pytest.raises(
        ValueError, match=r"(?s)Row 100 of column 'source'.*partition 3"
    ):
        model.transform(partitioned(table)).compute()


def test_parquet_in_and_labelled_parquet_out(on_cluster, edges, tmp_path):
    dd.from_pandas(edges, npartitions=4).to_parquet(tmp_path / "in")
    frame = dd.read_parquet(tmp_path / "in")
    model = EdgeBlockModel(3, random_state=0).fit(frame)
    frame.assign(label=model.labels_).to_parquet(tmp_path / "out")
    assert np.array_equal(
        pd.read_parquet(tmp_path / "out")["label"], model.predict(edges)
    )


def test_grid_search_under_joblibs_dask_backend(on_cluster, edges):
    search = GridSearchCV(
        EdgeBlockModel(random_state=0),
        {"n_blocks": [1, 3]},
        cv=EdgeKFold(2, random_state=0),
    )
    expected = clone(search).fit(edges).cv_results_["mean_test_score"]
    with joblib.parallel_config("dask", client=on_cluster, n_jobs=-1):
        search.fit(edges)
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], expected)


def test_a_killed_worker_costs_time_not_the_result(
    on_cluster, distributed_sums, edges, monkeypatch
):
    workers, moved = on_cluster.run(os.getpid), Partition.moved
    victims = [next(iter(workers.values()))]

    def move_and_kill(self, members):
        if victims:
            os.kill(victims.pop(), signal.SIGKILL)
        return moved(self, members)

    expected = EdgeBlockModel(3, random_state=0).fit_predict(edges)
    monkeypatch.setattr(Partition, "moved", move_and_kill)
    labels = EdgeBlockModel(3, random_state=0).fit_predict(partitioned(edges))
    assert not victims
    assert np.array_equal(labels.compute(), expected)


@pytest.mark.parametrize(
    "shuffle",
    [
        lambda X: X.merge(dd.from_pandas(pd.DataFrame({"source": range(40)}), 3)),
        lambda X: X.shuffle("target"),
        lambda X: X.drop_duplicates(split_out=2),
    ],
)
def test_lazy_results_need_rows_that_keep_their_order(shuffle):
    edges, pairs, _ = make_edge_sbm([20] * 2, (0.7, 0.1), random_state=0)
    X = shuffle(dd.from_pandas(edges.assign(truth=pairs), 4))
    model, embedding = (
        EdgeBlockModel(2, covariates=[], random_state=0),
        LineGraphEmbedding(),
    )
    for call in (model.fit, embedding.fit_transform, clone(embedding).fit(X).transform):
        with pytest.raises(ValueError, match=r"persist\(\)"):
            call(X)
    X = X.persist()
    found = X.assign(label=model.fit(X).labels_).compute()
    assert adjusted_rand_score(found["truth"], found["label"]) == 1


def test_the_ends_are_found_from_the_values_as_in_memory():
    edges = make_edge_sbm([20] * 2, centers=1, random_state=0)[0]
    X = edges[["x0", "source", "target"]].set_axis(["x", "p", "q"], axis=1)
    X = dd.from_pandas(
        pd.concat([X] * 2, ignore_index=True).rename(columns={"x": "price"}), 20
    )
    model = EdgeBlockModel(2, random_state=0).fit(X[X.index.to_series() >= len(edges)])
    assert model.covariates_.index.tolist() == ["price"]
