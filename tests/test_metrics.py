import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import multivariate_normal, norm
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from skline import (
    DiagonalDeletionSVD,
    EdgeBlockModel,
    EdgeCovariateMASE,
    LineGraphEmbedding,
    induced_edge_labels,
)
from skline._core import heldout
from skline._core.terms.reading import find_features
from skline._edges.rows import CodedRows, read_rows
from skline.datasets import make_bipartite_sbm, make_edge_sbm
from skline.metrics import edge_cluster_score, edge_cluster_scorer
from skline.model_selection import EdgeKFold

EDGES, TRUTH, BLOCKS = make_edge_sbm(
    [25] * 3, (0.6, 0.15), centers=3, noise=0.5, random_state=0
)
SCORE = edge_cluster_score(EDGES, TRUTH)
ENDS = ["source", "target"]
PAPER = {"partition": "ase", "normalize": False, "n_components": 3}


def mixture(n=6):
    return GaussianMixture(n, random_state=0)


def mase(**options):
    return EdgeCovariateMASE(3, random_state=0, **options)


def coin(size, sides=2):
    return np.random.default_rng(1).integers(sides, size=size)


def test_true_labels_gain_what_the_true_model_does():
    edges, truth, blocks = make_edge_sbm(
        [150] * 3, (0.1, 0.4), centers=3, noise=1.0, random_state=0
    )
    x = edges.iloc[:, 2:].to_numpy()
    centers = np.kron(np.eye(3), [[1], [-1]])
    single = multivariate_normal(x.mean(axis=0), np.cov(x.T)).logpdf(x)
    within = blocks[edges.source].to_numpy() == blocks[edges.target].to_numpy()
    ends = np.log(np.where(within, 0.1, 0.4) / 0.3)
    ideal = np.mean(norm.logpdf(x - centers[truth]).sum(axis=1) - single + ends)
    assert 0.75 * ideal < edge_cluster_score(edges, truth) < ideal


@pytest.mark.parametrize("sided", [False, True])
def test_the_ends_have_a_distribution_and_follow_the_formula(sided):
    edges = CodedRows(*EDGES[ENDS].to_numpy().T)
    counts = heldout._count(edges, TRUTH, np.ones(len(edges), bool), 75, 6, sided)
    ends = heldout.Ends.of(counts, edges, TRUTH, 4, sided)
    tables = np.zeros((2, 75, 6))
    for u, v, label in zip(edges.u, edges.v, TRUTH, strict=True):
        tables[0, u, label] += 1
        tables[1, v, label] += 1
    if not sided:
        tables[:] = tables.sum(axis=0)
    degrees = tables.sum(axis=2, keepdims=True)
    given_c = degrees * (tables + 5 * ends.shares) / (degrees + 5)
    given_c /= given_c.sum(axis=1, keepdims=True)
    members = ends.groups(counts)
    given_r = degrees * members / (degrees * members).sum(axis=1, keepdims=True)
    cube = np.einsum(
        "er,es,ec->rsc", members[edges.u], members[edges.v], np.eye(6)[TRUTH]
    )
    cube = (cube if sided else (cube + cube.transpose(1, 0, 2)) / 2) / len(edges)
    slow = np.einsum("c,ic,jc->ijc", ends.shares, *given_c) / 3
    slow += 2 / 3 * np.einsum("rsc,ir,js->ijc", cube, *given_r)
    fast = ends(CodedRows(*np.divmod(np.arange(75**2), 75))).reshape(75, 75, 6)
    fast *= np.outer(*degrees / degrees[0].sum())[..., None]
    assert fast.sum() == pytest.approx(1, abs=0.005)
    assert np.abs(fast - slow).sum() < 0.01


def test_covariate_densities_are_those_of_correlated_normals_and_tables():
    rng = np.random.default_rng(0)
    labels, covariance = coin(20_000), [[1, 0.8], [0.8, 1]]
    x = rng.multivariate_normal([0, 0], covariance, len(labels))
    colour = rng.random(len(labels)) < np.where(labels, 0.7, 0.2)
    table = {"source": labels, "target": labels, "a": x[:, 0] + labels, "b": x[:, 1]}
    table["colour"] = np.where(colour, "red", "blue")
    rows = read_rows(pd.DataFrame(table), covariates=None)
    chunk = CodedRows.join(rows.parts.items)
    fast = heldout.Covariates.of(find_features(rows), chunk, labels, 2)(chunk)
    x[:, 0] += labels
    slow = multivariate_normal([1, 0], covariance).logpdf(x)
    slow -= multivariate_normal([0, 0], covariance).logpdf(x)
    slow += np.log(np.where(colour, 0.7 / 0.2, 0.3 / 0.8))
    assert np.abs(fast[:, 1] - fast[:, 0] - slow).mean() < 0.08


