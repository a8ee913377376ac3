"""Decide from a sample how to read each covariate, and which cannot be evidence."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from skline._core.folds import number_pairs
from skline._core.terms.features import Category, Features, Number
from skline._core.terms.regression import find_regressions
from skline._core.terms.scales import Scale
from skline._edges.hashing import mix
from skline._edges.rows import CodedRows, Rows, trim
from skline._input.table import Coded, Column

_MOST_ROWS = 1 << 17  # in the sample
_MOST_CELLS = 1 << 22
_MOST_LEVELS = 48  # the rarer values of a category share one more level
_CODES = 5  # values of a number that may be codes; twice as many if they look so
_MOST_MASSES = 4  # point masses that a number gives up
_PEAK = 4  # times as common as its neighbours, from which a value is a point mass
_PROBED = 4096  # vertex pairs that show whether a column belongs to one end
_ODDS = 50  # times the odds by chance, from which it does
_DOUBT = 5  # rows that are added to both sides of those odds
REDUNDANT = _COPY, _CONSTANT = "it follows from earlier columns", "it is constant"


def sample_rows(rows: Rows) -> CodedRows:
    """Return as many rows as it takes to describe the covariates."""
    width = max(1, len(rows.roles.covariates))
    return rows.sample(min(_MOST_ROWS, _MOST_CELLS // width))


def find_features(rows: Rows, sample: CodedRows | None = None) -> Features:
    """Choose each covariate's model. A vertex pair counts once, whatever its rows."""
    names = [rows.roles.names[i] for i in rows.roles.covariates]
    if not names:
        return Features()
    sample = sample_rows(rows) if sample is None else sample
    pairs = number_pairs(sample.u, sample.v)[0]
    w = sample.weights / np.bincount(pairs, sample.weights)[pairs]
    probes = {
        "source": _probe(sample.u, sample.v),
        "target": _probe(sample.v, sample.u),
    }
    numbers, categories, left_out, seen = [], [], {}, set()
    for i, name in enumerate(names):
        number, category, left_out[i] = _read(sample, w, i, name, rows)
        if not (number or category):
            continue
        for end, (probe, owners) in probes.items():
            if _is_owned(sample.x[i][probe], owners):
                left_out[i] = f"it describes the {end} vertex or the order of the rows"
        if left_out[i]:
            continue
        numbers += [number] * bool(number)
        if category:
            pattern = pd.factorize(category.encode(sample))[0].tobytes()
            categories += [category] * (pattern not in seen)
            left_out[i] = "" if number or pattern not in seen else _COPY
            seen.add(pattern)
    regressions: list = []
    while len(numbers) > 1:
        values = [number.values(sample) for number in numbers]
        found, copies = find_regressions(values, [n.scale for n in numbers], w)
        if not copies:
            regressions = found
            break
        left_out |= {numbers[i].column: _COPY for i in copies}
        numbers = [number for i, number in enumerate(numbers) if i not in copies]
    categories = [c for c in categories if not left_out[c.column]]
    reasons = tuple((i, why) for i, why in left_out.items() if why)
    return Features(tuple(numbers), tuple(categories), tuple(regressions), reasons)


def _read(
    sample: CodedRows, w: np.ndarray, i: int, name: Any, rows: Rows
) -> tuple[Any, Any, str]:
    """Return a column's number and its category, or else why it has neither."""
    column, gaps = sample.x[i], bool(rows.census.gaps[i])
    if isinstance(column, Coded):
        seen = column.codes >= 0
        totals = np.bincount(column.codes[seen], w[seen], len(column.values))
        shares = pd.Series(totals).set_axis(column.values).sort_index().round(6)
        if len(shares) < 2:
            return None, None, _CONSTANT
        if len(shares) > _MOST_LEVELS and shares[shares <= 1].sum() > shares.sum() / 2:
            return None, None, "it is text that seldom repeats, as names of rows are"
        levels = shares.sort_values(ascending=False, kind="stable").index
        return None, Category(i, name, gaps, levels[:_MOST_LEVELS], False), ""
    values = np.asarray(column, float)
    seen = ~np.isnan(values)
    if (w == 1).all():
        levels, shares = np.unique(values[seen], return_counts=True)
    else:
        levels, places = np.unique(values[seen], return_inverse=True)
        shares = np.bincount(places, w[seen])
    if len(levels) < 2:
        return None, None, _CONSTANT
    apart = _point_masses(levels, shares)
    # A few values may be codes. Those of a quantity rise to one peak and then fall, but
    # so by chance do very few codes.
    ragged = (np.diff(np.sign(np.diff(shares))) > 0).any()
    if np.count_nonzero(~apart) <= _CODES * (1 + ragged):
        return None, Category(i, name, gaps, pd.Index(levels), True), ""
    scale = Scale.fit(levels[~apart], shares[~apart], levels[[0, -1]])
    latest = levels[-1] if rows.roles.form(i).kind == "time" else np.inf
    number = Number(i, name, gaps, levels[apart], latest, scale)
    if not apart.any():
        return number, None, ""
    category = Category(i, name, gaps, pd.Index(levels[apart]), True)
    return replace(number, gaps=True), category, ""


def _point_masses(levels: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Flag the values that are far commoner than those near them, as −9999 can be."""
    apart = np.zeros(len(levels), bool)
    if shares.max() > _PEAK:
        steps = np.diff(levels)
        near = np.minimum(np.median(steps) / steps, 1)
        around = np.maximum(np.r_[0, near * shares[:-1]], np.r_[near * shares[1:], 0])
        peaks = np.flatnonzero(shares > _PEAK * (np.maximum(around, 1) + 1))
        apart[peaks[np.argsort(-shares[peaks], kind="stable")[:_MOST_MASSES]]] = True
    return apart


def _probe(own: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a row for each neighbour of some vertices, and those vertices, in runs."""
    counts = np.bincount(own)
    draws = mix(np.arange(len(counts)))
    order = np.argsort(draws)
    loads = (counts * (counts > 1))[order].clip(max=_PROBED // _MOST_LEVELS)
    chosen = np.zeros(len(counts), bool)
    chosen[order[(loads.cumsum() <= _PROBED) & (loads > 0)]] = True
    rows = np.flatnonzero(chosen[own] & (own != other))
    keys = own[rows] * np.int64(other.max(initial=0) + 1) + other[rows]
    rows = rows[np.unique(keys, return_index=True)[1]]
    return rows, own[rows]


def _is_owned(column: Column, owners: np.ndarray) -> bool:
    """Tell whether each vertex keeps to values of its own, far beyond chance.

    A row is *at home* if it ranks no further from its vertex's median than that has
    rows. So it is with a second id or an attribute of that end, and with a row's number
    or time in a table that is sorted by it.
    """
    if isinstance(column, Coded):
        coded = trim(column)
        hashes = pd.util.hash_array(coded.values.to_numpy(object))
        values = coded.decode(hashes.astype(float), np.nan)
    else:
        values = column.astype(float)
    seen = ~np.isnan(values)
    ranks, owners = rankdata(values[seen]), owners[seen]
    _, starts, sizes = np.unique(owners, return_index=True, return_counts=True)
    odds = []
    for r in (ranks, ranks[np.argsort(mix(np.arange(len(ranks))))]):
        r = r[np.argsort(owners * float(len(r) + 1) + r)]
        away = np.abs(r - r[starts + sizes // 2].repeat(sizes)) > sizes.repeat(sizes)
        # The median's own row is at home anyway.
        strays = away.sum()
        odds.append((len(r) - len(sizes) - strays + _DOUBT) / (strays + _DOUBT))
    return odds[0] > _ODDS * odds[1]
