"""
Vertex blocks from a graspologic pipeline
=========================================

The projected embedding needs a partition of the vertices. Any estimator whose
``fit_predict`` takes the sparse adjacency matrix can supply it, so a graspologic
pipeline that you trust for the vertices carries over to the edges.

The connectome and its cell types are from Eichler et al., "The complete connectome of
a learning and memory centre in an insect brain", Nature 548 (2017), as distributed
with graspologic. The example needs the ``graspologic`` extra.
"""

# %%
import matplotlib.pyplot as plt
import pandas as pd
from graspologic.cluster import GaussianCluster
from graspologic.datasets import load_drosophila_right
from graspologic.embed import AdjacencySpectralEmbed
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

from skline import ProjectedLineGraphEmbedding, induced_edge_labels, to_edge_list
from skline.plotting import plot_block_pairs, plot_spectrum

adjacency, letters = load_drosophila_right(return_labels=True)
edges = to_edge_list(adjacency, directed=True)
names = {"K": "Kenyon", "I": "input", "O": "output", "P": "projection"}
cell_types = pd.Series(letters).map(names)

# %%
# The graph is directed, so ``concat=True`` joins each vertex's outgoing and incoming
# positions. ``GaussianCluster`` needs both of its bounds to give four blocks.
partition = make_pipeline(
    AdjacencySpectralEmbed(n_components=3, concat=True, svd_seed=0),
    GaussianCluster(min_components=4, max_components=4, random_state=0),
)
pipeline = make_pipeline(
    ProjectedLineGraphEmbedding(partition=partition, directed=True, random_state=0),
    GaussianMixture(8, random_state=0),
)
labels = pipeline.fit_predict(edges)

truth = induced_edge_labels(edges, cell_types, directed=True)
print(f"ARI with the pairs of cell types: {adjusted_rand_score(truth, labels):.2f}")

# %%
# The blocks that graspologic found are kept as ``vertex_labels_``.
pd.crosstab(pipeline[0].vertex_labels_, cell_types.rename("cell type"))

# %%
# Four directed blocks give seven components. The heat map shows the commonest cluster
# of the edges from each cell type to each other one.
_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
plot_spectrum(pipeline, ax=left)
plot_block_pairs(edges, cell_types, labels=labels, directed=True, ax=right)
plt.show()
