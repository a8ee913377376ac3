"""Describe each cluster of edges: its size, its covariates and whom it joins."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skline._checks import check_count, check_option
from skline._edges.rows import CodedRows, Rows
from skline._edges.vertices import Vertices
from skline._input.graphs import free_name
from skline._input.spellings import Form
from skline._input.table import Coded, Column
from skline._labels import code_labels, rows_in_memory

UNLABELLED = "(no label)"


class Covariate(NamedTuple):
    """A column as floats or as codes into its levels, and the way back to times."""

    name: Any
    values: Column
    restore: Callable[[np.ndarray], Any] = np.asarray


def read_covariates(rows: Rows, edges: CodedRows) -> Iterator[Covariate]:
    """Yield each covariate as a number, or as a category with its levels in order."""
    for i, column in enumerate(edges.x):
        name = rows.roles.names[rows.roles.covariates[i]]
        if isinstance(column, Coded):
            codes, levels = pd.factorize(column.values, sort=True)
            yield Covariate(name, Coded(column.decode(codes, -1), levels))
        else:
            yield Covariate(name, np.asarray(column, float), clock(rows.roles.form(i)))


def clock(form: Form) -> Callable[[np.ndarray], Any]:
    """Return the function that turns seconds back into a column's kind of time."""

    def restore(seconds: np.ndarray) -> Any:
        if form.kind not in ("time", "duration"):
            return seconds
        micro = np.round(seconds * 1e6).astype(
            "M8[us]" if form.kind == "time" else "m8[us]"
        )
        zone = form.unit
        return pd.DatetimeIndex(micro, tz="UTC").tz_convert(zone) if zone else micro

    return restore


def find_vertices(vertices: Vertices, keys: pd.Index, argument: str) -> np.ndarray:
    """Return each vertex's position among the keys, or -1."""
    if not keys.is_unique:
        twice = keys[keys.duplicated()].tolist()[0]
        raise ValueError(f"{argument} lists vertex {twice!r} twice. Keep one.")
    ids = vertices.index.to_flat_index()
    places = keys.to_flat_index().get_indexer(ids)
    # Row numbers that miss an id are not ids, and any that match do so by accident.
    numbered = isinstance(keys, pd.RangeIndex) and keys.name is None
    if places.max() < 0 or (numbered and places.min() < 0):
        raise ValueError(
            f"{argument} is not indexed by the ids in X: its keys start "
            f"{keys[:3].tolist()}, and lack {ids[places < 0].tolist()[0]!r}. Index it "
            "by id, as with set_index, and give the ids the type that they have in X."
        )
    return places


def group_vertices(vertices: Vertices, labels: Any) -> tuple[np.ndarray, pd.Index]:
    """Return each vertex's group and the groups' names; the unlabelled come last."""
    if isinstance(labels, pd.DataFrame) and labels.shape[1] == 1:
        labels = labels.iloc[:, 0]
    if isinstance(labels, Mapping):
        keys = pd.Index(list(labels), dtype=object, tupleize_cols=False)
        labels = pd.Series(list(labels.values()), index=keys)
    if np.ndim(labels) != 1:
        raise ValueError(
            "vertex_labels must give one label for each id, as a mapping or a Series "
            "such as table.set_index('id')['label']; got "
            f"{type(labels).__name__} of shape {np.shape(labels)}."
        )
    labels = pd.Series(labels)
    places = find_vertices(vertices, labels.index, "vertex_labels")
    codes, names = pd.factorize(labels.iloc[places[places >= 0]], sort=True)
    if names.dtype.kind == "f" and (names == np.round(names)).all():
        names = names.astype(np.int64)  # whole numbers that a gap turned into floats
    groups = np.full(len(places), -1)
    groups[places >= 0] = codes
    if groups.min() < 0:
        names = pd.Index([*names, UNLABELLED], dtype=object, tupleize_cols=False)
    return groups % len(names), names


def vertex_names(vertices: Vertices) -> pd.Index:
    """Return the ids in order of code, without the end of a bipartite graph."""
    return vertices.index.get_level_values("vertex")


def means(codes: np.ndarray, x: np.ndarray, w: np.ndarray, count: int) -> np.ndarray:
    """Return each group's weighted mean, without the missing values."""
    seen = ~np.isnan(x)
    total = np.bincount(codes, w * seen, count)
    sums = np.bincount(codes, w * np.where(seen, x, 0), count)
    return sums / np.where(total > 0, total, np.nan)


def _medians(codes: np.ndarray, x: np.ndarray, w: np.ndarray, count: int) -> np.ndarray:
    table = pd.DataFrame({"group": codes, "x": x, "w": w})
    table = table[~np.isnan(x) & (w > 0)].sort_values("x")
    weights = table.groupby("group")["w"]
    below = weights.cumsum() / weights.transform("sum")
    low, high = (
        table[below > 0.5 + margin].groupby("group")["x"].first()
        for margin in (-1e-12, 1e-12)
    )
    return ((low + high) / 2).reindex(range(count)).to_numpy()


def commonest(
    codes: np.ndarray, items: np.ndarray, w: np.ndarray, top: int
) -> pd.DataFrame:
    """Return each group's heaviest items with their shares; item -1 is missing."""
    keep = (items >= 0) & (w > 0)
    table = pd.DataFrame({"group": codes[keep], "item": items[keep], "share": w[keep]})
    table = table.groupby(["group", "item"], as_index=False).sum()
    table["share"] /= table.groupby("group")["share"].transform("sum")
    table = table.sort_values("share", ascending=False, kind="stable")
    return table.groupby("group").head(top)


