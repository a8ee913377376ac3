"""Graph objects and adjacency matrices, turned into edge lists."""

import sys
from collections.abc import Container, Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from skline._checks import check_option


def free_name(name: Any, taken: Container) -> Any:
    """Return a name for a column, with ``.1`` after it if it is taken, as in pandas."""
    free, copies = name, 0
    while free in taken:
        copies += 1
        free = f"{name}.{copies}"
    return free


def edge_table(source: Any, target: Any, columns: Iterable[tuple]) -> pd.DataFrame:
    """Put the ends first, and the other columns after them."""
    table = {"source": source, "target": target}
    for name, values in columns:
        table[free_name(name, table)] = values
    return pd.DataFrame(table, copy=False)


def _is_graph(graph: Any, library: str) -> bool:
    # Whoever holds such a graph has imported its library, so we never need to.
    return isinstance(graph, getattr(sys.modules.get(library), "Graph", ()))


def _ids(ids: list) -> pd.Series:
    """Hold ids in a column, without letting one float turn integers into floats."""
    mixed = pd.api.types.infer_dtype(ids).startswith("mixed")
    return pd.Series(ids, dtype=object if mixed else None)


def _check_names(names: pd.Index, remedy: str) -> None:
    bad = names[names.duplicated() | names.to_flat_index().isna()]
    if len(bad):
        raise ValueError(
            f"Each vertex needs a name of its own, but {bad[0]!r} is repeated or "
            f"missing. Rename the vertices, or {remedy} to number them."
        )


def _orient(
    ends: np.ndarray, sides: list, bipartite: bool, directed: bool
) -> np.ndarray:
    """Put each edge's end on the first side first, given each vertex's side."""
    side, names = pd.factorize(pd.Series([s and repr(s) for s in sides], dtype=object))
    side = side if len(names) != 2 or names[1] else 1 - side
    marked = len(names) == 2 and (np.sort(side[ends], axis=1) == (0, 1)).all()
    if marked and (bipartite or not directed):
        return np.where(side[ends[:, :1]] == 1, ends[:, ::-1], ends)
    if bipartite and np.isin(ends[:, 0], ends[:, 1]).any():
        raise ValueError(
            "bipartite=True needs each edge to join the two sides that the vertices' "
            "attribute 'bipartite' gives, or 'type' in igraph. Set it to 0 or 1."
        )
    return ends


def _from_networkx(graph: Any, bipartite: bool) -> pd.DataFrame:
    # One flat list: a million live tuples would keep the garbage collector busy.
    flat = list(chain.from_iterable(graph.edges(data=True)))
    sources, targets, data = flat[0::3], flat[1::3], flat[2::3]
    sides = [side for _, side in graph.nodes(data="bipartite")]
    if bipartite or any(side is not None for side in sides):
        ids = pd.Index(list(graph), dtype=object, tupleize_cols=False)
        ends = np.column_stack([ids.get_indexer(_ids(e)) for e in (sources, targets)])
        ends = _orient(ends, sides, bipartite, graph.is_directed())
        sources, targets = (ids[end].tolist() for end in ends.T)
    names = dict.fromkeys(chain.from_iterable(data))
    columns = ((name, [edge.get(name) for edge in data]) for name in names)
    return edge_table(_ids(sources), _ids(targets), columns)


def _from_igraph(graph: Any, bipartite: bool) -> pd.DataFrame:
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int64)
    ids, known = (
        pd.Index(np.arange(graph.vcount(), dtype=np.int64)),
        graph.vs.attributes(),
    )
    # igraph.Graph.from_networkx keeps the names under "_nx_name".
    for key in [key for key in ("name", "_nx_name") if key in known][:1]:
        ids = pd.Index(_ids(graph.vs[key]))
        _check_names(ids, f"`del graph.vs[{key!r}]`")
    sides: list = next(
        (graph.vs[key] for key in ("bipartite", "type") if key in known), []
    )
    ends = _orient(ends.reshape(-1, 2), sides, bipartite, graph.is_directed())
    columns = ((name, graph.es[name]) for name in graph.es.attributes())
    return edge_table(ids[ends[:, 0]], ids[ends[:, 1]], columns)


def _name_layers(graph: Any) -> dict:
    """Name the column of each matrix."""
    if isinstance(graph, Mapping) and not sparse.issparse(graph):  # DOK is a dict.
        return dict(graph)
    if isinstance(graph, list | tuple):
        several = len(graph) > 0 and np.ndim(graph[0]) == 2
    else:
        several = isinstance(graph, np.ndarray) and graph.ndim == 3
    if several:
        return {f"weight_{i}": matrix for i, matrix in enumerate(graph)}
    return {"weight": graph}


def _align(frame: pd.DataFrame, rows: pd.Index, columns: pd.Index) -> np.ndarray:
    """Put a labelled matrix in the order of `rows` and `columns`."""
    order = []
    for have, want in ((frame.index, rows), (frame.columns, columns)):
        _check_names(have, "pass `.to_numpy()`")
        # Read from a file, the same labels are numbers down and text across.
        order.append(have.map(str).get_indexer(want.map(str)))
        if len(have) != len(want) or (order[-1] < 0).any():
            raise ValueError(
                "A DataFrame must have the same vertices as its index and as its "
                f"columns, in every matrix; got {list(have[:3])}... against "
                f"{list(want[:3])}... Read a matrix with index_col=0, or pass "
                "bipartite=True if its rows and columns are different things. A table "
                "with a row for each edge is an edge list already."
            )
    values = frame.to_numpy()
    if values.dtype == object:
        values = frame.to_numpy(dtype=float, na_value=np.nan)
    return values[np.ix_(*order)]


