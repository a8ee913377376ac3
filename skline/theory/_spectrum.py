"""The eigenvalues of a line graph, and bounds on those of a random one."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import lambertw

from skline._checks import check_count, check_number
from skline._edges.graph import Graph
from skline._edges.rows import read_rows

_MAX_COMPONENT = 20_000  # a dense matrix of this order takes 3.2 GB


class SpectrumBounds(NamedTuple):
    """Bounds on the n largest eigenvalues λ₁ ≥ ... ≥ λₙ of a random line graph."""

    mean_lower: float
    mean_upper: float
    lower: float
    upper: float


def line_graph_spectrum(
    X: Any, *, source: str | int | None = None, target: str | int | None = None
) -> np.ndarray:
    """Return every eigenvalue of A(L(G)) = BᵀB − 2I, without forming it.

    By Proposition 1 of Lubberts et al., they are the largest eigenvalues of the
    n × n matrix A + D, less 2, and −2 for each edge beyond the nth. The time is cubic
    in the vertices of a connected component, which may number 20,000. For the leading
    eigenvalues of a larger graph, use `skline.LineGraphEmbedding`.

    Parameters
    ----------
    X : array-like or DataFrame of shape (m, 2 or more)
        An edge list. Every row is its own edge, and direction is ignored.
    source, target : str or int, default=None
        The columns of the ends. By default those of these names, or the first two.

    Returns
    -------
    ndarray of shape (m,)
        In descending order.

    Examples
    --------
    >>> from itertools import combinations
    >>> from skline.theory import line_graph_spectrum
    >>> line_graph_spectrum(list(combinations(range(5), 2))).round(6).tolist()
    [6.0, 1.0, 1.0, 1.0, 1.0, -2.0, -2.0, -2.0, -2.0, -2.0]
    """
    rows = read_rows(X, source=source, target=target)
    graph = Graph.of(rows, directed=False)
    adjacency = graph.matrix().tocoo()
    labels = connected_components(adjacency, directed=False)[1]
    sizes = np.bincount(labels)
    if sizes.max() > _MAX_COMPONENT:
        raise ValueError(
            f"X may have components of up to {_MAX_COMPONENT} vertices; got one of "
            f"{sizes.max()}. LineGraphEmbedding finds the leading eigenvalues."
        )
    # Components of one size are stacked, and solved by one call.
    order = np.argsort(labels, kind="stable")
    place = np.empty_like(order)
    values = [np.zeros(rows.census.n_rows)]
    for size in np.unique(sizes):
        chosen = sizes[labels] == size
        members = order[chosen[order]]
        place[members] = np.arange(len(members))
        inside = chosen[adjacency.row]
        stack = np.zeros((len(members), size))
        row, column = place[adjacency.row[inside]], place[adjacency.col[inside]]
        stack[row, column % size] = adjacency.data[inside]
        stack[place[members], place[members] % size] += graph.degrees[members]
        values.append(np.linalg.eigvalsh(stack.reshape(-1, size, size)).ravel())
    return np.sort(np.concatenate(values))[::-1][: rows.census.n_rows] - 2


def spectrum_bounds(
    n: int, p_min: float, p_max: float, *, risk: float = 0.05
) -> SpectrumBounds:
    """Bound the n largest eigenvalues of the line graph of a random graph.

    This is Theorem 1 of Lubberts et al., for independent edges. Its tails are

    - P[λₙ ≤ t p_min (n − 2) − 2] ≤ n exp(−(1 − t)² p_min (n − 2) / 4), for t < 1;
    - P[λ₁ ≥ 2t p_max (n − 1) − 2] ≤ n (e / t)^(t p_min (n − 1)), for t ≥ e.

    Each is solved for the t that gives the probability `risk`.

    Parameters
    ----------
    n : int
        The number of vertices, at least 3.
    p_min, p_max : float
        The least and greatest probability of an edge, with 0 < p_min ≤ p_max ≤ 1.
    risk : float, default=0.05
        The probability allowed in each tail.

    Returns
    -------
    mean_lower, mean_upper : float
        E[λₙ] is at least the first, and E[λ₁] at most the second.
    lower, upper : float
        λₙ is below the first with probability at most `risk`, and likewise λ₁ above
        the second. Where the theorem says nothing, `lower` is the trivial −2.

    Examples
    --------
    >>> from skline.theory import spectrum_bounds
    >>> bounds = spectrum_bounds(1000, 0.2, 0.3)
    >>> round(bounds.mean_lower), round(bounds.mean_upper)
    (110, 1043)
    """
    check_count(n, "n", least=3)
    for name, value in (("p_min", p_min), ("risk", risk)):
        check_number(value, name, most=1)
        if value == 0:
            raise ValueError(f"{name} must be above 0; got {value!r}.")
    check_number(p_max, "p_max", least=p_min, most=1)
    least, most = p_min * (n - 2), 2 * p_max * (n - 1)  # of the mean of A + D
    surprise = np.log(n / risk)
    below = max(0.0, 1 - np.sqrt(4 * surprise / least))
    above = np.exp(1 + lambertw(surprise / (np.exp(1) * p_min * (n - 1))).real)
    return SpectrumBounds(
        float(0.63 * least - 2 * np.log(n) - 2),
        float(1.72 * most + 2 * np.log(n) - 2),
        float(below * least - 2),
        float(above * most - 2),
    )
