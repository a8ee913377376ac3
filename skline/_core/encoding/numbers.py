"""What a number on the neighbouring edges says about an edge's own."""

import numpy as np

from skline._core.eigen import rough_eigenpairs
from skline._core.encoding.arcs import Columns, dots
from skline._core.encoding.structure import Structure, Triangles

_SHRINK = 3.0  # edges at the mean that each vertex is taken to have
_SWEEPS = 6  # in which the two ends' effects are fitted in turn
_RANKS = 4, 16  # of the two reconstructions of the residuals
_STEPS = 3  # of their subspace iteration


class Numbers:
    """Each end's effect on the label, and low-rank accounts of the rest."""

    def __init__(self, structure: Structure, rng: np.random.Generator) -> None:
        self.structure, arcs = structure, structure.arcs
        y, ones = arcs.labels.numbers, np.ones(arcs.n, np.float32)
        self.mean, self.unit = (y.mean(), y.std() or 1) if len(y) else (0.0, 1)
        self.labels = np.r_[0, (y - self.mean) / self.unit].astype(np.float32)
        pattern, labels = arcs.matrix(), arcs.matrix(self.labels[1:])
        counts = np.diff(pattern.indptr)
        out, into = pattern @ ones + _SHRINK, pattern.T @ ones + _SHRINK
        sums, a = (labels @ ones, labels.T @ ones), 0 * ones
        for _ in range(_SWEEPS):
            b = (sums[1] - pattern.T @ a) / into
            a = (sums[0] - pattern @ b) / out
        self.effects, self.scales = (a, b), (out**-0.5, into**-0.5)
        rest = self.labels[1:] - a.repeat(counts) - b[arcs.v]
        squares, usual = arcs.matrix(rest**2), _SHRINK * (rest @ rest) / max(len(y), 1)
        self.spreads = (squares @ ones + usual) / out, (squares.T @ ones + usual) / into
        rest = arcs.matrix(
            rest * self.scales[0].repeat(counts) * self.scales[1][arcs.v]
        )
        vectors = structure.vectors * (structure.values**2).astype(np.float32)
        self.towards = rest @ vectors, rest.T @ vectors
        rank = min(_RANKS[-1], vectors.shape[1])
        _, self.right = rough_eigenpairs(
            lambda x: rest.T @ (rest @ x), arcs.n, rank, _STEPS, rng
        )
        self.left = rest @ self.right

    def describe(
        self, u: np.ndarray, v: np.ndarray, triangles: Triangles | None
    ) -> Columns:
        """Return the columns, all but the first in units of the label's deviation."""
        (a, b), structure = self.effects, self.structure
        found = {"expected": self.mean + self.unit * (a[u] + b[v]).astype(float)}
        scale = self.scales[0][u] * self.scales[1][v] * len(a)
        for side, (end, own, other) in enumerate((("{u}", u, v), ("{v}", v, u))):
            found[f"{end}_effect"] = self.effects[side][own]
            found[f"{end}_spread"] = np.sqrt(self.spreads[side][own])
            likeness = structure.vectors.take(other, axis=0)
            found[f"{end}_with_similar"] = scale * dots(
                self.towards[side].take(own, axis=0), likeness
            )
        terms = self.left.take(u, axis=0) * self.right.take(v, axis=0)
        for rank in _RANKS:
            found[f"low_rank_{rank}"] = terms[:, :rank].sum(axis=1)
        if directed := structure.kind == "directed":
            found["{u}_effect_as_target"], found["{v}_effect_as_source"] = b[u], a[v]
            found["reverse_label"] = self.labels[structure.reverse(u, v)]
        if triangles is not None:
            count, sides = triangles.total() + 1, []
            for end, leg in zip(("{u}", "{v}"), triangles.legs, strict=True):
                arcs = structure.neighbours.data[leg]
                out, into = self.labels[arcs & 0xFFFFFFFF], self.labels[arcs >> 32]
                found[f"{end}_to_common"] = triangles.total(out) / count
                if directed:
                    found[f"{end}_from_common"] = triangles.total(into) / count
                sides.append(out + into)
            found["common_agreement"] = triangles.total(sides[0] * sides[1]) / count
        return found
