"""Bad input gets a message that names the cause and the remedy, and changes nothing."""

import io
import pickle
from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.cluster import KMeans

from skline import (
    DiagonalDeletionSVD,
    EdgeBlockModel,
    EdgeCovariateMASE,
    LineGraphEmbedding,
    ProjectedLineGraphEmbedding,
    SBMReduction,
    SklineWarning,
)
from skline.datasets import make_edge_sbm

EDGES, _, BLOCKS = make_edge_sbm([8] * 2, (0.8, 0.2), centers=1, random_state=0)
EDGES["w"] = 1.0
PARTITIONED = [ProjectedLineGraphEmbedding, EdgeCovariateMASE]
ON_GRAPHS = [LineGraphEmbedding, *PARTITIONED, EdgeBlockModel]
ALL = [*ON_GRAPHS, DiagonalDeletionSVD, SBMReduction]
MATRIX = nx.to_numpy_array(nx.path_graph(6), dtype=int)
LABELLED = pd.DataFrame(MATRIX, list("abcdef"), list("abcdef"))


def spoilt(column, value, kind=float):
    edges = EDGES.astype({column: kind})
    edges.loc[5, column] = value
    return edges


def read(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def assert_refused(model, X, message, error=ValueError):
    before = pickle.dumps(X), pickle.dumps(model)
    with pytest.raises(error, match=message):
        model.fit(X)
    assert (pickle.dumps(X), pickle.dumps(model)) == before


MISSING = "Row 5 of column 'target' has a missing id.*Drop the row"
FRACTIONAL = "Row 5 of column 'source' has a fractional id.*source= and target="
TABLES = {
    "NaN id": (spoilt("target", np.nan), MISSING),
    "None id": (spoilt("target", None, object), MISSING),
    "NA id": (spoilt("target", pd.NA, "Int64"), MISSING),
    "blank id": (spoilt("target", " ", str), MISSING),
    "missing category": (spoilt("target", np.nan, "category"), MISSING),
    "null in polars": (pl.from_pandas(spoilt("target", None, "string")), MISSING),
    "null in arrow": (pa.Table.from_pandas(spoilt("target", pd.NA, "Int64")), MISSING),
    "fractional id": (spoilt("source", 0.5), FRACTIONAL),
    "fractional object": (spoilt("source", 0.5, object), FRACTIONAL),
    "fractional decimal": (spoilt("source", Decimal("0.5"), object), FRACTIONAL),
    "infinite id": (spoilt("source", np.inf), "Row 5 of column 'source' has an inf"),
    "rounded id": (spoilt("source", 2.0**60), "Row 5 .* too large for float64"),
    "times": (EDGES.assign(source=pd.Timestamp(2020, 1, 1)), "'source' holds times"),
    "empty row": (EDGES.reindex([0, 1, -1, 2]), "Row 2 is wholly empty.*dropna"),
    "negative weight": (spoilt("w", -1), "Row 5 of column 'w' has a negative weight"),
    "NaN weight": (spoilt("w", np.nan), "Row 5 of column 'w' has a weight that is"),
    "text weight": (spoilt("w", "heavy", str), "Row 5 of column 'w' .* not a number"),
    "no weight": (EDGES.assign(w=0), "Every weight is zero"),
    "huge weight": (spoilt("w", 1e300), "column 'w' sum to .* Rescale"),
    "no such column": (EDGES.drop(columns="w"), "weight='w' does not name.*'x0'"),
    "no rows": (EDGES[:0], "at least one row"),
    "empty list": ([], "does not name|at least one row"),
    "one column": (EDGES[["source"]], "needs a source column and a target column"),
    "wrong separator": (read("a;b\n1;2\n"), "ran together.*read_edges"),
    "flat": (np.arange(4), "2D table"),
    "ragged": ([(0, 1), (1, 2, 3)], "equally long rows"),
    "path": ("edges.csv", "read_edges"),
    "two sources": (EDGES.assign(Source=1), "Several columns are called 'source'"),
}


@pytest.mark.parametrize("case", TABLES)
def test_bad_tables(case):
    for kind in ALL:
        assert_refused(kind(weight="w"), *TABLES[case])


@pytest.mark.parametrize("kind", [EdgeCovariateMASE, EdgeBlockModel])
@pytest.mark.parametrize(
    ("X", "message"),
    [
        (spoilt("x0", np.inf), "Row 5 of column 'x0' is infinite. Replace"),
        (spoilt("x0", -np.inf, object), "Row 5 of column 'x0' is infinite"),
        (spoilt("x0", "inf", str), "'x0' .* 'inf'"),
        (spoilt("x0", "oops", str), "'x0' .* 'oops'"),
        (EDGES.assign(x0="1,500"), "'1,500' in column 'x0' on row 0 .* decimal="),
        (EDGES.assign(x0="1/2/2024"), "'x0' on row 0 .* dayfirst="),
    ],
)
def test_bad_covariates(kind, X, message):
    assert_refused(kind(), X, message)


def test_a_cell_that_is_no_value_names_its_column():
    X = list(nx.karate_club_graph().edges(data=True))
    assert_refused(EdgeBlockModel(), X, "column 2 .* skline.to_edge_list", TypeError)
    X = EDGES.assign(roads=[["lane", "track"]] * len(EDGES))
    assert_refused(EdgeBlockModel(), X, r"'roads' .* astype\(str\).$", TypeError)


@pytest.mark.parametrize(
    "X",
    [
        MATRIX,
        MATRIX.tolist(),
        [tuple(row) for row in MATRIX],
        np.triu(MATRIX) * 2.5,
        np.array([[0, 1], [1, 0]]),
        np.array([[1, 1, 0], [0, 0, 1], [1, 0, 0]]),
        pd.DataFrame(MATRIX),
        LABELLED,
        LABELLED.reset_index(drop=True) * 3,
        read(LABELLED.to_csv()),
        read(pd.DataFrame(MATRIX).to_csv()),
        pl.DataFrame(MATRIX),
    ],
)
def test_an_adjacency_matrix_is_never_read_as_edges(X):
    for kind in ALL:
        assert_refused(kind(), X, "adjacency matrix.*skline.to_edge_list")


@pytest.mark.parametrize("X", [nx.path_graph(4), sp.csr_array(MATRIX)])
@pytest.mark.parametrize("kind", ON_GRAPHS)
def test_graphs_and_sparse_matrices_are_sent_to_to_edge_list(kind, X):
    assert_refused(kind(), X, "skline.to_edge_list", TypeError)


def test_a_transposed_edge_list_is_refused():
    assert_refused(LineGraphEmbedding(), EDGES.to_numpy()[:, :2].T, "Transpose it")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("X", "options"),
    [
        ([(0, 1), (1, 2)], {}),
        ([(0, 1, 0.5), (1, 2, 1.5), (2, 0, 1.0)], {}),
        (np.array([[1, 2, 5], [2, 3, 1]]), {}),
        (EDGES[:4], {}),
        (EDGES[:4].set_axis(list("abcd"), axis=1), {}),
        (EDGES[:4].to_numpy(), {"source": 0, "target": 1}),
        (read(pd.DataFrame(EDGES.to_numpy()).to_csv(index=False)), {}),
    ],
)
def test_a_small_edge_list_is_not_mistaken_for_anything(X, options):
    assert len(LineGraphEmbedding(**options).fit_transform(X)) == len(X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.vstack([MATRIX, MATRIX]), "was read as an edge list whose first two"),
        (read("a,b\nb,c\nc,a\n"), "first edge may have been read as a header"),
        (
            read("from,to\n1,2\n2,3\n", header=None),
            "first row of X looks like a header",
        ),
        (read("sep=,\nx,from,to\n1,2,3\n2,3,1\n"), "header"),
        (read("Calls,\n1,2\n2,3\n"), "header was misread"),
        ([("a", "b"), ("b ", "c"), ("c", "a")], "'b' and 'b '|'b ' and 'b'"),
        ([("Ann", "bob"), ("Bob", "Cy"), ("Cy", "Ann")], "'Bob' and 'bob'|'bob' and"),
        ([(1, 2), (2, 3), ("3", "1"), ("x", "1")], "only in type or spelling"),
    ],
)
def test_a_doubtful_reading_is_reported(X, message):
    with pytest.warns(SklineWarning, match=message):
        LineGraphEmbedding().fit(X)


