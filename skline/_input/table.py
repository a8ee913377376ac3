"""Read any supported container column by column, and say which column is what."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import scipy.sparse as sp

from skline._checks import SklineWarning

_CONVERT = "Convert it with skline.to_edge_list(...) first."


@dataclass(frozen=True)
class Coded:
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


class Table(NamedTuple):
    """Column names, which are positions if there are none, and a column reader."""

    names: list
    n_rows: int
    column: Callable[[int], Column]


@dataclass(frozen=True)
class Roles:
    """The positions of the columns that have a part to play."""

    names: list
    source: int
    target: int
    weight: int | None = None
    covariates: tuple[int, ...] = ()

    def without_weight(self) -> "Roles":
        """Return the roles for placing new rows, whose weights do not matter."""
        return replace(self, weight=None)


def is_dask(X: Any) -> bool:
    """Tell whether X is a Dask DataFrame, without importing Dask."""
    return nw.dependencies.is_dask_dataframe(X)


def open_table(X: Any) -> Table:
    """Wrap an array, a list of rows or a dataframe; a Dask one shows only its names."""
    if is_dask(X):
        X = X._meta
    if sp.issparse(X):
        raise TypeError(f"X is a sparse matrix, not an edge list. {_CONVERT}")
    if hasattr(X, "is_directed"):
        raise TypeError(f"X is a graph object, not an edge list. {_CONVERT}")
    if isinstance(X, pd.DataFrame):
        return Table(list(X.columns), len(X), lambda i: _from_pandas(X.iloc[:, i]))
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy table. Call its collect() method first.")
    if isinstance(frame, nw.DataFrame):
        return Table(frame.columns, len(frame), lambda i: _from_narwhals(frame[:, i]))
    array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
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
    return Table(
        list(range(array.shape[1])), len(array), lambda i: _from_array(array[:, i])
    )


def _from_array(values: np.ndarray) -> Column:
    if values.dtype.kind in "biuf":
        return values
    return _from_pandas(
        pd.Series(values, dtype=object if values.dtype == "O" else None)
    )


def _from_pandas(series: pd.Series) -> Column:
    if isinstance(series.dtype, pd.CategoricalDtype):
        return Coded(series.cat.codes.to_numpy(), series.cat.categories, True)
    if series.dtype == object and pd.api.types.infer_dtype(series) in _CONVERTIBLE:
        series = series.infer_objects()
    kind = series.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported: split it into two real columns.")
    if kind in "mM":
        return seconds(series)
    if kind == "f" and not isinstance(series.dtype, np.dtype):
        return series.to_numpy(float, na_value=np.nan)
    if kind == "f" or (kind in "biu" and not series.hasnans):
        return series.to_numpy(getattr(series.dtype, "numpy_dtype", None))
    if kind in "biu":
        return series.to_numpy(float, na_value=np.nan)
    try:
        codes, values = pd.factorize(series)
    except TypeError as error:
        raise TypeError(
            f"Each cell of the X argument must be a string or a number: {error}."
        ) from None
    return Coded(codes, pd.Index(values))


_CONVERTIBLE = ("integer", "floating", "boolean")


def _from_narwhals(series: nw.Series) -> Column:
    categorical = series.dtype in (nw.Categorical, nw.Enum)
    if not categorical and series.dtype != nw.String:
        return _from_array(series.to_numpy())
    series = series.cast(nw.String)
    values = series.drop_nulls().unique(maintain_order=True).to_list()
    if not values:
        return np.full(len(series), np.nan)
    codes = series.fill_null(values[0]).replace_strict(
        values, list(range(len(values))), return_dtype=nw.Int32
    )
    codes = np.where(series.is_null().to_numpy(), -1, codes.to_numpy())
    return Coded(codes, pd.Index(values), categorical)


def seconds(times: Any) -> np.ndarray:
    """Turn moments or durations into seconds, with NaN for a missing one."""
    if times.dtype.kind == "M":
        times = pd.DatetimeIndex(pd.to_datetime(times, utc=True))
        times = times - pd.Timestamp(0, unit="s", tz="UTC").as_unit("s")
    return np.asarray(pd.TimedeltaIndex(times) / pd.Timedelta(seconds=1), dtype=float)


def find_roles(
    names: list,
    *,
    source: Any = None,
    target: Any = None,
    weight: Any = None,
    covariates: Sequence | str | None = (),
) -> Roles:
    """Resolve column arguments; `covariates=None` means all the other columns."""
    # pandas and Polars give these names to the row numbers of a saved table.
    usable = [
        i
        for i, name in enumerate(names)
        if not (i == 0 and name in ("Unnamed: 0", "", "Unnamed: 0.1"))
        and not (i == 1 and name == "Unnamed: 0")
    ]
    if len(usable) < 2 and (source is None or target is None):
        raise ValueError(
            f"X has {len(usable)} feature(s) (shape=(n, {len(usable)})) while a "
            "minimum of 2 is required: an edge list needs a source column and a "
            f"target column. Its columns are {names}; if they ran together, read the "
            "file with skline.read_edges."
        )
    given = {"source": source, "target": target, "weight": weight}
    found = {
        role: _position(names, key, role)
        for role, key in given.items()
        if key is not None
    }
    for role in ("source", "target"):
        named = [i for i in usable if str(names[i]).strip().lower() == role]
        named = [i for i in named if i not in found.values()]
        if role not in found and len(named) > 1:
            raise ValueError(f"Several columns are called {role!r}. Pass {role}=.")
        if role not in found and named:
            found[role] = named[0]
    for role, other in (("source", "target"), ("target", "source")):
        if role not in found:
            free = [i for i in usable if i not in found.values()]
            ends = [i for i in usable if i != found.get("weight")][:2]
            if not free or found.get(other, ends[0]) not in ends:
                raise ValueError(
                    f"Cannot tell which of the columns {names} is the {role}. "
                    f"Pass {role}= with its name or position."
                )
            found[role] = free[0]
    if len(set(found.values())) < len(found):
        raise ValueError(
            f"source, target and weight must be different columns; got {given}."
        )
    if covariates is None:
        chosen = [i for i in usable if i not in found.values()]
    else:
        keys: Any = [covariates] if np.ndim(covariates) == 0 else covariates
        chosen = [_position(names, key, "covariates") for key in keys]
        if {found["source"], found["target"]} & set(chosen):
            raise ValueError(
                f"covariates must not include the source or target; got {covariates!r}."
            )
    return Roles(
        names, found["source"], found["target"], found.get("weight"), tuple(chosen)
    )


def _position(names: list, key: Any, argument: str) -> int:
    if isinstance(key, Integral) and not isinstance(key, bool):
        if -len(names) <= int(key) < len(names):
            return int(key) % len(names)
    elif isinstance(key, str) and names.count(key) == 1:
        return names.index(key)
    raise ValueError(
        f"{argument}={key!r} does not name one column of X. Give a position or one "
        f"of the names {names[:30]}."
    )


def refuse_adjacency(X: Any, table: Table) -> None:
    """Stop an adjacency matrix from being read as edges, one to a row."""
    width = len(table.names)
    unnamed = table.names == list(range(width))
    if isinstance(X, list) and X and isinstance(X[0], tuple):
        return
    labelled = isinstance(X, pd.DataFrame) and not unnamed
    if (
        labelled
        and width > 1
        and list(map(str, X.index[: width + 1])) == [str(name) for name in table.names]
    ):
        raise ValueError(f"X is an adjacency matrix, not an edge list. {_CONVERT}")
    square = width == table.n_rows
    if not unnamed or not (square or width >= 5) or not table.n_rows:
        return
    head = [table.column(i) for i in range(min(width, 8))]
    numbers = [column[:1000] for column in head if isinstance(column, np.ndarray)]
    if len(numbers) < len(head):
        return
    values = np.column_stack(numbers)
    binary = np.isin(values, (0, 1)).all()
    if square and (width > 3 or not values.trace() or (values == values.T).all()):
        raise ValueError(
            f"X is a square {width} × {width} array, which looks like an adjacency "
            f"matrix. {_CONVERT} If its rows really are edges, pass source=0, target=1."
        )
    if binary and width >= 5:
        warnings.warn(
            f"X has {width} unnamed columns of zeros and ones, and was read as an edge "
            "list whose first two columns are the ends. If it is an adjacency matrix, "
            "convert it with skline.to_edge_list(...).",
            SklineWarning,
            stacklevel=2,
        )
