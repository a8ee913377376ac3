import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skline import EdgeBlockModel, LineGraphEmbedding, summarize
from skline.datasets import make_edge_sbm

matplotlib = pytest.importorskip("matplotlib")
matplotlib.use("agg")

import matplotlib.pyplot as plt  # noqa: E402
from matplotlib.text import Text  # noqa: E402

from skline.plotting import (  # noqa: E402
    plot_block_pairs,
    plot_embedding,
    plot_levels,
    plot_network,
    plot_profiles,
    plot_search,
    plot_spectrum,
)

EDGES, PAIRS, BLOCKS = make_edge_sbm([12] * 3, centers=3, random_state=0)
POINTS = EDGES.iloc[:, 2:].to_numpy()


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def texts(drawing):
    """Render the figure, and return its text."""
    drawing.figure.canvas.draw()
    return [text for text in drawing.figure.findobj(Text) if text.get_visible()]


def search_of(grid, **options):
    return GridSearchCV(make_pipeline(Ridge()), grid, cv=2, **options).fit(
        POINTS, PAIRS
    )


PLOTS = {
    "embedding": lambda **k: plot_embedding(POINTS, PAIRS, **k),
    "histogram": lambda **k: plot_embedding(POINTS[:, :1], PAIRS, **k),
    "spectrum": lambda **k: plot_spectrum([3, 2, 1], **k),
    "pairs": lambda **k: plot_block_pairs(EDGES, BLOCKS, **k),
    "profiles": lambda **k: plot_profiles(EDGES, PAIRS, **k),
    "network": lambda **k: plot_network(EDGES, PAIRS, **k),
    "search": lambda **k: plot_search(search_of({"ridge__alpha": [1, 2]}), **k),
}


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_draws_on_the_given_axes_alone(name):
    figure, (ax, other) = plt.subplots(1, 2)
    drawing = PLOTS[name](ax=ax)
    assert drawing.ax is ax and drawing.figure is figure
    assert plt.get_fignums() == [figure.number] and not other.has_data()
    assert drawing.artists
    assert all(artist.axes in (ax, *ax.child_axes) for artist in drawing.artists)
    with pytest.raises(TypeError, match="one matplotlib Axes"):
        PLOTS[name](ax=figure)


def test_matplotlib_is_loaded_on_demand_and_its_absence_names_the_extra():
    code = (
        "import sys, skline; assert 'matplotlib' not in sys.modules;"
        "sys.modules['matplotlib'] = None; import skline.plotting"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert b"skline[plot]" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("name", ["_first", r"$\nosuch$ to $5"])
def test_names_stay_plain_text(name):
    edges = pd.DataFrame({"source": [name, "b"], "target": ["b", "c"], name: [1, 2]})
    labels, groups = [name, "other"], {name: name, "b": "b", "c": "b"}
    places = {name: (0, 0), "b": (1, 0), "c": (1, 1)}
    results = {
        "params": [{name: name, "b": b} for b in (name, 1)],
        "mean_test_score": np.ones(2),
        "std_test_score": np.ones(2),
    }
    for drawing in (
        plot_embedding(pd.DataFrame({name: [0, 1], "y": [1, 0]}), labels),
        plot_block_pairs(edges, groups, covariate=name),
        plot_block_pairs(edges, groups, labels=labels),
        plot_profiles(edges, labels),
        plot_network(edges, labels, groups),
        plot_network(edges, labels, positions=places),
        plot_search(SimpleNamespace(cv_results_=results, refit=True)),
    ):
        found = [text for text in texts(drawing) if name in text.get_text()]
        assert found and not any(text.get_parse_math() for text in found)


def test_a_legend_shows_names_with_an_underscore_in_their_colours():
    drawing = plot_embedding([[0, 0], [1, 1]], ["_a", "b"])
    legend = drawing.ax.get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["_a", "b"]
    colors = np.array([patch.get_facecolor() for patch in legend.legend_handles])
    drawn = drawing.artists[0].get_facecolors()
    np.testing.assert_allclose(drawn[:, :3], colors[drawing.data.index, :3])


def test_a_sample_keeps_small_clusters_and_says_its_size():
    points = np.random.default_rng(0).normal(size=(200_000, 2))
    labels = np.arange(len(points)) < 5
    drawing = plot_embedding(points, labels, max_edges=1000)
    assert len(drawing.data) == 1000 and labels[drawing.data.index].sum() == 5
    offsets = drawing.artists[0].get_offsets()
    np.testing.assert_array_equal(offsets, points[drawing.data.index])
    assert drawing.ax.get_title("right") == "1,000 of 200,000 edges"


def test_a_histogram_counts_every_row():
    drawing = plot_embedding(POINTS[:, :1], PAIRS, max_edges=5)
    assert drawing.artists[0].get_data().values.sum() == len(POINTS)


def test_twenty_blocks_stay_inside_the_figure():
    edges, pairs, blocks = make_edge_sbm(
        [8] * 20, centers=12, directed=True, random_state=0
    )
    groups = blocks.map("group number {}".format)
    for drawing in (
        plot_embedding(edges.iloc[:, 2:], pairs),
        plot_block_pairs(edges, groups, directed=True),
        plot_profiles(edges, pairs),
        plot_network(edges, pairs, groups),
    ):
        assert len(texts(drawing)) < 400
        box = drawing.figure.get_tightbbox()
        assert min(box.min) >= 0 and (box.max <= drawing.figure.get_size_inches()).all()


@pytest.mark.parametrize("directed", [False, True])
def test_block_pairs_of_a_complete_graph_have_density_one(directed):
    edges, _, blocks = make_edge_sbm([3, 5], (1, 1), directed=directed)
    drawing = plot_block_pairs(edges, blocks, directed=directed)
    np.testing.assert_allclose(drawing.data, 1)
    np.testing.assert_allclose(drawing.artists[0].get_array(), 1)


def test_block_pairs_show_means_and_clusters():
    table = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])
    means = EDGES["x1"].groupby(PAIRS).mean().to_numpy()
    shown = plot_block_pairs(EDGES, BLOCKS, covariate="x1").data
    np.testing.assert_allclose(shown, means[table])
    shown = plot_block_pairs(EDGES, BLOCKS, labels=PAIRS + 10).data
    np.testing.assert_array_equal(shown, table + 10)


