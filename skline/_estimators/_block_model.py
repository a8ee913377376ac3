"""The block model that pools the edges' covariates at the vertices."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from skline._checks import Seed, check_count, check_memory, check_number, make_rng, warn
from skline._core.blockmodel.fit import fit_blocks
from skline._core.blockmodel.levels import Tree
from skline._core.blockmodel.model import BlockModel
from skline._core.pairs import list_pairs
from skline._core.terms.reading import find_features
from skline._edges.rows import CodedRows, code_rows, map_rows
from skline._estimators.base import GraphEstimator, by_vertex, check_lazy, documented
from skline._estimators.covariates import report_covariates
from skline._estimators.limits import (
    blocks_wanted,
    check_block_model,
    check_n_blocks,
    warn_of_doubts,
)
from skline._estimators.tables import describe_levels, describe_pairs
from skline._input.table import is_dask


@documented
class EdgeBlockModel(ClusterMixin, GraphEstimator):
    """Cluster edges by a block model in which each block pair has its own covariates.

    Every vertex has one block. A pair of blocks has a degree-corrected rate of edges,
    and a distribution for each covariate. All the edges at a vertex share its block,
    so their evidence is pooled there, and an edge's label is the pair of its ends'
    blocks. Repeated rows of one vertex pair count for less than new pairs do, and
    loops play no part in finding the blocks.

    The model cannot tell apart two kinds of edge within one block pair:
    :class:`EdgeCovariateMASE` can.

    Parameters
    ----------
    n_blocks : int, "auto" or "finest", default="auto"
        The number k of vertex blocks, at most 200. "finest" takes as many as raise
        the penalised likelihood, up to 100; they predict best, but on real graphs
        they are many, and another seed gives others. "auto" takes the level of their
        hierarchy that refits find again, or one block if no level predicts held-out
        edges. The two sides of a bipartite graph share no block, and k counts those
        of both.
    n_clusters : int, default=None
        If given, the block pairs are merged into this many kinds of edge, with the
        least loss of likelihood. "auto" then takes the finest level that most refits
        reached.
    %(ends)s
    %(weight)s
    %(covariates)s
    %(graph)s
    max_iter : int, default=200
        The most sweeps over the edges, once the search has ended.
    tol : float, default=1e-4
        The sweeps stop when the log-likelihood gains less than this for each vertex.
    %(running)s

    Attributes
    ----------
    labels_ : ndarray of shape (n_edges,)
        Each row's block pair, numbered as by :func:`induced_edge_labels`, or its kind
        if `n_clusters` is given. For Dask input it is a lazy Series, which is not
        pickled.
    vertex_labels_ : Series
        Each vertex's block, indexed by id. Block 0 has the most edges.
    memberships_ : DataFrame of shape (n_vertices, k)
        Each vertex's probability of each block, indexed by id.
    n_blocks_ : int
        The number of blocks.
    levels_ : DataFrame
        A row for each number of blocks, up to the finest or the k that was given.

        ``criterion``
            The penalised log-likelihood, in nats over that of no blocks.
        ``gain``, ``gain_error``
            The nats that a held-out vertex pair gains, and their standard error.
        ``agreement``
            The mean adjusted Rand index between the edge labels of two fits.
        ``refits``
            The number of refits behind those, each without a fifth of the pairs.
    pairs_ : DataFrame
        A row for each pair of blocks: its ``label``; its ``edges``, which counts
        rows; its ``rate``, which is 1 if it has the edges that the degrees alone
        predict; and each covariate that was used, as :func:`summarize` gives it.
    pair_labels_ : ndarray of shape (k, k)
        The label of an edge from block r to block s.
    criterion_ : Series
        The best penalised log-likelihood found for each number of blocks that the
        search tried, in nats over that of one block.
    hierarchy_ : ndarray of shape (k, k)
        The order in which blocks merge: row j gives each block's group when j + 1
        groups are left.
    %(report)s
    n_iter_ : int
        The number of sweeps after the search.
    %(seen)s

    Examples
    --------
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from skline import EdgeBlockModel
    >>> from skline.datasets import make_edge_sbm
    >>> edges, truth, _ = make_edge_sbm(centers=3, noise=1.0, random_state=0)
    >>> model = EdgeBlockModel(random_state=0).fit(edges)
    >>> model.n_blocks_, adjusted_rand_score(truth, model.labels_)
    (3, 1.0)
    """

    _model: BlockModel
    _finest: Tree

    def __init__(
        self,
        n_blocks: int | str = "auto",
        *,
        n_clusters: int | None = None,
        source: str | int | None = None,
        target: str | int | None = None,
        weight: str | int | None = None,
        covariates: Any = None,
        directed: bool = False,
        bipartite: bool = False,
        max_iter: int = 200,
        tol: float = 1e-4,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_blocks = n_blocks
        self.n_clusters = n_clusters
        self.source = source
        self.target = target
        self.weight = weight
        self.covariates = covariates
        self.directed = directed
        self.bipartite = bipartite
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @documented
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the blocks, and label the rows of X.

        Parameters
        ----------
        %(X)s
        %(y)s

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_n_blocks(self.n_blocks)
        check_count(self.n_clusters, "n_clusters", also=(None,))
        check_count(self.max_iter, "max_iter")
        check_number(self.tol, "tol")
        check_lazy(X)
        with self._working() as tick:
            rows = self._read(X)
            k = blocks_wanted(self.n_blocks, rows)
            if k is not None:
                self._kinds_wanted(k)
            features = find_features(rows)
            report = report_covariates(rows, features)
            check_block_model(rows, features, k, self.directed)
            graph = self._merge_pairs(rows, features if features.all else None)
            rng = make_rng(self.random_state)
            blocks = fit_blocks(
                graph,
                features,
                rows.vertices.side,
                k or self.n_blocks,
                rng,
                tick,
                self.max_iter,
                self.tol,
                for_kinds=self.n_clusters is not None,
            )
            del graph
            k = len(blocks.members)
            warn_of_doubts(self.n_blocks, blocks)
            model = BlockModel.of(blocks, features, self._kinds_wanted(k))
            pairs = describe_pairs(rows, model, bool(self.directed))
        criteria = pd.Series(blocks.criteria, name="criterion")
        memberships = pd.DataFrame(blocks.members.T, rows.vertices.index, copy=False)
        if not blocks.converged:
            warnings.warn(
                f"The fit stopped at max_iter={self.max_iter}, before its blocks had "
                "settled. Raise max_iter or tol, or ask for fewer blocks.",
                ConvergenceWarning,
                stacklevel=2,
            )
        labels = None if is_dask(X) else self._map_fitted(rows, model.predict)
        self._store_rows(
            X,
            rows,
            features,
            labels_=labels,
            vertex_labels_=by_vertex(blocks.labels, rows.vertices.index),
            memberships_=memberships.rename_axis(columns="block"),
            n_blocks_=k,
            levels_=describe_levels(blocks.levels, blocks.fewest),
            pairs_=pairs,
            pair_labels_=model.kinds.reshape(k, k).copy(),
            criterion_=criteria.rename_axis("n_blocks"),
            hierarchy_=blocks.hierarchy,
            covariates_=report,
            n_iter_=max(1, blocks.sweeps),
            _model=model,
            _finest=blocks.finest,
        )
        if is_dask(X):
            self.labels_ = self.predict(X)
        return self

    def _kinds_wanted(self, k: int) -> int | None:
        pairs = len(list_pairs(k, self.directed))
        if self.n_clusters is None or self.n_clusters <= pairs:
            return self.n_clusters
        message = (
            f"n_clusters={self.n_clusters} is more than the {pairs} pair(s) of {k} "
            "block(s). Ask for fewer clusters or more blocks."
        )
        if not isinstance(self.n_blocks, str):
            raise ValueError(message)
        warn(f"{message} Each pair is a cluster of its own.")
        return None

    @documented
    def predict(self, X: Any) -> Any:
        """Label edges, old or new.

        An edge between known vertices takes the label of their blocks. An unseen
        end's block is inferred from the other end and from the row's covariates.

        Parameters
        ----------
        %(X)s

        Returns
        -------
        labels : ndarray of shape (n_edges,)
            Numbered as in `labels_`.
        """
        self._check_new(X)
        return self._by_partition(X, "_predict", "label")

    def _predict(self, X: Any) -> np.ndarray:
        return self._map(X, self._model.predict)

    @documented
    def predict_proba(self, X: Any) -> Any:
        """Return each edge's probability of each label.

        Parameters
        ----------
        %(X)s

        Returns
        -------
        probabilities : ndarray of shape (n_edges, n_labels)
            Column c is for label c, from the `memberships_` of the two ends. Where
            those are in doubt, the predicted label may not be the likeliest.
        """
        self._check_new(X)
        names = [f"label{c}" for c in range(self.pair_labels_.max() + 1)]
        return self._by_partition(X, "_predict_proba", names)

    def _predict_proba(self, X: Any) -> np.ndarray:
        width = self.pair_labels_.max() + 1
        remedy = "Pass fewer rows at a time, or set n_clusters."
        check_memory(8 * len(X) * width, f"{len(X)} × {width} probabilities", remedy)
        return self._map(X, self._model.probabilities)

    @documented
    def score_samples(self, X: Any) -> Any:
        """Return the log-likelihood of each edge's two ends and its covariates.

        The covariates are on their standardised scale, which depends on the training
        data alone, so values compare across `n_blocks`.

        Parameters
        ----------
        %(X)s

        Returns
        -------
        log_likelihood : ndarray of shape (n_edges,)
            In nats.
        """
        self._check_new(X)
        return self._by_partition(X, "_score_samples", "log_likelihood")

    def _score_samples(self, X: Any) -> np.ndarray:
        return self._map(X, self._model.log_likelihood)

    @documented
    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean log-likelihood of held-out edges, weighted by `weight`.

        Parameters
        ----------
        %(X)s
        %(y)s

        Returns
        -------
        score : float
            Higher is better.
        """
        self._check_new(X)
        total, weight = self._by_partition(X, "_score_terms", ["total", "weight"]).sum(
            axis=0
        )
        if not weight:
            raise ValueError("X has no rows with any weight, so it has no mean score.")
        return float(total / weight)

    def _score_terms(self, X: Any) -> np.ndarray:
        def terms(chunk: CodedRows) -> np.ndarray:
            w = chunk.weights
            return np.column_stack([w * self._model.log_likelihood(chunk), w])

        return map_rows([code_rows(X, self._vertices, self._roles)], terms, self.n_jobs)

    @documented
    def explain(self, X: Any) -> Any:
        """Say how surprising each edge is, and why.

        Parameters
        ----------
        %(X)s

        Returns
        -------
        explanation : DataFrame
            A row for each edge, with the index of X if it has one.

            ``pair_surprise``
                −log of the probability that an edge joins these two vertices.
            ``covariate_surprise``
                How much less likely the covariates are than the likeliest for the
                edge's block pair, in nats: half a squared z-score for each number.
            ``covariate``
                The column with the largest share of that.
            ``unseen``
                Whether either end is new to the model.
        """
        self._check_new(X)
        return self._by_partition(X, "_explain")

    def _explain(self, X: Any) -> pd.DataFrame:
        pair, covariates, worst, unseen = self._map(X, self._model.surprises).T
        names = pd.Index([self._roles.names[i] for i in self._roles.covariates])
        codes, names = pd.factorize(names)
        columns = {
            "pair_surprise": pair,
            "covariate_surprise": covariates,
            "covariate": pd.Categorical.from_codes(
                np.append(codes, -1)[worst.astype(int)], names
            ),
            "unseen": unseen > 0,
        }
        return pd.DataFrame(columns, X.index if isinstance(X, pd.DataFrame) else None)

    def coarsen(self, n_blocks: int) -> pd.Series:
        """Read off the partition at another of the `levels_`, without a new fit.

        Coarser levels merge the fitted blocks, by `hierarchy_`. Finer ones merge the
        finest blocks, so they need not nest in the fitted ones.

        Parameters
        ----------
        n_blocks : int
            From 1 to the last of `levels_`.

        Returns
        -------
        vertex_labels : Series
            Each vertex's group. :func:`induced_edge_labels` labels edges with them.
        """
        check_is_fitted(self)
        check_count(n_blocks, "n_blocks")
        if n_blocks > (most := max(self.n_blocks_, self.levels_.index[-1])):
            raise ValueError(
                f"n_blocks must be at most the {most} that were found; got {n_blocks}."
            )
        fitted = Tree(self.vertex_labels_.to_numpy(), self.hierarchy_)
        tree = fitted if n_blocks <= self.n_blocks_ else self._finest
        return by_vertex(tree.at(n_blocks), self.vertex_labels_.index)
