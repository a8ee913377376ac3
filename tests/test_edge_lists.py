"""The rules for X: containers, ends, ids, covariates, weights and new rows."""

import io
import pickle
from decimal import Decimal

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import skline
from skline import (
    DiagonalDeletionSVD,
    EdgeBlockModel,
    EdgeCovariateMASE,
    LineGraphEmbedding,
    ProjectedLineGraphEmbedding,
)
from skline.datasets import make_edge_sbm

pytestmark = pytest.mark.filterwarnings("error::skline.SklineWarning")

EDGES, TRUTH, BLOCKS = make_edge_sbm(
    [15] * 3, (0.7, 0.15), centers=2, noise=0.3, random_state=0
)
ON_GRAPHS = [
    LineGraphEmbedding(3, random_state=0),
    ProjectedLineGraphEmbedding(3, random_state=0),
    EdgeCovariateMASE(3, random_state=0),
    EdgeBlockModel(3, random_state=0),
]
ALL = [*ON_GRAPHS, DiagonalDeletionSVD(random_state=0)]
ON_COVARIATES = ON_GRAPHS[2:]


def each(estimators):
    return pytest.mark.parametrize("model", estimators, ids=lambda e: type(e).__name__)


def run(model, X, **options):
    model = clone(model).set_params(**options)
    return (
        model.fit_transform(X) if hasattr(model, "transform") else model.fit_predict(X)
    )


def place(model, X):
    return model.transform(X) if hasattr(model, "transform") else model.predict(X)


def fused(X, **options):
    """Embed by every column, with no search for blocks."""
    return run(EdgeCovariateMASE(partition=BLOCKS, random_state=0), X, **options)


def assert_alike(first, second):
    """Compare up to the numbering of clusters, or the signs of columns."""
    if first.ndim == 1:
        assert adjusted_rand_score(first, second) == 1
    else:
        assert_allclose(
            first * np.sign((first * second).sum(axis=0)), second, atol=1e-4
        )


def ids(X, **options):
    model = ProjectedLineGraphEmbedding(1, partition="ase", **options).fit(X)
    return model.vertex_labels_.index.tolist()


def both_ends(edges, change):
    return edges.assign(source=change(edges.source), target=change(edges.target))


def reread(edges, read=pd.read_csv):
    return read(io.BytesIO(edges.to_csv().encode()))