def test_block_pairs_put_sources_down_and_targets_across():
    shown = plot_block_pairs([("a", "b")], {"a": "A", "b": "B"}, directed=True).data
    assert shown.loc["A", "B"] == 1 and np.isnan(shown.loc["B", "A"])
    groups = {("source", 1): "user", ("source", 2): "user", ("target", 1): "film"}
    shown = plot_block_pairs([(1, 1), (2, 1)], groups, bipartite=True).data
    assert shown.to_dict() == {"film": {"user": 1}}


def test_profiles_agree_with_the_summary():
    edges = EDGES.assign(w=np.arange(len(EDGES)), kind=np.where(PAIRS == 0, "a", "b"))
    drawing = plot_profiles(edges, PAIRS, weight="w")
    numbers = ["x0", "x1", "x2"]
    expected = summarize(edges, PAIRS, weight="w")[numbers]
    pd.testing.assert_frame_equal(drawing.data[numbers], expected)
    assert drawing.data["kind = a"].tolist() == [1, 0, 0, 0, 0, 0]


def test_profiles_keep_the_largest_clusters_and_the_telling_columns():
    edges = EDGES.assign(constant=0.1, gone=np.nan, noise=EDGES.index % 2)
    assert list(plot_profiles(edges, PAIRS, max_columns=3).data) == ["x0", "x1", "x2"]
    shown = plot_profiles(edges, PAIRS, max_clusters=2).data
    assert set(shown.index) == set(np.argsort(-np.bincount(PAIRS), kind="stable")[:2])


def test_profiles_write_close_means_and_times_legibly():
    edges = pd.DataFrame({"source": [0, 1], "target": [1, 2], "year": [2015.2, 2015.4]})
    edges["day"] = pd.to_datetime(["2020-01-01", "2020-03-01"])
    edges["wait"] = pd.to_timedelta([2, 3600], unit="s")
    written = {text.get_text() for text in plot_profiles(edges, [0, 1]).ax.texts}
    assert {"2,015.2", "2,015.4", "2020-03-01\n00:00", "2 s", "01:00:00"} < written


def test_network_edges_join_their_own_ends():
    places = np.random.default_rng(0).normal(size=(36, 2))
    for positions in (places, dict(enumerate(places)), pd.DataFrame(places)[::-1]):
        drawing = plot_network(EDGES, PAIRS, positions=positions, max_edges=50)
        rows = drawing.data.index
        ends = places[EDGES.iloc[rows, :2].to_numpy()]
        np.testing.assert_array_equal(drawing.artists[0].get_segments(), ends)
        np.testing.assert_array_equal(drawing.data["cluster"], PAIRS[rows])


@pytest.mark.parametrize("given", [False, True])
def test_network_gives_each_block_one_arc(given):
    edges, pairs, blocks = make_edge_sbm(random_state=0)
    ids = np.random.default_rng(0).permutation(len(blocks))
    edges, blocks = edges[["source", "target"]].map(ids.take), blocks.set_axis(ids)
    data = plot_network(edges, pairs, blocks if given else None).data
    around = np.arctan2(data["y0"], data["x0"]).sort_values().index
    order = edges["source"].map(blocks)[around].to_numpy()
    assert (order != np.roll(order, 1)).sum() == 3


@pytest.mark.parametrize("edges", [[(0, 0, 1)], [(0, 1, 1)], [("a", 1, 1)] * 2])
def test_the_smallest_graphs_can_be_drawn(edges):
    labels, groups = [0] * len(edges), {edges[0][0]: "g"}
    for drawing in (
        plot_network(edges, labels),
        plot_block_pairs(edges, groups),
        plot_profiles(edges, labels),
    ):
        assert texts(drawing) and len(drawing.data)


