"""Test a partition on vertex pairs that it has not seen."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from skline._core.blockmodel.layers import LayerRows, Layers, hash_pairs
from skline._core.blockmodel.merges import Path
from skline._core.blockmodel.partition import Partition
from skline._core.pairs import pair_chances

_PAIRS = 1 << 14
_TERMS = 1 << 21  # that a test may sum at each level
_SAFE = 0.01  # the share of no blocks in a prediction, so that no outlier decides


class Pairs(NamedTuple):
    """A sample of the core's joined pairs, in the order of their hashes."""

    u: np.ndarray
    v: np.ndarray
    values: np.ndarray  # pairs × layers
    hashes: np.ndarray

    @classmethod
    def of(cls, layers: Layers) -> "Pairs":
        """Draw them by hash, so that neither names nor the order of rows matter."""
        share = min(2 * _PAIRS / layers.graph.neighbours.sum(), 1)
        limit = int(share * np.iinfo(np.uint32).max)
        found = layers.parts.gather(_draw, layers.keys, layers.core, limit)
        pairs = cls(*map(np.concatenate, zip(*found, strict=True)))
        return pairs.take(np.argsort(pairs.hashes, kind="stable"))

    def take(self, which: np.ndarray | slice) -> "Pairs":
        """Return some of them."""
        return Pairs(*(column[which] for column in self))


def gains(trained: Partition, path: Path, test: Pairs) -> np.ndarray:
    """Return each pair's log-probability at each step of a path, less that at its end.

    The terms have their weights, and an end in doubt has each block by its chance.
    """
    members = sp.csr_array(trained.members.T)
    counts = np.diff(members.indptr)
    terms = (counts[test.u] * counts[test.v]).cumsum() * test.values.shape[1]
    test = test.take(terms <= _TERMS)
    pair, r, s, chance = pair_chances(members, test.u, test.v)
    values, starts = test.values[pair], np.searchsorted(pair, np.arange(len(test.u)))
    logs = np.zeros((len(path), len(test.u)))
    for step, (groups, sums) in enumerate(path if len(pair) else []):
        fitted = trained.objective.likelihood(sums)
        rate, factors = fitted.factors(sums.cells)
        exposure = sums.cells[..., -1] * (1 + np.eye(sums.k) * (not sums.directed))
        factors[..., 0] -= fitted.weights[0] * np.log(
            ((rate * exposure).sum() + 1) / (exposure.sum() + 1)
        )
        each = np.einsum("ij,ij->i", values, factors[groups[r], groups[s]])
        top = np.maximum.reduceat(each, starts)
        logs[step] = top + np.log(np.bincount(pair, chance * np.exp(each - top[pair])))
    return np.logaddexp(logs - logs[-1] + np.log1p(-_SAFE), np.log(_SAFE))


def _draw(part: LayerRows, keys: np.ndarray, core: np.ndarray, limit: int) -> Pairs:
    matrix, hashes = part.matrix, hash_pairs(part, keys)
    sides, entries = matrix.shape[1] // len(keys), np.flatnonzero(hashes <= limit)
    rows = np.searchsorted(matrix.indptr, entries, "right") - 1
    u, v = part.vertices.start + rows // sides, matrix.indices[entries] // sides
    once = rows % 2 == 0 if sides == 2 else u < v
    kept = once & core[u] & core[v] & (u != v)
    return Pairs(u[kept], v[kept], part.values[entries[kept]], hashes[entries[kept]])
