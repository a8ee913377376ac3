"""Read any supported container column by column."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse as sp

CONVERT = "Convert it with skline.to_edge_list(...) first."
_COMPLEX = "Complex data not supported: split it into two real columns."
_CONVERTIBLE = ("integer", "floating", "boolean", "datetime", "timedelta")
_SAMPLE = 1 << 10


class BadRow(Exception):
    """A fault in one row: its number, and the words before and after its place."""

    def located(
        self, place: Callable[[int], str] = "row {}".format, offset: int = 0
    ) -> ValueError:
        """Return the error to show, given a function that names a row."""
        row, before, after = self.args
        where = place(row + offset)
        return ValueError(f"{before}{where if before else where.title()}{after}")


class Sized:
    """A record that weighs what its fields weigh, for a Dask worker to count."""


@dataclass(frozen=True)
class Coded(Sized):
    """A column of text or other objects, as codes (-1 if missing) into its values."""

    codes: np.ndarray
    values: pd.Index
    categorical: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Coded":
        return Coded(self.codes[rows], self.values, self.categorical)

    def decode(self, each: np.ndarray, missing: Any) -> np.ndarray:
        """Give every row the entry of `each` that belongs to its value."""
        return np.append(each, np.array(missing, dtype=each.dtype)).take(self.codes)


Column = np.ndarray | Coded


@dataclass(frozen=True)
class Table:
    """Column names, which are positions if there are none, and a column reader."""

    names: list
    n_rows: int
    read: Callable[[int, Any], Column | pd.Series]  # a position, and which rows

    def cells(self, position: int, rows: Any = None) -> Column | pd.Series:
        """Return a column, which is a Series if it holds times."""
        try:
            return self.read(position, slice(self.n_rows) if rows is None else rows)
        except TypeError as error:
            graph = " For a graph's edges, pass skline.to_edge_list(graph)."
            raise TypeError(
                "Each cell of the X argument must be a string or a number, but column "
                f"{self.names[position]!r} holds something else ({error}). Drop it, or "
                f"convert it with astype(str).{graph * ('dict' in str(error))}"
            ) from None

    def head(self, position: int, size: int) -> list[str]:
        """Return a column's first cells as text, with blanks for the missing."""
        column = as_coded(self.cells(position, slice(size)))
        return [str(column.values[code]) if code >= 0 else "" for code in column.codes]


def spread(size: int, most: int = _SAMPLE) -> np.ndarray:
    """Return the rows of a sample: all, or the first few and others from end to end."""
    if size <= most:
        return np.arange(size)
    rest = np.linspace(most // 8, size - 1, most - most // 8).astype(np.int64)
    return np.r_[: most // 8, rest]


def as_coded(column: Column | pd.Series) -> Coded:
    """Return a column as codes into its values."""
    if isinstance(column, Coded):
        return column
    codes, values = pd.factorize(column)
    return Coded(codes, pd.Index(values))


def is_dask(X: Any) -> bool:
    """Tell whether X is a Dask DataFrame, without importing Dask."""
    return nw.dependencies.is_dask_dataframe(X)


def open_table(X: Any) -> Table:
    """Wrap an array, a list of rows or a dataframe; a Dask one shows only its names."""
    if is_dask(X):
        X = X._meta
    if sp.issparse(X):
        raise TypeError(f"X is a sparse matrix, not an edge list. {CONVERT}")
    if hasattr(type(X), "is_directed"):
        raise TypeError(f"X is a graph object, not an edge list. {CONVERT}")
    if isinstance(X, pd.DataFrame):
        return Table(
            list(X.columns), len(X), lambda i, r: from_pandas(X.iloc[:, i].iloc[r])
        )
    if hasattr(type(X), "num_rows") and hasattr(X, "__arrow_c_stream__"):
        X = nw.from_arrow(X, backend="pyarrow")  # a record batch, among others
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy table. Call its collect() method first.")
    if isinstance(frame, nw.DataFrame):
        return Table(
            frame.columns, len(frame), lambda i, r: _from_narwhals(frame[:, i][r])
        )
    array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if array.dtype.kind == "c":
        raise ValueError(_COMPLEX)
    if array.dtype.names:
        return open_table(pd.DataFrame(array))
    if array.ndim == 1 and not array.size:
        array = array.reshape(0, 2)
    if array.ndim != 2:
        raise ValueError(
            f"Expected a 2D table with a row for each edge, got {type(X).__name__} of "
            f"shape {array.shape}. Reshape your data into equally long rows of "
            "(source, target, ...), or read a file with skline.read_edges(path)."
        )
    names = list(range(array.shape[1]))
    return Table(names, len(array), lambda i, rows: _from_array(array[rows, i]))


def _from_array(values: np.ndarray) -> Column | pd.Series:
    if values.dtype.kind in "biuf":
        return values
    return from_pandas(pd.Series(values, dtype=object if values.dtype == "O" else None))


def from_pandas(series: pd.Series) -> Column | pd.Series:
    """Return a Series as an array or as codes, unless it holds times."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return Coded(series.cat.codes.to_numpy(), series.cat.categories, True)
    if series.dtype == object and pd.api.types.infer_dtype(series) in _CONVERTIBLE:
        series = series.infer_objects()
        if pd.api.types.infer_dtype(series) == "boolean":
            series = series.astype("boolean")
    kind = series.dtype.kind
    if kind == "c":
        raise ValueError(_COMPLEX)
    if kind in "mM":
        return series
    if kind not in "biuf":
        return as_coded(series)
    if isinstance(series.dtype, np.dtype) or (kind != "f" and not series.hasnans):
        return series.to_numpy(getattr(series.dtype, "numpy_dtype", None))
    return series.to_numpy(float, na_value=np.nan)


def _from_narwhals(series: nw.Series) -> Column | pd.Series:
    if series.dtype.is_nested():
        raise TypeError(
            f"Column {series.name!r} holds lists or structs. Unnest it or drop it."
        )
    categorical = series.dtype in (nw.Categorical, nw.Enum)
    if categorical and series.implementation.is_pyarrow():  # not always of strings
        return from_pandas(series.to_native().to_pandas())
    if zone := getattr(series.dtype, "time_zone", None):
        return pd.to_datetime(pd.Series(series.to_numpy()), utc=True).dt.tz_convert(
            zone
        )
    if not categorical and series.dtype != nw.String:
        return _from_array(series.to_numpy())
    series = series.cast(nw.String)
    values = series.drop_nulls().unique(maintain_order=True).to_list()
    if not values:
        return np.full(len(series), np.nan)
    filled = series.fill_null(values[0]).replace_strict(
        values, list(range(len(values))), return_dtype=nw.Int32
    )
    codes = np.where(series.is_null().to_numpy(), -1, filled.to_numpy())
    return Coded(codes, pd.Index(values), categorical)


def as_floats(times: pd.Series) -> np.ndarray:
    """Return a Series as floats, with moments and durations in seconds."""
    if times.dtype.kind not in "mM":
        return times.to_numpy(float, na_value=np.nan)
    if times.dtype.kind == "M":
        times = pd.DatetimeIndex(pd.to_datetime(times, utc=True, cache=False))
        times = times - pd.Timestamp(0, unit="s", tz="UTC").as_unit("s")
    return np.asarray(pd.TimedeltaIndex(times) / pd.Timedelta(seconds=1), dtype=float)
