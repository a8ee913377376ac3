"""
How many blocks, and how many kinds of edge?
============================================

The two numbers differ. Here three blocks make six block pairs, and each pair holds two
kinds of edge. Two searches find both numbers without labels.
"""

# %%
# A fourth covariate, ``length``, is short or long by the toss of a coin.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skline import EdgeBlockModel, EdgeCovariateMASE
from skline.datasets import make_edge_sbm
from skline.metrics import edge_cluster_scorer
from skline.model_selection import EdgeKFold

edges, pairs, _ = make_edge_sbm(
    [35] * 3, (0.6, 0.25), centers=3, noise=0.5, random_state=0
)
rng = np.random.default_rng(0)
long = rng.integers(2, size=len(edges))
edges["length"] = rng.normal(10 + 8 * long)
cv = EdgeKFold(3, random_state=0)

# %%
# The block model's own score is a held-out likelihood, so it needs no ``scoring=``.
blocks = GridSearchCV(EdgeBlockModel(random_state=0), {"n_blocks": range(1, 5)}, cv=cv)
blocks.fit(edges).best_params_

# %%
# Embed once with that many blocks, and freeze the embedding, so that the second search
# fits only the mixture. Give that several starts: after a poor one,
# spare clusters help.
embedding = EdgeCovariateMASE(**blocks.best_params_, random_state=0).fit(edges)
kinds = GridSearchCV(
    make_pipeline(
        FrozenEstimator(embedding), GaussianMixture(n_init=3, random_state=0)
    ),
    {"gaussianmixture__n_components": [1, 3, 6, 9, 12, 16]},
    scoring=edge_cluster_scorer,
    cv=cv,
)
kinds.fit(edges).best_params_

# %%
# Compare the clusters with the twelve true kinds.
adjusted_rand_score(2 * pairs + long, kinds.predict(edges))

# %%
# Each score climbs until the structure is used up, and then falls slowly.
figure, axes = plt.subplots(1, 2, figsize=(8, 3.2), layout="constrained")
for ax, search in zip(axes, (blocks, kinds), strict=True):
    (values,) = search.param_grid.values()
    ax.plot(values, search.cv_results_["mean_test_score"], "o-")
    ax.axvline(values[search.best_index_], color="0.5", ls="--")
    ax.set_xticks(values)
axes[0].set(xlabel="Blocks", ylabel="Log-likelihood of a held-out edge")
axes[1].set(xlabel="Clusters", ylabel="Score (nats for each edge)")
plt.show()
