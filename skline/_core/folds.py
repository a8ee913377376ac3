"""Deal the vertex pairs of a graph into folds."""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from skline._edges.hashing import mix


def pair_keys(u: np.ndarray, v: np.ndarray, ordered: bool) -> np.ndarray:
    """Give the rows of a pair one key."""
    if not ordered:
        u, v = np.minimum(u, v), np.maximum(u, v)
    return u.astype(np.int64) << 32 | v


def number_pairs(
    u: np.ndarray, v: np.ndarray, salt: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Number the unordered pairs in a shuffled order that the rows' does not affect.

    Return each row's pair, and the two ends of each pair.
    """
    pairs, keys = pd.factorize(pair_keys(u, v, ordered=False))
    order = np.argsort(mix(keys, salt))
    rank = np.empty(len(keys), np.intp)
    rank[order] = np.arange(len(keys))
    keys = keys[order]
    return rank[pairs], keys >> 32, keys & 0xFFFFFFFF


def deal(u: np.ndarray, v: np.ndarray, n: int, n_folds: int) -> np.ndarray:
    """Give each shuffled pair a fold, so that no vertex has all its pairs in one.

    Each vertex links two of its pairs, which must then differ in fold. A pair has two
    ends, so the links form paths and cycles. Those are laid end to end, and the folds
    are dealt along them in turn. This fails only where it must: at a vertex with one
    pair and, with two folds, at one vertex of a component that is an odd cycle.
    """
    m = len(u)
    picks = _first_three(u, v, n)
    picks = picks[:, picks[1] < m]
    cuts = _cuts(picks[:2], m, picks[2] < m)
    # A cycle opens into a path if one of its vertices can link a third pair instead.
    rings = cuts[picks[2, cuts] == m]
    start, end = picks[:2, rings]
    picks[1, cuts] = picks[2, cuts]
    order = _walk(np.delete(picks[:2], rings, axis=1), m)
    folds = np.empty(m, np.intp)
    folds[order] = np.arange(m) % n_folds
    # Where a ring's ends clash, one trades folds with its neighbour inside the ring.
    place = np.empty(m, np.intp)
    place[order] = np.arange(m)
    last = np.maximum(place[start], place[end])[folds[start] == folds[end]]
    if n_folds > 2:
        a, b = order[last], order[last - 1]
        folds[a], folds[b] = folds[b], folds[a]
    return folds


def _first_three(u: np.ndarray, v: np.ndarray, n: int) -> np.ndarray:
    """Return each vertex's first three pairs, a loop last, with m for none."""
    m = len(u)
    rank = np.arange(m) + m * (u == v)
    picks, previous = np.full((3, n), 2 * m), np.full(n, -1)
    for pick in picks:
        for end in (u, v):
            np.minimum.at(pick, end, np.where(rank > previous[end], rank, 2 * m))
        previous = pick
    return np.where(picks >= m, picks - m, picks)


def _as_graph(links: np.ndarray, m: int) -> tuple[sp.csr_array, np.ndarray, np.ndarray]:
    """Return the graph of the linked pairs, those pairs, and a node of each link."""
    linked = np.zeros(m, bool)
    linked[links] = True
    first, second = (linked.cumsum(dtype=np.int32) - 1)[links]
    shape = (np.count_nonzero(linked),) * 2
    graph = sp.csr_array((np.ones(len(first), bool), (first, second)), shape)
    return graph + graph.T, np.flatnonzero(linked), first


def _cuts(links: np.ndarray, m: int, preferred: np.ndarray) -> np.ndarray:
    """Return one link of each cycle, a preferred one if there is any."""
    graph, _, nodes = _as_graph(links, m)
    count, chains = connected_components(graph, directed=False)
    chain = chains[nodes]
    closed = np.bincount(chain, minlength=count) == np.bincount(chains)
    inside = np.flatnonzero(closed[chain])
    inside = inside[np.argsort(~preferred[inside], kind="stable")]
    return inside[np.unique(chain[inside], return_index=True)[1]]


def _walk(links: np.ndarray, m: int) -> np.ndarray:
    """Order all m pairs so that each path of links is consecutive."""
    graph, linked, _ = _as_graph(links, m)
    if not len(linked):
        return np.arange(m)
    # Cuthill and McKee's search starts at a node of least degree: a path's end.
    order = linked[reverse_cuthill_mckee(graph, symmetric_mode=True)]
    return np.concatenate([order, np.delete(np.arange(m), linked)])
