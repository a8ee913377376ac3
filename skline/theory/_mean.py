"""The mean line graph of a random graph, and its block structure.

Pairs of vertices are in the order of ``np.triu_indices(n, 1)``, and pairs of blocks
in that of ``np.triu_indices(k)``.
"""

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator

from skline._checks import check_count
from skline.theory._damped_binomial import DampedBinomial


def block_pair_matrix(sizes: ArrayLike) -> np.ndarray:
    """Return M = QᵀA(L(Kₙ))Q, the complete graph's line graph on the block pairs.

    Q has a column for each block pair: the unit vector that is constant on its edges.
    By Proposition 2 of Lubberts et al. these span an invariant subspace, and M has
    the eigenvalue 2n − 4 once, n − 4 for each further block, and otherwise −2.

    Parameters
    ----------
    sizes : array-like of int, of shape (k,)
        The number of vertices in each block, at least 2.

    Returns
    -------
    ndarray of shape (k(k + 1)/2, k(k + 1)/2)
        The block pairs are in the order of ``np.triu_indices(k)``.

    Examples
    --------
    >>> import numpy as np
    >>> from skline.theory import block_pair_matrix
    >>> np.linalg.eigvalsh(block_pair_matrix([4, 6])).round(6).tolist()
    [-2.0, 6.0, 16.0]
    """
    counts, ends = _block_pairs(sizes)
    factor = np.sqrt(counts)[:, None] * ends
    return factor @ factor.T - 2 * np.eye(len(counts))


def edge_latent_positions(sizes: ArrayLike, probabilities: ArrayLike) -> np.ndarray:
    """Return the latent position of the edges of each block pair.

    By Remark 5 of Lubberts et al., the pair (r, s) is at μ (e_r / √n_r + e_s / √n_s).
    Here μ, close to √B_rs, is computed exactly from the damped binomial's mean. The
    inner product of two positions is their mean entry in diag(μ)(A(L(Kₙ)) + 2I)diag(μ).

    `skline.ProjectedLineGraphEmbedding` with ``normalize=False`` estimates a linear
    image of these positions with each divided by √B_rs, since a pair with more edges
    spreads the same singular vector over more rows.

    Parameters
    ----------
    sizes : array-like of int, of shape (k,)
        The number of vertices in each block, at least 2.
    probabilities : array-like of shape (k, k)
        The symmetric matrix B of edge probabilities.

    Returns
    -------
    ndarray of shape (k(k + 1)/2, k)
        The block pairs are in the order of ``np.triu_indices(k)``.

    Examples
    --------
    >>> from skline.theory import edge_latent_positions
    >>> edge_latent_positions([100, 100], [[0.25, 0.04], [0.04, 0.25]]).round(3)
    array([[0.1 , 0.  ],
           [0.02, 0.02],
           [0.  , 0.1 ]])
    """
    counts, ends = _block_pairs(sizes)
    k = ends.shape[1]
    chances = _check_probabilities(probabilities, k)[np.triu_indices(k)]
    means = [
        np.sqrt(count) * DampedBinomial(1, int(count) - 1, p).mean()
        for count, p in zip(counts, chances, strict=True)
    ]
    return np.array(means)[:, None] * ends


def mean_line_graph(
    probabilities: ArrayLike, *, sizes: ArrayLike | None = None
) -> LinearOperator:
    """Return E[P A(L(Kₙ)) P] = diag(p) (BᵀB − 2I) diag(p) as an operator.

    This is the mean of a random line graph in section 2.1 of Lubberts et al. Every
    pair of vertices has a row, which is zero when its edge is absent. B is the
    incidence matrix of the complete graph, and p holds the pairs' probabilities.

    Parameters
    ----------
    probabilities : array-like of shape (n, n), or (k, k) with `sizes`
        The symmetric probabilities of independent edges. There are no loops.
    sizes : array-like of int, of shape (k,), default=None
        The sizes of the blocks of a block model, whose vertices are consecutive.

    Returns
    -------
    LinearOperator of shape (n(n − 1)/2, n(n − 1)/2)
        The pairs are in the order of ``np.triu_indices(n, 1)``. Its memory, and the
        time of a product, are linear in the pairs.

    Examples
    --------
    >>> import numpy as np
    >>> from skline.theory import mean_line_graph
    >>> mean_line_graph([[0.5]], sizes=[3]) @ np.eye(3)
    array([[0.  , 0.25, 0.25],
           [0.25, 0.  , 0.25],
           [0.25, 0.25, 0.  ]])
    """
    if sizes is None:
        matrix = _check_probabilities(probabilities, None)
        blocks = np.arange(len(matrix))
    else:
        counts = _check_sizes(sizes, least=1)
        matrix = _check_probabilities(probabilities, len(counts))
        blocks = np.repeat(np.arange(len(counts)), counts)
    pairs = np.column_stack(np.triu_indices(len(blocks), 1))
    m, p = len(pairs), matrix[blocks[pairs[:, 0]], blocks[pairs[:, 1]]]
    weighted = sp.csr_array(
        (p.repeat(2), pairs.ravel(), 2 * np.arange(m + 1)), shape=(m, len(blocks))
    )
    diagonal = sp.diags_array(2 * p**2)

    def product(x: np.ndarray) -> np.ndarray:
        return weighted @ (weighted.T @ x) - diagonal @ x

    return LinearOperator(
        (m, m), product, rmatvec=product, matmat=product, rmatmat=product, dtype=float
    )


def _block_pairs(sizes: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return each block pair's number of vertex pairs, and e_r/√n_r + e_s/√n_s."""
    n = _check_sizes(sizes, least=2)
    r, s = np.triu_indices(len(n))
    units = np.diag(1 / np.sqrt(n))
    return np.where(r == s, n[r] * (n[r] - 1) // 2, n[r] * n[s]), units[r] + units[s]


def _check_sizes(sizes: ArrayLike, least: int) -> np.ndarray:
    array = np.asarray(sizes)
    if array.ndim != 1 or not array.size:
        raise ValueError(f"sizes must list one integer for each block; got {sizes!r}.")
    for size in array.tolist():
        check_count(size, "Each of sizes", least=least)
    return array.astype(np.int64)


def _check_probabilities(probabilities: ArrayLike, k: int | None) -> np.ndarray:
    matrix = np.asarray(probabilities, dtype=float)
    if matrix.ndim != 2 or matrix.shape != (k or len(matrix),) * 2:
        shape = f"{k} × {k}" if k else "square"
        raise ValueError(
            f"probabilities must be a {shape} matrix; got shape {matrix.shape}."
        )
    if (outside := matrix[~((matrix >= 0) & (matrix <= 1))]).size:
        raise ValueError(f"probabilities must be from 0 to 1; got {outside[0]}.")
    if (gap := np.abs(matrix - matrix.T).max(initial=0)) > 1e-12:
        raise ValueError(
            f"probabilities must be symmetric; got mirrored entries {gap:.3g} apart."
        )
    return matrix
