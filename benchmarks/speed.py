"""Time skline beside its rivals, each in a fresh process, from DataFrame to result.

Usage: python benchmarks/speed.py [table ...] [--graspologic PYTHON]
       [--graph-tool PYTHON] [--data FOLDER] [--plot FILE]

The tables are baseline, expert, graph-tool, growth and huge. The two PYTHONs are
interpreters that can import those peers, and FOLDER holds the real graphs.
"""

import argparse
import timeit

import numpy as np
import pandas as pd
import scipy.sparse as sp
from designs import Case, real
from measure import measure
from sklearn.metrics import adjusted_rand_score

from skline.datasets import make_bipartite_sbm, make_edge_sbm
from skline.theory import bipartite_thresholds

SEED = 2027
ESTIMATORS = {
    "line_graph": "LineGraphEmbedding",
    "projected": "ProjectedLineGraphEmbedding",
    "mase": "EdgeCovariateMASE",
    "deletion": "DiagonalDeletionSVD",
    "reduction": "SBMReduction",
    "block_model": "EdgeBlockModel",
}


def planted(m, covariates=False, degree=40, k=3, **options):
    """Draw about m edges in random order, three times as likely within a block."""
    size = 2 * m // degree // k
    across = degree / (size * (k + 2))
    edges, pairs, _ = make_edge_sbm(
        [size] * k,
        (3 * across, across),
        centers=3 if covariates else None,
        noise=2.0,
        random_state=SEED,
        **options,
    )
    order = np.random.default_rng(SEED).permutation(len(edges))
    return edges.take(order).reset_index(drop=True), pairs[order]


def bipartite(m):
    """Draw about m edges at twice the threshold, with n₂ = 1,000 n₁ and δ = 0.2."""
    n1 = int(m / (2e9 * bipartite_thresholds(1000, 10**6, 0.2)[0]) * 1000)
    p = 2 * bipartite_thresholds(n1, 1000 * n1, 0.2)[0]
    edges, labels = make_bipartite_sbm(n1, 1000 * n1, p, 0.2, random_state=SEED)
    edges = edges.sample(frac=1, random_state=SEED, ignore_index=True)
    return edges, labels.to_numpy()[edges["source"]]


def graph_for(job, m):
    if job in ("deletion", "reduction"):
        return bipartite(m)
    return planted(m, covariates=job in ("mase", "block_model"))


def accuracy(result, truth):
    """Return the ARI of labels, or of a mixture on an embedding's first rows."""
    if result.ndim == 2:
        from sklearn.mixture import GaussianMixture

        mixture = GaussianMixture(truth.max() + 1, n_init=3, random_state=0)
        result = mixture.fit_predict(result[:20_000] / result.std(axis=0))
    return adjusted_rand_score(truth[: len(result)], result)


def product_seconds(edges):
    """Time one product of the symmetric adjacency matrix with a vector."""
    u, v = (
        np.unique(edges[end], return_inverse=True)[1] for end in ("source", "target")
    )
    n = max(u.max(), v.max()) + 1
    half = sp.csr_array((np.ones(len(u)), (u.astype("i4"), v.astype("i4"))), (n, n))
    matrix, x = half + half.T, np.ones(n)
    return min(timeit.repeat(lambda: matrix @ x, number=1, repeat=3))


def versus(job, size, ours, rival, theirs, score):
    print(
        f"| `{ESTIMATORS[job]}` | {size} | {rival} "
        f"| {ours.seconds:.2f} s, {ours.extra / 1e6:,.0f} MB, {score(ours.result):.2f} "
        f"| {theirs.seconds:.2f} s, {theirs.extra / 1e6:,.0f} MB, "
        f"{score(theirs.result):.2f} | {theirs.seconds / ours.seconds:,.1f}× |",
        flush=True,
    )


def against(job, m, rivals):
    """Print a row for each rival, given as a list of variants; the fastest counts."""
    edges, truth = graph_for(job, m)
    ours = measure(f"jobs.{job}", edges)
    for name, variants in rivals.items():
        runs = [measure(f"rivals.{f}", edges, **options) for f, options in variants]
        best = min(runs, key=lambda run: run.seconds)
        versus(job, f"{m:,}", ours, name, best, lambda found: accuracy(found, truth))


