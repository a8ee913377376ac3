"""The pair plot of an embedding."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.utils import check_array

from skline._checks import check_count, check_number
from skline._input.table import is_dask, open_table
from skline._labels import code_labels
from skline.plotting._style import (
    PLAIN,
    Drawing,
    cluster_colors,
    cluster_legend,
    note_sample,
    open_axes,
    sample_rows,
    short,
)


def plot_embedding(
    embedding: Any,
    labels: Any = None,
    *,
    n_components: int = 4,
    max_edges: int = 10_000,
    ax: Axes | None = None,
) -> Drawing:
    """Draw each pair of an embedding's first columns, with a point for each edge.

    Parameters
    ----------
    embedding : array or table of shape (n_edges, n_columns)
        The output of an estimator's ``transform``.
    labels : array-like of shape (n_edges,), default=None
        A cluster for each row, shown by colour.
    n_components : int, default=4
        The most columns to show, up to 10. One column gives a histogram.
    max_edges : int, default=10000
        Past this many rows, a fixed sample is drawn, which favours small clusters.
    ax : Axes, default=None
        Where to draw; by default a new figure. Several panels share its area, and
        are its ``child_axes``.

    Returns
    -------
    drawing : Drawing
        Its `data` holds the points, indexed by their positions in `embedding`.

    Examples
    --------
    >>> from skline import LineGraphEmbedding
    >>> from skline.datasets import make_edge_sbm
    >>> from skline.plotting import plot_embedding
    >>> edges, pairs, _ = make_edge_sbm(random_state=0)
    >>> embedding = LineGraphEmbedding(3).fit_transform(edges)
    >>> len(plot_embedding(embedding, pairs).artists)
    3
    """
    check_count(n_components, "n_components")
    check_number(n_components, "n_components", least=1, most=10)
    check_count(max_edges, "max_edges")
    if is_dask(embedding):
        raise TypeError("embedding is lazy. Pass embedding.compute(), or a sample.")
    points = check_array(embedding, input_name="embedding")[:, :n_components]
    total, d = points.shape
    names = [
        short(name) if isinstance(name, str) else f"component {name}"
        for name in open_table(embedding).names[:d]
    ]
    codes, clusters = code_labels(
        np.zeros(total) if labels is None else labels, embedding, total
    )
    sizes = np.bincount(codes)
    colors = cluster_colors(sizes)
    rows = np.arange(total) if d == 1 else sample_rows(codes, max_edges)
    points, codes = points[rows], codes[rows]
    side = 3.2 + 1.1 * max(d - 1, 1)
    ax = open_axes(ax, side + 1.2, side)
    if d == 1:
        artists = _histogram(ax, points[:, 0], codes, colors)
        ax.set_xlabel(names[0], **PLAIN)
    else:
        artists = _panels(ax, points, colors[codes], names)
    if labels is not None:
        cluster_legend(ax, clusters, sizes)
    note_sample(ax, len(rows), total)
    return Drawing(ax, artists, pd.DataFrame(points, index=rows, columns=names))


def _histogram(ax: Axes, x: np.ndarray, codes: np.ndarray, colors: np.ndarray) -> list:
    bins = np.histogram_bin_edges(x, 60)
    places = np.searchsorted(bins[1:-1], x, side="right")
    counts = np.bincount(codes * 60 + places, minlength=60 * len(colors))
    tops = counts.reshape(-1, 60).cumsum(axis=0)
    ax.set_ylabel("edges")
    return [
        ax.stairs(top, bins, fill=True, color=color)
        for top, color in zip(tops[::-1], colors[::-1], strict=True)
    ]


def _panels(ax: Axes, points: np.ndarray, colors: np.ndarray, names: list) -> list:
    side = len(names) - 1
    area = np.clip(30_000 / len(points) / side, 1.5, 30)
    if side > 1:
        ax.set_axis_off()
    artists, step = [], 1 / (side - 0.06)
    for i, j in combinations(range(side + 1), 2):
        box = (i * step, (side - j) * step, 0.94 * step, 0.94 * step)
        panel = ax if side == 1 else ax.inset_axes(box)
        x, y = points[:, i], points[:, j]
        artists.append(
            panel.scatter(x, y, area, colors, alpha=0.7, linewidths=0, rasterized=True)
        )
        panel.locator_params(nbins=4)
        panel.tick_params(labelbottom=j == side, labelleft=i == 0, labelsize="small")
        if j == side:
            panel.set_xlabel(names[i], fontsize="small", **PLAIN)
        if i == 0:
            panel.set_ylabel(names[j], fontsize="small", **PLAIN)
    return artists
