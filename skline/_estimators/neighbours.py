"""What the encoder and the link predictor share: a table in memory, as arcs."""

from typing import Any

import numpy as np

from skline._core.encoding.links import by_side
from skline._edges.rows import CodedRows, Rows
from skline._estimators.base import GraphEstimator
from skline._input.table import is_dask


def oriented(rows: CodedRows, side: np.ndarray) -> CodedRows:
    """Return the rows, with the sides of a bipartite graph in one order."""
    return (
        CodedRows(*by_side(rows.u, rows.v, side), rows.w, rows.x)
        if side.any()
        else rows
    )


class NeighbourEstimator(GraphEstimator):
    """An estimator that keeps its edges, to describe a pair by those near it."""

    def _refuse_dask(self, X: Any) -> None:
        if is_dask(X):
            raise TypeError(
                f"{type(self).__name__} needs its edges in memory, and X is a Dask "
                "DataFrame. Pass X.compute()."
            )

    def _read_graph(self, X: Any) -> tuple[Rows, CodedRows, str, np.ndarray]:
        """Return the table, its rows, the kind of graph and each vertex's side."""
        self._refuse_dask(X)
        rows = self._read(X)
        side = rows.vertices.side * np.int8(self.bipartite or not self.directed)
        kind = (
            "bipartite" if side.any() else "directed" if self.directed else "undirected"
        )
        return rows, CodedRows.join(rows.parts.items), kind, side
