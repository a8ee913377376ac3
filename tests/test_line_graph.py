"""The two line-graph embeddings, against their matrices written out in full."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

from skline import (
    EdgeBlockModel,
    EdgeCovariateMASE,
    LineGraphEmbedding,
    ProjectedLineGraphEmbedding,
    SklineWarning,
)
from skline._core.embedding.projection import PRIOR_NEIGHBOURS
from skline.datasets import make_edge_sbm

both = pytest.mark.parametrize("normalize", [False, True])
either_way = pytest.mark.parametrize("directed", [False, True])
KINDS = ["simple", "repeats", "weights", "components", "copies", "ring", "large"]


def awkward(kind, seed=0):
    """Return a table with weights; "copies", "ring" and "large" are for Lanczos."""
    rng = np.random.default_rng(seed)
    ends = {
        "simple": np.argwhere(np.triu(rng.random((20, 20)) < 0.3, 1)),
        "repeats": rng.integers(9, size=(70, 2)),
        "weights": rng.integers(15, size=(70, 2)),
        "components": rng.integers(8, size=(60, 2)) + 8 * rng.integers(4, size=(60, 1)),
        "copies": np.vstack(
            rng.integers(30, size=(45, 2)) + 30 * np.arange(8)[:, None, None]
        ),
        "ring": np.column_stack([np.arange(240), np.roll(np.arange(240), 1)]),
        "large": rng.integers(260, size=(400, 2)),
    }[kind]
    weighted = kind in ("weights", "large")
    w = rng.lognormal(size=len(ends)) if weighted else np.ones(len(ends))
    return pd.DataFrame({"source": ends[:, 0], "target": ends[:, 1], "w": w})


def incidence(edges, directed):
    """Return B, with each column times the root of its weight."""
    n = edges[["source", "target"]].max(axis=None) + 1
    tails, heads = np.eye(n)[:, edges.source], np.eye(n)[:, edges.target]
    matrix = np.vstack([tails, heads]) if directed else tails + heads
    return matrix * np.sqrt(edges.w.to_numpy())


def projected_matrix(edges, blocks, directed, normalize):
    b, root = incidence(edges, directed), np.sqrt(edges.w.to_numpy())
    pairs = np.column_stack([blocks[edges.source], blocks[edges.target]])
    pairs = pairs if directed else np.sort(pairs)
    q = (pairs[:, None] == np.unique(pairs, axis=0)).all(axis=2) * root[:, None]
    q /= np.linalg.norm(q, axis=0)
    if not normalize:
        return (b.T @ b - 2 * np.eye(len(edges))) @ q
    n, degrees = len(b) // (1 + directed), b @ root
    links = {(i, j + n * directed) for i, j in edges[["source", "target"]].values}
    links |= {(j, i) for i, j in links}
    block = blocks.reindex(np.arange(len(b)) % n).to_numpy() + 1000 * (
        np.arange(len(b)) // n
    )
    s, rows = b @ q, np.zeros((len(b), q.shape[1]))
    for i in np.flatnonzero(degrees):
        count, peers = sum(a == i for a, _ in links), block == block[i]
        mean = s[peers].sum(axis=0) / degrees[peers].sum()
        own = count / (count + PRIOR_NEIGHBOURS)
        rows[i] = own * s[i] / degrees[i] + (1 - own) * mean
    return b.T @ rows


def assert_leading(found, embedding, edges, values, vectors):
    """Compare column by column, allowing any rotation within a tied value."""
    assert_allclose(found, values[: len(found)], atol=1e-6)
    unit = embedding * np.sqrt(edges.w / edges.w.sum()).to_numpy()[:, None]
    assert_allclose(unit.T @ unit, np.eye(len(found)), atol=1e-6)
    for value, column in zip(found, unit.T, strict=True):
        tied = vectors[:, np.abs(values - value) < 1e-6]
        assert subspace_angles(column[:, None], tied).max() < 1e-4


def assert_projected(model, edges):
    embedding = model.fit_transform(edges)
    left, values, _ = np.linalg.svd(
        projected_matrix(edges, model.vertex_labels_, model.directed, model.normalize),
        full_matrices=False,
    )
    assert_leading(model.singular_values_, embedding, edges, values, left)


@both
@either_way
@pytest.mark.parametrize("kind", KINDS)
def test_line_graph_matches_its_matrix(kind, directed, normalize):
    edges = awkward(kind)
    b = incidence(edges, directed)
    degrees = b @ np.sqrt(edges.w.to_numpy())
    if normalize:
        matrix = b.T @ (b / degrees.clip(1e-12)[:, None])
    else:
        matrix = b.T @ b - 2 * np.eye(len(edges))
    values, vectors = np.linalg.eigh(matrix)
    for d in (1, 3, 9 if kind == "copies" else 6):
        model = LineGraphEmbedding(
            d, normalize=normalize, weight="w", directed=directed, random_state=d
        )
        if kind == "ring" and directed:
            with pytest.warns(SklineWarning, match="share an end"):
                embedding = model.fit_transform(edges)
        else:
            embedding = model.fit_transform(edges)
        assert_leading(
            model.eigenvalues_, embedding, edges, values[::-1], vectors[:, ::-1]
        )


def test_line_graph_is_that_of_igraph():
    igraph = pytest.importorskip("igraph")
    edges = [(0, 1), (0, 1), (1, 2), (2, 3), (3, 0), (1, 3), (3, 4)]
    line = np.array(igraph.Graph(edges).linegraph().get_adjacency().data)
    found = LineGraphEmbedding(4).fit(edges).eigenvalues_
    assert_allclose(found, np.linalg.eigvalsh(line)[:-5:-1], atol=1e-9)


def test_a_direction_that_no_vertex_supports_is_zero():
    model = LineGraphEmbedding(4)
    embedding = model.fit_transform([(0, 1), (1, 2), (2, 3), (3, 0)])
    assert_allclose(model.eigenvalues_, [2, 0, 0, -2], atol=1e-9)
    assert_allclose((embedding**2).mean(axis=0), [1, 1, 1, 0], atol=1e-9)


@both
@either_way
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "ring"])
def test_projection_matches_its_matrix(kind, directed, normalize):
    for seed, k in enumerate([2, 3, 4]):
        blocks = pd.Series(np.random.default_rng(seed).permutation(300) % k)
        model = ProjectedLineGraphEmbedding(
            partition=blocks, normalize=normalize, weight="w", directed=directed
        )
        assert_projected(model, awkward(kind, seed))
        assert len(model.singular_values_) == (2 * k - 1 if directed else k)


@both
def test_projection_on_many_pairs_matches_its_matrix(normalize):
    ends = np.random.default_rng(0).integers(66, size=(900, 2))
    edges = pd.DataFrame(ends, columns=["source", "target"]).assign(w=1.0)
    blocks = pd.Series(np.arange(66) % 22)  # too many pairs for the dense solver
    model = ProjectedLineGraphEmbedding(
        partition=blocks, normalize=normalize, random_state=0
    )
    assert_projected(model, edges)


@both
@either_way
@pytest.mark.parametrize("form", ["blockmodel", "ase", "dict", "series", "estimator"])
def test_every_form_of_partition(form, directed, normalize):
    edges, _, blocks = make_edge_sbm(
        [20] * 3, (0.8, 0.05), directed=directed, random_state=1
    )
    partition = {
        "dict": blocks.map("xyz".__getitem__).to_dict(),
        "series": blocks.sample(frac=1, random_state=0),
        "estimator": KMeans(3, n_init=10),
    }.get(form, form)
    model = ProjectedLineGraphEmbedding(
        3, partition=partition, normalize=normalize, directed=directed, random_state=0
    )
    assert_projected(model, edges.assign(w=1.0))
    assert adjusted_rand_score(blocks, model.vertex_labels_) == 1
    assert model.n_blocks_ == 3
    assert not hasattr(partition, "labels_")


@pytest.mark.parametrize("partition", ["blockmodel", "ase"])
def test_the_number_of_blocks_is_chosen(partition):
    edges = make_edge_sbm([25] * 4, (0.7, 0.05), random_state=0)[0]
    model = ProjectedLineGraphEmbedding(partition=partition, random_state=0)
    assert model.fit_transform(edges).shape == (len(edges), 4)


@either_way
def test_an_estimator_is_given_the_adjacency_matrix(directed):
    seen = []

    class Recorder:
        def fit_predict(self, matrix):
            seen.append(matrix.toarray())
            return [0, 0, 1]

    edges = [("c", "a", 2), ("a", "b", 1), ("c", "a", 3), ("b", "a", 4)]
    ProjectedLineGraphEmbedding(partition=Recorder(), weight=2, directed=directed).fit(
        edges
    )
    matrix = np.array([[0, 1, 0], [4, 0, 0], [5, 0, 0]])
    assert_allclose(seen[0], matrix if directed else matrix + matrix.T)


@pytest.mark.parametrize(
    "partition",
    [
        KMeans(4, n_init=1),
        make_pipeline(SpectralClustering(4, affinity="precomputed", n_init=1)),
    ],
)
def test_random_state_seeds_an_unseeded_partition(partition):
    edges = make_edge_sbm([60], (0.2, 0.2), random_state=0)[0]
    model = ProjectedLineGraphEmbedding(partition=partition, random_state=0)
    assert np.array_equal(model.fit_transform(edges), model.fit_transform(edges))


@pytest.mark.parametrize("kind", [ProjectedLineGraphEmbedding, EdgeCovariateMASE])
def test_a_partition_may_name_vertices_and_blocks_that_a_fold_lacks(kind):
    edges, _, blocks = make_edge_sbm([20] * 3, (0.5, 0.1), centers=2, random_state=0)
    model = kind(partition=blocks).fit(edges[edges.target < 40])
    assert model.n_blocks_ == 3
    assert model.vertex_labels_.equals(blocks[:40])
    assert np.isfinite(model.transform(edges)).all()


def test_n_blocks_that_a_partition_overrules_is_reported():
    edges, _, blocks = make_edge_sbm([10] * 3, (0.5, 0.1), random_state=0)
    with pytest.warns(SklineWarning, match="n_blocks=5 is ignored"):
        ProjectedLineGraphEmbedding(5, partition=blocks).fit(edges)


def embeddings(blocks, **options):
    return [
        LineGraphEmbedding(3, **options),
        ProjectedLineGraphEmbedding(partition=blocks, **options),
    ]


@both
@either_way
@pytest.mark.parametrize("which", [0, 1])
def test_order_of_rows_and_names_of_vertices_do_not_matter(which, directed, normalize):
    rng = np.random.default_rng(0)
    edges = awkward("weights")
    blocks = pd.Series(np.arange(15) % 3)
    names = pd.Series([f"v{i}" for i in rng.permutation(15)])
    order = rng.permutation(len(edges))
    other = edges.assign(
        source=edges.source.map(names), target=edges.target.map(names)
    ).iloc[order]
    if not directed:
        other = other.rename(columns={"source": "target", "target": "source"})
    options = {"normalize": normalize, "directed": directed, "weight": "w"}
    first = embeddings(blocks, **options)[which].fit_transform(edges)[order]
    second = embeddings(blocks.rename(names), **options)[which].fit_transform(other)
    assert_allclose(first, second, atol=1e-7)


@both
@either_way
@pytest.mark.parametrize("which", [0, 1])
def test_a_weight_means_copies(which, directed, normalize):
    edges = awkward("weights").assign(w=np.arange(70) % 4)
    edges.loc[0, "source"] = 15  # a vertex whose one row has no weight
    blocks = pd.Series(np.arange(16) % 3)
    options = {"normalize": normalize, "directed": directed}
    weighted = embeddings(blocks, weight="w", **options)[which].fit(edges)
    copied = embeddings(blocks, **options)[which].fit(
        edges.loc[edges.index.repeat(edges.w)]
    )
    assert_allclose(
        weighted.transform(edges)[1:], copied.transform(edges)[1:], atol=1e-7
    )
    assert np.isfinite(weighted.transform(edges)).all()


@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_the_unit_of_the_weights_does_not_matter(unit):
    edges = make_edge_sbm([100] * 3, (0.2, 0.04), random_state=0)[0].assign(w=1.0)
    for model in (
        LineGraphEmbedding(3, weight="w", random_state=0),
        ProjectedLineGraphEmbedding(3, partition="ase", weight="w", random_state=0),
    ):
        scaled = model.fit_transform(edges.assign(w=unit))
        assert_allclose(scaled, model.fit_transform(edges), atol=1e-5)


def test_a_new_pair_is_placed_as_if_it_were_an_edge():
    edges, blocks = awkward("simple"), pd.Series(np.arange(20) % 2)
    model = ProjectedLineGraphEmbedding(partition=blocks, normalize=False).fit(edges)
    b = incidence(edges, False)
    pair = blocks[edges.source].to_numpy() + blocks[edges.target].to_numpy()
    unit = np.diag(np.bincount(pair) ** -0.5)
    s, q = b @ unit[pair], unit[pair]
    turn = np.linalg.lstsq(b.T @ s - 2 * q, model.transform(edges), rcond=None)[0]
    i, j = np.indices((20, 20)).reshape(2, -1)
    new = pd.DataFrame({"source": i, "target": j, "w": 1.0})
    expected = (s[i] + s[j] - 2 * unit[i % 2 + j % 2]) @ turn
    assert_allclose(model.transform(new), expected, atol=1e-9)


@both
def test_an_unseen_vertex_is_nothing_or_the_average_end(normalize):
    edges = awkward("simple").iloc[:, :2]
    new = pd.DataFrame({"source": [99, 3, 3], "target": [98, 99, 3]})
    plain, projected = embeddings(pd.Series(np.arange(20) % 2), normalize=normalize)
    neither, one, loop = plain.fit(edges).transform(new)
    assert not neither.any()
    assert_allclose(one, loop / 2)
    if normalize:
        mean = projected.fit_transform(edges).mean(axis=0)
        neither, one, loop = projected.transform(new)
        assert_allclose([neither, one], [mean, (mean + loop) / 2], atol=1e-9)


@both
@pytest.mark.parametrize("seed", range(3))
def test_the_papers_figures_1_and_2(seed, normalize):
    edges, truth, blocks = make_edge_sbm([50] * 3, (0.3, 0.2), random_state=seed)
    plain, projected = (
        adjusted_rand_score(
            truth,
            make_pipeline(model, GaussianMixture(6, random_state=0)).fit_predict(edges),
        )
        for model in (
            LineGraphEmbedding(3),
            ProjectedLineGraphEmbedding(partition=blocks, normalize=normalize),
        )
    )
    assert projected >= 0.99
    assert plain <= 0.05


def path(n):
    return np.column_stack([np.arange(n - 1), np.arange(1, n)])


def path_spectrum(n):
    return 2 + 2 * np.cos(np.pi * np.arange(1, n + 1) / n)


def large(name):
    """Return a graph with tiny gaps or a huge hub, and the spectrum of its A + D."""
    if name == "star":
        leaves = np.arange(1, 100_001)
        return np.column_stack([0 * leaves, leaves]), [100_001, 1]
    if name == "path":
        return path(10_000), path_spectrum(10_000)[:2]
    steps = (path(300) + 300 * np.arange(300)[:, None, None]).reshape(-1, 2)
    first, second = path_spectrum(300)[:2]
    return np.vstack([steps, steps % 300 * 300 + steps // 300]), [
        2 * first,
        first + second,
    ]


@pytest.mark.parametrize("name", ["star", "path", "grid"])
def test_large_awkward_graphs(name):
    edges, spectrum = large(name)
    model = LineGraphEmbedding(random_state=0)
    assert_allclose((model.fit_transform(edges) ** 2).mean(axis=0), 1, rtol=1e-6)
    assert_allclose(model.eigenvalues_ + 2, spectrum, rtol=1e-9)
    embedding = EdgeCovariateMASE(3, random_state=0).fit_transform(edges)
    assert np.isfinite(embedding).all()
    assert len(embedding) == len(edges)


def test_an_edge_estimator_is_no_partition():
    with pytest.raises(ValueError, match="Pass 'blockmodel'"):
        ProjectedLineGraphEmbedding(partition=EdgeBlockModel()).fit(path(5))
