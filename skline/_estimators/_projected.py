"""The line graph, projected on the pairs of blocks."""

from typing import Any

from skline._checks import Seed, check_count, check_option, make_rng
from skline._core.embedding.projection import default_dimension, embed_projection
from skline._core.pairs import list_pairs
from skline._core.terms.features import Features
from skline._edges.rows import Rows
from skline._estimators.base import EdgeEmbedding, by_vertex, documented
from skline._estimators.limits import check_embedding, check_n_blocks
from skline._estimators.partition import check_partition, find_partition, most_blocks


@documented
class ProjectedLineGraphEmbedding(EdgeEmbedding):
    """Embed edges by the leading left singular vectors of A(L(G))Q̂.

    Q̂ has a unit column for each pair of vertex blocks, which marks that pair's edges
    [1]_. With S = BQ̂, the edge e = (i, j) has the row Sᵢ + Sⱼ − 2Q̂ₑ, and so does a
    new one. Each column has a mean square of 1, or is zero if its singular value is.
    An unseen vertex counts as the average end of an edge, with no last term.

    The rows look well clustered even when the partition is wrong, so judge a result
    with :func:`skline.metrics.edge_cluster_scorer`, not by its silhouette.

    Parameters
    ----------
    n_blocks : int, "auto" or "finest", default="auto"
        The number k of vertex blocks, or a rule of :class:`EdgeBlockModel`'s.
    n_components : int, default=None
        The number of singular vectors; by default k, or 2k − 1 if directed.
    %(partition)s
    normalize : bool, default=True
        Whether to divide Sᵢ by the degree and drop the last term. The row of a vertex
        with c neighbours is then mixed with its block's mean row, as c to 5. False
        gives the paper's matrix.
    %(ends)s
    %(weight)s
    %(graph)s
    %(running)s

    Attributes
    ----------
    singular_values_ : ndarray of shape (n_components,)
        The singular values, in descending order.
    vertex_labels_ : Series
        Each vertex's block, from 0, indexed by id.
    n_blocks_ : int
        The number of blocks.
    %(seen)s

    References
    ----------
    .. [1] Lubberts, Athreya, Park and Priebe, "Beyond the adjacency matrix: random
       line graphs and inference for networks with edge attributes", section 4.

    Examples
    --------
    >>> from skline import ProjectedLineGraphEmbedding
    >>> from skline.datasets import make_edge_sbm
    >>> edges, _, _ = make_edge_sbm([50, 50, 50], (0.4, 0.1), random_state=0)
    >>> ProjectedLineGraphEmbedding(random_state=0).fit_transform(edges).shape[1]
    3
    """

    def __init__(
        self,
        n_blocks: int | str = "auto",
        *,
        n_components: int | None = None,
        partition: Any = "blockmodel",
        normalize: bool = True,
        source: str | int | None = None,
        target: str | int | None = None,
        weight: str | int | None = None,
        directed: bool = False,
        bipartite: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_blocks = n_blocks
        self.n_components = n_components
        self.partition = partition
        self.normalize = normalize
        self.source = source
        self.target = target
        self.weight = weight
        self.directed = directed
        self.bipartite = bipartite
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_width(self, k: int, rows: Rows, default: int = 1) -> None:
        most, reason = (
            len(list_pairs(k, self.directed)),
            f"one for each pair of {k} blocks",
        )
        check_embedding(self.n_components or default, most, reason, len(rows.vertices))

    def _fit(self, X: Any) -> Rows:
        check_n_blocks(self.n_blocks)
        check_count(self.n_components, "n_components", also=(None,))
        check_partition(self.partition)
        check_option(self.normalize, "normalize", (True, False))
        with self._working() as tick:
            rows, rng = self._read(X), make_rng(self.random_state)
            self._check_width(most_blocks(self.partition, self.n_blocks, rows), rows)
            graph, labels, k, _ = find_partition(
                self.partition,
                self.n_blocks,
                rows,
                Features(),
                self._merge_pairs,
                self.directed,
                rng,
                tick,
            )
            d = self.n_components or default_dimension(k, self.directed)
            self._check_width(k, rows, d)
            values, embed = embed_projection(
                graph, labels, k, d, self.normalize, rng, tick
            )
        self._store_rows(
            X,
            rows,
            Features(),
            singular_values_=values,
            vertex_labels_=by_vertex(labels, rows.vertices.index),
            n_blocks_=k,
            _embed=embed,
            _n_features_out=d,
        )
        return rows
