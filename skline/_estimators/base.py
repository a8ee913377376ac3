"""What the estimators share: their arguments, and the way in and out for rows."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm.auto import tqdm

from skline._checks import check_count, check_option, warn
from skline._core.terms.features import Features
from skline._edges.graph import Encoder, Graph
from skline._edges.rows import CodedRows, Rows, code_rows, map_rows, read_rows
from skline._edges.vertices import Vertices
from skline._input.roles import Roles
from skline._input.table import is_dask, open_table
from skline._machine import one_thread

_ARGUMENTS = {
    "ends": """source, target : str or int, default=None
    The columns of the two ends, by name or position. By default they are the
    columns of those names, or else the pair that the names and values point to.""",
    "weight": """weight : str or int, default=None
    A column of weights. Weight w means what w copies of the row mean.""",
    "covariates": """covariates : list of str or int, default=None
    The columns that describe the edges; by default all but the ends and the
    weight. Their units never matter, and missing values carry no evidence.""",
    "graph": """directed : bool, default=False
    Whether an edge from i to j differs from one from j to i.
bipartite : bool, default=False
    Whether the two columns have separate ids, as users and items do.""",
    "partition": """partition : {"blockmodel", "ase"}, mapping or estimator, \
default="blockmodel"
    Where the vertex blocks come from: :class:`EdgeBlockModel`; the paper's
    mixture on the adjacency spectral embedding; a mapping or Series from id to
    block; or an estimator whose ``fit_predict`` takes the sparse adjacency
    matrix, with the vertices in sorted order. The last two fix `n_blocks`.""",
    "running": """random_state : int, RandomState or Generator, default=None
    Seeds the fit. An integer gives identical results for every `n_jobs`.
n_jobs : int, default=None
    The number of threads; -1 means all cores. None means all of those that an
    enclosing parallel search leaves free.
verbose : bool, default=False
    Whether to show a progress bar.""",
    "report": """covariates_ : DataFrame
    A row for each covariate: whether it was ``used``, what it was ``read_as``,
    and the ``reason`` if it was left out.""",
    "seen": """n_features_in_ : int
    The number of columns seen in `fit`.
feature_names_in_ : ndarray of shape (n_columns,)
    Their names, if those are all strings.""",
    "X": """X : table of shape (n_edges, n_columns)
    An edge list: an array, a list of tuples, or a pandas, Polars, Arrow or
    Dask table.""",
    "y": """y : None
    Ignored.""",
}


def documented(target: Any) -> Any:
    """Fill in the docstring's shared entries, written as %(name)s."""
    target.__doc__ = inspect.cleandoc(target.__doc__ or "") % _ARGUMENTS
    return target


