"""Code the rows of an edge list, sample them, and map functions over them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skline._edges.hashing import mix
from skline._edges.parts import Parts, count_threads
from skline._edges.vertices import Vertices, distinct, union
from skline._input.columns import Columns, missing, read_columns, survey, type_columns
from skline._input.doubts import doubt_header, refuse_matrix
from skline._input.names import called
from skline._input.roles import Roles, find_roles
from skline._input.table import (
    BadRow,
    Coded,
    Column,
    Sized,
    is_dask,
    open_table,
)
from skline._input.values import choose_forms

BATCH = 1 << 15  # rows at a time in a map or a sum, so that temporaries stay in cache


def trim(column: Any) -> Any:
    """Forget the values that no row of a coded column uses."""
    if isinstance(column, np.ndarray):
        return column
    used, codes = np.unique(column.codes, return_inverse=True)
    kept = used[used >= 0]
    return Coded(codes - (len(used) - len(kept)), column.values[kept])


def stack(columns: list) -> Column:
    """Join the pieces of one column end to end."""
    columns = [column for column in columns if len(column)] or columns[:1]
    pieces = [column for column in columns if isinstance(column, Coded)]
    if not pieces:
        return np.concatenate(columns)
    values = pieces[0].values.append([piece.values for piece in pieces[1:]]).unique()
    codes = [piece.decode(values.get_indexer(piece.values), -1) for piece in pieces]
    return Coded(np.concatenate(codes), values)


@dataclass(frozen=True)
class CodedRows(Sized):
    """Consecutive rows: vertex codes (-1 if unseen), weights and typed covariates."""

    u: np.ndarray
    v: np.ndarray
    w: np.ndarray | None = None
    x: tuple[Column, ...] = ()

    def __len__(self) -> int:
        return len(self.u)

    def __getitem__(self, rows: Any) -> "CodedRows":
        w = None if self.w is None else self.w[rows]
        return CodedRows(self.u[rows], self.v[rows], w, tuple(x[rows] for x in self.x))

    @staticmethod
    def join(pieces: list) -> "CodedRows":
        """Return the rows of several chunks, end to end."""
        w = None if pieces[0].w is None else np.concatenate([p.w for p in pieces])
        return CodedRows(
            np.concatenate([piece.u for piece in pieces]),
            np.concatenate([piece.v for piece in pieces]),
            w,
            tuple(stack(list(x)) for x in zip(*(p.x for p in pieces), strict=True)),
        )

    def cut(self, count: int) -> list["CodedRows"]:
        """Return `count` nearly equal runs of rows."""
        edges = np.linspace(0, len(self), count + 1).astype(int)
        return [self[edges[i] : edges[i + 1]] for i in range(count)]

    def batches(self, ways: int = 1) -> list["CodedRows"]:
        """Return one or more short runs, long enough to be dealt out so many ways."""
        return self.cut(max(1, -(-len(self) // (BATCH * max(1, ways // 4)))))

    def nonzero(self) -> "CodedRows":
        """Return the rows whose weight is not zero."""
        return self if self.w is None or self.w.all() else self[self.w > 0]

    @property
    def weights(self) -> np.ndarray:
        """The weights, which are ones if there are none."""
        return np.ones(len(self)) if self.w is None else self.w


class Census(NamedTuple):
    """What one pass over the checked columns finds."""

    n_rows: int
    total: float  # of the weights
    gaps: np.ndarray  # for each covariate, whether a value is missing
    low: np.ndarray  # and, if it is numeric, its range
    high: np.ndarray


@dataclass(frozen=True)
class Rows:
    """A whole edge list as parts that are `CodedRows`, in the order of its rows."""

    parts: Parts
    vertices: Vertices
    roles: Roles
    census: Census

    def sample(self, size: int) -> CodedRows:
        """Return about `size` rows, chosen by their content alone."""
        share = size / self.census.n_rows
        return CodedRows.join(self.parts.gather(_sample, share, self.census))


def count_parts(entries: int, n: int) -> int:
    """Choose parts large enough that a per-vertex result from each stays cheap."""
    most = min(entries // max(1 << 17, 4 * n), 16)
    return 1 << max(0, int(most).bit_length() - 1)


def open_roles(X: Any, **arguments: Any) -> Roles:
    """Check that X is an edge list, and resolve the arguments of `find_roles`."""
    table = open_table(X)
    given = {end: arguments.get(end) is not None for end in ("source", "target")}
    if is_dask(X) and not all(given[end] or called(table.names, end) for end in given):
        from skline._edges.dask import sample

        table = open_table(sample(X))
    if any(given.values()):
        return find_roles(table, **arguments)
    refuse_matrix(X, table)
    roles = find_roles(table, **arguments)
    doubt_header(table, (roles.source, roles.target))
    return roles


def checked_columns(
    X: Any, roles: Roles, n_jobs: int | None
) -> tuple[Parts, Roles, Census]:
    """Read X into parts that are typed `Columns`, and report its first bad row.

    The roles come back with the columns' forms, which are chosen over all the parts.
    """
    if is_dask(X):
        from skline._edges.dask import DaskParts

        tables: Parts = DaskParts.of(X)
    else:
        tables = Parts([X], count_threads(n_jobs))
    columns = tables.map(_attempt, _read, roles)
    surveys = columns.reduce(_survey, roles, combine=_add_surveys)
    roles = replace(roles, forms=choose_forms(surveys))
    columns = columns.map(_attempt, type_columns, roles)
    counts: list[Census] = []
    for count in columns.gather(_census):
        if isinstance(count, BadRow):
            above = sum(before.n_rows for before in counts)
            raise count.located(offset=above)
        counts.append(count)
    sizes, totals, gaps, lows, highs = zip(*counts, strict=True)
    if not sum(sizes):
        raise ValueError("X has 0 sample(s): an edge list needs at least one row.")
    if not sum(totals):
        raise ValueError("Every weight is zero, so there are no edges. Check weight=.")
    if not 1e-60 < sum(totals) < 1e60:  # their fourth powers must fit in a float
        raise ValueError(
            f"The weights in column {roles.names[roles.weight or 0]!r} sum to "
            f"{sum(totals):.3g}, outside the limits of 1e-60 and 1e60. Rescale them."
        )
    extremes = np.stack(gaps).max(0), np.stack(lows).min(0), np.stack(highs).max(0)
    return columns, roles, Census(sum(sizes), sum(totals), *extremes)


def read_rows(
    X: Any, *, bipartite: bool = False, n_jobs: int | None = None, **arguments: Any
) -> Rows:
    """Check and code an edge list; `arguments` are those of `find_roles`."""
    roles = open_roles(X, bipartite=bipartite, **arguments)
    columns, roles, census = checked_columns(X, roles, n_jobs)
    sources, targets = columns.reduce(_ends, combine=_unions)
    names = roles.names[roles.source], roles.names[roles.target]
    vertices = Vertices(sources, targets, names, bipartite)
    parts = columns.map(_code, vertices, roles)
    parts = parts.spread(CodedRows.cut, count_parts(2 * census.n_rows, len(vertices)))
    return Rows(parts, vertices, roles, census)


def code_rows(X: Any, vertices: Vertices, roles: Roles) -> CodedRows:
    """Check and code a table in memory, against vertices that are already known."""
    return _code(table_columns(X, roles), vertices, roles)


def table_columns(X: Any, roles: Roles) -> Columns:
    """Return the checked columns of a table in memory."""
    try:
        return type_columns(_read(X, roles), roles)
    except BadRow as fault:
        raise fault.located() from None


def map_rows(
    chunks: list[CodedRows],
    function: Callable[[CodedRows], np.ndarray],
    n_jobs: int | None,
) -> np.ndarray:
    """Apply a function in batches, into one array with an entry for each row."""
    batches = [batch for chunk in chunks for batch in chunk.batches()]
    first = function(batches[0])
    if len(batches) == 1:
        return first
    ends = np.cumsum([len(batch) for batch in batches])
    result = np.empty((ends[-1], *first.shape[1:]), first.dtype)
    result[: ends[0]] = first

    def fill(i: int) -> None:
        result[ends[i - 1] : ends[i]] = function(batches[i])

    Parts(range(1, len(batches)), count_threads(n_jobs)).gather(fill)
    return result


def sum_batches(chunk: CodedRows, function: Callable, *args: Any) -> Any:
    """Sum a function with a small result over the batches of a chunk."""
    return Parts(chunk.batches()).reduce(function, *args)


def _read(X: Any, roles: Roles) -> Columns:
    return read_columns(open_table(X), roles)


def _attempt(part: Any, step: Callable, roles: Roles) -> Columns | BadRow:
    """Return a part's fault in place of raising it, so that the first can be found."""
    try:
        return part if isinstance(part, BadRow) else step(part, roles)
    except BadRow as fault:
        return fault