@pytest.mark.parametrize("probabilities", [(0.5, 0.1), (0.05, 0.4)])
@pytest.mark.parametrize("directed", [False, True])
def test_the_graph_alone_prefers_the_true_block_pairs(probabilities, directed):
    edges, truth, blocks = make_edge_sbm(
        [30] * 3, probabilities, directed=directed, random_state=0
    )
    rivals = [blocks // 2, 3 * blocks + blocks.index % 3, blocks.index % 3]
    scores = [
        edge_cluster_score(edges, labels, directed=directed)
        for labels in (
            truth,
            *(induced_edge_labels(edges, b, directed=directed) for b in rivals),
        )
    ]
    assert scores[0] > max(*scores[1:], 0.05)


def test_two_kinds_within_each_pair_beat_the_pairs_only_if_they_are_real():
    kinds = coin(len(EDGES))
    assert edge_cluster_score(EDGES, 2 * TRUTH + kinds) < SCORE
    edges = EDGES.assign(x3=kinds + np.random.default_rng(0).normal(0, 0.2, len(kinds)))
    finer, pairs = (edge_cluster_score(edges, c) for c in (2 * TRUTH + kinds, TRUTH))
    assert finer > pairs + 0.1


@pytest.mark.parametrize("n_clusters", [2, 30, 10**6])
def test_random_labels_gain_nothing_even_if_rows_repeat(n_clusters):
    labels = coin(len(EDGES), n_clusters)
    back = EDGES.rename(columns={"source": "target", "target": "source"})
    assert edge_cluster_score(pd.concat([EDGES, back]), np.tile(labels, 2)) < 0.03


def test_random_labels_gain_nothing_on_a_star():
    star = [(0, i) for i in range(1, 2000)]
    assert edge_cluster_score(star, coin(len(star), 50)) == pytest.approx(0, abs=0.005)


@pytest.mark.parametrize("kind", ["coin", "count", "correlated"])
def test_clusters_that_only_slice_useless_columns_gain_nothing(kind):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, len(EDGES)))
    counts = rng.poisson(2, len(a))
    columns, labels = {
        "coin": ({"a": a > 0}, a > 0),
        "count": ({"a": counts}, counts),
        "correlated": ({"a": a, "b": a + b / 5}, np.round(a)),
    }[kind]
    assert edge_cluster_score(EDGES[ENDS].assign(**columns), labels) < 0.03


def test_names_order_units_and_direction_do_not_matter():
    order = np.random.default_rng(0).permutation(len(EDGES))
    for edges, labels in [
        (EDGES, np.array(list("fedcba"))[TRUTH]),
        (EDGES.iloc[order], pd.Series(TRUTH).iloc[order]),
        (EDGES.assign(x0=1e9 * EDGES.x0 + 5), TRUTH),
        (EDGES.assign(source=EDGES.target, target=EDGES.source), TRUTH),
        (pd.concat([EDGES] * 2), np.tile(TRUTH, 2)),
    ]:
        assert edge_cluster_score(edges, labels) == pytest.approx(SCORE, abs=1e-3)


def test_a_weight_means_copies():
    w = coin(len(EDGES), 4)
    copies = edge_cluster_score(EDGES.loc[EDGES.index.repeat(w)], TRUTH.repeat(w))
    weighted = edge_cluster_score(EDGES.assign(w=w * 1e-6), TRUTH, weight="w")
    assert weighted == pytest.approx(copies, abs=1e-3)


@pytest.mark.parametrize("convert", [np.asarray, pl.from_pandas, pa.table])
def test_every_container_gives_the_same_score(convert):
    assert edge_cluster_score(convert(EDGES), list(TRUTH)) == pytest.approx(SCORE)


