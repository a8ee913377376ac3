"""
Predicting labels and missing edges
===================================

Which trades end in a dispute, and which trades are missing? In this simulated market
some traders are careless, some guilds get on badly, and newcomers keep arriving.
"""

# %%
# Each trade has a day and a price. A trader is active only after joining.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

from skline import EdgeEncoder, LinkPredictor
from skline.datasets import make_edge_sbm

rng = np.random.default_rng(0)
trades, _, guilds = make_edge_sbm([100] * 4, (0.25, 0.05), random_state=0)
ends = trades.to_numpy()
careless, joined = rng.normal(size=400), 365 * rng.random(400) ** 3
feud = guilds.to_numpy()[ends].sum(axis=1) % 2
trades["day"] = rng.uniform(joined[ends].max(axis=1), 365)
trades["price"] = rng.lognormal(3, 1, len(trades))
risk = 0.6 * careless[ends].sum(axis=1) + 2.5 * feud + 0.3 * np.log(trades["price"])
dispute = risk + rng.logistic(size=len(trades)) > 3

# %%
# A random split, and one by time
# -------------------------------
# A random fifth of the rows measures how well gaps are filled. The last fifth measures
# a forecast, which is harder, since its newcomers have few trades in the past.
splits = {
    "random": rng.random(len(trades)) < 0.2,
    "by time": trades["day"] > trades["day"].quantile(0.8),
}
encoders = {
    "TargetEncoder": make_column_transformer(
        (TargetEncoder(), ["source", "target"]), ("passthrough", ["price"])
    ),
    "EdgeEncoder": EdgeEncoder(covariates=["price"], random_state=0),
}
scores = pd.DataFrame(index=list(splits), columns=list(encoders), dtype=float)
for split, test in splits.items():
    for name, encoder in encoders.items():
        model = make_pipeline(encoder, HistGradientBoostingClassifier(random_state=0))
        chances = model.fit(trades[~test], dispute[~test]).predict_proba(trades[test])
        scores.loc[split, name] = roc_auc_score(dispute[test], chances[:, 1])
scores.plot.bar(rot=0, ylim=(0.5, 1), ylabel="AUC on held-out trades")
plt.show()

# %%
# ``TargetEncoder`` finds the careless traders. Only ``EdgeEncoder`` finds the feuds,
# which depend on both ends at once.
#
# Which trades are missing?
# -------------------------
# The score is the AUC of held-out trades against pairs that never traded. The predictor
# learns from edges that it hides at random, so it fills gaps well. It does not know
# that the quiet newcomers are the ones about to trade, and its forecast is near chance.
for split, test in splits.items():
    links = LinkPredictor(random_state=0).fit(trades[~test])
    print(f"{split}: AUC {links.score(trades[test]):.2f}")

# %%
print(LinkPredictor(random_state=0).fit(trades).suggest([0, 399], n=3))
