"""Print the regret of a search for `scale`, and the `n_blocks` that a search finds.

Regret is the adjusted Rand index of the best scale in hindsight, less that of the
scale that GridSearchCV chose, each fitted to the whole of a sorted edge list.

Usage: OMP_NUM_THREADS=1 python benchmarks/selection.py [--trials 3] [--seed 1000]
"""

import argparse

import numpy as np
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skline import EdgeBlockModel, EdgeCovariateMASE
from skline.datasets import make_edge_sbm
from skline.metrics import edge_cluster_scorer
from skline.model_selection import EdgeKFold

SCALES = [0.03, 0.1, 0.3, 1, 3, 10, 30]
GRAPHS = {"strong": (0.5, 0.1), "middling": (0.36, 0.17), "weak": (0.32, 0.2)}
PAPER = {"partition": "ase", "normalize": False, "n_components": 3}
TWO, COIN = "two kinds in each pair", "a coin-flip column"
PANEL = [(graph, noise, "") for graph in GRAPHS for noise in (0.25, 0.5, 1)] + [
    ("strong", 0.25, TWO),
    ("strong", 0.5, TWO),
    ("weak", 0.25, TWO),
    ("weak", 0.5, TWO),
    ("strong", 1, COIN),
    ("weak", 0.5, COIN),
]


def draw(graph, noise, extra, seed):
    edges, truth, _ = make_edge_sbm(
        probabilities=GRAPHS[graph], centers=3, noise=noise, random_state=seed
    )
    rng = np.random.default_rng([seed, 1])
    coin = rng.integers(2, size=len(edges))
    if extra == TWO:
        return edges.assign(x3=rng.normal(2 * coin - 1, noise)), 2 * truth + coin
    return (edges.assign(coin=coin) if extra == COIN else edges), truth


def own_score(pipeline, X, y=None):
    """What a search uses when it is given no scoring=."""
    return pipeline.score(X)


def regrets(edges, truth, options, seed):
    """Return the best ARI, and the regrets with no scoring= and with the scorer."""
    pipeline = make_pipeline(
        EdgeCovariateMASE(3, random_state=seed, **options),
        GaussianMixture(truth.max() + 1, random_state=seed),
    )
    search = GridSearchCV(
        pipeline,
        {"edgecovariatemase__scale": SCALES},
        scoring={"own": own_score, "scorer": edge_cluster_scorer},
        cv=EdgeKFold(random_state=seed),
        refit=False,
        error_score="raise",
    )
    results = search.fit(edges).cv_results_
    aris = [
        adjusted_rand_score(truth, clone(pipeline).set_params(**p).fit_predict(edges))
        for p in results["params"]
    ]
    chosen = (results[f"mean_test_{name}"].argmax() for name in ("own", "scorer"))
    return [max(aris), *(max(aris) - aris[i] for i in chosen)]


def blocks_found(seed):
    search = GridSearchCV(
        EdgeBlockModel(random_state=seed),
        {"n_blocks": range(1, 8)},
        cv=EdgeKFold(random_state=seed),
        refit=False,
    )
    return search.fit(draw("weak", 1, "", seed)[0]).best_params_["n_blocks"]


def show(*cells):
    texts = (f"{cell:.3f}" if isinstance(cell, float) else cell for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=3, help="for each row")
    parser.add_argument("--seed", type=int, default=1000, help="of the first trial")
    options = parser.parse_args()
    columns = ("best ARI", "no `scoring=`", "scorer")
    show("Graph", *(f"{who}: {c}" for who in ("Default", "Paper") for c in columns))
    print("|---" * 7 + "|")
    table = []
    for i, (graph, noise, extra) in enumerate(PANEL):
        trials = []
        for seed in options.seed + i * options.trials + np.arange(options.trials):
            data = draw(graph, noise, extra, seed)
            trials.append(regrets(*data, {}, seed) + regrets(*data, PAPER, seed))
        table.append(np.mean(trials, axis=0))
        show(f"{graph}, σ = {noise}, {extra}".rstrip(", "), *table[-1])
    show("**Mean**", *np.mean(table, axis=0))
    found = [blocks_found(options.seed + i) for i in range(2 * options.trials)]
    print(f"\nBlocks found on the standard design at σ = 1, where there are 3: {found}")


if __name__ == "__main__":
    main()