@pytest.mark.parametrize("kind", ["text", "gaps", "skew", "zeros", "outlier"])
def test_every_kind_of_covariate_is_evidence(kind):
    rng = np.random.default_rng(0)
    x, some = TRUTH + rng.normal(0, 0.3, len(TRUTH)), rng.random(len(TRUTH)) < 0.4
    column = {
        "text": np.where(some, None, np.array(list("abcdef"))[TRUTH]),
        "gaps": np.where(some, np.nan, x),
        "skew": np.exp(3 * x),
        "zeros": np.where(some, 0, x + 5),
        "outlier": np.append(x[:-1], 1e30),
    }[kind]
    plain = edge_cluster_score(EDGES, TRUTH, covariates=[])
    assert edge_cluster_score(EDGES[ENDS].assign(x=column), TRUTH) > plain + 0.3


def test_samples_of_a_large_input_give_nearly_the_whole_score(monkeypatch):
    edges, truth, _ = make_edge_sbm([60] * 3, centers=3, random_state=0)
    whole = edge_cluster_score(edges, truth)
    monkeypatch.setattr(heldout, "_SCORED", 1000)
    monkeypatch.setattr(heldout, "_FITTED", 3000)
    many = edge_cluster_score(pd.concat([edges] * 10), np.tile(truth, 10))
    assert many == pytest.approx(whole, abs=0.08)


def test_the_smallest_clusters_are_pooled(monkeypatch):
    monkeypatch.setattr(heldout, "_MOST_CLUSTERS", 7)
    rare = np.arange(len(TRUTH)) < 20
    pooled = edge_cluster_score(EDGES, np.where(rare, 6, TRUTH))
    apart = np.where(rare, 6 + np.arange(len(TRUTH)), TRUTH)
    assert edge_cluster_score(EDGES, apart) == pytest.approx(pooled)


@pytest.mark.parametrize(
    "edges",
    [[(0, 1)], [(0, 1), (1, 0)], [(0, 0), (1, 1)], [("a", "b", 0.5), ("b", "c", None)]],
)
@pytest.mark.parametrize("directed", [False, True])
def test_tiny_graphs_have_finite_scores(edges, directed):
    score = edge_cluster_score(edges, range(len(edges)), directed=directed)
    assert np.isfinite(score)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="one entry for each"):
        edge_cluster_score(EDGES, TRUTH[1:])
    with pytest.raises(ValueError, match="directed must be"):
        edge_cluster_score(EDGES, TRUTH, directed="no")
    with pytest.raises(TypeError, match="no skline estimator"):
        edge_cluster_scorer(KMeans(2).fit(EDGES), EDGES)
    with pytest.raises(TypeError, match="End the pipeline with a clusterer"):
        edge_cluster_scorer(make_pipeline(mase()).fit(EDGES), EDGES)


ROLES = {"source": "a", "target": "b", "weight": "w", "directed": True}
TABLE = EDGES.rename(columns={"source": "a", "target": "b"}).assign(
    w=1 + coin(len(EDGES)), name=[f"edge {i}" for i in range(len(EDGES))]
)[["name", "x0", "b", "w", "x1", "a", "x2"]]


def wrapped(form):
    embed = mase(**ROLES, covariates=["x0", "x1"])
    keep = make_column_transformer(("passthrough", ["a", "b", "w", "x0", "x1"]))
    match form:
        case "bare":
            return EdgeBlockModel(3, **ROLES, covariates=["x0", "x1"], random_state=0)
        case "search":
            return GridSearchCV(
                wrapped("bare"),
                {"n_blocks": [3]},
                cv=EdgeKFold(2, source="a", target="b"),
            )
        case "nested":
            return make_pipeline("passthrough", make_pipeline(embed), mixture())
        case "frozen":
            frozen = FrozenEstimator(make_pipeline(embed, StandardScaler()).fit(TABLE))
            return make_pipeline(frozen, mixture())
        case "union":
            return make_pipeline(make_union(embed), mixture())
        case "after columns":
            return make_pipeline(keep, mase(weight=2, directed=True), mixture())
        case "after renamed columns":
            roles = {role: f"passthrough__{ROLES[role]}" for role in list(ROLES)[:3]}
            keep.set_output(transform="pandas")
            return make_pipeline(keep, mase(**roles, directed=True), mixture())
        case "among columns":
            columns = make_column_transformer(
                (StandardScaler(), make_column_selector("x[01]")),
                (LineGraphEmbedding(**ROLES, random_state=0), ["w", "b", "a"]),
            )
            return make_pipeline(columns, mixture())


