"""The estimators for the small side of a bipartite graph."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from skline._checks import Seed, check_count, check_option, make_rng, warn
from skline._core.embedding.bipartite import (
    FoldIn,
    deletion_spectrum,
    reduction_split,
    two_way_split,
)
from skline._edges.bipartite import Biadjacency
from skline._edges.rows import CodedRows, map_rows, open_roles, table_columns
from skline._edges.vertices import Ids
from skline._estimators.base import (
    Estimator,
    by_vertex,
    check_lazy,
    documented,
    lazy_on_dask,
)
from skline._estimators.limits import check_embedding
from skline._input.roles import Roles
from skline._input.table import is_dask


def _canonical(X: Any) -> sp.csr_array:
    """Copy a sparse matrix into the form in which equal rows have equal entries."""
    matrix = sp.csr_array(check_array(X, accept_sparse="csr", dtype=float), copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if (negative := np.flatnonzero(matrix.data < 0)).size:
        row = np.searchsorted(matrix.indptr, negative[0], side="right") - 1
        raise ValueError(
            f"Row {row} of X has a negative entry. A biadjacency matrix holds weights "
            "of at least 0: split a signed one into its two parts."
        )
    return matrix


class _BipartiteEstimator(Estimator):
    """An estimator of a bipartite edge list or a sparse biadjacency matrix."""

    source: Any
    target: Any
    weight: Any
    _sources: Ids
    _roles: Roles | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _read(self, X: Any) -> tuple[Biadjacency, Any]:
        """Return the graph, and the columns' roles or else the checked matrix."""
        if sp.issparse(X):
            for name in ("source", "target", "weight"):
                if (value := getattr(self, name)) is not None:
                    raise ValueError(
                        f"{name}={value!r} names a column of an edge list, but X is a "
                        "sparse matrix, whose entries are the weights. Leave it None."
                    )
            matrix = _canonical(X)
            if not matrix.nnz:
                raise ValueError("X has no non-zero entries, so there are no edges.")
            return Biadjacency.of_matrix(matrix, self.n_jobs), matrix
        roles = open_roles(
            X,
            source=self.source,
            target=self.target,
            weight=self.weight,
            bipartite=True,
        )
        return Biadjacency.of_table(X, roles, self.n_jobs), roles

    def _of_sources(self, X: Any, table: np.ndarray) -> np.ndarray:
        """Give each row its source's entry of a table, or the last if it is unseen."""
        assert self._roles is not None
        column = table_columns(X, self._roles.without_weight()).source
        codes = self._sources.code_new(column, self._roles.names[self._roles.source])
        return self._take([CodedRows(codes, codes)], table)

    def _take(self, chunks: list[CodedRows], table: np.ndarray) -> np.ndarray:
        return map_rows(chunks, lambda chunk: table.take(chunk.u, axis=0), self.n_jobs)


