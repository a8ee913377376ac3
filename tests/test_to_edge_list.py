import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from skline import to_edge_list

SYMMETRIC = np.array([[4, 2, 0], [2, 0, 5], [0, 5, 0]])
ONCE = [(0, 0, 4), (0, 1, 2), (1, 2, 5)]
TWICE = [(0, 0, 4), (0, 1, 2), (1, 0, 2), (1, 2, 5), (2, 1, 5)]


@pytest.fixture
def nx():
    return pytest.importorskip("networkx")


@pytest.fixture
def ig():
    return pytest.importorskip("igraph")


def rows(edges):
    return list(edges.itertuples(index=False, name=None))


@pytest.mark.parametrize("kind", ["Graph", "DiGraph", "MultiGraph", "MultiDiGraph"])
def test_labels_return_to_their_networkx_edges_and_reach_gephi(nx, kind, tmp_path):
    graph = getattr(nx, kind)()
    for i, (u, v) in enumerate(np.random.default_rng(0).integers(6, size=(30, 2))):
        graph.add_edge(f"v{u}", f"v{v}", serial=i)
    edges = to_edge_list(graph)
    assert rows(edges) == list(graph.edges(data="serial"))

    labels = edges["serial"].to_numpy()
    pairs = zip(graph.edges, labels.tolist(), strict=True)
    nx.set_edge_attributes(graph, dict(pairs), "cluster")
    nx.write_gexf(graph, tmp_path / "g.gexf")
    saved = to_edge_list(nx.read_gexf(tmp_path / "g.gexf"))
    assert len(saved) == len(edges)
    assert (saved["cluster"] == saved["serial"]).all()


@pytest.mark.parametrize("ends", [((0, 1), (1, 1)), (2**60 + 1, 0.5), (7, "7")])
def test_vertex_names_are_kept_exactly(nx, ig, ends):
    graph = nx.DiGraph([ends, ends[::-1]])
    assert rows(to_edge_list(graph)) == [ends, ends[::-1]]
    assert rows(to_edge_list(ig.Graph.from_networkx(graph))) == [ends, ends[::-1]]


def test_attributes_may_be_missing_or_named_like_an_end(nx):
    edges = to_edge_list(nx.Graph([(1, 2, {"source": "web"}), (2, 3, {"x": 1.5})]))
    assert list(edges) == ["source", "target", "source.1", "x"]
    assert edges["source"].tolist() == [1, 2]
    assert edges["x"].isna().tolist() == [True, False]


def test_igraph_keeps_order_direction_and_repeats(ig):
    graph = ig.Graph([(2, 0), (0, 1), (2, 0)], directed=True)
    graph.es["x"] = [1, 2, 3]
    assert rows(to_edge_list(graph)) == [(2, 0, 1), (0, 1, 2), (2, 0, 3)]
    graph.vs["name"] = ["a", "b", "c"]
    assert rows(to_edge_list(graph)) == [("c", "a", 1), ("a", "b", 2), ("c", "a", 3)]


@pytest.mark.parametrize("names", [["a", "a"], ["a", None]])
def test_igraph_vertices_are_never_merged_by_name(ig, names):
    with pytest.raises(ValueError, match="name of its own"):
        to_edge_list(ig.Graph([(0, 1)], vertex_attrs={"name": names}))


def test_no_edges_give_an_empty_table(nx, ig):
    for graph in nx.empty_graph(2), ig.Graph(2), np.zeros((2, 2)):
        edges = to_edge_list(graph)
        assert (len(edges), list(edges)[:2]) == (0, ["source", "target"])


@pytest.mark.parametrize(
    "container",
    [
        np.array,
        np.ndarray.tolist,
        np.float16,
        pd.DataFrame,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        sparse.lil_array,
        sparse.dok_array,
    ],
)
def test_a_symmetric_matrix_gives_each_edge_once(container):
    assert rows(to_edge_list(container(SYMMETRIC))) == ONCE
    assert rows(to_edge_list(container(SYMMETRIC), directed=True)) == TWICE


