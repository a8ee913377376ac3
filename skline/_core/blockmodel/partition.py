"""Soft memberships of the vertices, with the sums that they imply."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from skline._core.blockmodel.layers import Change, LayerRows, Layers
from skline._core.blockmodel.objective import BlockSums, Objective, entropy_of
from skline._core.terms.likelihood import Likelihood
from skline._edges.parts import Parts

_RUN = 4096  # vertices in one sum, since single precision drifts over long ones


class NeighbourSums(NamedTuple):
    """For each of some consecutive vertices, the layers summed over each block."""

    vertices: slice
    sums: np.ndarray  # vertices × (ports · k · layers)


@dataclass(frozen=True)
class Partition:
    """Memberships under an objective. A vertex outside the core has none."""

    layers: Layers
    objective: Objective
    members: np.ndarray  # k × n
    side: np.ndarray  # of each block
    neighbours: Parts  # of `NeighbourSums`

    @classmethod
    def of(
        cls, layers: Layers, objective: Objective, labels: np.ndarray
    ) -> "Partition":
        """Begin from labels. Each one that is used on a side of the core is a block."""
        keys = 2 * labels.astype(np.intp) + layers.side
        used = np.flatnonzero(np.bincount(keys[layers.core]))
        members = ((keys == used[:, None]) & layers.core).astype(np.float32)
        neighbours = layers.parts.map(_neighbour_sums, Change(members, layers))
        return cls(layers, objective, members, used % 2, neighbours)

    @property
    def k(self) -> int:
        """The number of blocks."""
        return len(self.members)

    @cached_property
    def labels(self) -> np.ndarray:
        """Each vertex's likeliest block, or 0 if it has none."""
        labels = np.zeros(self.members.shape[1], np.intp)
        best = np.zeros(len(labels), np.float32)
        for block, row in enumerate(self.members):
            labels[row > best] = block
            np.maximum(best, row, out=best)
        return labels

    @cached_property
    def sums(self) -> BlockSums:
        """The sums over the blocks."""
        k, sides, f = self.k, self.layers.graph.sides, self.layers.features
        sums, (sizes, out, into), (loops, *same), entropy = self.neighbours.reduce(
            _block_sums, self.members, self.layers.propensities
        )
        exposure = (np.outer(out, into) - loops) * (3 - sides) / (out.sum() or 1)
        cells = np.dstack([np.reshape(sums, (k, sides, k, -1))[:, 0], exposure])
        counts = np.delete(np.arange(f.n_layers + 1), f.values[: len(f.numbers)])
        cells[..., counts] = cells[..., counts].clip(0)  # rounding can undershoot
        if sides == 1:
            cells = (cells + cells.swapaxes(0, 1)) / 2
            cells[np.diag_indices(k)] /= 2
        doubt = np.array([np.diag(out), np.diag(into)]) - same
        return BlockSums(cells, sizes, entropy, doubt, self.side, sides == 2)

    @cached_property
    def likelihood(self) -> Likelihood:
        """The priors that fit these blocks best."""
        return self.objective.likelihood(self.sums)

    @cached_property
    def value(self) -> float:
        """The objective."""
        return self.objective(self.sums, self.likelihood)

    def by_port(self, table: np.ndarray) -> np.ndarray:
        """Lay a k × k table out as own block × port × other block."""
        views = [table, table.swapaxes(0, 1)][: self.layers.graph.sides]
        return np.stack(views, axis=1).astype(np.float32)

    def moved(self, members: np.ndarray) -> "Partition":
        """Return the partition with other memberships."""
        change = Change(members - self.members, self.layers)
        neighbours = self.layers.parts.zip(self.neighbours, _shift, change)
        return replace(self, members=members, neighbours=neighbours)

    def on(self, layers: Layers) -> "Partition":
        """Return the same memberships on other layers of the same vertices."""
        neighbours = layers.parts.map(_neighbour_sums, Change(self.members, layers))
        return replace(self, layers=layers, neighbours=neighbours)

    def merged(self, groups: np.ndarray) -> "Partition":
        """Turn each block r into `groups[r]`, or drop it if that is -1."""
        members = _pool(self.members[None], groups)[0]
        side = np.zeros(len(members) + 1, int)
        side[groups] = self.side
        neighbours = self.neighbours.map(_merge, groups, self.layers.graph.sides)
        return replace(self, members=members, side=side[:-1], neighbours=neighbours)


def _neighbour_sums(part: LayerRows, change: Change) -> NeighbourSums:
    height = part.vertices.stop - part.vertices.start
    return NeighbourSums(part.vertices, change.apply(part).reshape(height, -1))


def _shift(part: LayerRows, old: NeighbourSums, change: Change) -> NeighbourSums:
    sums = _neighbour_sums(part, change).sums
    sums += old.sums
    return NeighbourSums(old.vertices, sums)


def _pool(old: np.ndarray, groups: np.ndarray) -> np.ndarray:
    new = np.zeros((len(old), groups.max() + 1, old.shape[2]), np.float32)
    for block in np.flatnonzero(groups >= 0):
        new[:, groups[block]] += old[:, block]
    return new


def _merge(part: NeighbourSums, groups: np.ndarray, sides: int) -> NeighbourSums:
    old = part.sums.reshape(len(part.sums) * sides, len(groups), -1)
    return NeighbourSums(part.vertices, _pool(old, groups).reshape(len(part.sums), -1))


def _block_sums(part: NeighbourSums, members: np.ndarray, weights: np.ndarray) -> tuple:
    own, (out, into) = members[:, part.vertices], weights[:, part.vertices]
    thin = sp.csr_array if len(own) * part.sums.shape[1] > 2 * _RUN else np.asarray
    sums = sum(
        (thin(own[:, i : i + _RUN]) @ part.sums[i : i + _RUN]).astype(float)
        for i in range(0, len(out), _RUN)
    )
    squares = (own * np.array([out * into, out, into], "f")[:, None]) @ own.T
    totals = np.stack([np.ones(len(out)), out, into]) @ own.T
    return sums, totals, squares, entropy_of(own)
