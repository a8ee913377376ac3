"""Fit again without a fifth of the vertex pairs, to see which levels come back."""

from collections.abc import Callable

import numpy as np

from skline._core.blockmodel.consensus import consensus
from skline._core.blockmodel.gains import Pairs, gains
from skline._core.blockmodel.layers import FOLDS, held_out
from skline._core.blockmodel.levels import Levels, Tree, agreement
from skline._core.blockmodel.merges import merge_path
from skline._core.blockmodel.partition import Partition
from skline._core.blockmodel.search import GAIN, MOST_AUTO, Search, is_clear
from skline._core.blockmodel.sweeps import refine
from skline._core.pairs import pair_number

_CHEAP = 4e6  # the statistics in a refit's sweep, up to which there is a second run
_SHALLOWEST = 24  # blocks that a refit may always find
_PROMISING = 0.75  # the agreement of a leading level from which they may find more
_MISSED = 1 / 4  # of the fit's gain, under which a refit has missed the blocks
_SWEEPS = 4  # over all the pairs, once a refit has been tested
_SETTLING = 50  # the most sweeps in which a start at the fit forgets what is left out
_SAME = 0.95  # the agreement from which more refits would show nothing new
_COMPARED = 4096  # pairs on which two fits are compared
_TESTED = 1000  # held-out pairs that are enough to measure a gain
_BEYOND_CHANCE = 2.5  # standard errors, past which a held-out gain is real
_LEAK = 0.05  # nats for each vertex that a start at the fit may gain from noise
_OVERWHELMING = 10  # nats for each vertex, past which blocks are real without that
_FLUKE = 50  # nats in all; past that and one a vertex, so are blocks that come back


