"""Go from vertex blocks to edge labels, and back."""

from typing import Any

import numpy as np
import pandas as pd

from skline._checks import Seed, check_count, check_option, make_rng
from skline._core.pairs import pair_number
from skline._core.vote import vote
from skline._edges.rows import CodedRows, Rows, map_rows, read_rows
from skline._estimators.base import by_vertex
from skline._estimators.limits import blocks_wanted, check_n_blocks
from skline._input.table import is_dask
from skline._machine import one_thread


def rows_in_memory(X: Any, **arguments: Any) -> Rows:
    """Read an edge list for a function that holds a value for every row."""
    if is_dask(X):
        raise TypeError("X is a Dask DataFrame. Pass X.compute(), or a sample of it.")
    check_option(arguments.get("bipartite", False), "bipartite", (True, False))
    return read_rows(X, **arguments)


def _align(labels: pd.Series, X: Any, n_rows: int) -> pd.Series:
    """Put a Series in the order of X's rows, unless its index leaves that in doubt."""
    index, counted = labels.index, pd.RangeIndex(n_rows)
    if not isinstance(X, pd.DataFrame):  # shuffled row numbers may be X's, or may not
        if (
            index.equals(counted)
            or not index.isin(counted).all()
            or not index.is_unique
        ):
            return labels
    elif index.equals(X.index):
        return labels
    # Plain row numbers may be X's from before a sort, or pandas' default for an array.
    elif index.is_unique and X.index.isin(index).all() and not index.equals(counted):
        return labels.reindex(X.index)
    raise ValueError(
        "labels is a Series whose index differs from that of X's rows. Pass "
        "labels.loc[X.index] to match them by index, or labels.to_numpy() if they are "
        "in the same order already."
    )


def code_labels(labels: Any, X: Any, n_rows: int) -> tuple[np.ndarray, pd.Index]:
    """Return a code from 0 for each row's label, and the labels in sorted order."""
    if isinstance(labels, pd.Series):
        labels = _align(labels, X, n_rows)
    if np.ndim(labels) != 1 or len(labels) != n_rows:
        raise ValueError(
            f"labels must have one entry for each of the {n_rows} rows of X; got "
            f"shape {np.shape(labels)}."
        )
    codes, values = pd.factorize(pd.Series(labels), sort=True)
    if codes.min() < 0:
        raise ValueError(
            f"labels is missing at row {codes.argmin()}. Fill it in, or drop the row."
        )
    return codes, values


def induced_edge_labels(
    X: Any,
    vertex_labels: Any,
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    directed: bool = False,
    bipartite: bool = False,
) -> np.ndarray:
    """Label each edge by the pair of its ends' blocks.

    The k blocks that `vertex_labels` names are numbered in sorted order. The pairs
    then run (0, 0), (0, 1), …, (0, k − 1), (1, 1), …, or through all k² if directed.

    Parameters
    ----------
    X : table of shape (n_edges, n_columns)
        An edge list.
    vertex_labels : mapping, Series or array-like
        The block of each id. An array or list is indexed by integer ids.
    source, target : str or int, default=None
        The columns of the two ends, as for the estimators.
    directed : bool, default=False
        Whether the pairs (r, s) and (s, r) differ.
    bipartite : bool, default=False
        Whether the two columns have separate ids. The keys of `vertex_labels` are
        then ``("source", id)`` and ``("target", id)``.

    Returns
    -------
    labels : ndarray of shape (n_edges,)
        Each row's block pair.

    Examples
    --------
    >>> from skline import induced_edge_labels
    >>> edges = [("a", "b"), ("b", "c"), ("c", "a"), ("c", "c")]
    >>> induced_edge_labels(edges, {"a": 0, "b": 0, "c": 1})
    array([0, 1, 1, 2])
    """
    check_option(directed, "directed", (True, False))
    rows = rows_in_memory(X, source=source, target=target, bipartite=bipartite)
    blocks, names = rows.vertices.look_up(vertex_labels, "vertex_labels")

    def label(chunk: CodedRows) -> np.ndarray:
        return pair_number(
            blocks.take(chunk.u), blocks.take(chunk.v), len(names), directed
        )

    return map_rows(rows.parts.items, label, None)


def vote_vertex_labels(
    X: Any,
    labels: Any,
    n_blocks: int,
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    directed: bool = False,
    bipartite: bool = False,
    random_state: Seed = 0,
) -> pd.Series:
    """Turn any clustering of the edges into blocks of vertices.

    A plain majority fails even on true labels, since most of a vertex's edges may
    cross to one other block. So the vertices are clustered by their shares of the
    labels, and then each moves to the block whose pairs best explain its edges'
    labels. Labels that some partition induces give that partition back.

    Parameters
    ----------
    X : table of shape (n_edges, n_columns)
        An edge list.
    labels : array-like of shape (n_edges,)
        A cluster for each row.
    n_blocks : int
        The number of blocks.
    source, target, weight : str or int, default=None
        The columns of the two ends and of the votes' weights, as for the estimators.
    directed : bool, default=False
        Whether outgoing and incoming edges vote separately.
    bipartite : bool, default=False
        Whether the two columns have separate ids.
    random_state : int, RandomState or Generator, default=0
        Seeds the clustering.

    Returns
    -------
    vertex_labels : Series
        Each vertex's block, indexed by id.

    Examples
    --------
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from skline import vote_vertex_labels
    >>> from skline.datasets import make_edge_sbm
    >>> edges, pairs, blocks = make_edge_sbm([30] * 3, (0.05, 0.4), random_state=0)
    >>> adjusted_rand_score(blocks, vote_vertex_labels(edges, pairs, 3))
    1.0
    """
    check_count(n_blocks, "n_blocks")
    check_n_blocks(n_blocks)
    check_option(directed, "directed", (True, False))
    rows = rows_in_memory(
        X, source=source, target=target, weight=weight, bipartite=bipartite
    )
    blocks_wanted(n_blocks, rows)
    codes = code_labels(labels, X, rows.census.n_rows)[0]
    edges = CodedRows.join(rows.parts.items)
    n, rng = len(rows.vertices), make_rng(random_state)
    with one_thread():
        blocks = vote(edges, codes, n, n_blocks, directed, rng)
    return by_vertex(blocks, rows.vertices.index)
