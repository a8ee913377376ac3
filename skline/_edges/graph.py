"""Merge the rows of each vertex pair into a sparse matrix, held in slabs of rows.

Rows and columns are *ports*. An undirected vertex has one. A directed vertex i has
two, 2i for its outgoing edges and 2i + 1 for its incoming ones, so the matrix is
symmetric either way.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from skline._edges.hashing import mix
from skline._edges.parts import Parts
from skline._edges.rows import CodedRows, Rows, count_parts

SMALL = 1 << 21  # entries up to which a matrix is cheaper to fetch than to distribute


class Encoder(Protocol):
    """Turns covariates into statistics, in two steps so that less is shuffled."""

    def encode(self, chunk: CodedRows) -> np.ndarray: ...

    def expand(self, encoded: np.ndarray) -> np.ndarray: ...


class Entries(NamedTuple):
    """Unsorted entries: row and column packed in a key, and what they carry."""

    keys: np.ndarray
    weights: np.ndarray | None = None
    values: np.ndarray | None = None


class AdjacencyRows(NamedTuple):
    """Consecutive rows of the matrix."""

    start: int
    matrix: sp.csr_array  # the summed weights
    means: np.ndarray | None = None  # for each entry, its rows' mean statistics

    @property
    def rows(self) -> slice:
        """The ports that this slab owns."""
        return slice(self.start, self.start + self.matrix.shape[0])


def ports(chunk: CodedRows, directed: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the ports at the two ends of each row; an unseen end stays negative."""
    return (2 * chunk.u, 2 * chunk.v + 1) if directed else (chunk.u, chunk.v)


