"""Which two columns of a file hold the ends of its edges."""

import re
import warnings
from numbers import Integral

import numpy as np

from skline._checks import SklineWarning

Column = int | str

_SOURCE = "source|src|origin|sender"
_TARGET = "target|tgt|trg|destination|dest|dst|receiver|recipient"
_VERTEX = "node|vertex|v|id|name|user|person|actor|author|gene|protein|interactor"
_UNNAMED = re.compile(r"|unnamed: ?\d+(\.\d+)?|\.\.\.1", re.IGNORECASE)
_COUNTER = re.compile(r"#|x|n[or]\.?|(edge|row)?[ _]?(id|index|number|nr)?", re.I)
_WHOLE = r"-?\d*(\.0*)?|\d\.\d+[eE]\+\d+|\d{1,3}(,\d{3})+"
_SETTLE = "Pass source= and target=, as names or as positions from 0."


def is_unnamed(name: str) -> bool:
    """Tell whether a header cell is blank, or what pandas or readr make of a blank."""
    return bool(_UNNAMED.fullmatch(name))


def _pair(names: list[str], first: str, second: str) -> tuple[int, int] | None:
    """Find two names that match the patterns, and agree in what their groups catch."""
    words = [re.sub(r"[\W_]", "", name).lower() for name in names]
    for i, word in enumerate(words):
        if one := re.fullmatch(first, word):
            for j, other in enumerate(words):
                two = re.fullmatch(second, other)
                if two and i != j and one.groups() == two.groups():
                    return i, j
    return None


def plain_ends(names: list[str]) -> tuple[int, int] | None:
    """Find the columns whose names can mean nothing but the ends."""
    return _pair(names, "source", "target") or _pair(names, _SOURCE, _TARGET)


def _worded_ends(names: list[str]) -> tuple[int, int] | None:
    """Find names such as ``from`` and ``to``, or ``source_id`` and ``target_id``."""
    first, second = f"(?:{_SOURCE}|from)", f"(?:{_TARGET}|to)"
    return _pair(names, f"{first}(.*)", f"{second}(.*)") or _pair(
        names, f"(.+){first}", f"(.+){second}"
    )


def _numbered_ends(names: list[str]) -> tuple[int, int] | None:
    """Find names such as ``node1`` and ``node2`` among the first columns."""
    return _pair(names[:3], f"({_VERTEX})[1a](id)?", f"({_VERTEX})[2b](id)?")


def named_ends(names: list[str]) -> tuple[int, int] | None:
    """Find the columns whose names suggest the ends."""
    return plain_ends(names) or _worded_ends(names) or _numbered_ends(names)


def position(column: Column, argument: str, names: list[str] | None, width: int) -> int:
    """Find a column from its position, or from its name in any letter case."""
    if isinstance(column, str) and names:
        if column in names:
            return names.index(column)
        if column.strip().lower() in (lower := [name.lower() for name in names]):
            return lower.index(column.strip().lower())
    whole = isinstance(column, Integral) and not isinstance(column, bool)
    if whole and -width <= int(column) < width:
        return int(column) % width
    choices = f"one of {names} or a position" if names else "a position"
    raise ValueError(
        f"{argument} must be {choices} from 0 to {width - 1}; got {column!r}."
    )


def _overlap(one: list[str], other: list[str]) -> float:
    return len(set(one) & set(other)) / len({*one, *other})


def _all(pattern: str, cells: list[str]) -> bool:
    return all(re.fullmatch(pattern, cell) for cell in cells)


def _has_fractions(cells: list[str]) -> bool:
    return _all(r"[-+\d.,eE]*", cells) and not _all(_WHOLE, cells)


def _is_matrix(names: list[str] | None, columns: list[list[str]]) -> bool:
    """Recognise the same labels down and across, or a square with a zero diagonal."""
    size = len(columns[0])
    if names and size > 1 and names[1 : size + 1] == columns[0]:
        return True
    if len(columns) > 3 and _all("[01]", columns[0] + columns[1]):
        return size == len(columns)
    square = size == len(columns) > 2
    return square and _all(r"0(\.0*)?(e\+00)?", [c[i] for i, c in enumerate(columns)])


