"""
Tune the scale without labels
=============================

In the paper's method, ``scale`` decides whether the embedding keeps the graph or the
covariates. Which is better depends on the data, and a search can tell without labels.
"""

# %%
# Two networks have three blocks each, and so six kinds of edge. In one the graph is
# clear and the covariates are noisy. In the other it is the reverse.
import matplotlib.pyplot as plt
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skline import EdgeCovariateMASE
from skline.datasets import make_edge_sbm
from skline.metrics import edge_cluster_scorer
from skline.model_selection import EdgeKFold

networks = {
    "Clear graph, noisy covariates": make_edge_sbm(
        probabilities=(0.5, 0.1), centers=3, noise=1.0, random_state=0
    ),
    "Faint graph, clear covariates": make_edge_sbm(
        probabilities=(0.32, 0.2), centers=3, noise=0.25, random_state=0
    ),
}

# %%
# The scorer asks how well the clusters predict the ends and covariates of held-out
# edges. The true labels serve only to check its choice.
pipeline = make_pipeline(
    EdgeCovariateMASE(
        3, n_components=3, partition="ase", normalize=False, random_state=0
    ),
    GaussianMixture(6, random_state=0),
)
scales = [0.03, 0.3, 1, 3, 10, 30]
search = GridSearchCV(
    pipeline,
    {"edgecovariatemase__scale": scales},
    scoring={"gain": edge_cluster_scorer, "ari": "adjusted_rand_score"},
    refit=False,
    cv=EdgeKFold(3, random_state=0),
)
results = {
    name: search.fit(edges, truth).cv_results_
    for name, (edges, truth, _) in networks.items()
}

# %%
# The score, above, follows the agreement with the truth, below. The dashed line is the
# scale that it chose.
figure, axes = plt.subplots(
    2, 2, figsize=(8, 5), sharex=True, sharey="row", layout="constrained"
)
for (name, result), (top, bottom) in zip(results.items(), axes.T, strict=True):
    top.semilogx(scales, result["mean_test_gain"], "o-")
    bottom.semilogx(scales, result["mean_test_ari"], "o-", color="C1")
    for ax in (top, bottom):
        ax.axvline(scales[result["mean_test_gain"].argmax()], color="0.5", ls="--")
    top.set_title(name)
    bottom.set_xlabel("scale")
axes[0, 0].set_ylabel("Score (nats for each edge)")
axes[1, 0].set_ylabel("Adjusted Rand index")
plt.show()
