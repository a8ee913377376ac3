"""What the graph alone says about a pair of vertices."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from skline._core.eigen import rough_eigenpairs
from skline._core.encoding.arcs import Arcs, Columns, Tiles, owners, refilled, thinned

_NEIGHBOURS = 64  # that a vertex keeps at least
_RANKS = 8, 128  # the least and the most eigenvectors
_STEPS = 4, 30  # and steps of their iteration; sparse graphs gain up to the most
_COST = 8  # neighbours that cost as much as an eigenvector, or as a step
_POWERS = 1, 2, 4, 8, 16, 64  # the lengths of the diffusions


class Plan(NamedTuple):
    """What the folds of one graph share: its kind, and the work that a vertex gets."""

    kind: str  # "undirected", "directed" or "bipartite"
    rank: int
    steps: int
    neighbours: int
    seed: int

    @classmethod
    def of(cls, arcs: Arcs, kind: str, work: int, seed: int) -> "Plan":
        """Share some work among the arcs, so that those of a small graph get more."""
        each = work // len(arcs)
        rank, steps = (int(np.clip(each // _COST, *span)) for span in (_RANKS, _STEPS))
        return cls(kind, min(rank, arcs.n), steps, max(each, _NEIGHBOURS), seed)


class Triangles(NamedTuple):
    """The neighbours that the two ends of each row have in common."""

    rows: np.ndarray
    legs: tuple[np.ndarray, np.ndarray]  # the entries that join each to the two ends
    weights: np.ndarray  # of each row, to make up for the neighbours that hubs gave up

    def total(self, values: np.ndarray | None = None) -> np.ndarray:
        """Sum a value, by default 1, over each row's triangles."""
        return np.bincount(self.rows, values, len(self.weights)) * self.weights


class Structure:
    """Degrees, common neighbours, and diffusions in the leading eigenvectors."""

    def __init__(self, arcs: Arcs, plan: Plan, rng: np.random.Generator) -> None:
        self.arcs, self.kind = arcs, plan.kind
        # An entry holds its arc's number, from 1, and its reverse's in the upper half.
        both = arcs.matrix(np.arange(1, len(arcs) + 1, dtype=np.int64))
        self.degrees = {
            "degree": np.diff(both.indptr),
            "strength": arcs.matrix(arcs.strength) @ np.ones(arcs.n),
        }
        if self.kind != "undirected":
            self.degrees["in_degree"] = np.bincount(arcs.v, minlength=arcs.n)
            self.degrees["in_strength"] = np.bincount(arcs.v, arcs.strength, arcs.n)
            both = both + refilled(both, both.data << 32).T
        self.size = np.diff(both.indptr)
        self.scale = scale = ((self.size + 1) ** -0.5).astype(np.float32)
        walk = Tiles(both).holding(scale.repeat(self.size) * scale[both.indices])
        self.values, self.vectors = rough_eigenpairs(
            walk.dot, arcs.n, plan.rank, plan.steps, rng
        )
        self.neighbours, self.share = thinned(both, plan.neighbours)
        self._entries = refilled(
            self.neighbours, np.arange(1, self.neighbours.nnz + 1, dtype=np.int32)
        )

    def orient(self, u: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give unseen ends their code, and put an undirected edge's busier end last."""
        u, v = u % self.arcs.n, v % self.arcs.n
        if self.kind != "undirected":
            return u, v
        swap = (self.size[u] > self.size[v]) | (
            (self.size[u] == self.size[v]) & (u > v)
        )
        return np.where(swap, v, u), np.where(swap, u, v)

    def reverse(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Return the number, from 1, of the arc from v to u, or 0 if there is none."""
        return self.arcs.find(v, u) * (u != v)

    def triangles(self, u: np.ndarray, v: np.ndarray) -> Triangles | None:
        """Find the common neighbours, at a cost that no hub can raise."""
        if self.kind == "bipartite":
            return None
        first, second = self._entries[u], self._entries[v]
        first = first.multiply(_pattern(second))
        second, rows = second.multiply(_pattern(first)), owners(first)
        third = (first.indices != u[rows]) & (first.indices != v[rows]) & (u != v)[rows]
        legs = first.data[third] - 1, second.data[third] - 1
        return Triangles(
            rows[third], legs, 1 / np.minimum(self.share[u], self.share[v])
        )

    def describe(
        self, u: np.ndarray, v: np.ndarray, triangles: Triangles | None
    ) -> Columns:
        """Return the columns, in whose names {u} and {v} stand for the two ends."""
        found = {}
        for name, degrees in self.degrees.items():
            for end, at in (("{u}", u), ("{v}", v)):
                if self.kind != "bipartite" or (end == "{v}") == name.startswith("in_"):
                    found[f"{end}_{name}"] = np.log1p(degrees[at])
        if self.kind == "directed":
            found["reverse_exists"] = self.reverse(u, v) > 0
        if triangles is not None:
            middle, common = self._entries.indices[triangles.legs[0]], triangles.total()
            found["common_neighbours"] = np.log1p(common)
            found["common_share"] = common * self.scale[u] * self.scale[v]
            found["resource_allocation"] = triangles.total(1 / self.size[middle])
        a, b = self.vectors.take(u, axis=0), self.vectors.take(v, axis=0)
        sizes = np.abs(self.values) ** np.array(_POWERS)[:, None]
        across = (sizes * np.sign(self.values)) @ (a * b).T
        lengths = np.sqrt((sizes @ (a * a).T) * (sizes @ (b * b).T))
        cosines = across / np.where(lengths > 0, lengths, 1)
        for i, power in enumerate(_POWERS):
            found[f"diffusion_{power}"], found[f"closeness_{power}"] = (
                across[i],
                cosines[i],
            )
        return found


def _pattern(matrix: sp.csr_array) -> sp.csr_array:
    return refilled(matrix, np.ones_like(matrix.data))
