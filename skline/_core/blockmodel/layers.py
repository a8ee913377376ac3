"""The graph as layers of statistics on one sparsity pattern, and their products."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from skline._core.terms.features import Features
from skline._edges.graph import AdjacencyRows, Graph, row_sums
from skline._edges.hashing import mix, uniform
from skline._edges.parts import Parts

FOLDS = 5  # a refit leaves out one of so many parts of the pairs
_HEAVIEST = 4.0  # the most that repeats add to a pair, in typical pairs
_BALANCING = 4  # passes that find each vertex's typical weight of a pair
# Rough nanoseconds for each entry, as a constant and a slope in the layers.
_DENSE_COST, _SPARSE_COST = (1.5, 0.6), (22, 0.5)


class LayerRows(NamedTuple):
    """The pairs at consecutive vertices, with a row of `values` for each."""

    vertices: slice
    matrix: sp.csr_array  # layer 0
    values: np.ndarray  # entries × layers
    kept: np.ndarray | None = None  # flags the entries that count, if not all do

    def masked(self, x: np.ndarray) -> np.ndarray:
        """Clear, in place, the entries of `x` that are left out."""
        if self.kept is not None:
            x *= self.kept
        return x

    def entry_rows(self) -> np.ndarray:
        """Return the row of each entry, counted from the first one here."""
        return _each_entry(self.matrix, np.arange(self.matrix.shape[0], dtype=np.int32))


@dataclass(frozen=True)
class Layers:
    """What the block model sees of a graph. Loops count as nothing.

    A pair whose rows weigh t times what is typical of its two ends counts as
    (h + 1)t / (h + t): in proportion when t is near 1, and never over h + 1. A vertex
    with more than √(2m) neighbours cannot have all the edges that a Poisson rate would
    expect of it, so its pairs count for less, in proportion.
    """

    graph: Graph
    features: Features
    parts: Parts  # of `LayerRows`
    side: np.ndarray  # of each vertex: 1 for the targets of a bipartite graph, else 0
    core: np.ndarray  # flags the vertices that a partition holds
    unit: np.ndarray  # for each port, the weight of rows for which 1 stands

    @classmethod
    def of(cls, graph: Graph, features: Features, side: np.ndarray) -> "Layers":
        """Weigh the pairs. The core is the vertices with two neighbours or more."""
        ends = graph.per_port(_outermost, graph.sides).reshape(graph.n, -1)
        core = ends.max(axis=1) > np.where(ends < 0, graph.n, ends).min(axis=1)
        levels = _typical_logarithms(graph)
        count = graph.neighbours
        hubs = np.minimum(np.sqrt(count.sum() / graph.sides) / count.clip(1), 1)
        parts = graph.slabs.map(_weigh, levels, hubs.astype(np.float32), graph.sides)
        unit = 1 / hubs if levels is None else np.exp(levels - levels.mean()) / hubs
        return cls(graph, features, parts, side, core, unit)

    def whole(self) -> "Layers":
        """Return the same layers, with every vertex in the core."""
        return replace(self, core=np.ones(self.graph.n, bool))

    def without(self, refit: int) -> "Layers":
        """Leave out a refit's pairs. The statistics are shared, not copied."""
        layers = replace(self, parts=self.parts.map(_without, self.keys, refit))
        vars(layers)["keys"] = self.keys
        return layers

    @cached_property
    def degrees(self) -> np.ndarray:
        """The weight of edges inside the core, as vertices × ports."""
        inside = self.core.repeat(self.graph.sides)
        return (self.times(inside) * inside).reshape(self.graph.n, -1)

    @cached_property
    def propensities(self) -> np.ndarray:
        """Each vertex's weight as a source and as a target, as 2 × vertices.

        A pair's exposure is the first end's as a source, times the second's as a
        target, over the total of either. An undirected pair has both orders.
        """
        if self.graph.sides == 2:
            return np.ascontiguousarray(self.degrees.T)
        share = self.side if self.side.any() else [0.5]
        return np.array([np.subtract(1, share), share]) * self.degrees.T

    @cached_property
    def dispersion(self) -> float:
        """A pair's variance over its mean, by Pearson's statistic with no blocks."""
        (out, into), directed = self.propensities, self.graph.sides == 2
        if not (m := out.sum()):
            return 1.0
        inside = self.core.repeat(self.graph.sides)
        squares = inside @ self.times(inside, 2) / 2
        ports = np.column_stack([0 * into, into]).ravel() if directed else into
        crossed = out @ self.times(ports)[:: self.graph.sides] / m
        expected = (out @ out) * (into @ into) - (out * into) @ (out * into)
        expected *= (1 + (not directed and not self.side.any())) / m**2
        scatter = squares - 2 * crossed + expected
        return float(np.clip(scatter, squares / self.graph.size, squares) / m)

    @cached_property
    def keys(self) -> np.ndarray:
        """A hash for each vertex, set by the graph and not by names where possible."""
        marks = self.graph.fingerprints.copy()
        order = np.argsort(marks)
        twins = marks[order[1:]] == marks[order[:-1]]
        alike = np.sort(order[np.append(twins, False) | np.append(False, twins)])
        alike = alike[np.argsort(marks[alike], kind="stable")]
        marks[alike] += np.arange(len(alike), dtype=np.uint64)
        return mix(marks)

    def cost(self, k: int, extra: int = 0) -> int:
        """Return the statistics in a sweep of k blocks, with so many more vertices."""
        sums = (self.graph.n + extra) * self.graph.sides * k
        return (self.graph.size + sums) * self.features.n_layers

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """Draw a uniform number for each vertex, which follows it if it is renamed."""
        return uniform(self.keys, int(rng.integers(np.iinfo("i").max))).astype("f")

    def times(self, x: np.ndarray, power: int = 1) -> np.ndarray:
        """Return layer 0, or its square, times a number for each port."""
        return np.concatenate(
            self.parts.gather(_times, x.astype("f"), power), dtype="d"
        )


