"""
The phase diagram of the bipartite block model
==============================================

How many edges does it take to split the small side of a lopsided bipartite graph?
Florescu and Perkins, "Spectral thresholds in the bipartite stochastic block model",
give three algorithms and a threshold for each. This is their figure 2, measured.
"""

# %%
# There are 300 sources and δ = 0.2. We vary the number of targets, and the edge
# probability p as a multiple of the detection threshold. Each point is one sample.
import warnings

import matplotlib.pyplot as plt
import numpy as np

from skline import DiagonalDeletionSVD, SBMReduction, SklineWarning
from skline.datasets import make_bipartite_sbm
from skline.theory import bipartite_thresholds

warnings.simplefilter("ignore", SklineWarning)  # many samples have nothing to find

n1, delta = 300, 0.2
ratios, multiples = np.logspace(2, 5, 7), 2 ** np.arange(-1, 4.1, 0.5)
thresholds = np.array([bipartite_thresholds(n1, int(n1 * r), delta) for r in ratios])
methods = {
    "Plain SVD": DiagonalDeletionSVD(diagonal="keep", normalize=False),
    "Diagonal deletion": DiagonalDeletionSVD(normalize=False),
    "SBM reduction": SBMReduction(),
}

right = np.empty((len(methods), len(multiples), len(ratios)))
for seed, (i, j) in enumerate(np.ndindex(right.shape[1:])):
    n2, p = int(n1 * ratios[j]), multiples[i] * thresholds[j, 0]
    edges, truth = make_bipartite_sbm(n1, n2, p, delta, random_state=seed)
    for k, method in enumerate(methods.values()):
        labels = method.set_params(random_state=0).fit(edges).vertex_labels_
        if isinstance(method, DiagonalDeletionSVD):  # round as the paper does
            labels[:] = (method.embedding_[:, 1] > 0).astype(int)
        agreement = np.mean(labels == truth[labels.index])
        right[k, i, j] = max(agreement, 1 - agreement)

# %%
# Nothing can beat chance below the solid line. The reduction and diagonal deletion
# both start to work just above it, however many targets there are. The plain SVD needs
# more and more edges as the graph grows lopsided.
#
# Only the solid line is sharp. The paper proves recovery above a constant times each
# of the other two and leaves the constant open; it is 1 here, so compare their slopes.
figure, axes = plt.subplots(1, 3, figsize=(10, 4.2), sharey=True, layout="constrained")
names = ["Detection", "Recovery by diagonal deletion", "Recovery by the SVD"]
for ax, title, values in zip(axes, methods, right, strict=True):
    cells = ax.contourf(
        ratios, multiples, values, np.linspace(0.5, 1, 11), cmap="Blues", vmax=1.2
    )
    lines = [
        ax.plot(ratios, threshold / thresholds[:, 0], style, color="black")[0]
        for threshold, style in zip(thresholds.T, ["-", "--", ":"], strict=True)
    ]
    ax.set(xscale="log", yscale="log", xlabel="Targets per source", title=title)
axes[0].set(ylabel="p / detection threshold", ylim=multiples[[0, -1]])
axes[0].set_yticks(multiples[::2], [f"{value:g}" for value in multiples[::2]])
axes[0].set_yticks([], minor=True)
figure.colorbar(cells, ax=axes, label="Share of sources labelled correctly")
figure.legend(lines, names, loc="outside lower center", ncols=3)
plt.show()
