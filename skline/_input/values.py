"""Decide what a column of text holds, by one rule for files and tables."""

import re
from collections import Counter
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from skline._input import spellings
from skline._input.spellings import MISSING, MONEY, OTHER, Form
from skline._input.table import BadRow, Coded, Sized, as_coded, spread

NUMBER = Form("number", ".")
_SLIPS = 0.1  # the share of odd cells past which a column is text, not a faulty one
_SIGNS = {  # the shapes that tell a quantity from a code, in order of precedence
    "measured": rf"\W*\d[\d ']*[.,]\d.*|(?=.*\d).*({MONEY}).*",
    "padded": r"0\d+|\d{20,}",
    "coded": r"(?!.*[a-z]|\d+E\d+$)(?=.*\d)(?=.*[A-Z])[\w -]+",
}
_DOUBTS = {
    "number": "a decimal mark or a thousands separator. Give read_edges decimal='.' or "
    "decimal=',', or pandas.read_csv decimal= or thousands=.",
    "time": "the day or the month first. Give read_edges or pandas.to_datetime "
    "dayfirst=True or dayfirst=False.",
}


def strip(values: pd.Index) -> pd.Index:
    """Write values as text, without the spaces around it."""
    text = values.map(str) if values.inferred_type == "bytes" else values.astype(str)
    return text.str.strip()


def spell(values: pd.Index) -> pd.Index:
    """Write values as text, so that 7, 7.0 and " 7" are one."""
    pointed = (text := strip(values)).str.endswith(".0").any()
    return text.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True) if pointed else text


class Text(Sized):
    """A column of text, each of whose distinct values is converted once."""

    def __init__(self, column: Coded) -> None:
        self.column = column
        self._converted: dict[tuple, pd.Series] = {}

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """The distinct values, the code of each one's shape, and the shapes."""
        cells = strip(self.column.values).to_numpy(object)
        return cells, *spellings.find_shapes(cells.tolist())

    def _flag(self, test: Any) -> np.ndarray:
        """Flag the values whose shape passes a test."""
        _, codes, shapes = self._cells
        return np.array([bool(test(shape)) for shape in shapes], bool)[codes]

    @cached_property
    def _present(self) -> np.ndarray:
        return self._flag(lambda shape: shape.lower() not in MISSING)

    def convert(self, form: Form) -> pd.Series:
        """Return the distinct values in a form, missing where they do not fit it."""
        cells, codes, shapes = self._cells
        rules = tuple(spellings.find_rule(shape, form) for shape in shapes)
        if rules not in self._converted:
            parts = []
            for rule in filter(None, dict.fromkeys(rules)):
                at = np.flatnonzero(np.array([r == rule for r in rules])[codes])
                parts.append(pd.Series(rule[0](cells[at], *rule[1:]), at))
            found = pd.concat(parts) if parts else pd.Series(dtype=float)
            self._converted[rules] = found.reindex(range(len(cells)))
        return self._converted[rules]

    def survey(self) -> Counter:
        """Count the rows, those that each likely form reads, and those with a sign."""
        codes, values = self.column.codes, self.column.values
        if self.column.categorical:
            return Counter(rows=len(codes))
        some = values[spread(len(values))]
        trial = self if len(some) == len(values) else Text(Coded(codes[:0], some))
        forms = spellings.possible_forms(trial._cells[2])
        fits = [trial.convert(form).count() for form in forms]
        if trial is not self and max(fits) < len(some) / 2:
            return Counter(rows=len(codes))
        flags: dict = {"rows": self._present, "comma": self._flag(lambda s: "," in s)}
        for sign, pattern in _SIGNS.items():
            flags[sign] = self._flag(re.compile(pattern).fullmatch)
        for form, fit in zip(forms, fits, strict=True):
            if 0 < fit == max(fits):
                flags[form] = self.convert(form).notna().to_numpy()
        counts = np.bincount(codes[codes >= 0], minlength=len(values))
        return Counter({key: int(counts[flag].sum()) for key, flag in flags.items()})

    def read(self, form: Form, name: Any) -> pd.Series:
        """Convert the distinct values, refusing one that is odd or ambiguous."""
        found, cells = self.convert(form), self._cells[0]
        odd = self.column.decode(found.isna().to_numpy() & self._present, False)
        if odd.any():
            cell = f"{cells[self.column.codes[row := int(odd.argmax())]]!r:.60}"
            raise BadRow(
                row,
                f"Column {name!r} holds {form.kind}s, but also {cell} on ",
                ". Correct it, convert the column with astype('category'), or give "
                f"read_edges na_values=[{cell}] or text=[{name!r}].",
            )
        if form.doubted:
            other = self.convert(form._replace(way=OTHER[form.way])).dropna()
            unsure = (other != found[other.index]).reindex(
                found.index, fill_value=False
            )
            if (unsure := self.column.decode(unsure.to_numpy(bool), False)).any():
                cell = cells[self.column.codes[row := int(unsure.argmax())]]
                before = f"{cell!r} in column {name!r} on "
                raise BadRow(row, before, f" could have {_DOUBTS[form.kind]}")
        return found