def percent(share: float) -> str:
    """Write a share, without rounding it to none or to all."""
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _listed(table: pd.DataFrame, name: Callable[[int], Any], count: int) -> list:
    texts: list[list[str]] = [[] for _ in range(count)]
    for group, item, share in table.itertuples(index=False):
        texts[group].append(f"{name(item)} ({percent(share)})")
    return [", ".join(parts) or None for parts in texts]


def summarize(
    X: Any,
    labels: Any,
    vertex_labels: Any = None,
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    covariates: Any = None,
    directed: bool = False,
    bipartite: bool = False,
    statistic: str = "mean",
    top: int = 3,
) -> pd.DataFrame:
    """Describe each cluster of edges: its size, its covariates and whom it joins.

    Parameters
    ----------
    X : table of shape (n_edges, n_columns)
        An edge list in memory.
    labels : array-like of shape (n_edges,)
        A cluster for each row, from any method.
    vertex_labels : mapping, Series or array-like, default=None
        A group for each id: a model's ``vertex_labels_``, or classes of your own.
        Vertices that it leaves out form the group "(no label)". An array or list is
        indexed by integer ids.
    source, target : str or int, default=None
        The columns of the two ends, as for the estimators.
    weight : str or int, default=None
        A column of weights, by which every share and average is then weighted.
    covariates : list of str or int, default=None
        The columns to describe; by default all but the ends and the weight.
    directed : bool, default=False
        Whether the pairs of groups are ordered.
    bipartite : bool, default=False
        Whether the two columns have separate ids. The keys of `vertex_labels` are
        then ``("source", id)`` and ``("target", id)``.
    statistic : {"mean", "median"}, default="mean"
        The average to give for a number.
    top : int, default=3
        The most pairs of groups, or vertices, to name for a cluster.

    Returns
    -------
    summary : DataFrame
        A row for each cluster, indexed by its label, in sorted order.

        ``edges``
            The number of rows.
        ``share``
            The cluster's share of all rows, or of all the weight.
        a column for each covariate
            The average of a number or a time, in its own units, or the commonest
            value of a category with its share. Missing values are left out. A name
            that is taken gets ``.1``, as in pandas.
        ``joins``
            The commonest pairs of groups, with their shares of the cluster.
        ``hubs``
            In place of ``joins`` if there are no `vertex_labels`: the busiest
            vertices, with the share of the cluster's edges that touch each.

    See Also
    --------
    skline.plotting.plot_profiles : The covariates as a picture.
    skline.plotting.plot_block_pairs : The pairs of groups as a picture.

    Examples
    --------
    >>> import pandas as pd
    >>> from skline import summarize
    >>> calls = pd.DataFrame(
    ...     {"source": list("aabc"), "target": list("bbcd"), "minutes": [2, 4, 30, 50]}
    ... )
    >>> teams = {"a": "sales", "b": "sales", "c": "legal", "d": "legal"}
    >>> summarize(calls, [0, 0, 1, 1], teams, top=1)  # doctest: +NORMALIZE_WHITESPACE
             edges  share  minutes                 joins
    cluster
    0            2    0.5      3.0  sales – sales (100%)
    1            2    0.5     40.0   legal – legal (50%)
    """
    check_option(directed, "directed", (True, False))
    check_option(bipartite, "bipartite", (True, False))
    check_option(statistic, "statistic", ("mean", "median"))
    check_count(top, "top")
    rows = rows_in_memory(
        X,
        source=source,
        target=target,
        weight=weight,
        covariates=covariates,
        bipartite=bipartite,
    )
    codes, clusters = code_labels(labels, X, rows.census.n_rows)
    edges, count = CodedRows.join(rows.parts.items), len(clusters)
    w = edges.weights
    if vertex_labels is None:
        last, whom = "hubs", _hubs(edges, codes, count, rows.vertices, top)
    else:
        groups, names = group_vertices(rows.vertices, vertex_labels)
        link = "→" if directed else "–"
        r, s, k = groups[edges.u], groups[edges.v], len(names)
        if not (directed or bipartite):
            r, s = np.minimum(r, s), np.maximum(r, s)
        pairs = commonest(codes, r * k + s, w, top)
        last = "joins"
        whom = _listed(pairs, lambda p: f"{names[p // k]} {link} {names[p % k]}", count)
    table: dict = {
        "edges": np.bincount(codes),
        "share": np.bincount(codes, w) / w.sum(),
    }
    average = means if statistic == "mean" else _medians
    for name, values, restore in read_covariates(rows, edges):
        free = free_name(name, {*table, last})
        if isinstance(values, Coded):
            levels = commonest(codes, values.codes, w, 1)
            table[free] = _listed(levels, values.values.__getitem__, count)
        else:
            table[free] = restore(average(codes, values, w, count))
    table[last] = whom
    return pd.DataFrame(table, index=clusters.rename("cluster"))


def _hubs(
    edges: CodedRows, codes: np.ndarray, count: int, vertices: Vertices, top: int
) -> list:
    w, other = edges.weights, edges.u != edges.v  # a loop touches its vertex once
    codes_twice, w_twice = np.append(codes, codes[other]), np.append(w, w[other])
    table = commonest(codes_twice, np.append(edges.u, edges.v[other]), w_twice, top)
    at = table["group"].to_numpy()
    ends_per_edge = np.bincount(codes_twice, w_twice)[at] / np.bincount(codes, w)[at]
    table = table.assign(share=(table["share"] * ends_per_edge).round(12))
    return _listed(table, vertex_names(vertices).__getitem__, count)