@lazy_on_dask
@documented
class DiagonalDeletionSVD(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, _BipartiteEstimator
):
    """Embed sources by the leading eigenvectors of MMᵀ − diag(MMᵀ).

    M is the biadjacency matrix, with a row for each source. When it is wide and
    sparse, the diagonal of MMᵀ is mostly noise, and deleting it finds a partition at
    densities where the SVD is at chance [1]_. Each column has a mean square of 1.

    X is a bipartite edge list, whose two columns have separate ids: each row gets its
    source's position, and an unseen source gets the origin. Or X is M itself as a
    SciPy sparse matrix: a row seen in `fit` is recognised by its content and gets its
    own position, and any other row x gets xMᵀUΛ⁻¹.

    Parameters
    ----------
    n_components : int, default=2
        The number of eigenvectors.
    diagonal : {"delete", "keep"}, default="delete"
        "keep" gives the plain SVD.
    normalize : bool, default=True
        Whether to scale both sides of M by (degree + mean degree)^−½. False gives the
        paper's matrix.
    %(ends)s
    %(weight)s
    %(running)s

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        The eigenvalues, in descending order.
    embedding_ : ndarray of shape (n_sources, n_components)
        Each source's position, in the order of `vertex_labels_`.
    vertex_labels_ : Series
        The paper's split of the sources into 0 and 1, indexed by id.
    %(seen)s

    References
    ----------
    .. [1] Florescu and Perkins, "Spectral thresholds in the bipartite stochastic
       block model", COLT 2016, section 2.2.

    Examples
    --------
    >>> from skline import DiagonalDeletionSVD
    >>> from skline.datasets import make_bipartite_sbm
    >>> edges, truth = make_bipartite_sbm(200, 10**5, 1e-3, 0.2, random_state=0)
    >>> agreement = (DiagonalDeletionSVD().fit(edges).vertex_labels_ == truth).mean()
    >>> bool(max(agreement, 1 - agreement) > 0.95)
    True
    """

    embedding_: np.ndarray
    _table: np.ndarray
    _fold_in: FoldIn | None

    def __init__(
        self,
        n_components: int = 2,
        *,
        diagonal: str = "delete",
        normalize: bool = True,
        source: str | int | None = None,
        target: str | int | None = None,
        weight: str | int | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.diagonal = diagonal
        self.normalize = normalize
        self.source = source
        self.target = target
        self.weight = weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @documented
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the sources' positions.

        Parameters
        ----------
        %(X)s Or a sparse biadjacency matrix.
        %(y)s

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._fit(X)
        return self

    def _fit(self, X: Any) -> Biadjacency:
        check_count(self.n_components, "n_components")
        check_option(self.diagonal, "diagonal", ("delete", "keep"))
        check_option(self.normalize, "normalize", (True, False))
        with self._working() as tick:
            graph, read = self._read(X)
            n, d = len(graph.sources.index), self.n_components
            check_embedding(d, n, "the number of sources", n)
            spectrum = deletion_spectrum(
                graph.parts,
                min(max(d, 2), n),
                self.diagonal == "delete",
                self.normalize,
                make_rng(self.random_state),
                tick,
            )
            table = np.zeros((n + 1, d))
            table[:n] = (
                spectrum.vectors[:, :d] * np.count_nonzero(spectrum.degrees) ** 0.5
            )
            labels = two_way_split(spectrum.vectors)
            if not spectrum.informative:
                warn(
                    "No two sources share a target, so the graph says nothing about "
                    "them. Check that source= and target= name the id columns."
                )
                if self.diagonal == "delete":
                    table[:] = labels[:] = 0
            fold_in = (
                FoldIn.of(read, spectrum, table[:n]) if sp.issparse(read) else None
            )
        self._store(
            X,
            eigenvalues_=spectrum.values[:d],
            embedding_=table[:n],
            vertex_labels_=by_vertex(labels, graph.sources.index.rename("vertex")),
            _sources=graph.sources,
            _roles=None if fold_in else read,
            _table=table,
            _fold_in=fold_in,
            _n_features_out=d,
        )
        return graph

    @documented
    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Learn the sources' positions, and give them to the rows of X.

        Parameters
        ----------
        %(X)s Or a sparse biadjacency matrix.
        %(y)s

        Returns
        -------
        embedding : ndarray of shape (n_rows, n_components)
            The same as ``fit(X).transform(X)``.
        """
        check_lazy(X)
        graph = self._fit(X)
        if self._fold_in or is_dask(X):
            return self._by_partition(X, "_transform", self.get_feature_names_out())
        return self._take(graph.rows.items, self._table)

    @documented
    def transform(self, X: Any) -> Any:
        """Give each row its source's position.

        Parameters
        ----------
        %(X)s Or a sparse biadjacency matrix, if `fit` was given one.

        Returns
        -------
        embedding : ndarray of shape (n_rows, n_components)
            Row i belongs to row i of X. For Dask input it is a lazy DataFrame.
        """
        check_is_fitted(self)
        if sp.issparse(X) != bool(self._fold_in):
            form = "a sparse matrix" if self._fold_in else "an edge list"
            raise TypeError(f"fit was given {form}, so X must be {form} too.")
        self._check_new(X)
        return self._by_partition(X, "_transform", self.get_feature_names_out())

    def _transform(self, X: Any) -> np.ndarray:
        if self._fold_in:
            return self._fold_in(_canonical(X))
        return self._of_sources(X, self._table)


@documented
class SBMReduction(ClusterMixin, _BipartiteEstimator):
    """Split the sources of a bipartite graph in two, down to the detection threshold.

    The two neighbours of each target that has exactly two are joined, and that graph
    is split by its Bethe Hessian. This is the optimal detector of [1]_ without its
    random thinning, which serves the proof and needs δ. It is meant for graphs so
    sparse that few targets have more neighbours; on denser ones use
    :class:`DiagonalDeletionSVD`, which takes the same input. Only whether a weight is
    zero matters.

    Parameters
    ----------
    %(ends)s
    %(weight)s
    %(running)s

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The label of each row's source.
    vertex_labels_ : Series
        Each source's label, 0 or 1, indexed by id.
    %(seen)s

    References
    ----------
    .. [1] Florescu and Perkins, "Spectral thresholds in the bipartite stochastic
       block model", COLT 2016, Theorem 1.

    Examples
    --------
    >>> from skline import SBMReduction
    >>> from skline.datasets import make_bipartite_sbm
    >>> edges, truth = make_bipartite_sbm(500, 10**6, 1.5e-4, 0.2, random_state=0)
    >>> agreement = (SBMReduction().fit(edges).vertex_labels_ == truth).mean()
    >>> bool(max(agreement, 1 - agreement) > 0.9)
    True
    """

    def __init__(
        self,
        *,
        source: str | int | None = None,
        target: str | int | None = None,
        weight: str | int | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.source = source
        self.target = target
        self.weight = weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @documented
    def fit(self, X: Any, y: Any = None) -> Self:
        """Split the sources.

        Parameters
        ----------
        %(X)s Or a sparse biadjacency matrix.
        %(y)s

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_lazy(X)
        with self._working() as tick:
            graph, read = self._read(X)
            labels, found = reduction_split(
                graph.parts, make_rng(self.random_state), tick
            )
        if not found:
            warn(
                "The targets with exactly two neighbours show no clear partition, so "
                "the labels may be no better than chance. On a denser graph, use "
                "DiagonalDeletionSVD."
            )
        self._store(
            X,
            vertex_labels_=by_vertex(labels, graph.sources.index.rename("vertex")),
            _sources=graph.sources,
            _roles=None if sp.issparse(read) else read,
        )
        if is_dask(X):
            self.labels_ = self._by_partition(X, "_label", "label")
        else:
            self.labels_ = (
                labels if sp.issparse(X) else self._take(graph.rows.items, labels)
            )
        return self

    def _label(self, X: Any) -> np.ndarray:
        return self._of_sources(X, self.vertex_labels_.to_numpy())
