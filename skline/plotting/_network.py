"""The network, with its edges coloured by cluster."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.cluster.hierarchy import leaves_list, linkage
from sklearn.metrics import pairwise_distances_argmin
from sklearn.preprocessing import normalize

from skline._checks import check_count
from skline._edges.rows import CodedRows
from skline._edges.vertices import Vertices
from skline._labels import code_labels, rows_in_memory
from skline._summary import find_vertices, group_vertices, vertex_names
from skline.plotting._style import (
    PLAIN,
    Drawing,
    cluster_colors,
    cluster_legend,
    named_clusters,
    note_sample,
    open_axes,
    sample_rows,
    short,
)

_MOST_NAMES = 40
_LANDMARKS = 300


def plot_network(
    X: Any,
    labels: Any,
    vertex_labels: Any = None,
    *,
    positions: Any = None,
    source: str | int | None = None,
    target: str | int | None = None,
    bipartite: bool = False,
    max_edges: int = 3000,
    ax: Axes | None = None,
) -> Drawing:
    """Draw the network, with each edge in the colour of its cluster.

    The vertices stand on a circle, group by group, and those with a like mix of
    clusters stand together. Direction is not shown.

    Parameters
    ----------
    X : table of shape (n_edges, n_columns)
        An edge list in memory.
    labels : array-like of shape (n_edges,)
        A cluster for each row.
    vertex_labels : mapping, Series or array-like, default=None
        A group for each id, as for :func:`skline.summarize`. Each has an arc of the
        circle. Without groups, the vertices are named if there are at most 40.
    positions : mapping, DataFrame or array of shape (n_vertices, 2), default=None
        The (x, y) of each id, such as its longitude and latitude or a networkx
        layout, in place of the circle and its groups.
    source, target : str or int, default=None
        The columns of the two ends, as for the estimators.
    bipartite : bool, default=False
        Whether the two columns have separate ids.
    max_edges : int, default=3000
        Past this many rows, a fixed sample is drawn, which favours small clusters.
    ax : Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    drawing : Drawing
        Its `data` holds the ``cluster`` and the ends ``x0``, ``y0``, ``x1``, ``y1``
        of each drawn edge, indexed by its position in X.

    Examples
    --------
    >>> from skline.datasets import make_edge_sbm
    >>> from skline.plotting import plot_network
    >>> edges, pairs, blocks = make_edge_sbm(random_state=0)
    >>> len(plot_network(edges, pairs, blocks, max_edges=500).data)
    500
    """
    check_count(max_edges, "max_edges")
    if positions is not None and vertex_labels is not None:
        raise ValueError(
            "positions and vertex_labels both place the vertices. Pass one of them."
        )
    rows = rows_in_memory(X, source=source, target=target, bipartite=bipartite)
    codes, clusters = code_labels(labels, X, rows.census.n_rows)
    edges, n = CodedRows.join(rows.parts.items), len(rows.vertices)
    chosen = sample_rows(codes, max_edges)
    drawn, ends = np.unique(
        np.append(edges.u[chosen], edges.v[chosen]), return_inverse=True
    )
    u, v = np.split(ends, 2)
    if positions is not None:
        points = _given_points(rows.vertices, positions)[drawn]
    else:
        groups, names = np.zeros(n, int), pd.Index([])
        if vertex_labels is not None:
            groups, names = group_vertices(rows.vertices, vertex_labels)
        elif len(drawn) > _MOST_NAMES and bipartite:
            groups[len(rows.vertices.ends[0].index) :] = 1
            names = pd.Index(["source", "target"])
        groups = groups[drawn]
        angles = _angles(groups, _likeness_order(edges, codes, drawn))
        points = np.column_stack([np.cos(angles), np.sin(angles)])
    # Short edges go on top, or the long ones would bury them.
    order = np.argsort(-np.linalg.norm(points[u] - points[v], axis=1), kind="stable")
    chosen, start, end = chosen[order], points[u[order]], points[v[order]]
    curves = _chords(start, end) if positions is None else np.stack([start, end], 1)
    sizes = np.bincount(codes)
    longest = max(len(short(name)) for name in clusters[named_clusters(sizes)])
    ax = open_axes(ax, 7.4 + 0.09 * longest, 6)
    lines = LineCollection(
        list(curves),
        colors=cluster_colors(sizes)[codes[chosen]],
        linewidths=np.clip(25 / np.sqrt(len(chosen)), 0.4, 1.8),
        alpha=float(np.clip(25 / np.sqrt(len(chosen)), 0.45, 0.9)),
    )
    ax.add_collection(lines)
    area = np.clip(800 / len(drawn), 1, 25)
    dots = ax.scatter(
        points[:, 0], points[:, 1], area, color="0.2", linewidths=0, zorder=3
    )
    few = vertex_names(rows.vertices)[drawn] if len(drawn) <= _MOST_NAMES else []
    if positions is not None:
        for name, point in zip(few, points, strict=False):
            ax.annotate(
                short(name), point, (3, 3), textcoords="offset points", size=8, **PLAIN
            )
    elif len(names):
        _name_arcs(ax, angles, groups, names)
    else:
        _name_around(ax, angles[: len(few)], list(few))
    ax.set_aspect("equal")
    ax.set_axis_off()
    cluster_legend(ax, clusters, sizes)
    note_sample(ax, len(chosen), len(codes))
    data = pd.DataFrame(np.hstack([start, end]), chosen, ["x0", "y0", "x1", "y1"])
    return Drawing(ax, [lines, dots], data.assign(cluster=clusters[codes[chosen]]))


def _given_points(vertices: Vertices, positions: Any) -> np.ndarray:
    if isinstance(positions, Mapping):
        keys = pd.Index(list(positions), dtype=object, tupleize_cols=False)
        positions = pd.DataFrame(list(positions.values()), index=keys)
    table = pd.DataFrame(positions)
    if table.shape[1] != 2:
        raise ValueError(
            f"positions must give two numbers for each id; got shape {table.shape}."
        )
    places = find_vertices(vertices, table.index, "positions")
    points = table.to_numpy(float, na_value=np.nan)[places]
    absent = (places < 0) | ~np.isfinite(points).all(axis=1)
    if absent.any():
        raise ValueError(
            f"positions has no place for vertex {vertices.index[absent].tolist()[0]!r} "
            f"({absent.sum()} of {len(absent)} have none). Add it, or drop its edges."
        )
    return points


def _likeness_order(
    edges: CodedRows, codes: np.ndarray, drawn: np.ndarray
) -> np.ndarray:
    """Rank the drawn vertices so that those with like shares of the clusters adjoin.

    A few landmarks are ordered by a dendrogram, and each vertex follows its nearest.
    """
    if len(drawn) < 3:
        return np.arange(len(drawn))
    # Very many clusters share columns, to keep the landmarks' table small.
    places = np.append(edges.u, edges.v), np.tile(codes % 2000, 2)
    counts = sp.csr_array((np.ones(2 * len(codes)), places))[drawn]
    shares = normalize(counts.sqrt())
    landmarks = shares[:: -(-len(drawn) // _LANDMARKS)].toarray()
    landmarks = landmarks[leaves_list(linkage(landmarks, "ward"))]
    return pairwise_distances_argmin(shares, landmarks)


def _angles(groups: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Space the vertices evenly, clockwise from the top, with gaps between groups."""
    used, arcs = np.unique(groups, return_inverse=True)
    gap = min(0.015, 0.25 / len(used)) * (len(used) > 1)
    places = np.lexsort((ranks, groups)).argsort() + 0.5
    turns = places / len(groups) * (1 - gap * len(used)) + gap * (arcs + 0.5)
    return np.pi / 2 - 2 * np.pi * turns


