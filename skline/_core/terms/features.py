"""Covariates as unit-free numbers and categories, and the statistics of those."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skline._core.terms.regression import Regression
from skline._core.terms.scales import Scale
from skline._edges.rows import CodedRows, trim

_CACHED = 1 << 17  # statistics that are formed at a time, to stay in the cache


def find_levels(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return each value's place among some levels, or their number if it has none."""
    codes = np.full(len(values), len(levels))
    for code, level in enumerate(levels):
        # Single precision must find its level too, unless that would join two.
        gap = np.abs(np.delete(levels, code) - level).min(initial=np.inf)
        slack = min(np.finfo("f").eps.item() * abs(level), gap / 2) * (level % 1 != 0)
        codes[np.abs(values - level) <= slack] = code
    return codes


@dataclass(frozen=True)
class Number:
    """A numeric covariate."""

    column: int
    name: Any
    gaps: bool
    masses: np.ndarray  # the values that a `Category` stands for instead
    latest: float  # a time after the last one seen counts as that one
    scale: Scale

    def read(self, rows: CodedRows) -> np.ndarray:
        """Return the raw values."""
        return np.asarray(rows.x[self.column], float)

    def values(self, rows: CodedRows) -> np.ndarray:
        """Return those that the number describes, and NaN for the others."""
        values = self.read(rows)
        if len(self.masses):
            rest = find_levels(values, self.masses) == len(self.masses)
            values = np.where(rest, values, np.nan)
        return values if np.isinf(self.latest) else np.minimum(values, self.latest)


@dataclass(frozen=True)
class Category:
    """A covariate with a few levels, and a last level for all other values."""

    column: int
    name: Any
    gaps: bool
    levels: pd.Index
    numeric: bool

    def encode(self, rows: CodedRows) -> np.ndarray:
        """Return the levels' numbers, with NaN for the missing."""
        if self.numeric:
            values = np.asarray(rows.x[self.column], float)
            codes = find_levels(values, self.levels.to_numpy())
            return np.where(np.isnan(values), np.nan, codes)
        coded = trim(rows.x[self.column])
        codes = self.levels.get_indexer(coded.values) % (len(self.levels) + 1)
        return coded.decode(codes.astype(float), np.nan)


@dataclass(frozen=True)
class Features:
    """The usable covariates, and the layers of statistics that stand for them.

    Layer 0 is a constant. Then come the *values*, one for each number and for each
    level of a category; then the numbers' squares; then a mark of presence for each
    feature with gaps.
    """

    numbers: tuple[Number, ...] = ()
    categories: tuple[Category, ...] = ()
    regressions: tuple[Regression, ...] = ()
    left_out: tuple[tuple[int, str], ...] = ()  # a column, and why

    @property
    def all(self) -> tuple[Number | Category, ...]:
        """The numbers, then the categories."""
        return self.numbers + self.categories

    @cached_property
    def scales(self) -> list[Scale]:
        """The scale of each number as it is encoded."""
        after = {i: s for r in self.regressions for i, s in r.after.items()}
        return [after.get(i, number.scale) for i, number in enumerate(self.numbers)]

    @cached_property
    def owner(self) -> np.ndarray:
        """For each value layer, the position of its feature."""
        sizes = [1] * len(self.numbers) + [len(c.levels) + 1 for c in self.categories]
        return np.repeat(np.arange(len(sizes)), np.array(sizes, dtype=int))

    @cached_property
    def firsts(self) -> np.ndarray:
        """For each feature, the position of its first value layer."""
        return np.searchsorted(self.owner, np.arange(len(self.all)))

    @cached_property
    def values(self) -> np.ndarray:
        """The value layers."""
        return 1 + np.arange(len(self.owner))

    @cached_property
    def squares(self) -> np.ndarray:
        """For each number, the layer of its square."""
        return 1 + len(self.owner) + np.arange(len(self.numbers))

    @cached_property
    def gaps(self) -> np.ndarray:
        """For each feature, whether a row can lack it."""
        gaps = np.array([feature.gaps for feature in self.all], dtype=bool)
        for regression in self.regressions:
            gaps[regression.members] = np.logical_or.accumulate(
                gaps[regression.members]
            )
        return gaps

    @cached_property
    def counts(self) -> np.ndarray:
        """For each value layer, the layer that counts the rows which have it."""
        last = len(self.owner) + len(self.numbers)
        return (self.gaps * (last + self.gaps.cumsum()))[self.owner]

    @cached_property
    def n_layers(self) -> int:
        """The number of layers."""
        return 1 + len(self.owner) + len(self.numbers) + int(self.gaps.sum())

    def encode(self, rows: CodedRows) -> np.ndarray:
        """Return a column for each feature, with NaN where it is missing."""
        encoded = np.empty((len(self.all), len(rows)), np.float32)
        values = [number.values(rows) for number in self.numbers]
        for regression in self.regressions:
            for i, residual in regression.residuals(values).items():
                values[i] = residual
        for i, scale in enumerate(self.scales):
            encoded[i] = scale(values[i])
        for i, category in enumerate(self.categories, len(values)):
            encoded[i] = category.encode(rows)
        return np.ascontiguousarray(encoded.T)

    def expand(self, encoded: np.ndarray) -> np.ndarray:
        """Turn encoded rows into a column for each layer."""
        layers = np.empty((len(encoded), self.n_layers), np.float32)
        g, width = len(self.numbers), len(self.owner)
        grain = np.array([scale.grain for scale in self.scales], np.float32)[:, None]
        bounds = np.reshape([scale.bounds for scale in self.scales], (g, 2))
        levels = np.arange(g, width) - self.firsts[self.owner[g:]]
        step = _CACHED // self.n_layers + 1
        for first in range(0, len(encoded), step):
            x = encoded[first : first + step].T
            block = np.empty((self.n_layers, x.shape[1]), np.float32)
            block[0], block[1 : 1 + g] = 1, x[:g]
            for i in np.flatnonzero(np.isfinite(bounds).any(axis=1)):
                block[1 + i] = x[i].clip(*bounds[i])
            block[1 + g : 1 + width] = x[self.owner[g:]] == levels[:, None]
            block[1 + width : 1 + width + g] = block[1 : 1 + g] ** 2 + grain
            if self.gaps.any():
                block[1 + width + g :] = ~np.isnan(x[self.gaps])
                block[np.isnan(block)] = 0
            layers[first : first + step] = block.T
        return layers
