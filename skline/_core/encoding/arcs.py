"""The distinct vertex pairs of an edge list, each with the mean label of its rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from skline._edges.graph import run_starts, sort_keys
from skline._edges.hashing import uniform
from skline._edges.rows import CodedRows

_BAND = 16  # bits of a column's number within its band
Columns = dict[str, np.ndarray]


class Labels(NamedTuple):
    """The labels of some rows: a number, a sparse row of classes' shares, or both."""

    numbers: Any = None
    classes: Any = None

    def mixed(self, weights: sp.csr_array) -> "Labels":
        """Return weighted sums of the labels, one for each row of a matrix."""
        return Labels(*(None if y is None else weights @ y for y in self))

    def take(self, rows: Any) -> "Labels":
        """Return the labels of some rows."""
        return Labels(*(None if y is None else y[rows] for y in self))


@dataclass(frozen=True)
class Arcs:
    """Ordered pairs, sorted. An undirected edge is there in both directions.

    The last of the `n` vertices has no arcs, and stands for any that is unseen.
    """

    n: int
    u: np.ndarray
    v: np.ndarray
    strength: np.ndarray  # the pair's rows, or their weights
    labels: Labels

    @classmethod
    def of(cls, n: int, rows: CodedRows, ordered: bool, labels: Labels) -> "Arcs":
        """Merge the rows of each pair of n vertices."""
        at, bits = np.flatnonzero(weights := rows.weights), n.bit_length()
        u, v = rows.u[at], rows.v[at]
        if not ordered:
            back = u != v
            u, v, at = np.r_[u, v[back]], np.r_[v, u[back]], np.r_[at, at[back]]
        keys = u.astype(np.int64) << bits | v
        at = at[sort_keys(keys, 2 * bits)]
        starts, weights = np.flatnonzero(run_starts(keys)), weights[at]
        strength, runs = np.add.reduceat(weights, starts), np.append(starts, len(at))
        shares = weights / strength.repeat(np.diff(runs))
        mean = sp.csr_array((shares, at, runs), (len(starts), len(rows)))
        u, v = (end.astype(np.int32) for end in np.divmod(keys[starts], 1 << bits))
        return cls(n + 1, u, v, strength, labels.mixed(mean))

    def __len__(self) -> int:
        return len(self.u)

    def __getitem__(self, keep: np.ndarray) -> "Arcs":
        at = np.flatnonzero(keep)
        return Arcs(
            self.n, self.u[at], self.v[at], self.strength[at], self.labels.take(at)
        )

    @cached_property
    def _pointers(self) -> np.ndarray:
        vertices = np.arange(self.n + 1, dtype=np.int32)
        return np.searchsorted(self.u, vertices).astype(np.int32)

    @cached_property
    def _keys(self) -> np.ndarray:
        return np.append(self.u.astype(np.int64) * self.n + self.v, self.n**2)

    def matrix(self, values: Any = None) -> sp.csr_array:
        """Return the matrix with a value, by default 1, at each arc."""
        values = np.ones(len(self), np.float32) if values is None else values
        return sp.csr_array((values, self.v, self._pointers), (self.n, self.n))

    def find(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Return the number, from 1, of each pair's arc, or 0 if it has none."""
        keys = u.astype(np.int64) % self.n * self.n + v % self.n
        places = np.searchsorted(self._keys, keys)
        return (places + 1) * (self._keys[places] == keys)


class Tiles:
    """A matrix's entries by bands of columns, for products with several vectors.

    The vectors' rows for one band stay in the cache. At half a million vertices that
    is three times as fast as going row by row.
    """

    def __init__(self, matrix: sp.csr_array) -> None:
        self.shape = matrix.shape
        self.order = np.argsort(
            (matrix.indices >> _BAND).astype(np.uint16), kind="stable"
        )
        rows = np.arange(self.shape[0], dtype=np.int32).repeat(np.diff(matrix.indptr))
        self.places = rows.take(self.order), matrix.indices.take(self.order)

    def holding(self, values: Any = None) -> sp.coo_array:
        """Return the matrix with values, by default 1, in the order of its rows."""
        data = np.ones(len(self.order), "f") if values is None else values[self.order]
        return sp.coo_array((data, self.places), self.shape)


def dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the inner product of each row of one array with that of another."""
    return np.einsum("ij,ij->i", first, second)


def owners(matrix: sp.csr_array) -> np.ndarray:
    """Return the row of each entry."""
    return np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))


def refilled(matrix: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    """Return a matrix with the same entries and other values."""
    return sp.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def kept(matrix: sp.csr_array, keep: np.ndarray) -> sp.csr_array:
    """Return a matrix with some of the entries."""
    at = np.flatnonzero(keep)
    pointers = np.searchsorted(at, matrix.indptr).astype(matrix.indices.dtype)
    parts = matrix.data.take(at), matrix.indices.take(at), pointers
    return sp.csr_array(parts, matrix.shape)


def thinned(matrix: sp.csr_array, most: int) -> tuple[sp.csr_array, np.ndarray]:
    """Keep about `most` entries of each row, and return the share that each row kept.

    Every row draws by the same hash of the columns, so a column that two rows have
    stays in both with the smaller of their two shares.
    """
    counts = np.diff(matrix.indptr)
    share = most / np.maximum(counts, most)
    if counts.max() <= most:
        return matrix, share
    draws = uniform(np.arange(matrix.shape[1])).astype(np.float32)
    limits = share.astype(np.float32).repeat(counts)
    return kept(matrix, draws[matrix.indices] <= limits), share
