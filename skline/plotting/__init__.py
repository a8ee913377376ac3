"""Pictures of embeddings, clusters and searches. They need the ``plot`` extra."""

try:
    import matplotlib  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "skline.plotting needs matplotlib. Install the extra, skline[plot], or run "
        "pip install matplotlib.",
        name=error.name,
    ) from error

from skline.plotting._curves import plot_levels, plot_search, plot_spectrum
from skline.plotting._embedding import plot_embedding
from skline.plotting._heat_maps import plot_block_pairs, plot_profiles
from skline.plotting._network import plot_network
from skline.plotting._style import Drawing

__all__ = [
    "Drawing",
    "plot_block_pairs",
    "plot_embedding",
    "plot_levels",
    "plot_network",
    "plot_profiles",
    "plot_search",
    "plot_spectrum",
]
