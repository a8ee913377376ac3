"""Checks that turn clauses, plantings and predicates into arrays.

A *table* is a function of k booleans, held as an array of shape (2,) * k.
"""

import inspect
import itertools
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Predicate = Callable[..., Any] | ArrayLike

MAX_WIDTH = 16  # a table has 2**k entries


def check_rows(rows: ArrayLike, name: str) -> np.ndarray:
    """Return a non-empty m × k array of integers."""
    wanted = f"{name} must be an m × k array of integers"
    try:
        array = np.asarray(rows)
    except ValueError:
        raise ValueError(f"{wanted}; got rows of different lengths.") from None
    if array.ndim != 2 or not array.size:
        raise ValueError(f"{wanted}, with m, k ≥ 1; got shape {array.shape}.")
    if array.dtype.kind == "O":
        array = np.array(array.tolist())
    if array.dtype.kind not in "iuf" or array.ndim != 2:
        raise ValueError(f"{wanted}; got values such as {reprlib.repr(array[0])}.")
    if array.dtype.kind == "f":
        whole = (array == np.rint(array)) & (np.abs(array) <= np.float64(2**53))
        refuse(~whole, array, wanted)
    elif array.dtype == np.uint64:
        refuse(array >= 2**63, array, f"{wanted} below 2**63")
    return array.astype(np.int64, copy=False)


def refuse(bad: np.ndarray, array: np.ndarray, wanted: str) -> None:
    """Raise an error that shows the first bad entry, if there is one."""
    if bad.any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        raise ValueError(f"{wanted}; got {array.item(place)!r} in row {place[0]}.")


def check_width(width: int, name: str) -> None:
    """Require few enough positions for a table."""
    if not 1 <= width <= MAX_WIDTH:
        raise ValueError(
            f"{name} must span from 1 to {MAX_WIDTH} positions; got {width}."
        )


def check_bits(values: ArrayLike, name: str) -> np.ndarray:
    """Return an array of zeros and ones as booleans."""
    array = np.asarray(values, dtype=None if isinstance(values, np.ndarray) else object)
    bad = (array != 0) & (array != 1)
    if np.any(bad):
        raise ValueError(
            f"{name} must be booleans, or 0 and 1; got {array[bad].item(0)!r}."
        )
    return array.astype(bool)


def count_true(width: int) -> np.ndarray:
    """Return the table of how many positions are true."""
    return np.indices((2,) * width).sum(axis=0)


def spread_shares(shares: np.ndarray) -> np.ndarray:
    """Divide `shares[t]` evenly among the patterns with t true positions."""
    true = count_true(len(shares) - 1)
    return (shares / np.bincount(true.ravel()))[true]


def symmetrize(counts: np.ndarray) -> np.ndarray:
    """Return the distribution of a table's patterns once their order is shuffled."""
    shares = np.bincount(count_true(counts.ndim).ravel(), counts.ravel())
    return spread_shares(shares / shares.sum())


def planting_table(planting: ArrayLike, width: int | None = None) -> np.ndarray:
    """Return the probability of each pattern, given k + 1 shares or a table."""
    got = f"got {reprlib.repr(planting)}"
    wanted = "planting must be k + 1 shares, or a table of shape (2,) * k"
    try:
        array = np.asarray(planting, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{wanted}; {got}.") from None
    if array.size < 2 or (array.ndim > 1 and set(array.shape) != {2}):
        raise ValueError(f"{wanted}; {got}.")
    k = len(array) - 1 if array.ndim == 1 else array.ndim
    if width is not None and k != width:
        raise ValueError(
            f"planting must be {width + 1} shares, for 0 to {width} true positions in "
            f"a row of {width}, or a table of shape {(2,) * width}; {got}."
        )
    check_width(k, "planting")
    if not (np.isfinite(array) & (array >= 0)).all():
        raise ValueError(f"planting must be finite and not negative; {got}.")
    if abs(array.sum() - 1) > 1e-6:
        raise ValueError(f"planting must sum to 1; {got}, with sum {array.sum():.7g}.")
    array = array / array.sum()
    return spread_shares(array) if array.ndim == 1 else array


def predicate_table(predicate: Predicate, width: int | None = None) -> np.ndarray:
    """Return the truth table of a function of k bits, or check a given one."""
    if callable(predicate):
        predicate = _tabulate(predicate, width)
    table = check_bits(predicate, "The values of predicate")
    if table.shape != (2,) * (width or table.ndim or 1):
        raise ValueError(
            "predicate must be a function of k bits, or a truth table of shape "
            f"{(2,) * width if width else '(2,) * k'}; got shape {table.shape}."
        )
    check_width(table.ndim, "predicate")
    if table.all() or not table.any():
        raise ValueError(
            f"predicate must take both values; got one that is always {table.item(0)}."
        )
    return table


def _tabulate(predicate: Callable[..., Any], width: int | None) -> np.ndarray:
    signature = inspect.signature(predicate)
    if width is None:
        width = sum(
            p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD
            for p in signature.parameters.values()
        )
    check_width(width, "The arguments of predicate")
    try:
        signature.bind(*range(width))
    except TypeError:
        raise ValueError(
            f"predicate must take {width} arguments, one for each column of inputs; "
            f"got a function of {signature}."
        ) from None
    # Python integers, because NumPy's booleans would turn a + b into "a or b".
    values = [predicate(*bits) for bits in itertools.product((0, 1), repeat=width)]
    return np.array(values, dtype=object).reshape((2,) * width)
