"""Merge blocks, or cells, with the least loss of likelihood, from their sums alone."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from skline._core.blockmodel.cells import EMPTY, Model
from skline._core.blockmodel.sweeps import State, Summary, entropy_of


def merge_path(
    state: State, least: int, unwanted: Callable[[Summary], np.ndarray] | None = None
) -> Iterator[tuple[np.ndarray, Summary]]:
    """Yield each block's group and the groups' summary, down to `least` groups.

    The blocks that `unwanted` flags are merged first.
    """
    summary, model, members = state.summary, state.model, list(state.members)
    groups = np.arange(state.k)
    yield groups, summary
    if state.k <= least:
        return
    alone = _apart(summary.cells, model)
    gains = np.full((state.k, state.k), -np.inf)

    def refresh(r: int, others: np.ndarray) -> None:
        gains[r, others] = gains[others, r] = _gains(summary, alone, model, r, others)

    def best() -> list[int]:
        flags = np.zeros(len(gains)) if unwanted is None else unwanted(summary)
        place = (gains + 1e12 * flags[:, None]).argmax()
        return sorted(divmod(int(place), len(gains)))

    for r in range(state.k - 1):
        refresh(r, groups[r + 1 :])
    while len(gains) > least:
        r, t = best()
        if len(gains) < state.k:
            # A merge changes the other gains only a little, so refresh just the best.
            refresh(r, np.array([t]))
            r, t = best()
        joined = members[r] + members[t]
        lost = entropy_of(members[r]) + entropy_of(members.pop(t)) - entropy_of(joined)
        members[r] = joined
        summary = _merged(summary, r, t, lost)
        groups = np.where(groups == t, r, groups - (groups > t))
        yield groups, summary
        gains, alone = (np.delete(np.delete(a, t, 0), t, 1) for a in (gains, alone))
        if len(gains) > least:
            cross = _apart(np.stack([summary.cells[r], summary.cells[:, r]]), model)
            alone[r], alone[:, r] = cross
            refresh(r, np.delete(np.arange(len(gains)), r))


def _apart(cells: np.ndarray, model: Model) -> np.ndarray:
    """Return the evidence of each cell's weight, and then that of its covariates."""
    rates = model.judge_rates(cells[..., 0], cells[..., -1], 0)
    return np.stack([rates, model.judge_covariates(cells)], axis=-1)


def _inner(summary: Summary, r: int, t: int | np.ndarray) -> list[np.ndarray]:
    """Return the cells that become one when blocks r and t merge."""
    cells = summary.cells
    return [cells[r, r], cells[t, t], cells[r, t], cells[t, r]][: 3 + summary.directed]


def _gains(
    summary: Summary, alone: np.ndarray, model: Model, r: int, others: np.ndarray
) -> np.ndarray:
    """Return the change in log-likelihood from merging r with each of the others.

    `alone` holds the evidence of each cell as it is, taken as one across blocks.
    """
    sizes, cells = summary.sizes, summary.cells
    gain = gammaln(sizes[r] + sizes[others] + 1)
    gain -= gammaln(sizes[r] + 1) + gammaln(sizes[others] + 1)
    inner = _inner(summary, r, others)
    within = model.judge(np.vstack([inner[0], inner[1], sum(inner)]), 1)
    gain += within[1 + len(others) :] - within[1 : 1 + len(others)] - within[0]
    for view, old in [(cells, alone), (cells.swapaxes(0, 1), alone.swapaxes(0, 1))][
        : 1 + summary.directed
    ]:
        weight, exposure = view[others, :, 0], view[others, :, -1]
        change = model.judge_rates(weight + view[r, :, 0], exposure + view[r, :, -1], 0)
        change -= old[r, :, 0] + old[others, :, 0]
        if model.informed:  # a cell that joins an empty one keeps its covariates
            i, j = np.nonzero((weight > EMPTY) & (view[r, :, 0] > EMPTY))
            joined = model.judge_covariates(view[r, j] + view[others[i], j])
            change[i, j] += joined - old[r, j, 1] - old[others[i], j, 1]
        change[:, r] = change[np.arange(len(others)), others] = 0
        gain += change.sum(axis=1) - old[r, others].sum(axis=1)
    return gain


def _merged(summary: Summary, r: int, t: int, lost: float) -> Summary:
    cells, sizes = summary.cells.copy(), summary.sizes.copy()
    cells[r] += cells[t]
    cells[:, r] += cells[:, t]
    cells[r, r] = sum(_inner(summary, r, t))
    sizes[r] += sizes[t]
    return Summary(
        np.delete(np.delete(cells, t, 0), t, 1),
        np.delete(sizes, t),
        max(summary.entropy - lost, 0),
        summary.directed,
    )


def merge_cells(cells: np.ndarray, model: Model, count: int) -> np.ndarray:
    """Group a list of cells into `count` kinds, numbered by descending weight.

    The cells of a kind share one distribution of covariates. They share a rate too,
    which decides only where the covariates cannot.
    """
    discount = model.discount._replace(graph=model.discount.graph * 100**model.informed)
    model = replace(model, shape=np.ones(2), rate=np.ones(2), discount=discount)
    # The lightest cells of a large table just join the kind that suits them best.
    order = np.argsort(-cells[:, 0], kind="stable")
    filled = int(np.count_nonzero(cells[:, 0] > EMPTY))
    heavy, light = np.split(order, [max(count, min(filled, 400))])
    sums, groups = cells[heavy], np.arange(len(heavy))
    alone = model.judge(sums, 0)
    gains = np.full((len(sums), len(sums)), -np.inf)

    def refresh(a: int, others: np.ndarray) -> None:
        joined = model.judge(sums[a] + sums[others], 0)
        gains[a, others] = gains[others, a] = joined - alone[a] - alone[others]

    for a in range(len(sums) - 1):
        refresh(a, groups[a + 1 :])
    for _ in range(len(sums) - count):
        a, b = divmod(int(gains.argmax()), len(gains))
        sums[a] += sums[b]
        alone[a] = model.judge(sums[[a]], 0)[0]
        gains[b] = gains[:, b] = -np.inf
        groups[groups == b] = a
        refresh(a, np.setdiff1d(groups, a))
    left = np.unique(groups)
    kinds = np.empty(len(cells), np.int64)
    kinds[heavy] = np.searchsorted(left, groups)
    sums = sums[left]
    kinds[light] = _fits(cells[light], sums, model).argmax(axis=1)
    # Greedy merges cannot be undone, so let each cell move to the kind that suits it.
    for _ in range(10):
        before = kinds.copy()
        for a in heavy:
            if np.count_nonzero(kinds[heavy] == kinds[a]) > 1:
                sums[kinds[a]] -= cells[a]
                kinds[a] = _fits(cells[[a]], sums, model).argmax()
                sums[kinds[a]] += cells[a]
        if (kinds == before).all():
            break
    ranks = np.argsort(-np.bincount(kinds, cells[:, 0]), kind="stable")
    return np.argsort(ranks)[kinds]


def _fits(cells: np.ndarray, sums: np.ndarray, model: Model) -> np.ndarray:
    """Return the gain from adding each cell to each of some sums."""
    step = 2**20 // sums.size + 1
    runs = np.split(cells[:, None], range(step, len(cells), step))
    return np.vstack([model.judge(run + sums, 0) for run in runs]) - model.judge(
        sums, 0
    )
