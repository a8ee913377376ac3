"""Random graphs and formulas with a planted answer."""

from skline.datasets._blockmodels import make_bipartite_sbm, make_edge_sbm
from skline.datasets._planted import (
    make_goldreich,
    make_planted_hypergraph,
    make_planted_sat,
)

__all__ = [
    "make_bipartite_sbm",
    "make_edge_sbm",
    "make_goldreich",
    "make_planted_hypergraph",
    "make_planted_sat",
]
