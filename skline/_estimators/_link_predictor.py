"""Prediction of the edges that are missing."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.utils.validation import check_is_fitted

from skline._checks import Seed, check_count, make_rng, warn
from skline._core.encoding.arcs import Arcs, Labels
from skline._core.encoding.links import WORK, Links, by_side, hide, non_edges
from skline._core.encoding.structure import Plan
from skline._edges.parts import Parts, count_threads
from skline._edges.rows import CodedRows, code_rows, open_roles
from skline._estimators.base import documented
from skline._estimators.neighbours import NeighbourEstimator, oriented
from skline._estimators.partition import seeded
from skline._input.table import open_table
from skline._machine import one_thread

_NON_EDGES = 3  # for each edge, in training and in the score
_CANDIDATES = 50  # of each kind for a vertex, or n if that is more
_BATCH = 2048  # pairs that are scored at a time, at least
_QUERIES = 64  # vertices whose candidates are found at a time
_BOOSTING = {  # small, slow trees, since a small graph gives few examples
    "max_iter": 150,
    "learning_rate": 0.05,
    "max_leaf_nodes": 12,
    "min_samples_leaf": 50,
    "l2_regularization": 10,
    "max_features": 0.3,
    "early_stopping": False,
}


@documented
class LinkPredictor(NeighbourEstimator):
    """Rank the pairs of vertices by how likely they are to be missing edges.

    It hides a tenth of the edges at a time, and trains a classifier to tell them from
    random non-edges. The classifier sees what the other edges say of each pair:
    :class:`EdgeEncoder`'s degrees, common neighbours and diffusions, and the walks of
    three and four steps. Covariates are not read, since a non-edge has none.

    Parameters
    ----------
    estimator : classifier, default=None
        Any with `predict_proba` or `decision_function`; by default, gradient boosting.
    %(ends)s
    weight : str or int, default=None
        A column of weights, which sum to each end's strength. A row of weight 0 is no
        edge.
    %(graph)s
    %(running)s

    Attributes
    ----------
    estimator_ : classifier
        The fitted copy of `estimator`.
    %(seen)s

    See Also
    --------
    EdgeEncoder : Features for predicting the labels of edges that exist.

    Examples
    --------
    >>> from skline import LinkPredictor
    >>> from skline.datasets import make_edge_sbm
    >>> edges, _, blocks = make_edge_sbm([30] * 3, (0.5, 0.02), random_state=0)
    >>> found = LinkPredictor(random_state=0).fit(edges).suggest([0], n=5)
    >>> bool((blocks[found["target"]] == blocks[0]).all())
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        source: str | int | None = None,
        target: str | int | None = None,
        weight: str | int | None = None,
        directed: bool = False,
        bipartite: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.source = source
        self.target = target
        self.weight = weight
        self.directed = directed
        self.bipartite = bipartite
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @documented
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what a missing edge of this graph looks like.

        Parameters
        ----------
        X : table of shape (n_edges, n_columns)
            An edge list in memory.
        %(y)s

        Returns
        -------
        self : object
            The fitted estimator.
        """
        learner = self.estimator
        if learner is None:
            learner = HistGradientBoostingClassifier(**_BOOSTING)
        if isinstance(learner, type) or not any(
            hasattr(learner, m) for m in ("predict_proba", "decision_function")
        ):
            raise ValueError(
                "estimator must be a classifier with predict_proba or "
                f"decision_function; got {learner!r:.80}."
            )
        with self._working() as tick:
            (rows, edges, kind, side), rng = (
                self._read_graph(X),
                make_rng(self.random_state),
            )
            arcs = Arcs.of(len(side), edges, kind != "undirected", Labels())
            plan = Plan.of(arcs, kind, WORK, int(rng.integers(2**31)))
            folds = [
                (*fold, *non_edges(arcs, side, _NON_EDGES * len(fold[1]), rng))
                for fold in hide(arcs, plan, rng)
            ]

            def examples(fold: tuple | None) -> Any:
                tick()
                if fold is None:
                    return Links(arcs, plan)
                keep, u, v, a, b = fold
                features = Links(arcs[keep], plan).describe(np.r_[u, a], np.r_[v, b])
                return features, np.arange(len(features)) < len(u)

            links, *found = Parts([None, *folds], count_threads(self.n_jobs)).gather(
                examples
            )
            if found and not (is_edge := np.concatenate([y for _, y in found])).all():
                learner = seeded(learner, rng).fit(
                    np.vstack([x for x, _ in found]), is_edge
                )
            else:
                warn("X has only loops, or no pair to add, so every pair scores alike.")
                learner = DummyClassifier().fit([[0], [0]], [False, True])
        self._store(
            X,
            estimator_=learner,
            _vertices=rows.vertices,
            _roles=rows.roles.without_weight(),
            _side=side,
            _links=links,
            _seed=plan.seed,
        )
        return self

    def _pairs(self, X: Any) -> CodedRows:
        """Code a table like the fit's, or one of nothing but the two ends."""
        self._refuse_dask(X)
        check_is_fitted(self)
        roles, names = self._roles, open_table(X).names
        ends = [roles.names[i] for i in (roles.source, roles.target)]
        if len(names) != 2:
            self._check_new(X)
        elif {*names} == {*ends} and (names == roles.names or isinstance(ends[0], str)):
            roles = replace(
                roles,
                names=names,
                source=names.index(ends[0]),
                target=names.index(ends[1]),
            )
        else:
            roles = open_roles(X, bipartite=bool(self._side.any()))
        return oriented(code_rows(X, self._vertices, roles), self._side)

    def _score(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        def score(start: int) -> np.ndarray:
            at = slice(start, start + step)
            features = self._links.describe(u[at], v[at])
            with one_thread():
                if hasattr(self.estimator_, "predict_proba"):
                    return self.estimator_.predict_proba(features)[:, 1]
                return self.estimator_.decision_function(features)

        step = max(self._links.step, _BATCH)
        with one_thread():
            batches = Parts(range(0, len(u), step), count_threads(self.n_jobs))
            return np.concatenate([np.empty(0), *batches.gather(score)])

    def score_samples(self, X: Any) -> np.ndarray:
        """Score pairs of vertices, with more for a likelier edge.

        Parameters
        ----------
        X : table of shape (n_pairs, n_columns)
            A table like that of `fit`, or one of just the two ends. A vertex that `fit`
            did not see has no edges.

        Returns
        -------
        scores : ndarray of shape (n_pairs,)
            The classifier's probability, or its decision function. It ranks the pairs,
            but is far above a pair's real chance, since non-edges were sampled.
        """
        pairs = self._pairs(X)
        return self._score(pairs.u, pairs.v)

    @documented
    def score(self, X: Any, y: Any = None) -> float:
        """Return the AUC of held-out edges against random non-edges.

        Parameters
        ----------
        X : table of shape (n_edges, n_columns)
            Edges that `fit` did not see, as from `EdgeKFold`. Each pair counts once.
        %(y)s

        Returns
        -------
        score : float
            The chance that an edge outscores a pair that neither X nor the fit has.
            It is 0.5 if there is no such pair.
        """
        pairs, graph = self._pairs(X), self._links.structure
        if not len(pairs):
            raise ValueError("X has no rows, so it has no score.")
        size, ordered = graph.arcs.n, graph.kind != "undirected"
        held = Arcs.of(
            size - 1, CodedRows(pairs.u % size, pairs.v % size), ordered, Labels()
        )
        once = ordered | (held.u <= held.v)
        rng = np.random.default_rng(
            0
        )  # so that the candidates of a search meet the same
        a, b = non_edges(
            graph.arcs, self._side, _NON_EDGES * max(len(held), _BATCH), rng
        )
        if not (new := held.find(a, b) == 0).any():
            return 0.5
        scores = self._score(np.r_[held.u[once], a[new]], np.r_[held.v[once], b[new]])
        return float(roc_auc_score(np.arange(len(scores)) < once.sum(), scores))

    def suggest(self, vertices: Any = None, n: int = 10) -> pd.DataFrame:
        """List the likeliest missing edges of some vertices.

        It scores the vertices that two or three steps reach best, and the busiest ones,
        so its time does not grow with the number of pairs.

        Parameters
        ----------
        vertices : id or list of ids, default=None
            Vertices that `fit` saw; by default all. With ``bipartite=True`` they are
            sources, and with ``directed=True`` the edges leave them.
        n : int, default=10
            The most edges for each.

        Returns
        -------
        edges : DataFrame
            ``source``, which is one of `vertices`, ``target`` and ``score``, with each
            source's best edge first.
        """
        check_is_fitted(self)
        check_count(n, "n")
        known = self._vertices.ends[0].index
        if vertices is None:
            u = np.arange(len(known))
        else:
            asked = (
                list(vertices) if pd.api.types.is_list_like(vertices) else [vertices]
            )
            asked = pd.Index(asked, dtype=object, tupleize_cols=False).unique()
            if ((u := known.get_indexer(asked)) < 0).any():
                raise ValueError(
                    f"vertices holds {asked[u < 0][0]!r}, which fit did not see. Its "
                    f"ids start {known[:3].tolist()}."
                )
        best = [(u[:0], u[:0], np.empty(0))]
        busiest = self._links.busiest(self._side)
        for start in range(0, len(u), _QUERIES):
            some = u[start : start + _QUERIES]
            at, v = self._links.candidates(
                some, self._side, busiest, max(n, _CANDIDATES)
            )
            scores = self._score(*by_side(some[at], v, self._side))
            order = np.lexsort((v, -scores, at))
            order = order[np.arange(len(at)) - np.searchsorted(at, at) < n]
            best.append((some[at[order]], v[order], scores[order]))
        u, v, scores = map(np.concatenate, zip(*best, strict=True))
        ids = self._vertices.ends[1].index[v - self._vertices.bipartite * len(known)]
        return pd.DataFrame({"source": known[u], "target": ids, "score": scores})
