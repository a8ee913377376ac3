"""How numbers, amounts and times are written, as rules for converting them.

A rule is found once for each *shape* of cell: the cell with its digits made alike.
"""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

# In any letter case, and only among numbers and times: "NA" is also a region.
MISSING = {"na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", ""}
MISSING |= {"?", ".", "-", "--", "–", "—"}
BLANK = ["", "\\N"]  # missing among ids and categories too
OTHER = {".": ",", ",": ".", "day": "month", "month": "day"}
MONEY = "[A-Z]{0,2}[$£€¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN"
_GROUPING = {mark: f"{OTHER[mark]} '’\xa0\u202f" for mark in ".,"}
_AMOUNT = {
    mark: re.compile(
        rf"(\()?(?P<sign>[-−+]?)(?P<money>(?:{MONEY})?)\s?(?P<inner>[-−]?)(?P<body>"
        rf"(?:(?:[1-9][0-9]?(?:,[0-9][0-9])*[0-9]?(?:[{group}][0-9]{{3}})+|[0-9]+)"
        rf"(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf(?:inity)?))"
        rf"(?P<unit>\s?(?:{MONEY}|%|°[CF]?|[a-zµ/]{{1,4}})|\s[A-Za-z/]{{1,9}}|)"
        r"(?P<last>-?)(?(1)\))"
    )
    for mark, group in _GROUPING.items()
}
_MONTHS = r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_ISO = r"\d{4}([-/.])\d\d?\1\d\d?([T ]\d\d?:[\d:.]+ ?(Z|[-+][\d:]+)?)?"
# 1.2.10 is a version, and 24-01-31 could have its year first.
_DATE = r"\d/\d\d?/\d\d|\d([-.])\d\d?\1\d{4}|\d\d\.\d\d\.\d\d|\d{4}-\d|%[bB]"
_DIRECTIVES = {
    r"(:.*?)(Z|[-+]\d\d:?\d\d)$": r"\1%z",
    r"\d\d?:\d\d": "%H:%M",
    r":\d\d": ":%S",
    r"(?<=%S)\.\d+": ".%f",
    r"%H(.*)[AP]M": r"%I\1%p",
    r"^\w+day": "%A",
    r"^(mon|tue|wed|thu|fri|sat|sun)\b": "%a",
    _MONTHS + r"\b": "%b",
    _MONTHS + "[a-z]+": "%B",
}


class Form(NamedTuple):
    """What a column holds, and how its text is written."""

    kind: str = "category"  # or "number", "time", "duration" or "boolean"
    way: str = ""  # the decimal mark, or which of "day" and "month" comes first
    unit: Any = ""  # or, for times, their zone
    doubted: bool = False  # whether the other way fits as well


def is_number(cell: str, marks: str = ".,") -> bool:
    """Tell whether a cell is a bare number, with one of some decimal marks."""
    return any(_number_rule(cell, Form("number", mark)) for mark in marks)


def find_shapes(cells: list[str]) -> tuple[np.ndarray, list[str]]:
    """Return a code for each cell's shape, in which digits are 1 but for a first 0."""
    text = "\0".join(["", *cells])
    if text.count("\0") > len(cells):
        return find_shapes([cell.replace("\0", "\2") for cell in cells])
    text = text.replace("\x000", "\0\1").replace("-0", "-\1")
    text = text.translate(str.maketrans("023456789\1", "1111111110"))
    codes, shapes = pd.factorize(np.array(text.split("\0")[1:], object))
    return codes, shapes.tolist()


def possible_forms(shapes: list[str]) -> list[Form]:
    """List the forms to try on cells of these shapes."""
    amounts = (pattern.fullmatch(s) for s in shapes for pattern in _AMOUNT.values())
    units = dict.fromkeys(a["money"] + a["unit"].strip() for a in amounts if a)
    zoned = any(re.search(r":.*(Z|UTC|GMT|[-+][\d:]+)$", shape) for shape in shapes)
    return [
        *(Form("number", mark, unit) for unit in sorted(units)[:8] for mark in ".,"),
        *(Form("time", first, "UTC" * zoned) for first in ("day", "month")),
        *map(Form, ("duration", "boolean")),
    ]


def find_rule(shape: str, form: Form) -> tuple | None:
    """Return a function and its arguments that convert such cells, if any does."""
    if form.kind == "number":
        return _number_rule(shape, form)
    if form.kind == "time":
        layout = _time_format(shape, form.way)
        return (_times, layout, form.unit or None) if layout else None
    if form.kind == "duration":
        fits = re.fullmatch(r"(-?\d+ days? \+?)?\d+:\d\d:\d\d(\.\d+)?", shape)
        return (_durations,) if fits else None
    return (_booleans,) if shape.lower() in ("true", "false") else None


def _number_rule(shape: str, form: Form) -> tuple | None:
    found = _AMOUNT[form.way].fullmatch(shape)
    if not found or re.fullmatch(r"\d+(\.\d+){3}", shape):  # a network address
        return None
    # A currency's sign is often left off, but 5 beside 5k is not in thousands.
    unit = found["money"] + found["unit"].strip()
    if unit != form.unit and (unit or not re.fullmatch(MONEY, form.unit)):
        return None
    minus = found[1] or (found["sign"] + found["inner"] + found["last"]).strip("+")
    mark = form.way if re.search("[.,]", found["body"]) else "."
    stop = found.end("body") - len(shape) or None
    return _numbers, found.start("body"), stop, mark, "-" if minus else ""


def _numbers(cells: np.ndarray, start: int, stop: Any, mark: str, sign: str) -> Any:
    text = f"\n{sign}".join(["", *(cell[start:stop] for cell in cells)])
    plain = text.translate(str.maketrans(mark, ".", _GROUPING[mark]))
    return pd.to_numeric(np.array(plain.split("\n")[1:], object), errors="coerce")


def _time_format(shape: str, first: str) -> str | None:
    if re.fullmatch(_ISO, shape):
        return "ISO8601"
    for pattern, directive in _DIRECTIVES.items():
        shape = re.sub(pattern, directive, shape, count=1, flags=re.IGNORECASE)
    if "1" not in shape or not re.search(_DATE, shape):
        return None
    shape = re.sub(r"\d{4}", "%Y", shape, count=1)
    order = "dm" if first == "day" and not shape.startswith("%Y") else "md"
    for letter in ("d" if "%b" in shape.lower() else order) + "y" * ("%Y" not in shape):
        shape, found = re.subn(r"\d\d?", f"%{letter}", shape, count=1)
        if not found:
            return None
    return shape if re.fullmatch(r"(%\w|[-/.,: T]|UTC|GMT)+", shape) else None


def _times(cells: np.ndarray, layout: str, zone: Any) -> Any:
    times = pd.to_datetime(cells, format=layout, errors="coerce", utc=True, cache=False)
    return times.tz_convert(zone)


def _durations(cells: np.ndarray) -> Any:
    return pd.to_timedelta(cells, errors="coerce")


def _booleans(cells: np.ndarray) -> Any:
    return pd.array([cell.lower() == "true" for cell in cells], "boolean")
