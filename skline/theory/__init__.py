"""The formulas of the two papers, to compare with data and simulations.

The line graph's spectrum and mean, and the damped binomial distribution, are from
Lubberts, Athreya, Park and Priebe, "Beyond the adjacency matrix: random line graphs
and inference for networks with edge attributes". The thresholds and localisation are
from Florescu and Perkins, "Spectral thresholds in the bipartite stochastic block
model".
"""

from skline.theory._bipartite import bipartite_thresholds, localization
from skline.theory._damped_binomial import DampedBinomial
from skline.theory._mean import (
    block_pair_matrix,
    edge_latent_positions,
    mean_line_graph,
)
from skline.theory._spectrum import line_graph_spectrum, spectrum_bounds

__all__ = [
    "DampedBinomial",
    "bipartite_thresholds",
    "block_pair_matrix",
    "edge_latent_positions",
    "line_graph_spectrum",
    "localization",
    "mean_line_graph",
    "spectrum_bounds",
]
