"""All the features that some arcs give, and their cross-fitting."""

from collections.abc import Callable

import numpy as np

from skline._core.encoding.arcs import Arcs, Columns
from skline._core.encoding.classes import Classes
from skline._core.encoding.numbers import Numbers
from skline._core.encoding.past import Past
from skline._core.encoding.structure import Plan, Structure
from skline._core.folds import pair_keys
from skline._edges.hashing import mix

WORK = 1 << 24  # arcs times neighbours: see `Plan`
_CELLS = 1 << 21  # of the temporary arrays of a batch of rows


def find_folds(arcs: Arcs, plan: Plan, count: int) -> Callable:
    """Return the function that deals pairs into folds, by a hash of their ends.

    A pair's reverse may be in another fold, unless the table lists every one.
    """
    matrix = arcs.matrix()
    ordered = plan.kind == "directed" and bool((matrix != matrix.T).nnz)

    def fold_of(u: np.ndarray, v: np.ndarray) -> np.ndarray:
        hashes = mix(pair_keys(u, v, ordered), plan.seed)
        return (hashes % np.uint64(count)).astype(np.min_scalar_type(count))

    return fold_of


class Neighbourhood:
    """Describes any pair of vertices by the arcs that it was given."""

    def __init__(self, arcs: Arcs, plan: Plan) -> None:
        rng, (numbers, classes) = np.random.default_rng(plan.seed), arcs.labels
        self.structure = Structure(arcs, plan, rng)
        self.numbers = None if numbers is None else Numbers(self.structure, plan, rng)
        self.classes = None if classes is None else Classes(arcs, rng)
        longest = min(plan.neighbours, int(self.structure.size.max()))
        width = 0 if self.classes is None else self.classes.width
        self.step = max(1, _CELLS // (longest + plan.rank + width))

    def describe(self, u: np.ndarray, v: np.ndarray, past: Past) -> Columns:
        """Return the features of a few pairs, with -1 for an unseen end."""
        u, v = self.structure.orient(u, v)
        triangles = self.structure.triangles(u, v)
        found = self.structure.describe(u, v, triangles)
        if self.numbers or self.classes:
            found["pair_rows"] = np.log1p(past.strength)
        if self.numbers:
            found |= self.numbers.describe(u, v, triangles)
            surplus = (past.labels.numbers - found["expected"]) / self.numbers.unit
            found["pair_effect"] = surplus * (past.strength > 0)
        if self.classes:
            found |= self.classes.describe(u, v, past.labels.classes)
        return found

    def names(self) -> list[str]:
        """Return the names of the features."""
        unseen = np.array([-1])
        return [
            *self.describe(unseen, unseen, Past.among(self.structure.arcs, unseen + 1))
        ]

    def fill(
        self,
        out: np.ndarray,
        rows: np.ndarray,
        u: np.ndarray,
        v: np.ndarray,
        past: Past,
    ) -> None:
        """Write the features of some rows into the first columns of an array."""
        for start in range(0, len(rows), self.step):
            at = rows[start : start + self.step]
            found = self.describe(u[at], v[at], past.take(at))
            out[at, : len(found)] = np.array([*found.values()], float).T.copy()
