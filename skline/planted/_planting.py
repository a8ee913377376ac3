"""What a planting function says about the difficulty of its problem."""

import numpy as np
from numpy.typing import ArrayLike

from skline._checks import check_count, check_number, check_option
from skline.planted._inputs import count_true, planting_table

NEGLIGIBLE = 1e-9  # a correlation below this is rounding error


def correlations(table: np.ndarray) -> np.ndarray:
    """Return Σₓ table(x) ∏_{i ∈ S} xᵢ for each subset S, with x in {−1, 1}ᵏ."""
    for axis in range(table.ndim):
        false, true = np.moveaxis(table, axis, 0)
        table = np.stack([true + false, true - false], axis=axis)
    return np.where(np.abs(table) > NEGLIGIBLE, table, 0.0)


def fourier_coefficients(planting: ArrayLike) -> np.ndarray:
    """Return the Fourier coefficients Q̂(S) = 2⁻ᵏ Σₓ Q(x) ∏_{i ∈ S} xᵢ of a planting.

    A true position has xᵢ = 1 and a false one −1. Keeping only the positions S of
    each clause gives a bipartite block model with δ = 1 + 2ᵏ Q̂(S).

    Parameters
    ----------
    planting : array-like of shape (k + 1,) or (2,) * k
        The share of clauses with 0, 1, ..., k true literals. Or the table Q itself,
        whose entry ``[1, 0, 0]`` is the share with only the first of three true.

    Returns
    -------
    ndarray of shape (2,) * k
        The coefficient of S is at the index that has 1 in the positions of S.

    Examples
    --------
    >>> from skline.planted import fourier_coefficients
    >>> coefficients = fourier_coefficients((0, 0.6, 0.3, 0.1))
    >>> print(coefficients[1, 0, 0], coefficients[1, 1, 0].round(3))
    0.0 -0.025
    """
    table = planting_table(planting)
    return correlations(table) / table.size


def distribution_complexity(planting: ArrayLike, *, tol: float = NEGLIGIBLE) -> int:
    """Return the size r of the smallest non-empty S with Q̂(S) ≠ 0.

    The solvers need on the order of n^(r/2) clauses on n variables, and at least n.

    Parameters
    ----------
    planting : array-like of shape (k + 1,) or (2,) * k
        As in `fourier_coefficients`. It may not be uniform.
    tol : float, default=1e-9
        A correlation 2ᵏ Q̂(S) up to this size counts as zero. For shares counted in
        m clauses, use about 4 / √m.

    Returns
    -------
    int
        From 1 to k.

    Examples
    --------
    >>> from skline.planted import distribution_complexity
    >>> distribution_complexity((0, 0.4, 0.3, 0.2, 0.1))
    3
    """
    check_number(tol, "tol")
    return int(informative_subsets(planting_table(planting), tol)[0].min())


def detection_density(
    planting: ArrayLike, n: int, *, problem: str = "hypergraph"
) -> float:
    """Return the density above which the reduction detects a planted solution.

    This is Theorem 5 of Florescu and Perkins: the least, over non-empty S, of
    1 / (2²ᵏ Q̂(S)² N^(k − ∣S∣/2)), where N counts the n vertices of a hypergraph or
    the 2n literals of a formula. Density p means p·Nᵏ clauses on average.

    It holds for large n and for one split of each clause. The solvers use every
    split, and need fewer clauses. For ∣S∣ = 1 the formula gives about √N clauses,
    which is too few to touch most variables.

    Parameters
    ----------
    planting : array-like of shape (k + 1,) or (2,) * k
        As in `fourier_coefficients`. It may not be uniform.
    n : int
        The number of vertices or variables.
    problem : {"hypergraph", "sat"}, default="hypergraph"
        Whether N is n or 2n.

    Returns
    -------
    float
        The mean probability p that an ordered k-tuple is present.

    Examples
    --------
    >>> from skline.planted import detection_density
    >>> p = detection_density((0, 0.4, 0.3, 0.2, 0.1), 500, problem="sat")
    >>> round(p * 1000**4)
    790569
    """
    check_count(n, "n")
    check_option(problem, "problem", ("hypergraph", "sat"))
    table = planting_table(planting)
    sizes, strengths = informative_subsets(table)
    symbols = float(n) * (2 if problem == "sat" else 1)
    return float(np.min(symbols ** (sizes / 2 - table.ndim) / strengths**2))


def informative_subsets(
    table: np.ndarray, tol: float = NEGLIGIBLE
) -> tuple[np.ndarray, np.ndarray]:
    """Return the size and correlation of each subset that has one; some must."""
    sizes, strengths = count_true(table.ndim), correlations(table)
    kept = (sizes > 0) & (np.abs(strengths) > tol)
    if not kept.any():
        raise ValueError(
            "planting must favour some patterns of true and false; got the uniform "
            "one, under which the clauses say nothing about the solution."
        )
    return sizes[kept], strengths[kept]
