"""Formulas, hypergraphs and one-way functions with a planted solution."""

import numpy as np
from numpy.typing import ArrayLike

from skline._checks import Seed, check_count, make_rng
from skline.planted._inputs import Predicate, planting_table, predicate_table


def make_planted_sat(
    n_variables: int, n_clauses: int, *, planting: ArrayLike, random_state: Seed = None
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a k-SAT formula around a random assignment.

    Each clause independently takes k different variables, and signs that make its
    pattern of true and false literals follow the planting.

    Parameters
    ----------
    n_variables : int
        At least k.
    n_clauses : int
        The number of clauses.
    planting : array-like of shape (k + 1,) or (2,) * k
        The share of clauses with 0, 1, ..., k true literals, or a table as in
        `skline.planted.fourier_coefficients`. If the first share is 0, the
        assignment satisfies the formula.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the draw.

    Returns
    -------
    clauses : ndarray of shape (n_clauses, k)
        Signed literals, from 1.
    assignment : ndarray of bool, of shape (n_variables,)
        Entry i is the value of variable i + 1.

    Examples
    --------
    >>> from skline.datasets import make_planted_sat
    >>> clauses, assignment = make_planted_sat(50, 400, planting=(0, 0.6, 0.3, 0.1))
    >>> true = assignment[abs(clauses) - 1] == (clauses > 0)
    >>> print(clauses.shape, true.any(axis=1).all())
    (400, 3) True
    """
    table = planting_table(planting)
    check_count(n_variables, "n_variables", least=table.ndim)
    check_count(n_clauses, "n_clauses")
    rng = make_rng(random_state)
    assignment = rng.random(n_variables) < 0.5
    variables = _distinct(n_variables, n_clauses, table.ndim, rng)
    positive = assignment[variables] == _patterns(table, n_clauses, rng)
    return np.where(positive, variables + 1, -1 - variables), assignment


def make_planted_hypergraph(
    n_vertices: int, n_edges: int, *, planting: ArrayLike, random_state: Seed = None
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a k-uniform hypergraph around a random split into halves.

    Each hyperedge independently takes a pattern of sides from the planting, and then
    k different vertices that match it. Florescu and Perkins toss a coin for each
    vertex and each k-tuple; here both counts are fixed.

    Parameters
    ----------
    n_vertices : int
        At least 2k.
    n_edges : int
        The number of hyperedges.
    planting : array-like of shape (k + 1,) or (2,) * k
        The share of hyperedges with 0, 1, ..., k vertices on the True side, or a
        table as in `skline.planted.fourier_coefficients`. The 3-uniform parity model
        is ``(δ, 3 * (2 − δ), 3 * δ, 2 − δ)`` divided by 8.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the draw.

    Returns
    -------
    hyperedges : ndarray of shape (n_edges, k)
        Vertices, from 0.
    sides : ndarray of bool, of shape (n_vertices,)
        The side of each vertex.

    Examples
    --------
    >>> from skline.datasets import make_planted_hypergraph
    >>> edges, sides = make_planted_hypergraph(50, 400, planting=(0, 0.75, 0, 0.25))
    >>> sorted(set(sides[edges].sum(axis=1).tolist()))
    [1, 3]
    """
    table = planting_table(planting)
    check_count(n_vertices, "n_vertices", least=2 * table.ndim)
    check_count(n_edges, "n_edges")
    rng = make_rng(random_state)
    sides = rng.permutation(n_vertices) < n_vertices // 2
    true, false = (
        members[_distinct(len(members), n_edges, table.ndim, rng)]
        for members in (np.flatnonzero(sides), np.flatnonzero(~sides))
    )
    return np.where(_patterns(table, n_edges, rng), true, false), sides


def make_goldreich(
    n_variables: int, n_outputs: int, *, predicate: Predicate, random_state: Seed = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Evaluate Goldreich's function on a random secret.

    Each output is the predicate's value on k different bits, chosen at random.

    Parameters
    ----------
    n_variables : int
        The number of secret bits, at least k.
    n_outputs : int
        The number of outputs.
    predicate : callable or array-like of shape (2,) * k
        A function of k named arguments, each 0 or 1, or its truth table.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the draw.

    Returns
    -------
    inputs : ndarray of shape (n_outputs, k)
        The bits that each output reads, from 0.
    outputs : ndarray of bool, of shape (n_outputs,)
        The predicate's values.
    secret : ndarray of bool, of shape (n_variables,)
        The bits.

    Examples
    --------
    >>> from skline.datasets import make_goldreich
    >>> inputs, outputs, secret = make_goldreich(50, 400, predicate=lambda a, b: a & b)
    >>> print((outputs == secret[inputs].all(axis=1)).all())
    True
    """
    table = predicate_table(predicate)
    check_count(n_variables, "n_variables", least=table.ndim)
    check_count(n_outputs, "n_outputs")
    rng = make_rng(random_state)
    secret = rng.random(n_variables) < 0.5
    inputs = _distinct(n_variables, n_outputs, table.ndim, rng)
    return inputs, table[tuple(secret[inputs.T].astype(np.int8))], secret


def _patterns(table: np.ndarray, m: int, rng: np.random.Generator) -> np.ndarray:
    """Draw m rows of booleans with the table's probabilities."""
    patterns = np.argwhere(np.ones_like(table)).astype(bool)
    return patterns[rng.choice(table.size, m, p=table.ravel())]


def _distinct(n: int, m: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """Draw m rows of different numbers below n, uniformly and without rejection."""
    columns = np.stack([rng.integers(n - i, size=m) for i in range(width)])
    # Each column is a rank among the numbers that the earlier columns left over.
    for i in reversed(range(width - 1)):
        columns[i + 1 :] += columns[i + 1 :] >= columns[i]
    return columns.T.copy()