def _best_forms(survey: Counter) -> list[Form]:
    """Return the forms that read the most rows, or none if the column is text."""
    forms = [key for key in survey if isinstance(key, Form)]
    if not forms:
        return []
    # One part of a column may lack the currency or the zone that another has.
    wider = [
        f for f in forms if f.unit and (f.kind == "time" or re.fullmatch(MONEY, f.unit))
    ]
    reads = {f: survey[f] + survey[f._replace(unit="")] * (f in wider) for f in forms}
    most, rows = max(reads.values()), survey["rows"]
    forms = [form for form in forms if reads[form] == most]
    allowed = min(max(1, _SLIPS * rows), most - 1) * (forms[0].kind != "boolean")
    if forms[0].kind == "number" and 2 * survey["measured"] > most:
        allowed = most - 1  # codes have no fractions
    elif forms[0].kind == "number" and (survey["padded"] or survey["coded"] > 1):
        return []
    return forms if rows - most <= allowed else []


def choose_forms(
    surveys: dict[Any, Counter],
    given: Collection[str] = (),
    shown: Collection[str] = (),
    grouping_points: bool = False,
) -> dict[Any, Form]:
    """Choose each column's form. One that fits two ways follows those that fit one.

    `given` are the ways that the user named, and `shown` those that were seen
    elsewhere. `grouping_points` says that 1.500 may be a whole number.
    """
    best = {i: _best_forms(survey) for i, survey in surveys.items()}
    ways = {i: {form.way for form in forms} for i, forms in best.items()}
    shown = {*shown, *(min(each) for each in ways.values() if len(each) == 1)}
    chosen = {i: Form() if survey["rows"] else NUMBER for i, survey in surveys.items()}
    for i in (i for i in best if best[i]):
        form = chosen[i] = best[i][0]
        both = {form.way, OTHER.get(form.way, "")}
        plain = (
            form.kind == "number" and not surveys[i]["comma"] and not grouping_points
        )
        if told := both.intersection(given):
            chosen[i] = form._replace(way=min(told))
        elif len(ways[i]) == 2 and len(both & shown) == 1 and not plain:
            chosen[i] = form._replace(way=min(both & shown))
        elif len(ways[i]) == 2 and form.unit not in ("$", "£", "¥", "₹"):
            chosen[i] = form._replace(doubted=not plain or both & shown == {","})
    return chosen


def type_text(
    columns: dict[str, pd.Series], verbatim: set, gaps: set, *hints: Any
) -> dict[str, pd.Series]:
    """Convert the columns of text that hold something else; see `choose_forms`."""
    marks = [*gaps, *pd.to_numeric(pd.Series([*gaps], dtype=object), errors="coerce")]
    found = {
        name: c.mask(c.isin(marks)) if gaps else c
        for name, c in columns.items()
        if c.dtype != object or infer_dtype(c) in ("string", "empty")
    }
    texts = {}
    for name, column in found.items():
        if name in verbatim or column.dtype.kind != "O" or column.dtype == "category":
            continue
        # A sample spares plain text the search for its distinct values.
        trial = Text(as_coded(column.iloc[spread(len(column))])).survey()
        if not trial["rows"] or any(isinstance(key, Form) for key in trial):
            texts[name] = Text(as_coded(column))
    surveys = {name: text.survey() for name, text in texts.items()}
    for name, form in choose_forms(surveys, *hints).items():
        if form.kind != "category":
            values = texts[name].read(form, name)
            values = values.reindex(texts[name].column.codes).reset_index(drop=True)
            found[name] = (
                values.astype(bool)
                if form.kind == "boolean" and not values.hasnans
                else values
            )
    return found
