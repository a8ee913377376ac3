"""Measure `EdgeEncoder` and `LinkPredictor` beside their rivals.

Usage: python benchmarks/prediction.py FOLDER [labels] [leak] [links] [speed]

FOLDER has a folder for each data set, with its edges in `edges.csv.gz`.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from measure import measure
from sklearn.base import clone
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.metrics import accuracy_score, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold, train_test_split
from sklearn.preprocessing import TargetEncoder

from skline import EdgeBlockModel, EdgeEncoder, LinkPredictor

BOOSTING = HistGradientBoostingClassifier(random_state=0)
FOREST = RandomForestClassifier(40, min_samples_leaf=5, random_state=0)
LABELLED = {
    "bitcoin_otc": ({"directed": True}, BOOSTING, roc_auc_score),
    "filmtrust": (
        {"bipartite": True},
        HistGradientBoostingRegressor(random_state=0),
        root_mean_squared_error,
    ),
    "umls": ({"directed": True}, FOREST, accuracy_score),
    "openflights": ({"directed": True}, FOREST, accuracy_score),
}
GRAPHS = [
    "polblogs",
    "cora",
    "yeast_function",
    "us_airports",
    "celegans_synapses",
    "fly_larva_brain",
]
SUGGESTED, QUERIES = 10, 200


def load(folder, name):
    return pd.read_csv(Path(folder, name, "edges.csv.gz"))


def rival_features(train, test, y):
    """TargetEncoder on the ids, each end's degrees, and the covariates."""
    ends = ["source", "target"]
    kind = "continuous" if y.dtype.kind == "f" else "auto"
    encoder = TargetEncoder(target_type=kind, cv=KFold(5, shuffle=True, random_state=0))
    encoded = encoder.fit_transform(train[ends], y), encoder.transform(test[ends])
    counts = [train[end].value_counts() for end in ends]
    for X, columns in zip((train, test), encoded, strict=True):
        degrees = [X[end].map(count).fillna(0) for end in ends for count in counts]
        yield np.column_stack([columns, *degrees, X.drop(columns=ends)])


def judge(learner, metric, train, test, y, truth):
    learner = clone(learner).fit(train, y)
    if metric is roc_auc_score:
        return metric(truth, learner.predict_proba(test)[:, 1])
    return metric(truth, learner.predict(test))


def labels(folder, seeds):
    print("| Data | Told | EdgeEncoder | Told nothing | TargetEncoder and degrees |")
    for name, (told, learner, metric) in LABELLED.items():
        X, found = load(folder, name), []
        y = X.pop("label")
        for seed in seeds[: 1 if name == "openflights" else None]:
            train, test, *ys = train_test_split(X, y, test_size=0.2, random_state=seed)
            encoders = [EdgeEncoder(random_state=seed, **each) for each in (told, {})]
            features = [
                (e.fit_transform(train, ys[0]), e.transform(test)) for e in encoders
            ]
            features.append(rival_features(train, test, ys[0]))
            found.append([judge(learner, metric, *each, *ys) for each in features])
        figures = " | ".join(f"{x:.3f}" for x in np.mean(found, axis=0))
        print(f"| {name} | {told} | {figures} |", flush=True)


def leak(folder, seeds):
    print("| Data | AUC on shuffled labels |")
    for name, (told, _, _) in LABELLED.items():
        X, found = load(folder, name).drop(columns="label"), []
        for seed in seeds:
            y = np.random.default_rng(seed).random(len(X)) < 0.5
            features = EdgeEncoder(random_state=seed, **told).fit_transform(X, y)
            halves = train_test_split(features, y, test_size=0.5, random_state=seed)
            found.append(judge(BOOSTING, roc_auc_score, *halves))
        print(f"| {name} | {min(found):.3f} to {max(found):.3f} |", flush=True)


def heuristics(A):
    """Resource allocation, paths of length three, personalised PageRank, degrees."""
    d = A.sum(axis=1)
    safe = d.clip(1)
    rank = np.linalg.inv(np.eye(len(A), dtype="f") - 0.85 * A / safe[:, None])
    half = A / np.sqrt(safe)
    return (A / safe) @ A, half @ A @ half.T, rank + rank.T, np.outer(d, d)


