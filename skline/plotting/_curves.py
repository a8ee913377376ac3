"""The spectrum of an embedding, a block model's levels, and a search's scores."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skline._checks import check_option
from skline.plotting._style import PLAIN, Drawing, add_legend, open_axes, short

_SPECTRA = {"eigenvalues_": "eigenvalue", "singular_values_": "singular value"}
_MOST_LINES = 8


def plot_spectrum(estimator: Any, *, ax: Axes | None = None) -> Drawing:
    """Draw an embedding's eigenvalues or singular values, to look for a gap.

    Parameters
    ----------
    estimator : estimator, Pipeline or array-like of shape (n_components,)
        A fitted embedding, a pipeline that holds one, or the values themselves.
    ax : Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    drawing : Drawing
        Its `data` holds each component's ``value``.

    Examples
    --------
    >>> from skline import LineGraphEmbedding
    >>> from skline.datasets import make_edge_sbm
    >>> from skline.plotting import plot_spectrum
    >>> edges, _, _ = make_edge_sbm(random_state=0)
    >>> plot_spectrum(LineGraphEmbedding(8).fit(edges)).ax.get_ylabel()
    'eigenvalue'
    """
    values, name = _spectrum(estimator)
    ax = open_axes(ax, 5.5, 3.6)
    lines = ax.plot(values, marker="o", markersize=5 if len(values) <= 50 else 2)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="component", ylabel=name)
    return Drawing(ax, lines, pd.DataFrame({"value": values}).rename_axis("component"))


def _spectrum(estimator: Any) -> tuple[np.ndarray, str]:
    if not hasattr(estimator, "fit"):
        if np.ndim(estimator) != 1:
            raise ValueError(
                "estimator must be a fitted embedding or a list of values; got shape "
                f"{np.shape(estimator)}."
            )
        return np.asarray(estimator, dtype=float), "value"
    for step in _steps(estimator):
        for attribute, name in _SPECTRA.items():
            if hasattr(step, attribute):
                return getattr(step, attribute), name
    raise ValueError(
        f"{type(estimator).__name__} has no eigenvalues_ or singular_values_. Pass an "
        "embedding, such as LineGraphEmbedding, or a pipeline that holds one."
    )


def _steps(estimator: Any) -> Iterator[Any]:
    """Yield a fitted estimator, and those in it if it is a pipeline or is frozen."""
    check_is_fitted(estimator)
    steps = [estimator]
    while steps:
        step = steps.pop(0)
        if isinstance(step, FrozenEstimator):
            step = step.estimator
        if isinstance(step, Pipeline):
            steps[:0] = step.named_steps.values()
        yield step


def plot_levels(model: Any, *, ax: Axes | None = None) -> Drawing:
    """Draw how well each number of blocks predicts, and how well it reproduces.

    The held-out gain has a band of two standard errors, and is read on the left. The
    agreement between refits is read on the right. A dotted line marks the fitted level.

    Parameters
    ----------
    model : EdgeBlockModel or Pipeline
        A fitted block model, or a pipeline that holds one.
    ax : Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    drawing : Drawing
        Its `data` is the model's ``levels_``.

    Examples
    --------
    >>> from skline import EdgeBlockModel
    >>> from skline.datasets import make_edge_sbm
    >>> from skline.plotting import plot_levels
    >>> edges, _, _ = make_edge_sbm(centers=3, random_state=0)
    >>> plot_levels(EdgeBlockModel(random_state=0).fit(edges)).data.index.tolist()
    [1, 2, 3]
    """
    found = [step for step in _steps(model) if hasattr(step, "levels_")]
    if not found:
        raise ValueError(
            f"{type(model).__name__} has no levels_. Pass an EdgeBlockModel, or a "
            "pipeline that holds one."
        )
    levels, k = found[0].levels_.copy(), found[0].n_blocks_
    x, gain, band = levels.index, levels["gain"], 2 * levels["gain_error"]
    ax = open_axes(ax, 6.4, 3.8)
    right = ax.twinx()
    style: dict[str, Any] = {"marker": "o", "markersize": 4 if len(x) <= 30 else 2}
    lines = ax.plot(x, gain, "C0", **style)
    lines += right.plot(x, levels["agreement"], "C1", **style)
    ax.fill_between(x, gain - band, gain + band, color="C0", alpha=0.15, lw=0)
    ax.axhline(0, color="0.7", lw=0.8)
    ax.axvline(k, color="0.3", linestyle=":")
    ax.set_xscale("log")
    ticks = x if len(x) <= 12 else x.intersection([1, 2, 3, 5, 10, 20, 50, 100, 200])
    ax.set_xticks(ticks, map(str, ticks))
    ax.set_xticks([], minor=True)
    ax.set_xlabel(f"number of blocks ({k} fitted)")
    ax.set_ylabel("held-out gain, nats for each pair", color="C0")
    right.set_ylabel("agreement between refits", color="C1")
    right.set_ylim(min(levels["agreement"].min(), 0) - 0.05, 1.05)
    return Drawing(ax, lines, levels)


def plot_search(
    search: Any,
    parameter: str | None = None,
    *,
    metric: str | None = None,
    ax: Axes | None = None,
) -> Drawing:
    """Draw a search's held-out score against one parameter, and ring the best.

    The band is one standard deviation over the folds. Each setting of the other
    parameters has a line; of more than eight, those that reach highest are drawn.

    Parameters
    ----------
    search : GridSearchCV or RandomizedSearchCV
        A fitted search.
    parameter : str, default=None
        The parameter along the axis, with or without its step's prefix; by default
        the one with the most values.
    metric : str, default=None
        The score, if the search has several; by default the one it refits by.
    ax : Axes, default=None
        Where to draw; by default a new figure.

    Returns
    -------
    drawing : Drawing
        Its `data` holds each drawn candidate's ``value``, ``others``, ``mean`` and
        ``std``, indexed by its position in ``cv_results_``.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV, KFold
    >>> from skline import EdgeBlockModel
    >>> from skline.datasets import make_edge_sbm
    >>> from skline.plotting import plot_search
    >>> edges, _, _ = make_edge_sbm(centers=3, random_state=0)
    >>> folds = KFold(2, shuffle=True, random_state=0)
    >>> search = GridSearchCV(EdgeBlockModel(), {"n_blocks": [1, 2, 3]}, cv=folds)
    >>> plot_search(search.fit(edges)).ax.get_xlabel()
    'n_blocks'
    """
    if not hasattr(search, "cv_results_"):
        raise ValueError(
            "search must be a fitted search, such as GridSearchCV(...).fit(X); this "
            f"{type(search).__name__} has no cv_results_."
        )
    results = search.cv_results_
    metrics = [key[10:] for key in results if key.startswith("mean_test_")]
    if metric is None:
        metric = search.refit if search.refit in metrics else metrics[0]
    check_option(metric, "metric", metrics)
    table, name = _candidates(results["params"], parameter)
    table["mean"] = results[f"mean_test_{metric}"][table.index]
    table["std"] = results[f"std_test_{metric}"][table.index]
    peaks = table[np.isfinite(table["mean"])].groupby("others")["mean"].max()
    if peaks.empty:
        raise ValueError("No candidate has a finite score, so there is no curve.")
    shown = peaks.nlargest(_MOST_LINES).index
    table = table[table["others"].isin(shown)]
    ax = open_axes(ax, 6.4, 3.8)
    x = _place(ax, table["value"])
    lines = []
    for others in shown:
        order = x[table["others"] == others].sort_values().index
        mean, std = table["mean"][order], table["std"][order]
        lines += ax.plot(x[order], mean, marker="o", markersize=4)
        color = lines[-1].get_color()
        ax.fill_between(x[order], mean - std, mean + std, color=color, alpha=0.15, lw=0)
    best = table["mean"].idxmax()
    ax.plot(x[best], table["mean"][best], "ko", markersize=12, fillstyle="none")
    ax.set_xlabel(name, **PLAIN)
    ax.set_ylabel(f"held-out {metric}", **PLAIN)
    if len(peaks) > 1:
        title = f"best {len(shown)} of {len(peaks)}" if len(shown) < len(peaks) else ""
        add_legend(ax, lines, [short(others, 48) for others in shown], title)
    return Drawing(ax, lines, table)


def _candidates(settings: list[dict], parameter: Any) -> tuple[pd.DataFrame, str]:
    """Return each candidate's value of the parameter, and its other settings."""
    texts = pd.DataFrame([{k: str(v) for k, v in each.items()} for each in settings])
    if texts.columns.empty:
        raise ValueError("The search varied no parameter, so there is no curve.")
    ends = [name.rpartition("__")[2] for name in texts]
    names = {
        name: end if ends.count(end) == 1 else name
        for name, end in zip(texts, ends, strict=True)
    }
    if parameter is None:
        parameter = texts.nunique().idxmax()
    parameter = {end: name for name, end in names.items()}.get(parameter, parameter)
    check_option(parameter, "parameter", list(names))
    varied = [name for name in names if name != parameter and texts[name].nunique() > 1]
    rows = {
        i: (
            each[parameter],
            ", ".join(f"{names[k]}={each[k]}" for k in varied if k in each),
        )
        for i, each in enumerate(settings)
        if parameter in each
    }
    table = pd.DataFrame(rows.values(), list(rows), ["value", "others"], dtype=object)
    if table["others"].is_unique and len(table) > _MOST_LINES:
        table["others"] = ""  # a random search repeats no setting
    return table, names[parameter]


def _place(ax: Axes, values: pd.Series) -> pd.Series:
    """Set up the horizontal axis, and return each value's place on it."""
    if not all(isinstance(v, Real) and not isinstance(v, bool) for v in values):
        codes, names = pd.factorize(values.map(str))
        ax.set_xticks(range(len(names)), [short(name) for name in names], **PLAIN)
        return pd.Series(codes, values.index)
    x = values.astype(float)
    ticks = np.unique(x)
    if ticks[0] > 0 and np.median(ticks) < (ticks[0] + ticks[-1]) / 4:
        ax.set_xscale("log")
    if len(ticks) <= 12:
        labels = [f"{tick:g}" if tick >= 100 else f"{tick:.3g}" for tick in ticks]
        ax.set_xticks(ticks, labels)
        ax.set_xticks([], minor=True)
    return x
