"""Which two columns hold the ends of the edges, by one rule for files and tables.

The first two columns that could hold ids are the ends, unless names point to others.
If another pair has as good a claim, by its names or by the ids that it shares, the
rule stops and asks.
"""

import re
from collections.abc import Collection
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skline._input import names as words
from skline._input.spellings import MONEY, Form
from skline._input.table import Coded, Table, as_floats, spread
from skline._input.values import NUMBER, Text, choose_forms, strip

_WEIGHED = 1024  # columns, from the left
_ROWS, _CELLS = 1 << 13, 1 << 18  # in the sample
_SHARED = 0.25  # the share of two columns' values that both hold, if they are ends
_MANY = 10  # rows or values, from which a pattern is no accident
_RARE = 0.01  # a share of the rows that may be slips, or of a range that is a moment
_CHANCE = 3  # integers in common, from which two columns may be ends
_YEARS = 1900, 2100
_FRACTIONS, _YEARLY = "holds fractions", "could hold years"  # as ids may, at a pinch
_QUANTITY, _NAMELESS = "is named as a quantity", "has no name"
_SETTLE = "Pass source= and target=, as names or as positions from 0."
Pair = tuple[int, int]


class _Profile(NamedTuple):
    """What a sample of a column says."""

    fault: str = ""  # why it is not an end
    doubt: str = ""  # why it is unlikely to be one
    values: np.ndarray = np.empty(0)  # distinct and sorted, unless they are not ids
    cells: np.ndarray = np.empty(0)  # in order, if they are integers


def _profile(table: Table, i: int, rows: np.ndarray) -> _Profile:
    try:
        column, name, form = table.cells(i, rows), table.names[i], NUMBER
    except TypeError:
        return _Profile("holds lists")
    if isinstance(column, Coded):
        used, codes = np.unique(column.codes[column.codes >= 0], return_inverse=True)
        text = Text(Coded(codes, column.values[used]))
        form = choose_forms({0: text.survey()})[0]
        if form.kind == "number" and not re.fullmatch(f"{MONEY}|%|", form.unit):
            form = Form()  # 12a and 5 Ave are ids as well as amounts
        column = (
            as_floats(text.convert(form))[codes]
            if form.kind == "number"
            else np.empty(0)
        )
    if isinstance(column, pd.Series) or form.kind in ("time", "duration"):
        return _Profile("holds times")
    values = np.unique(cells := column[~np.isnan(column)].astype(float))
    if form.kind == "category":
        values = np.sort(strip(text.column.values).unique().to_numpy(object))
    if column.dtype == bool or not len(values):
        return _Profile("holds truth values or nothing")
    if form.unit or np.mean(np.r_[0, cells != np.floor(cells)]) > _RARE:
        return _Profile(_QUANTITY if words.is_quantity(name) else _FRACTIONS)
    unique, few = len(values) == len(rows), len(values) <= min(_MANY, len(rows) / 4)
    counts = unique and _counts(cells) and cells[0] in (0, 1)
    doubts = {
        "could hold row numbers": counts,
        "never repeats, so it could name the rows": unique and len(rows) >= _MANY,
        "has so few values that it could name a relation": few,
    }
    faults = {
        "could hold row numbers": counts and words.is_counter(name),
        _NAMELESS: words.is_unnamed(name) and not i,
        "could name a relation": all(re.fullmatch("[-=<>→]+", str(v)) for v in values),
        _QUANTITY: len(cells) and words.is_quantity(name),
        _YEARLY: len(cells) and _YEARS[0] <= values[0] <= values[-1] <= _YEARS[1],
    }
    fault, doubt = (next(filter(why.get, why), "") for why in (faults, doubts))
    return _Profile(fault, doubt, values, cells)


def _counts(cells: np.ndarray) -> bool:
    return len(cells) > 1 and bool((np.diff(cells[: _MANY**2]) == 1).all())


