"""Embed and cluster the edges of a network."""

from importlib.metadata import version

from skline import datasets, metrics, model_selection, planted, theory
from skline._checks import SklineWarning
from skline._estimators._bipartite import DiagonalDeletionSVD, SBMReduction
from skline._estimators._block_model import EdgeBlockModel
from skline._estimators._encoder import EdgeEncoder
from skline._estimators._line_graph import LineGraphEmbedding
from skline._estimators._link_predictor import LinkPredictor
from skline._estimators._mase import EdgeCovariateMASE
from skline._estimators._projected import ProjectedLineGraphEmbedding
from skline._input.files import read_edges
from skline._input.graphs import to_edge_list
from skline._labels import induced_edge_labels, vote_vertex_labels
from skline._summary import summarize

__version__ = version("skline")

__all__ = [
    "DiagonalDeletionSVD",
    "EdgeBlockModel",
    "EdgeCovariateMASE",
    "EdgeEncoder",
    "LineGraphEmbedding",
    "LinkPredictor",
    "ProjectedLineGraphEmbedding",
    "SBMReduction",
    "SklineWarning",
    "datasets",
    "induced_edge_labels",
    "metrics",
    "model_selection",
    "planted",
    "read_edges",
    "summarize",
    "theory",
    "to_edge_list",
    "vote_vertex_labels",
]
