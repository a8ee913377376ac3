"""What a partition leaves unexplained, and the weights that follow from that.

A *score* is one of a feature's residuals: that of a value layer, or that of a number's
squared deviation. Each is in units of its deviation in one row.
"""

from typing import NamedTuple

import numpy as np

from skline._core.blockmodel.layers import LayerRows
from skline._core.blockmodel.partition import NeighbourSums, Partition
from skline._core.terms.features import Features
from skline._core.terms.likelihood import EMPTY
from skline._edges.hashing import uniform

_RARE = 0.01  # a level's least variance, so that a rare one makes no outliers
_VERTICES = 4096  # that measure the dispersion
_PAIRS = 16384
_SUREST = 50.0  # the largest weight of a covariate, for pairs that average many rows
_MARGIN = 2.0  # on any excess of dispersion, some of which the blocks have absorbed


class Expected(NamedTuple):
    """What the blocks predict. A *cell* here is own block × port × other block."""

    features: Features
    labels: np.ndarray
    degrees: np.ndarray  # vertices × ports
    share: np.ndarray  # k × ports × k: of a port's weight, what goes to each block
    mean: np.ndarray  # cells × value layers
    variance: np.ndarray

    @classmethod
    def of(cls, partition: Partition) -> "Expected":
        """Read them off a partition."""
        sums, layers = partition.sums, partition.layers
        weight = sums.cells[..., 0] * (1 + np.eye(sums.k) * (not sums.directed))
        weight = partition.by_port(weight)
        share = weight / np.maximum(weight.sum(axis=2, keepdims=True), EMPTY)
        mean, variance, chances = partition.likelihood.distributions(sums.cells)
        tables = np.dstack([mean, chances]), np.dstack([variance, chances - chances**2])
        flat = (partition.by_port(t).reshape(share.size, t.shape[2]) for t in tables)
        degrees = layers.degrees.astype(np.float32)
        return cls(layers.features, partition.labels, degrees, share, *flat)

    @property
    def owner(self) -> np.ndarray:
        """For each score, the position of its feature."""
        return np.append(self.features.owner, np.arange(len(self.features.numbers)))

    def scores(
        self, sums: np.ndarray, cells: np.ndarray, which: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return some scores, in order, of sums of the layers; and their variances."""
        f = self.features
        spread = which >= len(f.owner)
        layer = which - spread * len(f.owner)
        mean, variance = self.mean[:, layer], self.variance[:, layer]
        variance = np.where(spread, 2 * variance**2, variance)
        unit = 1 / np.sqrt(variance + _RARE * (layer >= len(f.numbers)), dtype="f")
        of_n = np.where(spread, mean**2 - self.variance[:, layer], -mean) * unit
        of_s = np.where(spread, -2 * mean, 1) * unit
        n = sums.take(f.counts[layer], axis=1).clip(0)
        scores = sums.take(f.values[layer], axis=1) * of_s.take(cells, axis=0)
        scores += n * of_n.take(cells, axis=0)
        squares = sums.take(f.squares[layer[spread]], axis=1)
        scores[:, np.count_nonzero(~spread) :] += squares * unit[:, spread].take(
            cells, 0
        )
        return scores, n * (variance * unit**2).take(cells, axis=0)

    def of_pairs(self, part: LayerRows, entries: np.ndarray | slice) -> np.ndarray:
        """Return the cells of some entries."""
        k, sides = self.share.shape[:2]
        own = (self.labels[part.vertices, None] * sides + np.arange(sides)).ravel() * k
        other = self.labels.take(part.matrix.indices[entries] >> (sides - 1))
        return own.take(part.entry_rows()[entries]) + other

    def of_vertices(
        self, part: NeighbourSums, rows: np.ndarray, which: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores of some vertices' sums over each block, and variances.

        Both are vertices × (ports · k) × scores, with that of the weight put first.
        """
        vertices, width = part.vertices.start + rows, self.share[0].size
        labels, sums = (
            self.labels[vertices],
            part.sums[rows].reshape(-1, self.features.n_layers),
        )
        share = self.share[labels]
        expected = share * self.degrees[vertices, :, None]
        scores, variances = np.zeros((2, len(sums), 1 + len(which)), np.float32)
        scores[:, 0] = sums[:, 0] - expected.ravel()
        variances[:, 0] = (expected * (1 - share)).ravel()
        filled = np.flatnonzero(sums[:, 0] > EMPTY)
        cells = labels[filled // width] * width + filled % width
        scores[filled, 1:], variances[filled, 1:] = self.scores(
            sums[filled], cells, which
        )
        shape = len(rows), width, 1 + len(which)
        return scores.reshape(shape), variances.reshape(shape)


class Dispersion(NamedTuple):
    """How far the residuals' variances exceed the model's, for each term.

    Pairs exceed it if a column has long tails or says what another says. Sums at
    vertices exceed it further if a vertex has ways of its own that no block explains.
    """

    pairs: np.ndarray
    excess: np.ndarray  # at the vertices, as a share of the pairs', beyond chance
    by_score: np.ndarray  # the same for each score, without allowance for chance

    @classmethod
    def of(cls, partition: Partition) -> "Dispersion":
        """Measure it on a sample of the core."""
        layers, f = partition.layers, partition.layers.features
        draws = np.where(layers.core, uniform(layers.keys), np.inf)
        # A vertex in doubt takes each block by its chance, lest it fit too well.
        chosen = draws < _VERTICES / np.count_nonzero(layers.core)
        labels, totals = partition.labels.copy(), partition.members[:, chosen].cumsum(0)
        labels[chosen] = (totals > uniform(layers.keys[chosen], 1) * totals[-1]).argmax(
            0
        )
        expected = Expected.of(partition)._replace(labels=labels)
        owner = np.append(0, 1 + expected.owner)
        # One row for each term's values, and one for a number's spread.
        rows = owner + (np.arange(len(owner)) > len(f.owner)) * len(f.all)
        sums = partition.neighbours.reduce(_vertex_moments, expected, chosen)
        own, overlap = np.ones(len(owner)), np.ones(1)
        own[0] = layers.dispersion
        if f.all:
            chosen = draws < _PAIRS / layers.graph.neighbours.sum()
            *moments, gram, count = layers.parts.reduce(
                _pair_moments, expected, chosen, layers.core
            )
            own[1:] = _ratio(rows[1:], *moments)[rows[1:]].clip(1 / _SUREST)
            overlap = np.concatenate([overlap, _overlap(gram, count, f)])
        pairs, vertices = np.zeros((2, 1 + len(f.all)))
        np.maximum.at(pairs, owner, own)
        for seen, due, squares in sums:
            error = np.sqrt(2 * np.bincount(rows, squares)) / (
                np.bincount(rows, due) + EMPTY
            )
            ratio = _ratio(rows, seen, due) / (1 + 2 * error)
            np.maximum.at(vertices, owner, ratio[rows])
        by_score = (sums[:, 0] / (sums[:, 1] + 1)).max(axis=0) / own
        return cls(pairs * overlap, (vertices / pairs - 1).clip(0), by_score[1:])

    def weights(self) -> np.ndarray:
        """Return the weights at which terms claim no more evidence than they have."""
        inflation = 1 + _MARGIN * self.excess
        # The edges are what blocks are about, so they give way less than a column.
        inflation[0] = np.sqrt(1 + self.excess[0])
        return 1 / (self.pairs * inflation)


def _ratio(rows: np.ndarray, seen: np.ndarray, due: np.ndarray) -> np.ndarray:
    return (np.bincount(rows, seen) + EMPTY) / (np.bincount(rows, due) + EMPTY)


def _vertex_moments(
    part: NeighbourSums, expected: Expected, chosen: np.ndarray
) -> np.ndarray:
    """Sum the squared scores, their variances and those squared: block by block, and
    for whole vertices."""
    rows, which = np.flatnonzero(chosen[part.vertices]), np.arange(len(expected.owner))
    scores, variances = expected.of_vertices(part, rows, which)
    both = (scores, variances), (scores.sum(axis=1), variances.sum(axis=1))
    moments = [
        [np.reshape(x, (-1, 1 + len(which))) for x in (s**2, v, v**2)] for s, v in both
    ]
    return np.array(
        [[np.ones(len(x), "f") @ x for x in three] for three in moments], float
    )


def _pair_moments(
    part: LayerRows, expected: Expected, chosen: np.ndarray, core: np.ndarray
) -> tuple:
    """Sum the pairs' squared scores and their variances, and the values' products."""
    sides = expected.share.shape[1]
    marked = chosen[part.vertices].repeat(sides).repeat(np.diff(part.matrix.indptr))
    entries = np.flatnonzero(part.masked(marked))
    entries = entries[core[part.matrix.indices[entries] // sides]]
    cells, which = expected.of_pairs(part, entries), np.arange(len(expected.owner))
    scores, variances = expected.scores(part.values[entries], cells, which)
    values, ones = scores[:, : len(expected.features.owner)], np.ones(len(scores), "f")
    return ones @ scores**2, ones @ variances, values.T @ values, len(entries)


def _overlap(gram: np.ndarray, count: int, features: Features) -> np.ndarray:
    """Return how many features say what each one says, by squared correlations."""
    size = gram.diagonal() + EMPTY
    squares = (gram**2 / size / size[:, None] - 4 / (count + 1)).clip(0)
    for axis in (0, 1):
        squares = np.add.reduceat(squares, features.firsts, axis)
    return (squares.sum(axis=1) / np.maximum(squares.diagonal(), 1)).clip(1)