def _counts_rows(name: str | None, columns: list[list[str]]) -> bool:
    """Tell row numbers from the sources of a path or a tree, which count up too."""
    first, second, third = columns[:3]
    size = len(first)
    if size < 2 or not _all(r"\d{1,18}", first) or first[0] not in ("0", "1"):
        return False
    if (np.diff(np.array(first, dtype=np.int64)) != 1).any():
        return False
    shared = _overlap(first, second)
    if name is not None and _COUNTER.fullmatch(name):
        return True
    if size < 10:
        return size > 2 and not _all(r"\d+", second) and shared == 0
    return shared < max(0.5, _overlap(second, third))


def _check_first_two(names: list[str] | None, columns: list[list[str]]) -> None:
    """Stop where the values say that the first two columns are not the ends."""
    if _has_fractions(columns[0]) != _has_fractions(columns[1]):
        raise ValueError(
            "One of the first two columns holds fractions, which are unlikely to be "
            f"ids: they start with {columns[0][0]!r} and {columns[1][0]!r}. {_SETTLE}"
        )
    if len(columns) < 3 or _has_fractions(columns[2]) or not any(columns[2]):
        return
    if _counts_rows(names[0] if names else None, columns):
        raise ValueError(
            "The first column counts the rows, so it could hold row numbers or "
            f"vertices. {_SETTLE}"
        )
    disjoint = _overlap(columns[0], columns[1]) == 0
    named = not _all(r"\d*", columns[2]) and _overlap(columns[0], columns[2]) > 0.25
    if _all(r"<?[-=]+>?", columns[1]) or (disjoint and named):
        raise ValueError(
            f"The second column, which starts with {columns[1][0]!r}, could name a "
            f"relation between the first and the third. {_SETTLE}"
        )
    if disjoint and _overlap(*columns[1:3]) > 0.25:
        doubt = (
            "The first two columns share no id, but the second and third do, as when "
            "a time comes first."
        )
        if names:
            raise ValueError(f"{doubt} {_SETTLE}")
        warnings.warn(
            f"{doubt} The first two were taken for the ends. {_SETTLE}",
            SklineWarning,
            stacklevel=5,
        )


def _default_ends(names: list[str] | None, columns: list[list[str]]) -> tuple[int, int]:
    if names and (ends := plain_ends(names)):
        return ends
    if _is_matrix(names, columns):
        raise ValueError(
            "The file looks like an adjacency matrix: read it with pandas.read_csv "
            "(index_col=0 if it has labels) or numpy.loadtxt, and call to_edge_list. "
            "If it is an edge list, pass source=0, target=1."
        )
    if not names:
        _check_first_two(None, columns)
        return 0, 1

    skip = 0
    while is_unnamed(names[skip]) and _all(r"\d*", columns[skip]):
        skip += 1
        if len(names) - skip < 2:
            raise ValueError(f"Too few columns have a name in {names}. {_SETTLE}")
    names, columns = names[skip:], columns[skip:]
    ends = named_ends(names) or _pair(names[:3], "i|u", "j|v")
    # Further right, "from" and "to" may as well be years, and "source" a database.
    if ends and min(ends) < 2:
        return ends[0] + skip, ends[1] + skip
    lower = [name.lower() for name in names]
    astray = "source" in lower[1:] or "target" in lower[:1] + lower[2:]
    if ends or astray or is_unnamed(names[0]):
        raise ValueError(
            f"The header {names} leaves open which two columns are the ends. {_SETTLE}"
        )
    _check_first_two(names, columns)
    return skip, skip + 1


def find_ends(
    names: list[str] | None,
    columns: list[list[str]],
    source: Column | None,
    target: Column | None,
) -> tuple[int, int]:
    """Give the positions of the ends, from the header and the first cells below it."""
    if source is None and target is None:
        return _default_ends(names, columns)
    ends = []
    for argument, column in (("source", source), ("target", target)):
        if column is None and argument not in map(str.lower, names or ()):
            raise ValueError(f"Pass {argument}= too: no column has that name.")
        column = argument if column is None else column
        ends.append(position(column, argument, names, len(columns)))
    if ends[0] == ends[1]:
        raise ValueError(f"source and target must differ; both are column {ends[0]}.")
    return ends[0], ends[1]
