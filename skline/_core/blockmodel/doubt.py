"""Measure the doubt about each vertex's block, by Gibbs sampling.

Mean-field memberships take the parameters as known and the optimum as the only one, so
they are sure of blocks that the noise has made. Here labels and parameters are drawn in
turn, in a short chain from the fit and from each refit.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment

from skline._core.blockmodel.partition import Partition
from skline._core.blockmodel.sweeps import Field

_BUDGET = 1e8  # the statistics that all the chains may read
_SHORTEST, _LONGEST = 2, 12  # the sweeps of one chain
_OWN = 4  # chains from the fit itself
_NEGLIGIBLE = 1e-4  # of a vertex's largest chance; a smaller one is rounded to 0


def sample_memberships(
    fit: Partition,
    starts: list[np.ndarray],
    real: bool,
    rng: np.random.Generator,
    tick: Callable,
) -> np.ndarray:
    """Return every vertex's chance of each of the fit's blocks, as k × n.

    The priors and the blocks' sizes stay those of the fit, or one block would swallow
    the rest. If the blocks are not `real`, nor are their sizes, which count as equal.
    """
    sizes = fit.sums.sizes if real else np.ones(fit.k)
    layers, starts = fit.layers, [fit.labels] * _OWN + starts
    cost = layers.cost(fit.k) * len(starts)
    sweeps = int(np.clip(_BUDGET // cost, _SHORTEST, _LONGEST))
    total, everyone = np.zeros_like(fit.members), np.ones(len(layers.core), bool)
    reference = fit.members * layers.degrees.sum(axis=1, dtype=np.float32)
    for labels in starts:
        members = _mark(labels, max(fit.k, labels.max() + 1))
        members = members[_match(reference, members)]
        members *= fit.side[:, None] == layers.side
        members = np.where(members.any(axis=0), members, _mark(fit.labels, fit.k))
        state = fit.moved(members * layers.core)
        for sweep in range(sweeps):
            tick()
            chances = Field.under(state, fit.likelihood, sizes, rng).respond(
                state, everyone
            )
            if sweep >= sweeps // 2:
                total += chances[_match(reference, chances)]
            sums = chances.cumsum(axis=0)
            drawn = _mark((sums < layers.draw(rng) * sums[-1]).sum(axis=0), fit.k)
            # Neighbours that always moved at once could swap for ever.
            moving = layers.core & (layers.draw(rng) < 1 / 2)
            state = state.moved(np.where(moving, drawn, state.members))
    total *= total > _NEGLIGIBLE * total.max(axis=0)
    return total / total.sum(axis=0)


def _mark(labels: np.ndarray, k: int) -> np.ndarray:
    return (labels == np.arange(k)[:, None]).astype(np.float32)


def _match(reference: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Order some blocks so that each overlaps most with the reference's."""
    return linear_sum_assignment(reference @ members.T, maximize=True)[1]
