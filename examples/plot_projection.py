"""
Why the line graph needs a projection
=====================================

Do the leading eigenvectors of a line graph show which blocks an edge joins? These are
figures 1 and 2 of Lubberts, Athreya, Park and Priebe, "Beyond the adjacency matrix".
The paper has three blocks of 50 vertices but gives no block matrix, so the
probabilities here, 0.3 within a block and 0.2 across, are ours.
"""

# %%
# Three blocks make six kinds of edge. As in the paper, the projection is given the
# true blocks, and ``normalize=False`` selects the paper's matrix.
from itertools import combinations

import matplotlib.pyplot as plt
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from skline import LineGraphEmbedding, ProjectedLineGraphEmbedding
from skline.datasets import make_edge_sbm

edges, truth, blocks = make_edge_sbm([50, 50, 50], (0.3, 0.2), random_state=0)


def score(points):
    mixture = GaussianMixture(6, n_init=3, random_state=0)
    return adjusted_rand_score(truth, mixture.fit_predict(points))


def draw(embedding, name):
    """Plot each pair of the three vectors, with a mixture's adjusted Rand index."""
    points = embedding.fit_transform(edges)
    figure, axes = plt.subplots(1, 3, figsize=(10, 3.7), layout="constrained")
    for ax, (i, j) in zip(axes, combinations(range(3), 2), strict=True):
        dots = ax.scatter(*points[:, [i, j]].T, c=truth, s=4, cmap="tab10", vmax=10)
        title = f"ARI {score(points[:, [i, j]]):z.2f}"
        ax.set(xlabel=f"Vector {i + 1}", ylabel=f"Vector {j + 1}", title=title)
    pairs = ["1–1", "1–2", "1–3", "2–2", "2–3", "3–3"]
    figure.legend(dots.legend_elements()[0], pairs, title="Blocks", loc="outside right")
    figure.suptitle(f"{name}: ARI {score(points):z.2f} on all three vectors")


# %%
# Figure 1: with the projection
# -----------------------------
# The edges within a block lie at the corners of a triangle, and those between two
# blocks at the middle of a side. The first vector mostly follows the degrees, so the
# second and third do the separating.
projected = ProjectedLineGraphEmbedding(partition=blocks, normalize=False)
draw(projected, "Projected line graph")

# %%
# Figure 2: without it
# --------------------
# The line graph has a large eigenvalue for every vertex, and no gap sets the blocks'
# eigenvalues apart. The leading vectors pick out the edges at a few busy vertices.
draw(LineGraphEmbedding(3, random_state=0), "Plain line graph")
plt.show()

# %%
# The first picture is tidy because it was given the answer: any partition makes tight
# clusters. :doc:`plot_covariate_noise` compares methods that must estimate the blocks.
