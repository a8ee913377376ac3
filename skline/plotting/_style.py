"""What the plots share: their result, colours, legend, text and sample of rows."""

from dataclasses import dataclass
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb
from matplotlib.patches import Patch

from skline._edges.hashing import mix

# Users' names go through this, so that "$" starts no formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}

_TAB20 = plt.get_cmap("tab20")(np.arange(20))[:, :3]
_STRONG_FIRST = [0, 2, 4, 6, 8, 10, 12, 18, 16, 14]
_COLORS = _TAB20[_STRONG_FIRST + [i + 1 for i in _STRONG_FIRST]]


@dataclass(frozen=True, eq=False)
class Drawing:
    """What a plotting function drew.

    Attributes
    ----------
    ax : Axes
        The axes that hold the picture.
    artists : list of Artist
        The points, lines or image that show the data.
    data : DataFrame
        The numbers that they show.

    Examples
    --------
    >>> from skline.plotting import plot_spectrum
    >>> drawing = plot_spectrum([9.0, 4.0, 0.5])
    >>> drawing.data["value"].tolist(), len(drawing.artists)
    ([9.0, 4.0, 0.5], 1)
    """

    ax: Axes
    artists: list
    data: pd.DataFrame

    @property
    def figure(self) -> Any:
        """The figure, for ``savefig``."""
        return self.ax.figure

    def __repr__(self) -> str:
        return f"<Drawing of {len(self.data)} rows>"


def open_axes(ax: Axes | None, width: float = 6.4, height: float = 4.4) -> Axes:
    """Return the given axes, or those of a new figure with this size in inches."""
    if ax is None:
        return plt.subplots(figsize=(width, height), layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes; got {type(ax).__name__}.")
    return ax


def short(name: Any, most: int = 28) -> str:
    """Put a name on one line, and cut the middle out of a long one."""
    text = " ".join(str(name).split())
    half = most // 2
    return text if len(text) <= most else f"{text[:half]}…{text[1 - half :]}"


def number(value: float) -> str:
    """Write a number in a few characters."""
    if 99.5 <= abs(value) < 1e6:
        return f"{value:,.0f}"
    return f"{value:.3g}" if abs(value) >= 10 else f"{value:.2g}"


def named_clusters(sizes: np.ndarray) -> np.ndarray:
    """Return the clusters that a legend names: all, or the ten largest of many."""
    if len(sizes) <= len(_COLORS):
        return np.arange(len(sizes))
    return np.sort(np.argsort(-sizes, kind="stable")[:10])


def cluster_colors(sizes: np.ndarray) -> np.ndarray:
    """Colour the named clusters strongly, and any others palely."""
    hues = np.arange(len(sizes)) * 0.618034 % 1  # neighbours differ the most
    colors = hsv_to_rgb(np.column_stack(np.broadcast_arrays(hues, 0.35, 0.85)))
    named = named_clusters(sizes)
    colors[named] = _COLORS[: len(named)]
    return colors


def add_legend(
    ax: Axes, handles: list, names: list, title: str | None, **options: Any
) -> None:
    """Add a legend, by default to the right of the axes."""
    place = options or {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    # Names are set afterwards, since matplotlib hides those that start with "_".
    legend = ax.legend(
        handles,
        ["name"] * len(handles),
        title=title,
        frameon=False,
        fontsize="small",
        title_fontsize="small",
        handlelength=1.2,
        labelspacing=0.3,
        **place,
    )
    legend.get_title().set(**PLAIN)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **PLAIN)


def cluster_legend(
    ax: Axes, clusters: pd.Index, sizes: np.ndarray, **options: Any
) -> None:
    """Say which colour is which cluster."""
    named = named_clusters(sizes)
    handles = [Patch(color=color) for color in cluster_colors(sizes)[named]]
    title = "cluster"
    if len(named) < len(sizes):
        title = f"largest {len(named)} of\n{len(sizes):,} clusters"
    add_legend(ax, handles, [short(name) for name in clusters[named]], title, **options)


def sample_rows(codes: np.ndarray, most: int) -> np.ndarray:
    """Choose at most `most` rows in shuffled order, with some from every cluster.

    Clusters keep their proportions, except that a fifth of the rows is shared equally.
    """
    sizes = np.bincount(codes)
    chance = 0.8 * most / len(codes) + 0.2 * most / len(sizes) / sizes
    rows = np.arange(len(codes))
    if len(rows) > most:
        turn = mix(rows, 1) / 2.0**64 / chance[codes]
        rows = np.argpartition(turn, most)[:most]
    return rows[np.argsort(mix(rows, 2))]


def note_sample(ax: Axes, drawn: int, total: int) -> None:
    """Say so if the picture shows only some of the edges."""
    if drawn < total:
        text = f"{drawn:,} of {total:,} edges"
        ax.set_title(text, loc="right", fontsize="x-small", color="0.4")
