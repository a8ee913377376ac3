"""Number the pairs of blocks."""

import numpy as np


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
