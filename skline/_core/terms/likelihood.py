"""Join the terms into one likelihood for groups of edges.

A *cell* is a group: the edges of a pair of blocks, or those of a cluster. Its vector
of sums has an entry for each layer of `Features`, and last its exposure. They all add
when cells merge. Each term's priors are fitted to the cells, so a covariate that tells
nothing is shrunk to nothing.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from skline._core.terms import numbers
from skline._core.terms.categories import Tables
from skline._core.terms.features import Features
from skline._core.terms.numbers import Normals
from skline._core.terms.rates import Rates

EMPTY = 0.01  # the weight under which a cell's covariates are not worth judging


class Distributions(NamedTuple):
    """The covariates' distributions, with cells along the leading axes."""

    mean: np.ndarray  # of each number
    variance: np.ndarray
    chances: np.ndarray  # of each level

    def log_density(self, features: Features, x: np.ndarray, cells: Any) -> np.ndarray:
        """Return that of each feature of encoded rows in their cells; 0 if missing."""
        g = len(features.numbers)
        normal = numbers.log_density(x[..., :g], self.mean[cells], self.variance[cells])
        levels = features.firsts[g:] - g + np.nan_to_num(x[..., g:]).astype(int)
        table = np.log(self.chances[cells[..., None], levels])
        return np.where(np.isnan(x), 0, np.concatenate([normal, table], axis=-1))

    def modes(self, features: Features) -> np.ndarray:
        """Return each cell's likeliest encoded row."""
        tables = np.split(self.chances, features.firsts - len(features.numbers), axis=1)
        levels = [table.argmax(axis=1) for table in tables[1 + len(features.numbers) :]]
        return np.column_stack([self.mean, *levels])

    def coefficients(self, features: Features, weights: np.ndarray) -> np.ndarray:
        """Return the weighted sum of the log-densities, as a factor for each layer."""
        f, g = features, len(features.numbers)
        result = np.zeros((*self.mean.shape[:-1], f.n_layers))
        n, s, q = numbers.coefficients(self.mean, self.variance) * weights[:g]
        np.add.at(result.T, f.counts[:g], n.T)
        result[..., f.values[:g]], result[..., f.squares] = s, q
        result[..., f.values[g:]] = np.log(self.chances) * weights[f.owner[g:]]
        return result


def _statistics(
    cells: np.ndarray, features: Features, weights: np.ndarray, which: np.ndarray
) -> list[np.ndarray]:
    """Return the weighted counts and sums of some value layers and, if those are
    numbers, their sums of squares."""
    scale = weights[1 + features.owner[which]]
    layers = [features.counts[which], features.values[which]]
    layers.append(features.squares[which[which < len(features.numbers)]])
    return [cells[..., i] * scale[: len(i)] for i in layers]


@dataclass(frozen=True)
class Likelihood:
    """Priors fitted to a set of cells, which can then judge any other cells."""

    features: Features
    weights: np.ndarray  # of the edges' statistics, and then of each feature's
    rates: Rates
    normals: Normals
    tables: Tables

    @classmethod
    def fit(
        cls, cells: np.ndarray, within: np.ndarray, features: Features, w: np.ndarray
    ) -> "Likelihood":
        """Fit the priors to a list of cells, where `within` flags those in a block."""
        rates = Rates.fit(cells[:, 0] * w[0], cells[:, -1] * w[0], within)
        cells = cells[cells[:, 0] >= min(EMPTY, cells[:, 0].max())]
        g, layers = len(features.numbers), np.arange(len(features.owner))
        # A covariate counts only if it pays for being singled out.
        toll = 2 + np.log(max(len(features.all), 1))
        n, s, q = _statistics(cells, features, w, layers)
        normals = Normals.fit(n[:, :g], s[:, :g], q, toll)
        tables = Tables.fit(n[:, g:], s[:, g:], features.owner[g:] - g, toll)
        return cls(features, w, rates, normals, tables)

    @property
    def evidence(self) -> float:
        """The log marginal likelihood of those cells, over that of no blocks."""
        return self.rates.evidence + self.normals.evidence + self.tables.evidence

    @property
    def telling(self) -> np.ndarray:
        """Flags for the features that differ among the cells."""
        return np.r_[self.normals.telling, self.tables.telling][self.features.firsts]

    def judge(self, cells: np.ndarray, within: int) -> np.ndarray:
        """Return the evidence of any cells."""
        rates = self.judge_rates(cells[..., 0], cells[..., -1], within)
        return rates + self.judge_covariates(cells)

    def judge_rates(
        self, e: np.ndarray, exposure: np.ndarray, within: int
    ) -> np.ndarray:
        """Return the part of it that the edges give."""
        return self.rates.judge(e * self.weights[0], exposure * self.weights[0], within)

    def judge_covariates(self, cells: np.ndarray) -> np.ndarray:
        """Return the part that the covariates give."""
        gain, f = np.zeros(cells.shape[:-1]), self.features
        if (which := np.flatnonzero(self.normals.telling)).size:
            gain += self.normals.judge(*_statistics(cells, f, self.weights, which))
        if (which := len(f.numbers) + np.flatnonzero(self.tables.telling)).size:
            gain += self.tables.judge(*_statistics(cells, f, self.weights, which)[:2])
        return gain

    def rate(
        self,
        cells: np.ndarray,
        within: np.ndarray,
        rng: np.random.Generator | None = None,
    ) -> np.ndarray:
        """Return each cell's rate of edges, relative to its exposure, or draw it."""
        w = self.weights[0]
        return self.rates.posterior(cells[..., 0] * w, cells[..., -1] * w, within, rng)

    def factors(
        self, cells: np.ndarray, rng: np.random.Generator | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the rates of a k × k table of cells, and the weighted log-probability
        of a pair in each, as a factor for each layer."""
        rate = self.rate(cells, np.eye(len(cells), dtype=int), rng)
        covariates = self.distributions(cells, rng)
        found = covariates.coefficients(self.features, self.weights[1:])
        found[..., 0] += self.weights[0] * np.log(rate)
        return rate, found

    def distributions(
        self, cells: np.ndarray, rng: np.random.Generator | None = None
    ) -> Distributions:
        """Return the distributions of a new row's covariates in each cell, or draw
        them from the posterior."""
        f, g = self.features, len(self.features.numbers)
        n, s, q = _statistics(cells, f, self.weights, np.arange(len(f.owner)))
        chances = self.tables.posterior(n[..., g:], s[..., g:], rng)
        if rng is not None and f.categories:
            totals = np.add.reduceat(chances, f.firsts[g:] - g, axis=-1)
            chances /= totals[..., f.owner[g:] - g]
        normals = self.normals.posterior(n[..., :g], s[..., :g], q, rng)
        return Distributions(*normals, chances)
