"""
Why the SVD fails on a sparse, wide matrix
==========================================

The diagonal of MMᵀ holds the degrees. When the matrix is wide and sparse, their noise
outweighs everything off the diagonal, and each leading singular vector settles on a
few rows of high degree. This *localisation* is Theorem 4 of Florescu and Perkins,
"Spectral thresholds in the bipartite stochastic block model".
"""

# %%
# Take 500 sources and 10 million targets, at three times the detection threshold. With
# the diagonal, the second eigenvector is a spike. Without it, its signs are the sides.
import matplotlib.pyplot as plt
import numpy as np

from skline import DiagonalDeletionSVD
from skline.datasets import make_bipartite_sbm
from skline.theory import bipartite_thresholds, localization

n1, n2, delta = 500, 10**7, 0.2
thresholds = bipartite_thresholds(n1, n2, delta)
titles = {"keep": "Plain SVD", "delete": "Diagonal deletion"}


def second_vectors(multiple):
    p = multiple * thresholds.detection
    edges, truth = make_bipartite_sbm(n1, n2, p, delta, random_state=0)
    model = DiagonalDeletionSVD(normalize=False, random_state=0)
    vectors = [model.set_params(diagonal=d).fit(edges).embedding_[:, 1] for d in titles]
    return np.column_stack(vectors) / np.sqrt(n1), truth.to_numpy()


vectors, truth = second_vectors(3)
_, axes = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
for ax, title, vector in zip(axes, titles.values(), vectors.T, strict=True):
    for side in (0, 1):
        members = np.flatnonzero(truth == side)
        ax.plot(members, vector[members], ".", label=f"Side {side}")
    ax.set(title=title, xlabel="Source", ylabel="Entry of the second eigenvector")
axes[0].legend()

# %%
# :func:`~skline.theory.localization` is the share of a vector's squared length on its
# n / log n largest entries. As the density grows, the plain SVD's vector spreads out,
# and only then lines up with the partition.
multiples = np.geomspace(1.5, 24, 11)
shares, correlations = [], []
for multiple in multiples:
    vectors, truth = second_vectors(multiple)
    shares.append(localization(vectors))
    correlations.append(abs((2 * truth - 1) @ vectors) / np.sqrt(n1))

_, axes = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
measures = {"Localisation": shares, "Correlation with the partition": correlations}
for ax, (title, values) in zip(axes, measures.items(), strict=True):
    ax.semilogx(multiples, values, "o-", label=list(titles.values()))
    ax.set(title=title, xlabel="p / detection threshold")
    ax.set_xticks([2, 4, 8, 16], [2, 4, 8, 16])
    ax.minorticks_off()
axes[0].legend()
plt.show()
