"""Climb the objective with the number of blocks fixed, by mean-field sweeps."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skline._core.blockmodel.partition import NeighbourSums, Partition
from skline._core.terms.likelihood import Likelihood

_NEGLIGIBLE = 1e-3  # of a vertex's largest membership; a smaller one is rounded to 0
_STILL = 5e-3  # a smaller change in a membership is not worth passing on


class Field(NamedTuple):
    """What makes a vertex's log-odds of each block from its neighbours' sums."""

    weights: np.ndarray  # k × the width of those sums
    prior: np.ndarray  # k × the two sides
    pull: np.ndarray  # k × k, to take a vertex's pair with itself back out

    @classmethod
    def of(cls, partition: Partition) -> "Field":
        """Take the parameters that a partition's own sums give."""
        return cls.under(partition, partition.likelihood, partition.sums.sizes, None)

    @classmethod
    def under(
        cls,
        partition: Partition,
        fitted: Likelihood,
        sizes: np.ndarray,
        rng: np.random.Generator | None,
    ) -> "Field":
        """Do so under given priors and sizes of the blocks, or draw the parameters."""
        sums, k = partition.sums, partition.k
        rate, found = fitted.factors(sums.cells, rng)
        if rng is not None and not sums.directed:  # both orders share one draw
            cells = tuple(np.sort(np.indices((k, k)), axis=0))
            rate, found = rate[cells], found[cells]
        # What all the blocks share cancels, and would only cost precision.
        views = [found, found.swapaxes(0, 1)][: 1 + sums.directed]
        weights = np.stack([view - view.mean(axis=0) for view in views], axis=1)
        # Each unit of a vertex's weight pays for the edges that it is expected to have.
        out, into = partition.layers.propensities @ partition.members.T
        pull = fitted.weights[0] * rate / (out.sum() or 1)
        costs = np.column_stack([pull @ into, out @ pull])
        if not sums.directed:
            costs = np.where(sums.side, *costs.T[::-1])[:, None]
        weights[..., 0] -= costs[..., None]
        prior = np.where(
            sums.side[:, None] == [0, 1], np.log1p(sizes)[:, None], -np.inf
        )
        parts = weights.reshape(k, -1), prior, pull + pull.T
        return cls(*(part.astype(np.float32) for part in parts))

    def respond(self, partition: Partition, free: np.ndarray) -> np.ndarray:
        """Return the best memberships of the `free` vertices, given all the others'."""
        layers = partition.layers
        loops = layers.propensities.prod(axis=0, dtype=np.float32)
        state = partition.members, loops, layers.side, free
        return np.hstack(partition.neighbours.gather(_respond, self, *state))


def refine(
    partition: Partition, most: int, tol: float, tick: Callable
) -> tuple[Partition, int, bool]:
    """Sweep until the objective gains less than `tol` for each vertex.

    Also return the number of sweeps, and whether they came to that within `most`.
    """
    if partition.k == 1:
        return partition, 0, True
    core = partition.layers.core
    for sweep in range(most):
        tick()
        before = partition.value
        partition = partition.moved(Field.of(partition).respond(partition, core))
        if partition.value - before <= tol * np.count_nonzero(core):
            return partition, sweep + 1, True
    return partition, most, False


def _respond(part: NeighbourSums, field: Field, *state: np.ndarray) -> np.ndarray:
    old, loops, side, free = (each[..., part.vertices] for each in state)
    new = field.weights @ part.sums.T
    new += loops * (field.pull @ old)
    new += field.prior[:, side] if side.any() else field.prior[:, :1]
    new -= new.max(axis=0)
    new = np.exp(np.maximum(new, 2 * np.log(_NEGLIGIBLE).item()))
    new *= new > _NEGLIGIBLE  # which keeps most changes sparse
    new /= new.sum(axis=0)
    return np.where((np.abs(new - old).max(axis=0) > _STILL) & free, new, old)