def _survey(columns: Columns | BadRow, roles: Roles) -> dict[int, Counter]:
    places = [i for i in (*roles.covariates, roles.weight) if i is not None]
    if isinstance(columns, BadRow):
        return {i: Counter() for i in places}
    raw = (*columns.covariates, columns.weight)
    return {i: survey(column) for i, column in zip(places, raw, strict=False)}


def _add_surveys(first: dict, second: dict) -> dict:
    return {i: first[i] + second[i] for i in first}


def _census(columns: Columns | BadRow) -> Census | BadRow:
    if isinstance(columns, BadRow):
        return columns
    size = len(columns.source)
    gaps = np.zeros(len(columns.covariates), bool)
    low, high = np.full(len(gaps), np.inf), np.full(len(gaps), -np.inf)
    for i, column in enumerate(columns.covariates if size else ()):
        gaps[i] = missing(column).any()
        if isinstance(column, np.ndarray):
            low[i] = np.fmin(np.fmin.reduce(column), np.inf)
            high[i] = np.fmax(np.fmax.reduce(column), -np.inf)
    total = size if columns.weight is None else columns.weight.sum()
    return Census(size, float(total), gaps, low, high)


def _ends(columns: Columns) -> tuple[pd.Index, pd.Index]:
    return distinct(columns.source), distinct(columns.target)


