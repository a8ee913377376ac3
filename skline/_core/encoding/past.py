"""What the other rows of a pair say, unless they are copies of a row."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skline._core.encoding.arcs import Arcs, Labels
from skline._edges.rows import CodedRows

_UNMATCHED = 0.01  # of the labels of repeated pairs; with fewer, the rows are copies
_TURNS = 8  # in which the rows of a pair arrive, so that the cost is linear in them


def _picks(places: np.ndarray, width: int, values: np.ndarray) -> sp.csr_array:
    """Return the matrix with a value, unless that is 0, at one place in each row."""
    some = values != 0
    parts = values[some].astype(float), places[some], np.r_[0, some.cumsum()]
    return sp.csr_array(parts, (len(places), width))


class Past(NamedTuple):
    """For each row, the weight and the mean label of other rows of its pair."""

    strength: np.ndarray
    labels: Labels

    def take(self, rows: Any) -> "Past":
        """Return the past of some rows."""
        return Past(self.strength[rows], self.labels.take(rows))

    @classmethod
    def among(cls, arcs: Arcs, found: np.ndarray) -> "Past":
        """Return the past of rows whose arcs have these numbers, from 1, or 0."""
        picks = _picks(found - 1, len(arcs), found > 0)
        return cls(picks @ arcs.strength, arcs.labels.mixed(picks))


class Repeats:
    """The training rows whose pair has others."""

    def __init__(self, keys: np.ndarray, rows: CodedRows, labels: Labels) -> None:
        ordered = np.sort(keys)
        repeated = ordered[1:][ordered[1:] == ordered[:-1]]
        self.at = (
            np.flatnonzero(pd.Index(keys).isin(repeated))
            if len(repeated)
            else np.arange(0)
        )
        self.size, self.pairs = len(keys), pd.factorize(keys[self.at])[0]
        self.weights, self.labels = rows.weights[self.at], labels.take(self.at)
        numbers, classes = self.labels
        y = classes.indices if classes is not None else numbers
        groups = pd.DataFrame({"pair": self.pairs, "y": y if y is not None else 0})
        self.first, self.unmatched = (
            ~groups.duplicated().to_numpy(),
            ~groups.duplicated(keep=False).to_numpy(),
        )

    def are_distinct(self, among: Any = slice(None)) -> bool:
        """Tell whether some of these rows are more than copies of one another.

        In a table that lists its edges twice, no label is alone in its pair.
        """
        return self.unmatched[among].sum() > _UNMATCHED * self.first[among].sum()

    def cross_fit(self, folds: np.ndarray, count: int, seed: int) -> Past:
        """Give each row the past that comes before it in a random order of its pair's.

        If each saw all the others, a learner could recognise the pair and subtract.
        Whether the rows of a fold's pairs are copies is judged from the other folds.
        """
        folds, size = folds[self.at], len(self.at)
        shown = np.array([self.are_distinct(folds != k) for k in range(count)])[folds]
        draws = pd.Series(np.random.default_rng(seed).random(size))
        ranks = draws.groupby(self.pairs).rank(method="first").to_numpy(np.int64) - 1
        turns = (
            ranks * _TURNS // np.maximum(np.bincount(self.pairs), _TURNS)[self.pairs]
        )
        keys, cells = np.unique(self.pairs * _TURNS + turns, return_inverse=True)
        members = _picks(keys // _TURNS, size, np.ones(len(keys), bool))
        earlier = sp.tril(members @ members.T, -1, "csr")
        weights = earlier @ _picks(cells, len(keys), self.weights).T.tocsr()
        strength = weights.sum(axis=1)
        means = self.labels.mixed(
            sp.diags_array(1 / np.where(strength, strength, 1)) @ weights
        )
        places, flags = np.zeros(self.size, np.intp), np.zeros(self.size, bool)
        places[self.at], flags[self.at] = cells, shown
        picks = _picks(places, len(keys), flags)
        return Past(picks @ strength, means.mixed(picks))
