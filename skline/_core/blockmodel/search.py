"""Search for the partition with the highest objective.

A *round* splits every block in one of a few ways, sweeps, and merges back to the best
number of blocks. Its result is kept if the objective is higher. A *climb* repeats
rounds, and stops at the first of these:

1. Every way has failed in turn. Faint blocks, which gain under a nat for each vertex,
   are easily missed, so they get `_PATIENCE` rounds.
2. The budget is spent. Only more blocks than ever before renew it, and their number is
   capped, so this comes in the end. However large the graph, the first climb is granted
   a round of each way, or just one if the blocks are clear or there are enough.
3. The number of blocks was left open, and has reached its cap.
4. There are as many blocks as were asked for, each pays well, and they are *clear*:
   the vertices are sure of their blocks, and differ within one only by chance.

The terms' weights are fixed during a climb. They depend on what the blocks leave
unexplained, so they are measured after it, and if they have moved, there is one more.

A refit's search is *brief*: it has one climb, and no budget beyond the granted rounds.

If fewer blocks pay than were asked for, the rest come from spectral splits. No climb
follows those, since it would only empty them again.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from skline._core.blockmodel.merges import merge_path
from skline._core.blockmodel.objective import BlockSums
from skline._core.blockmodel.partition import Partition
from skline._core.blockmodel.residuals import Dispersion
from skline._core.blockmodel.splits import (
    by_graph,
    by_layers,
    by_outliers,
    by_profile,
    cut,
)
from skline._core.blockmodel.sweeps import refine

MOST_BLOCKS = 200
MOST_AUTO = 100  # the most blocks that the search chooses by itself
GAIN = 1e-3  # in nats for each vertex, that is worth another sweep or round
_SWEEPS = 12  # in a round
_PATIENCE = 24  # failures in a row that end a climb among faint blocks
_BUDGET = 2e7  # the statistics that rounds may read without finding more blocks
_GROWTH = 1.25  # the factor on the blocks that renews a brief climb
_MERGING = 2000  # vertices whose sums cost as much as a block's merges do
_FEW = 4  # blocks, up to which a climb that is growing cuts each in four
_WEIGHINGS = 4  # measurements of the weights after a climb
_DRIFT = 1.25  # the ratio within which a weight has not moved
_CLEAR = 0.1  # the entropy for each vertex, and the excess dispersion, of clear blocks


@dataclass
class Search:
    """A search for k blocks besides the offshoots or, if k is None, for any number."""

    k: int | None
    rng: np.random.Generator
    tick: Callable
    most: int = MOST_AUTO  # blocks, if their number is left open
    brief: bool = False  # whether only fast growth earns more than the granted rounds
    seen: dict[int, tuple[float, BlockSums]] = field(default_factory=dict)

    def run(self, start: Partition) -> Partition:
        """Return the best partition found, under the weights that suit it."""
        if self.k == start.k == len(set(start.side)):  # there is nothing to choose
            return start
        best = self._climb(self._merge(self._refine(start)))
        if (weighed := self._reweigh(best)) is not best:
            best = self._climb(weighed, first=False)
        return self._fill(best)

    def find(self, start: Partition) -> Partition:
        """Do the same in one climb, under weights that are already known."""
        return self._fill(self._climb(start))

    def _fill(self, best: Partition) -> Partition:
        while best.k < (k := self.k or 1):
            finer = self._split(best, by_layers(best, self.rng), k > 2 * best.k)
            if finer.k <= best.k:
                break
            best = self._merge(finer, least=min(k, finer.k))
        return best

    def _climb(self, best: Partition, first: bool = True) -> Partition:
        last, record, clear = best, best.k, is_clear(best)
        failures, rounds, n = 0, 0, best.sums.sizes.sum()
        while True:
            # What clear blocks still hide shows best as an outlying eigenvalue.
            ways = [by_outliers if clear else by_graph, by_layers, by_profile]
            ways = ways if best.layers.features.all else ways[::2]
            enough = self._has_enough(best)
            granted = first * (1 if clear or enough else len(ways))
            if (
                failures >= (len(ways) if best.value > n else _PATIENCE)
                or rounds >= max(0 if self.brief else _budget(best), granted)
                or (self.k is None and best.k == self.most)
                or (clear and enough)
            ):
                return best
            # Two more blocks may pay where one does not, so a failure leads on to a
            # finer partition, even though that is worse.
            more = 1 + (failures > len(ways))
            least = min(best.k + more, self.k or self.most) if failures else 1
            if (position := ways[rounds % len(ways)](last, self.rng)).any():
                finer = self._split(
                    last, position, first and not rounds and last.k <= _FEW
                )
                last = self._merge(finer, least, best.k)
            gain = last.value - best.value
            failures = 0 if gain > 1 + GAIN * n else failures + 1
            if not failures or (gain > 0 and last.k <= best.k):
                best, clear = last, is_clear(last)
            last = last if last.k > best.k else best
            rounds += 1
            if best.k > record * (_GROWTH if self.brief else 1):
                rounds, record = 0, best.k

    def _reweigh(self, best: Partition) -> Partition:
        """Bring the weights and the blocks to agree, without splitting."""
        for _ in range(_WEIGHINGS):
            if best.k == 1:
                break
            weights = Dispersion.of(best).weights()
            drift = np.abs(np.log(weights / best.objective.weights))
            used = np.append(True, best.likelihood.telling)
            if drift[used].max() < np.log(_DRIFT):
                break
            best = replace(best, objective=best.objective._replace(weights=weights))
            best = self._merge(self._refine(best), before=best.k)
        return best

    def _refine(self, partition: Partition) -> Partition:
        return refine(partition, _SWEEPS, GAIN, self.tick)[0]

    def _split(self, best: Partition, position: np.ndarray, twice: bool) -> Partition:
        return self._refine(cut(best, position, 1 + twice))

    def _merge(self, finer: Partition, least: int = 1, before: int = 1) -> Partition:
        """Return the best allowed step on the path of merges, swept again.

        The path ends at `least` blocks, or at a loss with fewer than there were before.
        """
        best, chosen = -np.inf, np.arange(finer.k)
        for groups, sums in merge_path(finer):
            if self._allows(sums):
                value = finer.objective(sums)
                if value > self.seen.get(sums.k, [-np.inf])[0]:
                    self.seen[sums.k] = value, sums
                if value > best:
                    best, chosen = value, groups
                if sums.k <= least or (value < best and sums.k < before - 1):
                    break
        if chosen.max() + 1 == finer.k:
            return finer
        return refine(finer.merged(chosen), 2 * _SWEEPS, GAIN, self.tick)[0]

    def _allows(self, sums: BlockSums) -> bool:
        """Cap the blocks. Offshoots are free, up to about as many again."""
        if self.k is None:
            return sums.k <= self.most
        return sums.k <= self.k + min(sums.offshoots().sum(), self.k + 2)

    def _has_enough(self, best: Partition) -> bool:
        """Tell whether there are k blocks, of which even the last pays well."""
        gain = best.value - self.seen.get(best.k - 1, [0])[0]
        count = best.k - best.sums.offshoots().sum()
        return count == self.k and gain > _CLEAR * best.sums.sizes.sum()


def _budget(partition: Partition) -> int:
    """Return how many rounds may pass without finding more blocks."""
    return int(_BUDGET / partition.layers.cost(partition.k, _MERGING))


def is_clear(partition: Partition) -> bool:
    """Tell whether vertices are sure of their blocks, and alike within each one."""
    sums = partition.sums
    if sums.k == len(set(sums.side)) or sums.entropy > _CLEAR * sums.sizes.sum():
        return False
    return Dispersion.of(partition).excess.max() < _CLEAR
