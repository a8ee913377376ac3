"""Other ways to do skline's jobs. Each is a function of an edge list.

Functions that find vertex blocks return them in the sorted order of the ids.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import normalize


def _ends(edges):
    both = np.concatenate([edges["source"], edges["target"]])
    ids, codes = np.unique(both, return_inverse=True)
    u, v = codes.astype(np.int32).reshape(2, -1)
    return u, v, len(ids)


def _adjacency(u, v, n, directed=False):
    matrix = sp.csr_array((np.ones(len(u)), (u, v)), (n, n))
    return matrix if directed else matrix + matrix.T


def _incidence(u, v, n):
    pointers = np.arange(0, 2 * len(u) + 1, 2, dtype=np.int32)
    ends = np.column_stack([u, v]).ravel()
    return sp.csc_array((np.ones(len(ends)), ends, pointers), (n, len(u)))


def todays_route(edges, d=2):
    import networkx as nx
    from graspologic.embed import AdjacencySpectralEmbed

    line = nx.line_graph(nx.from_pandas_edgelist(edges))
    matrix = nx.to_scipy_sparse_array(line, dtype=float)
    return AdjacencySpectralEmbed(d, diag_aug=False, check_lcc=False).fit_transform(
        matrix
    )


def explicit(edges, d=2):
    b = _incidence(*_ends(edges))
    line = (b.T @ b).tocsr() - 2 * sp.eye_array(len(edges))
    return eigsh(line, d, which="LA", tol=1e-8)[1]


def expert_line_graph(edges, d=2):
    u, v, n = _ends(edges)
    a = _adjacency(u, v, n)
    values, vectors = eigsh(a + sp.diags_array(a.sum(axis=1)), d, which="LA", tol=1e-8)
    vectors /= np.sqrt(values)
    return vectors[u] + vectors[v]


def expert_projected(edges, k=3, scaled=False):
    u, v, n = _ends(edges)
    values, vectors = eigsh(_adjacency(u, v, n), k, which="LA", tol=1e-3)
    blocks = GaussianMixture(k, random_state=0).fit_predict(
        vectors * np.sqrt(n * values)
    )
    table = np.zeros((k, k), np.int32)
    table[np.triu_indices(k)] = np.arange(k * (k + 1) // 2)
    pairs = np.maximum(table, table.T)[blocks[u], blocks[v]]
    entries = np.bincount(pairs)[pairs] ** -0.5
    q = sp.csr_array((entries, pairs, np.arange(len(u) + 1, dtype=np.int32)))
    b = _incidence(u, v, n)
    q = q.toarray()
    left, values, _ = np.linalg.svd(b.T @ (b @ q) - 2 * q, full_matrices=False)
    return left[:, :k] * (values[:k] if scaled else np.sqrt(len(u)))


def expert_whole_method(edges, k=3, sample=None):
    graph = expert_projected(edges, k, scaled=True)
    views = [graph, edges.drop(columns=["source", "target"]).to_numpy()]
    views = [view - view.mean(axis=0) for view in views]
    joined = np.hstack([view / view.std() for view in views])
    left, values, _ = np.linalg.svd(joined, full_matrices=False)
    mixture = GaussianMixture(k * (k + 1) // 2, random_state=0)
    rows = left[:, :k] * values[:k]
    return (
        mixture.fit(rows[:sample]).predict(rows)
        if sample
        else mixture.fit_predict(rows)
    )


def expert_deletion(edges, matrix_free):
    u, v = (np.unique(edges[end], return_inverse=True)[1] for end in edges)
    m = sp.csr_array((np.ones(len(u)), (u.astype(np.int32), v.astype(np.int32))))
    diagonal = m.power(2).sum(axis=1)
    if matrix_free:
        shape = len(diagonal), len(diagonal)
        gram = LinearOperator(
            shape, lambda x: m @ (m.T @ x) - diagonal * x, dtype=float
        )
    else:
        gram = m @ m.T - sp.diags_array(diagonal)
    return eigsh(gram, 2, which="LA", tol=1e-8)[1][u]


def _graspologic(embedding, edges, k, directed, seed, unit=False):
    from graspologic.cluster import GaussianCluster

    rows = embedding.fit_transform(_adjacency(*_ends(edges), directed).toarray())
    mixture = GaussianCluster(k, k, n_init=5, random_state=seed)
    rows = np.hstack(rows) if isinstance(rows, tuple) else rows
    return mixture.fit_predict(normalize(rows) if unit else rows)


def graspologic_ase(edges, k, directed, seed, unit=False):
    from graspologic.embed import AdjacencySpectralEmbed

    embedding = AdjacencySpectralEmbed(k, check_lcc=False, svd_seed=seed)
    return _graspologic(embedding, edges, k, directed, seed, unit)


def graspologic_lse(edges, k, directed, seed):
    from graspologic.embed import LaplacianSpectralEmbed

    embedding = LaplacianSpectralEmbed("R-DAD", k, check_lcc=False, svd_seed=seed)
    return _graspologic(embedding, edges, k, directed, seed)


def scikit_network(edges, k, directed, seed):
    from sknetwork.embedding import Spectral

    rows = Spectral(k).fit_transform(sp.csr_matrix(_adjacency(*_ends(edges))))
    return KMeans(k, n_init=10, random_state=seed).fit_predict(rows)


def leiden(edges, k, directed, seed):
    import igraph
    import leidenalg

    u, v, n = _ends(edges)
    graph = igraph.Graph(n, np.column_stack([u, v]), directed=directed)
    found = leidenalg.find_partition(
        graph, leidenalg.ModularityVertexPartition, n_iterations=-1, seed=seed
    )
    return np.array(found.membership)


def graph_tool(edges, k, directed, seed, chains=0, sweeps=200, enough=0.0):
    """Run the multilevel search or, as is better on planted graphs, some chains."""
    import graph_tool.all as gt

    gt.seed_rng(seed)
    rng = np.random.default_rng(seed)
    u, v, n = _ends(edges)
    graph = gt.Graph(directed=directed)
    graph.add_edge_list(np.column_stack([u, v]))
    model = {"deg_corr": True, "recs": [], "rec_types": []}
    for name in edges.columns[2:]:
        x = edges[name].to_numpy(float)
        # A normal model locks on to the ties among small counts.
        counts = x.min() >= 0 and (x == x.round()).all() and np.median(x) < 5
        values = x if counts or x.min() < 0 else np.log1p(x)
        model["recs"].append(graph.new_ep("double", vals=values))
        model["rec_types"].append("discrete-geometric" if counts else "real-normal")
    if not chains:
        state = gt.minimize_blockmodel_dl(
            graph, state_args=model, multilevel_mcmc_args={"B_min": k, "B_max": k}
        )
        return state.b.a.copy()
    states = []
    for _ in range(chains):
        start = graph.new_vp("int", vals=rng.integers(k, size=n))
        states.append(gt.BlockState(graph, b=start, **model))
        for _ in range(sweeps):
            if states[-1].mcmc_sweep(beta=1, d=0)[2] < enough * n:
                break
    return min(states, key=lambda state: state.entropy()).b.a.copy()
