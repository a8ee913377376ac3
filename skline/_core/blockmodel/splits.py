"""Propose finer blocks, by splitting every block at once along its residuals."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from skline._core.blockmodel.layers import LayerRows
from skline._core.blockmodel.partition import NeighbourSums, Partition
from skline._core.blockmodel.residuals import Dispersion, Expected
from skline._core.eigen import piecewise_leading_vector
from skline._core.terms.numbers import TINY
from skline._edges.rows import BATCH

_TRIED = 32  # scores whose evidence is measured, from those that cluster at vertices
_JOINED = 8  # and those of them that one split uses
_TRIAL_STEPS, _STEPS = 8, 30  # of Lanczos
_OUTLYING = 0.1  # the excess over the edge of the noise, from which an eigenvalue is so
_FAINT = 0.1  # the evidence that a layer has just by being tried
_WILD = 3.0  # the largest score of a pair, so that outliers make no eigenvector
_BINS = 64  # places at which a block may be cut


def by_graph(partition: Partition, rng: np.random.Generator) -> np.ndarray:
    """Place the vertices by diagonal deletion on each block's rows of the graph."""
    return _Gram(partition, np.empty(0, int), rng).leading({0: 1}, _STEPS)[0]


def by_layers(partition: Partition, rng: np.random.Generator) -> np.ndarray:
    """Do the same on the graph and the scores, each weighed by its own evidence."""
    gram = _Gram(partition, _scores(partition, _TRIED), rng)
    _, excess, noise = gram.each(_TRIAL_STEPS)
    weights = (excess.clip(0) + _FAINT) / np.where(noise > 0, noise, np.inf)
    best = np.argsort(-excess.max(axis=1), kind="stable")[:_JOINED]
    return gram.leading({layer: weights[layer] for layer in best}, _STEPS)[0]


def by_outliers(partition: Partition, rng: np.random.Generator) -> np.ndarray:
    """Take for each block the layer that stands out most, or zeros if none does."""
    positions, excess, _ = _Gram(partition, _scores(partition, _TRIED), rng).each(
        _STEPS
    )
    labels = partition.labels
    position = positions[excess.argmax(axis=0)[labels], np.arange(len(labels))]
    return position * (excess.max(axis=0) > _OUTLYING)[labels]


def by_profile(partition: Partition, rng: np.random.Generator) -> np.ndarray:
    """Find each block's principal direction among its vertices' summed scores."""
    k, layers, which = partition.k, partition.layers, _scores(partition, 2 * _TRIED)
    expected = Expected.of(partition)
    parts = partition.neighbours.map(_profiles, expected, layers.core, which)
    width = layers.graph.sides * k * (1 + len(which))
    direction, _, _ = piecewise_leading_vector(
        lambda x: parts.reduce(_covariance_times, x.reshape(k, width)).ravel(),
        np.arange(k).repeat(width),
        rng.standard_normal(k * width, dtype=np.float32),
        _TRIAL_STEPS,
    )
    return np.concatenate(parts.gather(_along, direction.reshape(k, width)))


