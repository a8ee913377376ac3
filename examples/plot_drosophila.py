"""
The synapses of a fly's mushroom body
=====================================

The mushroom body is a centre of learning in the fly's brain. This example clusters the
connections of a larva's right mushroom body, and reads the clusters against the cell
types, which the pipeline never sees.

The connectome and its cell types are from Eichler et al., "The complete connectome of
a learning and memory centre in an insect brain", Nature 548 (2017), as distributed
with graspologic. The example needs the ``graspologic`` extra.
"""

# %%
# The adjacency matrix becomes an edge list, with a row for each connected pair of
# neurons. Its count of synapses is the one covariate.
import matplotlib.pyplot as plt
import pandas as pd
from graspologic.datasets import load_drosophila_right
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

from skline import EdgeCovariateMASE, induced_edge_labels, summarize, to_edge_list
from skline.plotting import plot_embedding, plot_network

adjacency, letters = load_drosophila_right(return_labels=True)
edges = to_edge_list({"synapses": adjacency}, directed=True)
names = {"K": "Kenyon", "I": "input", "O": "output", "P": "projection"}
cell_types = pd.Series(letters).map(names)
edges.head()

# %%
# There are four cell types, and eight of their sixteen ordered pairs are connected.
pipeline = make_pipeline(
    EdgeCovariateMASE(n_blocks=4, directed=True, random_state=0),
    GaussianMixture(8, random_state=0),
)
labels = pipeline.fit_predict(edges)

truth = induced_edge_labels(edges, cell_types, directed=True)
print(f"ARI with the pairs of cell types: {adjusted_rand_score(truth, labels):.2f}")
print(summarize(edges, labels, cell_types, directed=True, top=2).round(2).to_string())

# %%
# The clusters follow the pairs of cell types in part. They also divide the many
# connections among Kenyon cells, which the cell types leave as one class.
plot_embedding(pipeline[0].transform(edges), labels)
plot_network(edges, labels, cell_types)
plt.show()