def hidden_edges(edges, seed):
    """Return the AUCs, those with unseen ends, and the precisions; skline's first."""
    rng = np.random.default_rng(seed)
    codes, ids = pd.factorize(pd.concat([edges["source"], edges["target"]]))
    pairs = np.unique(np.sort(codes.reshape(2, -1).T), axis=0)
    pairs = rng.permutation(pairs[pairs[:, 0] != pairs[:, 1]])
    hidden, train = np.split(pairs, [len(pairs) // 10])
    A, H = np.zeros((2, len(ids), len(ids)), "f")
    for matrix, (u, v) in ((A, train.T), (H, hidden.T)):
        matrix[u, v] = matrix[v, u] = 1
    drawn = rng.integers(len(ids), size=(5 * len(hidden), 2))
    drawn = drawn[(A + H + np.eye(len(ids), dtype="f"))[*drawn.T] == 0]
    test = np.vstack([hidden, drawn])
    y, seen = H[*test.T], A.any(axis=1)[test].all(axis=1)
    model, rivals = LinkPredictor(random_state=seed).fit(train), heuristics(A)
    scores = [model.score_samples(test), *(rival[*test.T] for rival in rivals)]
    asked = rng.permutation(np.flatnonzero(H.any(axis=1) & A.any(axis=1)))[:QUERIES]
    found = model.suggest(asked, SUGGESTED)
    hits = [H[found["source"], found["target"]].sum()]
    for rival in rivals:
        open_ = np.where((A + np.eye(len(ids), dtype="f"))[asked] > 0, -1, rival[asked])
        hits.append(H[asked[:, None], np.argsort(-open_)[:, :SUGGESTED]].sum())
    return (
        [roc_auc_score(y[seen], each[seen]) for each in scores],
        [roc_auc_score(y, each) for each in scores],
        np.array(hits) / (SUGGESTED * len(asked)),
    )


def links(folder, seeds):
    print("| Graph | AUC, and the best rival's | With unseen ends | Precision at 10 |")
    table = []
    for name in GRAPHS:
        found = np.mean([hidden_edges(load(folder, name), s) for s in seeds], axis=0)
        table.append([(row[0], row[1:].max()) for row in found])
        print(
            f"| {name} |", *(f"{a:.3f} | {b:.3f} |" for a, b in table[-1]), flush=True
        )
    print("| Mean |", *(f"{a:.3f} | {b:.3f} |" for a, b in np.mean(table, axis=0)))


def encode(edges):
    y = edges["source"].to_numpy() % 3 == edges["target"].to_numpy() % 2
    return EdgeEncoder(random_state=0).fit_transform(edges, y)[:1]


def blocks(edges):
    return EdgeBlockModel(3, random_state=0).fit(edges).labels_


def speed(folder, seeds):
    print("| Degrees | Edges | EdgeEncoder | Bytes an edge | EdgeBlockModel(3) |")
    for law, size in (
        (law, size) for law in ("even", "power law") for size in (10**6, 10**7)
    ):
        rng, n = np.random.default_rng(seeds[0]), size // 20
        shares = np.arange(1, n // 3 + 1) ** (-0.67 * (law != "even"))
        block = rng.integers(3, size=size)
        other = np.where(rng.random(size) < 0.4, block, rng.integers(3, size=size))
        u, v = (
            3 * rng.choice(n // 3, size, p=shares / shares.sum()) + b
            for b in (block, other)
        )
        edges = pd.DataFrame({"source": u, "target": v})
        ours = measure("prediction.encode", edges)
        theirs = (
            f"{measure('prediction.blocks', edges).seconds:.2f} s"
            if size == 10**6
            else ""
        )
        figures = f"{ours.seconds:.1f} s | {ours.extra / size:.0f} | {theirs}"
        print(f"| {law} | {size:,} | {figures} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument(
        "parts", nargs="*", default=["labels", "leak", "links", "speed"]
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[10, 11, 12])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in arguments.parts:
        globals()[part](arguments.folder, arguments.seeds)
