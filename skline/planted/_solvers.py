"""Solvers for the three planted problems."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skline._checks import Seed, check_count, make_rng
from skline.planted._inputs import (
    Predicate,
    check_bits,
    check_rows,
    check_width,
    planting_table,
    predicate_table,
    refuse,
    symmetrize,
)
from skline.planted._planting import informative_subsets
from skline.planted._problem import Clauses, Problem
from skline.planted._reduction import code_tuples
from skline.planted._search import search

_MAX_VARIABLES = 2**31 - 1  # the result has an entry for each number up to the largest


def solve_sat(
    clauses: ArrayLike,
    *,
    planting: ArrayLike | None = None,
    n_variables: int | None = None,
    random_state: Seed = None,
) -> np.ndarray:
    """Recover the assignment that was planted in a random k-SAT formula.

    Diagonal deletion on every split of every clause gives a rough assignment, and
    belief propagation finishes it. Time and memory are linear in the clauses.

    This is inference, not a complete SAT solver. It needs independent random
    clauses, and with few of them the result is only partly right and may leave
    some unsatisfied.

    Parameters
    ----------
    clauses : array-like of shape (m, k)
        Signed literals: 3 is the third variable and −3 its negation. k is at most
        16. A clause that names a variable twice is ignored, and so are copies.
    planting : array-like of shape (k + 1,) or (2,) * k, default=None
        The share of clauses with 0, 1, ..., k true literals, or a table as in
        `fourier_coefficients`. By default each complexity is tried in turn, and the
        k + 1 shares are learned.
    n_variables : int, default=None
        The length of the result. By default the largest variable named.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the eigensolver.

    Returns
    -------
    ndarray of bool, of shape (n_variables,)
        Entry i is the value of variable i + 1, and False if no clause names it. A
        planting that reads the same backwards cannot tell an assignment from its
        negation. With no planting, the one that satisfies more clauses is returned.

    Warns
    -----
    SklineWarning
        If the clauses are explained as well by chance.

    Examples
    --------
    >>> from skline.datasets import make_planted_sat
    >>> from skline.planted import solve_sat
    >>> planting = (0, 0.4, 0.3, 0.2, 0.1)
    >>> clauses, truth = make_planted_sat(100, 5000, planting=planting, random_state=0)
    >>> print((solve_sat(clauses, planting=planting, random_state=0) == truth).all())
    True
    """
    rows = check_rows(clauses, "clauses")
    refuse(
        (rows == 0) | (rows < -_MAX_VARIABLES) | (rows > _MAX_VARIABLES),
        rows,
        f"clauses must hold signed literals from ±1 to ±{_MAX_VARIABLES}, without "
        "the 0 that ends a line in a DIMACS file",
    )
    variables = np.abs(rows) - 1
    length = _length(variables, "clauses", n_variables, "n_variables")
    tables = [_planting(planting, rows.shape[1])]
    return _solve(variables, length, tables, random_state, negated=rows < 0)


def partition_hypergraph(
    hyperedges: ArrayLike,
    *,
    planting: ArrayLike | None = None,
    n_vertices: int | None = None,
    random_state: Seed = None,
) -> np.ndarray:
    """Recover the two sides that were planted in a random k-uniform hypergraph.

    The method is that of `solve_sat`. The model has sides of similar size, and gives
    the vertices of one side equal expected degrees. So with no planting, a hypergraph
    with hubs may be split by degree.

    Parameters
    ----------
    hyperedges : array-like of shape (m, k)
        Vertices numbered from 0. k is at most 16. A hyperedge that names a vertex
        twice is ignored, and so are copies.
    planting : array-like of shape (k + 1,) or (2,) * k, default=None
        The share of hyperedges with 0, 1, ..., k vertices on the True side, or for
        ordered hyperedges a table as in `fourier_coefficients`. By default the k + 1
        shares are learned.
    n_vertices : int, default=None
        The length of the result. By default one more than the largest vertex.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the eigensolver.

    Returns
    -------
    ndarray of bool, of shape (n_vertices,)
        The side of each vertex, and False if it is in no hyperedge. Which side is
        True is determined only by a planting that does not read the same backwards.

    Warns
    -----
    SklineWarning
        If the hyperedges are explained as well by chance.

    Examples
    --------
    >>> from skline.datasets import make_planted_hypergraph
    >>> from skline.planted import partition_hypergraph
    >>> odd = (0, 0.75, 0, 0.25)
    >>> edges, truth = make_planted_hypergraph(100, 1500, planting=odd, random_state=0)
    >>> sides = partition_hypergraph(edges, planting=odd, random_state=0)
    >>> print((sides == truth).all())
    True
    """
    rows = check_rows(hyperedges, "hyperedges")
    length = _length(rows, "hyperedges", n_vertices, "n_vertices")
    tables = [_planting(planting, rows.shape[1])]
    return _solve(rows, length, tables, random_state, hypergraph=True)


def invert_goldreich(
    inputs: ArrayLike,
    outputs: ArrayLike,
    *,
    predicate: Predicate,
    n_variables: int | None = None,
    random_state: Seed = None,
) -> np.ndarray:
    """Recover the secret bits behind the outputs of Goldreich's function.

    Output j is ``predicate(*secret[inputs[j]])``. The rows of each output value form
    a planted problem, and both are solved together by the method of `solve_sat`.
    Florescu and Perkins keep only the rows with output 1.

    Parameters
    ----------
    inputs : array-like of shape (m, k)
        The bits that each output reads, numbered from 0. k is at most 16. A row that
        names a bit twice is ignored, and so are copies.
    outputs : array-like of bool, of shape (m,)
        The predicate's value on each row.
    predicate : callable or array-like of shape (2,) * k
        A function of k arguments, each 0 or 1, or its truth table.
    n_variables : int, default=None
        The length of the result. By default one more than the largest input.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the eigensolver.

    Returns
    -------
    ndarray of bool, of shape (n_variables,)
        The secret, with False for a bit that no output reads. If negating every
        argument never changes the predicate, it may be the secret's negation.

    Warns
    -----
    SklineWarning
        If the outputs are explained as well by chance.

    Examples
    --------
    >>> from skline.datasets import make_goldreich
    >>> from skline.planted import invert_goldreich
    >>> def xor_and(a, b, c, d, e):
    ...     return a ^ b ^ c ^ (d & e)
    >>> inputs, outputs, secret = make_goldreich(
    ...     100, 3000, predicate=xor_and, random_state=0
    ... )
    >>> found = invert_goldreich(inputs, outputs, predicate=xor_and, random_state=0)
    >>> print((found == secret).all())
    True
    """
    rows = check_rows(inputs, "inputs")
    length = _length(rows, "inputs", n_variables, "n_variables")
    values = check_bits(outputs, "outputs")
    if values.shape != (len(rows),):
        raise ValueError(
            f"outputs must have shape ({len(rows)},), one for each row of inputs; "
            f"got shape {values.shape}."
        )
    truth = predicate_table(predicate, rows.shape[1])
    tables = [allowed / allowed.sum() for allowed in (~truth, truth)]
    return _solve(rows, length, tables, random_state, group=values)


def _length(variables: np.ndarray, name: str, given: int | None, option: str) -> int:
    """Check the variables of each row, and return the length of the result."""
    check_width(variables.shape[1], f"Each row of {name}")
    refuse(
        (variables < 0) | (variables >= _MAX_VARIABLES),
        variables,
        f"{name} must hold numbers from 0 to {_MAX_VARIABLES - 1}",
    )
    least = int(variables.max()) + 1
    check_count(given, option, least=least, also=(None,))
    return given or least


def _planting(planting: ArrayLike | None, width: int) -> np.ndarray | None:
    if planting is None:
        return None
    table = planting_table(planting, width)
    informative_subsets(table)
    return table


def _solve(
    variables: np.ndarray,
    length: int,
    tables: Sequence[np.ndarray | None],
    random_state: Seed,
    *,
    negated: np.ndarray | bool = False,
    group: np.ndarray | int = 0,
    hypergraph: bool = False,
) -> np.ndarray:
    """Search among the variables that occur; `group` picks each row's table."""
    codes, present = pd.factorize(variables.ravel(), sort=True)
    codes = codes.reshape(variables.shape)
    signs = np.broadcast_to(np.where(negated, np.int8(-1), np.int8(1)), codes.shape)
    distinct = np.diff(np.sort(codes, axis=1), axis=1).all(axis=1)
    groups = []
    for index, table in enumerate(tables):
        kept = np.flatnonzero(distinct & (group == index))
        literals = 2 * codes[kept] + (signs[kept] < 0)
        kept = kept[_without_repeats(literals, len(present), table)]
        groups.append(Clauses(codes[kept].T.copy(), signs[kept].T.copy(), table))
    solution = np.zeros(length, dtype=bool)
    problem = Problem(len(present), groups, hypergraph)
    solution[present] = search(problem, make_rng(random_state))
    return solution


def _without_repeats(
    literals: np.ndarray, n: int, table: np.ndarray | None
) -> np.ndarray:
    """Return the rows to keep. A copy agrees with its original whatever the solution.

    Only when much of what can occur does occur are the counts themselves the signal.
    """
    m, width = literals.shape
    ordered = table is not None and not np.allclose(table, symmetrize(table))
    keys = code_tuples((literals if ordered else np.sort(literals, axis=1)).T, 2 * n)
    first = np.flatnonzero(~pd.Index(keys).duplicated())
    possible = (math.perm if ordered else math.comb)(n, width)
    possible *= 2**width if (literals % 2).any() else 1
    return first if 4 * len(first) <= possible else np.arange(m)
