"""DiagonalDeletionSVD and SBMReduction, against full matrices and planted models."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from sklearn.metrics import adjusted_rand_score

from skline import DiagonalDeletionSVD, SBMReduction, SklineWarning
from skline.datasets import make_bipartite_sbm
from skline.theory import bipartite_thresholds, localization

pytestmark = pytest.mark.filterwarnings("error::skline.SklineWarning")

both = pytest.mark.parametrize("estimator", [DiagonalDeletionSVD, SBMReduction])
every_form = pytest.mark.parametrize(
    ("diagonal", "normalize"),
    list(itertools.product(["delete", "keep"], [True, False])),
)


def random_edges(n1, n2, m, seed=0):
    """Draw weighted rows, with repeats, that name every source."""
    rng = np.random.default_rng(seed)
    sources = np.append(np.arange(n1), rng.integers(n1, size=m - n1))
    edges = pd.DataFrame({"source": sources, "target": rng.integers(n2, size=m)})
    edges = pd.concat([edges, edges[: m // 10]], ignore_index=True)
    return edges.assign(w=rng.uniform(0.5, 3, len(edges)))


def side_by_side(*graphs):
    shift = np.cumsum([0] + [g.source.max() + 1 for g in graphs])
    return pd.concat(
        g.assign(source=g.source + shift[i], target=g.target + 10**4 * i)
        for i, g in enumerate(graphs)
    )


# Each graph has a gap after its given number of components.
GRAPHS = {
    "small": (random_edges(12, 30, 150), 3),
    "few targets": (random_edges(230, 20, 1500), 4),
    "mostly lone targets": (random_edges(230, 8000, 3000), 4),
    "components": (side_by_side(*(random_edges(80, 99, 500, s) for s in range(3))), 5),
    "tied": (side_by_side(*[random_edges(40, 60, 300)] * 6), 6),
}


def as_sparse(edges, weight=None):
    data = edges[weight] if weight else np.ones(len(edges))
    return sp.coo_array((data, (edges.source, edges.target)))


def scaled(rows, M, normalize):
    """Normalise some rows as those of M are, on the columns that M uses."""
    rows, M = rows[:, M.any(axis=0)], M[:, M.any(axis=0)]
    if not normalize:
        return rows
    left = rows.sum(axis=1) + M.sum(axis=1).mean()
    return rows / np.sqrt(np.outer(left, M.sum(axis=0) + M.sum(axis=0).mean()))


def planted(n1, n2, delta, times, seed=0):
    p = times * bipartite_thresholds(n1, n2, delta).detection
    return make_bipartite_sbm(n1, n2, p, delta, random_state=seed)


def accuracy(model, edges, truth):
    labels = model.set_params(random_state=0).fit(edges).vertex_labels_
    agreement = np.mean(labels == truth[labels.index])
    return max(agreement, 1 - agreement)


@every_form
@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("name", GRAPHS)
def test_matches_the_full_matrix(name, weight, diagonal, normalize):
    edges, d = GRAPHS[name]
    matrix = as_sparse(edges, weight)
    M = matrix.tocsc()[:, np.unique(edges.target)].toarray()
    M = scaled(M, M, normalize)
    gram = M @ M.T
    if diagonal == "delete":
        np.fill_diagonal(gram, 0)
    values, vectors = np.linalg.eigh(gram)
    for X, column, rows in ((edges, weight, edges.source), (matrix, None, slice(None))):
        model = DiagonalDeletionSVD(
            d, diagonal=diagonal, normalize=normalize, weight=column, random_state=0
        )
        output = model.fit_transform(X)
        assert_allclose(model.eigenvalues_, values[::-1][:d], rtol=1e-6)
        assert subspace_angles(model.embedding_, vectors[:, -d:]).max() < 1e-4
        assert_allclose(np.mean(model.embedding_**2, axis=0), 1)
        assert_allclose(output, model.embedding_[rows], atol=1e-6)
        assert_array_equal(model.transform(X), output)


def test_eigenvalues_are_ordered_by_value_and_not_size():
    edges = [(0, "a"), (1, "a"), (1, "b"), (2, "b")]
    model = DiagonalDeletionSVD(3, normalize=False).fit(edges)
    assert_allclose(model.eigenvalues_, [2**0.5, 0, -(2**0.5)], atol=1e-12)


@every_form
def test_new_sparse_rows_are_folded_in(diagonal, normalize):
    full = as_sparse(random_edges(60, 400, 900), "w").toarray()
    M, new = full[:50], full[50:]
    model = DiagonalDeletionSVD(3, diagonal=diagonal, normalize=normalize)
    model.fit(sp.csr_array(M))
    # A column that is new has no loading, but it counts in the row's degree.
    x, training = new[:, M.any(axis=0)], scaled(M, M, normalize)
    if normalize:
        columns = M.sum(axis=0)[M.any(axis=0)]
        degrees = new.sum(axis=1) + M.sum(axis=1).mean()
        x = x / np.sqrt(np.outer(degrees, columns + columns.mean()))
    expected = x @ training.T @ model.embedding_ / model.eigenvalues_
    mixed = sp.csc_matrix(np.vstack([new, M[::-1], np.zeros(full.shape[1])]))
    output = pickle.loads(pickle.dumps(model)).transform(mixed)
    assert_allclose(output, np.vstack([expected, model.embedding_[::-1], [0, 0, 0]]))
    assert_allclose(model.transform(mixed[[3]]), output[[3]])


def test_unseen_source_gets_the_origin():
    model = DiagonalDeletionSVD().fit(GRAPHS["small"][0][["source", "target"]])
    new = pd.DataFrame({"source": [5, 99], "target": [1234, 0]})
    assert_array_equal(model.transform(new), [model.embedding_[5], [0, 0]])


@every_form
def test_a_weight_means_copies(diagonal, normalize):
    edges = random_edges(30, 80, 300)
    edges["w"] = np.arange(len(edges)) % 4
    model = DiagonalDeletionSVD(3, diagonal=diagonal, normalize=normalize)
    copies = model.fit(edges.loc[edges.index.repeat(edges.w)]).embedding_
    assert_allclose(model.set_params(weight="w").fit(edges).embedding_, copies)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
@pytest.mark.parametrize("normalize", [True, False])
def test_only_relative_weights_matter(normalize, unit):
    edges = GRAPHS["few targets"][0]
    model = DiagonalDeletionSVD(weight="w", normalize=normalize, random_state=0)
    expected = model.fit_transform(edges)
    output = model.fit_transform(edges.assign(w=edges.w * unit))
    assert_allclose(output, expected, atol=1e-5)


NAMINGS = {
    "strings": lambda ids: "v" + ids.astype(str),
    "negative": lambda ids: -7 * ids,
    "huge": lambda ids: 2**62 + ids,
    "unsigned": lambda ids: ids.astype(np.uint64) + np.uint64(2**63),
    "floats": lambda ids: ids.astype(float),
    "categories": lambda ids: ids.astype("category"),
    "mixed": lambda ids: ids.map(lambda i: str(i // 2) if i % 2 else i // 2),
}


@both
@pytest.mark.parametrize("naming", NAMINGS)
def test_row_order_and_naming_do_not_matter(estimator, naming):
    edges, _ = planted(220, 20_000, 0.2, 3)
    order = np.random.default_rng(0).permutation(len(edges))
    renamed = edges.apply(NAMINGS[naming]).iloc[order]
    first = estimator(random_state=0).fit(edges)
    second = estimator(random_state=1).fit(renamed)
    labels = second.vertex_labels_.loc[renamed.source.tolist()]
    assert adjusted_rand_score(first.vertex_labels_[edges.source[order]], labels) == 1
    if estimator is DiagonalDeletionSVD:
        expected = first.transform(edges)[order]
        assert_allclose(second.transform(renamed), expected, atol=1e-5)
    else:
        assert_array_equal(second.labels_, labels)


@both
def test_threads_give_identical_results(estimator):
    edges, _ = planted(2000, 10**7, 0.2, 3)
    one, two = (estimator(random_state=0, n_jobs=n).fit(edges) for n in (1, 2))
    name = "labels_" if estimator is SBMReduction else "embedding_"
    assert_array_equal(getattr(one, name), getattr(two, name))


def test_deletion_recovers_where_the_plain_svd_is_at_chance():
    overlaps = []
    for seed in range(5):
        edges, truth = planted(1000, 10**6, 0.2, 2, seed)
        for normalize in (True, False):
            assert (
                accuracy(DiagonalDeletionSVD(normalize=normalize), edges, truth) > 0.93
            )
        plain = DiagonalDeletionSVD(diagonal="keep", normalize=False, random_state=0)
        second = plain.fit(edges).embedding_[:, 1]
        assert localization(second) > 0.99
        overlaps.append(abs(np.mean((second > 0) == truth) - 0.5))
    assert np.mean(overlaps) < 0.05


@pytest.mark.parametrize("seed", range(3))
def test_reduction_turns_at_the_detection_threshold(seed):
    assert accuracy(SBMReduction(), *planted(5000, 5 * 10**6, 0.2, 1.25, seed)) >= 0.72
    with pytest.warns(SklineWarning, match="no clear partition"):
        assert (
            accuracy(SBMReduction(), *planted(5000, 5 * 10**6, 0.2, 0.8, seed)) < 0.55
        )


@both
@pytest.mark.parametrize("delta", [0, 0.5, 1.5, 1.8, 2])
def test_every_delta_is_recovered(estimator, delta):
    assert accuracy(estimator(), *planted(1000, 10**7, delta, 2.2)) > 0.93


def test_reduction_is_the_bethe_hessian_of_the_degree_two_targets():
    edges, _ = planted(250, 20_000, 0.2, 3)
    A = np.zeros((250, 250))
    for sources in edges.groupby("target").source.agg(list):
        if len(sources) == 2:
            A[sources, sources[::-1]] = 1
    degrees = A.sum(axis=1)
    r = np.sqrt(degrees @ degrees / degrees.sum() - 1)
    plane = np.linalg.eigh((r**2 - 1) * np.eye(250) - r * A + np.diag(degrees))[1][
        :, :2
    ]
    expected = plane @ np.linalg.svd(plane.sum(axis=0)[None])[2][1] > 1e-9
    # A repeat adds no neighbour, and a row of weight 0 is no edge.
    absent = edges.assign(source=(edges.source + 1) % 250, w=0)
    padded = pd.concat([edges.assign(w=1), edges[::3].assign(w=5), absent])
    for X, weight in ((edges, None), (as_sparse(edges), None), (padded, "w")):
        model = SBMReduction(weight=weight, random_state=0)
        assert len(model.fit_predict(X)) == X.shape[0]
        assert adjusted_rand_score(model.vertex_labels_, expected) == 1


@both
def test_a_trillion_targets_cost_nothing(estimator):
    edges, truth = planted(200, 10**5, 0.2, 4)
    edges["target"] *= 10**7
    assert accuracy(estimator(), as_sparse(edges), truth) > 0.95


def test_a_hub_target_is_never_squared():
    n = 100_000
    star = np.column_stack([np.arange(n), np.zeros(n, int)])
    model = DiagonalDeletionSVD(normalize=False, random_state=0).fit(star)
    assert_allclose(model.eigenvalues_, [n - 1, -1], atol=1e-3)


def test_a_path_has_its_known_spectrum():
    n = 10_000
    path = np.column_stack([(np.arange(2 * n - 2) + 1) // 2, np.arange(2 * n - 2) // 2])
    model = DiagonalDeletionSVD(normalize=False, random_state=0).fit(path)
    expected = 2 * np.cos(np.pi * np.array([1, 2]) / (n + 1))
    assert_allclose(model.eigenvalues_, expected, rtol=1e-10)
    assert adjusted_rand_score(model.vertex_labels_, np.arange(n) < n / 2) == 1


@pytest.mark.parametrize("n", [4, 500])
@pytest.mark.parametrize("sparse", [False, True])
def test_no_shared_target_gives_a_warning_and_finite_output(n, sparse):
    X = sp.eye_array(n) if sparse else np.arange(n).repeat(2).reshape(n, 2)
    for diagonal in ("delete", "keep"):
        with pytest.warns(SklineWarning, match="share a target"):
            output = DiagonalDeletionSVD(diagonal=diagonal).fit_transform(X)
        assert output.shape == (n, 2) and np.isfinite(output).all()
    with pytest.warns(SklineWarning, match="no clear partition"):
        assert not SBMReduction().fit_predict(X).any()


GOOD = pd.DataFrame({"source": [0, 1, 1, 2], "target": [0, 0, 1, 1], "w": 1.0})


@both
@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (GOOD.assign(source=[0, 1, None, 2]), {}, "Row 2 .*'source'.* missing"),
        (GOOD.assign(target=["a", None, "b", "b"]), {}, "Row 1 .*'target'.* missing"),
        (GOOD.assign(target=[0, 0, 1, 1.5]), {}, "Row 3 .*'target'.* fractional"),
        (GOOD.assign(w=[1, -1, 1, 1]), {"weight": "w"}, "Row 1 .*'w'"),
        (GOOD.assign(w=[1, 1, np.inf, 1]), {"weight": "w"}, "Row 2 .*'w'"),
        (GOOD.assign(w=0), {"weight": "w"}, "weight"),
        (GOOD, {"weight": "count"}, "count"),
        (GOOD, {"n_jobs": 0}, "n_jobs"),
        (GOOD[:0], {}, "at least one row"),
        (GOOD[["source"]], {}, "target column"),
        (1 - np.eye(6), {}, "adjacency"),
        (sp.csr_array((3, 4)), {}, "no edges"),
        (sp.csr_array([[1, 1], [0, -1]]), {}, "Row 1 .* negative"),
        (sp.csr_array([[1, 1], [0, np.nan]]), {}, "NaN"),
        (sp.csr_array([[1, 1], [0, 1]]), {"weight": 2}, "weight=.* sparse"),
    ],
)
def test_bad_input_is_named(estimator, X, options, message):
    model = estimator(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(X)
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize(
    "option",
    [{"n_components": 4}, {"n_components": 0}, {"diagonal": "no"}, {"normalize": 2}],
)
def test_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        DiagonalDeletionSVD(**option).fit(GOOD)


def test_transform_needs_the_form_and_width_of_the_fit():
    model = DiagonalDeletionSVD().fit(as_sparse(GOOD))
    with pytest.raises(TypeError, match="sparse matrix"):
        model.transform(GOOD)
    with pytest.raises(ValueError, match="features"):
        model.transform(sp.eye_array(3))
    with pytest.raises(TypeError, match="edge list"):
        model.fit(GOOD).transform(as_sparse(GOOD))


@both
def test_the_input_is_never_changed(estimator):
    edges = planted(100, 10**4, 0.2, 4)[0].assign(w=2.0)[::-1]
    array = np.asfortranarray(edges.to_numpy(np.int64))
    matrix = as_sparse(edges).tocsr()
    matrix.data[0] = 0
    copies = edges.copy(), array.copy(), matrix.copy()
    estimator(weight="w").fit(edges)
    estimator().fit(array).fit(matrix)
    assert edges.equals(copies[0])
    assert_array_equal(array, copies[1])
    assert_array_equal(matrix.data, copies[2].data)