@pytest.mark.parametrize(
    "form",
    [
        "bare",
        "search",
        "nested",
        "frozen",
        "union",
        "after columns",
        "after renamed columns",
        "among columns",
    ],
)
def test_the_scorer_finds_the_roles(form):
    model = wrapped(form).fit(TABLE)
    labels = model.predict(TABLE)
    expected = edge_cluster_score(TABLE, labels, **ROLES, covariates=["x0", "x1"])
    assert edge_cluster_scorer(model, TABLE) == pytest.approx(expected)


@pytest.mark.parametrize("convert", [np.asarray, pl.from_pandas])
def test_a_branch_of_a_column_transformer_in_other_containers(convert):
    columns = make_column_transformer(
        (LineGraphEmbedding(random_state=0), slice(0, 2)), remainder="passthrough"
    )
    X = convert(EDGES)
    model = make_pipeline(columns, mixture()).fit(X)
    expected = edge_cluster_score(EDGES, model.predict(X))
    assert edge_cluster_scorer(model, X) == pytest.approx(expected)


def test_the_scorer_reads_a_bipartite_graph():
    edges = make_bipartite_sbm(60, 80, 0.3, 0.2, random_state=0)[0]
    model = make_pipeline(DiagonalDeletionSVD(random_state=0), mixture(2)).fit(edges)
    expected = edge_cluster_score(edges, model.predict(edges), bipartite=True)
    assert edge_cluster_scorer(model, edges) == expected > 0.1


def test_a_clusterer_without_predict_is_fitted_to_the_held_out_rows():
    model = make_pipeline(mase(), AgglomerativeClustering(6)).fit(EDGES)
    assert edge_cluster_scorer(model, EDGES[::2]) > 0.5
    assert len(model[-1].labels_) == len(EDGES)


def test_a_category_with_many_levels_is_scored_in_a_small_fold():
    edges = EDGES.assign(code=[f"c{i % 200}" for i in range(len(EDGES))])
    model = EdgeBlockModel(3, random_state=0).fit(edges)
    assert np.isfinite(edge_cluster_scorer(model, edges[::7]))


def search(pipeline, grid, edges, **options):
    options = {
        "scoring": edge_cluster_scorer,
        "cv": EdgeKFold(3, random_state=0),
    } | options
    return GridSearchCV(pipeline, grid, error_score="raise", **options).fit(edges)


@pytest.mark.parametrize(
    ("probabilities", "noise", "best"),
    [((0.5, 0.1), 1.0, 0.1), ((0.32, 0.2), 0.25, 10)],
)
def test_the_scorer_tunes_the_papers_scale(probabilities, noise, best):
    edges = make_edge_sbm(
        probabilities=probabilities, centers=3, noise=noise, random_state=0
    )[0]
    grid = {"edgecovariatemase__scale": [0.1, 10]}
    found = search(make_pipeline(mase(**PAPER), mixture()), grid, edges)
    assert found.best_estimator_[0].scale == best


def test_the_scorer_finds_the_number_of_clusters():
    edges = make_edge_sbm(centers=3, random_state=0)[0]
    grid = {"gaussianmixture__n_components": [1, 3, 6, 12]}
    embedding = FrozenEstimator(mase().fit(edges))
    found = search(make_pipeline(embedding, mixture()), grid, edges)
    assert found.cv_results_["mean_test_score"][0] == 0
    assert found.best_estimator_[-1].n_components == 6


@pytest.mark.parametrize("scoring", [None, edge_cluster_scorer])
@pytest.mark.parametrize("form", ["default", "paper", "block model"])
def test_unshuffled_folds_of_a_sorted_list_have_finite_scores(form, scoring):
    if form == "block model":
        model, grid = EdgeBlockModel(random_state=0), {"n_blocks": [1, 3]}
    else:
        model = make_pipeline(mase(**PAPER if form == "paper" else {}), mixture())
        grid = {"edgecovariatemase__scale": [0.03, 30]}
    found = search(model, grid, EDGES, scoring=scoring, cv=None)
    assert np.isfinite(found.cv_results_["mean_test_score"]).all()


def test_the_rows_of_a_single_pair_can_be_scored():
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=2000)
    edges = pd.DataFrame({"source": 0, "target": 1, "x": rng.normal(8 * kind)})
    # A normal of variance 17, against two of variance 1 with equal shares.
    assert edge_cluster_score(edges, kind) == pytest.approx(np.log(17 / 4) / 2, abs=0.1)
    assert abs(edge_cluster_score(edges, rng.permutation(kind))) < 0.02