class Change:
    """A k × n change of memberships, held in the form that is cheaper to apply."""

    def __init__(self, change: np.ndarray, layers: Layers) -> None:
        graph, width = layers.graph, (1, layers.features.n_layers - 1)
        self.k, self.sides = len(change), graph.sides
        filled = np.count_nonzero(change, axis=0)
        work = filled.repeat(graph.sides) @ graph.neighbours / graph.neighbours.sum()
        dense = (self.k - 2) * np.dot(_DENSE_COST, np.minimum(width, 16))
        self.sparse = work * np.dot(_SPARSE_COST, width) < dense + 4 * (width[1] > 0)
        if self.sparse:
            self.moved = (filled > 0).repeat(graph.sides)
            part = change.T[np.flatnonzero(filled)]
            places = part.nonzero()
            pointers = np.append(0, filled.cumsum()).astype(np.int32)
            self.rows = sp.csr_array(
                (part[places], places[1].astype(np.int32), pointers), change.T.shape
            )
        else:
            self.columns = change.repeat(2, axis=1) if graph.sides == 2 else change

    def apply(self, part: LayerRows) -> np.ndarray:
        """Return the layers times the change, of shape (ports, k, layers)."""
        matrix, (entries, width) = part.matrix, part.values.shape
        height = matrix.shape[0]
        if self.sparse:
            moved = part.masked(self.moved.take(matrix.indices))
            chosen = np.flatnonzero(moved).astype(np.int32)
            found = self.rows[matrix.indices.take(chosen) >> (self.sides - 1)]
            chosen = chosen.repeat(np.diff(found.indptr))
            cells = part.entry_rows().take(chosen) * self.k + found.indices
            picker = sp.coo_array(
                (found.data, (cells, chosen)), (height * self.k, entries)
            )
            values = part.values[:, 0] if width == 1 else part.values
            return np.reshape(picker @ values, (height, self.k, width))
        result = np.empty((height, self.k, width), np.float32)
        if width > 1:
            places = np.arange(entries, dtype=np.int32)
            picker = sp.csr_array(
                (matrix.data, places, matrix.indptr), (height, entries)
            )
        for block, column in enumerate(self.columns):
            if width == 1:
                result[:, block, 0] = matrix @ column
            else:
                picker.data = part.masked(column.take(matrix.indices))
                result[:, block] = picker @ part.values
        return result


def _each_entry(matrix: sp.csr_array, of_rows: np.ndarray) -> np.ndarray:
    return of_rows.repeat(np.diff(matrix.indptr))


