"""Find the vertex blocks that a projection needs."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skline._checks import warn
from skline._core.blockmodel.fit import fit_blocks
from skline._core.blockmodel.search import MOST_AUTO, MOST_BLOCKS
from skline._core.embedding.ase import ase_partition
from skline._core.terms.features import Features
from skline._edges.graph import Graph
from skline._edges.rows import Rows
from skline._estimators.base import GraphEstimator
from skline._estimators.limits import blocks_wanted, check_block_model, warn_of_doubts


def check_partition(partition: Any) -> None:
    """Require one of the forms that `find_partition` accepts."""
    named = isinstance(partition, str) and partition in ("blockmodel", "ase")
    given = isinstance(partition, Mapping | pd.Series)
    if isinstance(partition, GraphEstimator):
        raise ValueError(
            f"partition must cluster vertices, and {type(partition).__name__} takes "
            "edges. Pass 'blockmodel', or the vertex_labels_ of a fitted model."
        )
    clusters = hasattr(partition, "fit_predict") and not isinstance(partition, type)
    if not (named or given or clusters):
        raise ValueError(
            "partition must be 'blockmodel', 'ase', a mapping or Series from id to "
            f"block, or an estimator with fit_predict; got {partition!r:.80}."
        )


def is_block_model(partition: Any) -> bool:
    """Tell whether the block model is to find the partition."""
    return isinstance(partition, str) and partition == "blockmodel"


def most_blocks(partition: Any, n_blocks: Any, rows: Rows) -> int:
    """Return the most blocks that `find_partition` can give."""
    if not isinstance(partition, str):
        return MOST_BLOCKS
    return blocks_wanted(n_blocks, rows) or min(MOST_AUTO, len(rows.vertices))


def find_partition(
    partition: Any,
    n_blocks: Any,
    rows: Rows,
    features: Features,
    merge_pairs: Callable[..., Graph],
    directed: bool,
    rng: np.random.Generator,
    tick: Callable,
) -> tuple[Graph, np.ndarray, int, np.ndarray | None]:
    """Return the graph, each vertex's block, the number of blocks and, if the block
    model found those, each vertex's chances of them."""
    if isinstance(partition, str):
        k = blocks_wanted(n_blocks, rows)
        features = features if partition == "blockmodel" else Features()
        check_block_model(rows, features, k, directed)
        graph = merge_pairs(rows, features if features.all else None)
        members = None
        if k is None or partition == "blockmodel":
            side = rows.vertices.side
            blocks = fit_blocks(graph, features, side, k or n_blocks, rng, tick)
            warn_of_doubts(n_blocks, blocks)
            labels, k, members = blocks.labels, len(blocks.members), blocks.members
            if not blocks.levels.real.any():
                members = _by_side_alone(members, side)
        if partition == "ase":
            labels, members = ase_partition(graph, k, rng, tick), None
        return graph.without_means(), labels, k, members
    if isinstance(partition, Mapping | pd.Series):
        labels, names = rows.vertices.look_up(partition, "partition")
        graph = merge_pairs(rows)
    else:
        graph = merge_pairs(rows)
        adjacency = graph.matrix()[:: graph.sides, graph.sides - 1 :: graph.sides]
        found = np.asarray(seeded(partition, rng).fit_predict(adjacency))
        if found.shape != (graph.n,) or pd.isna(found).any():
            raise ValueError(
                f"partition.fit_predict must return a label for each of the {graph.n} "
                f"vertices; got shape {found.shape}, {pd.isna(found).sum()} missing."
            )
        labels, names = pd.factorize(pd.Series(found), sort=True)
    if len(names) > MOST_BLOCKS:
        raise ValueError(
            f"partition has {len(names)} blocks, past the limit of {MOST_BLOCKS}. "
            "Merge the small ones."
        )
    if n_blocks not in ("auto", "finest", len(names)):
        warn(f"n_blocks={n_blocks} is ignored, since partition has {len(names)}.")
    return graph, labels, len(names), None


def _by_side_alone(members: np.ndarray, side: np.ndarray) -> np.ndarray:
    """Give every vertex the mean chances of its side."""
    means = [members[:, side == each].mean(axis=1) for each in np.unique(side)]
    return np.stack(means, axis=1)[:, side]


def seeded(estimator: Any, rng: np.random.Generator) -> Any:
    """Copy an estimator, and seed those of its steps that have no seed."""
    estimator = copy.deepcopy(estimator)  # graspologic's clusterers cannot be cloned
    if isinstance(estimator, BaseEstimator):
        for name, value in estimator.get_params().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                estimator.set_params(**{name: int(rng.integers(2**31))})
    return estimator
