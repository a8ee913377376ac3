"""Print the tables of docs/accuracy.md: skline beside its peers.

Usage: python benchmarks/accuracy.py [table ...] [--data FOLDER] [--graph-tool PYTHON]

The tables are standard, designs, untidy, paper and real. A peer appears if it can be
imported, and graph-tool runs under the given interpreter. FOLDER holds the real graphs.
trust.py prints the page's other tables.
"""

import argparse
import warnings
from functools import partial
from importlib.util import find_spec

import designs
import jobs
import numpy as np
import pandas as pd
import rivals
import untidy
from measure import measure
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import skline

FIRST_SEED = 5000
GOOD = 0.85  # the vertex ARI from which an untidy table's blocks count as found
PEERS = {
    "graspologic ASE": ("graspologic", rivals.graspologic_ase),
    "ASE, unit rows": ("graspologic", partial(rivals.graspologic_ase, unit=True)),
    "graspologic LSE": ("graspologic", rivals.graspologic_lse),
    "scikit-network": ("sknetwork", rivals.scikit_network),
    "Leiden": ("leidenalg", rivals.leiden),
}


def show(*cells):
    texts = [cell if isinstance(cell, str) else f"{cell:.2f}" for cell in cells]
    print("|", " | ".join(texts), "|", flush=True)


def peers(arguments, **search):
    """Map each peer's name to a function like `jobs.vertex_blocks`."""
    found = {name: run for name, (module, run) in PEERS.items() if find_spec(module)}

    def graph_tool(edges, k, directed, seed):
        x = edges.iloc[:, 2:]
        x = pd.get_dummies(x, dtype=float) if x.size else x
        numbers = edges.iloc[:, :2].join(x.fillna(x.mean()))
        options = {"k": int(k), "directed": directed, "seed": seed, **search}
        python = arguments.graph_tool
        return measure(
            "rivals.graph_tool", numbers, python=python, budget=0, **options
        ).result

    return found | ({"graph-tool": graph_tool} if arguments.graph_tool else {})


def mean_ari(method, cases):
    return np.mean(
        [c.ari(method(c.edges, c.k, c.directed, seed)) for seed, c in enumerate(cases)]
    )


def draw(design, count):
    return [design(FIRST_SEED + i) for i in range(count)]


def right_k(cases):
    """Count the samples on which "auto" finds the true number of blocks."""
    found = [
        jobs.vertex_blocks(c.edges, "auto", c.directed, i).max() + 1 == c.k
        for i, c in enumerate(cases)
    ]
    return f"{sum(found)}/{len(cases)}"


def mixture_ari(embed, cases):
    """Return the mean ARI of a mixture with one default start on an embedding."""
    scores = []
    for seed, case in enumerate(cases):
        labels = GaussianMixture(6, random_state=seed).fit_predict(embed(case.edges))
        scores.append(
            adjusted_rand_score(
                skline.induced_edge_labels(case.edges, case.blocks), labels
            )
        )
    return np.mean(scores)


def standard(arguments):
    others = peers(arguments, chains=10)
    show(
        "σ", "`EdgeBlockModel`", "Right k", "MASE", "MASE, two useless columns", *others
    )
    mase = skline.EdgeCovariateMASE(3, random_state=0).fit_transform
    for noise in (0.5, 1, 2, 3):
        cases = draw(designs.standard(noise), arguments.samples)
        padded = draw(
            designs.standard(noise, change=designs.useless_discrete), arguments.samples
        )
        show(
            str(noise),
            mean_ari(jobs.vertex_blocks, cases),
            right_k(cases),
            mixture_ari(mase, cases),
            mixture_ari(mase, padded),
            *(
                mean_ari(peer, cases[: arguments.peer_samples])
                for peer in others.values()
            ),
        )


def planted(arguments):
    others = peers(arguments, chains=3)
    show("Design", "`EdgeBlockModel`", "Right k", *others)
    for name, design in designs.DESIGNS.items():
        cases = draw(design, arguments.samples)
        show(
            name,
            mean_ari(jobs.vertex_blocks, cases),
            "" if name.startswith("beside") else right_k(cases),
            *(
                mean_ari(peer, cases[: arguments.peer_samples])
                for peer in others.values()
            ),
        )
    show("no structure", "", right_k(draw(designs.NO_STRUCTURE, arguments.samples)))


def spoilt(arguments):
    """Count the random tables that the default gets right, by what spoils them."""
    rows = []
    for seed in range(FIRST_SEED, FIRST_SEED + arguments.draws):
        case = untidy.draw(seed)
        model = skline.EdgeBlockModel(random_state=seed, **case.options)
        if case.ari(model.fit(case.twin).vertex_labels_) >= GOOD:
            good = case.ari(model.fit(case.edges).vertex_labels_) >= GOOD
            rows += [(name, good) for name in ("all", case.form, *case.nuisances)]
    show("Tables", "Found")
    for name, found in pd.DataFrame(rows).groupby(0)[1]:
        show(name, f"{found.sum()}/{len(found)}")


def paper(arguments):
    show("σ", "Graph alone", "Covariates alone", "The paper's method")
    options = {"partition": "ase", "normalize": False, "random_state": 0}
    embeddings = (
        skline.ProjectedLineGraphEmbedding(3, **options).fit_transform,
        lambda edges: edges.filter(like="x"),
        skline.EdgeCovariateMASE(3, n_components=3, **options).fit_transform,
    )
    for noise in (0.25, 0.5, 0.75, 1, 2):
        design = designs.standard(noise, probabilities=(0.36, 0.2))
        cases = draw(design, arguments.samples)
        show(str(noise), *(mixture_ari(embed, cases) for embed in embeddings))


def real(arguments):
    if not arguments.data:
        return
    methods = {"`EdgeBlockModel`": jobs.vertex_blocks, **peers(arguments)}
    show("Graph", *methods)
    rows = []
    for name in designs.REAL:
        case = designs.real(arguments.data, name)
        slow = len(case.edges) > 20_000
        rows.append(
            [
                mean_ari(method, [case] * (1 if slow and label == "graph-tool" else 3))
                for label, method in methods.items()
            ]
        )
        show(name, *rows[-1])
    show("mean", *(f"{mean:.3f}" for mean in np.mean(rows, axis=0)))


if __name__ == "__main__":
    tables = {
        "standard": standard,
        "designs": planted,
        "untidy": spoilt,
        "paper": paper,
        "real": real,
    }
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", default=list(tables))
    parser.add_argument("--data")
    parser.add_argument("--graph-tool")
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--peer-samples", type=int, default=3)
    parser.add_argument("--draws", type=int, default=220)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # the peers warn of disconnected graphs
    for table in arguments.tables:
        tables[table](arguments)
        print()
