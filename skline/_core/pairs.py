"""Number the pairs of blocks."""

import numpy as np
import scipy.sparse as sp


def list_pairs(k: int, directed: bool) -> np.ndarray:
    """Return the pairs (r, s) in order, with r ≤ s unless they are directed."""
    return np.argwhere(np.ones((k, k)) if directed else np.tri(k).T)


def pair_number(r: np.ndarray, s: np.ndarray, k: int, directed: bool) -> np.ndarray:
    """Return the position in `list_pairs` of each pair of blocks."""
    if directed:
        return r.astype(np.int64) * k + s
    low = np.minimum(r, s).astype(np.int64)
    return low * (2 * k - low - 1) // 2 + np.maximum(r, s)


def pair_table(k: int, directed: bool) -> np.ndarray:
    """Return the k × k table of those positions."""
    return pair_number(np.arange(k)[:, None], np.arange(k), k, directed)


def pair_chances(
    members: sp.csr_array, u: np.ndarray, v: np.ndarray
) -> tuple[np.ndarray, ...]:
    """List the blocks that the two ends of some edges may have, edge by edge.

    Return the edge's position, the two blocks, and the product of their chances.
    """
    first, second = members[u], members[v]
    edge = np.arange(len(u)).repeat(np.diff(first.indptr))
    second = second[edge]
    each = np.arange(len(edge)).repeat(np.diff(second.indptr))
    chances = first.data[each] * second.data
    return edge[each], first.indices[each], second.indices, chances