def _as_csr(matrix: Any) -> sparse.csr_array:
    """Copy a matrix, with sorted entries, repeats summed and zeros dropped."""
    values = matrix if sparse.issparse(matrix) else np.ma.filled(matrix, 0)
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise TypeError(
            "graph must be a networkx or igraph graph, a matrix of numbers, or a list "
            f"or dict of such matrices; got {type(matrix).__name__} with shape "
            f"{values.shape} and type {values.dtype}. For a file, use read_edges."
        )
    # Repeated entries are summed in the data's own type, where they could overflow.
    least = np.float32 if values.dtype.kind == "f" else np.int64
    values = values.astype(np.promote_types(values.dtype, least), copy=False)
    result = sparse.csr_array(values, copy=True)
    result.sum_duplicates()
    result.eliminate_zeros()
    if np.isnan(result.data).any():
        raise ValueError(
            "The matrix holds NaN, which could mean no edge or an unknown weight. "
            "For no edge, replace it by 0, as `numpy.nan_to_num` does."
        )
    return result


def _is_symmetric(matrix: sparse.csr_array) -> bool:
    """Allow for rounding, which leaves even `numpy.corrcoef` slightly asymmetric."""
    mirror = matrix.T.tocsr()
    if not np.array_equal(matrix.indptr, mirror.indptr):
        return False
    if not np.array_equal(matrix.indices, mirror.indices):
        return False
    if matrix.dtype.kind != "f":
        return np.array_equal(matrix.data, mirror.data)
    rounding = float(np.finfo(matrix.dtype).eps) ** 0.75
    return np.allclose(matrix.data, mirror.data, rtol=rounding, atol=0)


def _from_matrices(layers: dict, directed: bool, bipartite: bool) -> pd.DataFrame:
    labels = None
    for name, layer in layers.items():
        if isinstance(layer, pd.DataFrame):
            labels = labels or (
                layer.index,
                layer.columns if bipartite else layer.index,
            )
            layers[name] = _align(layer, *labels)
    matrices = [_as_csr(layer) for layer in layers.values()]
    shapes = sorted({matrix.shape for matrix in matrices})
    if len(shapes) != 1:
        raise ValueError(f"The matrices must all have one shape; got {shapes}.")
    if shapes[0][0] != shapes[0][1] and not bipartite:
        raise ValueError(
            f"An adjacency matrix must be square; got shape {shapes[0]}. Pass "
            "bipartite=True if its rows and columns are different things. An array "
            "with a row for each edge is an edge list already."
        )
    if not (directed or bipartite) and all(map(_is_symmetric, matrices)):
        matrices = [sparse.triu(matrix, format="csr") for matrix in matrices]

    union = sum((matrix != 0 for matrix in matrices[1:]), start=matrices[0] != 0)
    rows, columns = (ends.astype(np.int64) for ends in union.nonzero())
    weights = [
        matrix.data if matrix.nnz == len(rows) else matrix[rows, columns]
        for matrix in matrices
    ]
    if labels:
        rows = labels[0].to_flat_index()[rows]
        columns = labels[1].to_flat_index()[columns]
    return edge_table(rows, columns, zip(layers, weights, strict=True))


def to_edge_list(
    graph: Any, *, directed: bool = False, bipartite: bool = False
) -> pd.DataFrame:
    """Turn a graph object or an adjacency matrix into a table of edges.

    Parameters
    ----------
    graph : graph, matrix of shape (n_vertices, n_vertices), or list or dict of matrices
        A networkx or igraph graph gives a row for each edge, in the graph's own
        order and direction, with its vertex names and edge attributes.

        A dense or sparse matrix gives a row for each non-zero entry, row by row,
        with the entry as ``weight``. Its vertices are numbered from 0, or named by
        the labels of a pandas DataFrame. A symmetric matrix gives each edge once.

        Several matrices on the same vertices give a row for each pair that is
        non-zero in any of them, and a column for each matrix: the keys of a dict,
        or ``weight_0``, ``weight_1``, ... for a list or a stack of shape
        (n_matrices, n_vertices, n_vertices).
    directed : bool, default=False
        Give both (i, j) and (j, i) even if the matrices are symmetric. Matrices
        that are not symmetric always give every entry. Graph objects ignore this.
    bipartite : bool, default=False
        The rows and the columns of the matrices are different vertices, so any shape
        is accepted and every entry is given. Pass ``bipartite=True`` to the estimator
        too. In a graph object, the vertices of side 0 become the sources, as they
        always do if it is undirected and marks its sides.

    Returns
    -------
    pandas.DataFrame of shape (n_edges, 2 + n_attributes)
        ``source``, ``target``, and then the attributes. An attribute that is itself
        called ``source`` becomes ``source.1``. A vertex with no edge does not appear.

    See Also
    --------
    read_edges : The same table from a file.

    Examples
    --------
    >>> from skline import to_edge_list
    >>> to_edge_list([[0, 2, 0], [2, 0, 5], [0, 5, 0]])
       source  target  weight
    0       0       1       2
    1       1       2       5
    """
    check_option(directed, "directed", (False, True))
    check_option(bipartite, "bipartite", (False, True))
    if _is_graph(graph, "networkx"):
        return _from_networkx(graph, bipartite)
    if _is_graph(graph, "igraph"):
        return _from_igraph(graph, bipartite)
    return _from_matrices(_name_layers(graph), directed, bipartite)
