"""Features for supervised learning on edges."""

from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from skline._checks import Seed, check_count, check_memory, check_option, make_rng
from skline._core.encoding.arcs import Arcs, Labels
from skline._core.encoding.classes import MOST_COLUMNS
from skline._core.encoding.neighbourhood import WORK, Neighbourhood, find_folds
from skline._core.encoding.past import Past, Repeats
from skline._core.encoding.structure import Plan
from skline._core.folds import pair_keys
from skline._edges.parts import Parts, count_threads
from skline._edges.rows import BATCH, CodedRows, code_rows
from skline._estimators.base import documented
from skline._estimators.neighbours import NeighbourEstimator, oriented
from skline._input.graphs import free_name
from skline._input.table import Coded, Column
from skline._machine import one_thread

MOST_CLASSES = 5000
_MOST_LEVELS = 32  # of a category, which get a column each


def _read_labels(y: Any, n_rows: int, kind: str) -> tuple[Labels, str | None, Any]:
    """Return the labels, their type, and their classes if they have any."""
    if y is None:
        return Labels(), None, None
    y = pd.Series(column_or_1d(y, warn=True)).infer_objects()
    if len(y) != n_rows:
        raise ValueError(
            f"y must have a label for each of the {n_rows} rows; got {len(y)}."
        )
    numeric = y.dtype.kind in "biuf"
    if (bad := ~np.isfinite(y.to_numpy()) if numeric else y.isna().to_numpy()).any():
        raise ValueError(f"y is NaN or infinite at row {bad.argmax()}. Drop the row.")
    if kind == "continuous" and not numeric:
        raise ValueError(
            f"target_type='continuous' needs numbers; y holds {y[0]!r:.60}."
        )
    if kind == "continuous" or (kind == "auto" and numeric and (y % 1).any()):
        return Labels(y.to_numpy(float)), "continuous", None
    codes, classes = pd.factorize(y, sort=True)
    if len(classes) > (most := 2 if kind == "binary" else MOST_CLASSES):
        raise ValueError(
            f"y has {len(classes)} classes, past the limit of {most}. If they are "
            "amounts, pass target_type='continuous'."
        )
    if len(classes) <= 2 and kind != "multiclass":
        return Labels(codes.astype(float)), "binary", classes.to_numpy()
    parts = np.ones(n_rows), codes, np.arange(n_rows + 1)
    # Whole numbers may be ratings or counts as well as classes.
    numbers = y.to_numpy(float) if numeric and kind == "auto" else None
    return Labels(numbers, sp.csr_array(parts)), "multiclass", classes.to_numpy()


def _common_levels(column: Column) -> pd.Index | None:
    if not isinstance(column, Coded):
        return None
    counts = np.bincount(column.codes + 1, minlength=len(column.values) + 1)[1:]
    counts = pd.Series(counts, column.values).sort_index()
    return counts[counts > 1].nlargest(_MOST_LEVELS).index.sort_values()


