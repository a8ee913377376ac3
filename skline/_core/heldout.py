"""Measure how well a clustering of the edges predicts their ends and covariates."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp, softmax
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from skline._core.folds import number_pairs
from skline._core.terms.features import Features
from skline._core.terms.likelihood import Likelihood
from skline._edges.hashing import hash_rows, mix, uniform
from skline._edges.rows import CodedRows

_FOLDS = 5
_SCORED = 1 << 15  # vertex pairs that are predicted
_FITTED = 1 << 17  # vertex pairs behind the tables that all the vertices share
_FEWEST = 512  # pairs, or pieces of them, from which covariates can be judged
_CROWD = 32  # different rows, from which a pair may be cut into pieces
_GROUPED = 5000  # vertices that place the groups
_MOST_GROUPS = 45
_MOST_CLUSTERS = 1000
_PRIOR = 5.0  # average edges that are added to the counts of a vertex or a group
_APART = 1 / 3  # the share of the form in which the ends are independent


def predictive_gain(
    edges: CodedRows,
    labels: np.ndarray,
    n: int,
    features: Features,
    directed: bool,
    bipartite: bool,
) -> float:
    """Return the held-out log-likelihood of a row, less that under one cluster.

    The vertex pairs are cut into folds, and each fold is predicted from the others.
    Which rows are predicted, and with what weight, does not depend on the labels.
    """
    edges, labels = edges.nonzero(), labels[edges.weights > 0]
    pairs = _cut_crowded(edges, number_pairs(edges.u, edges.v)[0], features)
    edges, labels, pairs = _temper(edges, labels, pairs)
    labels, n_pairs = _renumber(labels, edges.weights, pairs), int(pairs.max()) + 1
    c = int(labels.max()) + 1
    if c == 1 or n_pairs == 1:
        return 0.0
    sided = directed or bipartite
    # As many groups as it takes for their pairs to be the clusters, and a spare.
    k = int(np.ceil(c**0.5 if sided else (2 * c + 0.25) ** 0.5 - 0.5)) + 1
    k = min(k * (1 + bipartite), _MOST_GROUPS)
    step = min(-(-n_pairs // _FOLDS), _SCORED)
    gains, weights = [], []
    for first in range(0, min(n_pairs, _SCORED), step):
        out = (pairs >= first) & (pairs < first + step)
        counts = _count(edges, labels, ~out, n, c, sided)
        fitted = np.flatnonzero(~out & (pairs < _FITTED))
        train, test = edges[fitted], edges[np.flatnonzero(out)]
        ends = Ends.of(counts, train, labels[fitted], k, sided)
        mixture = Covariates.of(features, train, labels[fitted], c)
        single = Covariates.of(features, train, np.zeros(len(train), int), 1)
        for _, batch in _batches(test, c + k * k + features.n_layers):
            ratios = mixture(batch) - single(batch) + np.log(ends(batch))
            gains.append(logsumexp(ratios, axis=1))
            weights.append(batch.weights)
    # A small share for the single cluster keeps an outlier from deciding the score.
    bounded = np.logaddexp(np.concatenate(gains) + np.log(0.99), np.log(0.01))
    return float(np.average(bounded, weights=np.concatenate(weights)))


def _cut_crowded(edges: CodedRows, pairs: np.ndarray, features: Features) -> np.ndarray:
    """Where a few pairs hold many different rows, let pieces of them stand for pairs.

    Equal rows stay in one piece.
    """
    pieces = _FEWEST // (int(pairs.max()) + 1)
    if pieces < 2 or not features.all:
        return pairs
    keys = np.concatenate([hash_rows(features.encode(b).T) for b in edges.batches()])
    keys += mix(pairs)
    crowded = np.bincount(pairs[np.unique(keys, return_index=True)[1]]) >= _CROWD
    if not crowded.any():
        return pairs
    piece = (mix(keys) % np.uint64(pieces)).astype(int) * crowded[pairs]
    return number_pairs(pairs, _FEWEST + piece)[0]


def _temper(
    edges: CodedRows, labels: np.ndarray, pairs: np.ndarray
) -> tuple[CodedRows, np.ndarray, np.ndarray]:
    """Weight a pair by the logarithm of its total: repeats are not new evidence.

    For the same reason, a sample of a pair's rows can stand for very many.
    """
    w = edges.weights / edges.weights.max()
    totals, sizes = np.bincount(pairs, w), np.bincount(pairs)
    tempered = np.log1p(totals / np.median(totals))
    most = _FITTED // min(len(sizes), _SCORED)
    if len(edges) > _FITTED and sizes.max() > most:
        draws, lowest = uniform(np.arange(len(pairs))), np.ones(len(sizes))
        np.minimum.at(lowest, pairs, draws)
        kept = np.flatnonzero(draws <= np.maximum(most / sizes, lowest)[pairs])
        edges, labels, pairs, w = edges[kept], labels[kept], pairs[kept], w[kept]
    w = w / np.bincount(pairs, w)[pairs] * (tempered / tempered.mean())[pairs]
    return replace(edges, w=w), labels, pairs


def _renumber(labels: np.ndarray, w: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Order the clusters by size, whatever their names, and pool the very smallest."""
    sizes = np.bincount(labels, w)
    order = np.lexsort((np.bincount(labels, w * uniform(pairs)), -sizes.round(6)))
    return np.minimum(np.argsort(order), _MOST_CLUSTERS - 1)[labels]


