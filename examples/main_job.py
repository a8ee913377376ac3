"""
Cluster the edges of a network
==============================

The main job, with nothing to choose: an edge list goes in, and each row gets a label.
"""

# %%
# The built-in example has three blocks of vertices, and so six kinds of edge. Each
# edge has three noisy covariates.
from sklearn.metrics import adjusted_rand_score

import skline

edges, truth, _ = skline.datasets.make_edge_sbm(centers=3, noise=1.0, random_state=0)
model = skline.EdgeBlockModel(random_state=0).fit(edges)

print(skline.summarize(edges, model.labels_, model.vertex_labels_).round(2).to_string())
print(f"Adjusted Rand index: {adjusted_rand_score(truth, model.labels_):.2f}")
