"""Judge a clustering of the edges without true labels."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline

from skline._checks import check_option
from skline._core.heldout import predictive_gain
from skline._core.terms.reading import find_features
from skline._edges.rows import CodedRows, Rows, open_roles
from skline._estimators.base import Estimator, documented
from skline._input.roles import Roles
from skline._input.table import open_table
from skline._labels import code_labels, rows_in_memory
from skline._machine import one_thread

__all__ = ["edge_cluster_score", "edge_cluster_scorer"]

_HOLDERS = (Estimator, FrozenEstimator, Pipeline, FeatureUnion, ColumnTransformer)


@documented
def edge_cluster_score(
    X: Any,
    labels: Any,
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    covariates: Any = None,
    directed: bool = False,
    bipartite: bool = False,
) -> float:
    """Measure how well a clustering of the edges predicts their ends and covariates.

    The score is the mean of log Σ_c p(i, j, c) p(x | c) over the rows (i, j, x), less
    the same for a single cluster. Each row is predicted from the labels of other
    vertex pairs only, so a needless cluster gains nothing. No embedding is involved:
    scores on the same X compare across scales, dimensions and clusterers.

    p(i, j, c) blends π_c p(i | c) p(j | c) with a form that lets a cluster run
    *between* two groups of vertices. p(x | c) is normal for numbers, after the
    estimators' own transforms, and a table for categories.

    Labels that were fitted to these same rows score a little too well;
    :func:`edge_cluster_scorer` labels held-out rows. A vertex pair counts by the
    logarithm of its total weight. Past 32,768 pairs, a fixed sample of that size is
    predicted, and past 1,000 clusters the smallest count as one.

    Parameters
    ----------
    X : table of shape (n_edges, n_columns)
        An edge list: an array, a list of tuples, or a pandas, Polars or Arrow table.
    labels : array-like of shape (n_edges,)
        A cluster for each row. A noise label such as -1 is one more cluster.
    %(ends)s
    %(weight)s
    %(covariates)s
    %(graph)s

    Returns
    -------
    score : float
        The gain in nats for each edge. Higher is better; one cluster scores 0, and
        labels that predict nothing score about 0.

    Examples
    --------
    >>> from skline.datasets import make_edge_sbm
    >>> from skline.metrics import edge_cluster_score
    >>> edges, truth, _ = make_edge_sbm(centers=3, random_state=0)
    >>> edge_cluster_score(edges, truth) > edge_cluster_score(edges, truth // 2) > 0
    True
    >>> edge_cluster_score(edges, 0 * truth)
    0.0
    """
    check_option(directed, "directed", (True, False))
    check_option(bipartite, "bipartite", (True, False))
    rows = rows_in_memory(
        X,
        source=source,
        target=target,
        weight=weight,
        covariates=covariates,
        bipartite=bool(bipartite),
    )
    return _score(X, rows, labels, bool(directed))


def edge_cluster_scorer(estimator: Any, X: Any, y: Any = None) -> float:
    """Score a fitted clusterer by :func:`edge_cluster_score`, for ``scoring=``.

    The ends, weight, covariates and direction are those of the first skline estimator
    inside `estimator`, on the table as it reaches that step. If that step is a branch
    of a ``ColumnTransformer``, the other branches' columns are covariates too.

    Parameters
    ----------
    estimator : estimator
        A fitted :class:`skline.EdgeBlockModel`, or a pipeline that holds an skline
        estimator and ends in a clusterer. One with no ``predict``, such as
        ``HDBSCAN``, is fitted afresh to the embedding of X.
    X : table of shape (n_edges, n_columns)
        Held-out edges.
    y : None
        Ignored.

    Returns
    -------
    score : float
        The gain over one cluster, in nats for each edge. Higher is better.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from skline import EdgeBlockModel
    >>> from skline.datasets import make_edge_sbm
    >>> from skline.metrics import edge_cluster_scorer
    >>> from skline.model_selection import EdgeKFold
    >>> edges, _, _ = make_edge_sbm(centers=3, random_state=0)
    >>> search = GridSearchCV(
    ...     EdgeBlockModel(random_state=0),
    ...     {"n_blocks": [1, 2, 3]},
    ...     scoring=edge_cluster_scorer,
    ...     cv=EdgeKFold(3, random_state=0),
    ... )
    >>> search.fit(edges).best_params_
    {'n_blocks': 3}
    """
    reader = next(_readers(estimator, X), None)
    if reader is None:
        raise TypeError(
            f"edge_cluster_scorer found no skline estimator in {estimator!r:.200}, so "
            "it cannot tell which columns are the ends. Call edge_cluster_score(X, "
            "labels) in a scorer of your own."
        )
    step, table, roles = reader
    rows = rows_in_memory(
        table,
        source=roles.source,
        target=roles.target,
        weight=roles.weight,
        covariates=roles.covariates,
        bipartite=bool(getattr(step, "bipartite", True)),
    )
    directed = bool(getattr(step, "directed", False))
    return _score(X, rows, _labels(estimator, X), directed)


@one_thread()
def _score(X: Any, rows: Rows, labels: Any, directed: bool) -> float:
    codes = code_labels(labels, X, rows.census.n_rows)[0]
    return predictive_gain(
        CodedRows.join(rows.parts.items),
        codes,
        len(rows.vertices),
        find_features(rows),
        directed,
        rows.vertices.bipartite,
    )


def _unwrap(estimator: Any) -> Any:
    """Return what a frozen estimator or a finished search stands for."""
    if isinstance(estimator, FrozenEstimator):
        return _unwrap(estimator.estimator)
    if hasattr(estimator, "best_estimator_"):
        return _unwrap(estimator.best_estimator_)
    return estimator


def _steps(pipeline: Pipeline) -> list:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def _labels(estimator: Any, X: Any) -> Any:
    if hasattr(estimator, "predict"):
        return estimator.predict(X)
    estimator = _unwrap(estimator)
    if isinstance(estimator, Pipeline):
        *before, last = _steps(estimator)
        for step in before:
            X = step.transform(X)
        return _labels(last, X)
    if not hasattr(estimator, "fit_predict"):
        raise TypeError(
            f"edge_cluster_scorer needs labels, but {type(estimator).__name__} has no "
            "predict or fit_predict. End the pipeline with a clusterer, such as "
            "GaussianMixture."
        )
    return clone(estimator).fit_predict(X)


class _Reader(NamedTuple):
    """An skline estimator, the table that it reads, and its columns' roles."""

    step: Estimator
    table: Any
    roles: Roles


def _readers(estimator: Any, X: Any) -> Iterator[_Reader]:
    """Yield the skline estimators inside a fitted one, in the order that X meets."""
    estimator = _unwrap(estimator)
    if isinstance(estimator, Estimator):
        arguments = ("source", "target", "weight", "covariates")
        given = {name: getattr(estimator, name, ()) for name in arguments}
        bipartite = bool(getattr(estimator, "bipartite", True))
        yield _Reader(estimator, X, open_roles(X, bipartite=bipartite, **given))
    elif isinstance(estimator, Pipeline):
        *before, last = _steps(estimator)
        for step in before:
            yield from _readers(step, X)
            X = step.transform(X)
        yield from _readers(last, X)
    elif isinstance(estimator, FeatureUnion):
        for _, branch in estimator.transformer_list:
            yield from _readers(branch, X)
    elif isinstance(estimator, ColumnTransformer):
        yield from _branches(estimator, X)


def _branches(transformer: ColumnTransformer, X: Any) -> Iterator[_Reader]:
    """Yield the readers in a column transformer, with all its columns if possible."""
    names = open_table(X).names
    branches = [
        (branch, _positions(columns, names))
        for _, branch, columns in transformer.transformers_
        if branch != "drop"
    ]
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    for branch, places in branches:
        if not places or not isinstance(branch, _HOLDERS):
            continue
        if isinstance(frame, nw.DataFrame):
            part = frame[:, places].to_native()
        else:
            part = np.asarray(X, object if isinstance(X, list) else None)[:, places]
        for step, table, roles in _readers(branch, part):
            if table is not part:
                yield _Reader(step, table, roles)
                continue
            own = {places[i] for i in roles.covariates}
            roles = replace(
                roles,
                source=places[roles.source],
                target=places[roles.target],
                weight=None if roles.weight is None else places[roles.weight],
            )
            others = {i for b, p in branches if b is not branch for i in p}
            others -= {roles.source, roles.target, roles.weight}
            yield _Reader(
                step, X, replace(roles, covariates=tuple(sorted(own | others)))
            )


def _positions(columns: Any, names: list) -> list[int]:
    """Resolve any of the ways in which a column transformer names its columns."""
    numbers = pd.DataFrame([range(len(names))], columns=names)
    if np.ndim(columns) == 0 and not isinstance(columns, slice):
        columns = [columns]
    picker = ColumnTransformer([("picked", "passthrough", columns)])
    picked = picker.set_output(transform="default").fit_transform(numbers)
    return np.ravel(picked).astype(int).tolist()