class Refits:
    """Refits of a partition, each tested on the pairs that it left out.

    A refit starts from nothing, since a start at the fit would keep its mistakes. It
    starts at the fit only if the blocks are clear and each gains a nat for each of its
    vertices, or if they are so faint that a brief search has missed them.

    The first may go as deep as the fit. Fine levels are dear, so the others go past
    `_SHALLOWEST` only if a deep level leads so far, with a fair agreement.
    """

    def __init__(self, best: Partition, labels: np.ndarray) -> None:
        path = list(merge_path(best))
        values = np.array([best.objective(sums) for _, sums in path[::-1]])
        self.best, self.fewest = best, path[-1][1].k
        self.criterion = np.pad(values - values[0], (self.fewest - 1, 0))
        self.last_gain = values[-1] - values[-2:][0]
        self.missed = False  # whether a refit has needed the fit's help
        self.pairs = Pairs.of(best.layers)
        self.trees = [Tree.of(labels, path)]  # the fit's own, and then the refits'
        self._labels = [self._label_pairs(self.trees[0], best.k)]  # levels × pairs
        self._gains = np.zeros((3, best.k))  # a count, a sum and a sum of squares
        self._disagreement = np.zeros((2, best.k))  # a count and a sum

    def run(self, k: int | None, rng: np.random.Generator, tick: Callable) -> Levels:
        """Refit with k blocks or any number, until confirmed or out of budget."""
        best, layers, levels = self.best, self.best.layers, self.levels()
        warm = self.last_gain > best.sums.sizes.mean() and is_clear(best)
        most = max(best.k, _SHALLOWEST)
        cheap = layers.cost(k or _SHALLOWEST) <= _CHEAP
        for number in range(FOLDS * (1 + cheap)):
            if self.confirmed(levels):
                break
            train = layers.without(number)
            if not warm:
                plain = Partition.of(train, best.objective, np.zeros(len(layers.core)))
                found = Search(k, rng, tick, most, brief=True).find(plain)
                due = _MISSED * self.criterion[:most].max()
                missed = found.value - plain.value < due
                self.missed |= missed
            if warm or missed:
                found = refine(best.on(train), _SETTLING, GAIN / 10, tick)[0]
            self._add(found, number, min(most, best.k), tick)
            levels = self.levels()
            leader = levels.choose()
            deep = levels.agreement[leader - 1] >= _PROMISING
            most = k or min(max(_SHALLOWEST, 2 * leader * deep), MOST_AUTO)
        return levels

    def confirmed(self, levels: Levels) -> bool:
        """Tell whether the refits have found the fit itself again, or need not."""
        if self.best.k == self.fewest or not len(self.pairs.u):
            return True
        tested = self._gains[0, -1] >= min(_TESTED, len(self.pairs.u) / 2)
        same = levels.agreement[-1] >= _SAME and not self.missed
        return tested and same and levels.real[-1]

    def at(self, level: int) -> list[np.ndarray]:
        """Return the vertices' labels in each fit that was allowed a level."""
        fits = zip(self.trees, self._labels, strict=True)
        return [tree.at(level) for tree, labels in fits if len(labels) >= level]

    def consensus(self, level: int) -> Partition:
        """Return the partition that is nearest to all of those."""
        layers, ends = self.best.layers, np.append(self.pairs.u, self.pairs.v)
        labels = consensus(self.at(level), ends, layers.side)
        return Partition.of(layers, self.best.objective, labels)

    def is_as_good(self, other: Partition) -> bool:
        """Tell whether a partition keeps most of what the fit's last block gains.

        With a fifth of the pairs gone, most refits can miss a small or faint block.
        """
        least = self.best.value - self.last_gain / 2
        return other.k == self.best.k and self.last_gain > 0 and other.value > least

    def levels(self) -> Levels:
        """Sum up the refits so far."""
        count, total, squares = self._gains
        gain = total / count.clip(1)
        variance = (squares / count.clip(1) - gain**2).clip(0)
        error = np.sqrt(variance / count.clip(1, max(len(self.pairs.u), 1)))
        agreed = 1 - self._disagreement[1] / self._disagreement[0].clip(1)
        depths = [len(labels) for labels in self._labels[1:]]
        reached = np.greater.outer(depths, np.arange(len(gain))).sum(axis=0)
        n, entries = self.best.sums.sizes.sum(), self.best.layers.graph.neighbours.sum()
        leak = self.missed * _LEAK * 2 * n / entries
        real = (self.criterion > 0) & (gain - leak > _BEYOND_CHANCE * error)
        # Where every pair is joined, the gaps of a refit drown that test in noise.
        found_again = (agreed >= _SAME) & (reached > 0) & (not self.missed)
        real |= self.criterion > np.where(
            found_again, max(n, _FLUKE), _OVERWHELMING * n
        )
        return Levels(self.criterion, gain, error, agreed, reached, real)

    def _add(self, found: Partition, number: int, depth: int, tick: Callable) -> None:
        test = self.pairs.take(held_out(self.pairs.hashes, number))
        path = list(merge_path(found))
        steps = (found.k - 1 - np.arange(depth)).clip(0, len(path) - 1)
        each = gains(found, path, test)[steps]
        self._gains[:, :depth] += [(each**power).sum(axis=1) for power in range(3)]
        whole = refine(found.on(self.best.layers), _SWEEPS, GAIN, tick)[0]
        self.trees.append(Tree.of(whole.labels, list(merge_path(whole))))
        labels = self._label_pairs(self.trees[-1], depth)
        for other in self._labels:
            both = slice(min(depth, len(other)))
            self._disagreement[0, both] += 1
            self._disagreement[1, both] += 1 - agreement(labels[both], other[both])
        self._labels.append(labels)

    def _label_pairs(self, tree: Tree, depth: int) -> np.ndarray:
        """Return a label for each of the first pairs, at each level up to a depth."""
        groups = tree.groups.take(np.arange(depth), axis=0, mode="clip")
        r, s = (groups[:, tree.labels[end[:_COMPARED]]] for end in self.pairs[:2])
        directed = self.best.sums.directed
        return pair_number(r, s, groups.shape[1], directed).astype(np.uint32)
