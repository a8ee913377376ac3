"""Number the pairs of blocks."""

import numpy as np


def list_pairs(k: int, directed: bool) -> np.ndarray:
    """Return the pairs (r, s) in order, with r ≤ s unless they are directed."""
    return np.argwhere(np.ones((k, k)) if directed else np.tri(k).T)


def pair_table(k: int, directed: bool) -> np.ndarray:
    """Return the k × k table of each pair's position in `list_pairs`."""
    r, s = list_pairs(k, directed).T
    table = np.empty((k, k), np.int64)
    table[s, r] = np.arange(len(r))
    table[r, s] = np.arange(len(r))
    return table
