"""The leading eigenvectors of the line graph."""

from typing import Any

from skline._checks import Seed, check_count, check_option, make_rng
from skline._core.embedding.linegraph import embed_line_graph
from skline._core.terms.features import Features
from skline._edges.rows import Rows
from skline._estimators.base import EdgeEmbedding, documented
from skline._estimators.limits import check_embedding


@documented
class LineGraphEmbedding(EdgeEmbedding):
    """Embed edges by the leading eigenvectors of A(L(G)) = BᵀB − 2I.

    B is the incidence matrix. The line graph is never formed: if V is an eigenvector
    of A + D with eigenvalue μ, the edge (i, j) gets (Vᵢ + Vⱼ)/√μ. Each column has a
    mean square of 1, or is zero if its μ is. An unseen vertex adds nothing to the sum.

    This is the baseline of [1]_. Its leading vectors follow the largest degrees
    rather than the blocks, so to cluster use :class:`ProjectedLineGraphEmbedding`.

    Parameters
    ----------
    n_components : int, default=2
        The number of eigenvectors.
    normalize : bool, default=False
        Whether to use BᵀD⁻¹B instead, which does not collapse on to hubs.
    %(ends)s
    %(weight)s
    %(graph)s
    %(running)s

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        The eigenvalues, in descending order.
    %(seen)s

    References
    ----------
    .. [1] Lubberts, Athreya, Park and Priebe, "Beyond the adjacency matrix: random
       line graphs and inference for networks with edge attributes".

    Examples
    --------
    >>> from skline import LineGraphEmbedding
    >>> triangle = [("a", "b"), ("b", "c"), ("c", "a")]
    >>> LineGraphEmbedding().fit(triangle).eigenvalues_.round(6)
    array([ 2., -1.])
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        normalize: bool = False,
        source: str | int | None = None,
        target: str | int | None = None,
        weight: str | int | None = None,
        directed: bool = False,
        bipartite: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.normalize = normalize
        self.source = source
        self.target = target
        self.weight = weight
        self.directed = directed
        self.bipartite = bipartite
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, X: Any) -> Rows:
        check_count(self.n_components, "n_components")
        check_option(self.normalize, "normalize", (True, False))
        with self._working() as tick:
            rows, d = self._read(X), self.n_components
            ports = len(rows.vertices) * (1 + self.directed)
            most = min(rows.census.n_rows, ports)
            check_embedding(d, most, "the number of edges or of vertices", ports)
            values, embed = embed_line_graph(
                self._merge_pairs(rows),
                d,
                self.normalize,
                make_rng(self.random_state),
                tick,
            )
        self._store_rows(
            X, rows, Features(), eigenvalues_=values, _embed=embed, _n_features_out=d
        )
        return rows