@pytest.mark.parametrize(
    "X",
    [
        EDGES.astype({"target": str}),
        EDGES.astype({"target": float}).astype({"source": str, "target": str}),
        read("source, target\na, b\nb, c\nc, a\na, c\n"),
        read("source,target\n01,02\n02,03\n03,01\n03,x\n"),
    ],
)
def test_ends_that_differ_only_in_spelling_are_refused(X):
    assert_refused(LineGraphEmbedding(), X, "share no id.*astype.*bipartite=True")
    assert len(LineGraphEmbedding(bipartite=True).fit_transform(X)) == len(X)


@pytest.mark.parametrize("kind", [LineGraphEmbedding, DiagonalDeletionSVD])
@pytest.mark.parametrize("spell", ["{}", "{:03}", "{:.1f}"])
def test_ids_that_change_type_after_the_fit_are_refused(kind, spell):
    numbers = EDGES.iloc[:, :2]
    text = numbers.map(spell.format)
    for old, new in ((numbers, text), (text, numbers)):
        with pytest.raises(ValueError, match="No id in column 'source' is recognised"):
            kind().fit(old).transform(new)


def test_new_rows_are_checked_too():
    model = LineGraphEmbedding(weight="w").fit(EDGES)
    with pytest.raises(ValueError, match=MISSING):
        model.transform(spoilt("target", np.nan))
    assert np.array_equal(
        model.transform(EDGES.assign(w=np.nan)), model.transform(EDGES)
    )