def _count(
    edges: CodedRows, labels: np.ndarray, kept: np.ndarray, n: int, c: int, sided: bool
) -> sp.csr_array:
    """Sum each vertex's rows in each cluster; if sided, outgoing and then incoming."""
    ends = np.concatenate([edges.u[kept], edges.v[kept]], dtype=np.int32)
    columns = np.concatenate([labels[kept], labels[kept] + c * sided], dtype=np.int32)
    entries = np.tile(edges.weights[kept], 2)
    return sp.csr_array((entries, (ends, columns)), (n, c * (1 + sided)))


def _batches(chunk: CodedRows, width: int) -> Iterator[tuple[slice, CodedRows]]:
    step = 2**21 // width + 1
    for first in range(0, len(chunk), step):
        rows = slice(first, first + step)
        yield rows, chunk[rows]


def _sum_by(labels: np.ndarray, w: np.ndarray, rows: np.ndarray, c: int) -> np.ndarray:
    return sp.csc_array((w, labels, np.arange(len(w) + 1)), (c, len(w))) @ rows


def _outer(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a[:, :, None] * b[:, None]).reshape(len(a), -1)


@dataclass(frozen=True)
class Groups:
    """A mixture of multinomials, over the clusters of the edges at a vertex."""

    log_prior: np.ndarray
    log_profiles: np.ndarray  # columns of the counts × groups

    @classmethod
    def of(cls, counts: sp.csr_array, k: int) -> "Groups":
        """Fit k groups to a sample of the vertices, by EM from k-means."""
        degrees = counts.sum(axis=1)
        seen = np.flatnonzero(degrees)
        # A vertex with one edge says nothing of which clusters go together.
        chosen = seen[np.argsort(uniform(seen) / degrees[seen] ** 2)[:_GROUPED]]
        counts, degrees, k = counts[chosen], degrees[chosen], min(k, len(chosen))
        shares = counts.multiply(1 / degrees[:, None]).tocsr().sqrt()
        with warnings.catch_warnings():  # fewer distinct shares than groups is no fault
            warnings.simplefilter("ignore", ConvergenceWarning)
            means = KMeans(k, max_iter=10, random_state=0)
            members = np.eye(k)[means.fit_predict(shares, sample_weight=degrees)]
        columns = counts.T.tocsr()
        overall = columns.sum(axis=1)[:, None] + 0.5
        for _ in range(20):
            profiles = columns @ members + _PRIOR * overall / overall.sum()
            groups = cls(
                np.log(members.sum(axis=0) + 1), np.log(profiles / profiles.sum(axis=0))
            )
            members = groups(counts)
        return groups

    def __call__(self, counts: sp.csr_array) -> np.ndarray:
        """Return each vertex's probability of each group."""
        return softmax(counts @ self.log_profiles + self.log_prior, axis=1)