@documented
class EdgeEncoder(TransformerMixin, NeighbourEstimator):
    """Features for predicting an edge's label, from the edges around it.

    With A(L) the adjacency matrix of the line graph and Y the labels, A(L) Y holds the
    labels of each edge's neighbours, without its own. The columns refine that product:
    each end's effect, its labels towards vertices like the other end, the labels around
    common neighbours, of the reverse edge and of the pair's other rows, and low-rank
    fits. Degrees, diffusions and the covariates stand beside them. The line graph is
    never formed.

    `fit_transform` is cross-fitted, so it differs from ``fit(X, y).transform(X)``. It
    describes each row by the folds that lack its pair. A learner would otherwise find
    each training row's label in its features, and fail on new rows.

    Parameters
    ----------
    target_type : {"auto", "binary", "multiclass", "continuous"}, default="auto"
        With ``"auto"``, fractions are continuous, and other labels are classes. More
        than two whole numbers get the columns of both.
    cv : int, default=5
        The number of folds in `fit_transform`.
    %(ends)s
    weight : str or int, default=None
        A column of weights, which weigh the labels of a pair's rows and sum to each
        end's strength. A pair counts once among its ends' labels, whatever its rows.
    covariates : list of str or int, default=None
        The columns to pass on; by default all but the ends and the weight. Times become
        seconds, a missing number is NaN, and a category's 32 commonest levels get a
        column each.
    %(graph)s
    %(running)s

    Attributes
    ----------
    target_type_ : str or None
        The type of `y`, or None if there was none.
    classes_ : ndarray of shape (n_classes,) or None
        The classes in sorted order, whose positions the columns ``class_1`` and so on
        give. With two, the features describe the second.
    %(seen)s

    See Also
    --------
    sklearn.preprocessing.TargetEncoder : The same for one categorical column at a time.
    LinkPredictor : Finds the edges that are missing.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from skline import EdgeEncoder
    >>> from skline.datasets import make_edge_sbm
    >>> edges, pairs, _ = make_edge_sbm(random_state=0)
    >>> edges = edges.assign(y=pairs == 1).sample(frac=1, random_state=0)
    >>> y = edges.pop("y")
    >>> learner = LogisticRegression(max_iter=500)
    >>> model = make_pipeline(EdgeEncoder(random_state=0), learner)
    >>> model.fit(edges[500:], y[500:]).score(edges[:500], y[:500]) > 0.95
    True
    """

    def __init__(
        self,
        target_type: str = "auto",
        *,
        cv: int = 5,
        source: str | int | None = None,
        target: str | int | None = None,
        weight: str | int | None = None,
        covariates: Any = None,
        directed: bool = False,
        bipartite: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.target_type = target_type
        self.cv = cv
        self.source = source
        self.target = target
        self.weight = weight
        self.covariates = covariates
        self.directed = directed
        self.bipartite = bipartite
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, X: Any, y: Any, cross_fit: bool) -> Any:
        check_option(
            self.target_type,
            "target_type",
            ("auto", "binary", "multiclass", "continuous"),
        )
        check_count(self.cv, "cv", least=2)
        with self._working() as tick:
            rows, edges, kind, side = self._read_graph(X)
            labels, target_type, classes = _read_labels(y, len(edges), self.target_type)
            ordered, seed = (
                kind != "undirected",
                make_rng(self.random_state).integers(2**31),
            )
            arcs = Arcs.of(len(side), edges, ordered, labels)
            plan = Plan.of(arcs, kind, WORK, int(seed))
            repeats = Repeats(pair_keys(edges.u, edges.v, ordered), edges, labels)
            levels, whole = (
                [_common_levels(x) for x in edges.x],
                Neighbourhood(arcs, plan),
            )
            names, out = whole.names(), None
            if cross_fit:
                fold_of = find_folds(arcs, plan, self.cv)
                folds, arc_folds = fold_of(edges.u, edges.v), fold_of(arcs.u, arcs.v)
                past, out = (
                    repeats.cross_fit(folds, self.cv, plan.seed),
                    _passed_on(edges, len(names), levels),
                )

                def fill(k: int) -> None:
                    if len(at := np.flatnonzero(folds == k)):
                        Neighbourhood(arcs[arc_folds != k], plan).fill(
                            out, at, edges.u, edges.v, past
                        )
                    tick()

                Parts(range(self.cv), count_threads(self.n_jobs)).gather(fill)
        self._store(
            X,
            target_type_=target_type,
            classes_=classes,
            _vertices=rows.vertices,
            _roles=rows.roles,
            _side=side,
            _whole=whole,
            _names=names,
            _levels=levels,
            _has_past=repeats.are_distinct(),
        )
        return out

    @documented
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from all the rows. To train a learner on them, use `fit_transform`.

        Parameters
        ----------
        X : table of shape (n_edges, n_columns)
            An edge list in memory.
        y : array-like of shape (n_edges,), default=None
            A label for each row, by position. Without it, only the graph is described.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._fit(X, y, cross_fit=False)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and describe each row without its own label.

        Parameters
        ----------
        X : table of shape (n_edges, n_columns)
            An edge list in memory.
        y : array-like of shape (n_edges,), default=None
            A label for each row, by position. Without it, only the graph is described.

        Returns
        -------
        features : ndarray of shape (n_edges, n_features)
            The columns that `get_feature_names_out` names.
        """
        return self._fit(X, y, cross_fit=True)

    def transform(self, X: Any) -> Any:
        """Describe new rows by all the training rows.

        Parameters
        ----------
        X : table of shape (n_edges, n_columns)
            An edge list in memory. An end that `fit` did not see has no edges.

        Returns
        -------
        features : ndarray of shape (n_edges, n_features)
            The columns that `get_feature_names_out` names.
        """
        self._refuse_dask(X)
        self._check_new(X)
        edges = oriented(
            code_rows(X, self._vertices, self._roles.without_weight()), self._side
        )
        arcs, out = (
            self._whole.structure.arcs,
            _passed_on(edges, len(self._names), self._levels),
        )
        found = (
            arcs.find(edges.u, edges.v) if self._has_past else np.zeros(len(edges), int)
        )
        past = Past.among(arcs, found)
        batches = np.array_split(np.arange(len(edges)), len(edges) // BATCH + 1)
        with one_thread():
            Parts(batches, count_threads(self.n_jobs)).gather(
                lambda at: self._whole.fill(out, at, edges.u, edges.v, past)
            )
        return out

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of the output.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of X's columns, if `fit` saw none.

        Returns
        -------
        names : ndarray of str
            The graph's features, the labels', and then the covariates.
        """
        check_is_fitted(self)
        given = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        undirected = self._whole.structure.kind == "undirected"
        u, v = ("quieter", "busier") if undirected else ("source", "target")
        classes = [] if self.classes_ is None else list(map(str, self.classes_))
        groups = ["|".join(classes[c::MOST_COLUMNS]) for c in range(MOST_COLUMNS)]
        names = dict.fromkeys(name.format(u=u, v=v, c=groups) for name in self._names)
        for i, levels in zip(self._roles.covariates, self._levels, strict=True):
            for tail in [""] if levels is None else "=" + levels:
                names[free_name(f"{given[i]}{tail}", names)] = None
        return np.array(list(names), object)


def _passed_on(edges: CodedRows, before: int, levels: list) -> np.ndarray:
    """Return the output array, with the covariates in its last columns."""
    width = before + sum(1 if each is None else len(each) for each in levels)
    remedy = "Pass fewer rows, classes or covariates."
    check_memory(8 * len(edges) * width, f"{len(edges)} × {width} features", remedy)
    out = np.zeros((len(edges), width))
    for column, each in zip(edges.x, levels, strict=True):
        if isinstance(column, Coded):
            places = column.decode(each.get_indexer(column.values), -1)
            out[places >= 0, before + places[places >= 0]] = 1
        else:
            out[:, before] = column
        before += 1 if each is None else len(each)
    return out
