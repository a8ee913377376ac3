"""
Parquet in, labelled Parquet out
================================

With a Dask DataFrame the edges stay in their partitions, and only sums over them reach
the process that runs the fit.
"""

# %%
# Stand in for a large edge list with a small one, in four files.
import tempfile
from pathlib import Path

import dask.dataframe as dd
import matplotlib.pyplot as plt

from skline import EdgeBlockModel
from skline.datasets import make_edge_sbm
from skline.plotting import plot_profiles

scratch = tempfile.TemporaryDirectory()
folder = Path(scratch.name)
table, _, _ = make_edge_sbm([1000] * 3, (0.03, 0.01), centers=3, random_state=0)
dd.from_pandas(table, npartitions=4).to_parquet(folder / "edges")

# %%
# Fit, and write each row with its label. This runs on Dask's default scheduler. To use
# a cluster, create a ``distributed.Client`` first; nothing else changes.
edges = dd.read_parquet(folder / "edges")
model = EdgeBlockModel(3, random_state=0).fit(edges)
edges.assign(label=model.labels_).to_parquet(folder / "labelled")

# %%
# Tables and plots work in memory, so give them a sample.
sample = dd.read_parquet(folder / "labelled").sample(frac=0.1, random_state=0).compute()
scratch.cleanup()
plot_profiles(sample.drop(columns="label"), sample["label"])
plt.show()
