"""Split an edge list for cross-validation."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from skline._checks import Seed, check_count, check_option, make_rng, warn
from skline._core.folds import deal, number_pairs
from skline._edges.rows import CodedRows
from skline._labels import rows_in_memory

__all__ = ["EdgeKFold"]

_FEWEST = 10  # pairs in a fold, and rows to each of them, that set off a warning


class EdgeKFold(BaseCrossValidator):
    """Shuffled folds of an edge list that keep each vertex pair together.

    All the rows of one pair, in either direction, are in one fold, so no held-out
    edge has a copy in the training rows. A vertex that is in two pairs or more has
    training rows in every split. (With two folds, a component that is a cycle of odd
    length must have one exception.) The folds hold equally many pairs, to within one,
    and do not depend on the order of the rows. It warns if many rows are on so few
    pairs that a fold holds under ten of them.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    source, target : str or int, default=None
        The columns of the two ends, by name or position. By default they are the
        columns of those names, or else the pair that the names and values point to.
    bipartite : bool, default=False
        Whether the two columns have separate ids, as users and items do.
    random_state : int, RandomState or Generator, default=None
        Seeds the shuffle. An integer gives the same folds at every call.

    Examples
    --------
    >>> from skline.model_selection import EdgeKFold
    >>> edges = [("a", "b"), ("b", "c"), ("b", "a"), ("c", "a")]
    >>> sorted(test.tolist() for _, test in EdgeKFold(3).split(edges))
    [[0, 2], [1], [3]]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        source: str | int | None = None,
        target: str | int | None = None,
        bipartite: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.n_splits = n_splits
        self.source = source
        self.target = target
        self.bipartite = bipartite
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds.

        Parameters
        ----------
        X, y, groups : object, default=None
            Ignored.

        Returns
        -------
        n_splits : int
            The number of folds.
        """
        check_count(self.n_splits, "n_splits", least=2)
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions of the training and the held-out rows of each split.

        Parameters
        ----------
        X : table of shape (n_edges, n_columns)
            An edge list: an array, a list of tuples, or a pandas, Polars or Arrow
            table.
        y, groups : object, default=None
            Ignored.

        Yields
        ------
        train : ndarray
            The training rows, in increasing order.
        test : ndarray
            The held-out rows, in increasing order.
        """
        folds = self._folds(X)
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)

    def _folds(self, X: Any) -> np.ndarray:
        n_splits = self.get_n_splits()
        check_option(self.bipartite, "bipartite", (True, False))
        rows = rows_in_memory(
            X, source=self.source, target=self.target, bipartite=bool(self.bipartite)
        )
        edges = CodedRows.join(rows.parts.items)
        salt = int(make_rng(self.random_state).integers(2**62))
        pairs, u, v = number_pairs(edges.u, edges.v, salt)
        if len(u) < n_splits:
            raise ValueError(
                f"n_splits={n_splits} is more than the {len(u)} distinct vertex "
                "pair(s) in X. Ask for fewer folds, and check that source= and "
                "target= name the id columns."
            )
        rows_in_pair = np.bincount(pairs)
        # The number of equal pairs that would give an average over rows its variance.
        effective = len(pairs) ** 2 / (rows_in_pair @ rows_in_pair.astype(float))
        if effective < _FEWEST * n_splits < len(pairs) / _FEWEST:
            warn(
                f"Most of the {len(pairs)} rows are on about {effective:.0f} vertex "
                "pairs, so each fold holds a few, and scores will differ widely among "
                "folds. To judge new rows of known pairs, use KFold(shuffle=True)."
            )
        return deal(u, v, len(rows.vertices), n_splits)[pairs]
