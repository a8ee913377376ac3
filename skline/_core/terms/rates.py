"""The term for the edges themselves: a Poisson rate in each cell, with a gamma prior.

A cell's *exposure* is the weight that it would have if edges fell by degree alone.
Cells across blocks share one prior, and those within blocks another.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from skline._core.terms.numbers import counts

_SHAPES = np.array([0.1, 0.3, 1, 3, 10, 100, 1e4])[:, None]


def _evidence(
    e: np.ndarray, exposure: np.ndarray, shape: np.ndarray, mean: np.ndarray
) -> np.ndarray:
    scale = shape / mean
    gain = gammaln(e + shape) - gammaln(shape) + exposure
    return gain - e * np.log(exposure + scale) - shape * np.log1p(exposure / scale)


class Rates(NamedTuple):
    """The two priors. Evidence is over that of a rate of 1."""

    shape: np.ndarray
    mean: np.ndarray
    evidence: float  # of the cells that they were fitted to

    @classmethod
    def fit(cls, e: np.ndarray, exposure: np.ndarray, within: np.ndarray) -> "Rates":
        """Choose the priors under which some cells are likeliest."""
        shape, mean, evidence = np.ones(2), np.ones(2), 0.0
        for group in np.unique(within):
            own = (within == group) & (exposure > 0)
            total, count = e[own].sum(), np.count_nonzero(own)
            mean[group] = (total + 1) / (exposure[own].sum() + 1)
            if count > 1:  # one cell cannot show that cells are alike
                gains = _evidence(e[own], exposure[own], _SHAPES, mean[group])
                shape[group] = _SHAPES[gains.sum(axis=1).argmax(), 0]
                # The prior's own mean has its price.
                evidence -= np.log1p(total / (1 + total / count / shape[group])) / 2
            evidence += _evidence(
                e[own], exposure[own], shape[group], mean[group]
            ).sum()
        return cls(shape, mean, evidence)

    def judge(self, e: np.ndarray, exposure: np.ndarray, within: int) -> np.ndarray:
        """Return the evidence of any cells."""
        return _evidence(e, exposure, self.shape[within], self.mean[within])

    def posterior(
        self,
        e: np.ndarray,
        exposure: np.ndarray,
        within: np.ndarray,
        rng: np.random.Generator | None = None,
    ) -> np.ndarray:
        """Return each cell's mean rate, or draw a rate."""
        shape = self.shape[within]
        return counts(e + shape, rng) / (exposure + shape / self.mean[within])
