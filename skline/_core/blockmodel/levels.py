"""Compare fits level by level, and choose the level that reproduces.

A *level* is a number of blocks. A fit has a partition at each level up to its own, from
the order in which its blocks merge.
"""

from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from skline._core.blockmodel.merges import Path
from skline._core.terms.numbers import TINY

_DEAR = 0.1  # the logarithm of the worth that is lost for each block in doubt


class Tree(NamedTuple):
    """The vertices' blocks, and the order in which those merge."""

    labels: np.ndarray
    groups: np.ndarray  # row j gives each block's group when j + 1 are left

    @classmethod
    def of(cls, labels: np.ndarray, path: Path) -> "Tree":
        """Record a path of merges. The two sides of a bipartite graph merge last."""
        rows = [groups for groups, _ in path]
        rows += [0 * rows[0]] * (len(rows[0]) - len(rows))
        return cls(labels.astype(np.int16), np.array(rows[::-1]))

    def at(self, level: int) -> np.ndarray:
        """Return each vertex's group, or its block at a level past the last."""
        return self.groups[:level][-1][self.labels]


class Levels(NamedTuple):
    """What is known of each level, from one block up."""

    criterion: np.ndarray  # in nats, over the fewest blocks
    gain: np.ndarray  # the same for a held-out pair
    error: np.ndarray  # the standard error of that
    agreement: np.ndarray  # the mean adjusted Rand index of two fits' pair labels
    refits: np.ndarray  # the number that reached the level
    real: np.ndarray  # flags the levels that are better than no blocks, beyond chance

    @property
    def candidates(self) -> np.ndarray:
        """The real levels that most refits reached."""
        return 1 + np.flatnonzero(self.real & (2 * self.refits >= self.refits.max()))

    def choose(self) -> int:
        """Return the candidate that is worth most, or 1 if there is none.

        With agreement a, level j is worth its criterion times a³ exp(−j(1 − a)/10).
        Where refits disagree, that is noisy and often flat, so that its peak would move
        with the seed. So the levels are averaged, the more widely the lower a is there.
        """
        if not (levels := self.candidates).size:
            return 1
        a = self.agreement[levels - 1].clip(TINY, 1 - TINY)
        worth = np.log(self.criterion[levels - 1] * a**3) - _DEAR * levels * (1 - a)
        weights = softmax(worth / (1 - a[worth.argmax()]))
        return int(levels[np.abs(np.log(levels) - weights @ np.log(levels)).argmin()])


def agreement(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the adjusted Rand index between each row of one and that of the other."""
    a, b, both = map(_together, (first, second, first << 16 | second))
    chance = a * b / max(comb(first.shape[-1], 2), 1)
    most = (a + b) / 2 - chance
    return np.divide(both - chance, most, out=np.ones(len(a)), where=most > 0)


def _together(labels: np.ndarray) -> np.ndarray:
    """Count the pairs of entries in each row that are equal."""
    height, width = labels.shape
    labels, fresh = np.sort(labels, axis=1), np.ones((height, width), bool)
    fresh[:, 1:] = labels[:, 1:] != labels[:, :-1]
    starts = np.flatnonzero(fresh)
    runs = np.diff(starts, append=fresh.size)
    return np.bincount(starts // width, runs * (runs - 1) / 2, height)
