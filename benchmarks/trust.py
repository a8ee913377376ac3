"""Print the tables of docs/accuracy.md that say how far a result can be trusted.

Usage: python benchmarks/trust.py [table ...] [--data FOLDER] [--jobs N]

The tables are default, kinds, reliability, shuffled, rows and flows. FOLDER holds the
real graphs, and the tables that need them are skipped without it.
"""

import argparse
import warnings
from importlib.util import find_spec
from itertools import combinations, permutations
from pathlib import Path

import designs
import numpy as np
import pandas as pd
import rivals
from accuracy import FIRST_SEED, show
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_mutual_info_score as ami
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.utils.parallel import Parallel, delayed

from skline import EdgeBlockModel, EdgeCovariateMASE, SklineWarning
from skline.datasets import make_edge_sbm
from skline.metrics import edge_cluster_scorer
from skline.model_selection import EdgeKFold

SEEDS = range(FIRST_SEED, FIRST_SEED + 3)
SURE = 0.9
SCALES = [0.03, 0.1, 0.3, 1, 3, 10, 30]
UNLABELLED = "bitcoin_otc", "umls", "openflights", "iot_flows"  # directed, too


def each(arguments, function, cases):
    return Parallel(arguments.jobs)(delayed(function)(*case) for case in cases)


def matched(labels, others):
    """Flag the rows whose two labels correspond, under the best one-to-one map."""
    rows, columns = linear_sum_assignment(-contingency_matrix(labels, others))
    pairs = zip(np.unique(labels)[rows], np.unique(others)[columns], strict=True)
    return pd.Series(labels).map(dict(pairs)).to_numpy() == others


def confidence(model, edges):
    """Return the probability of each row's label."""
    return model.predict_proba(edges)[np.arange(len(edges)), model.labels_]


def agreements(labels):
    return [adjusted_rand_score(*two) for two in combinations(labels, 2)]


def fit_default(case, seed):
    model = EdgeBlockModel(directed=case.directed, random_state=seed).fit(case.edges)
    sure = confidence(model, case.edges) > SURE
    return model.n_blocks_, case.ari(model.vertex_labels_), model.labels_, sure


def default(arguments):
    show("Graph", "Blocks", "ARI", "Leiden", "Between seeds", "Sure", "Kept")
    table = []
    for name in designs.REAL:
        case = designs.real(arguments.data, name)
        fits = each(arguments, fit_default, [(case, seed) for seed in SEEDS])
        blocks, scores, labels, sure = zip(*fits, strict=True)
        leiden = [
            case.ari(rivals.leiden(case.edges, None, case.directed, seed))
            for seed in (SEEDS if find_spec("leidenalg") else ())
        ]
        kept = [matched(a[2], b[2])[a[3]].mean() for a, b in permutations(fits, 2)]
        columns = scores, leiden, agreements(labels), sure, kept
        table.append([np.mean(column) for column in columns])
        show(f"`{name}`", ", ".join(map(str, blocks)), *table[-1])
    halves = {"odd rows": table[::2], "even rows": table[1::2], "all": table}
    for name, rows in halves.items():
        show(f"mean of {name}", "", *(f"{x:.3f}" for x in np.mean(rows, axis=0)))


def fit_kinds(edges, seed):
    return EdgeBlockModel(n_clusters=5, random_state=seed).fit_predict(edges)


def kinds(arguments):
    edges = designs.real(arguments.data, "workplace_contacts").edges
    cases = [(edges, FIRST_SEED + i) for i in range(8)]
    found = agreements(each(arguments, fit_kinds, cases))
    show("Five kinds, between seeds: mean", "Least", "Most")
    show(np.mean(found), min(found), max(found))


