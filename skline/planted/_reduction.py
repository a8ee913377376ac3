"""The reduction from hyperedges to a bipartite graph."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skline._checks import Seed, check_option, make_rng
from skline.planted._inputs import check_rows


def code_tuples(columns: Iterable[np.ndarray], n: int) -> np.ndarray:
    """Number the distinct rows from 0, given columns of entries from 0 to n − 1.

    A row is read as a number in base n. Whenever another digit would overflow, the
    prefixes seen so far are renumbered, so no two rows ever share a code.
    """
    keys, bound = np.zeros(1, dtype=np.int64), 1
    for column in columns:
        if bound * n >= 2**63:
            keys, distinct = pd.factorize(keys)
            bound = len(distinct)
        keys, bound = keys * n + column, bound * n
    return pd.factorize(keys)[0]


def every_split(rows: np.ndarray, n: int) -> np.ndarray:
    """Return, for each entry, a code for the set of the other entries in its row.

    Each row must be sorted.
    """
    width = rows.shape[1]
    others = np.array([np.delete(np.arange(width), i) for i in range(width)])
    return code_tuples((rows[:, at].ravel() for at in others.T), n).reshape(rows.shape)


def reduce_to_bipartite(
    hyperedges: ArrayLike,
    *,
    subset: Sequence[int] | None = None,
    split: str = "random",
    random_state: Seed = None,
) -> np.ndarray:
    """Split each hyperedge into one vertex and the tuple of the others.

    This is the reduction in the proof of Theorem 5 of Florescu and Perkins. It turns
    a planted hypergraph or formula into a bipartite block model, in which a tuple's
    side is the parity of its members' sides. Parity ignores order, so tuples with
    the same members are one.

    Parameters
    ----------
    hyperedges : array-like of shape (m, k)
        Any integers. In a formula, a literal and its negation are two vertices.
    subset : sequence of int, default=None
        The r ≥ 2 positions S to keep, which should have Q̂(S) ≠ 0. By default all.
    split : {"random", "every"}, default="random"
        One split of each hyperedge, as in the paper, or all r.
    random_state : int, RandomState, Generator or None, default=None
        Chooses the splits.

    Returns
    -------
    ndarray of shape (m, 2) or (m * r, 2)
        An edge list for `skline.DiagonalDeletionSVD` or `skline.SBMReduction`, in
        the order of the hyperedges. The first column is the vertex. The second
        numbers the distinct tuples from 0, exactly, however large the ids are.

    Examples
    --------
    >>> from skline.planted import reduce_to_bipartite
    >>> reduce_to_bipartite([[1, 2, 3], [2, 3, 9]], split="every").tolist()
    [[1, 0], [2, 1], [3, 2], [2, 3], [3, 4], [9, 0]]
    """
    rows = check_rows(hyperedges, "hyperedges")
    check_option(split, "split", ("random", "every"))
    m, width = rows.shape
    kept = np.arange(width) if subset is None else np.asarray(subset)
    valid = kept.ndim == 1 and kept.dtype.kind in "iu"
    if not (valid and 2 <= len(kept) == len(np.intersect1d(kept, np.arange(width)))):
        raise ValueError(
            f"subset must be two or more different positions among the {width} of "
            f"hyperedges, counted from 0; got {kept.tolist()!r}."
        )
    rows = np.sort(rows[:, kept], axis=1)
    codes, ids = pd.factorize(rows.ravel())
    codes = codes.reshape(rows.shape)
    if split == "every":
        return np.column_stack([rows.ravel(), every_split(codes, len(ids)).ravel()])
    chosen = make_rng(random_state).integers(len(kept), size=(m, 1))
    alone = chosen == np.arange(len(kept))
    tuples = code_tuples(codes[~alone].reshape(m, -1).T, len(ids))
    return np.column_stack([rows[alone], tuples])
