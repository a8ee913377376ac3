"""Print the tables of docs/planted.md: the bipartite estimators, then the solvers.

Usage: python benchmarks/planted.py [--trials 20] [--seed 1000]
"""

import argparse
import tracemalloc
import warnings
from functools import partial

import numpy as np

from skline import DiagonalDeletionSVD, SBMReduction, SklineWarning
from skline.datasets import (
    make_bipartite_sbm,
    make_goldreich,
    make_planted_hypergraph,
    make_planted_sat,
)
from skline.planted import invert_goldreich, partition_hypergraph, solve_sat
from skline.theory import bipartite_thresholds

# The sources, δ, and p as a multiple of the detection threshold.
MODELS = [
    (5000, 0.2, 0.8),
    (5000, 0.2, 1.25),
    (1000, 0.2, 2),
    (1000, 0, 2),
    (1000, 1.8, 2),
    (1000, 2, 2),
]


def xor_and(a, b, c, d, e):
    return a ^ b ^ c ^ (d & e)


def sat(planting, given=True):
    solve = partial(solve_sat, planting=planting if given else None)
    return partial(make_planted_sat, planting=planting), solve


def parity(delta):
    planting = np.array([delta, 3 * (2 - delta), 3 * delta, 2 - delta]) / 8
    solve = partial(partition_hypergraph, planting=planting)
    return partial(make_planted_hypergraph, planting=planting), solve


FOUR, THREE = (0, 0.4, 0.3, 0.2, 0.1), (0, 0.6, 0.3, 0.1)
GOLDREICH = (
    partial(make_goldreich, predicate=xor_and),
    partial(invert_goldreich, predicate=xor_and),
)
# A name, the generator and solver, the variables, and the numbers of clauses.
CASES = [
    ("4-SAT", sat(FOUR), 500, [10_000, 15_000, 25_000, 100_000]),
    ("4-SAT, planting not given", sat(FOUR, False), 500, [25_000, 50_000]),
    ("3-SAT", sat(THREE), 20_000, [120_000, 300_000, 400_000]),
    ("Parity, δ = 0", parity(0), 500, [3_000, 6_000]),
    ("Parity, δ = 0.4", parity(0.4), 500, [8_000, 15_000]),
    ("Goldreich", GOLDREICH, 500, [10_000, 15_000, 20_000]),
]


def bipartite_trial(n1, delta, multiple, seed):
    """Return the share of the sources that each method labels correctly."""
    p = multiple * bipartite_thresholds(n1, 1000 * n1, delta).detection
    edges, truth = make_bipartite_sbm(n1, 1000 * n1, p, delta, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=SklineWarning):
        reduction = SBMReduction(random_state=seed).fit(edges)
    deletion = DiagonalDeletionSVD(random_state=seed).fit(edges)
    plain = DiagonalDeletionSVD(diagonal="keep", normalize=False, random_state=seed)
    plain.fit(edges)
    splits = [model.vertex_labels_ for model in (reduction, deletion, plain)]
    splits.append(plain.embedding_[:, 1] > 0)
    shares = np.mean(np.array(splits) == truth[splits[0].index].to_numpy(), axis=1)
    return np.maximum(shares, 1 - shares)


def print_bipartite(seeds):
    print(
        "| Sources | δ | p / threshold | `SBMReduction` | `DiagonalDeletionSVD` "
        "| Plain SVD, `vertex_labels_` | Plain SVD, second vector |"
    )
    print("|---" * 7 + "|")
    for n1, delta, multiple in MODELS:
        shares = np.array([bipartite_trial(n1, delta, multiple, s) for s in seeds])
        cells = [f"{100 * x.mean():.1f} ({100 * x.min():.1f})" for x in shares.T]
        print(f"| {n1:,} | {delta} | {multiple} | {' | '.join(cells)} |", flush=True)


def solver_trial(make, solve, n, m, seed):
    """Return the share of the variables that is right, and whether a warning came."""
    *data, truth = make(n, m, random_state=seed)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SklineWarning)
        found = solve(*data, random_state=seed)
    return np.sum(found == truth[: len(found)]) / n, bool(caught)


def print_solvers(seeds):
    print("| Problem | Variables | Rows | Exact | Warned | Mean right | Peak MB |")
    print("|---" * 7 + "|")
    for name, problem, n, sizes in CASES:
        for m in sizes:
            right, warned = np.array([solver_trial(*problem, n, m, s) for s in seeds]).T
            tracemalloc.start()  # tracing is slow, so it gets a run of its own
            solver_trial(*problem, n, m, seeds[0])
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(
                f"| {name} | {n:,} | {m:,} | {np.sum(right == 1)} | {warned.sum():.0f} "
                f"| {right.mean():.1%} | {peak / 1e6:.0f} |",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1000, help="of the first trial")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.trials)
    print_bipartite(seeds)
    print()
    print_solvers(seeds)


if __name__ == "__main__":
    main()
