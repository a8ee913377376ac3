"""
Combining the graph with noisy edge covariates
==============================================

Which method best recovers the block pairs as the covariates grow noisy? These are the
five curves of figure 3 of Lubberts, Athreya, Park and Priebe, "Beyond the adjacency
matrix", with :class:`~skline.EdgeBlockModel` as a sixth. The paper gives no block
matrix, centres or scaling, so these are ours: probabilities 0.36 within a block and 0.2
across, the six centres ±e₁, ±e₂ and ±e₃, and the default ``scale``.
"""

# %%
# No method is given the true blocks. The paper estimates them from the adjacency
# spectral embedding, and ends each method with a Gaussian mixture.
import matplotlib.pyplot as plt
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import skline
from skline.datasets import make_edge_sbm

paper = {"n_components": 3, "partition": "ase", "normalize": False, "random_state": 0}


def cluster(edges):
    """Return each method's labels for the edges."""
    mixture = GaussianMixture(6, random_state=0).fit_predict
    projected = skline.ProjectedLineGraphEmbedding(3, **paper).fit(edges)
    fused = skline.EdgeCovariateMASE(3, **paper)
    unprojected = skline.EdgeCovariateMASE(3, project=False, **paper)
    return {
        "Graph: induced by the blocks": skline.induced_edge_labels(
            edges, projected.vertex_labels_
        ),
        "Graph: projected line graph": mixture(projected.transform(edges)),
        "Covariates": mixture(edges[["x0", "x1", "x2"]]),
        "Both, without the projection": mixture(unprojected.fit_transform(edges)),
        "Both, with the projection": mixture(fused.fit_transform(edges)),
        "EdgeBlockModel": skline.EdgeBlockModel(3, random_state=0).fit_predict(edges),
    }


# %%
# We draw five graphs of 3 × 50 vertices, and add noise of each size to their
# covariates.
scores = []
for noise in (0.25, 0.5, 0.75, 1, 1.5, 2, 3):
    for seed in range(5):
        edges, truth, _ = make_edge_sbm(
            [50, 50, 50], (0.36, 0.2), centers=3, noise=noise, random_state=seed
        )
        for method, labels in cluster(edges).items():
            scores.append((method, noise, adjusted_rand_score(truth, labels)))
scores = pd.DataFrame(scores, columns=["method", "noise", "ari"])

# %%
# With the projection, the combination keeps up with the better of the two sources.
# Without it, the graph is no help. The two curves for the graph alone coincide, since
# the projection's clusters are the pairs of the blocks that it was given.
#
# The block model goes further. All the edges at a vertex share its block, so it pools
# their covariates, and finds the blocks even when one edge's covariates say little.
_, ax = plt.subplots(figsize=(9, 4.2), layout="constrained")
colors = ["tab:red", "tab:blue", "tab:pink", "tab:olive", "tab:green", "black"]
ax.set_prop_cycle(color=colors, marker=list("v^sDo*"))
for method, rows in scores.groupby("method", sort=False):
    ax.plot(rows.groupby("noise").ari.mean(), label=method)
ax.set(xlabel="Noise in the covariates, σ", ylabel="Adjusted Rand index, mean of 5")
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
plt.show()