def _typical_logarithms(graph: Graph) -> np.ndarray | None:
    """Fit log(weight) ≈ aᵢ + aⱼ over the pairs, unless all weigh the same."""
    if np.ptp(np.concatenate(graph.slabs.gather(_extremes))) == 0:
        return None
    sums, count = graph.per_port(_logarithms), graph.neighbours
    levels = np.full(len(sums), sums.sum() / count.sum() / 2)
    for _ in range(_BALANCING):
        others = graph.per_port(_over_neighbours, levels)
        levels += (sums - others - count * levels) / (2 * count + 1)
    return levels


def _extremes(part: AdjacencyRows) -> list:
    data = part.matrix.data
    return [data.min(), data.max()] if data.size else []


def _logarithms(part: AdjacencyRows) -> np.ndarray:
    return row_sums(part.matrix, np.log(part.matrix.data))


def _over_neighbours(part: AdjacencyRows, x: np.ndarray) -> np.ndarray:
    return row_sums(part.matrix, x.take(part.matrix.indices))


def _weigh(
    part: AdjacencyRows, levels: np.ndarray | None, hubs: np.ndarray, sides: int
) -> LayerRows:
    matrix, rows = part.matrix, part.rows

    def of_ends(x: np.ndarray) -> np.ndarray:
        return _each_entry(matrix, x[rows]) * x.take(matrix.indices)

    weights = np.ones(matrix.nnz, np.float32) if hubs.min() == 1 else of_ends(hubs)
    if levels is not None:
        t = matrix.data / of_ends(np.exp(levels))
        weights *= (_HEAVIEST + 1) * t / (_HEAVIEST + t)
    own = np.arange(rows.start, rows.stop, dtype=np.int32) ^ (sides - 1)
    weights[_each_entry(matrix, own) == matrix.indices] = 0
    values = weights[:, None]
    if part.means is not None:
        values = part.means if (weights == 1).all() else part.means * values
    layer = sp.csr_array((weights, matrix.indices, matrix.indptr), matrix.shape)
    return LayerRows(slice(rows.start // sides, rows.stop // sides), layer, values)


def hash_pairs(part: LayerRows, keys: np.ndarray) -> np.ndarray:
    """Hash each entry's two vertices, in either order, from a key for each vertex."""
    matrix = part.matrix
    odd = (keys.astype(np.uint32) | 1).repeat(matrix.shape[1] // len(keys))
    own = odd.reshape(len(keys), -1)[part.vertices].ravel()
    return _each_entry(matrix, own) * odd.take(matrix.indices)


def held_out(hashes: np.ndarray, refit: int) -> np.ndarray:
    """Flag the pairs that a refit leaves out. Each run of `FOLDS` refits covers all."""
    run, fold = divmod(refit, FOLDS)
    factor = mix(np.array([run])).astype(np.uint32) | 1
    width = 2**32 // FOLDS + 1
    return hashes * factor - np.uint32(fold * width) < width


def _without(part: LayerRows, keys: np.ndarray, refit: int) -> LayerRows:
    matrix, kept = part.matrix, ~held_out(hash_pairs(part, keys), refit)
    data = matrix.data * kept
    layer = sp.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)
    return part._replace(matrix=layer, kept=kept)


def _times(part: LayerRows, x: np.ndarray, power: int) -> np.ndarray:
    matrix = part.matrix
    data = matrix.data if power == 1 else matrix.data**power
    return sp.csr_array((data, matrix.indices, matrix.indptr), matrix.shape) @ x


def _outermost(part: AdjacencyRows, sides: int) -> np.ndarray:
    """Return each port's first and last neighbour but itself, or -1 if it has none."""
    pointers, columns = part.matrix.indptr, part.matrix.indices
    ends = np.full((len(pointers) - 1, 2), -1, np.int32)
    filled = np.flatnonzero(np.diff(pointers))
    own = (filled + part.start) // sides
    first, last = pointers[filled], pointers[filled + 1] - 1
    first = first + (columns[first] // sides == own)
    last = last - (columns[last] // sides == own)
    some = first <= last
    ends[filled[some]] = columns[np.column_stack([first, last])[some]] // sides
    return ends
