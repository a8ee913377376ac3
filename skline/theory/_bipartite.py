"""The thresholds of the bipartite block model, and localisation of eigenvectors."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skline._checks import check_count, check_number


class Thresholds(NamedTuple):
    """Edge densities p of the bipartite block model."""

    detection: float
    diagonal_deletion: float
    svd: float


def bipartite_thresholds(n1: int, n2: int, delta: float) -> Thresholds:
    """Return the three edge densities at which the bipartite block model changes.

    Only the first is sharp. Florescu and Perkins prove the other two up to a constant
    that they leave open, which is 1 here, so those are scales and ignore δ.

    Parameters
    ----------
    n1, n2 : int
        The sizes of the side to partition and of the other, with n1 ≤ n2. The
        theorems are for n2 much larger than n1.
    delta : float
        From 0 to 2. An edge has probability δp between like vertices, and (2 − δ)p
        between unlike ones.

    Returns
    -------
    detection : float
        1 / ((δ − 1)² √(n₁n₂)). Above it `skline.SBMReduction` beats chance, and below
        it nothing does (Theorems 1 and 2). It is infinite for δ = 1.
    diagonal_deletion : float
        log n₁ / √(n₁n₂), where diagonal deletion labels nearly all vertices correctly
        (Theorem 3).
    svd : float
        log n₁ / (n₁^(2/3) n₂^(1/3)), where the plain SVD does (Theorem 3). Without the
        logarithm, its singular vectors are localised (Theorem 4).

    Examples
    --------
    >>> from skline.theory import bipartite_thresholds
    >>> [f"{p:.1e}" for p in bipartite_thresholds(1000, 10**7, 0.2)]
    ['1.6e-05', '6.9e-05', '3.2e-04']
    """
    check_count(n1, "n1", least=2)
    check_count(n2, "n2", least=n1)
    check_number(delta, "delta", most=2)
    root = math.sqrt(n1) * math.sqrt(n2)
    return Thresholds(
        math.inf if delta == 1 else 1 / ((delta - 1) ** 2 * root),
        math.log(n1) / root,
        math.log(n1) / (n1 ** (2 / 3) * n2 ** (1 / 3)),
    )


def localization(vectors: ArrayLike, *, size: int | None = None) -> np.ndarray | float:
    """Return the share of a vector's squared length on its largest coordinates.

    In Theorem 4 of Florescu and Perkins this tends to 1 for the leading singular
    vectors of a sparse biadjacency matrix. A flat vector has `size` / n, the least
    possible. Gaussian noise has about 0.55 at n = 1,000 and the default size.

    Parameters
    ----------
    vectors : array-like of shape (n,) or (n, k)
        A vector, or one in each column, of any non-zero length.
    size : int, default=None
        How many coordinates to count. By default n / log n, as in the theorem.

    Returns
    -------
    float or ndarray of shape (k,)
        The share, for each vector.

    Examples
    --------
    >>> from skline.theory import localization
    >>> localization([[1, 0], [-1, 0], [1, 3], [-1, 0]], size=1).tolist()
    [0.25, 1.0]
    """
    array = np.abs(np.asarray(vectors, dtype=float))
    if array.ndim not in (1, 2) or len(array) < 2:
        raise ValueError(
            f"vectors must have shape (n,) or (n, k) with n ≥ 2; got {array.shape}."
        )
    n, largest = len(array), array.max(axis=0)
    if not np.all(np.isfinite(largest) & (largest > 0)):
        raise ValueError(
            f"vectors must be finite and not zero; got largest entries {largest}."
        )
    check_count(size, "size", also=(None,))
    size = size or int(n / math.log(n))
    check_number(size, "size", least=1, most=n)
    squares = np.partition((array / largest) ** 2, n - size, axis=0)
    return squares[n - size :].sum(axis=0) / squares.sum(axis=0)
