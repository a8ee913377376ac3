"""The tables that describe a fitted block model."""

from typing import TypeGuard

import numpy as np
import pandas as pd

from skline._core.blockmodel.levels import Levels
from skline._core.blockmodel.model import BlockModel
from skline._core.pairs import list_pairs, pair_table
from skline._core.terms.features import Category, Number
from skline._edges.rows import CodedRows, Rows, sum_batches
from skline._input.graphs import free_name
from skline._summary import clock, percent


def describe_levels(levels: Levels, fewest: int) -> pd.DataFrame:
    """Return a row for each number of blocks, from the fewest possible."""
    columns = {
        "criterion": levels.criterion,
        "gain": levels.gain,
        "gain_error": levels.error,
        "agreement": levels.agreement,
        "refits": levels.refits,
    }
    index = pd.RangeIndex(1, len(levels.gain) + 1, name="n_blocks")
    return pd.DataFrame(columns, index).loc[fewest:]


def describe_pairs(rows: Rows, model: BlockModel, directed: bool) -> pd.DataFrame:
    """Return a row for each pair of blocks, with its covariates over all the rows."""
    by_column = {feature.column: feature for feature in model.features.all}
    used = [by_column[column] for column in sorted(by_column)]
    edges, *totals = rows.parts.reduce(
        sum_batches, _totals, model.labels, pair_table(model.k, directed), used
    )
    r, s = list_pairs(model.k, directed).T
    cells = r * model.k + s
    table = {"label": model.kinds[cells], "edges": edges, "rate": model.rates[cells]}
    for feature, sums in zip(used, totals, strict=True):
        name = free_name(feature.name, table)
        if _is_text(feature):
            table[name] = [_commonest(feature.levels, row) for row in sums]
        else:
            restore = clock(rows.roles.form(feature.column))
            table[name] = restore(sums[0] / np.where(sums[1] > 0, sums[1], np.nan))
    index = pd.MultiIndex.from_arrays([r, s], names=["source_block", "target_block"])
    return pd.DataFrame(table, index)


def _is_text(feature: Number | Category) -> TypeGuard[Category]:
    return isinstance(feature, Category) and not feature.numeric


def _commonest(levels: pd.Index, weights: np.ndarray) -> str | None:
    if not weights.any():
        return None
    top = weights[:-1].argmax()
    name, weight = (
        (levels[top], weights[top]) if weights[top] else ("other", weights[-1])
    )
    return f"{name} ({percent(weight / weights.sum())})"


def _totals(
    chunk: CodedRows, labels: np.ndarray, table: np.ndarray, used: list
) -> tuple[np.ndarray, ...]:
    """Count each pair's rows, and sum each number or weigh each level of text."""
    pairs = table.take(
        labels.take(chunk.u) * np.intp(len(table)) + labels.take(chunk.v)
    )
    count, w = table.max() + 1, chunk.weights
    totals = [np.bincount(pairs, minlength=count)]
    for feature in used:
        if text := _is_text(feature):
            x = feature.encode(chunk)
        else:
            x = np.asarray(chunk.x[feature.column], float)
        seen = ~np.isnan(x)
        x, weights = np.where(seen, x, 0), w * seen
        if text:
            width = len(feature.levels) + 1
            sums = np.bincount(pairs * width + x.astype(int), weights, count * width)
            totals.append(sums.reshape(count, width))
        else:
            both = weights * x, weights
            totals.append(np.array([np.bincount(pairs, y, count) for y in both]))
    return tuple(totals)