def test_a_number_that_is_both_a_name_and_a_position_is_refused():
    X = EDGES.set_axis([1, 2, 3, 4], axis=1)
    assert_refused(LineGraphEmbedding(source=1, target=2), X, "name of one column")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_components", 0),
        ("n_components", 1.5),
        ("n_components", True),
        ("n_components", 1000),
        ("n_blocks", "many"),
        ("n_blocks", 17),
        ("n_blocks", 10**9),
        ("normalize", "yes"),
        ("project", None),
        ("directed", "False"),
        ("bipartite", 2),
        ("diagonal", "remove"),
        ("scale", np.nan),
        ("scale", -1),
        ("partition", "louvain"),
        ("partition", KMeans),
        ("partition", [0, 1]),
        ("source", "nowhere"),
        ("source", 9),
        ("weight", "source"),
        ("covariates", ["nothing"]),
        ("covariates", ["source"]),
        ("n_jobs", 0),
        ("random_state", -1),
        ("random_state", "seed"),
        ("verbose", "yes"),
    ],
)
def test_bad_options_are_named(name, value):
    for kind in ALL:
        if name in kind().get_params():
            assert_refused(kind(**{name: value}), EDGES, name)


@pytest.mark.parametrize("kind", PARTITIONED)
@pytest.mark.parametrize(
    ("partition", "message"),
    [
        (BLOCKS.drop(3), r"no block to vertex 3 \(1 of 16"),
        (BLOCKS.where(BLOCKS.index != 3).to_dict(), "no block to vertex 3"),
        (BLOCKS.rename(str), "with the same type"),
        (pd.concat([BLOCKS, BLOCKS[3:4]]), "vertex 3 twice"),
        (pd.Series(range(300)), "300 blocks, past the limit"),
    ],
)
def test_bad_partitions(kind, partition, message):
    with pytest.raises(ValueError, match=message):
        kind(partition=partition).fit(EDGES)


@pytest.mark.parametrize("labels", [[0, 1], [np.nan] * 16])
def test_a_partition_must_label_every_vertex(labels):
    class Faulty:
        def fit_predict(self, matrix):
            return labels

    with pytest.raises(ValueError, match="a label for each of the 16 vertices"):
        ProjectedLineGraphEmbedding(partition=Faulty()).fit(EDGES)


@pytest.mark.filterwarnings("ignore::skline.SklineWarning")
@pytest.mark.parametrize("kind", ALL)
def test_a_failed_fit_keeps_the_last_one(kind):
    model = kind(random_state=0).fit(EDGES)
    assert_refused(model, spoilt("target", np.nan).iloc[:, :2], "missing id")


@pytest.mark.parametrize(
    "X",
    [np.arange(1000).reshape(-1, 2), np.arange(300).repeat(2).reshape(-1, 2)],
    ids=["disjoint", "loops"],
)
@pytest.mark.parametrize(
    "model",
    [
        *(kind() for kind in ALL),
        LineGraphEmbedding(normalize=True, directed=True),
        ProjectedLineGraphEmbedding(2, partition="ase", normalize=False),
        EdgeCovariateMASE(2, project=False),
    ],
    ids=repr,
)
def test_a_graph_with_no_signal_gives_a_warning_and_finite_output(model, X):
    model = clone(model).set_params(random_state=0)
    with pytest.warns(SklineWarning, match="says nothing|chance"):
        found = getattr(model, "fit_transform", None) or model.fit_predict
        found = found(X)
    assert len(found) == len(X)
    assert np.isfinite(found).all()


def test_fractions_are_not_ids_even_if_they_are_centred_codes():
    codes = np.array([[0, 1], [1, 2], [2, 0], [2, 3], [3, 3]])
    with pytest.raises(ValueError, match="fractional id"):
        LineGraphEmbedding().fit(codes - codes.mean())
