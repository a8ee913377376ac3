"""Heat maps of the pairs of blocks, and of the clusters' covariates."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.image import AxesImage

from skline._checks import check_count, check_option
from skline._edges.rows import CodedRows
from skline._input.table import Coded
from skline._labels import code_labels, rows_in_memory
from skline._summary import (
    Covariate,
    commonest,
    group_vertices,
    means,
    percent,
    read_covariates,
)
from skline.plotting._style import (
    PLAIN,
    Drawing,
    cluster_colors,
    cluster_legend,
    number,
    open_axes,
    short,
)

_MOST_GROUPS = 500


def plot_block_pairs(
    X: Any,
    vertex_labels: Any,
    *,
    labels: Any = None,
    covariate: str | int | None = None,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    directed: bool = False,
    bipartite: bool = False,
    ax: Axes | None = None,
) -> Drawing:
    """Draw a heat map with a cell for each pair of vertex groups.

    A cell shows the edges per pair of vertices, unless `labels` or `covariate` is
    given. It is blank if there are no edges.

    Parameters
    ----------
    X : table of shape (n_edges, n_columns)
        An edge list in memory.
    vertex_labels : mapping, Series or array-like
        A group for each id, as for :func:`skline.summarize`; at most 500 groups.
    labels : array-like of shape (n_edges,), default=None
        A cluster for each row. Each cell then shows its commonest cluster.
    covariate : str or int, default=None
        A numeric column. Each cell then shows its mean.
    source, target, weight : str or int, default=None
        The columns of the two ends and of the weights, as for the estimators.
    directed : bool, default=False
        Whether rows are the sources' groups and columns the targets'.
    bipartite : bool, default=False
        Whether the two columns have separate ids.
    ax : Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    drawing : Drawing
        Its `data` holds the cells, labelled by group.

    Examples
    --------
    >>> from skline.datasets import make_edge_sbm
    >>> from skline.plotting import plot_block_pairs
    >>> edges, _, blocks = make_edge_sbm([200, 200], (0.3, 0.1), random_state=0)
    >>> plot_block_pairs(edges, blocks).data.round(1)
         0    1
    0  0.3  0.1
    1  0.1  0.3
    """
    check_option(directed, "directed", (True, False))
    if labels is not None and covariate is not None:
        raise ValueError("A cell shows one thing. Pass labels or covariate, not both.")
    rows = rows_in_memory(
        X,
        source=source,
        target=target,
        weight=weight,
        covariates=() if covariate is None else [covariate],
        bipartite=bipartite,
    )
    groups, names = group_vertices(rows.vertices, vertex_labels)
    if (k := len(names)) > _MOST_GROUPS:
        raise ValueError(
            f"vertex_labels has {k} groups, past the limit of {_MOST_GROUPS}. Merge "
            "the small ones."
        )
    edges, ordered = CodedRows.join(rows.parts.items), directed or bipartite
    # The vertices of each group that can be sources, and those that can be targets.
    down, across = (
        np.bincount(side, minlength=k).astype(float)
        for side in (
            np.split(groups, [len(rows.vertices.ends[0].index)])
            if bipartite
            else (groups, groups)
        )
    )
    r, s = groups[edges.u], groups[edges.v]
    cell_of = np.arange(k * k).reshape(k, k)
    if not ordered:
        cell_of = np.minimum(cell_of, cell_of.T)
    cells, w = cell_of[r, s], edges.weights
    if labels is not None:
        codes, clusters = code_labels(labels, X, len(edges))
        best = commonest(cells, codes, w, 1).set_index("group")["item"]
        values = best.reindex(range(k * k), fill_value=-1).to_numpy()
    elif covariate is not None:
        (column,) = read_covariates(rows, edges)
        if isinstance(column.values, Coded):
            raise ValueError(
                f"covariate={covariate!r} is a category, which has no mean. Pass the "
                "column as labels= to see its commonest value."
            )
        values, title = means(cells, column.values, w, k * k), f"mean {column.name}"
    else:
        pairs = np.outer(down, across)
        if not bipartite:
            within = down * (down - 1) / (2 - directed)
            np.fill_diagonal(pairs, np.maximum(within, 1))
        values = np.bincount(cells, w, k * k) / np.maximum(pairs, 1).ravel()
        values[values == 0] = np.nan
        title = f"{'edges' if weight is None else 'weight'} per pair of vertices"
    values = values[cell_of][down > 0][:, across > 0]
    row_names, column_names = names[down > 0], names[across > 0]
    side = np.clip(3.2 + 0.18 * max(values.shape), 4, 8)
    ax = open_axes(ax, side + 1.3, side)
    if labels is None:
        image = _shade(ax, values, short(title, 40))
        if max(values.shape) <= 8:
            _write(
                image,
                [["" if np.isnan(v) else number(v) for v in row] for row in values],
            )
    else:
        sizes = np.bincount(codes)
        image = ax.imshow(
            np.vstack([cluster_colors(sizes), np.ones(3)])[values],
            aspect="auto",
            interpolation="nearest",
        )
        cluster_legend(ax, clusters, sizes)
        texts = np.array([*map(str, clusters), ""], dtype=object)
        if max(values.shape) <= 20 and max(map(len, texts)) <= 3:
            _write(image, texts[values].tolist())
        values = np.array([*clusters, None], dtype=object)[values]
    _name_cells(ax, list(map(short, row_names)), list(map(short, column_names)))
    if ordered:
        ax.set(xlabel="target", ylabel="source")
    return Drawing(ax, [image], pd.DataFrame(values, row_names, column_names))


def _shade(ax: Axes, values: np.ndarray, title: str) -> AxesImage:
    """Draw numbers on a scale that suits their range."""
    seen = values[~np.isnan(values)]
    low, high = (seen.min(), seen.max()) if seen.size else (0, 1)
    norm, colors = Normalize(low, high), "viridis"
    if 0 < 30 * low < high:
        norm = LogNorm(low, high)
    elif low < 0 < high:
        norm, colors = Normalize(min(low, -high), max(-low, high)), "coolwarm"
    image = ax.imshow(values, colors, norm, aspect="auto", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax).set_label(title, **PLAIN)
    return image


def _write(image: AxesImage, texts: list[list[str]]) -> None:
    """Write in each cell, in black or white as its colour needs."""
    colors = image.to_rgba(np.ma.asarray(image.get_array()))
    dark = colors[..., :3] @ [0.3, 0.6, 0.1] < 0.5
    size = "small" if len(texts[0]) <= 6 else "x-small"
    for (i, j), white in np.ndenumerate(dark):
        image.axes.text(
            j,
            i,
            texts[i][j],
            color="white" if white else "black",
            fontsize=size,
            ha="center",
            va="center",
            in_layout=False,
            **PLAIN,
        )


def _name_cells(ax: Axes, rows: list[str], columns: list[str]) -> None:
    """Name the rows and columns, or every few of them if there are very many."""
    tilt: dict[str, Any] = {}
    if max(map(len, columns)) > 2 and max(map(len, columns)) * len(columns) > 30:
        tilt = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    for axis, names, options in ((ax.yaxis, rows, {}), (ax.xaxis, columns, tilt)):
        step = -(-len(names) // 30)
        places = range(0, len(names), step)
        axis.set_ticks(places, names[::step], fontsize="small", **options, **PLAIN)
    ax.tick_params(length=0)


def plot_profiles(
    X: Any,
    labels: Any,
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    covariates: Any = None,
    bipartite: bool = False,
    max_clusters: int = 20,
    max_columns: int = 10,
    ax: Axes | None = None,
) -> Drawing:
    """Draw a heat map with a row for each cluster and a column for each covariate.

    A cell's text is the cluster's mean in the covariate's own units. Its colour is
    the distance from the mean of all edges, in standard deviations. A category shows
    the shares of up to three values, each the commonest in some cluster.

    Parameters
    ----------
    X : table of shape (n_edges, n_columns)
        An edge list in memory.
    labels : array-like of shape (n_edges,)
        A cluster for each row.
    source, target, weight : str or int, default=None
        The columns of the two ends and of the weights, as for the estimators.
    covariates : list of str or int, default=None
        The columns to show; by default all but the ends and the weight.
    bipartite : bool, default=False
        Whether the two columns have separate ids.
    max_clusters : int, default=20
        Of more clusters than this, the largest are shown.
    max_columns : int, default=10
        Of more columns than this, those that differ most between clusters are shown.
    ax : Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    drawing : Drawing
        Its `data` holds the means and shares that are written in the cells.

    Examples
    --------
    >>> from skline.datasets import make_edge_sbm
    >>> from skline.plotting import plot_profiles
    >>> edges, pairs, _ = make_edge_sbm(centers=3, random_state=0)
    >>> plot_profiles(edges, pairs).data.shape
    (6, 3)
    """
    check_count(max_clusters, "max_clusters")
    check_count(max_columns, "max_columns")
    rows = rows_in_memory(
        X,
        source=source,
        target=target,
        weight=weight,
        covariates=covariates,
        bipartite=bipartite,
    )
    codes, clusters = code_labels(labels, X, rows.census.n_rows)
    edges = CodedRows.join(rows.parts.items)
    w, sizes = edges.weights, np.bincount(codes)
    mass = np.bincount(codes, w)
    shown = np.sort(np.argsort(-mass, kind="stable")[:max_clusters])
    columns = [
        profile
        for covariate in read_covariates(rows, edges)
        for profile in _profiles(covariate, codes, w, shown)
    ]
    if not columns:
        raise ValueError(
            "X has no covariates, so its clusters have no profiles. plot_block_pairs "
            "and plot_network show whom they join."
        )
    spread = np.array([np.nansum(mass[shown] * z**2) for _, z, _ in columns])
    kept = np.sort(np.argsort(-spread, kind="stable")[:max_columns])
    values, z, texts = zip(*(columns[i] for i in kept), strict=True)
    ax = open_axes(ax, 3.2 + 0.75 * max(len(kept), 3), 2.2 + 0.27 * len(shown))
    reach = np.clip(np.nan_to_num(np.abs(z)).max(), 0.5, 3)
    image = ax.imshow(
        np.transpose(z),
        "coolwarm",
        Normalize(-reach, reach),
        aspect="auto",
        interpolation="nearest",
    )
    bar = ax.figure.colorbar(image, ax=ax)
    bar.set_label("standard deviations from the mean", fontsize="small")
    _write(image, [list(row) for row in zip(*texts, strict=True)])
    _name_cells(
        ax,
        [f"{short(clusters[c])} ({sizes[c]:,})" for c in shown],
        ["\n= ".join(map(short, str(c.name).split(" = ", 1))) for c in values],
    )
    ax.set_ylabel("cluster (edges)")
    cuts = [
        f"{some} of {every:,} {what}"
        for some, every, what in (
            (len(shown), len(sizes), "clusters"),
            (len(kept), len(columns), "columns"),
        )
        if some < every
    ]
    ax.set_title(", ".join(cuts), loc="right", fontsize="x-small", color="0.4")
    data = pd.concat(values, axis=1).set_axis(clusters[shown].rename("cluster"))
    return Drawing(ax, [image], data)


def _profiles(
    covariate: Covariate, codes: np.ndarray, w: np.ndarray, shown: np.ndarray
) -> list[tuple[pd.Series, np.ndarray, list[str]]]:
    """Return for each of a covariate's columns the means, their z-scores and texts."""
    name, values, restore = covariate
    if isinstance(values, Coded):
        leading = commonest(codes, values.codes, w, 1)
        levels = leading["item"][leading["group"].isin(shown)].unique()[:3]
        columns = {
            f"{name} = {values.values[level]}": values.decode(
                1.0 * (np.arange(len(values.values)) == level), np.nan
            )
            for level in levels
        }
    else:
        columns = {name: values}
    found = []
    for title, x in columns.items():
        mean = means(codes, x, w, codes.max() + 1)[shown]
        centre = means(0 * codes, x, w, 1)
        deviation = np.sqrt(means(0 * codes, (x - centre) ** 2, w, 1))
        # Rounding error in a constant column is not a difference.
        z = (mean - centre) / np.where(
            deviation > 1e-9 * abs(centre), deviation, np.inf
        )
        column = pd.Series(restore(mean), name=title)
        write = percent if isinstance(values, Coded) else _writer(mean)
        found.append((column, z, ["" if pd.isna(v) else write(v) for v in column]))
    return found


def _writer(mean: np.ndarray) -> Callable[[Any], str]:
    """Return a format that tells a column's means apart, even if they are close."""
    size, span = np.fmax.reduce(abs(mean)), np.fmax.reduce(mean) - np.fmin.reduce(mean)
    digits = 3 + int(np.log10(size / span)) if 1e-6 * size < span < 0.1 * size else None

    def write(value: Any) -> str:
        if isinstance(value, pd.Timestamp):
            return value.strftime("%Y-%m-%d\n%H:%M")
        if not isinstance(value, pd.Timedelta):
            return f"{value:,.{digits}g}" if digits else number(value)
        if abs(value) < pd.Timedelta(minutes=1):
            return f"{number(value.total_seconds())} s"
        return str(value.round("s")).removeprefix("0 days ").replace("s ", "s\n")

    return write
