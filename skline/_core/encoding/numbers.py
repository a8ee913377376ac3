"""What a number on the neighbouring edges says about an edge's own."""

from typing import Any

import numpy as np

from skline._core.eigen import rough_eigenpairs
from skline._core.encoding.arcs import Columns, Tiles, dots
from skline._core.encoding.structure import Plan, Structure, Triangles

_SHRINK = 5.0  # edges at the mean that each vertex is taken to have
_SWEEPS = 6  # in which the two ends' effects are fitted in turn
_RANK = 8  # of the factors, unless the plan allows fewer eigenvectors than twice that
_STEPS = 2  # of the plan's, that a round of least squares is worth
_RIDGE = 12.0  # on the factors, in units of the label's variance


def _regress(pattern: Any, values: Any, factors: np.ndarray) -> np.ndarray:
    """Fit each row's entries by ridge regression on the factors of their columns."""
    rank = factors.shape[1]
    i, j = np.triu_indices(rank)
    gram = np.empty((len(factors), rank, rank), np.float32)
    gram[:, i, j] = gram[:, j, i] = pattern @ (factors[:, i] * factors[:, j])
    gram += _RIDGE * np.eye(rank, dtype=np.float32)
    return np.linalg.solve(gram, (values @ factors)[..., None])[..., 0]


class Numbers:
    """Each end's effect on the label, and low-rank accounts of the rest."""

    def __init__(
        self, structure: Structure, plan: Plan, rng: np.random.Generator
    ) -> None:
        self.structure, arcs = structure, structure.arcs
        y, ones = arcs.labels.numbers, np.ones(arcs.n, np.float32)
        self.mean = float(y.mean()) if len(y) else 0.0
        self.unit = float(y.std() or 1) if len(y) else 1.0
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
        tiles = Tiles(pattern)
        pattern, residuals = tiles.holding(), tiles.holding(rest)
        rest = tiles.holding(
            rest * self.scales[0].repeat(counts) * self.scales[1][arcs.v]
        )
        back, vectors = rest.T, structure.vectors * (structure.values**2).astype("f")
        self.towards = rest @ vectors, back @ vectors
        # Alternating least squares, from near the residuals' singular vectors, at about
        # the size of factors that would explain the residuals.
        rank = min(_RANK, max(plan.rank // 2, 1))
        start = rough_eigenpairs(lambda x: back @ (rest @ x), arcs.n, rank, 2, rng)[1]
        self.right = start * self.scales[1][:, None] * (len(y) / rank / 4) ** 0.5
        backward = pattern.T, residuals.T
        for _ in range(plan.steps // _STEPS):
            self.left = _regress(pattern, residuals, self.right)
            self.right = _regress(*backward, self.left)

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
        found["interaction"] = dots(
            self.left.take(u, axis=0), self.right.take(v, axis=0)
        )
        found["expected"] += self.unit * found["interaction"]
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