@dataclass(frozen=True)
class Graph:
    """The symmetric adjacency matrix of the ports, in parts of `AdjacencyRows`."""

    slabs: Parts
    n: int  # vertices
    sides: int  # ports for each vertex
    size: int  # entries before merging
    unit: float | None = None  # of the entries, if they are in single precision

    @classmethod
    def of(cls, rows: Rows, directed: bool, encoder: Encoder | None = None) -> "Graph":
        """Merge the rows of each pair, averaging the encoder's statistics."""
        n, sides, size = len(rows.vertices), 1 + directed, 2 * rows.census.n_rows
        count = max(count_parts(size, n), min(len(rows.parts), size // (4 * n)))
        bounds = np.array([0, n])
        if count > 1:
            load = np.cumsum(rows.parts.reduce(_count_ends, n))
            cuts = np.searchsorted(load, np.arange(1, count) * float(size) / count) + 1
            bounds = np.unique([0, *np.minimum(cuts, n), n])
        plan = sides * bounds, directed, encoder
        slabs = rows.parts.shuffle(_split, _join, len(bounds) - 1, *plan)
        return cls(slabs.local() if size <= SMALL else slabs, n, sides, size)

    def _with_slabs(self, function: Callable, *args: object) -> "Graph":
        graph = copy.copy(self)  # which keeps what has been computed
        object.__setattr__(graph, "slabs", self.slabs.map(function, *args))
        return graph

    def without_means(self) -> "Graph":
        """Let go of the covariates' statistics."""
        return self._with_slabs(_without_means)

    def single(self) -> "Graph":
        """Return a graph whose products run in single precision, with `unit` set."""
        graph = self._with_slabs(_single, unit := self.degrees.max())
        object.__setattr__(graph, "unit", unit)
        return graph

    def per_port(self, function: Callable, *args: object) -> np.ndarray:
        """Join the slabs' results for their own rows."""
        return np.concatenate(self.slabs.gather(function, *args))

    def product(self, x: np.ndarray) -> np.ndarray:
        """Return the adjacency matrix times an array of shape (ports, b)."""
        if self.unit is None:
            return self.per_port(_product, np.ascontiguousarray(x.T))
        columns = np.ascontiguousarray(x.T, np.float32)
        return np.multiply(self.per_port(_product, columns), self.unit, dtype=float)

    def signless(self, x: np.ndarray) -> np.ndarray:
        """Return (A + D)x, which is BBᵀx for the incidence matrix B."""
        result = self.product(x)
        result += self.degrees[:, None] * x
        return result

    @cached_property
    def degrees(self) -> np.ndarray:
        """The total weight at each port."""
        return self.per_port(_degrees)

    def matrix(self) -> sp.csr_array:
        """Return the whole matrix."""
        return sp.vstack([slab.matrix for slab in self.slabs.local().items], "csr")

    @cached_property
    def neighbours(self) -> np.ndarray:
        """The number of entries at each port."""
        return self.per_port(_neighbours)

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """A hash of each vertex's neighbours' degrees, which no naming alters."""
        marks = (mix(self.neighbours) >> np.uint64(32)).astype(np.uint32)
        sums = self.per_port(_sum_neighbours, marks).reshape(self.n, self.sides)
        return mix(sums[:, 0] + 3 * sums[:, -1].astype(np.uint64))

    def components(self) -> np.ndarray:
        """Label the connected components of the ports.

        Two links from each port connect nearly all of a large component, so only the
        few ports outside it need all of theirs (Sutton, Ben-Nun and Barak's Afforest).
        """
        size = self.n * self.sides
        labels = np.arange(size, dtype=np.int32)
        for first in (True, False):
            giant = -1 if first else np.bincount(labels).argmax()
            links = self.slabs.reduce(_links, labels, giant, combine=_link_forests)
            labels = _label(links, size)[labels]
        return labels


def scatter(entries: Entries, owners: np.ndarray, count: int) -> list[Entries]:
    """Cut entries into `count` pieces, by the number of each one's owner."""
    if count == 1:
        return [entries]
    order = np.argsort(owners, kind="stable")
    cuts = np.searchsorted(owners.take(order), np.arange(1, count, dtype=owners.dtype))
    return [
        Entries(*(None if a is None else a.take(rows, axis=0) for a in entries))  # type: ignore[arg-type]
        for rows in np.split(order, cuts)
    ]


def concatenate(pieces: list[Entries]) -> Entries:
    """Join pieces end to end, and empty the list to free them."""
    fields = list(zip(*pieces, strict=True))
    pieces.clear()
    return Entries(*(None if f[0] is None else np.concatenate(f) for f in fields))  # type: ignore[arg-type]


def sort_keys(keys: np.ndarray, bits: int) -> np.ndarray:
    """Sort keys of so many bits in place, and return the order that does it."""
    spare = max(1, len(keys) - 1).bit_length()
    if bits + spare > 63:
        order = np.argsort(keys)
        keys[:] = keys.take(order)
        return order
    keys <<= spare  # sorting with the position attached is far faster than argsort
    keys |= np.arange(len(keys))
    keys.sort()
    order = keys & ((1 << spare) - 1)
    keys >>= spare
    return order


def run_starts(keys: np.ndarray) -> np.ndarray:
    """Flag each sorted key that differs from the one before."""
    fresh = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=fresh[1:])
    return fresh


def _count_ends(chunk: CodedRows, n: int) -> np.ndarray:
    return np.bincount(chunk.u, minlength=n) + np.bincount(chunk.v, minlength=n)


def _split(
    chunk: CodedRows, bounds: np.ndarray, directed: bool, encoder: Encoder | None
) -> list[Entries]:
    count, bits = len(bounds) - 1, int(bounds[-1]).bit_length()
    owner = np.arange(count, dtype=np.min_scalar_type(count)).repeat(np.diff(bounds))
    pieces = []
    for batch in chunk.nonzero().batches(count):
        values = None if encoder is None else encoder.encode(batch)
        u, v = ports(batch, directed)
        for row, column in ((u, v), (v, u)):
            entries = Entries(row.astype(np.int64) << bits | column, batch.w, values)
            pieces.append(scatter(entries, owner.take(row), count))
    return [concatenate([cut[i] for cut in pieces]) for i in range(count)]


def _join(
    pieces: list[Entries],
    i: int,
    bounds: np.ndarray,
    directed: bool,
    encoder: Encoder | None,
) -> AdjacencyRows:
    start, height = int(bounds[i]), int(bounds[i + 1] - bounds[i])
    bits = int(bounds[-1]).bit_length()
    keys, weights, values = concatenate(pieces)
    keys -= start << bits
    if weights is None and values is None:
        keys.sort()
    else:
        order = sort_keys(keys, bits + height.bit_length())
    weights = np.ones(len(keys)) if weights is None else weights.take(order)
    means = None
    if encoder is not None and values is not None:
        means = encoder.expand(values.take(order, axis=0))
    fresh = run_starts(keys)
    if not fresh.all():
        runs = np.append(np.flatnonzero(fresh), len(keys)).astype(np.int32)
        totals = np.add.reduceat(weights, runs[:-1])
        if means is not None:
            shares = (weights / totals.repeat(np.diff(runs))).astype(np.float32)
            places = np.arange(len(keys), dtype=np.int32)
            means = (
                sp.csr_array((shares, places, runs), (len(totals), len(keys))) @ means
            )
        keys, weights = keys.take(runs[:-1]), totals
    pointers = np.searchsorted(
        keys, np.arange(height + 1, dtype=np.int64) << bits
    ).astype(np.int32)
    keys &= (1 << bits) - 1
    shape = height, int(bounds[-1])
    return AdjacencyRows(
        start, sp.csr_array((weights, keys.astype(np.int32), pointers), shape), means
    )


def _product(slab: AdjacencyRows, columns: np.ndarray) -> np.ndarray:
    # One vector at a time stays in cache, and beats SciPy's kernel for several.
    return np.stack([slab.matrix @ column for column in columns], axis=1)


def row_sums(matrix: sp.csr_array, values: np.ndarray) -> np.ndarray:
    """Sum one value for each entry along the rows."""
    sums = np.zeros(matrix.shape[0], values.dtype)
    filled = np.flatnonzero(np.diff(matrix.indptr))
    sums[filled] = np.add.reduceat(values, matrix.indptr[filled], dtype=values.dtype)
    return sums


def _without_means(slab: AdjacencyRows) -> AdjacencyRows:
    return slab._replace(means=None)


def _single(slab: AdjacencyRows, unit: float) -> AdjacencyRows:
    matrix = slab.matrix
    data = (matrix.data / unit).astype(np.float32)
    return AdjacencyRows(
        slab.start, sp.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)
    )


