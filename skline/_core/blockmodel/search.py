"""Search for the blocks: split them all, sweep, merge back, and keep what is better."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from skline._core.blockmodel.cells import Discount
from skline._core.blockmodel.layers import Layers
from skline._core.blockmodel.merges import merge_path
from skline._core.blockmodel.splits import Way, split, ways_to_split
from skline._core.blockmodel.sweeps import State, Summary

# The variational bound credits all of the memberships' entropy, so it takes any
# slight excess of variance for blocks that overlap. Some of that credit is withheld.
_WITHHELD = 0.25
_ROUGH = 1e-3  # the gain for each vertex that is worth another sweep in the search
_SWEEPS = 12
SIDE = 0.1  # of the largest part of a graph, under which a part is a side structure
_CHEAP = 1e6  # the work in a round up to which the search starts several times
_COSTLY = 2e6  # and past which it is sparing


@dataclass
class Search:
    """A search among the partitions with `least` to `most` blocks."""

    layers: Layers
    degrees: np.ndarray
    least: int
    most: int
    rng: np.random.Generator
    tick: Callable
    tried: dict[int, tuple[float, Summary]] = field(default_factory=dict)
    surplus: bool = False  # whether fewer blocks than `least` explain everything

    def criterion(self, summary: Summary, discount: Discount) -> float:
        """Return the penalised log-likelihood, over that of one block."""
        if len(summary.sizes) == 1:
            return 0.0
        model = summary.model(self.layers.features, discount)
        return summary.bound(model) - _WITHHELD * summary.entropy

    def run(self) -> State:
        """Return the best state found, from several starts if those are cheap."""
        labels = np.where(self.degrees > 0, 0, -1)
        whole = State.start(self.layers, self.degrees, labels, 1)
        ways, best = ways_to_split(self.layers.features), whole
        for turn in range(3 if self.most > 1 else 0):
            state = self._climb(whole, ways[turn:] + ways[:turn])
            if not turn or self._margin(state, best) > 0:
                best = state
            if (
                self._work(best) > _CHEAP
                or self.surplus
                or (best.k > 1 and self._clear(best))
            ):
                break
        if best.k == 1 and self.most > 2 and self._work(best) <= _CHEAP / 5:
            # Three blocks may pay where no two do.
            forced = replace(self, least=3, most=3)._climb(whole, ways)
            if self._margin(forced, best) > 0:
                best = self._climb(forced, ways)
        return best

    def pays(self, state: State) -> bool:
        """Tell whether every block earns its penalty."""
        path = merge_path(state, max(1, state.k - 1))
        values = [self.criterion(summary, state.discount) for _, summary in path]
        return values[0] >= values[-1]

    def offshoots(self, state: State) -> np.ndarray:
        """Flag the vertices of small blocks that hardly touch the rest."""
        mass, within = state.summary.mass(), state.summary.cells[..., 0].diagonal()
        apart = (mass < SIDE * mass.max()) & (2 * within > 0.95 * mass)
        return np.append(apart, False)[state.labels]

    def _work(self, state: State) -> float:
        """Return a measure of the cost of one round."""
        width = 1 + self.layers.features.n_layers / 8
        return (self.layers.graph.size + 2000 * state.k**2) * width

    def _margin(self, first: State, second: State) -> float:
        """Return by how much the first is better, judging both by one discount."""
        if self._hubs(first.summary).any():
            return -np.inf
        discount = Discount(
            min(first.discount.graph, second.discount.graph),
            np.minimum(first.discount.features, second.discount.features),
        )
        mine, other = (self.criterion(s.summary, discount) for s in (first, second))
        return mine - other

    def _climb(self, state: State, ways: list[Way]) -> State:
        """Split and merge until no way of splitting helps."""
        turn, failures, rounds, least, grown = 0, 0, 0, 1, True
        record = state.k  # only a new one earns more rounds, so that no cycle can last
        while not (state.k == self.most and self._clear(state)):
            work = self._work(state)
            spare = 3 * len(ways) if work < _CHEAP else len(ways)
            if state.k == self.most and work > _COSTLY:
                spare = 3 if self.least == self.most else 0
            if state.k == self.most and self.surplus:
                break
            if failures == len(ways) or rounds >= spare:
                if state.k >= self.least or least > state.k:
                    break
                # The data show fewer blocks than were asked for, so force more.
                self.surplus |= state.k > 1 and self._clear(state)
                least, failures, rounds = min(2 * state.k, self.least), 0, 0
            way = ways[turn % len(ways)]._replace(blend=grown)
            if work > _COSTLY and state.k == 1 and self.most > 2:
                way = way._replace(twice=True)
            elif work > _COSTLY and self.least <= state.k and self._clear(state):
                # What clear blocks still hide can show only as an eigenvalue.
                way = way._replace(strict=True)
            redundant = way.strict and (way.twice or way.by == "profile")
            candidate = state if redundant else self._step(state, way, least)
            gain = self._margin(candidate, state)
            grown = candidate.k > state.k and (gain > 0 or state.k < least)
            if gain > 0 or grown:
                state = candidate
            helped = grown or gain > 1 + _ROUGH * state.summary.sizes.sum()
            failures = 0 if helped else failures + 1
            turn, rounds = turn + (not grown), 0 if state.k > record else rounds + 1
            record = max(record, state.k)
        return state

    def _step(self, state: State, way: Way, least: int) -> State:
        """Split every block, sweep, and merge back to the best number of blocks."""
        finer = split(state, way, self.rng)
        if finer is state:
            return state
        finer = finer.refined(_SWEEPS, _ROUGH, self.tick)
        best, chosen = -np.inf, np.zeros(finer.k, int)
        for groups, summary in merge_path(finer, max(least, state.k - 2), self._hubs):
            k = len(summary.sizes)
            if k <= self.most and not self._hubs(summary).any():
                value = self.criterion(summary, finer.discount)
                if k not in self.tried or value > self.tried[k][0]:
                    self.tried[k] = value, summary
                if value > best:
                    best, chosen = value, groups
        if chosen.max() + 1 == finer.k:
            return finer
        return finer.merged(chosen).refined(2 * _SWEEPS, _ROUGH, self.tick)

    def _hubs(self, summary: Summary) -> np.ndarray:
        """Flag the blocks of hubs, which do not count when k is to be chosen.

        Past a degree of √(2m), a vertex cannot have all the edges that the model
        expects of it. A block of such vertices fits that shortfall and nothing else.
        """
        mass = summary.mass()
        cutoff = np.sqrt(mass.sum() * (1 + summary.directed))
        if self.least == self.most or self.degrees.max() < cutoff:
            return np.zeros(len(mass), bool)
        mean = mass.sum() / summary.sizes.sum()
        return mass > summary.sizes * max(0.3 * cutoff, 2.5 * mean)

    def _clear(self, state: State) -> bool:
        """Tell whether the blocks are sharp, leave nothing unexplained, and all pay."""
        floor = self.layers.floor
        return bool(
            state.summary.entropy < 0.05 * state.summary.sizes.sum()
            and state.scatter.graph < 1.3 * floor.graph
            and (state.scatter.features < 1.3 * floor.features).all()
            and self.pays(state)
        )
