"""The covariates as coordinates that a Gaussian mixture can use."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from skline._core.pairs import pair_table
from skline._core.terms.features import Features, Number
from skline._edges.hashing import hash_rows, uniform
from skline._edges.rows import CodedRows

_MOST_MARKS = 128


@dataclass(frozen=True)
class CovariateView:
    """The numbers, standardised, and then a mark for each level of a category.

    A mixture locks on to tied numbers, so each gets a normal offset, from a hash of the
    row's ends and values. A missing number is drawn in the same way from its block
    pair, and so is one at a point mass, which has a mark. A missing category has its
    levels' shares.
    """

    features: Features
    keys: np.ndarray  # a hash for each vertex, then one for an unseen vertex
    labels: np.ndarray  # each vertex's block, then k for an unseen one
    ties: np.ndarray  # the offsets' size, for each number
    means: np.ndarray  # (k + 1) × (k + 1) × numbers
    noise: np.ndarray  # each number's deviation within block pairs
    marks: np.ndarray  # for each mark, its category and its level
    shares: np.ndarray  # and the share of the rows that have it

    def __call__(self, chunk: CodedRows) -> np.ndarray:
        numbers, owners = self.features.numbers, self.marks[:, 0]
        z = np.empty((len(numbers) + len(owners), len(chunk)))
        for i, number in enumerate(numbers):
            z[i] = _standardise(number, chunk)
        for i in np.unique(owners):
            own = np.flatnonzero(owners == i)
            codes = self.features.categories[i].encode(chunk)
            z[len(numbers) + own] = np.where(
                np.isnan(codes), self.shares[own, None], codes == self.marks[own, 1:]
            )
        if self.ties.any() or np.isnan(z[: len(numbers)]).any():
            self._blur(z, chunk)
        return z.T

    def _blur(self, z: np.ndarray, chunk: CodedRows) -> None:
        keys = self.keys.take(chunk.u) + self.keys.take(chunk.v) + hash_rows(z)
        for i, size in enumerate(self.ties):
            if size:
                z[i] += size * ndtri(uniform(keys, i))
            gaps = np.flatnonzero(np.isnan(z[i]))
            r, s = self.labels[chunk.u[gaps]], self.labels[chunk.v[gaps]]
            offsets = self.noise[i] * ndtri(uniform(keys[gaps], i))
            z[i, gaps] = self.means[r, s, i] + offsets


def view_covariates(
    features: Features,
    sample: CodedRows,
    keys: np.ndarray,
    labels: np.ndarray,
    directed: bool,
) -> tuple[CovariateView, np.ndarray]:
    """Return the covariate view, and the block pair of each row of the sample."""
    k, w = labels.max() + 1, sample.weights / sample.weights.mean()
    table, numbers = pair_table(k, directed), features.numbers
    pairs = table[labels[sample.u], labels[sample.v]]
    ties, noise = np.zeros((2, len(numbers)))
    means = np.zeros((k + 1, k + 1, len(numbers)))
    for i, number in enumerate(numbers):
        z = _standardise(number, sample)
        seen = ~np.isnan(z)
        z, pair, weight = z[seen], pairs[seen], w[seen] / w[seen].sum()
        levels, places = np.unique(z, return_inverse=True)
        shares = np.bincount(places, weight)
        tied = (shares > 0.03) & (np.bincount(places) > 5)
        if tied.any() and len(levels) > 1:
            ties[i] = 0.6 * np.gradient(levels)[tied].max()
        prior, overall = 1e-4, weight @ z
        mean = (np.bincount(pair, weight * z, table.max() + 1) + prior * overall) / (
            np.bincount(pair, weight, table.max() + 1) + prior
        )
        means[..., i] = np.pad(mean[table], (0, 1), constant_values=overall)
        noise[i] = np.sqrt(weight @ (z - mean[pair]) ** 2 + ties[i] ** 2)
    view = CovariateView(
        features,
        np.append(keys, np.uint64(0)),
        np.append(labels, k),
        ties,
        means,
        noise,
        *_choose_marks(features, sample),
    )
    return view, pairs


def _standardise(number: Number, rows: CodedRows) -> np.ndarray:
    return number.scale(number.values(rows)).clip(*number.scale.bounds)


def _choose_marks(features: Features, sample: CodedRows) -> tuple[np.ndarray, ...]:
    """Return the commonest levels and their shares, less each category's first."""
    found = [np.empty((0, 3))]
    for i, category in enumerate(features.categories):
        codes = category.encode(sample)
        seen = ~np.isnan(codes)
        shares = np.bincount(codes[seen].astype(int), sample.weights[seen])
        levels = np.delete(np.arange(len(shares)), shares.argmax())
        found.append(np.c_[0 * levels + i, levels, shares[levels] / shares.sum()])
    table = np.vstack(found)
    table = table[table[:, 2] > 0]
    table = table[np.sort(np.argsort(-table[:, 2], kind="stable")[:_MOST_MARKS])]
    return table[:, :2].astype(int), table[:, 2]
