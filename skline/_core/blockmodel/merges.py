"""Merge blocks with the least loss of the objective, from their sums alone."""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln

from skline._core.blockmodel.objective import BlockSums, entropy_of
from skline._core.blockmodel.partition import Partition
from skline._core.terms.likelihood import EMPTY, Likelihood

Path = list[tuple[np.ndarray, BlockSums]]


def merge_path(partition: Partition) -> Iterator[tuple[np.ndarray, BlockSums]]:
    """Yield each block's group and the groups' sums, down to one group a side."""
    sums, model, members = partition.sums, partition.likelihood, list(partition.members)
    groups = np.arange(sums.k)
    yield groups, sums
    alone = _apart(sums.cells, model)
    gains = np.full((sums.k, sums.k), -np.inf)

    def refresh(r: int, others: np.ndarray) -> None:
        if (others := others[sums.side[others] == sums.side[r]]).size:
            gains[r, others] = gains[others, r] = _gains(sums, alone, model, r, others)

    for r in range(sums.k - 1):
        refresh(r, groups[r + 1 :])
    while gains.max() > -np.inf:
        r, t = divmod(int(gains.argmax()), sums.k)
        if sums.k < partition.k:
            # A merge changes the other gains only a little, so refresh just the best.
            refresh(r, np.array([t]))
            r, t = divmod(int(gains.argmax()), sums.k)
        joined = members[r] + members[t]
        lost = entropy_of(members[r]) + entropy_of(members.pop(t)) - entropy_of(joined)
        members[r] = joined
        sums = _merged(sums, r, t, lost)
        groups = np.where(groups == t, r, groups - (groups > t))
        yield groups, sums
        gains, alone = (np.delete(np.delete(a, t, 0), t, 1) for a in (gains, alone))
        alone[r], alone[:, r] = _apart(
            np.stack([sums.cells[r], sums.cells[:, r]]), model
        )
        refresh(r, np.delete(np.arange(sums.k), r))


def _apart(cells: np.ndarray, model: Likelihood) -> np.ndarray:
    """Return the evidence of each cell's weight, and then that of its covariates."""
    rates = model.judge_rates(cells[..., 0], cells[..., -1], 0)
    return np.stack([rates, model.judge_covariates(cells)], axis=-1)


def _inner(sums: BlockSums, r: int, t: int | np.ndarray) -> list[np.ndarray]:
    """Return the cells that become one when blocks r and t merge."""
    cells = sums.cells
    return [cells[r, r], cells[t, t], cells[r, t]] + [cells[t, r]] * sums.directed


def _gains(
    sums: BlockSums, alone: np.ndarray, model: Likelihood, r: int, others: np.ndarray
) -> np.ndarray:
    """Return the change in log-likelihood from merging r with each of the others.

    `alone` holds the evidence of each cell as it is, taken as one across blocks.
    """
    sizes, cells = sums.sizes, sums.cells
    gain = gammaln(sizes[r] + sizes[others] + 1)
    gain -= gammaln(sizes[r] + 1) + gammaln(sizes[others] + 1)
    inner = _inner(sums, r, others)
    within = model.judge(np.vstack([inner[0], inner[1], sum(inner)]), 1)
    gain += within[1 + len(others) :] - within[1 : 1 + len(others)] - within[0]
    for axis in range(1 + sums.directed):
        view, old = cells.swapaxes(0, axis), alone.swapaxes(0, axis)
        weight, exposure = view[others, :, 0], view[others, :, -1]
        change = model.judge_rates(weight + view[r, :, 0], exposure + view[r, :, -1], 0)
        change -= old[r, :, 0] + old[others, :, 0]
        if model.telling.any():  # a cell that joins an empty one keeps its covariates
            i, j = np.nonzero((weight > EMPTY) & (view[r, :, 0] > EMPTY))
            joined = model.judge_covariates(view[r, j] + view[others[i], j])
            change[i, j] += joined - old[r, j, 1] - old[others[i], j, 1]
        change[:, r] = change[np.arange(len(others)), others] = 0
        gain += change.sum(axis=1) - old[r, others].sum(axis=1)
    return gain


def _merged(sums: BlockSums, r: int, t: int, lost: float) -> BlockSums:
    def pool(table: np.ndarray, *axes: int) -> np.ndarray:
        for axis in axes:
            table = table.swapaxes(0, axis).copy()
            table[r] += table[t]
            table = np.delete(table, t, 0).swapaxes(0, axis)
        return table

    cells = pool(sums.cells, 0, 1)
    cells[r, r] = sum(_inner(sums, r, t))
    return sums._replace(
        cells=cells,
        sizes=pool(sums.sizes, 0),
        entropy=max(sums.entropy - lost, 0),
        doubt=pool(sums.doubt, 1, 2),
        side=np.delete(sums.side, t),
    )
