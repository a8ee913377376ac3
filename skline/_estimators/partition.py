"""Find the vertex blocks that a projection needs."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from skline._core.ase import ase_partition
from skline._core.blockmodel.fit import MOST_BLOCKS, fit_blocks
from skline._core.features import Features
from skline._edges.graph import Graph
from skline._edges.rows import Rows
from skline._estimators.limits import blocks_wanted, check_block_model


def check_partition(partition: Any) -> None:
    """Require one of the forms that `find_partition` accepts."""
    named = isinstance(partition, str) and partition in ("blockmodel", "ase")
    given = isinstance(partition, Mapping | pd.Series)
    if not (named or given or hasattr(partition, "fit_predict")):
        raise ValueError(
            "partition must be 'blockmodel', 'ase', a mapping or Series from id to "
            f"block, or an estimator with fit_predict; got {partition!r:.80}."
        )


def is_block_model(partition: Any) -> bool:
    """Tell whether the block model is to find the partition."""
    return isinstance(partition, str) and partition == "blockmodel"


def find_partition(
    partition: Any,
    n_blocks: Any,
    rows: Rows,
    features: Features,
    merge_pairs: Callable[..., Graph],
    directed: bool,
    rng: np.random.Generator,
    tick: Callable,
) -> tuple[Graph, np.ndarray, int]:
    """Return the graph, each vertex's block, and the number of blocks."""
    if isinstance(partition, str):
        k = blocks_wanted(n_blocks, rows)
        features = features if partition == "blockmodel" else Features()
        check_block_model(rows, features, k, directed)
        graph = merge_pairs(rows, features if features.all else None)
        if k is None or partition == "blockmodel":
            labels = fit_blocks(graph, features, k, rng, tick).labels
            k = int(labels.max()) + 1
        if partition == "ase":
            labels = ase_partition(graph, k, rng, tick)
        return graph.without_means(), labels, k
    if isinstance(partition, Mapping | pd.Series):
        labels, names = rows.vertices.look_up(partition, "partition")
        graph = merge_pairs(rows)
    else:
        graph = merge_pairs(rows)
        adjacency = graph.matrix()[:: graph.sides, graph.sides - 1 :: graph.sides]
        # graspologic's clusterers cannot be cloned.
        found = np.asarray(copy.deepcopy(partition).fit_predict(adjacency))
        if found.shape != (graph.n,):
            raise ValueError(
                f"partition.fit_predict must return a label for each of the {graph.n} "
                f"vertices; got shape {found.shape}."
            )
        labels, names = pd.factorize(pd.Series(found), sort=True)
    if len(names) > MOST_BLOCKS:
        raise ValueError(
            f"partition has {len(names)} blocks, past the limit of {MOST_BLOCKS}. "
            "Merge the small ones."
        )
    return graph, labels, len(names)
