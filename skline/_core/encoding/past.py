"""What the other rows of a pair say, unless they are copies of a row."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skline._core.encoding.arcs import Arcs, Labels
from skline._edges.hashing import uniform
from skline._edges.rows import CodedRows

_UNMATCHED = 0.01  # of the labels of repeated pairs; with fewer, the rows are copies
_WITHHELD = 0.2  # of the pairs, which show a learner what a new pair looks like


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
        parts = (
            np.ones(np.count_nonzero(found)),
            found[found > 0] - 1,
            np.r_[0, (found > 0).cumsum()],
        )
        picks = sp.csr_array(parts, (len(found), len(arcs)))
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
        self.size, self.keys = len(keys), keys[self.at]
        self.pairs = pd.factorize(self.keys)[0]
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
        """Give each row the past that is outside its own share of its pair's rows.

        Whether the rows of a fold's pairs are copies is judged from the other folds.
        """
        folds, size = folds[self.at], len(self.at)
        shown = np.array([self.are_distinct(folds != k) for k in range(count)])[folds]
        shown &= uniform(self.keys, seed + 1) > _WITHHELD
        turn = pd.Series(self.pairs).groupby(self.pairs).cumcount().to_numpy() % count
        # Sums over (pair, turn), then over a pair's other turns: never a difference, in
        # whose rounding a row's own label would show.
        cells, cell_keys = pd.factorize(self.pairs * count + turn)
        to_cells = sp.csr_array(
            (self.weights, (cells, np.arange(size))), (len(cell_keys), size)
        )
        of_pair = sp.csr_array(
            (np.ones(len(cell_keys)), (np.arange(len(cell_keys)), cell_keys // count)),
            (len(cell_keys), size + 1),
        )
        others = of_pair @ of_pair.T - sp.eye_array(len(cell_keys), format="csr")
        strength = others @ (to_cells @ np.ones(size))
        means = self.labels.mixed(to_cells).mixed(
            sp.diags_array(1 / np.where(strength > 0, strength, 1)) @ others
        )
        picks = sp.csr_array(
            (np.ones(shown.sum()), (self.at[shown], cells[shown])),
            (self.size, len(cell_keys)),
        )
        return Past(picks @ strength, means.mixed(picks))
