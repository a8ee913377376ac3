"""How well EdgeBlockModel.explain ranks edges that have another pair's covariates.

Run it as ``python benchmarks/odd_edges.py``.
"""

import numpy as np
from sklearn.metrics import roc_auc_score

from skline import EdgeBlockModel
from skline.datasets import make_edge_sbm


def area_under_curve(noise, n_blocks, seed):
    """Give 1% of the edges the covariates of an edge in another pair, and fit."""
    edges, pairs, _ = make_edge_sbm(centers=3, noise=noise, random_state=seed)
    rng = np.random.default_rng(seed)
    odd = rng.choice(len(edges), len(edges) // 100, replace=False)
    donors = [rng.choice(np.flatnonzero(pairs != pairs[row])) for row in odd]
    edges.iloc[odd, 2:] = edges.iloc[donors, 2:].to_numpy()
    report = EdgeBlockModel(n_blocks, random_state=seed).fit(edges).explain(edges)
    return roc_auc_score(edges.index.isin(odd), report["covariate_surprise"])


if __name__ == "__main__":
    print("| σ | `n_blocks` | Mean AUC | Lowest | Samples under 0.95 |")
    for noise, n_blocks in ((0.25, "auto"), (0.25, 3), (0.5, "auto")):
        areas = np.array(
            [area_under_curve(noise, n_blocks, seed) for seed in range(160)]
        )
        print(
            f"| {noise} | {n_blocks} | {areas.mean():.3f} | {areas.min():.3f} "
            f"| {(areas < 0.95).sum()} |"
        )