def _degrees(slab: AdjacencyRows) -> np.ndarray:
    return row_sums(slab.matrix, slab.matrix.data)


def _neighbours(slab: AdjacencyRows) -> np.ndarray:
    return np.diff(slab.matrix.indptr)


def _sum_neighbours(slab: AdjacencyRows, marks: np.ndarray) -> np.ndarray:
    return row_sums(slab.matrix, marks.take(slab.matrix.indices))


def _links(slab: AdjacencyRows, labels: np.ndarray, giant: int) -> np.ndarray:
    own = labels[slab.rows]
    pointers = slab.matrix.indptr
    rows = np.flatnonzero((np.diff(pointers) > 0) & (own != giant))
    if giant < 0:
        places = np.concatenate([pointers[rows], pointers[rows + 1] - 1])
        tails, heads = np.tile(own[rows], 2), slab.matrix.indices[places]
    else:
        part = slab.matrix[rows]
        tails, heads = own[rows].repeat(np.diff(part.indptr)), part.indices
    return _link_forests(np.stack([tails, labels[heads]]), np.empty((2, 0), np.int32))


def _link_forests(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Join two lists of links, and keep the result no longer than a few forests."""
    links = np.hstack([first, second])
    size = int(links.max(initial=0)) + 1
    if links.shape[1] <= 4 * size:
        return links
    labels = _label(links, size)
    roots = np.empty(size, np.int32)
    roots[labels] = np.arange(size)
    return np.stack([np.arange(size, dtype=np.int32), roots[labels]])


def _label(links: np.ndarray, size: int) -> np.ndarray:
    matrix = sp.csr_array((np.ones(links.shape[1]), tuple(links)), shape=(size, size))
    return connected_components(matrix, directed=False)[1]