def judge(seed, noise):
    """Return each row's confidence and whether it is right, with k given.

    The design is the standard one at some noise, or else a random one.
    """
    rng, design = np.random.default_rng(seed), {"centers": 3, "noise": noise}
    sizes = [50] * 3
    if noise is None:
        sizes = rng.integers(30, 120, rng.integers(2, 6)).tolist()
        across = rng.uniform(8, 30) / sum(sizes)
        design = {
            "probabilities": (across * rng.uniform(1, 3), across),
            "centers": rng.normal(size=(len(sizes) * (len(sizes) + 1) // 2, 2)),
            "noise": rng.uniform(1.5, 5),
        }
    edges, truth, _ = make_edge_sbm(sizes, **design, random_state=rng)
    model = EdgeBlockModel(len(sizes), random_state=seed).fit(edges)
    return np.column_stack([confidence(model, edges), matched(model.labels_, truth)])


def reliability(arguments):
    show("σ", "Confidence", "Accuracy")
    for noise in (1, 3, 4, 6):
        cases = [(FIRST_SEED + i, noise) for i in range(20)]
        show(str(noise), *np.vstack(each(arguments, judge, cases)).mean(axis=0))
    print()
    cases = [(FIRST_SEED + i, None) for i in range(60)]
    rows = pd.DataFrame(np.vstack(each(arguments, judge, cases)))
    bins = pd.cut(rows[0], [0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.99, 1], include_lowest=True)
    show("Probability up to", "Share of the edges", "Confidence", "Accuracy")
    for interval, group in rows.groupby(bins, observed=True):
        show(str(interval.right), len(group) / len(rows), *group.mean())


def read(folder, name):
    return pd.read_csv(Path(folder, name, "edges.csv.gz"))


def fit_shuffled(edges, seed):
    rng = np.random.default_rng(seed)
    edges = edges.apply(lambda column: rng.permutation(column.to_numpy()))
    options = {"directed": True, "random_state": seed}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SklineWarning)
        rows = EdgeCovariateMASE(3, **options).fit_transform(edges)
    labels = GaussianMixture(6, random_state=seed).fit_predict(rows)
    return (
        EdgeBlockModel(**options).fit(edges).n_blocks_ == 1,
        any("no block structure" in str(warning.message) for warning in caught),
        silhouette_score(rows, labels, sample_size=3000, random_state=seed),
    )


def shuffled(arguments):
    show("Table", "One block", "Warns", "Largest silhouette")
    tables = {
        name: designs.real(arguments.data, name).edges
        for name, (directed, _) in designs.REAL.items()
        if directed
    }
    tables |= {n: read(arguments.data, n).drop(columns="label") for n in UNLABELLED}
    for name, edges in tables.items():
        found = np.array(each(arguments, fit_shuffled, [(edges, s) for s in SEEDS]))
        counts = (f"{count:.0f}/{len(SEEDS)}" for count in found[:, :2].sum(axis=0))
        show(f"`{name}`", *counts, found[:, 2].max())


def mixture_ami(rows, truth):
    mixtures = (GaussianMixture(len(set(truth)), random_state=s) for s in SEEDS)
    return np.mean([ami(truth, mixture.fit_predict(rows)) for mixture in mixtures])


def fit_rows(columns, probabilities, seed):
    """Draw two to five kinds of row that have nothing to do with the graph."""
    rng = np.random.default_rng(seed)
    ends = make_edge_sbm([50] * 3, probabilities, random_state=rng)[0]
    m, count = len(ends), rng.integers(2, 6)
    kind = rng.integers(count, size=m)

    def column(name):
        if name == "number":
            return rng.normal(rng.normal(0, 2.5, count)[kind])
        if name == "count":
            return rng.poisson(rng.permutation([1, 5, 14, 30, 60])[kind])
        if name == "amount":
            paid = rng.random(m) > rng.choice([0.05, 0.5, 0.9], count)[kind]
            return paid * rng.lognormal(rng.normal(0, 2, count)[kind], 0.5)
        said = np.where(rng.random(m) < 0.9, kind, rng.integers(count, size=m))
        return rng.permutation(list("abcde"))[said]

    x = pd.DataFrame({f"{name}{i}": column(name) for i, name in enumerate(columns)})
    rows = EdgeCovariateMASE(random_state=seed).fit_transform(ends.join(x))
    alone = pd.get_dummies(x.assign(**np.log1p(x.filter(regex="count|amount"))))
    return mixture_ami(scale(np.array(alone, float)), kind), mixture_ami(rows, kind)


def rows(arguments):
    show("Columns", "No blocks: covariates", "MASE", "Blocks: covariates", "MASE")
    for columns in (
        "number number number",
        "number number text",
        "amount count text",
        "count text",
        "text text",
        "amount text",
        "text",
    ):
        means = []
        for graph in ((0.2, 0.2), (0.4, 0.1)):
            cases = [(columns.split(), graph, FIRST_SEED + i) for i in range(10)]
            means += list(np.mean(each(arguments, fit_rows, cases), axis=0))
        show(", ".join(columns.split()), *means)


def flows(arguments):
    edges = read(arguments.data, "iot_flows")
    truth = edges.pop("label")
    show("Covariates alone", mixture_ami(scale(np.log1p(edges.iloc[:, 2:])), truth))
    embedding = EdgeCovariateMASE(directed=True, random_state=FIRST_SEED)
    pipeline = make_pipeline(embedding, GaussianMixture(5, random_state=FIRST_SEED))
    show("Scale", "One start", "Mean of three")
    for value in SCALES:
        found = embedding.set_params(scale=value).fit_transform(edges)
        first = ami(truth, pipeline[1].fit_predict(found))
        show(str(value), first, mixture_ami(found, truth))
    for seed in SEEDS:
        search = GridSearchCV(
            pipeline,
            {"edgecovariatemase__scale": SCALES},
            scoring=edge_cluster_scorer,
            cv=EdgeKFold(random_state=seed),
            n_jobs=arguments.jobs,
        ).fit(edges)
        show("Chosen", str(*search.best_params_.values()))


if __name__ == "__main__":
    on_real = [default, kinds, shuffled, flows]
    tables = {table.__name__: table for table in [reliability, rows, *on_real]}
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", default=list(tables))
    parser.add_argument("--data")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.tables:
        if arguments.data or tables[name] not in on_real:
            tables[name](arguments)
            print()