def test_symmetry_allows_for_rounding_and_no_more():
    assert len(to_edge_list([[0, 0.3], [0.1 + 0.2, 0]])) == 1
    assert len(to_edge_list([[0, 1e-20], [1.000001e-20, 0]])) == 2


def test_stored_zeros_and_repeats_leave_the_input_alone():
    data = np.array([100, 100, 0], dtype=np.int8)
    matrix = sparse.csr_array((data, [1, 1, 0], [0, 2, 3]), shape=(2, 2))
    assert rows(to_edge_list(matrix)) == [(0, 1, 200)]
    assert matrix.data.tolist() == [100, 100, 0]


@pytest.mark.parametrize(
    "container", [np.array, lambda stack: [sparse.coo_array(m) for m in stack]]
)
def test_several_matrices_give_a_column_each(container):
    stack = np.random.default_rng(0).integers(-1, 2, size=(3, 8, 8))
    edges = to_edge_list(container(stack))
    assert list(edges)[2:] == ["weight_0", "weight_1", "weight_2"]
    assert rows(edges) == [
        (i, j, *stack[:, i, j]) for i, j in np.ndindex(8, 8) if stack[:, i, j].any()
    ]


def test_one_asymmetric_matrix_keeps_both_directions_of_all():
    edges = to_edge_list({"road": SYMMETRIC, "river": np.triu(SYMMETRIC)})
    assert rows(edges[["source", "target", "road"]]) == TWICE
    assert edges["river"].tolist() == [4, 2, 0, 5, 0]


def test_labelled_matrices_are_aligned_by_label():
    frame = pd.DataFrame(SYMMETRIC, index=[7, 8, 9], columns=["7", "8", "9"])
    edges = to_edge_list([frame.iloc[:, ::-1], frame.iloc[::-1].astype("Int64")])
    assert rows(edges) == [(i + 7, j + 7, w, w) for i, j, w in ONCE]


def test_bipartite_matrices_give_every_entry():
    assert rows(to_edge_list(SYMMETRIC, bipartite=True)) == TWICE
    frame = pd.DataFrame([[0, 3]], index=["ann"], columns=["tea", "jam"])
    assert rows(to_edge_list(frame, bipartite=True)) == [("ann", "jam", 3)]


@pytest.mark.parametrize(
    ("graph", "error", "message"),
    [
        (np.ones((5, 2)), ValueError, "must be square"),
        ([np.eye(2), np.eye(3)], ValueError, "one shape"),
        ([[0, np.nan], [1, 0]], ValueError, "NaN"),
        (pd.DataFrame({"source": [1, 2], "target": [2, 3]}), ValueError, "already"),
        ("edges.csv", TypeError, "read_edges"),
    ],
)
def test_what_is_not_an_adjacency_matrix_is_refused(graph, error, message):
    with pytest.raises(error, match=message):
        to_edge_list(graph)


@pytest.mark.parametrize("sides", [(0, 1), (False, True)])
def test_a_bipartite_graph_keeps_its_sides(nx, ig, sides):
    graph = nx.Graph([("tea", "ann"), ("ann", "jam"), ("bob", "tea"), ("jam", "cy")])
    with pytest.raises(ValueError, match="attribute 'bipartite'"):
        to_edge_list(graph, bipartite=True)
    kinds = {name: sides[name in ("tea", "jam")] for name in graph}
    nx.set_node_attributes(graph, kinds, "bipartite")
    other = ig.Graph.from_networkx(graph)
    other.vs["type"] = other.vs["bipartite"]
    del other.vs["bipartite"]
    for each in (graph, other):
        for bipartite in (False, True):
            edges = to_edge_list(each, bipartite=bipartite)
            assert set(edges["target"]) == {"tea", "jam"}
            assert len(edges) == 4
