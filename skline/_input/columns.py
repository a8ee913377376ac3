"""Check the columns of an edge list, and type them: ids, weights and covariates."""

from collections import Counter
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skline._input.roles import Roles
from skline._input.spellings import BLANK, Form
from skline._input.table import BadRow, Coded, Column, Table, as_coded, as_floats
from skline._input.values import NUMBER, Text, spell

_KINDS = {"M": "time", "m": "duration", "b": "boolean"}  # of NumPy's types


class Columns(NamedTuple):
    """The columns of one table or partition.

    Once typed, the weight and a covariate are numbers, with times in seconds, or the
    covariate is codes into its levels. Before, they may be `Text` or a Series of times.
    """

    source: Column
    target: Column
    weight: Any
    covariates: tuple


def read_columns(table: Table, roles: Roles) -> Columns:
    """Read the columns that have a role and check the ids, or raise `BadRow`."""

    def read(i: int) -> Any:
        if i in roles.unread:
            return np.broadcast_to(np.nan, table.n_rows)
        return Text(cells) if isinstance(cells := table.cells(i), Coded) else cells

    ends = _ids(table, roles.source), _ids(table, roles.target)
    weight = None if roles.weight is None else read(roles.weight)
    return Columns(*ends, weight, tuple(map(read, roles.covariates)))


def survey(column: Any) -> Counter:
    """Return what `choose_forms` needs of a column, which adds up over its parts."""
    if isinstance(column, Text):
        return column.survey()
    dtype = getattr(column.dtype, "pyarrow_dtype", column.dtype)
    kind, zone = _KINDS.get(column.dtype.kind), getattr(dtype, "tz", None) or ""
    ways = ("day", "month") if kind == "time" else ("",)
    keys = ["rows", *(Form(kind, way, zone) for way in ways)] if kind else []
    return Counter({key: len(column) for key in keys})


def type_columns(columns: Columns, roles: Roles) -> Columns:
    """Convert the weight and the covariates to their forms, or raise `BadRow`."""
    weight, covariates = None, list(columns.covariates)
    if (i := roles.weight) is not None:
        weight = _weights(columns.weight, roles.forms[i], roles.names[i])
    for place, i in enumerate(roles.covariates):
        if i not in roles.unread:
            covariates[place] = _typed(
                covariates[place], roles.forms[i], roles.names[i]
            )
    return columns._replace(weight=weight, covariates=tuple(covariates))


def _typed(column: Any, form: Form, name: Any) -> Column:
    if form.kind == "category":
        coded = column.column if isinstance(column, Text) else as_coded(column)
        spelt = spell(coded.values)
        codes, levels = pd.factorize(spelt.where(~spelt.isin(BLANK)))
        return Coded(coded.decode(codes, -1), levels)
    if isinstance(column, Text):
        column = column.column.decode(as_floats(column.read(form, name)), np.nan)
    elif isinstance(column, pd.Series):
        column = as_floats(column)
    if column.dtype.kind == "f":
        fault = "is infinite. Replace each 'inf' with a number, or with NaN if missing."
        _refuse(np.isinf(column), name, fault)
    return column


def _weights(column: Any, form: Form, name: Any) -> np.ndarray:
    form = NUMBER if form.kind == "category" else form
    fault = (
        "has a weight that is missing (NaN), infinite or not a number. Fill it in, or "
        "drop the row."
    )
    if isinstance(column, Text):
        _refuse(
            column.column.decode(column.convert(form).isna().to_numpy(), True),
            name,
            fault,
        )
    weights = np.asarray(_typed(column, form, name), float)
    _refuse(np.isnan(weights), name, fault)
    _refuse(
        weights < 0,
        name,
        "has a negative weight. A weight counts copies of its row: leave out weight= "
        "to use a signed column as a covariate.",
    )
    return weights


def _refuse(bad: np.ndarray, name: Any, fault: str) -> None:
    if bad.any():
        raise BadRow(int(bad.argmax()), "", f" of column {name!r} {fault}")


def missing(column: Column) -> np.ndarray:
    """Flag the cells that are null or hold nothing but spaces."""
    if isinstance(column, np.ndarray):
        return np.isnan(column)
    values = column.values
    if values.inferred_type == "string":
        blank = np.asarray(values.str.strip() == "", dtype=bool)
    else:
        blank = np.array([isinstance(v, str) and not v.strip() for v in values], bool)
    return column.decode(blank, True) if blank.any() else column.codes < 0


def _ids(table: Table, position: int) -> Column:
    """Return integers, or codes into values that are integers where they can be."""
    column, name = table.cells(position), table.names[position]
    if isinstance(column, pd.Series):
        raise ValueError(
            f"Column {name!r} holds times, and ids are integers or strings. Name the "
            "two id columns with source= and target=, or convert this one to text."
        )
    if isinstance(column, np.ndarray) and column.dtype.kind in "biu":
        if column.dtype == np.uint64 and column.max(initial=0) >= 2**63:
            codes, values = pd.factorize(column)
            return Coded(codes, pd.Index(values.tolist(), dtype=object))
        return column if column.dtype.kind == "i" else column.astype(np.int64)
    absent = missing(column)
    if absent.any():
        row = int(absent.argmax())
        cells = (table.cells(i, slice(row, row + 1)) for i in range(len(table.names)))
        if all(missing(as_coded(cell))[0] for cell in cells):
            raise BadRow(
                row,
                "",
                " is wholly empty (NaN), and every row of X gets a row of output. Drop "
                "such rows first, as with X.dropna(how='all').",
            )
        _refuse(
            absent,
            name,
            "has a missing id (NaN). Drop the row or fill it in. If an id such as 'NA' "
            "was read as missing, read the file with skline.read_edges.",
        )
    if isinstance(column, np.ndarray):
        return _whole(column, name)
    values = column.values
    if values.inferred_type in ("string", "empty"):
        return Coded(column.codes, values)
    if values.dtype.kind == "i":
        return values.to_numpy(np.int64).take(column.codes)
    _whole(np.array([_inexact(v) for v in values]).take(column.codes), name)
    plain = [_plain(v) for v in values]
    return Coded(column.codes, pd.Index(plain, dtype=object, tupleize_cols=False))


def _inexact(value: Any) -> float:
    """Return the part of an id that might not be a whole number."""
    if isinstance(value, Decimal):
        return float(value - value.to_integral_value() if value.is_finite() else value)
    return float(value) if isinstance(value, float | np.floating) else 0.0


def _plain(value: Any) -> Any:
    is_number = isinstance(value, Real | Decimal)
    return int(value) if is_number else value


def _whole(values: np.ndarray, name: Any) -> np.ndarray:
    _refuse(np.isinf(values), name, "has an infinite id (inf). Drop the row or fix it.")
    _refuse(
        values != np.floor(values),
        name,
        "has a fractional id. Ids are integers or strings: name the two id columns "
        "with source= and target=, or convert this one to text.",
    )
    _refuse(
        np.abs(values) >= 2.0 ** (np.finfo(values.dtype).nmant + 1),
        name,
        f"has an id too large for {values.dtype} to hold exactly, so different ids "
        "may have merged. Keep the column as integers or strings from the start.",
    )
    return values.astype(np.int64)
