"""
Which connections differ between strains of mouse?
==================================================

Thirty-two mice of four strains had their brains imaged and divided into the same 332
regions. Here a connection between two regions has four covariates: each strain's share
of its strength.

The connectomes are from Wang et al., "Variability and heritability of mouse brain
structure: Microscopic MRI atlases and connectomes for diverse strains", NeuroImage
(2020), as distributed with graspologic. The example needs the ``graspologic`` extra.
"""

# %%
# ``to_edge_list`` turns several matrices into one table, with a column for each.
# Weak connections are left out, since their shares are mostly noise.
import matplotlib.pyplot as plt
import numpy as np
from graspologic.datasets import load_mice

from skline import EdgeBlockModel, summarize, to_edge_list
from skline.plotting import plot_block_pairs, plot_profiles

mice = load_mice()
strains = ["B6", "BTBR", "CAST", "DBA2"]
graphs = np.array(mice.graphs)
edges = to_edge_list({s: graphs[mice.labels == s].mean(axis=0) for s in strains})

total = edges[strains].sum(axis=1)
edges[strains] = edges[strains].div(total, axis=0)
edges = edges[total > 2000]
edges.head()

# %%
# The atlas puts each region in one of seven structures, on the left or the right.
# The model sees neither.
atlas = mice.blocks.loc[mice.blocks.index.repeat(mice.blocks.j - mice.blocks.i)]
sides = atlas["hemisphere"].to_numpy()
structures = (atlas["hemisphere"] + " " + atlas["block"]).to_numpy()

model = EdgeBlockModel(n_blocks=32, n_clusters=6, random_state=0).fit(edges)
print(summarize(edges, model.labels_, sides).round(2).to_string())

# %%
# The kinds that mostly join the two hemispheres are weak in BTBR mice, and the kind
# that is strongest in them stays on one side. BTBR mice lack the corpus callosum, the
# tract between the two halves of the cortex. Another kind is strong in CAST mice alone.
plot_profiles(edges, model.labels_)
plt.show()

# %%
# By structure, BTBR's share is lowest from the isocortex to the other hemisphere.
plot_block_pairs(edges, structures, covariate="BTBR")
plt.show()
