"""Ids as they are written: which are integers, and which are one id spelt twice."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd

from skline._checks import warn
from skline._input.table import BadRow
from skline._input.values import spell

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_DECIMAL = re.compile(
    r"-?(\d+|[1-9]\d{0,2}([, \u202f]\d{3})+)(\.\d+)?([eE][-+]?\d\d?)?"
)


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


def read_ids(source: pd.Series, target: pd.Series, ids: str) -> tuple:
    """Turn two columns of text into integers if nothing is lost, or `ids` asks."""
    if source.dtype.kind == target.dtype.kind == "i" and ids != "text":
        return source, target
    source, target = source.astype(str), target.astype(str)
    first = (source.iloc[0], target.iloc[0])
    numeric = all(_DECIMAL.fullmatch(cell) or cell[0] in "#%" for cell in first)
    if ids == "text" or (ids == "auto" and not numeric):
        return source, target
    codes, uniques = pd.factorize(pd.concat([source, target]))
    cells = uniques.tolist()

    def fault(cell: str, why: str) -> BadRow:
        row = int(np.argmax(codes == cells.index(cell))) % len(source)
        return BadRow(row, f"The id {cell!r:.60} on ", f" {why}.")

    numbers = []
    if ids == "integer":
        for cell in cells:
            if (number := _whole(cell)) is None or not _fit_int64([number]):
                raise fault(cell, "is not a 64-bit integer, which ids='integer' needs")
            numbers.append(number)
    elif all(map(_INTEGER.fullmatch, cells)):
        numbers = list(map(int, cells))
    elif doubt := _doubtful_id(cells, codes):
        raise fault(doubt[0], f"{doubt[1]}. Pass ids='text' to keep them as written")
    if not (numbers and _fit_int64(numbers)):
        return source, target
    values = np.array(numbers, dtype=np.int64)[codes]
    return values[: len(source)], values[len(source) :]


def retyped(ids: pd.Index, known: pd.Index) -> bool:
    """Tell whether one set of ids is integers and the other text."""
    return {ids.inferred_type, known.inferred_type} == {"integer", "string"}


def respelt(ids: pd.Index, known: pd.Index) -> list[tuple]:
    """Pair up to two ids with known ones that differ only in type or spelling."""
    if not len(ids) or ids.inferred_type == known.inferred_type == "integer":
        return []
    ours, theirs = spell(ids), spell(known)
    if retyped(ids, known):  # reading text as integers loses its leading zeros
        ours, theirs = ours.str.lstrip("0"), theirs.str.lstrip("0")
    once = ~theirs.duplicated()
    places = theirs[once].get_indexer(ours)
    found = np.flatnonzero(places >= 0)[:2]
    return list(zip(ids[found], known[once][places[found]], strict=True))


def doubt_twins(ids: pd.Index) -> None:
    """Warn of ids that seem to be one vertex written in two ways."""
    if ids.inferred_type == "integer":
        return
    spelt = spell(ids).str.normalize("NFKC").str.lower().str.rstrip(".")
    twice = (spelt := spelt.str.replace("’", "'"))[spelt.duplicated()]
    if len(twice) > (ids.inferred_type != "string"):  # 7 and "7" alone may be meant
        first, second = ids[spelt == twice[0]][:2]
        warn(
            f"{len(twice)} id(s) differ from another only in type or spelling, as "
            f"{first!r} and {second!r} do, and are separate vertices. If they should "
            "not be, clean the columns."
        )
