"""Measure the covariates' noise, and find the directions that rise above it."""

import warnings
from itertools import chain

import numpy as np
from scipy.linalg import block_diag
from scipy.special import entr
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from skline._core.eigen import dense_eigenpairs
from skline._core.terms.scales import unimodality

_QUIET = 0.2  # the size of a direction of pure noise, in units of that noise
_LOUDEST = 4.0  # the largest deviation of a direction, so that none hides the others
_RARE = 0.04  # added to a mark's variance, so that a rare level makes no outliers
_COUNTS = 3, 4, 5, 6, 8  # of the kinds that are tried across all the block pairs
MOST_DIRECTIONS = 10
_MIXTURE_ROWS = 5000


def noise_units(
    z: np.ndarray,
    owners: np.ndarray,
    w: np.ndarray,
    pairs: np.ndarray,
    pooled: bool,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float, float]:
    """Return the matrix that takes covariates to units of their noise; the size of the
    direction that rises most above it, from `_QUIET` to 1; and how much the covariates
    tell of the block pairs, from 0 to 1.

    The last columns of z are marks, with a category in `owners` for each. The noise is
    what is left within the components of a mixture on the numbers, less what the
    numbers and each category tell of each other. Directions with nothing but noise are
    then made small. If the block pairs are `pooled` from the covariates, they have used
    what those say of them, and only kinds of edge within the pairs count.
    """
    if not z.shape[1]:
        return np.empty((0, 0)), _QUIET, 0.0
    w, g = w / w.sum(), z.shape[1] - len(owners)
    z = z - w @ z
    pairs = np.unique(pairs, return_inverse=True)[1]
    basis = _informative_directions(z[:, :g], w, pairs) if g else np.empty((0, 0))
    # One order, with repeats merged, whatever the order and the units of the rows.
    key = np.round(np.abs(z) @ np.sqrt(np.arange(2, z.shape[1] + 2)), 9) + 1e4 * pairs
    _, first, places = np.unique(key, return_index=True, return_inverse=True)
    step = -(-len(first) // _MIXTURE_ROWS)
    rows, w = first[::step], np.bincount(places, w)[::step]
    z, w = z[rows], w / w.sum()
    groups = np.unique(pairs[rows] * pooled, return_inverse=True)[1]
    residual = z - _group_means(z, w, groups)[groups]
    parts = np.append(np.full(basis.shape[1], -1), owners)
    floor = np.diag(_RARE * (parts >= 0))
    both = block_diag(basis, np.eye(len(owners)))
    y = residual @ both
    noise = total = _covariance(y, w) + floor
    if g:
        count = min(max(int(pairs.max()) + 1, 2), 12)
        kinds = _kinds(residual[:, :g], basis, w, groups, 0 if pooled else count, rng)
        noise = _within(y, w, *kinds)[0] + floor
    precision = np.linalg.inv(noise) * (parts[:, None] == parts)
    for owner in np.unique(owners):  # what vouches for one level does for them all
        own = np.ix_(parts == owner, parts == owner)
        ratio = np.linalg.eigvals(total[own] @ precision[own]).real.max()
        precision[own] = ratio * np.linalg.inv(total[own])
    values, vectors = dense_eigenpairs(precision)
    white = vectors * np.sqrt(values)
    values, vectors = dense_eigenpairs(white.T @ total @ white)
    sizes = np.sqrt(np.maximum(1 - 1 / values, _QUIET**2))
    units = both @ white @ vectors * sizes
    if pooled:
        units /= np.maximum(sizes * np.sqrt(values) / _LOUDEST, 1)
    if units.shape[1] > MOST_DIRECTIONS:
        axes = dense_eigenpairs(_covariance(z @ units, w))[1]
        units = units @ axes[:, :MOST_DIRECTIONS]
    between = w @ (((z - w @ z - residual) @ both @ white) ** 2).sum(axis=1)
    return units, sizes[0], between / (1 + between)


def _kinds(
    numbers: np.ndarray,
    basis: np.ndarray,
    w: np.ndarray,
    groups: np.ndarray,
    expected: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the groups and the memberships of the mixture that is worth most.

    It has the `expected` number of components or, if that is 0, two in each group.
    Or it cuts the plainest column in two, or has a few that all the groups share.
    Components that nobody expects pay for their overlap, as slices of a flat or a
    skewed column have much of it.
    """
    z, one = numbers @ basis, 0 * groups
    plainest = numbers[:, unimodality(numbers, w).argmin()] > 0
    first = _clusters(z, w, expected, rng) if expected else _halves(z, w, groups)
    starts = [(groups, first), (groups, plainest.astype(int))]
    shared = ((one, _clusters(numbers, w, count, rng)) for count in _COUNTS)
    best, found = 0.0, (one, np.ones((1, len(z))))
    for within, labels in chain(starts, shared):
        count = labels.max() + 1
        members, gain = _mixture(z, w, within, np.eye(count)[:, labels])
        overlap = w @ entr(members).sum(axis=0) * (not expected)
        cost = (within.max() + 1) * (count - 1) * (z.shape[1] + 1) * np.log(len(z)) / 2
        if (worth := (gain - overlap) * len(z) - cost) > best:
            best, found = worth, (within, members)
        if within is one and gain * len(z) < cost:  # the numbers are normal
            break
    return found


def _group_means(z: np.ndarray, w: np.ndarray, groups: np.ndarray) -> np.ndarray:
    sums = np.stack([np.bincount(groups, w * column) for column in z.T], axis=1)
    return sums / (np.bincount(groups, w)[:, None] + 1e-300)


def _covariance(z: np.ndarray, w: np.ndarray) -> np.ndarray:
    return (z.T * w) @ z + 1e-4 * np.eye(z.shape[1])


def _informative_directions(
    z: np.ndarray, w: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """Whiten the covariates, without collinear or, if many, dull directions."""
    scale = (w @ z**2).clip(1e-300) ** -0.5
    if z.shape[1] > MOST_DIRECTIONS:
        # Favour a column that differs among the pairs, or has two modes within them.
        residual = z - _group_means(z, w, pairs)[pairs]
        scale = (w @ residual**2).clip(1e-4) ** -0.5
        scale /= unimodality(residual, w).clip(0.01, 1)
    values, vectors = dense_eigenpairs(((z * scale).T * w) @ (z * scale))
    kept = min(MOST_DIRECTIONS, np.count_nonzero(values > 1e-10 * values[0]))
    return scale[:, None] * vectors[:, :kept] / np.sqrt(values[:kept])


def _halves(z: np.ndarray, w: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Cut each group across its direction of greatest variance."""
    outer = (z[:, :, None] * z[:, None]).reshape(len(z), -1)
    spreads = _group_means(outer, w, groups).reshape(-1, z.shape[1], z.shape[1])
    directions = np.linalg.eigh(spreads)[1][:, :, -1]
    return (np.einsum("ij,ij->i", z, directions[groups]) > 0).astype(int)


def _clusters(
    z: np.ndarray, w: np.ndarray, kinds: int, rng: np.random.Generator
) -> np.ndarray:
    means = KMeans(min(kinds, len(z)), n_init=2, random_state=int(rng.integers(2**31)))
    with warnings.catch_warnings():  # fewer distinct rows than kinds is no fault
        warnings.simplefilter("ignore", ConvergenceWarning)
        return means.fit_predict(z, sample_weight=w)


def _within(
    z: np.ndarray, w: np.ndarray, groups: np.ndarray, members: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the covariance within components, and each row's offset from each."""
    offsets = [z - _group_means(z, w * m, groups)[groups] for m in members]
    return _covariance(np.vstack(offsets), (w * members).ravel()), offsets


def _mixture(
    z: np.ndarray, w: np.ndarray, groups: np.ndarray, members: np.ndarray
) -> tuple[np.ndarray, float]:
    """Fit components within each group, all with one covariance.

    Return their members, and the log-likelihood that a row gains over one component.
    """
    total, gain, size = _covariance(z, w), -np.inf, np.bincount(groups, w)
    for _ in range(40):
        noise, offsets = _within(z, w, groups, members)
        shares = np.array([np.bincount(groups, w * m) / size for m in members])
        white = np.linalg.inv(np.linalg.cholesky(noise))
        logs = np.array(
            [-((white @ offset.T) ** 2).sum(axis=0) / 2 for offset in offsets]
        )
        logs += np.log(shares + 1e-300)[:, groups]
        top = logs.max(axis=0)
        members = np.exp(logs - top)
        mass = members.sum(axis=0)
        members /= mass
        volume = np.linalg.slogdet(total)[1] - np.linalg.slogdet(noise)[1]
        previous, gain = gain, w @ (top + np.log(mass)) + (volume + z.shape[1]) / 2
        if gain - previous < 5e-4:
            break
    return members, gain
