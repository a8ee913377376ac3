"""EdgeCovariateMASE against its matrix written out, and in a pipeline."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import subspace_angles
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

from skline import (
    EdgeCovariateMASE,
    ProjectedLineGraphEmbedding,
    SklineWarning,
    induced_edge_labels,
)
from skline.datasets import make_edge_sbm

ENDS = ["source", "target"]


def mixture_ari(rows, truth, seed=0):
    labels = GaussianMixture(truth.max() + 1, random_state=seed).fit_predict(rows)
    return adjusted_rand_score(truth, labels)


@pytest.fixture(scope="module")
def clear():
    return make_edge_sbm([20] * 3, (0.6, 0.2), centers=3, noise=0.3, random_state=0)


@pytest.mark.parametrize("scale", [0.3, 3])
@pytest.mark.parametrize("project", [True, False])
@pytest.mark.parametrize("directed", [False, True])
def test_equals_the_svd_of_the_two_views(directed, project, scale):
    edges, _, blocks = make_edge_sbm(
        [15] * 3, (0.6, 0.2), centers=3, noise=0.4, directed=directed, random_state=0
    )
    edges = pd.concat(
        [edges, edges[::9].assign(x0=edges["x1"]), edges[:4].assign(target=0)],
        ignore_index=True,
    )
    options = {
        "partition": blocks,
        "normalize": False,
        "project": project,
        "directed": directed,
    }
    model = EdgeCovariateMASE(n_components=3, scale=scale, random_state=0, **options)
    found = model.fit_transform(edges)

    m, d = len(edges), 5 if directed else 3
    b = np.zeros((90, m))
    np.add.at(b, (edges["source"], range(m)), 1)
    np.add.at(b, (edges["target"] + 45 * directed, range(m)), 1)
    line = b.T @ b - 2 * np.eye(m)
    if project:
        q = pd.get_dummies(
            induced_edge_labels(edges, blocks, directed=directed)
        ).to_numpy(float)
        vectors, values, _ = np.linalg.svd(line @ q / np.sqrt(q.sum(axis=0)))
    else:
        values, vectors = (a[..., ::-1] for a in np.linalg.eigh(line))
    graph = vectors[:, :d] * values[:d]
    left, spread, _ = np.linalg.svd(graph - graph.mean(axis=0), full_matrices=False)
    graph = (left * spread)[:, : d - 1]
    # The noise is an estimate, so read the covariate view off a fit with no graph view.
    alone = clone(model).set_params(n_components=None, scale=1e4).fit(edges)
    view = alone.transform(edges)[:, :3]
    view *= alone.singular_values_[:3] / np.linalg.norm(view, axis=0) / 1e4
    x = edges.filter(like="x").to_numpy()
    x = x - x.mean(axis=0)
    assert subspace_angles(view, x).max() < 1e-4
    view = x @ np.linalg.lstsq(x, view, rcond=None)[0]

    joined = np.hstack([graph / np.sqrt(np.mean(graph**2)), scale * view])
    left, values, _ = np.linalg.svd(joined, full_matrices=False)
    np.testing.assert_allclose(model.singular_values_, values[:3], rtol=1e-6)
    assert subspace_angles(found, left[:, :3]).max() < 1e-4


def test_the_covariate_view_is_in_units_of_its_noise():
    edges, _, blocks = make_edge_sbm(centers=3, noise=0.2, random_state=0)
    model = EdgeCovariateMASE(partition=blocks, scale=100, random_state=0).fit(edges)
    signal = np.sqrt(np.linalg.eigvalsh(np.cov(edges.filter(like="x").T))[::-1] - 0.04)
    found = model.singular_values_[:3] / np.sqrt(len(edges)) / 100
    np.testing.assert_allclose(found, signal / 0.2, rtol=0.1)


@pytest.mark.parametrize("scale", [0.03, 1, 30])
def test_the_output_is_centred_with_determinant_one(clear, scale):
    rows = EdgeCovariateMASE(3, scale=scale, random_state=0).fit_transform(clear[0])
    assert rows.shape[1] == 5
    np.testing.assert_allclose(rows.mean(axis=0), 0, atol=1e-9)
    assert np.linalg.det(np.cov(rows.T, bias=True)) == pytest.approx(1)


def test_units_order_and_names_do_not_matter(clear):
    edges, _, blocks = clear
    order = np.random.default_rng(0).permutation(len(edges))
    other = edges.assign(x0=1e6 * edges["x0"] + 32, x2=-1e-3 * edges["x2"]).iloc[order]
    other[ENDS] = 500 - other[ENDS]
    first = EdgeCovariateMASE(partition=blocks, random_state=0).fit_transform(edges)
    renamed = blocks.set_axis(500 - blocks.index)
    second = EdgeCovariateMASE(partition=renamed, random_state=0).fit_transform(other)
    np.testing.assert_allclose(
        first[order] @ first[order].T, second @ second.T, atol=1e-5
    )


@pytest.mark.parametrize("seed", range(4))
def test_row_order_and_units_flip_no_sign(seed):
    edges, _, _ = make_edge_sbm(centers=3, random_state=seed)
    other = edges.assign(x0=1e3 * edges["x0"] + 5)[::-1]
    first, second = (
        EdgeCovariateMASE(3, random_state=0).fit_transform(X) for X in (edges, other)
    )
    np.testing.assert_allclose(first[::-1], second, atol=1e-4)


def test_a_weight_means_what_copies_mean(clear):
    edges, _, blocks = clear
    copies = np.random.default_rng(0).integers(1, 4, len(edges))
    model = EdgeCovariateMASE(partition=blocks, random_state=0)
    weighted = clone(model).set_params(weight="w").fit(edges.assign(w=copies))
    model.fit(edges.loc[edges.index.repeat(copies)])
    np.testing.assert_allclose(
        weighted.singular_values_, model.singular_values_, rtol=1e-6
    )


def test_constant_and_collinear_columns_add_no_direction(clear):
    edges = clear[0].assign(one=1.0, total=lambda t: t["x0"] + t["x1"])
    assert EdgeCovariateMASE(3, random_state=0).fit_transform(edges).shape[1] == 5


def test_with_nothing_left_there_is_one_column_of_zeros(clear):
    rows = EdgeCovariateMASE(1).fit_transform(clear[0][ENDS].assign(one=1.0))
    assert rows.shape[1] == 1
    assert not rows.any()


@pytest.mark.parametrize("noise", [0.5, 2])
def test_one_default_start_finds_the_pairs_beside_useless_columns(noise):
    edges, pairs, _ = make_edge_sbm(centers=3, noise=noise, random_state=1)
    rng = np.random.default_rng(0)
    edges = edges.assign(
        hour=rng.integers(24, size=len(edges)),
        coin=rng.random(len(edges)) < 0.5,
        count=rng.poisson(2, len(edges)),
    )
    pipeline = make_pipeline(
        EdgeCovariateMASE(3, random_state=0), GaussianMixture(6, random_state=0)
    )
    labels = pipeline.fit_predict(edges)
    own = induced_edge_labels(edges, pipeline[0].vertex_labels_)
    assert adjusted_rand_score(own, labels) >= 0.97
    assert adjusted_rand_score(pairs, labels) >= 0.85


def test_kinds_within_one_block_pair_survive():
    edges, pairs, _ = make_edge_sbm(centers=3, noise=0.5, random_state=0)
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=len(edges))
    edges = edges.assign(useless=rng.random(len(edges)), y=rng.normal(kind, 0.15))
    rows = EdgeCovariateMASE(random_state=0).fit_transform(edges)
    assert mixture_ari(rows, 2 * pairs + kind) >= 0.9


@pytest.mark.parametrize("noise", [0.25, 0.5, 2])
def test_the_papers_method_keeps_up_with_the_better_view(noise):
    scores = []
    for seed in range(4):
        edges, pairs, _ = make_edge_sbm(
            probabilities=(0.36, 0.2), centers=3, noise=noise, random_state=seed
        )
        paper = {"partition": "ase", "normalize": False, "random_state": seed}
        views = (
            EdgeCovariateMASE(3, n_components=3, **paper).fit_transform(edges),
            ProjectedLineGraphEmbedding(3, **paper).fit_transform(edges),
            edges.filter(like="x"),
        )
        scores.append([mixture_ari(view, pairs, seed) for view in views])
    both, *each = np.mean(scores, axis=0)
    assert both >= max(each) - 0.05


def kinds_of_row(columns, probabilities):
    """Return edges with three kinds of row that have nothing to do with the graph."""
    edges = make_edge_sbm(probabilities=probabilities, random_state=0)[0]
    rng, m = np.random.default_rng(0), len(edges)
    kind = rng.integers(3, size=m)
    said = np.where(rng.random(m) < 0.97, kind, rng.integers(3, size=m))
    table = {
        "text": np.array(["bus", "car", "tram"])[said],
        "count": rng.poisson(np.array([1, 12, 50])[kind]),
        "amount": rng.lognormal(3 * kind, 0.3) * (kind != 1),
        "number": rng.normal(6 * kind),
    }
    return edges.assign(**{name: table[name] for name in columns}), kind


@pytest.mark.filterwarnings("ignore:Found no block structure")
@pytest.mark.parametrize(
    ("columns", "probabilities"),
    [
        (["text"], (0.2, 0.2)),
        (["amount", "count"], (0.2, 0.2)),
        (["number"], (0.4, 0.1)),
        (["text", "count"], (0.4, 0.1)),
        (["text", "amount", "number"], (0.4, 0.1)),
    ],
)
def test_the_rows_own_values_tell_their_kinds(columns, probabilities):
    edges, kind = kinds_of_row(columns, probabilities)
    rows = EdgeCovariateMASE(random_state=0).fit_transform(edges)
    assert mixture_ari(rows, kind) > 0.88


def test_scale_moves_the_result_from_the_graph_to_the_covariates():
    edges, kind = kinds_of_row(["text", "count"], (0.4, 0.1))
    model = EdgeCovariateMASE(3, scale=0.01, random_state=0)
    rows = model.fit_transform(edges)
    assert mixture_ari(rows, induced_edge_labels(edges, model.vertex_labels_)) > 0.95
    assert mixture_ari(model.set_params(scale=10).fit_transform(edges), kind) > 0.88


@pytest.mark.filterwarnings("ignore:Found no block structure")
def test_many_rows_may_share_a_few_pairs():
    edges, kind = kinds_of_row(["text", "amount", "count"], (0.2, 0.2))
    edges[ENDS] = np.random.default_rng(0).integers([0, 4], [4, 7], (len(edges), 2))
    rows = EdgeCovariateMASE(directed=True, random_state=0).fit_transform(edges)
    assert mixture_ari(rows, kind) > 0.88


def test_new_and_missing_levels_have_finite_coordinates():
    edges, _ = kinds_of_row(["text", "amount"], (0.4, 0.1))
    model = EdgeCovariateMASE(3, random_state=0).fit(edges)
    new = edges[:3].assign(text=["boat", None, "bus"], amount=[np.nan, 0, 1e9])
    assert np.isfinite(model.transform(new)).all()
    np.testing.assert_allclose(model.transform(edges[5:6]), model.transform(edges)[5:6])


@pytest.mark.parametrize("covariates", [[], ["x0"]])
def test_a_graph_with_no_structure_is_one_cloud(covariates):
    edges = make_edge_sbm(
        [200], [[0.05]], centers=[[0.0]], degree_exponent=2.5, random_state=0
    )[0]
    with pytest.warns(SklineWarning, match="may be noise"):
        rows = EdgeCovariateMASE(
            3, covariates=covariates, random_state=0
        ).fit_transform(edges)
    labels = GaussianMixture(6, random_state=0).fit_predict(rows)
    assert silhouette_score(rows, labels) < 0.4
