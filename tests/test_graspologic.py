"""graspologic as a source of partitions, and as an oracle for the paper's embedding."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

import skline
from skline._core.embedding.ase import adjacency_embedding
from skline._edges.graph import Graph
from skline._edges.rows import read_rows
from skline.datasets import make_edge_sbm

graspologic = pytest.importorskip("graspologic")

either_way = pytest.mark.parametrize("directed", [False, True])


def adjacency(edges, n, directed):
    matrix = np.zeros((n, n))
    matrix[edges.source, edges.target] = edges.get("w", 1)
    return matrix if directed else matrix + matrix.T


def spectral(directed):
    return graspologic.embed.AdjacencySpectralEmbed(
        3, algorithm="full", diag_aug=False, concat=directed
    )


@either_way
@pytest.mark.parametrize(
    "kind", [skline.ProjectedLineGraphEmbedding, skline.EdgeCovariateMASE]
)
def test_a_graspologic_pipeline_is_a_partition(kind, directed):
    edges, truth, blocks = make_edge_sbm(
        [40] * 3, (0.5, 0.1), centers=3, noise=0.3, directed=directed, random_state=0
    )
    partition = make_pipeline(
        graspologic.embed.AdjacencySpectralEmbed(3, concat=directed, svd_seed=0),
        graspologic.cluster.GaussianCluster(3, 3, random_state=0),
    )
    model = kind(partition=partition, directed=directed, random_state=0)
    mixture = GaussianMixture(truth.max() + 1, n_init=15, random_state=0)
    labels = make_pipeline(model, mixture).fit_predict(edges)
    assert adjusted_rand_score(blocks, model.vertex_labels_) == 1
    assert adjusted_rand_score(truth, labels) > 0.99
    assert not hasattr(partition[0], "latent_left_")


@either_way
@pytest.mark.parametrize("size", [20, 90])
@pytest.mark.parametrize("probabilities", [(0.6, 0.1), (0.05, 0.6)])
def test_adjacency_embedding_is_that_of_graspologic(probabilities, size, directed):
    edges = make_edge_sbm([size] * 3, probabilities, directed=directed, random_state=0)[
        0
    ]
    rng = np.random.default_rng(0)
    edges["w"] = rng.uniform(1, 2, len(edges))
    graph = Graph.of(read_rows(edges, weight="w"), directed)
    found = adjacency_embedding(graph, 3, rng, lambda: None)
    expected = spectral(directed).fit_transform(adjacency(edges, 3 * size, directed))
    assert_allclose(
        found * np.sign((found * expected).sum(axis=0)), expected, atol=1e-4
    )


@either_way
def test_ase_finds_the_blocks_that_graspologic_does(directed):
    edges = make_edge_sbm([70] * 3, (0.35, 0.15), directed=directed, random_state=0)[0]
    positions = spectral(directed).fit_transform(adjacency(edges, 210, directed))
    expected = GaussianMixture(3, n_init=3, random_state=0).fit_predict(positions)
    model = skline.ProjectedLineGraphEmbedding(
        3, partition="ase", directed=directed, random_state=0
    )
    assert adjusted_rand_score(expected, model.fit(edges).vertex_labels_) > 0.95