PLAIN = EDGES.set_axis(["a", "b", "x0", "x1"], axis=1)
FORMS = {
    "array": EDGES.to_numpy(),
    "objects": EDGES.to_numpy(object),
    "records": EDGES.to_records(index=False),
    "tuples": list(EDGES.itertuples(index=False, name=None)),
    "lists": EDGES.to_numpy().tolist(),
    "polars": pl.from_pandas(EDGES),
    "arrow": pa.Table.from_pandas(EDGES),
    "arrow with an index": pa.Table.from_pandas(EDGES.set_axis(list(TRUTH))),
    "arrow dictionaries": pa.Table.from_pandas(EDGES.astype({"source": "category"})),
    "record batch": pa.RecordBatch.from_pandas(EDGES.iloc[:, [2, 0, 1, 3]]),
    "a column called is_directed": EDGES.assign(is_directed=True),
    "years for names": EDGES.rename(columns={"x0": 2019, "x1": 2020}),
    "from and to": PLAIN.rename(columns={"a": "from", "b": "to"}).iloc[:, [2, 0, 1, 3]],
    "a unit in each cell": EDGES.assign(x1=EDGES.x1.map("{:.9f} km".format)),
    "nullable": EDGES.convert_dtypes(),
    "arrow-backed": EDGES.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": both_ends(EDGES, lambda ends: ends.astype("category")),
    "unused categories": both_ends(
        EDGES, lambda e: pd.Categorical(e, range(99, -9, -1))
    ),
    "integers and floats": EDGES.astype({"source": "uint8", "target": "float32"}),
    "decimals": both_ends(EDGES, lambda ends: ends.map(Decimal)),
    "numbers as text": EDGES.astype({"x0": str}),
    "numbers as text in polars": pl.from_pandas(EDGES).cast({"x0": pl.String}),
    "saved by pandas": reread(PLAIN),
    "saved three times": reread(reread(reread(PLAIN))),
    "read by polars": reread(PLAIN, pl.read_csv),
    "an empty column": EDGES.assign(**{"Unnamed: 4": np.nan}),
    "capitals": EDGES[["x0", "target", "x1", "source"]].rename(columns=str.title),
    "spaces": EDGES[["x0", "source", "target", "x1"]].rename(columns=" {}".format),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_the_same_result(form):
    X = FORMS[form]
    before = pickle.dumps(X)
    assert_allclose(fused(X), fused(EDGES), atol=1e-5)
    assert ids(X) == list(range(45))
    assert pickle.dumps(X) == before


@each([ON_GRAPHS[1], ON_GRAPHS[3]])
def test_one_graph_in_eight_forms_gives_the_same_clusters(model, tmp_path):
    edges = EDGES.iloc[:, :2].assign(weight=EDGES.x0 + 5)
    graph = nx.from_pandas_edgelist(edges, edge_attr=True)
    edges.sample(frac=1, random_state=0).to_csv(tmp_path / "edges.csv")
    forms = [
        edges.to_numpy(),
        pl.from_pandas(edges),
        pa.Table.from_pandas(edges),
        skline.to_edge_list(graph),
        skline.to_edge_list(igraph.Graph.DataFrame(edges, directed=False)),
        skline.to_edge_list(nx.to_scipy_sparse_array(graph, range(45))),
        skline.read_edges(tmp_path / "edges.csv"),
    ]

    def clusters(X):
        ends = np.sort(np.asarray(X)[:, :2], axis=1)
        found = run(model, X)[np.lexsort(ends.T[::-1])]
        if found.ndim == 1:
            return found
        return GaussianMixture(6, n_init=2, random_state=0).fit_predict(found)

    expected = clusters(edges)
    assert adjusted_rand_score(TRUTH, expected) > 0.95
    for X in forms:
        assert_alike(clusters(X), expected)


@pytest.mark.parametrize(
    ("X", "options"),
    [
        (PLAIN[["x0", "x1", "a", "b"]], {"source": "a", "target": "b"}),
        (PLAIN[["x0", "x1", "a", "b"]], {"source": 2, "target": -1}),
        (PLAIN[["b", "a", "x0", "x1"]], {"source": "a"}),
        (PLAIN.to_numpy()[:, [2, 1, 3, 0]], {"source": 3, "target": 1}),
        (PLAIN.set_axis([7, 8, 9, 10], axis=1), {"source": 7, "target": 8}),
        (
            EDGES.rename(columns={"source": "target", "target": "source"}),
            {"source": "target", "target": "source"},
        ),
    ],
)
def test_ends_are_chosen_by_name_or_position(X, options):
    assert_array_equal(fused(X, directed=True, **options), fused(EDGES, directed=True))


BIG = 2**62


@pytest.mark.parametrize(
    "make",
    [
        lambda columns: pd.DataFrame(columns),
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        pl.DataFrame,
        pa.table,
        lambda columns: list(zip(*columns.values(), strict=True)),
    ],
)
@pytest.mark.parametrize(
    "names", [[BIG, BIG + 1, BIG + 2], [-5, 0, 10**12], ["007", "7", "NA"]]
)
def test_ids_stay_exact_beside_a_float_column(make, names):
    X = make({"a": [*names, names[0]], "b": [*names[1:], *names[:2]], "x": [0.5] * 4})
    assert ids(X) == names


def test_bytes_are_ids_and_arrow_dates_are_times():
    X = pd.DataFrame({"p": [b"\xff", b"\xfe"], "q": [b"\xfe", b"a"]})
    assert ids(X) == [b"\xfe", b"\xff", b"a"]
    days = pd.Series(["2024-01-01", "2024-01-03"]).astype("date32[pyarrow]")
    assert skline.summarize(X.assign(x=days), [0, 0])["x"][0] == pd.Timestamp(
        2024, 1, 2
    )


def test_mixed_ids_differ_but_whole_floats_are_integers():
    assert ids([("007", "7"), ("7", 7), (7.0, 2**70), (2**70, "007")]) == [
        7,
        2**70,
        "007",
        "7",
    ]
    assert ids(np.array([[2**63 + 1, 1], [2**63 + 2, 1]], np.uint64))[1:] == [
        2**63 + 1,
        2**63 + 2,
    ]


@each(ON_GRAPHS)
def test_naming_and_order_do_not_matter(model):
    rng = np.random.default_rng(0)
    names = pd.Series([f"v{i}" for i in rng.permutation(45)])
    order = rng.permutation(len(EDGES))
    renamed = both_ends(EDGES, lambda ends: ends.map(names)).iloc[order]
    assert_alike(run(model, renamed), run(model, EDGES)[order])


@each(ON_COVARIATES)
def test_covariates_can_be_listed_and_have_no_units(model):
    expected = run(model, EDGES)
    assert_alike(
        run(model, EDGES.assign(x0=EDGES.x0 * 1e9, x1=5 - EDGES.x1 / 100)), expected
    )
    wider = EDGES.assign(junk=np.inf)
    assert_array_equal(run(model, wider, covariates=["x0", 3]), expected)
    assert_array_equal(run(model, wider, covariates=[]), run(model, EDGES.iloc[:, :2]))


@each([*ON_GRAPHS[:2], ALL[-1]])
def test_the_other_estimators_read_no_covariates(model):
    junk = EDGES.assign(x0=np.inf, weight=-1.0, notes=[{}] * len(EDGES))
    assert_array_equal(run(model, junk), run(model, EDGES.iloc[:, :2]))


def test_a_weight_column_is_a_covariate_unless_it_is_named():
    assert_array_equal(fused(EDGES.rename(columns={"x0": "weight"})), fused(EDGES))
    weighted = EDGES.assign(weight=np.exp(EDGES.x0 * EDGES.x1))
    assert_array_equal(
        fused(weighted, weight="weight"),
        fused(weighted, weight="weight", covariates=["x0", "x1"]),
    )


@each([ON_GRAPHS[1], ON_GRAPHS[3]])
def test_only_relative_weights_matter_to_the_blocks(model):
    edges = make_edge_sbm([25] * 3, (0.5, 0.2), random_state=0)[0]
    w = np.random.default_rng(0).integers(1, 4, len(edges))
    model = clone(model).set_params(weight="w")
    first, second = (
        model.fit(edges.assign(w=w * unit)).vertex_labels_ for unit in (1, 1e-6)
    )
    assert first.equals(second)


@each(ALL)
def test_every_row_keeps_its_place(model):
    X = pd.concat([EDGES, EDGES[:5], EDGES[:3].assign(target=0)]).assign(w=1.0)
    X.iloc[7, -1] = 0
    found = run(model, X, weight="w")
    assert len(found) == len(X)
    assert_array_equal(found[:5], found[-8:-3])


@each(ON_GRAPHS)
def test_direction_is_ignored_unless_asked_for(model):
    flipped = EDGES.copy()
    flipped.iloc[::2, :2] = EDGES.iloc[::2, [1, 0]].to_numpy()
    assert_alike(run(model, flipped), run(model, EDGES))
    fitted = clone(model).set_params(directed=True).fit(flipped)
    assert not np.allclose(place(fitted, flipped), place(fitted, EDGES))
    if hasattr(fitted, "vertex_labels_"):
        assert fitted.vertex_labels_.index.tolist() == list(range(45))


@each(ALL)
def test_new_rows_follow_one_formula(model):
    fitted = clone(model).fit(EDGES)
    assert_array_equal(place(fitted, EDGES), run(model, EDGES))
    new = EDGES[:8].assign(source=[-1, 45, 46, 10**15, 0, 1, 2, 3])
    new["target"] = [44, 44, 44, 44, 1, 99, 2, 40]
    new[["x0", "x1"]] = 0.5
    whole = place(fitted, new)
    assert np.isfinite(whole).all()
    assert_allclose(
        np.concatenate([place(fitted, new[i : i + 1]) for i in range(8)]), whole
    )
    assert (whole[:4] == whole[0]).all(), "an unseen id must not wrap or clip"
    assert len(place(fitted, new[:0])) == 0
    if whole.ndim == 2:
        known = place(fitted, new.iloc[[0] * 44].assign(source=range(44)))
        assert not (known == whole[0]).all(axis=1).any()


@pytest.mark.parametrize("kind", [float, "Int32", "category", object])
def test_ids_are_recognised_in_another_integer_type(kind):
    model = LineGraphEmbedding().fit(EDGES)
    new = both_ends(EDGES, lambda ends: ends.astype(kind))[50:]
    assert_array_equal(model.transform(new), model.transform(EDGES[50:]))


def test_text_ids_are_recognised_in_any_container():
    text = both_ends(EDGES, lambda ends: ends.map("v{}".format))
    model = LineGraphEmbedding().fit(text)
    coded = text.astype({"source": "category", "target": object})
    for X in (coded, pl.from_pandas(coded), pa.Table.from_pandas(coded)):
        assert_array_equal(model.transform(X), model.transform(text))


@each(ALL[:3] + ALL[4:])
def test_a_fitted_embedding_holds_no_edges(model):
    small, large = (
        len(pickle.dumps(clone(model).fit(pd.concat([EDGES] * copies))))
        for copies in (1, 30)
    )
    assert large < 1.1 * small


@each(ALL)
def test_large_fits_have_order_one_coordinates_and_the_same_bits_on_threads(model):
    edges = make_edge_sbm([1500] * 3, (0.03, 0.005), centers=1, random_state=0)[0]
    one, three = (run(model, edges, n_jobs=n_jobs) for n_jobs in (1, 3))
    assert len(edges) > 2**17
    assert_array_equal(one, three)
    if one.ndim == 2:
        assert 0.1 < np.sqrt((one**2).mean()) < 10


def ratings(seed, within):
    """Return users × items, numbered from 0 on both sides."""
    rng = np.random.default_rng(seed)
    agree = (np.arange(50)[:, None] % 2) == (np.arange(30) % 2)
    user, item = np.nonzero(rng.random((50, 30)) < np.where(agree, within, 0.15))
    stars = agree[user, item] + rng.normal(size=len(user))
    return pd.DataFrame({"user": user, "item": item, "stars": stars})


@each([*ON_GRAPHS, ProjectedLineGraphEmbedding(4, partition="ase", random_state=0)])
@pytest.mark.parametrize("directed", [False, True])
def test_bipartite_equals_prefixing_the_ids(model, directed):
    X = ratings(0, 0.8)  # with no doubt, whose sampling would depend on the sides
    prefixed = X.assign(user=X.user.map("u{}".format), item=X.item.map("i{}".format))
    model = clone(model).set_params(directed=directed)
    if hasattr(model, "n_blocks"):
        model.set_params(n_blocks=4)
    flagged = clone(model).set_params(bipartite=True).fit(X)
    assert_alike(place(flagged, X), place(model.fit(prefixed), prefixed))
    if hasattr(model, "n_blocks"):
        blocks = flagged.vertex_labels_
        names = [
            {"source": "u", "target": "i"}[end] + str(i) for end, i in blocks.index
        ]
        assert_alike(blocks.to_numpy(), model.vertex_labels_[names].to_numpy())


def test_bipartite_blocks_go_back_in_as_a_partition():
    X = ratings(0, 0.6).astype({"item": str})
    model = ProjectedLineGraphEmbedding(4, bipartite=True, random_state=0).fit(X)
    assert model.vertex_labels_["target"].index.tolist() == sorted(set(X.item))
    for partition in (model.vertex_labels_, model.vertex_labels_.to_dict()):
        assert_allclose(run(model, X, partition=partition), model.transform(X))


def test_a_user_is_never_taken_for_the_item_of_that_number():
    X = ratings(0, 0.6)
    model = LineGraphEmbedding(bipartite=True).fit(X)
    as_item, unknown = model.transform(X[:2].assign(user=0, item=[40, 999]))
    assert_array_equal(as_item, unknown)