class _Evidence:
    """What the names and a sample say of the columns, and of each two of them."""

    def __init__(self, table: Table, columns: list[int]) -> None:
        names, self.first = table.names[:_WEIGHED], (columns[0], columns[1])
        rows = spread(table.n_rows, min(_ROWS, _CELLS // len(columns)))
        self.of = {i: _profile(table, i, rows) for i in columns}
        self.able = [i for i in columns if not self.of[i].fault]
        values: list = [
            self.of[i].values if i in self.of else [] for i in range(len(names))
        ]
        self.size = size = np.array(list(map(len, values)))
        codes = pd.factorize(np.concatenate(values, dtype=object))[0]
        parts = np.ones(len(codes)), codes, np.r_[0, size.cumsum()]
        holds = sp.csr_array(parts, (len(size), len(codes) + 1))
        self.common = (holds @ holds.T).toarray() * (1 - np.eye(len(size)))
        self.share = self.common / np.maximum(size + size[:, None] - self.common, 1)
        self.nominal = {
            i for i in columns if not len(self.of[i].cells) or words.is_vertex(names[i])
        }
        self.patterned = len(rows) >= _MANY
        named = (p for p in words.named_ends(names) if size[[*p]].all())
        named = (p for p in named if not words.starts_series(names, p[0]))
        self.named = [p for p in named if not self._spans(p)]
        self.sound = [p for p in self.named if {*p} <= {*self.able}]
        self.plain = [p for p in words.plain_ends(names) if p in self.named]
        self.lone = {
            i for end in ("source", "target") for i in words.called(names, end)
        }

    def _shares(self, pair: Pair, least: int = 1) -> bool:
        return self.share[pair] >= _SHARED and self.common[pair] >= least

    def _spans(self, pair: Pair) -> bool:
        """Recognise the two bounds of an interval, such as a start and an end."""
        a, b = (self.of[i].cells for i in pair)
        if not len(a) == len(b) >= _MANY or self._shares(pair):
            return False
        return bool((a <= b).all() and np.median(b - a) < np.ptp(a) * _RARE)

    def _related(self, pair: Pair) -> bool:
        """Tell whether two columns share ids, or would in a larger sample."""
        a, b = (self.of[i].values for i in pair)
        if self._shares(pair) or min(len(a), len(b)) < _MANY or a.dtype != b.dtype:
            return self._shares(pair)
        alike = all(
            x[len(x) // _MANY] <= y[len(y) // 2] <= x[~(len(x) // _MANY)]
            for x, y in ((a, b), (b, a))
        )
        counts = any(_counts(self.of[i].cells) for i in pair)
        return alike and not counts and not self._spans(pair)

    def lead(self, bipartite: bool) -> Pair:
        """Return the first two likely columns, or a named pair that outweighs them."""
        spared = {i for pair in self.sound for i in pair}
        spared |= set(self.first if self._related(self.first) else ())
        doubted = {i for i in self.able if self.of[i].doubt and self.patterned} - spared
        likely = [i for i in self.able if i not in doubted]
        pair = next((c[0], c[1]) for c in (likely, self.able, self.first) if len(c) > 1)
        named = [p for p in self.sound if {*p} & {*pair}]
        if not (bipartite or self._related(pair)):  # but pre and post may be marks
            named += [
                p for p in self.sound if self._shares(p, _MANY) and p[0] in self.nominal
            ]
        return [*self.plain, *named, pair][0]

    def rivals(self, lead: Pair, bipartite: bool) -> list[Pair]:
        """Return the pairs whose claim is as good as the leading pair's."""
        first, share, size = self.first, self.share, self.size
        if lead in self.named:
            # Cities give way to stations, but not stations to cities.
            most = size[[*lead]].min() / (1 - _SHARED)
            finer = [p for p in self.sound if size[[*p]].min() > most]
            leftmost = [p for p in self.sound if {*p} == {*first}]
            return (self.plain or finer) + leftmost
        # Small integers meet by chance, which counts only beside a column of the lead.
        partners = ((i, self.able[share[i, self.able].argmax()]) for i in self.able)
        near = {*lead} if not self.common[lead] else set()

        def least(pair: Pair) -> int:
            if not len(self.of[pair[0]].cells):
                return 1
            return _CHANCE if {*pair} & near else _MANY

        sharing = [p for p in partners if self._shares(p, least(p))]
        if lead == first and self._related(lead):
            better = [p for p in sharing if p[0] in lead and share[p] > share[lead]]
            larger = [
                p
                for p in sharing
                if share[p] > 2 * _SHARED
                and self.common[p] >= _MANY > size[[*lead]].max()
            ]
            return self.sound + _in_order(better + larger) * (not bipartite)
        many = [i for i in self.able if size[i] >= _MANY]
        pairs = (*product({*lead} & {*many}, many), *pairwise(many))
        sharing += [p for p in pairs if p[0] != p[1] and self._related(p)]
        lone = [(lead[0], i) for i in self.lone - {*lead}]
        return self.named + _in_order(sharing * (not bipartite) + lone)

    def is_clear(self, lead: Pair) -> bool:
        """Require names or shared ids of a pair that is not the first, and no doubt."""
        faults = [
            self.of[i].fault
            for i in lead
            if not self.size[i] or self.of[i].fault == _NAMELESS
        ]
        # Two columns of fractions may be codes such as 1.10, which `read_ids` judges.
        if lead == self.first or lead in self.named:
            return faults in ([], [_FRACTIONS] * 2)
        passed = {self.of[i].fault for i in self.of if i < lead[1] and i != lead[0]}
        return self._shares(lead, _MANY) and not passed & {"", _FRACTIONS, _YEARLY}


def _in_order(pairs: list[Pair]) -> list[Pair]:
    return [(min(pair), max(pair)) for pair in pairs]


def _default_ends(table: Table, taken: set, bipartite: bool) -> Pair:
    names = table.names[:_WEIGHED]
    # Words under a blank first name may be ids, so that column has to be outweighed.
    worded = not all(map(str.isdigit, table.head(0, _MANY)))
    skipped = {*taken, *(i for i in words.row_labels(names) if i or not worded)}
    columns = [i for i in range(len(names)) if i not in skipped]
    if len(columns) < 2:
        raise ValueError(f"Too few columns of {names!r:.200} could be ends. {_SETTLE}")
    if not table.n_rows:
        return columns[0], columns[1]
    seen = _Evidence(table, columns)
    lead = seen.lead(bipartite)
    rivals = [p for p in seen.rivals(lead, bipartite) if {*p} != {*lead}]
    if not rivals and seen.is_clear(lead):
        return lead
    pairs = dict.fromkeys(
        [lead, *rivals, *[seen.first] * bool(seen.size[[*seen.first]].all())]
    )
    choices = " or ".join(repr((names[i], names[j])) for i, j in [*pairs][:4])
    whys = ((names[i], seen.of[i].fault or seen.of[i].doubt) for i in seen.first)
    reasons = "".join(f"Column {name!r:.40} {why}. " for name, why in whys if why)
    raise ValueError(f"Are the ends the columns {choices:.300}? {reasons}{_SETTLE}")


def find_ends(
    table: Table,
    source: Any,
    target: Any,
    taken: Collection = (),
    bipartite: bool = False,
) -> Pair:
    """Return the positions of the ends; `taken` are columns with other roles."""
    given, found = {"source": source, "target": target}, []
    for role, key in given.items():
        places = [
            i for i, n in enumerate(table.names) if str(n).strip().lower() == role
        ]
        places = places if key is None else [words.position(table.names, key, role)]
        if len(places) > 1:
            raise ValueError(f"Several columns are called {role!r}. Pass {role}=.")
        found.append(places[0] if places else None)
    u, v = found
    if u is not None and v is not None:
        if u == v:
            raise ValueError(f"source and target must differ; both are column {u}.")
        return u, v
    pair = _default_ends(table, {*taken}, bipartite)
    if (source is not None and u not in pair) or (target is not None and v not in pair):
        raise ValueError(f"Cannot tell which column is the other end. {_SETTLE}")
    return pair[::-1] if u == pair[1] or v == pair[0] else pair
