"""The cells of a file, read as ids or as numbers."""

import re
from collections.abc import Callable, Collection
from decimal import Decimal

import numpy as np
import pandas as pd

# Names the line of the file that holds a row of the table.
Locate = Callable[[int], str]

MISSING = frozenset(
    ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None")
)
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_DECIMAL = re.compile(
    r"-?(\d+|[1-9]\d{0,2}([, \u202f]\d{3})+)(\.\d+)?([eE][-+]?\d\d?)?"
)
_GROUPING = {".": ", '’\u202f", ",": ". '’\u202f"}
NUMBER = {
    mark: re.compile(
        rf"[-+−]?(([1-9]\d{{0,2}}([{grouping}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)"
        r"(e[-+]?\d+)?|[-+]?inf(inity)?",
        re.IGNORECASE | re.ASCII,
    )
    for mark, grouping in _GROUPING.items()
}


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, with either decimal mark."""
    return bool(NUMBER["."].fullmatch(cell) or NUMBER[","].fullmatch(cell))


def has_padded_integers(data: bytes, sep: str) -> bool:
    """Look for a field such as ``007``, ``+7`` or ``-0``, which parsing would alter."""
    starts = np.zeros(256, dtype=bool)
    starts[list(f'{sep}\n\t "'.encode())] = True
    # In pieces that stay in the cache, and overlap by the length of a match.
    for offset in range(0, len(data), 2**18):
        piece = data[max(offset - 3, 0) : offset + 2**18]
        chars = np.frombuffer(b"\n" * (offset == 0) + piece + b"\n\n", dtype=np.uint8)
        digit = chars - np.uint8(48) < 10
        zero = chars == 48
        found = zero[1:-2] & digit[2:-1] & ~digit[:-3]
        found |= chars[1:-2] == 43
        found |= (chars[1:-2] == 45) & zero[2:-1] & (chars[3:] != 46)
        if starts[chars[:-3][found]].any():
            return True
    return False


def _fit_int64(numbers: list[int]) -> bool:
    return min(numbers) >= -(2**63) and max(numbers) < 2**63


def _whole(cell: str) -> int | None:
    """Give the integer that ``1200.0``, ``1.2e3`` or ``1,200`` stands for."""
    if not _DECIMAL.fullmatch(cell):
        return None
    value = Decimal(re.sub(r"[,\s]", "", cell))
    return int(value) if value == int(value) else None


def _doubtful_id(ids: list[str], codes: np.ndarray) -> tuple[str, str] | None:
    """Find an id that a program or a spreadsheet seems to have damaged, and say why."""
    # Hashtags would be at both ends, or at one end of most edges.
    marked = np.array([cell[0] in "#%" for cell in ids])[codes]
    shares = marked.reshape(2, -1).mean(axis=1)
    if shares.min() == 0 < shares.max() <= 0.5:
        cell = ids[codes[marked.argmax()]]
        return cell, "could be a comment or a spreadsheet error among integer ids"
    odd = [cell for cell in ids if not _INTEGER.fullmatch(cell)]
    if any(_whole(cell) is None for cell in odd):
        return None
    seen = {cell: cell for cell in set(ids).difference(odd)}
    for cell in odd:
        if re.fullmatch(r"\d\.\d{1,5}E\+[1-9]\d", cell):
            return cell, "looks like a long id that a spreadsheet has rounded"
        if cell.isascii() and cell.lstrip("-").isalnum():
            continue  # 007 and 1e3 are codes, and differ from 7 and 1000.
        if (other := seen.setdefault(str(_whole(cell)), cell)) != cell:
            return cell, f"is also written {other!r} (ids='integer' makes them one)"
    if all("." in cell for cell in ids):
        return ids[0], "could be an integer saved as a float (pass ids='integer')"
    return None


def read_ids(
    source: pd.Series, target: pd.Series, ids: str, locate: Locate
) -> tuple[pd.Series | np.ndarray, pd.Series | np.ndarray]:
    """Turn two columns of text into integers if nothing is lost, or `ids` asks."""
    if source.dtype.kind == "i":
        return source, target
    first = (source.iloc[0], target.iloc[0])
    numeric = all(_DECIMAL.fullmatch(cell) or cell[0] in "#%" for cell in first)
    if ids == "text" or (ids == "auto" and not numeric):
        return source, target
    codes, uniques = pd.factorize(pd.concat([source, target]))
    cells = uniques.tolist()

    def where(cell: str) -> str:
        row = int(np.argmax(codes == cells.index(cell))) % len(source)
        return f"The id {cell!r} on {locate(row)}"

    numbers = []
    if ids == "integer":
        for cell in cells:
            if (number := _whole(cell)) is None or not _fit_int64([number]):
                raise ValueError(
                    f"{where(cell)} is not a 64-bit integer, which ids='integer' needs."
                )
            numbers.append(number)
    elif all(map(_INTEGER.fullmatch, cells)):
        numbers = list(map(int, cells))
    elif doubt := _doubtful_id(cells, codes):
        raise ValueError(
            f"{where(doubt[0])} {doubt[1]}. Pass ids='text' to keep the ids as written."
        )
    if not (numbers and _fit_int64(numbers)):
        return source, target
    values = np.array(numbers, dtype=np.int64)[codes]
    return values[: len(source)], values[len(source) :]


def _decimal_marks(
    name: str, column: pd.Series, missing: Collection[str], marks: str, locate: Locate
) -> str:
    """Give those of `marks` with which a column is numbers: none if it is text."""
    present = column[~column.isin(missing)]
    if len(present) and np.mean([is_number(cell) for cell in present[:1000]]) <= 0.5:
        return ""
    cells = present.unique().tolist()
    if fits := [mark for mark in marks if all(map(NUMBER[mark].fullmatch, cells))]:
        return "".join(fits)
    bad = min(
        (
            [cell for cell in cells if not NUMBER[mark].fullmatch(cell)]
            for mark in marks
        ),
        key=len,
    )
    if present.isin(bad).mean() >= 0.5 and not any(map(is_number, bad)):
        return ""
    raise ValueError(
        f"Column {name!r} holds numbers, but has {bad[0]!r} on "
        f"{locate(int((column == bad[0]).argmax()))}. Correct that line, pass "
        f"na_values={bad[:1]} if the value is missing, or text={[name]} to read the "
        "column as text."
    )


def _parse(column: pd.Series, missing: Collection[str], mark: str) -> np.ndarray:
    codes, uniques = pd.factorize(column)
    plain = str.maketrans(f"{mark}−", ".-", _GROUPING[mark])
    cells = ["" if c in missing else c.translate(plain) for c in uniques.tolist()]
    return pd.to_numeric(np.array(cells, dtype=object))[codes]


def read_covariates(
    columns: dict[str, pd.Series],
    missing: Collection[str],
    decimal: str | None,
    sep: str,
    locate: Locate,
) -> dict[str, pd.Series | np.ndarray]:
    """Turn columns of text into numbers or booleans, where they hold nothing else.

    A column such as ``1,234`` is numbers with either decimal mark. It follows the
    columns that can be read only one way, and is an error if there are none.
    """
    marks = {
        name: _decimal_marks(name, column, missing, decimal or ".,", locate)
        for name, column in columns.items()
    }
    settled = {mark for mark in marks.values() if len(mark) == 1}
    result: dict[str, pd.Series | np.ndarray] = {}
    for name, column in columns.items():
        mark = marks[name]
        if len(mark) == 2 and len(settled) == 1:
            mark = min(settled)
        elif len(mark) == 2:
            # Semicolons are the custom where a point groups thousands.
            doubtful = column.str.contains("[.,]" if sep == ";" else ",")
            doubtful &= ~column.isin(missing)
            if doubtful.any():
                row = int(doubtful.argmax())
                raise ValueError(
                    f"{column.iloc[row]!r} in column {name!r} on {locate(row)} could "
                    "have a decimal mark or a thousands separator. Pass decimal='.' or "
                    "decimal=','."
                )
            mark = "."
        if mark:
            result[name] = _parse(column, missing, mark)
        elif column.isin(["True", "TRUE", "true", "False", "FALSE", "false"]).all():
            result[name] = column.isin(["True", "TRUE", "true"])
        else:
            result[name] = column
    return result
