"""The term for numbers: a normal distribution in each cell, with conjugate priors.

The statistics n, s and q are a count, a sum and a sum of squares, with the numbers
along their last axis.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

TINY = 1e-9
FLAT = 1e12  # the strength of a prior that lets nothing vary
_STRENGTHS = 10.0 ** np.arange(-3, 5.1, 2 / 3)
_SPREAD_STRENGTHS = 4.0 ** np.arange(6)


def choose(
    strengths: np.ndarray, gains: np.ndarray, toll: float
) -> tuple[np.ndarray, float]:
    """Give each feature its best prior, or a flat one if that does not pay the toll.

    Also return their evidence in all. `gains` has a row for each strength.
    """
    net = gains.max(axis=0) - toll
    return np.where(net > 0, strengths[gains.argmax(axis=0)], FLAT), net[net > 0].sum()


def counts(mean: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
    """Return some posterior counts as they are, or draw them from their gammas."""
    return mean if rng is None else rng.standard_gamma(mean) + TINY


def _centred(n: np.ndarray, s: np.ndarray, q: np.ndarray, c: np.ndarray) -> tuple:
    return s - c * n, np.maximum(q - 2 * c * s + c * c * n, 0)


def _residual(n: np.ndarray, s: np.ndarray, q: np.ndarray, r: np.ndarray) -> np.ndarray:
    return np.maximum(q - s * s / (r + n), 0)


def _spread_evidence(n: np.ndarray, residual: np.ndarray, r: np.ndarray) -> np.ndarray:
    """The gain from a variance for each cell; `residual` is in pooled variances."""
    half, total = r / 2, (r + n) / 2
    gain = gammaln(total) - gammaln(half) + half * np.log(half)
    return gain - total * np.log(half + residual / 2) + residual / 2


class Normals(NamedTuple):
    """Each number's priors. Evidence is over that of one distribution for all cells."""

    center: np.ndarray
    total: np.ndarray  # the overall variance
    pooled: np.ndarray  # and that within cells
    strength: np.ndarray  # of the prior on a cell's mean, in rows
    spread_strength: np.ndarray  # and of that on its variance
    evidence: float  # of the cells that they were fitted to

    @classmethod
    def fit(cls, n: np.ndarray, s: np.ndarray, q: np.ndarray, toll: float) -> "Normals":
        """Choose the priors under which some cells are likeliest."""
        size = n.sum(axis=0) + TINY
        center = s.sum(axis=0) / size
        s, q = _centred(n, s, q, center)
        total = q.sum(axis=0) / size + TINY
        grid = _STRENGTHS[:, None, None]
        gains = size * np.log(total / (_residual(n, s, q, grid).sum(1) / size + TINY))
        gains -= np.log1p(n / grid).sum(axis=1)
        strength, means = choose(_STRENGTHS, gains / 2, toll)
        residual = _residual(n, s, q, strength)
        pooled = residual.sum(axis=0) / size + TINY
        grid = _SPREAD_STRENGTHS[:, None, None]
        gains = _spread_evidence(n, residual / pooled, grid).sum(axis=1)
        spread_strength, spreads = choose(_SPREAD_STRENGTHS, gains, toll)
        return cls(center, total, pooled, strength, spread_strength, means + spreads)

    @property
    def telling(self) -> np.ndarray:
        """Flags for the numbers that differ among the cells."""
        return (self.strength < FLAT) | (self.spread_strength < FLAT)

    def judge(self, n: np.ndarray, s: np.ndarray, q: np.ndarray) -> np.ndarray:
        """Return the evidence of any cells, given the telling numbers' statistics."""
        center, total, pooled, strength, spread = (a[self.telling] for a in self[:-1])
        s, q = _centred(n, s, q, center)
        residual, uneven = _residual(n, s, q, strength) / pooled, spread < FLAT
        means = (
            q / total - residual - np.log1p(n / strength) + n * np.log(total / pooled)
        )
        spreads = _spread_evidence(
            n[..., uneven], residual[..., uneven], spread[uneven]
        )
        return means.sum(axis=-1) / 2 + spreads.sum(axis=-1)

    def posterior(
        self,
        n: np.ndarray,
        s: np.ndarray,
        q: np.ndarray,
        rng: np.random.Generator | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and variance of a new value in each cell, or draw them."""
        s, q = _centred(n, s, q, self.center)
        scatter = self.spread_strength * self.pooled + _residual(n, s, q, self.strength)
        mean = self.center + s / (self.strength + n)
        variance = scatter / (2 * counts((self.spread_strength + n) / 2, rng))
        doubt = variance / (self.strength + n + 1)
        if rng is None:
            return mean, variance + doubt
        return rng.normal(mean, np.sqrt(doubt)), variance


def log_density(x: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Return the normal log-density."""
    return -((x - mean) ** 2 / variance + np.log(2 * np.pi * variance)) / 2


def coefficients(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Return the same as the factors of n, s and q."""
    at_zero = log_density(np.zeros(1), mean, variance)
    return np.array([at_zero, mean / variance, -1 / (2 * variance)])
