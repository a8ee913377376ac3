"""Make a view of the graph as vague as the blocks behind it are."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from scipy.special import ndtri

from skline._core.embedding.ends import SumOfEnds
from skline._edges.graph import Graph
from skline._edges.hashing import uniform

_BLUR = 0.25  # of the blocks' spread, when nothing is left of them


def soften(
    ends: SumOfEnds,
    values: np.ndarray,
    graph: Graph,
    labels: np.ndarray,
    members: np.ndarray,
) -> tuple[SumOfEnds, float]:
    """Scale a view by `values`, and put each vertex at its blocks' mean centre.

    Also return the share of the centres' spread that is left. A vertex's own offset
    from its centre shrinks by as much, and gives way to a normal one from a hash.
    Otherwise the quirks of hubs and of tiny blocks would be all that is left of a
    doubtful view, and a mixture would draw islands from them.
    """
    k, sides = len(members), graph.sides
    table, spreads, places = ends.table * values / values.max(), np.zeros(2), []
    for side in range(sides):
        rows, w = table[side:-sides:sides], graph.degrees[side::sides]
        marks = sp.csc_array((w, labels, np.arange(len(w) + 1)), (k, len(w)))
        mean = np.average(rows, axis=0, weights=w)
        centres = marks @ (rows - mean) / marks.sum(axis=1).clip(1e-300)[:, None]
        hard, soft = centres[labels], members.T @ centres
        soft -= np.average(soft, axis=0, weights=w)
        spreads += [np.average(x**2, axis=0, weights=w).mean() for x in (soft, hard)]
        places.append((rows, mean + soft, rows - mean - hard))
    sure = min(np.sqrt(spreads[0] / spreads[1]), 1) if spreads[1] else 1.0
    blur = _BLUR * (1 - sure) * np.sqrt(spreads[1])
    for side, (rows, centre, own) in enumerate(places):
        rows[:] = centre + sure * own
        for column in range(len(values) if blur else 0):
            draws = uniform(graph.fingerprints, sides * column + side)
            rows[:, column] += blur * ndtri(draws)
    return replace(ends, table=table), sure
