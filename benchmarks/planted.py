"""Print the planted solvers' recovery rates, times and peak memory.

Usage: OMP_NUM_THREADS=1 python benchmarks/planted.py [--trials 10] [--seed 1000]
"""

import argparse
import time
import tracemalloc
import warnings
from functools import partial

import numpy as np

from skline._checks import SklineWarning
from skline.datasets import make_goldreich, make_planted_hypergraph, make_planted_sat
from skline.planted import invert_goldreich, partition_hypergraph, solve_sat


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
    ("4-SAT", sat(FOUR), 500, [15_000, 20_000, 25_000, 400_000]),
    ("4-SAT, planting not given", sat(FOUR, False), 500, [25_000, 50_000]),
    ("3-SAT", sat(THREE), 20_000, [120_000, 400_000]),
    ("Parity, δ = 0", parity(0), 500, [3_000, 6_000]),
    ("Parity, δ = 0.4", parity(0.4), 500, [8_000, 15_000]),
    ("Goldreich", GOLDREICH, 500, [10_000, 20_000]),
]


def trial(make, solve, n, m, seed):
    """Return the share that is right, whether the solver warned, and its time."""
    *data, truth = make(n, m, random_state=seed)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SklineWarning)
        start = time.process_time()
        found = solve(*data, random_state=seed)
        seconds = time.process_time() - start
    return np.sum(found == truth[: len(found)]) / n, bool(caught), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1000, help="of the first trial")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.trials)
    print("| Problem | Variables | Rows | Exact | Warned | Right | Seconds | MB |")
    print("|---" * 8 + "|")
    for name, problem, n, sizes in CASES:
        for m in sizes:
            right, warned, seconds = np.array(
                [trial(*problem, n, m, seed) for seed in seeds]
            ).T
            tracemalloc.start()  # tracing is slow, so it gets a run of its own
            trial(*problem, n, m, options.seed)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(
                f"| {name} | {n:,} | {m:,} | {np.sum(right == 1)}/{len(seeds)} "
                f"| {warned.sum():.0f} | {right.mean():.1%} "
                f"| {np.median(seconds):.2f} | {peak / 1e6:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
