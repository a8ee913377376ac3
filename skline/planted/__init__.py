"""Planted satisfiability, hypergraph partitioning and Goldreich's function.

These are the problems of section 3 of Florescu and Perkins, "Spectral thresholds in
the bipartite stochastic block model" (2016). Their generators are in
`skline.datasets`.
"""

from skline.planted._dimacs import read_dimacs
from skline.planted._planting import (
    detection_density,
    distribution_complexity,
    fourier_coefficients,
)
from skline.planted._reduction import reduce_to_bipartite
from skline.planted._solvers import invert_goldreich, partition_hypergraph, solve_sat

__all__ = [
    "detection_density",
    "distribution_complexity",
    "fourier_coefficients",
    "invert_goldreich",
    "partition_hypergraph",
    "read_dimacs",
    "reduce_to_bipartite",
    "solve_sat",
]
