"""
Recovering a planted assignment from a formula
==============================================

How many clauses give away the assignment behind a random 4-SAT formula? Section 3 of
Florescu and Perkins, "Spectral thresholds in the bipartite stochastic block model",
reduces the question to a bipartite block model. We compare that reduction with
:func:`~skline.planted.solve_sat`, which gets more out of each clause.
"""

# %%
# The planting gives the shares of clauses with 0 to 4 true literals. This one hides
# its assignment well: no literal, and no pair of literals, says anything about it. Its
# complexity is 3, and Theorem 5 gives the number of clauses that the reduction needs.
import warnings

import matplotlib.pyplot as plt
import numpy as np

from skline import DiagonalDeletionSVD, SklineWarning, planted
from skline.datasets import make_planted_sat

warnings.simplefilter("ignore", SklineWarning)  # the smallest formulas look random

n, planting = 200, (0, 0.4, 0.3, 0.2, 0.1)
theorem = planted.detection_density(planting, n, problem="sat") * (2 * n) ** 4
print(f"Complexity {planted.distribution_complexity(planting)}, {theorem:,.0f} clauses")


# %%
# The paper keeps three positions of each clause, and splits them once into a literal
# and a pair. True and false literals are then the two sides of a bipartite graph. The
# split does not say which side is true, so we score the better of the two.
def one_split(clauses):
    edges = planted.reduce_to_bipartite(clauses, subset=[0, 1, 2], random_state=0)
    model = DiagonalDeletionSVD(random_state=0).fit(edges)
    position = dict(
        zip(model.vertex_labels_.index, model.embedding_[:, 1], strict=True)
    )
    return np.array([position.get(i, 0) > position.get(-i, 0) for i in range(1, n + 1)])


# %%
# The solver uses all twelve splits of a clause, and then belief propagation. It can
# also learn the planting, at the price of a few more clauses.
methods = {
    "solve_sat": lambda c: planted.solve_sat(c, planting=planting, random_state=0),
    "solve_sat, planting not given": lambda c: planted.solve_sat(c, random_state=0),
    "One split, diagonal deletion": one_split,
}
few, many = np.geomspace(1500, 15_000, 7), np.geomspace(1500, 400_000, 12)

_, ax = plt.subplots(figsize=(8, 4), layout="constrained")
for (name, method), sizes in zip(methods.items(), [few, few, many], strict=True):
    right = np.empty((len(sizes), 3))
    for i, seed in np.ndindex(right.shape):
        clauses, truth = make_planted_sat(
            n, int(sizes[i]), planting=planting, random_state=seed
        )
        right[i, seed] = np.mean(method(clauses) == truth)
    ax.semilogx(sizes, np.maximum(right, 1 - right).mean(axis=1), "o-", label=name)
ax.axvline(theorem, color="black", linestyle=":", label="Theorem 5")
ax.set(xlabel="Clauses on 200 variables", ylabel="Share of variables right, mean of 3")
ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2)
plt.show()

# %%
# One split starts to work a little before the theorem's count, which treats the pairs
# as ordered, while :func:`~skline.planted.reduce_to_bipartite` merges the two orders.
