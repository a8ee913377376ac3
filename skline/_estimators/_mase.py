"""The graph and the edges' covariates, in one embedding."""

from typing import Any

import numpy as np

from skline._checks import Seed, check_count, check_number, check_option, make_rng
from skline._core.embedding.doubt import soften
from skline._core.embedding.fusion import fuse
from skline._core.embedding.linegraph import embed_line_graph
from skline._core.embedding.noise import MOST_DIRECTIONS, noise_units
from skline._core.embedding.projection import default_dimension, embed_projection
from skline._core.embedding.views import view_covariates
from skline._core.terms.reading import find_features, sample_rows
from skline._edges.rows import Rows
from skline._estimators.base import EdgeEmbedding, by_vertex, documented
from skline._estimators.covariates import report_covariates
from skline._estimators.limits import check_embedding, check_n_blocks
from skline._estimators.partition import (
    check_partition,
    find_partition,
    is_block_model,
    most_blocks,
)

_SPREAD = 2.0  # of the view of sure blocks, in units of the covariates' noise
_DETAIL = 0.3  # the share of a vertex's own profile that it keeps beside its block's
_LEAST = 0.5  # the least spread of the graph view, in the covariates' largest noise


@documented
class EdgeCovariateMASE(EdgeEmbedding):
    """Embed edges by the SVD of [graph view, scale × covariate view].

    This is the scaled multiple adjacency spectral embedding of [1]_. The graph view
    is the projected embedding times its singular values, centred and brought to a
    set spread. The covariate view is centred and in units of its noise, with its
    directions of pure noise made small; numbers, counts, common values and categories
    all have a part in it. The output is U·S, divided so that its covariance has
    determinant 1; a mixture's score can then compare values of `scale`.

    With the block model's partition, the graph view shows its doubt. A vertex lies
    between the blocks that it may belong to, and if no blocks predict held-out edges,
    the view is one cloud and the fit warns. The view is also made smaller where the
    covariates fall into kinds that have nothing to do with the blocks.

    An unseen vertex counts as the average end of an edge. The paper's method is
    ``partition="ase", normalize=False, n_components=n_blocks``.

    Parameters
    ----------
    n_blocks : int, "auto" or "finest", default="auto"
        The number k of vertex blocks, or a rule of :class:`EdgeBlockModel`'s.
    n_components : int, default=None
        The number of columns; by default every informative direction, of which at
        most ten come from the covariates. Directions that do not exist are zero.
        With fewer than all, only :func:`skline.metrics.edge_cluster_scorer` can
        compare values of `scale`.
    scale : float, default=1.0
        The weight of the covariate view.
    %(partition)s
    project : bool, default=True
        Whether the graph view is the projected embedding, or the plain one.
    normalize : bool, default=True
        Whether the graph view is the normalised form of that embedding.
    %(ends)s
    %(weight)s
    %(covariates)s
    %(graph)s
    %(running)s

    Attributes
    ----------
    singular_values_ : ndarray of shape (n_components,)
        The singular values of the joined views, in descending order.
    vertex_labels_ : Series
        Each vertex's block, from 0, indexed by id.
    n_blocks_ : int
        The number of blocks.
    %(report)s
    %(seen)s

    References
    ----------
    .. [1] Lubberts, Athreya, Park and Priebe, "Beyond the adjacency matrix: random
       line graphs and inference for networks with edge attributes", section 5.1.

    Examples
    --------
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from sklearn.mixture import GaussianMixture
    >>> from sklearn.pipeline import make_pipeline
    >>> from skline import EdgeCovariateMASE
    >>> from skline.datasets import make_edge_sbm
    >>> edges, truth, _ = make_edge_sbm(centers=3, noise=1.0, random_state=0)
    >>> pipeline = make_pipeline(
    ...     EdgeCovariateMASE(3, random_state=0), GaussianMixture(6, random_state=0)
    ... )
    >>> adjusted_rand_score(truth, pipeline.fit_predict(edges)) > 0.95
    True
    """

    def __init__(
        self,
        n_blocks: int | str = "auto",
        *,
        n_components: int | None = None,
        scale: float = 1.0,
        partition: Any = "blockmodel",
        project: bool = True,
        normalize: bool = True,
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
        self.n_blocks = n_blocks
        self.n_components = n_components
        self.scale = scale
        self.partition = partition
        self.project = project
        self.normalize = normalize
        self.source = source
        self.target = target
        self.weight = weight
        self.covariates = covariates
        self.directed = directed
        self.bipartite = bipartite
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_width(self, k: int, directions: int, rows: Rows) -> None:
        covariates = max(len(rows.roles.covariates), directions)
        most, reason = (
            default_dimension(k, self.directed) + covariates,
            "the width of the two views",
        )
        check_embedding(self.n_components or 1, most, reason, len(rows.vertices))

    def _fit(self, X: Any) -> Rows:
        check_n_blocks(self.n_blocks)
        check_count(self.n_components, "n_components", also=(None,))
        check_number(self.scale, "scale")
        check_partition(self.partition)
        check_option(self.project, "project", (True, False))
        check_option(self.normalize, "normalize", (True, False))
        with self._working() as tick:
            rows, rng = self._read(X), make_rng(self.random_state)
            k = most_blocks(self.partition, self.n_blocks, rows)
            self._check_width(k, MOST_DIRECTIONS, rows)
            sample = sample_rows(rows)
            features = find_features(rows, sample)
            report = report_covariates(rows, features)
            graph, labels, k, members = find_partition(
                self.partition,
                self.n_blocks,
                rows,
                features,
                self._merge_pairs,
                self.directed,
                rng,
                tick,
            )
            pooled = is_block_model(self.partition)
            view, pairs = view_covariates(
                features, sample, graph.fingerprints, labels, self.directed
            )
            units, size, told = noise_units(
                view(sample), view.marks[:, 0], sample.weights, pairs, pooled, rng
            )
            d = default_dimension(k, self.directed)
            self._check_width(k, units.shape[1], rows)
            # Blocks that have read the covariates deserve more trust than either view,
            # so they stand further apart, with less of each vertex's own noise. They
            # give way to kinds of edge that they cannot tell apart.
            spread, detail = 1.0, 1.0
            if pooled:
                spread, detail = _SPREAD * (1 - size**2 * (1 - told)), _DETAIL
            if self.project:
                values, ends = embed_projection(
                    graph, labels, k, d, self.normalize, rng, tick, detail
                )
            else:
                values, ends = embed_line_graph(graph, d, self.normalize, rng, tick)
            if members is not None and self.project and self.normalize:
                ends, sure = soften(ends, values, graph, labels, members)
                values, spread = np.ones(d), spread * sure
            spread = max(spread, _LEAST * size)
            del graph
            values, embed = fuse(
                rows,
                ends,
                np.abs(values),
                spread,
                view,
                units,
                self.scale,
                self.n_components,
            )
        self._store_rows(
            X,
            rows,
            features,
            singular_values_=values,
            vertex_labels_=by_vertex(labels, rows.vertices.index),
            n_blocks_=k,
            covariates_=report,
            _embed=embed,
            _n_features_out=len(values),
        )
        return rows
