"""Stochastic block models, drawn in time linear in their edges."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from skline._checks import (
    Seed,
    check_count,
    check_memory,
    check_number,
    check_option,
    make_rng,
)
from skline._core.pairs import pair_table
from skline._edges.hashing import mix

_MOST = 2e9  # edges, or vertices that need a label


def make_edge_sbm(
    sizes: Sequence[int] = (50, 50, 50),
    probabilities: Any = (0.32, 0.2),
    *,
    centers: Any = None,
    noise: Any = 1.0,
    directed: bool = False,
    degree_exponent: float | None = None,
    random_state: Seed = None,
) -> tuple[pd.DataFrame, np.ndarray, pd.Series]:
    """Draw a stochastic block model with Gaussian covariates on its edges.

    Vertices i and j in blocks r and s are joined with probability
    min(1, θᵢ θⱼ P[r, s]), where θ is 1 unless `degree_exponent` is given. There are
    no loops or repeats, and the rows are sorted by source and target.

    Parameters
    ----------
    sizes : sequence of int, default=(50, 50, 50)
        The number of vertices in each of the k blocks. Ids count up from 0.
    probabilities : array-like of shape (k, k) or (2,), default=(0.32, 0.2)
        The block matrix P, or the probabilities within and across blocks.
    centers : int or array-like of shape (n_pairs, q) or (k, k, q), default=None
        The covariates' mean in each block pair. An integer q gives the pairs
        e₁, −e₁, e₂, −e₂, … in q dimensions, moving further out when the axes are
        used up. None gives no covariates.
    noise : float or array-like of shape (n_pairs,), default=1.0
        The covariates' standard deviation, overall or in each block pair.
    directed : bool, default=False
        Whether (i, j) and (j, i) are drawn separately, with ordered block pairs.
    degree_exponent : float, default=None
        If given, θ has mean 1 and a power-law density with this exponent, from 2.
    random_state : int, RandomState or Generator, default=None
        Seeds the draw.

    Returns
    -------
    edges : DataFrame
        The columns ``source``, ``target``, ``x0``, ``x1``, ….
    edge_labels : ndarray of shape (n_edges,)
        Each row's block pair, numbered as by :func:`skline.induced_edge_labels`.
    vertex_labels : Series
        Each vertex's block, indexed by id.

    Examples
    --------
    >>> from skline.datasets import make_edge_sbm
    >>> edges, pairs, blocks = make_edge_sbm(centers=3, random_state=0)
    >>> list(edges.columns), int(pairs.max()) + 1, len(blocks)
    (['source', 'target', 'x0', 'x1', 'x2'], 6, 150)
    """
    check_option(directed, "directed", (True, False))
    if np.ndim(sizes) != 1 or not len(sizes):
        raise ValueError(f"sizes must list the size of each block; got {sizes!r}.")
    for size in sizes:
        check_count(size, "each of sizes")
    k, rng = len(sizes), make_rng(random_state)
    matrix = _block_matrix(probabilities, k, directed)
    table = pair_table(k, directed)
    means, spread = _covariate_model(centers, noise, table)
    counts = np.array(sizes, dtype=float)
    _check_size(counts.sum(), counts @ matrix @ counts / (2 - directed), means.shape[1])
    blocks = np.repeat(np.arange(k), sizes)
    theta = np.ones(len(blocks))
    if degree_exponent is not None:
        check_number(degree_exponent, "degree_exponent", least=2)
        theta += rng.pareto(degree_exponent - 1, len(blocks))
        theta /= theta.mean()
    keys = np.sort(_draw_pairs(blocks, theta, matrix, directed, rng))
    u, v = keys >> 32, keys & 0xFFFFFFFF
    labels = table[blocks[u], blocks[v]]
    columns = {"source": u, "target": v}
    for i, mean in enumerate(means.T):
        columns[f"x{i}"] = mean[labels] + spread[labels] * rng.standard_normal(len(u))
    vertex_labels = pd.Series(blocks, name="block").rename_axis("vertex")
    return pd.DataFrame(columns, copy=False), labels, vertex_labels


def make_bipartite_sbm(
    n1: int, n2: int, p: float, delta: float, *, random_state: Seed = None
) -> tuple[pd.DataFrame, pd.Series]:
    """Draw the bipartite stochastic block model of Florescu and Perkins.

    Every vertex on each side has one of two labels, by a fair coin. A source and a
    target are joined with probability δp if their labels agree, and (2 − δ)p if not.

    Parameters
    ----------
    n1 : int
        The number of sources, the small side.
    n2 : int
        The number of targets. Only those with an edge cost anything.
    p : float
        The mean probability of an edge, at most 1/2.
    delta : float
        δ, from 0 to 2. At 1 there is no signal.
    random_state : int, RandomState or Generator, default=None
        Seeds the draw.

    Returns
    -------
    edges : DataFrame
        The columns ``source`` and ``target``, whose ids are separate.
    vertex_labels : Series
        Each source's label, 0 or 1, indexed by id.

    Examples
    --------
    >>> from skline.datasets import make_bipartite_sbm
    >>> edges, labels = make_bipartite_sbm(100, 10**12, 1e-11, 0.2, random_state=0)
    >>> 900 < len(edges) < 1100, len(labels)
    (True, 100)
    """
    check_count(n1, "n1")
    check_count(n2, "n2")
    check_number(p, "p", most=0.5)
    check_number(delta, "delta", most=2)
    if n2 >= 2**61:
        raise ValueError(f"n2 must be below 2**61; got {n2!r}.")
    _check_size(n1, float(p) * n1 * n2, 0)
    rng = make_rng(random_state)
    labels, salt = rng.integers(2, size=n1), int(rng.integers(2**31))
    top = max(delta, 2 - delta)
    height = max(1, 2**61 // int(n2))  # sources whose cells can share one numbering
    sources, targets = [], []
    for first in range(0, n1, height):
        cells = _successes(min(height, int(n1) - first) * int(n2), top * p, rng)
        u, v = np.divmod(cells, n2)
        u += first
        agree = labels[u] == (mix(v, salt) & np.uint64(1)).view(np.int64)
        keep = top * rng.random(len(u)) < np.where(agree, delta, 2 - delta)
        sources.append(u[keep])
        targets.append(v[keep])
    columns = {"source": np.concatenate(sources), "target": np.concatenate(targets)}
    vertex_labels = pd.Series(labels, name="block").rename_axis("vertex")
    return pd.DataFrame(columns, copy=False), vertex_labels


def _check_size(vertices: float, edges: float, covariates: int) -> None:
    request = f"About {edges:.2g} edges on {vertices:.2g} vertices"
    remedy = "Lower the probabilities or the sizes."
    if max(vertices, edges) > _MOST:
        raise ValueError(f"{request} are past the limit of {_MOST:.0g}. {remedy}")
    check_memory(8 * (5 * vertices + (6 + covariates) * edges), request, remedy)


def _block_matrix(probabilities: Any, k: int, directed: bool) -> np.ndarray:
    matrix = np.asarray(probabilities, dtype=float)
    if matrix.shape == (2,):
        matrix = np.where(np.eye(k, dtype=bool), matrix[0], matrix[1])
    if matrix.shape != (k, k) or not ((matrix >= 0) & (matrix <= 1)).all():
        raise ValueError(
            f"probabilities must be (within, across) or a {k} × {k} matrix, of numbers "
            f"from 0 to 1; got {probabilities!r}."
        )
    if not directed and not np.allclose(matrix, matrix.T, atol=0):
        raise ValueError("probabilities must be symmetric unless directed=True.")
    return matrix


def _covariate_model(
    centers: Any, noise: Any, table: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    pairs = np.arange(table.max() + 1)
    if centers is None:
        means = np.empty((len(pairs), 0))
    elif np.ndim(centers) == 0:
        check_count(centers, "centers")
        means = np.zeros((len(pairs), centers))
        lap, axis = np.divmod(pairs // 2, centers)
        means[pairs, axis] = (1 + lap) * (-1) ** pairs
    else:
        means = np.asarray(centers, dtype=float)
        if means.ndim == 3 and means.shape[:2] == table.shape:
            cube, first = means, np.unique(table, return_index=True)[1]
            means = cube.reshape(table.size, -1)[first]
            if not np.allclose(means[table], cube, equal_nan=True):
                raise ValueError("centers must be symmetric unless directed=True.")
    if means.ndim != 2 or len(means) != len(pairs) or not np.isfinite(means).all():
        raise ValueError(
            f"centers must hold a finite row for each of the {len(pairs)} block pairs; "
            f"got shape {np.shape(centers)}."
        )
    spread = np.asarray(noise, dtype=float)
    if spread.shape not in ((), pairs.shape) or not np.all(
        np.isfinite(spread) & (spread >= 0)
    ):
        raise ValueError(
            f"noise must be a number of at least 0, or one for each of the "
            f"{len(pairs)} block pairs; got {noise!r}."
        )
    return means, np.broadcast_to(spread, pairs.shape)


def _successes(trials: int, p: float, rng: np.random.Generator) -> np.ndarray:
    """Return the positions of the successes, by drawing the gaps between them."""
    found, last = [np.empty(0, np.int64)], -1
    while p > 0 and last < trials:
        expected = (trials - last) * p
        gaps = rng.geometric(p, int(expected + 4 * np.sqrt(expected)) + 1)
        places = last + np.minimum(gaps, trials + 1).cumsum()
        beyond = places >= trials
        found.append(places[: beyond.argmax()] if beyond.any() else places)
        last = trials if beyond.any() else int(places[-1])
    return np.concatenate(found)


def _draw_pairs(
    blocks: np.ndarray,
    theta: np.ndarray,
    matrix: np.ndarray,
    directed: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw among groups of like θ at their highest probability, and thin the result."""
    grade = blocks * 64 + np.log2(theta / theta.min()).astype(int)
    order = np.argsort(grade, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(grade[order])) + 1)
    tops = [theta[group].max() for group in groups]
    uneven, keys = np.ptp(theta) > 0, []
    for a, rows in enumerate(groups):
        for b in range(0 if directed else a, len(groups)):
            columns = groups[b]
            p = matrix[blocks[rows[0]], blocks[columns[0]]]
            top = min(1.0, p * tops[a] * tops[b])
            i, j = np.divmod(
                _successes(len(rows) * len(columns), top, rng), len(columns)
            )
            u, v = rows[i], columns[j]
            keep = u != v if directed or a != b else u < v
            if uneven:
                keep &= top * rng.random(len(u)) < p * theta[u] * theta[v]
            u, v = u[keep], v[keep]
            if not directed:
                u, v = np.minimum(u, v), np.maximum(u, v)
            keys.append(u << 32 | v)
    return np.concatenate(keys)
