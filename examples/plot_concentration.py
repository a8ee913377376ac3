"""
The line graph's spectrum and its signal, as the graph grows
============================================================

How tight are the two theorems of Lubberts, Athreya, Park and Priebe, "Beyond the
adjacency matrix"? The block model is ours: three equal blocks, with probability 0.5
within and 0.4 across.
"""

# %%
# Theorem 1: the eigenvalues concentrate
# --------------------------------------
# The line graph of a graph on n vertices has n eigenvalues of order n, and the rest
# are −2. The theorem bounds the largest and the smallest of those n. Divided by n,
# they settle well inside the bounds, whose constants are generous.
import matplotlib.pyplot as plt
import numpy as np
from scipy.linalg import subspace_angles

from skline import ProjectedLineGraphEmbedding, theory
from skline.datasets import make_edge_sbm

B = np.where(np.eye(3), 0.5, 0.4)
orders = np.array([60, 120, 240, 480, 960])
samples = [
    (n, *make_edge_sbm([n // 3] * 3, B, random_state=seed))
    for n in orders
    for seed in range(3)
]
sizes = [n for n, *_ in samples]
extremes = [theory.line_graph_spectrum(X)[[0, n - 1]] / n for n, X, *_ in samples]
bounds = np.array([theory.spectrum_bounds(n, 0.4, 0.5) for n in orders]).T / orders

_, ax = plt.subplots(figsize=(8, 4), layout="constrained")
ax.plot(sizes, extremes, "o", markersize=4, label=["Largest, λ₁", "n-th largest, λₙ"])
ax.plot(orders, bounds[:2].T, "k--", label=["Bounds on the means", None])
ax.fill_between(orders, *bounds[2:], color="0.92", label="Bounds at 5% risk each")
ax.set(xscale="log", xlabel="Vertices, n", ylabel="Eigenvalue / n")
ax.set_xticks(orders, orders)
ax.minorticks_off()
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))

# %%
# Theorem 2: the projected embedding converges
# --------------------------------------------
# The singular vectors Û of the projected line graph approach those of Q̂ diag(μ) M
# diag(μ), which are the same for all the edges of a block pair. Here μ is close to the
# square root of the pair's probability. After the best rotation, the theorem bounds
# the distance by a multiple of n^(−1/4). In this model it falls faster, as n^(−1/2).
distances = []
for n, edges, pairs, blocks in samples:
    mu = np.sqrt(B[np.triu_indices(3)])
    core = np.outer(mu, mu) * theory.block_pair_matrix([n // 3] * 3)
    limit = (np.linalg.svd(core)[0][:, :3] / np.sqrt(np.bincount(pairs))[:, None])[
        pairs
    ]
    embedding = ProjectedLineGraphEmbedding(partition=blocks, normalize=False)
    angles = subspace_angles(embedding.fit_transform(edges), limit)
    distances.append(2 * np.linalg.norm(np.sin(angles / 2)))

slope = np.polyfit(np.log(sizes), np.log(distances), 1)[0]
rate = max(distances) * (orders / orders[0]) ** -0.25

_, ax = plt.subplots(figsize=(8, 4), layout="constrained")
ax.loglog(sizes, distances, "o", markersize=4, label=f"Samples, slope {slope:.2f}")
ax.loglog(orders, rate, "k--", label="The theorem's rate, slope -0.25")
ax.set(xlabel="Vertices, n", ylabel="Frobenius norm of Û − UO")
ax.set_xticks(orders, orders)
ax.set_xticks([], minor=True)
ax.legend()
plt.show()
