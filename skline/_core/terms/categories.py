"""The term for categories: a table of chances in each cell, with a Dirichlet prior.

The statistics n and s count the rows that have the category and each of its levels,
with all the categories' levels along their last axis.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from skline._core.terms.numbers import FLAT, TINY, choose, counts

_STRENGTHS = 10.0 ** np.arange(-1, 5.1, 2 / 3)
_RAREST = 1e-6  # the overall chance of a level that no row has


def _evidence(
    n: np.ndarray, s: np.ndarray, share: np.ndarray, strength: np.ndarray
) -> np.ndarray:
    """The gain from a table for each cell, split among the levels."""
    prior = strength * share
    own = gammaln(prior + s) - gammaln(prior) - s * np.log(share)
    return own - share * (gammaln(strength + n) - gammaln(strength))


class Tables(NamedTuple):
    """Each level's prior. Evidence is over that of one table for all cells."""

    share: np.ndarray
    strength: np.ndarray  # in rows
    evidence: float  # of the cells that they were fitted to

    @classmethod
    def fit(
        cls, n: np.ndarray, s: np.ndarray, owner: np.ndarray, toll: float
    ) -> "Tables":
        """Choose the priors under which some cells are likeliest.

        `owner` numbers each level's category from 0.
        """
        share = np.maximum(s.sum(axis=0) / (n.sum(axis=0) + TINY), _RAREST)
        if not len(owner):
            return cls(share, share, 0.0)
        gains = _evidence(n, s, share, _STRENGTHS[:, None, None]).sum(axis=1)
        gains = np.add.reduceat(gains, np.unique(owner, return_index=True)[1], axis=1)
        strength, evidence = choose(_STRENGTHS, gains, toll)
        return cls(share, strength[owner], evidence)

    @property
    def telling(self) -> np.ndarray:
        """Flags for the levels of the categories that differ among the cells."""
        return self.strength < FLAT

    def judge(self, n: np.ndarray, s: np.ndarray) -> np.ndarray:
        """Return the evidence of any cells, given the telling levels' statistics."""
        share, strength = self.share[self.telling], self.strength[self.telling]
        return _evidence(n, s, share, strength).sum(axis=-1)

    def posterior(
        self, n: np.ndarray, s: np.ndarray, rng: np.random.Generator | None = None
    ) -> np.ndarray:
        """Return the chance of each level in each cell, or draw it up to a factor."""
        seen = counts(s + self.strength * self.share, rng)
        return np.maximum(seen / (n + self.strength), TINY)