def _unions(first: tuple, second: tuple) -> tuple:
    return union(first[0], second[0]), union(first[1], second[1])


def _code(columns: Columns, vertices: Vertices, roles: Roles) -> CodedRows:
    return CodedRows(
        vertices.code(columns.source, 0, roles.names[roles.source]),
        vertices.code(columns.target, 1, roles.names[roles.target]),
        columns.weight,
        columns.covariates,
    )


def _sample(chunk: CodedRows, share: float, census: Census) -> CodedRows:
    if share < 1:
        limit = np.uint64(share * 2.0**64)
        chunk = chunk[
            np.concatenate(
                [_hash(b, census) < limit for b in chunk.batches()]
            ).nonzero()
        ]
    chunk = chunk.nonzero()
    return replace(chunk, x=tuple(trim(x) for x in chunk.x))


def _hash(chunk: CodedRows, census: Census) -> np.ndarray:
    """Hash a row's pair, and enough of its covariates to tell repeats apart."""
    u, v = chunk.u.astype(np.int64), chunk.v
    key = (u + v) + (np.abs(u - v) << 32)
    for i in np.flatnonzero(census.low < census.high)[:2]:
        column, low, high = chunk.x[i], census.low[i], census.high[i]
        if not isinstance(column, Coded):
            # Distance from mid-range, as a share of the range, has no units.
            place = np.abs((column - low) / (high - low) - 0.5) * (np.pi * 1e4)
            key = key * 1_000_003 + np.fmax(place, 0).astype(np.int64)
    return mix(key)
