"""Time everything else that a user calls, on small, large and awkward input.

Usage: python benchmarks/wide.py [word ...], to run the jobs whose names have a word.
"""

import sys
import time
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from speed import planted

import skline
from skline import EdgeBlockModel, EdgeCovariateMASE, datasets
from skline.metrics import edge_cluster_score, edge_cluster_scorer
from skline.model_selection import EdgeKFold

MILLION = 10**6
ENDS = ["source", "target"]


@cache
def table(m):
    return planted(m, covariates=True)


@cache
def fitted(estimator, m):
    return estimator(3, random_state=0).fit(table(m)[0])


def fit(edges, k=3, **options):
    return lambda: EdgeBlockModel(k, random_state=0, **options).fit(edges)


def method(estimator, name, rows):
    m = max(rows, MILLION)
    call, edges = getattr(fitted(estimator, m), name), table(m)[0][:rows]
    return lambda: call(edges)


def with_text_ids():
    edges = table(MILLION)[0]
    return edges.assign(**("v" + edges[ENDS].astype(str)))


def with_200_covariates():
    edges = table(200_000)[0]
    noise = np.random.default_rng(0).standard_normal((len(edges), 197))
    return edges.join(pd.DataFrame(noise).add_prefix("noise"))


def with_50_blocks():
    return datasets.make_edge_sbm([1000] * 50, (0.02, 0.0004), random_state=1)[0]


def search():
    edges = datasets.make_edge_sbm(centers=3, random_state=1)[0]
    steps = EdgeCovariateMASE(3, random_state=0), GaussianMixture(6, random_state=0)
    grid = {"edgecovariatemase__scale": [0.3, 1, 3]}
    return lambda: GridSearchCV(
        make_pipeline(*steps), grid, scoring=edge_cluster_scorer, cv=EdgeKFold()
    ).fit(edges)


def of(function, *makers):
    """Build the arguments now, so that only the call is timed."""
    arguments = [make() for make in makers]
    return lambda: function(*arguments)


def labelled(function, *more):
    edges, pairs = table(MILLION)
    return lambda: function(edges, pairs, *more)


def jobs():
    """Map each job's name to a function that prepares it."""
    small = datasets.make_edge_sbm(centers=3, random_state=1)[0]
    shares = (0, 0.4, 0.3, 0.2, 0.1)
    mase = EdgeCovariateMASE(3, random_state=0).fit_transform
    return {
        "`fit`, 2,700 edges": lambda: fit(small),
        '`fit`, 2,700 edges, "auto"': lambda: fit(small, "auto"),
        "`GridSearchCV`, 2,700 edges, 16 fits with the scorer": search,
        "`fit`, string ids": lambda: fit(with_text_ids()),
        "`fit`, Polars": lambda: fit(pl.from_pandas(table(MILLION)[0])),
        "`fit`, Polars with string ids": lambda: fit(pl.from_pandas(with_text_ids())),
        "`fit`, directed": lambda: fit(table(MILLION)[0], directed=True),
        "`fit`, weights": lambda: fit(
            table(MILLION)[0].eval("w = abs(x0)"), weight="w"
        ),
        "`fit`, power-law degrees": lambda: fit(
            planted(MILLION, True, degree_exponent=2.5)[0]
        ),
        "`fit`, 50 blocks, no covariates": lambda: fit(with_50_blocks(), 50),
        "`fit`, 200 covariates, 200,000 edges": lambda: fit(with_200_covariates()),
        "`EdgeCovariateMASE`, the same": lambda: of(mase, with_200_covariates),
        "`transform`, one row": lambda: method(EdgeCovariateMASE, "transform", 1),
        "`predict`, one row": lambda: method(EdgeBlockModel, "predict", 1),
        "`transform`, 10 million rows": lambda: method(
            EdgeCovariateMASE, "transform", 10 * MILLION
        ),
        "`predict`, 10 million rows": lambda: method(
            EdgeBlockModel, "predict", 10 * MILLION
        ),
        "`predict_proba`": lambda: method(EdgeBlockModel, "predict_proba", MILLION),
        "`score`": lambda: method(EdgeBlockModel, "score", MILLION),
        "`explain`": lambda: method(EdgeBlockModel, "explain", MILLION),
        "`edge_cluster_score`": lambda: labelled(edge_cluster_score),
        "`EdgeKFold`": lambda: labelled(lambda X, _: list(EdgeKFold().split(X))),
        "`summarize`": lambda: labelled(skline.summarize),
        "`vote_vertex_labels`": lambda: labelled(skline.vote_vertex_labels, 3),
        "`make_edge_sbm`": lambda: lambda: planted(MILLION, True),
        "`make_bipartite_sbm`, n₂ = 10¹²": lambda: (
            lambda: datasets.make_bipartite_sbm(1000, 10**12, 1e-9, 0.2)
        ),
        "`solve_sat`, 25,000 clauses": lambda: of(
            lambda clauses: skline.planted.solve_sat(clauses, planting=shares),
            lambda: datasets.make_planted_sat(
                500, 25_000, planting=shares, random_state=1
            )[0],
        ),
    }


if __name__ == "__main__":
    print("| Job | Seconds |")
    for name, prepare in jobs().items():
        if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
            continue
        job, times = prepare(), []
        while len(times) < 3 and sum(times) < 5:
            start = time.perf_counter()
            job()
            times.append(time.perf_counter() - start)
        print(f"| {name} | {min(times):.2g} |", flush=True)