def cut(partition: Partition, position: np.ndarray, times: int) -> Partition:
    """Cut every block in two along its vertices' positions, so many times over."""
    labels, free = partition.labels.copy(), partition.layers.core
    for _ in range(times):
        labels *= 2
        labels[free] += _two_means(position[free], labels[free] // 2)
    return Partition.of(partition.layers, partition.objective, labels)


def _two_means(x: np.ndarray, piece: np.ndarray) -> np.ndarray:
    """Cut each piece's values where the two sides' means are furthest apart."""
    size = np.bincount(piece).clip(1)
    x = x - (np.bincount(piece, x) / size)[piece]
    x /= np.sqrt(np.bincount(piece, x * x) / size + np.finfo(float).tiny)[piece]
    bins = ((x / _WILD + 1) * _BINS / 2).clip(0, _BINS - 1).astype(np.intp)
    counts = np.bincount(piece * _BINS + bins, minlength=_BINS * len(size))
    counts = counts.reshape(-1, _BINS).astype(float)
    below, moment = counts.cumsum(axis=1), (counts * np.arange(_BINS)).cumsum(axis=1)
    between = (moment[:, -1:] * below / size[:, None] - moment) ** 2
    best = (between / (below * (size[:, None] - below)).clip(1)).argmax(axis=1)
    return bins > best[piece]


def _scores(partition: Partition, most: int) -> np.ndarray:
    """Choose the scores that cluster most at vertices, if there are too many."""
    f = partition.layers.features
    if len(f.owner) + len(f.numbers) <= most:
        return np.arange(len(f.owner) + len(f.numbers))
    return np.sort(np.argsort(-Dispersion.of(partition).by_score, kind="stable")[:most])


class _Gram:
    """Σ_layers RᵀWR without its diagonal, for each block's columns of each layer R.

    W is the inverse of the degree plus the mean degree. Columns are scaled by its root,
    and what the degrees alone explain is projected out.
    """

    def __init__(
        self, partition: Partition, which: np.ndarray, rng: np.random.Generator
    ) -> None:
        layers, sides, self.k = (
            partition.layers,
            partition.layers.graph.sides,
            partition.k,
        )
        self.layers, self.piece, self.rng = layers, partition.labels, rng
        self.width, groups = 1 + len(which), np.where(layers.core, self.piece, self.k)
        self.ports = (groups[:, None] * sides + np.arange(sides)).ravel()
        total, counts = (
            layers.degrees.sum(axis=1),
            np.bincount(layers.side, layers.core),
        )
        total += (np.bincount(layers.side, total) / counts.clip(1))[layers.side]
        weight = np.float32(layers.core / total.clip(TINY))
        self.scale = np.sqrt(weight)
        mass = np.bincount(self.ports, layers.degrees.ravel())[self.ports]
        self.share = np.float32(layers.degrees.ravel() / mass.clip(TINY))
        self.parts = layers.parts.map(_matrices, Expected.of(partition), which, weight)

    def each(self, steps: int) -> list[np.ndarray]:
        """Try the layers one by one, with so many steps for the graph's own."""
        steps_of = [steps] + [_TRIAL_STEPS] * (self.width - 1)
        trials = [self.leading({i: 1}, n, True) for i, n in enumerate(steps_of)]
        return [np.array(found) for found in zip(*trials, strict=True)]

    def leading(self, weights: dict, steps: int, blend: bool = False) -> tuple:
        """Return the leading eigenvector, its excess over the noise, and that noise."""
        weights = {i: np.full(self.k, w, np.float32) for i, w in weights.items()}
        diagonal, sides = self.parts.reduce(_diagonal, weights), self.layers.graph.sides

        def totals(x: np.ndarray) -> np.ndarray:
            return np.bincount(self.ports, x).astype(np.float32).take(self.ports)

        def product(x: np.ndarray) -> np.ndarray:
            x = (self.scale * x).repeat(sides)
            x -= totals(self.share * x)
            x = self.parts.reduce(_gram_times, x, weights) - diagonal * x
            x -= self.share * totals(x)
            return self.scale * (x if sides == 1 else x[::2] + x[1::2])

        start = (2 * self.layers.draw(self.rng) - 1) * self.layers.core
        vector, *sizes = piecewise_leading_vector(
            product, self.piece, start, steps, blend
        )
        root = np.sqrt(self.scale * self.layers.degrees.sum(axis=1))
        excess, noise = (np.pad(s, (0, self.k - len(s))) for s in sizes)
        return vector / np.where(root > 0, root, 1), excess, noise


class _Matrices(NamedTuple):
    """Some layers, with a row for each port and block and a column for each port."""

    forward: list[sp.coo_array]
    backward: list[sp.coo_array]
    scale: np.ndarray  # of each port


def _matrices(
    part: LayerRows, expected: Expected, which: np.ndarray, weight: np.ndarray
) -> _Matrices:
    (k, sides), matrix = expected.share.shape[:2], part.matrix
    scores = np.empty((len(which), matrix.nnz), np.float32)
    if which.size:
        cells = expected.of_pairs(part, slice(None))
        for first in range(0, matrix.nnz, BATCH // 4):
            run = slice(first, first + BATCH // 4)
            found = expected.scores(part.values[run], cells[run], which)[0]
            scores[:, run] = found.clip(-_WILD, _WILD).T
        part.masked(scores)
    rows = part.entry_rows()
    if k > 1:
        rows = rows * k + expected.labels.astype(np.int32).take(
            matrix.indices >> (sides - 1)
        )
    shape = matrix.shape[0] * k, matrix.shape[1]
    forward = [
        sp.coo_array((x, (rows, matrix.indices)), shape) for x in (matrix.data, *scores)
    ]
    scale = weight[part.vertices].repeat(sides)[:, None]
    return _Matrices(forward, [each.T for each in forward], scale)


def _diagonal(part: _Matrices, weights: dict) -> Any:
    first = part.backward[0]
    return sum(
        sp.coo_array((part.backward[i].data ** 2, first.coords), first.shape)
        @ (part.scale * w).ravel()
        for i, w in weights.items()
    )


def _gram_times(part: _Matrices, x: np.ndarray, weights: dict) -> Any:
    return sum(
        part.backward[i] @ ((part.scale * w).ravel() * (part.forward[i] @ x))
        for i, w in weights.items()
    )


class _Profiles(NamedTuple):
    labels: np.ndarray
    rows: np.ndarray  # each vertex's standardised scores


def _profiles(
    part: NeighbourSums, expected: Expected, core: np.ndarray, which: np.ndarray
) -> _Profiles:
    scores, variances = expected.of_vertices(part, np.arange(len(part.sums)), which)
    rows = (scores / np.sqrt(variances + 0.5)).reshape(len(scores), -1)
    # Keep a few hubs from making a direction their own.
    size = np.sqrt(1 + np.einsum("ij,ij->i", rows, rows) / (rows.shape[1] + 4))
    rows *= (core[part.vertices] / size)[:, None]
    return _Profiles(expected.labels[part.vertices], rows)


def _along(part: _Profiles, directions: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", part.rows, directions[part.labels])


def _covariance_times(part: _Profiles, directions: np.ndarray) -> np.ndarray:
    n = len(part.rows)
    sums = sp.csc_array(
        (_along(part, directions), part.labels, np.arange(n + 1)), (len(directions), n)
    )
    return sums @ part.rows
