"""
Reading a result
================

What kinds of edge are there, whom do they join, and which edges are odd? This
simulated firm has six teams, and three kinds of call between its staff.
"""

# %%
# Calls within a team are short, calls to the support team are long, and the rest are
# made late in the day. One five-minute call was entered in seconds by mistake.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skline import EdgeBlockModel, summarize
from skline.datasets import make_edge_sbm
from skline.plotting import plot_block_pairs, plot_network, plot_profiles

names = ["design", "finance", "legal", "research", "sales", "support"]
centers = np.full((6, 6, 2), [0.0, 2.0])
centers[5, :] = centers[:, 5] = [2.5, 0.0]
centers[range(6), range(6)] = [-2.0, 0.0]
calls, _, blocks = make_edge_sbm([40] * 6, (0.4, 0.06), centers=centers, random_state=0)
calls["minutes"] = 10 * np.exp(calls.pop("x0") / 2)
calls["hour"] = 12 + 1.5 * calls.pop("x1")
calls.loc[100, "minutes"] = 300
teams = blocks.map(dict(enumerate(names)))

# %%
# What kinds are there, and whom do they join?
# --------------------------------------------
# Six blocks have 21 pairs. ``n_clusters`` merges those whose covariates are alike.
# The model never sees the teams, which serve only to describe its clusters.
model = EdgeBlockModel(n_clusters=3, random_state=0).fit(calls)
print(summarize(calls, model.labels_, teams, top=2).round(2).to_string())

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
plot_profiles(calls, model.labels_, ax=left)
plot_block_pairs(calls, teams, labels=model.labels_, ax=right)
plot_network(calls, model.labels_, teams, max_edges=1500)
plt.show()

# %%
# Which calls are odd?
# --------------------
# ``explain`` judges each call against others between the same two blocks.
calls.join(model.explain(calls)).nlargest(3, "covariate_surprise").round(1)

# %%
# What kind is a new call?
# ------------------------
# Vertex 999 is a newcomer, and the hour of the call is not known.
new = pd.DataFrame([{"source": 0, "target": 999, "minutes": 45}], columns=calls.columns)
model.predict_proba(new).round(2)