def test_spectrum_finds_the_embedding_in_a_pipeline():
    embedder = LineGraphEmbedding(3, random_state=0).fit(EDGES)
    pipeline = make_pipeline(FrozenEstimator(embedder), GaussianMixture()).fit(EDGES)
    (line,) = plot_spectrum(pipeline).artists
    np.testing.assert_array_equal(line.get_ydata(), embedder.eigenvalues_)
    with pytest.raises(NotFittedError):
        plot_spectrum(LineGraphEmbedding())


def test_search_has_a_sorted_line_for_each_other_setting():
    grid = {"ridge__alpha": [100, 0.1, 1, 10], "ridge__fit_intercept": [True, False]}
    search = search_of(grid)
    drawing = plot_search(search)
    assert (drawing.ax.get_xlabel(), drawing.ax.get_xscale()) == ("alpha", "log")
    assert [list(line.get_xdata()) for line in drawing.artists] == [
        [0.1, 1, 10, 100]
    ] * 2
    ring = drawing.ax.lines[-1].get_xydata()[0]
    assert list(ring) == [search.best_params_["ridge__alpha"], search.best_score_]
    assert len(plot_search(search, "fit_intercept").artists) == 4


def test_search_shows_the_metric_that_chose():
    scoring = ["r2", "neg_mean_absolute_error"]
    search = search_of({"ridge__alpha": [1, 2, 3]}, scoring=scoring, refit=scoring[1])
    assert plot_search(search).data["mean"].max() == search.best_score_
    shown = plot_search(search, metric="r2").data["mean"]
    np.testing.assert_array_equal(shown, search.cv_results_["mean_test_r2"])


def test_search_over_several_grids_keeps_each_candidate_apart():
    search = search_of(
        [
            {"ridge": [Ridge()], "ridge__alpha": [1, 2, 3]},
            {"ridge": [DummyRegressor()]},
        ]
    )
    assert plot_search(search).data["value"].tolist() == [1, 2, 3]
    assert len(plot_search(search, "ridge").data) == 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot_embedding(POINTS, [0]), "one entry for each"),
        (lambda: plot_embedding(POINTS * np.nan), "NaN"),
        (lambda: plot_embedding(POINTS, n_components=50), "n_components"),
        (lambda: plot_spectrum(POINTS), "fitted embedding"),
        (lambda: plot_spectrum(DummyRegressor().fit([0], [0])), "no eigenvalues_"),
        (lambda: plot_search(GridSearchCV(Ridge(), {})), "fitted search"),
        (lambda: plot_search(search_of({"ridge__alpha": [1]}), "beta"), "parameter"),
        (lambda: plot_profiles(EDGES.iloc[:, :2], PAIRS), "no covariates"),
        (lambda: plot_block_pairs(EDGES, BLOCKS, labels=PAIRS, covariate=2), "both"),
        (lambda: plot_block_pairs([(0, 1, "a")], [0, 0], covariate=2), "category"),
        (lambda: plot_block_pairs(np.arange(600).reshape(-1, 2), range(600)), "limit"),
        (lambda: plot_network(EDGES, PAIRS, positions={0: (0, 0)}), "no place for"),
        (lambda: plot_network(EDGES, PAIRS, positions=POINTS), "two numbers"),
    ],
)
def test_bad_input_is_named_and_opens_no_figure(call, message):
    with pytest.raises(ValueError, match=message):
        call()
    assert not plt.get_fignums()


def test_levels_show_the_gain_the_agreement_and_the_fitted_level():
    model = EdgeBlockModel(3, random_state=0).fit(EDGES)
    drawing = plot_levels(make_pipeline(FrozenEstimator(model)))
    for line, column in zip(drawing.artists, ("gain", "agreement"), strict=True):
        assert np.array_equal(line.get_xdata(), [1, 2, 3])
        assert np.array_equal(line.get_ydata(), model.levels_[column])
    assert "number of blocks (3 fitted)" in [text.get_text() for text in texts(drawing)]
    with pytest.raises(ValueError, match="no levels_"):
        plot_levels(LineGraphEmbedding().fit(EDGES))


@pytest.mark.parametrize(
    "plot",
    [
        plot_network,
        plot_profiles,
        lambda X, labels: plot_block_pairs(X, BLOCKS, labels=labels),
        lambda X, labels: plot_embedding(X.iloc[:, 2:], labels),
    ],
)
def test_labels_in_a_series_follow_their_index(plot):
    def pixels(labels):
        (canvas := plot(EDGES, labels).figure.canvas).draw()
        return np.asarray(canvas.buffer_rgba())

    assert np.array_equal(pixels(pd.Series(PAIRS)[::-1]), pixels(PAIRS))
