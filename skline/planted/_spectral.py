"""Rough solutions from the Fourier coefficients of one size.

If the positions S have the correlation c = 2ᵏ Q̂(S), each clause is a noisy vote, of
weight c times its signs in S, on the product of its variables in S. Call |S| the
*level*. Level 1 is a majority vote and level 2 a signed graph. Higher levels go
through the bipartite reduction and diagonal deletion.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from skline._core.eigen import Product, leading_eigenpairs
from skline.planted._inputs import count_true
from skline.planted._planting import correlations
from skline.planted._problem import Clauses, Problem
from skline.planted._reduction import every_split

_VECTORS = 4  # near the threshold, the solution is spread over the leading few
_HOPELESS = 0.1  # a signal-to-noise ratio; the threshold is at 1
_SPLITS = 280  # of one clause at one level: all of them, up to 8 literals


def starts(problem: Problem, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield vectors that may correlate with the solution, the likeliest first."""
    spare = []
    for level in range(1, problem.width + 1):
        strengths = [_strengths(group, level, rng) for group in problem.groups]
        if not _has_hope(problem, strengths, level):
            continue
        rows, weights = _votes(problem, strengths)
        if level == 1:
            votes = np.bincount(rows[:, 0], weights, problem.n)
            yield votes - votes.mean() if problem.hypergraph else votes
        elif level == 2:
            graph = _symmetric(rows, weights, problem.n)
            noise = np.bincount(rows.ravel(), np.repeat(weights**2, 2), problem.n)
            # An unknown correlation has either sign. Higher levels square it.
            for signed in [graph] if problem.known else [graph, -graph]:
                yield _leading(problem, signed.dot, noise, 1, rng)[0]
        else:
            product, noise = shared_tuples(problem, strengths, rows, weights)
            first, *others = _leading(problem, product, noise, _VECTORS, rng)
            spare += others
            yield first
    yield from spare


def _strengths(group: Clauses, level: int, rng: np.random.Generator) -> np.ndarray:
    """Return the correlation of each subset of this size, taking 1 if unknown.

    A wide clause has thousands of subsets, so only the strongest are kept.
    """
    chosen = count_true(len(group.variables)) == level
    strength = chosen * (1.0 if group.table is None else correlations(group.table))
    subsets = rng.permutation(np.flatnonzero(strength))
    order = np.argsort(-np.abs(strength.flat[subsets]).round(9), kind="stable")
    strength.flat[subsets[order[_SPLITS // level :]]] = 0
    return strength


def _has_hope(problem: Problem, strengths: list[np.ndarray], level: int) -> bool:
    signal = level * sum(
        group.variables.shape[1] * float(np.sum(strength**2))
        for group, strength in zip(problem.groups, strengths, strict=True)
    )
    if level <= 2:
        return signal > 0
    return signal**2 > _HOPELESS * problem.n * math.comb(problem.n, level - 1)


def _votes(
    problem: Problem, strengths: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted variables and the weight of each subset of each clause."""
    rows, weights = [], []
    for group, strength in zip(problem.groups, strengths, strict=True):
        for subset in np.argwhere(strength):
            kept = subset.astype(bool)
            rows.append(np.sort(group.variables[kept].T, axis=1))
            weights.append(strength[tuple(subset)] * group.signs[kept].prod(axis=0))
    return np.concatenate(rows), np.concatenate(weights)


def _symmetric(pairs: np.ndarray, weights: np.ndarray, n: int) -> sp.csr_array:
    half = sp.csr_array((weights, (pairs[:, 0], pairs[:, 1])), shape=(n, n))
    return half + half.T


def shared_tuples(
    problem: Problem, strengths: list[np.ndarray], rows: np.ndarray, weights: np.ndarray
) -> tuple[Product, np.ndarray]:
    """Return MMᵀ without its diagonal or any clause's agreement with itself.

    M has a row for each variable and a column for each tuple, and holds every split
    of every vote. Also return roughly the variance that each row of MMᵀ sums to.
    """
    tuples = every_split(rows, problem.n).ravel()
    shared = np.bincount(tuples) > 1  # the other columns reach only the diagonal
    kept = shared[tuples]
    columns = (np.cumsum(shared) - 1)[tuples[kept]]
    matrix = sp.csc_array(
        (np.repeat(weights, rows.shape[1])[kept], (rows.ravel()[kept], columns)),
        shape=(problem.n, np.count_nonzero(shared)),
    )
    squares = matrix.power(2)
    noise = squares @ squares.sum(axis=0) - squares.power(2).sum(axis=1)
    own = sp.diags_array(squares.sum(axis=1), format="csr")
    for group, strength in zip(problem.groups, strengths, strict=True):
        for i, j in itertools.combinations(range(problem.width), 2):
            # The subsets T + i and T + j of one clause meet in the column of T.
            by_pair = np.moveaxis(strength, (i, j), (0, 1))
            if overlap := np.sum(by_pair[1, 0] * by_pair[0, 1]):
                agreement = overlap * group.signs[i] * group.signs[j]
                own += _symmetric(group.variables[[i, j]].T, agreement, problem.n)
    transposed = matrix.T
    return lambda x: matrix @ (transposed @ x) - own @ x, np.maximum(noise, 0)


def _leading(
    problem: Problem,
    product: Product,
    noise: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return leading eigenvectors as rows, evening out the variables' noise."""
    # Adding the mean keeps the vectors off both hubs and small components.
    scale = 1 / np.sqrt(noise + (noise.mean() or 1))[:, None]
    degrees = product(np.ones((problem.n, 1)))
    volume = degrees.sum() if problem.hypergraph else 0

    def normalized(x: np.ndarray) -> np.ndarray:
        y = product(scale * x)
        if volume:  # without signs, the leading direction only reflects the degrees
            y -= degrees * (degrees.T @ (scale * x) / volume)
        return scale * y

    count = min(count, problem.n)
    return leading_eigenpairs(normalized, problem.n, count, rng, tol=1e-2)[1].T