def _chords(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Return curves that dip toward the centre, the deeper the longer they are."""
    length = np.linalg.norm(start - end, axis=1, keepdims=True)
    pull = (start + end) / 3 * np.maximum(0.86 - 0.35 * length, 0)
    loop = 0.1 * (length == 0) * start[:, ::-1] * [1, -1]
    knots = np.stack([start, start / 3 + pull + loop, end / 3 + pull - loop, end], 1)
    t = np.linspace(0, 1, 20)[:, None]
    basis = t ** np.arange(4) * (1 - t) ** np.arange(4)[::-1] * [1, 3, 3, 1]
    return basis @ knots


def _name_arcs(
    ax: Axes, angles: np.ndarray, groups: np.ndarray, names: pd.Index
) -> None:
    spans = pd.Series(angles).groupby(groups).agg(["min", "max", "size"])
    sweep = np.linspace(spans["min"], spans["max"], 60, axis=1)
    arcs = 1.035 * np.stack([np.cos(sweep), np.sin(sweep)], axis=-1)
    ax.add_collection(LineCollection(list(arcs), colors="0.2", linewidths=2))
    spans = spans.nlargest(_MOST_NAMES, "size")
    middles = ((spans["min"] + spans["max"]) / 2).to_numpy()
    _name_around(ax, middles, list(names[spans.index]))


def _name_around(ax: Axes, angles: np.ndarray, names: list) -> None:
    """Write names outside the circle: level if few and short, or else like spokes."""
    texts = [short(name, 18) for name in names]
    longest = max(map(len, texts), default=0)
    level = longest <= 2 or len(texts) <= 6
    for angle, text in zip(angles, texts, strict=True):
        x, y = np.cos(angle), np.sin(angle)
        options: dict[str, Any] = {"ha": "left" if x >= 0 else "right", "va": "center"}
        if level:
            options["ha"] = "center" if abs(x) < 0.3 else options["ha"]
        else:
            turn = np.degrees(angle) + 180 * (x < 0)
            options.update(rotation=turn, rotation_mode="anchor")
        radius = 1.08 + 0.04 * level * abs(y)
        ax.text(radius * x, radius * y, text, fontsize="small", **options, **PLAIN)
    wide = 1.12 + 0.04 * longest
    tall = 1.2 if level else wide
    ax.set(xlim=(-wide, wide), ylim=(-tall, tall))
