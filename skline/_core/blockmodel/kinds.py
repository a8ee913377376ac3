"""Group the pairs of blocks into a few kinds of edge."""

from dataclasses import replace

import numpy as np

from skline._core.terms.likelihood import EMPTY, Likelihood
from skline._core.terms.rates import Rates
from skline._edges.rows import BATCH

_TIE_BREAK, _STEADYING = 0.01, 0.2  # factors on the rates' weight
_NEARLY = 0.75  # of the covariates' evidence, that the steadier kinds must keep
_MOST_CELLS = 400  # that are compared pair by pair
_PASSES = 10  # in which cells may change their kind


def merge_cells(cells: np.ndarray, model: Likelihood, count: int) -> np.ndarray:
    """Group a list of cells into `count` kinds, numbered by descending weight.

    The cells of a kind share one distribution of covariates, and a rate. Where many
    groupings suit the covariates nearly as well, the least change in the blocks would
    regroup them, so the rates decide. Otherwise they only break ties.
    """
    if not model.telling.any():
        return _merge(cells, model, count, 1)
    pure, steady = (_merge(cells, model, count, w) for w in (_TIE_BREAK, _STEADYING))
    best, kept = (
        model.judge_covariates((kinds == np.arange(count)[:, None]) @ cells).sum()
        for kinds in (pure, steady)
    )
    return steady if kept >= _NEARLY * best else pure


def _merge(
    cells: np.ndarray, model: Likelihood, count: int, on_rates: float
) -> np.ndarray:
    weights = model.weights.copy()
    weights[0] *= on_rates
    model = replace(model, weights=weights, rates=Rates(np.ones(2), np.ones(2), 0))
    # The lightest cells of a large table just join the kind that suits them best.
    order = np.argsort(-cells[:, 0], kind="stable")
    filled = int(np.count_nonzero(cells[:, 0] > EMPTY))
    heavy, light = np.split(order, [max(count, min(filled, _MOST_CELLS))])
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
    for _ in range(_PASSES):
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


def _fits(cells: np.ndarray, sums: np.ndarray, model: Likelihood) -> np.ndarray:
    """Return the gain from adding each cell to each of some sums."""
    runs = np.array_split(cells[:, None], len(cells) * sums.size // BATCH + 1)
    joined = np.vstack([model.judge(run + sums, 0) for run in runs])
    return joined - model.judge(sums, 0)
