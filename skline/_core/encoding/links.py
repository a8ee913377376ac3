"""Features, examples and candidates for predicting the edges that are missing."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from skline._core.encoding.arcs import Arcs, kept, owners, refilled, thinned
from skline._core.encoding.neighbourhood import find_folds
from skline._core.encoding.structure import Plan, Structure

WORK = 1 << 26  # more than the encoder's, since a large graph needs only one fold
_WALKED = 256  # the most neighbours of a vertex that a walk may take
_CELLS = 1 << 22  # of the walks of a batch of pairs
_FOLDS, _ROUNDS = 10, 2  # the edges are hidden a tenth at a time, at most twice over
_EXAMPLES = 20_000  # hidden edges, after which no more are hidden
_TRIES = 8  # draws for each non-edge that is wanted, which a dense graph needs
Pairs = tuple[np.ndarray, np.ndarray]


def _largest(matrix: sp.csr_array, count: int) -> sp.csr_array:
    """Keep the `count` largest entries of each row."""
    rows = owners(matrix)
    order = np.lexsort((matrix.indices, -matrix.data, rows))
    keep = np.zeros(matrix.nnz, bool)
    keep[order] = np.arange(matrix.nnz) - matrix.indptr[rows] < count
    return kept(matrix, keep)


def by_side(u: np.ndarray, v: np.ndarray, side: np.ndarray) -> Pairs:
    """Put first the end on side 0, which is every end unless the graph has two."""
    swap = ((u >= 0) & (side[u] == 1)) | ((v >= 0) & (side[v] == 0) & side.any())
    return np.where(swap, v, u), np.where(swap, u, v)


def non_edges(
    arcs: Arcs, side: np.ndarray, count: int, rng: np.random.Generator
) -> Pairs:
    """Draw up to `count` pairs that are not arcs, uniformly, and across any sides."""
    u, v = (
        rng.choice(np.flatnonzero(side == s), _TRIES * count) for s in (0, side.max())
    )
    new = np.flatnonzero((arcs.find(u, v) == 0) & (u != v))[:count]
    return u[new], v[new]


def hide(arcs: Arcs, plan: Plan, rng: np.random.Generator) -> Iterator[tuple]:
    """Yield the arcs to keep and some of the edges that they lack, until enough."""
    total = 0
    once = arcs.u < arcs.v if plan.kind == "undirected" else arcs.u != arcs.v
    for turn in range(_ROUNDS * _FOLDS):
        if not turn % _FOLDS:
            folds = find_folds(arcs, plan._replace(seed=plan.seed + turn), _FOLDS)(
                arcs.u, arcs.v
            )
        hidden = folds == turn % _FOLDS
        at = rng.permutation(np.flatnonzero(hidden & once))[: _EXAMPLES - total]
        if len(at):
            yield ~hidden, arcs.u[at], arcs.v[at]
        if (total := total + len(at)) == _EXAMPLES:
            return


class Links:
    """The encoder's account of the graph, and the short walks between two vertices."""

    def __init__(self, arcs: Arcs, plan: Plan) -> None:
        self.structure = graph = Structure(arcs, plan, np.random.default_rng(plan.seed))
        few, _ = thinned(graph.neighbours, _WALKED)
        self.walk = refilled(few, graph.scale[owners(few)] * graph.scale[few.indices])
        reach = min(int(np.diff(few.indptr).max()) ** 2, arcs.n)
        self.step = _CELLS // (reach + plan.rank) + 1  # pairs in a batch

    def _describe(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        graph = self.structure
        u, v = graph.orient(u, v)
        found = [*graph.describe(u, v, graph.triangles(u, v)).values()]
        one, two = [], []
        for end in (u, v):
            distinct, places = np.unique(end, return_inverse=True)
            one.append(self.walk[end])
            two.append((self.walk[distinct] @ self.walk)[places])
        three = (two[0].multiply(one[1]) + two[1].multiply(one[0])).sum(axis=1)
        four, scale = (
            two[0].multiply(two[1]).sum(axis=1),
            graph.scale[u] * graph.scale[v],
        )
        found += [three, three / scale, four, four / scale, np.log(scale)]
        return np.array(found, float).T

    def describe(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Return a row of features for each pair, with -1 for an unseen end."""
        batches = (slice(i, i + self.step) for i in range(0, len(u), self.step))
        return np.vstack([self._describe(u[at], v[at]) for at in batches])

    def busiest(self, side: np.ndarray) -> list[np.ndarray]:
        """Return, for each side, the vertices that it can join, the busiest first."""
        order = np.argsort(-self.structure.size[:-1], kind="stable")
        return [order[side[order] == s] for s in (side.max(), 0)]

    def candidates(
        self, u: np.ndarray, side: np.ndarray, busiest: list, count: int
    ) -> Pairs:
        """Return missing pairs: up to `count` each by two steps, by three, and to hubs.

        Each is the position of a vertex in `u`, and the vertex at the other end.
        """
        graph = self.structure
        two = self.walk[u] @ self.walk
        # As many more as a vertex has neighbours, since those are no candidates.
        hubs = [busiest[side[i]][: count + graph.size[i] + 1] for i in u]
        ends = np.concatenate(hubs)
        parts = np.ones(len(ends)), ends, np.cumsum([0, *map(len, hubs)])
        found = sp.csr_array(two.shape)
        for reach in (
            two,
            _largest(two, count) @ self.walk,
            sp.csr_array(parts, two.shape),
        ):
            own, other = u[owners(reach)], reach.indices
            new = graph.arcs.find(*by_side(own, other, side)) == 0
            new &= side[own] != side[other] if side.any() else own != other
            found += _largest(
                kept(refilled(reach, reach.data / graph.scale[other]), new), count
            )
        return owners(found), found.indices
