"""What the classes of the neighbouring edges say about an edge's own."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skline._core.eigen import rough_eigenpairs
from skline._core.encoding.arcs import Arcs, Columns, dots, owners, thinned

MOST_COLUMNS = 80  # in each set with a column a class; more classes share them
_SHRINK = 1.0  # edges with the overall shares that each vertex is taken to have
_RANK, _STEPS = 24, 4  # of each of a vertex's two profiles
_NEIGHBOURS = 128  # of an end, that are compared with the other end
_SHARPNESS = 10.0  # the fall in log weight from like profiles to unrelated ones
_LISTED = 3  # the likeliest classes that are given by number


class Classes:
    """The classes at each end, overall and towards vertices like the other end."""

    def __init__(self, arcs: Arcs, rng: np.random.Generator) -> None:
        self.labels, m = arcs.labels.classes.astype(np.float32), len(arcs)
        totals = self.labels.sum(axis=0) + _SHRINK
        self.prior = (totals / totals.sum()).astype(np.float32)
        numbered = arcs.matrix(np.arange(1, m + 1, dtype=np.int32))
        sides = numbered, numbered.T.tocsr()
        self.counts = [self._sum(edges, np.ones(m, np.float32)) for edges in sides]
        self.edges = [thinned(edges, _NEIGHBOURS)[0] for edges in sides]
        # Two vertices are alike if they have the same classes, and to the same ends.
        entries, ties = self.labels.tocoo(), []
        for own, other in ((arcs.u, arcs.v), (arcs.v, arcs.u)):
            keys = other[entries.row].astype(np.int64) * len(totals) + entries.col
            places = own[entries.row], pd.factorize(keys)[0]
            ties.append(sp.csr_array((entries.data, places), (arcs.n, len(keys) + 1)))
        views = [
            _profiles(sp.hstack(x, format="csr"), rng) for x in (self.counts, ties)
        ]
        self.profiles = np.hstack(views) / np.float32(np.sqrt(len(views)))
        self.width = len(totals) + _RANK * min(
            _NEIGHBOURS, m // arcs.n + 1
        )  # a row's cells

    def _sum(self, edges: sp.csr_array, weights: np.ndarray) -> sp.csr_array:
        """Sum the labels of the arcs whose numbers are in each row."""
        shape = edges.shape[0], self.labels.shape[0]
        return (
            sp.csr_array((weights, edges.data - 1, edges.indptr), shape) @ self.labels
        )

    def _towards(self, side: int, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Sum the classes at one end, as far as they lead to the like of the other."""
        edges = self.edges[side][own]
        other = other[owners(edges)]
        likeness = dots(
            self.profiles.take(edges.indices, 0), self.profiles.take(other, 0)
        )
        weights = np.exp(_SHARPNESS * (likeness - 1)) * (edges.indices != other)
        return self._sum(edges, weights).toarray()

    def describe(self, u: np.ndarray, v: np.ndarray, past: sp.csr_array) -> Columns:
        """Return the columns, given the classes' shares of each pair's other rows.

        In their names, {c[i]} stands for the classes of column i.
        """
        first, second = (
            counts[end].toarray() + _SHRINK * self.prior
            for counts, end in zip(self.counts, (u, v), strict=True)
        )
        ends = _shares(first * second / self.prior)
        chance = _shares(
            self._towards(0, u, v) + self._towards(1, v, u) + _SHRINK * ends
        )
        pair = past.toarray()
        sets = {
            "chance": chance,
            "chance_if_new": _shares(chance * (pair == 0)),
            "pair_share": pair,
        }
        found, rows = {}, np.arange(len(u))
        for name, shares in sets.items():
            for c in range(min(MOST_COLUMNS, len(self.prior))):
                found[f"{name}[{{c[{c}]}}]"] = shares[:, c::MOST_COLUMNS].sum(axis=1)
        for name, shares in (("class", chance), ("new_class", sets["chance_if_new"])):
            for place in range(1, _LISTED + 1):
                best = shares.argmax(axis=1)
                found[f"{name}_{place}"], found[f"{name}_{place}_chance"] = (
                    best,
                    shares[rows, best],
                )
                shares[rows, best] = 0
        return found


def _profiles(counts: sp.csr_array, rng: np.random.Generator) -> np.ndarray:
    """Return a unit vector for each row, near those of rows with like shares."""
    roots, n = counts.sqrt(), counts.shape[0]
    roots = sp.diags_array((counts.sum(axis=1) + _SHRINK) ** -0.5) @ roots
    values, axes = rough_eigenpairs(
        lambda x: roots @ (roots.T @ x), n, min(_RANK, n), _STEPS, rng
    )
    lengths = np.linalg.norm(axes := axes * np.abs(values), axis=1, keepdims=True)
    return (axes / np.where(lengths > 0, lengths, 1)).astype(np.float32)


def _shares(x: np.ndarray) -> np.ndarray:
    totals = x.sum(axis=1, keepdims=True)
    return x / np.where(totals > 0, totals, 1)