def baseline(arguments):
    rivals = {"explicit line graph": [("explicit", {})]}
    if arguments.graspologic:
        route = (
            "todays_route",
            {"python": arguments.graspologic, "imports": ["graspologic"]},
        )
        rivals["networkx and graspologic"] = [route]
    against("line_graph", 200_000, rivals)


def expert(arguments):
    script = "expert's script"
    for m in (3 * 10**6, 10**7):
        against("line_graph", m, {script: [("expert_line_graph", {})]})
        against("projected", m, {script: [("expert_projected", {})]})
        forms = [("expert_deletion", {"matrix_free": free}) for free in (False, True)]
        against("deletion", m, {script: forms})
        whole = {
            script: [("expert_whole_method", {})],
            "the same, mixture on a sample": [
                ("expert_whole_method", {"sample": 10**5})
            ],
        }
        against("block_model", m, whole)


def graph_tool(arguments):
    if not arguments.graph_tool:
        return
    common = {"python": arguments.graph_tool, "imports": ["graph_tool.all"], "seed": 0}
    chain = {"k": 3, "directed": False, "chains": 1, "enough": 0.002, **common}
    edges = graph_for("block_model", 10**6)[0]
    n = edges["target"].max() + 1
    case = Case(edges, pd.Series(np.arange(n) // (n // 3)))
    ours = measure("jobs.vertex_blocks", edges, k=3, directed=False)
    theirs = measure("rivals.graph_tool", edges, **chain)
    versus("block_model", "1,000,000", ours, "graph-tool", theirs, case.ari)
    if arguments.data:
        case = real(arguments.data, "fly_larva_brain")
        options = {"k": case.k, "directed": True}
        ours = measure("jobs.vertex_blocks", case.edges, **options)
        theirs = measure("rivals.graph_tool", case.edges, **options, **common)
        versus("block_model", "fly brain", ours, "graph-tool", theirs, case.ari)


def growth(arguments):
    print(
        "\n| Estimator | 1 million | 10 million | Growth | Products | Bytes an edge |"
    )
    sizes, curves = (10**5, 10**6, 3 * 10**6, 10**7), {}
    for job, name in ESTIMATORS.items():
        runs = {}
        for m in sizes:
            edges = graph_for(job, m)[0]
            runs[m] = measure(f"jobs.{job}", edges)
        small, large = runs[10**6], runs[10**7]
        curves[name] = [run.seconds for run in runs.values()]
        print(
            f"| `{name}` | {small.seconds:.2f} s | {large.seconds:.2f} s "
            f"| {large.seconds / small.seconds / 10:.2f} "
            f"| {large.seconds / product_seconds(edges):.0f} "
            f"| {large.extra / len(edges):.0f} |",
            flush=True,
        )
    auto = measure("jobs.block_model", graph_for("block_model", 10**6)[0], k="auto")
    ratio = auto.seconds / curves["EdgeBlockModel"][1]
    print(f'\nn_blocks="auto" at 1 million: {auto.seconds:.2f} s, {ratio:.1f} times')
    if arguments.plot:
        draw(sizes, curves, arguments.plot)


def draw(sizes, curves, path):
    from matplotlib.figure import Figure

    ax = Figure(figsize=(6.4, 4), layout="constrained").subplots()
    for name, seconds in curves.items():
        ax.loglog(sizes, seconds, "o-", label=name)
    ax.set(xlabel="Edges", ylabel="Seconds, from DataFrame to result")
    ax.grid(alpha=0.3)
    ax.legend(fontsize="small")
    ax.figure.savefig(path, dpi=100)


def huge(arguments):
    print("\n| Estimator | Seconds | Peak, input included | ARI |")
    edges, truth = planted(10**8)
    truth = truth[:200_000].copy()
    for job in ("projected", "block_model"):
        run = measure(f"jobs.{job}", edges)
        print(
            f"| `{ESTIMATORS[job]}` | {run.seconds:.0f} | {run.peak / 1e9:.1f} GB "
            f"| {accuracy(run.result, truth):.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    tables = {
        f.__name__.replace("_", "-"): f
        for f in (baseline, expert, graph_tool, growth, huge)
    }
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", default=list(tables))
    for option in ("--graspologic", "--graph-tool", "--data", "--plot"):
        parser.add_argument(option)
    arguments = parser.parse_args()
    print("| Job | Edges | Rival | skline: time, memory, ARI | Rival's | Speed-up |")
    for table in arguments.tables:
        tables[table](arguments)
