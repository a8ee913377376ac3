"""What real tables have besides their blocks must neither hide those nor add any."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from skline import EdgeBlockModel, EdgeCovariateMASE, SklineWarning
from skline.datasets import make_edge_sbm
from skline.metrics import edge_cluster_score, edge_cluster_scorer

N = 300
BLOCKS = np.arange(N) % 3


def graph(inside, across, seed=0):
    """Return the edges, sorted by source, among three blocks."""
    chances = np.where(BLOCKS[:, None] == BLOCKS, inside, across)
    drawn = np.triu(np.random.default_rng(seed).random((N, N)) < chances, 1)
    return pd.DataFrame(np.argwhere(drawn), columns=["source", "target"])


CLEAR, FLAT = graph(0.22, 0.05), graph(0.1, 0.1)
WITHIN = BLOCKS[FLAT.source] == BLOCKS[FLAT.target]
SIGNAL = np.random.default_rng(1).normal(2.0 * WITHIN)
START = pd.Timestamp("2024")


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def fit(edges, k="auto", **options):
    return EdgeBlockModel(k, random_state=0, **options).fit(edges)


def ari(model):
    return adjusted_rand_score(BLOCKS, model.vertex_labels_.loc[: N - 1])


def beside(edges, ends):
    extra = pd.DataFrame(ends, columns=["source", "target"])
    return pd.concat([edges, extra], ignore_index=True)


@pytest.mark.parametrize("share", [0.01, 0.05, 0.2, 0.35])
@pytest.mark.parametrize("value", [-9999, 0])
def test_a_sentinel_is_set_apart_at_any_share(rng, share, value):
    x = np.where(rng.random(len(FLAT)) < share, value, 100 + SIGNAL)
    model = fit(FLAT.assign(x=x))
    assert ari(model) > 0.97
    assert model.covariates_.read_as["x"] == f"number, with {value} as a category"


def test_several_sentinels_in_one_column(rng):
    codes = rng.choice([-9999, -1, 9999], len(FLAT))
    x = np.where(rng.random(len(FLAT)) < 0.3, codes, 100 + SIGNAL)
    assert ari(fit(FLAT.assign(x=x))) > 0.97


def test_a_column_with_hardly_any_noise_adds_no_block(rng):
    assert fit(FLAT.assign(x=rng.normal(1e6 * WITHIN))).n_blocks_ == 3


def test_signal_in_the_ratio_of_two_columns(rng):
    base = rng.lognormal(0, 2, len(FLAT))
    assert ari(fit(FLAT.assign(a=base, b=base * np.exp(0.05 * SIGNAL)))) > 0.97


def test_bands_of_a_column_do_not_multiply_its_evidence():
    edges = make_edge_sbm(centers=3, noise=2.0, random_state=2)[0]
    for name in ("x0", "x1", "x2"):
        edges = edges.assign(
            **{f"{name}/{q}": pd.qcut(edges[name], q) for q in (3, 4, 6)}
        )
    assert fit(edges).n_blocks_ == 3


def test_a_few_rows_never_show_that_a_column_belongs_to_an_end(rng):
    for rows in range(6, 30):
        edges = np.c_[rng.integers(6, size=(rows, 2)), rng.normal(size=rows)]
        assert fit(edges, 1).covariates_.used.all()


def test_slips_of_units_do_not_hide_the_signal(rng):
    x = (50 + SIGNAL) * np.where(rng.random(len(FLAT)) < 0.02, 1000, 1)
    assert ari(fit(FLAT.assign(x=x))) > 0.95


def test_useless_columns_do_not_hide_a_useful_one(rng):
    m = len(FLAT)
    noise = pd.DataFrame(rng.random((m, 12)) < 0.5).add_prefix("coin")
    x = np.where(rng.random(m) < 0.3, np.nan, SIGNAL)
    assert ari(fit(FLAT.join(noise).assign(x=x, tail=rng.standard_t(2, m)))) > 0.97


def test_a_useless_column_with_sentinels_adds_no_block(rng):
    x = np.where(rng.random(len(CLEAR)) < 0.05, -9999, rng.normal(size=len(CLEAR)))
    assert fit(CLEAR.assign(x=x)).n_blocks_ == 3


@pytest.mark.parametrize("k", [3, "auto"])
def test_ranks_are_evidence_though_evenly_spaced(k):
    assert ari(fit(FLAT.assign(x=pd.Series(SIGNAL).rank()), k)) > 0.97


@pytest.mark.parametrize("k", [3, "auto"])
def test_signal_in_the_time_between_two_columns(rng, k):
    start = START + pd.to_timedelta(rng.uniform(0, 3e7, len(FLAT)), unit="s")
    end = start + pd.to_timedelta(np.exp(6 + SIGNAL), unit="s")
    model = fit(FLAT.assign(start=start, end=end), k)
    assert ari(model) > 0.97
    assert "'start'" in model.covariates_.read_as["end"]


def test_numeric_codes_need_no_order(rng):
    chances = rng.dirichlet(np.full(8, 0.5), 5).cumsum(axis=1)
    cells = BLOCKS[FLAT.source] + BLOCKS[FLAT.target]
    codes = (chances[cells] < rng.random((len(FLAT), 1))).sum(axis=1)
    assert ari(fit(FLAT.assign(x=codes))) > 0.97


def test_signal_under_factors_that_many_columns_share(rng):
    x = np.outer(WITHIN, rng.normal(0, 0.6, 40)) + rng.normal(size=(len(FLAT), 40))
    x += rng.normal(size=(len(FLAT), 4)) @ rng.normal(0, 3, (4, 40))
    assert ari(fit(FLAT.join(pd.DataFrame(x).add_prefix("e")))) > 0.97


def test_habits_of_the_ends_add_no_blocks(rng):
    habit = rng.normal(0, 0.5, N)
    x = rng.normal(habit[CLEAR.source] + habit[CLEAR.target])
    model = fit(CLEAR.assign(x=x))
    assert model.n_blocks_ == 3
    assert ari(model) > 0.97


CODES = np.random.default_rng(3).permutation(N) * 7 + 500
NO_EVIDENCE = {
    "text that seldom repeats": "R-" + CLEAR.index.astype(str),
    "the source vertex": CODES[CLEAR.source],
    "the target vertex": np.char.add("city ", (CODES % 9).astype(str))[CLEAR.target],
    "the order of the rows": START + pd.to_timedelta(CLEAR.index**1.2, unit="min"),
}


@pytest.mark.parametrize("estimator", [EdgeBlockModel, EdgeCovariateMASE])
@pytest.mark.parametrize("reason", NO_EVIDENCE)
def test_what_cannot_be_evidence_is_left_out_by_name(estimator, reason):
    with pytest.warns(SklineWarning, match=f"'odd', since .*{reason}"):
        model = estimator(random_state=0).fit(CLEAR.assign(odd=NO_EVIDENCE[reason]))
    assert model.vertex_labels_.equals(fit(CLEAR).vertex_labels_)
    assert not model.covariates_.used["odd"]
    assert reason in model.covariates_.reason["odd"]


def test_one_warning_and_one_table_account_for_every_column(rng):
    size = rng.lognormal(0, 2, len(CLEAR))
    edges = CLEAR.assign(
        receipt=NO_EVIDENCE["text that seldom repeats"],
        size=size,
        kind=rng.choice(["a", "b"], len(CLEAR)),
        code=CODES[CLEAR.target],
        year=2024,
        inches=size / 2.54,
    )
    with pytest.warns(SklineWarning, match="'receipt'.*'code'") as caught:
        report = fit(edges).covariates_
    assert len(caught) == 1
    assert report.index.tolist() == edges.columns[2:].tolist()
    used = report.read_as[report.used].to_dict()
    assert used == {"size": "number, on a log scale", "kind": "category"}
    assert (report.reason == "").equals(report.used)


def test_a_column_that_differs_only_by_block_pair_is_kept():
    model = fit(FLAT.assign(x=BLOCKS[FLAT.source] + BLOCKS[FLAT.target] * 1.0))
    assert model.covariates_.used["x"]
    assert ari(model) == 1


def test_one_pair_with_most_of_the_rows_does_not_set_the_scale():
    stuck = pd.DataFrame({"source": 0, "target": 1, "x": np.zeros(400_000)})
    assert ari(fit(pd.concat([FLAT.assign(x=SIGNAL), stuck]))) > 0.97


def test_heavy_tailed_repeats_add_no_blocks(rng):
    model = fit(CLEAR.loc[CLEAR.index.repeat(rng.zipf(2, len(CLEAR)).clip(1, 3000))])
    assert model.n_blocks_ == 3
    assert ari(model) > 0.97


@pytest.mark.parametrize("ratio", [1.2, 1.3])
def test_many_trips_among_few_stations_show_small_differences(rng, ratio):
    size, blocks = rng.lognormal(0, 0.7, 45), np.arange(45) % 3
    rates = np.outer(size, size) * np.where(blocks[:, None] == blocks, ratio, 1)
    trips = rng.poisson(rates * 10**6 / rates.sum())
    edges = pd.DataFrame(np.argwhere(trips), columns=["source", "target"]).assign(
        trips=trips[trips > 0]
    )
    assert adjusted_rand_score(blocks, fit(edges, weight="trips").vertex_labels_) == 1


@pytest.mark.parametrize("k", [3, "auto"])
def test_leaves_with_loops_are_still_leaves(k):
    ends = [(end, leaf) for leaf in range(1000, 4000) for end in (0, leaf)]
    assert ari(fit(beside(CLEAR, ends), k)) > 0.97


def test_hubs_make_no_blocks_in_a_shuffled_graph(rng):
    size = 1 + rng.pareto(1.1, 1000)
    drawn = rng.random((1000, 1000)) < np.outer(size, size) * 4 / size.sum()
    assert fit(np.argwhere(np.triu(drawn, 1))).n_blocks_ == 1


def test_uneven_degrees_in_and_out_make_no_blocks(rng):
    out, into = 1 + rng.pareto(2, (2, N))
    drawn = rng.random((N, N)) < np.outer(out, into) / 80
    assert fit(np.argwhere(drawn), directed=True).n_blocks_ == 1


def test_a_later_time_is_no_surprise(rng):
    edges = FLAT.assign(x=SIGNAL).sample(frac=1, random_state=0, ignore_index=True)
    edges["when"] = START + pd.to_timedelta(edges.index, unit="h")
    edges.loc[4000, "x"] = 8
    surprise = fit(edges[:2500]).explain(edges[2500:]).covariate_surprise
    assert surprise.idxmax() == 4000
    assert surprise.median() < 3


@pytest.mark.filterwarnings("ignore:Left out")
def test_the_scorer_reads_the_columns_as_the_score_does():
    edges = make_edge_sbm(centers=3, random_state=0)[0].reset_index()
    edges = edges[[*edges.columns[1:], "index"]]
    model = fit(edges, 3)
    expected = edge_cluster_score(edges, model.labels_)
    assert edge_cluster_scorer(model, edges) == pytest.approx(expected)