@dataclass(frozen=True)
class Ends:
    """p(i, j, c) / p(i) p(j), where p(i) follows the degree, as a blend of two forms.

    The first, π_c p(i | c) p(j | c), suits a community of edges. It fails on a cluster
    that runs between two sets of vertices, since it spends half its mass inside them.
    So the second is Σ π(r, s, c) p(i | r) p(j | s), over groups of vertices whose
    edges are in like clusters; that also pools their few counts.
    """

    counts: sp.csr_array
    sides: tuple[slice, slice]  # the columns that count sources, and targets
    shares: np.ndarray
    norms: tuple[np.ndarray, ...]  # for each side, the mean of p(c | i) over p(i)
    groups: Groups
    masses: tuple[np.ndarray, ...]  # and that of p(r | i)
    table: np.ndarray  # π: pairs of groups × clusters

    @classmethod
    def of(
        cls,
        counts: sp.csr_array,
        train: CodedRows,
        labels: np.ndarray,
        k: int,
        sided: bool,
    ) -> "Ends":
        """Estimate them from all the counts, and from a sample of the rows."""
        c = counts.shape[1] // (1 + sided)
        sides = slice(0, c), slice(c * sided, None)
        shares = counts.sum(axis=0)[:c] + 0.5
        shares /= shares.sum()
        groups = Groups.of(counts, k)
        k = len(groups.log_prior)
        table = np.zeros((c, k * k))
        for rows, batch in _batches(train, k * k):
            both = _outer(groups(counts[batch.u]), groups(counts[batch.v]))
            table += _sum_by(labels[rows], batch.weights, both, c)
        cube = (table + shares[:, None] / k**2).reshape(c, k, k)
        if not sided:
            cube = cube + cube.transpose(0, 2, 1)
        cube /= cube.sum()
        masses = cube.sum(axis=(0, 2)), cube.sum(axis=(0, 1))
        norms = []
        for side in sides[: 1 + sided]:
            own = counts[:, side]
            degrees = own.sum(axis=1)
            lift = degrees / (degrees + _PRIOR) / degrees.sum()
            norms.append(lift @ own + _PRIOR * lift.sum() * shares)
        table = cube.reshape(c, -1).T.astype(np.float32)
        return cls(counts, sides, shares, (norms[0], norms[-1]), groups, masses, table)

    def __call__(self, chunk: CodedRows) -> np.ndarray:
        """Return the ratios, with a column for each cluster."""
        apart, members = self.shares, []
        for i, end in enumerate((chunk.u, chunk.v)):
            counts = self.counts[end]
            own = counts.toarray()[:, self.sides[i]]
            degrees = own.sum(axis=1, keepdims=True)
            lift = (own + _PRIOR * self.shares) / (degrees + _PRIOR) / self.norms[i]
            # The floor keeps products clear of denormal numbers, which are slow.
            member = self.groups(counts) / self.masses[i] + 1e-12
            # An unseen end is as likely in one cluster or group as in another.
            apart = apart * np.where(degrees > 0, lift, 1)
            members.append(np.where(degrees > 0, member, 1).astype(np.float32))
        return _APART * apart + (1 - _APART) * (_outer(*members) @ self.table)


@dataclass(frozen=True)
class Covariates:
    """Each cluster's density: normal for numbers, and a table for each category.

    Each number is first regressed on those before it, with slopes that the clusters
    share, or correlation alone would pay for more clusters. That keeps volumes.
    """

    features: Features
    slopes: np.ndarray
    coefficients: np.ndarray  # of the log-density: layers × clusters

    @classmethod
    def of(
        cls, features: Features, train: CodedRows, labels: np.ndarray, c: int
    ) -> "Covariates":
        """Estimate the densities, shrinking each toward that of all the rows."""
        g, w = len(features.numbers), train.weights
        x = features.encode(train)
        slopes = _slopes(x[:, :g], w, labels, c)
        sums = np.zeros((c, features.n_layers))
        for rows, _ in _batches(train, features.n_layers):
            sums += _sum_by(
                labels[rows], w[rows], _layers(features, x[rows], slopes), c
            )
        cells, ones = np.c_[sums, sums[:, 0]], np.ones(1 + len(features.all))
        likelihood = Likelihood.fit(cells, np.zeros(c, int), features, ones)
        coefficients = (
            likelihood.distributions(cells).coefficients(features, ones[1:]).T
        )
        return cls(features, slopes, coefficients)

    def __call__(self, chunk: CodedRows) -> np.ndarray:
        """Return each row's log-density in each cluster, up to a constant."""
        x = self.features.encode(chunk)
        return _layers(self.features, x, self.slopes) @ self.coefficients


def _slopes(x: np.ndarray, w: np.ndarray, labels: np.ndarray, c: int) -> np.ndarray:
    """Return the strictly upper triangular B that decorrelates x − xB in a cluster."""
    seen, x, g = ~np.isnan(x), np.nan_to_num(x), x.shape[1]
    means = _sum_by(labels, w, x, c) / (_sum_by(labels, w, seen, c) + 1e-12)
    residuals = (x - means[labels]) * seen
    scatter = (residuals.T * w) @ residuals
    ridge = scatter.diagonal() * min(1, 2 * g / w.sum()) + 1e-4 * w.sum()
    root = np.linalg.cholesky(scatter + np.diag(ridge))
    return np.eye(g) - np.linalg.inv(root / root.diagonal()).T


def _layers(features: Features, x: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    x, g = x.copy(), len(slopes)
    x[:, :g] -= np.nan_to_num(x[:, :g]) @ slopes
    return features.expand(x)
