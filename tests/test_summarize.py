import datetime as dt

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from skline import EdgeBlockModel, summarize
from skline.datasets import make_edge_sbm

LABELS = [0, 0, 0, 1, 1]
TEAMS = {"a": "sales", "b": "sales", "c": "legal", "d": "legal"}


@pytest.fixture
def calls():
    return pd.DataFrame(
        {
            "source": list("aabcd"),
            "target": list("bbaab"),
            "minutes": [1, 2, 9, np.nan, 50],
            "medium": ["phone", "video", "phone", "video", None],
        }
    )


@pytest.fixture(params=["pandas", "polars", "pyarrow"])
def container(request):
    library = pytest.importorskip(request.param)
    return library.table if request.param == "pyarrow" else library.DataFrame


def test_a_small_table_in_full(calls, container):
    columns = calls.astype(object).where(calls.notna(), None).to_dict("list")
    summary = summarize(container(columns), LABELS, TEAMS)
    assert summary.index.name == "cluster"
    assert summary.to_dict("list") == {
        "edges": [3, 2],
        "share": [0.6, 0.4],
        "minutes": [4.0, 50.0],
        "medium": ["phone (67%)", "video (100%)"],
        "joins": ["sales – sales (100%)", "legal – sales (100%)"],
    }


def test_rows_and_arrays_name_covariates_by_position(calls):
    expected = summarize(calls, LABELS, TEAMS).rename(
        columns={"minutes": 2, "medium": 3}
    )
    for X in (list(calls.itertuples(index=False)), calls.to_numpy()):
        pd.testing.assert_frame_equal(summarize(X, LABELS, TEAMS), expected)


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_averages_match_groupby(statistic):
    edges, pairs, _ = make_edge_sbm(centers=2, random_state=0)
    edges.loc[::7, "x0"] = np.nan
    edges.loc[pairs == 2, "x1"] = np.nan
    summary = summarize(edges, pairs, statistic=statistic)
    expected = edges[["x0", "x1"]].groupby(pairs).agg(statistic)
    np.testing.assert_allclose(summary[["x0", "x1"]], expected)


@pytest.mark.parametrize("statistic", ["mean", "median"])
@pytest.mark.parametrize("grouped", [False, True])
def test_a_weight_means_copies(statistic, grouped):
    edges, pairs, blocks = make_edge_sbm([8, 8], centers=1, random_state=0)
    rng = np.random.default_rng(0)
    edges["colour"] = rng.choice(list("rgb"), len(edges))
    w, labels = rng.integers(4, size=len(edges)), pairs % 2
    options = {"statistic": statistic, "vertex_labels": blocks if grouped else None}
    weighted = summarize(edges.assign(w=w), labels, weight="w", **options)
    copied = summarize(edges.loc[edges.index.repeat(w)], labels.repeat(w), **options)
    pd.testing.assert_frame_equal(weighted.iloc[:, 1:], copied.iloc[:, 1:])


def test_column_arguments(calls):
    moved = calls.rename(columns={"source": "caller", "target": "callee"}).iloc[:, ::-1]
    summary = summarize(moved, LABELS, source="caller", target=2, covariates="minutes")
    assert list(summary) == ["edges", "share", "minutes", "hubs"]
    assert summary.loc[0, "hubs"] == "a (100%), b (100%)"


def test_a_loop_touches_its_vertex_once():
    summary = summarize([("a", "a"), ("a", "b")], [0, 0])
    assert summary.loc[0, "hubs"] == "a (100%), b (50%)"


def test_direction_orders_the_groups():
    edges, teams = [("a", "c"), ("a", "d"), ("c", "b")], TEAMS
    assert summarize(edges, [0] * 3, teams).loc[0, "joins"] == "legal – sales (100%)"
    joins = summarize(edges, [0] * 3, teams, directed=True).loc[0, "joins"]
    assert joins == "sales → legal (67%), legal → sales (33%)"


def test_bipartite_ids_are_separate():
    groups = {("source", 1): "user", ("target", 1): "film"}
    for given in (groups, pd.Series(groups)):
        summary = summarize([(1, 1)], [0], given, bipartite=True)
        assert summary.loc[0, "joins"] == "user – film (100%)"


def test_vertices_without_a_label_form_a_group(calls):
    table = pd.DataFrame({"team": [1, 1, None]}, index=list("abc"))
    joins = summarize(calls, LABELS, table)["joins"]
    assert joins.tolist() == ["1 – 1 (100%)", "1 – (no label) (100%)"]