def lazy_on_dask(transformer: Any) -> Any:
    """Keep `set_output` from collecting a Dask DataFrame on the client."""

    def guarded(method: Any) -> Callable:
        @functools.wraps(method)
        def call(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
            return (method.__wrapped__ if is_dask(X) else method)(
                self, X, *args, **kwargs
            )

        return call

    for name in ("transform", "fit_transform"):
        setattr(transformer, name, guarded(getattr(transformer, name)))
    return transformer


def _named(X: Any) -> Any:
    """Return what scikit-learn may take the columns' names from: text, or no text."""
    X = X._meta if is_dask(X) else X
    if isinstance(X, pd.DataFrame) and X.columns.inferred_type.startswith("mixed"):
        return X.iloc[:0].set_axis(list(map(str, X.columns)), axis=1)
    return X


def check_lazy(X: Any) -> None:
    """Refuse, before a fit, a Dask table whose lazy results could not be aligned."""
    if is_dask(X):
        from skline._edges.dask import check_order

        check_order(X)


class Estimator(BaseEstimator):
    """An estimator whose samples are the rows of an edge list."""

    n_jobs: int | None
    verbose: bool

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags

    def __getstate__(self) -> dict:
        # Lazy labels would take the input's whole task graph along.
        state = super().__getstate__()
        lazy = not isinstance(state.get("labels_"), np.ndarray)
        return {k: v for k, v in state.items() if not (lazy and k == "labels_")}

    @contextmanager
    def _working(self) -> Iterator[Callable]:
        """Yield a function to call at each pass over the edges."""
        if self.n_jobs is not None:
            check_count(self.n_jobs, "n_jobs", least=-(2**16))
            if not self.n_jobs:
                raise ValueError("n_jobs must be positive, negative or None; got 0.")
        if not isinstance(self.verbose, bool | np.bool_):
            check_count(self.verbose, "verbose", least=0)
        with one_thread():
            if not self.verbose:
                yield lambda: None
                return
            with tqdm(desc=type(self).__name__, unit=" passes") as bar:
                yield bar.update

    def _store(self, X: Any, **fitted: Any) -> None:
        """Keep the results all at once, so that a fit that fails changes nothing."""
        validate_data(self, _named(X), skip_check_array=True)
        for name, value in fitted.items():
            setattr(self, name, value)

    def _check_new(self, X: Any) -> None:
        check_is_fitted(self)
        if not (sp.issparse(X) and get_tags(self).input_tags.sparse):
            open_table(X)
        if isinstance(X, list | tuple) and not X:
            raise ValueError("X is an empty list, which has no columns to read.")
        validate_data(self, _named(X), skip_check_array=True, reset=False)

    def _by_partition(self, X: Any, method: str, columns: Any = None) -> Any:
        """Call a method on X or, lazily, on each of its Dask partitions."""
        if not is_dask(X):
            with one_thread():
                return getattr(self, method)(X)
        from skline._edges.dask import map_lazily

        return map_lazily(X, getattr(copy.copy(self), method), columns)


class GraphEstimator(Estimator):
    """An estimator for which both ends of a row are vertices of one graph."""

    source: Any
    target: Any
    weight: Any
    directed: bool
    bipartite: bool
    _vertices: Vertices
    _roles: Roles

    def _read(self, X: Any) -> Rows:
        check_option(self.directed, "directed", (True, False))
        check_option(self.bipartite, "bipartite", (True, False))
        return read_rows(
            X,
            source=self.source,
            target=self.target,
            weight=self.weight,
            covariates=getattr(self, "covariates", ()),
            bipartite=bool(self.bipartite),
            n_jobs=self.n_jobs,
        )

    def _merge_pairs(self, rows: Rows, encoder: Encoder | None = None) -> Graph:
        graph = Graph.of(rows, bool(self.directed), encoder)
        if graph.neighbours.max() <= 1:
            warn(
                "No two pairs of vertices in X share an end, so the graph says nothing "
                "about its edges. Check that source= and target= name the id columns."
            )
        return graph

    def _store_rows(
        self, X: Any, rows: Rows, features: Features, **fitted: Any
    ) -> None:
        roles = rows.roles.reading([feature.column for feature in features.all])
        self._store(X, _vertices=rows.vertices, _roles=roles, **fitted)

    def _map(self, X: Any, function: Callable[[CodedRows], np.ndarray]) -> np.ndarray:
        """Apply a function to the coded rows of a table in memory."""
        roles = self._roles.without_weight()
        return map_rows([code_rows(X, self._vertices, roles)], function, self.n_jobs)

    def _map_fitted(self, rows: Rows, function: Callable) -> np.ndarray:
        """Apply a function to the rows of a fit, which are already coded."""
        with one_thread():
            return map_rows(rows.parts.items, function, self.n_jobs)


def by_vertex(labels: np.ndarray, index: pd.Index) -> pd.Series:
    """Label an array of blocks with the user's ids."""
    return pd.Series(labels.astype(np.int64), index=index, name="block")


@lazy_on_dask
class EdgeEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, GraphEstimator):
    """A transformer whose fit ends in `_embed`, a function of coded rows."""

    _embed: Callable[[CodedRows], np.ndarray]

    def _fit(self, X: Any) -> Rows:
        raise NotImplementedError

    @documented
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the embedding.

        Parameters
        ----------
        %(X)s
        %(y)s

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._fit(X)
        return self

    @documented
    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Learn the embedding, and place the rows of X in it.

        Parameters
        ----------
        %(X)s
        %(y)s

        Returns
        -------
        embedding : ndarray of shape (n_edges, n_components)
            The same as ``fit(X).transform(X)``.
        """
        check_lazy(X)
        rows = self._fit(X)
        if is_dask(X):
            return self._by_partition(X, "_transform", self.get_feature_names_out())
        return self._map_fitted(rows, self._embed)

    @documented
    def transform(self, X: Any) -> Any:
        """Place edges, old or new, in the embedding.

        Parameters
        ----------
        %(X)s

        Returns
        -------
        embedding : ndarray of shape (n_edges, n_components)
            Row i belongs to row i of X. For Dask input it is a lazy DataFrame.
        """
        self._check_new(X)
        return self._by_partition(X, "_transform", self.get_feature_names_out())

    def _transform(self, X: Any) -> np.ndarray:
        return self._map(X, self._embed)
