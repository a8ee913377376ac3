"""
From an edge list to kinds of edge
==================================

Each edge of this network has three noisy covariates, and is of one of six kinds. The
covariates alone barely tell the kinds apart. Together with the graph, they do.
"""

# %%
# Cluster the edges by their covariates, and then with the graph too.
import matplotlib.pyplot as plt
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

from skline import EdgeCovariateMASE
from skline.datasets import make_edge_sbm
from skline.plotting import plot_embedding, plot_network

edges, truth, _ = make_edge_sbm(centers=3, noise=1.0, random_state=0)
covariates = edges[["x0", "x1", "x2"]]
alone = GaussianMixture(6, random_state=0).fit_predict(covariates)

embedder = EdgeCovariateMASE(random_state=0)
pipeline = make_pipeline(embedder, GaussianMixture(6, random_state=0))
labels = pipeline.fit_predict(edges)

print(f"ARI of the covariates alone: {adjusted_rand_score(truth, alone):.2f}")
print(f"ARI with the graph:          {adjusted_rand_score(truth, labels):.2f}")

# %%
# A point is an edge, and its colour is the cluster that the pipeline found.
figure, axes = plt.subplots(1, 3, figsize=(10.5, 3.5), layout="constrained")
plot_embedding(covariates, labels, n_components=2, ax=axes[0])
plot_embedding(embedder.transform(edges), labels, n_components=2, ax=axes[1])
blocks = embedder.vertex_labels_.map(lambda block: chr(ord("A") + block))
plot_network(edges, labels, blocks, max_edges=500, ax=axes[2])
titles = ["The edges' covariates", "Embedded with the graph", "Kinds of edge"]
for ax, title in zip(axes, titles, strict=True):
    ax.set_title("", loc="right")
    ax.set_title(title)
for ax in axes[:2]:
    ax.get_legend().remove()
    ax.set(xticks=[], yticks=[])
plt.show()

# %%
# The README's picture is this figure, with its colours reduced to keep the file small::
#
#     from PIL import Image
#
#     figure.savefig("skline.png", dpi=130)
#     Image.open("skline.png").quantize(256).save("skline.png", optimize=True)