def test_labels_keep_their_names(calls):
    assert summarize(calls, list("yyyxx"))["edges"].to_dict() == {"x": 2, "y": 3}


def test_shares_are_not_rounded_to_none_or_all():
    summary = summarize([("a", "b")] * 999 + [("a", "c")], [0] * 1000, TEAMS)
    assert summary.loc[0, "joins"] == "sales – sales (>99%), legal – sales (<1%)"


def test_a_covariate_never_replaces_a_column(calls):
    summary = summarize(calls.assign(edges=7, hubs=8), LABELS, covariates=[4, 5])
    assert list(summary) == ["edges", "share", "edges.1", "hubs.1", "hubs"]
    assert summary.iloc[0, [0, 2, 3]].tolist() == [3, 7, 8]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 3)], dt.datetime(2020, 1, 2)),
        ([dt.date(2020, 1, 1), dt.date(2020, 1, 3)], dt.datetime(2020, 1, 2)),
        (["2020-01-01", "2020-01-03"], dt.datetime(2020, 1, 2)),
        (
            [dt.datetime(2020, 1, day, tzinfo=dt.UTC) for day in (1, 3)],
            dt.datetime(2020, 1, 2, tzinfo=dt.UTC),
        ),
        ([dt.timedelta(hours=1), dt.timedelta(hours=3)], dt.timedelta(hours=2)),
        (["1", " 3"], 2),
        ([True, False], 0.5),
        (["02139", "02139"], "02139 (100%)"),
    ],
)
def test_covariates_keep_their_units(container, values, expected):
    X = container({"source": [0, 1, 2], "target": [1, 2, 0], "x": [*values, None]})
    summary = summarize(X, [0, 0, 1])
    assert summary.loc[0, "x"] == expected
    assert pd.isna(summary.loc[1, "x"])


def test_a_category_of_numbers_is_not_averaged(calls):
    calls["code"] = pd.Categorical([7, 7, 900, 900, 900])
    assert summarize(calls, LABELS)["code"].tolist() == ["7 (67%)", "900 (100%)"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": [0, 1]}, "one entry for each of the 5 rows"),
        ({"labels": [0, 0, None, 1, 1]}, "missing at row 2"),
        ({"vertex_labels": {"A": 0}}, "not indexed by the ids"),
        ({"vertex_labels": pd.Series([0, 1], ["a", "a"])}, "'a' twice"),
        ({"vertex_labels": pd.DataFrame({"id": ["a"], "team": [0]})}, "set_index"),
        ({"statistic": "mode"}, "statistic must be"),
        ({"top": 0}, "top must be"),
        ({"covariates": ["hours"]}, "does not name one column"),
    ],
)
def test_bad_arguments_are_named(calls, options, message):
    with pytest.raises(ValueError, match=message):
        summarize(calls, **{"labels": LABELS, **options})


def test_row_numbers_are_not_taken_for_ids():
    table = pd.DataFrame({"id": [1, 2, 3], "team": list("xyz")})
    with pytest.raises(ValueError, match="set_index"):
        summarize([(1, 2), (2, 3)], [0, 0], table["team"])


def odd_edge_auc(n_blocks, seed):
    edges, pairs, _ = make_edge_sbm(centers=3, noise=0.25, random_state=seed)
    rng = np.random.default_rng(seed)
    odd = rng.choice(len(edges), len(edges) // 100, replace=False)
    donors = [rng.choice(np.flatnonzero(pairs != pairs[row])) for row in odd]
    edges.iloc[odd, 2:] = edges.iloc[donors, 2:].to_numpy()
    report = EdgeBlockModel(n_blocks, random_state=seed).fit(edges).explain(edges)
    return roc_auc_score(edges.index.isin(odd), report["covariate_surprise"])


def test_explain_ranks_edges_with_another_pairs_covariates():
    assert min(odd_edge_auc(3, seed) for seed in range(5)) >= 0.95
    assert min(odd_edge_auc("auto", seed) for seed in range(5)) >= 0.95


def test_merged_pairs_are_the_planted_kinds():
    centers = np.where(np.eye(4), 3.0, 0.0)[..., None]
    edges, _, blocks = make_edge_sbm(
        [30] * 4, (0.5, 0.1), centers=centers, random_state=0
    )
    model = EdgeBlockModel(4, n_clusters=2, random_state=0).fit(edges)
    within = edges["source"].map(blocks) == edges["target"].map(blocks)
    assert adjusted_rand_score(within, model.labels_) == 1
    summary = summarize(edges, model.labels_, model.vertex_labels_)
    np.testing.assert_allclose(summary["x0"], [3, 0], atol=0.15)
