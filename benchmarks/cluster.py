"""Fit EdgeBlockModel to Parquet files on two Dask workers, and in memory.

Usage: python benchmarks/cluster.py
"""

import tempfile
import time

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client
from measure import measure
from sklearn.metrics import adjusted_rand_score
from speed import planted

from skline import EdgeBlockModel

# Edges, their mean degree, and each worker's memory limit in GB.
CASES = [(10**7, 40, 8), (10**7, 200, 1), (4 * 10**7, 800, 1)]


def on_cluster(paths, limit):
    """Return the seconds that the fit takes, followed by the first labels."""
    with Client(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=f"{limit}GB",
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=40,
    ) as client:
        edges = dd.read_parquet(paths["path"].tolist())
        client.run(exec, "import skline._edges.dask")
        start = time.perf_counter()
        model = EdgeBlockModel(3, random_state=0).fit(edges)
        seconds = time.perf_counter() - start
        return np.append(seconds, model.labels_.head(100_000))


def compare(m, degree, limit):
    edges, truth = planted(m, covariates=True, degree=degree)
    local = measure("jobs.block_model", edges, budget=0)
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{i:04}.parquet" for i in range(m // 625_000)]
        for path, rows in zip(
            paths, np.array_split(edges.index, len(paths)), strict=True
        ):
            edges.loc[rows].to_parquet(path, index=False)
        files = pd.DataFrame({"path": paths})
        remote = measure("cluster.on_cluster", files, budget=0, limit=limit)
    seconds, labels = remote.result[0], remote.result[1:]
    print(
        f"| {m:,} | {2 * m // degree:,} | {local.seconds:.1f} s "
        f"| {local.peak / 1e9:.1f} GB | 2 × {limit} GB | {seconds:.1f} s "
        f"| {seconds / local.seconds:.1f} | {remote.peak / 1e9:.2f} GB "
        f"| {adjusted_rand_score(labels, local.result[: len(labels)]):.3f} "
        f"| {adjusted_rand_score(labels, truth[: len(labels)]):.3f} |",
        flush=True,
    )


if __name__ == "__main__":
    print(
        "| Edges | Vertices | In memory | Its peak | Workers' limit | On Dask | Ratio "
        "| Client's peak | ARI between | ARI to truth |"
    )
    for case in CASES:
        compare(*case)
