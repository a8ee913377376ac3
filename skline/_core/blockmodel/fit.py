"""Fit the block model to a graph's core, then place the rest of its vertices."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skline._core.blockmodel.doubt import sample_memberships
from skline._core.blockmodel.layers import Layers
from skline._core.blockmodel.levels import Levels, Tree
from skline._core.blockmodel.merges import merge_path
from skline._core.blockmodel.objective import BlockSums, Objective
from skline._core.blockmodel.partition import Partition
from skline._core.blockmodel.refits import Refits
from skline._core.blockmodel.residuals import Dispersion
from skline._core.blockmodel.search import Search
from skline._core.blockmodel.sweeps import Field, refine
from skline._core.terms.features import Features
from skline._edges.graph import Graph

MAX_ITER, TOL = 200, 1e-4


class Blocks(NamedTuple):
    """The outcome of a fit, in plain arrays. Block 0 has the most edges."""

    labels: np.ndarray
    members: np.ndarray  # k × n: each vertex's chances
    activity: np.ndarray  # vertices × ports, in typical pairs
    sums: BlockSums  # over all the vertices, by their labels
    weights: np.ndarray  # of the terms
    hierarchy: np.ndarray  # row j gives each block's group when j + 1 are left
    fewest: int  # the blocks that mean no structure: one for each side
    criteria: dict[int, float]  # the best objective seen for each number of blocks
    finest: Tree  # the search's own blocks
    levels: Levels
    sweeps: int
    converged: bool


def fit_blocks(
    graph: Graph,
    features: Features,
    side: np.ndarray,
    n_blocks: int | str,
    rng: np.random.Generator,
    tick: Callable,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    for_kinds: bool = False,
    start: np.ndarray | None = None,
) -> Blocks:
    """Find a number of blocks, the "finest" that pay, or the level that reproduces.

    Blocks that are `for_kinds` of edge need not be few, since their pairs are pooled.
    They stay at the finest level that the refits tested, which seeds agree on better.
    """
    k = None if isinstance(n_blocks, str) else n_blocks
    plain, search = _no_blocks(graph, features, side, k), Search(k, rng, tick)
    first = plain
    if start is not None:
        first = Partition.of(plain.layers, plain.objective, start)
    best, sweeps, converged = refine(search.run(first), max_iter, tol, tick)
    seen = [sums for _, sums in search.seen.values()] + [plain.sums, best.sums]
    criteria = _criteria(best.objective, seen, plain.sums)
    best = _without_offshoots(best, k or best.k)
    members = _place(best)
    refits = Refits(best, members.argmax(axis=0))
    levels = refits.run(k, rng, tick)
    level = best.k
    if n_blocks == "auto":
        level = levels.candidates.max(initial=1) if for_kinds else levels.choose()
    if refits.confirmed(levels):
        chances = members
    elif level <= plain.k:
        best = plain
        members = chances = _place(plain)
    else:
        if n_blocks != "finest":
            shared = refine(refits.consensus(level), max_iter, tol, tick)
            if level < best.k or refits.is_as_good(shared[0]):
                best, sweeps, converged = shared
                best = best if k else _without_empty(best)
                members = _place(best)
        real = levels.real[level - 1]
        chances = sample_memberships(best, refits.at(level), real, rng, tick)
    padding = (0, (k or best.k) - best.k), (0, 0)
    labels = _fill_blocks(np.pad(members, padding))
    everyone = best.layers.whole()
    activity = everyone.degrees * everyone.unit.reshape(graph.n, -1)
    mass = np.bincount(labels, activity.sum(axis=1)).astype(np.float32).round(2)
    order = np.argsort(-mass, kind="stable")
    whole = Partition.of(everyone, best.objective, np.argsort(order)[labels])
    return Blocks(
        whole.labels,
        np.pad(chances, padding)[order],
        activity,
        whole.sums,
        best.objective.weights,
        Tree.of(whole.labels, list(merge_path(whole))).groups,
        plain.k,
        criteria,
        refits.trees[0],
        levels,
        sweeps,
        converged,
    )


def _no_blocks(
    graph: Graph, features: Features, side: np.ndarray, k: int | None
) -> Partition:
    """Return the core in one block a side, under the weights that suit that."""
    layers = Layers.of(graph, features, side * (k != 1))
    if np.count_nonzero(layers.degrees.any(axis=1)) < max(k or 0, 2):
        layers = layers.whole()
    equal = Objective(features, np.ones(1 + len(features.all)))
    plain = Partition.of(layers, equal, np.zeros(graph.n, int))
    return replace(plain, objective=Objective(features, 1 / Dispersion.of(plain).pairs))


def _criteria(
    objective: Objective, seen: list[BlockSums], plain: BlockSums
) -> dict[int, float]:
    baseline, by_count = objective(plain), {sums.k: sums for sums in seen}
    return {j: objective(by_count[j]) - baseline for j in sorted(by_count)}


def _without_offshoots(best: Partition, k: int) -> Partition:
    """Keep k blocks, and take the vertices of the others out of the core."""
    if best.k <= k:
        return best
    rank = np.lexsort((-best.sums.mass(), best.sums.offshoots())).argsort()
    layers = replace(best.layers, core=best.layers.core & (rank[best.labels] < k))
    kept = best.merged(np.where(rank < k, rank, -1))
    return replace(kept, members=kept.members * layers.core).on(layers)


def _without_empty(partition: Partition) -> Partition:
    """Drop the blocks that are no vertex's likeliest."""
    used = np.isin(np.arange(partition.k), partition.labels[partition.layers.core])
    return partition.merged(np.where(used, used.cumsum() - 1, -1))


def _place(best: Partition) -> np.ndarray:
    """Return the memberships, for the vertices outside the core too."""
    free = ~best.layers.core
    return Field.of(best).respond(best, free) if free.any() else best.members


def _fill_blocks(members: np.ndarray) -> np.ndarray:
    """Label the vertices, and give each empty block the one that likes it best."""
    labels = members.argmax(axis=0)
    for block in np.flatnonzero(np.bincount(labels, minlength=len(members)) == 0):
        spare = np.bincount(labels)[labels] > 1
        labels[np.lexsort((-members.max(axis=0), members[block], spare))[-1]] = block
    return labels
