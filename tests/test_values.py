"""One typing of columns: a file and its table come to the same values and fit."""

import csv
import io

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from skline import EdgeBlockModel, read_edges, summarize
from skline.datasets import make_edge_sbm

pytestmark = pytest.mark.filterwarnings("ignore::skline.SklineWarning")

DAYS = [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-05-01")]
TIMES = [pd.Timestamp("2024-01-31 15:04"), pd.Timestamp("2024-05-01 00:30")]
KEPT = None
SPELLINGS = [
    (["1,5", "-2,25"], [1.5, -2.25]),
    (["1.234,5", "1 000"], [1234.5, 1000]),
    (["0,125", "1,500"], [0.125, 1.5]),
    (["1,50,000", "1'000"], [150_000, 1000]),
    (["£1,500", "-£20"], [1500, -20]),
    (["($1,200.50)", "$ 3"], [-1200.5, 3]),
    (["1.500,00 €", "−2,50 €"], [1500, -2.5]),
    (["USD 12.50", "USD 3"], [12.5, 3]),
    (["12.5-", "+1e-2"], [-12.5, 0.01]),
    (["12%", "7.5 %"], [12, 7.5]),
    (["12 kg", "3kg"], [12, 3]),
    *((["3", mark], [3, np.nan]) for mark in ["?", "\\N", "N/A", "null", "-", " "]),
    (["TRUE", "false"], [True, False]),
    (["31/01/2024", "01/05/2024"], DAYS),
    (["1/31/24", "5/1/24"], DAYS),
    (["31.01.2024", "1.5.2024"], DAYS),
    (["2024/01/31", "2024-05-01"], DAYS),
    (["31-Jan-24", "1 May 2024"], DAYS),
    (["January 31, 2024", "Wed, 01 May 2024"], DAYS),
    (["1/31/2024 3:04 PM", "5/1/2024 12:30:00 AM"], TIMES),
    (["2024-01-31T15:04:00.000", "2024-05-01 00:30"], TIMES),
    (
        ["2024-01-31T16:04+01:00", "2024-05-01 00:30:00 UTC"],
        [time.tz_localize("UTC") for time in TIMES],
    ),
    (["0:01:30", "1 days 00:00:00"], [pd.Timedelta(seconds=90), pd.Timedelta(days=1)]),
    (["02139", "10001"], KEPT),
    (["320", "738", "77L", "319", "Q4X", *map(str, range(300, 330))], KEPT),
    (["E1", "E2"], KEPT),
    (["20% off", "10% off"], KEPT),
    (["1st", "2nd"], KEPT),
    (["5k", "7", "12k", "9"], KEPT),
    (["1.2.10", "1.3.11"], KEPT),
    (["10.0.0.1", "192.168.100.101", "192.168.100.102"], KEPT),
    (["3:16", "12:05"], KEPT),
    (["NA", "EU"], KEPT),
    (["+", "-"], KEPT),
    (["true", "false", "maybe"], KEPT),
    (["1" * 22, "2" * 22], KEPT),
]


def table_of(**columns):
    n = len(next(iter(columns.values())))
    return pd.DataFrame({"source": range(n), "target": range(1, n + 1), **columns})


def through_file(table, **options):
    return read_edges(io.StringIO(table.to_csv(index=False)), **options)


@pytest.mark.parametrize(("cells", "expected"), SPELLINGS, ids=lambda v: str(v)[:30])
def test_a_spelling_means_the_same_in_a_file_and_in_a_table(cells, expected):
    table = table_of(x=cells)
    edges = through_file(table)
    assert pd.Index(edges["x"]).equals(pd.Index(expected or cells))
    rows = np.arange(len(cells))
    assert_frame_equal(summarize(table, rows), summarize(edges, rows))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,500", "2,250"], "'1,500' in column 'x' on (line 2|row 0).*decimal="),
        (["01/01/2024", "01/02/2024"], "'01/02/2024' .* (line 3|row 1).*dayfirst="),
        (["$1.50", "$2.50", "€3.50"], "holds numbers, but also '€3.50'"),
        (["1", "2", "5k"], "but also '5k'"),
        (["31/01/2024", "30/01/2024", "01/29/2024"], "but also '01/29/2024'"),
        (["2024-01-31", "2024-01-30", "2024-02-30"], "times, but also '2024-02-30'"),
    ],
)
def test_a_doubt_or_a_slip_gets_the_same_message_by_both_routes(cells, message):
    with pytest.raises(ValueError, match=message):
        through_file(table_of(x=cells))
    with pytest.raises(ValueError, match=message):
        summarize(table_of(x=cells), [0] * len(cells))


def test_a_column_that_fits_two_ways_follows_one_that_fits_one():
    edges = through_file(
        table_of(a=["1/2/2024"], b=["13/2/2024"], c=["1,500"], d=["2,5"])
    )
    assert edges.loc[0, ["a", "c"]].tolist() == [pd.Timestamp("2024-02-01"), 1.5]


@pytest.fixture(scope="module")
def dated():
    """Dates with the day first, which only the last row shows, and amounts."""
    edges, pairs, _ = make_edge_sbm([15] * 2, random_state=0)
    rng = np.random.default_rng(0)
    days = pd.to_datetime(
        {"year": 2024, "month": 1 + 4 * pairs, "day": rng.integers(1, 13, len(pairs))}
    )
    days.iloc[-1] = pd.Timestamp("2024-09-13")
    typed = edges.assign(day=days, w=rng.integers(1, 99, len(pairs)) / 2)
    w = typed["w"].map("{:g}".format).str.replace(".", ",")
    return typed, typed.assign(day=days.dt.strftime("%d/%m/%Y"), w=w)


def test_new_rows_and_partitions_are_read_as_the_whole_column_was(dated):
    typed, text = dated
    expected = EdgeBlockModel(2, weight="w", random_state=0).fit(typed)
    for X in (text, dd.from_pandas(text, 3)):
        model = EdgeBlockModel(2, weight="w", random_state=0).fit(X)
        assert_frame_equal(model.pairs_, expected.pairs_)
        for new in (text[:3], typed[:3]):
            assert_allclose(model.score_samples(new), expected.score_samples(typed[:3]))


def test_new_text_is_never_guessed_after_a_fit_on_typed_columns(dated):
    table = dated[0].assign(late=dated[0]["w"] > 20)
    model = EdgeBlockModel(2, random_state=0).fit(table)
    assert_array_equal(model.predict(table.astype({"late": str})), model.labels_)
    with pytest.raises(ValueError, match="dayfirst="):
        model.predict(table.assign(day="01/02/2024"))


def test_a_currency_need_not_show_in_every_partition(dated):
    table = dated[0].assign(fee=dated[0].index.astype(str)[::-1])
    table.loc[len(table) // 2 :, "fee"] = "$" + table["fee"]
    for X in (table, dd.from_pandas(table, 2)):
        model = EdgeBlockModel(2, random_state=0).fit(X)
        assert model._roles.form(2).unit == "$"


def test_a_column_that_the_fit_left_out_is_not_read_again(dated):
    model = EdgeBlockModel(2, random_state=0).fit(dated[0].assign(note=np.nan))
    assert_array_equal(model.predict(dated[0].assign(note="late")), model.labels_)


def random_table(rng):
    """Return an edge list, and its columns as text in one of the usual spellings."""
    n, vertices = rng.integers(60, 200), rng.integers(15, 30)
    name = rng.choice(["{}", "{:03}", "v{}", "Zoë {}", "#{}", "O'Neil, {}", '"{}" x'])
    u, v = (pd.Series(rng.integers(vertices, size=n)) for _ in range(2))
    ends = [e if name == "{}" else e.map(name.format) for e in (u, v)]
    comma = rng.random() < 0.3
    marks = str.maketrans(".,", ",.") if comma else {}
    real = pd.Series(rng.normal(0, 2000, n).round(2)).mask(rng.random(n) < 0.1)
    gap = rng.choice(["", "NA", "?", "\\N", "null"])
    style = rng.choice(["{:.2f}", "{:,.2f}", "£{:,.2f}", "{:.2f} kg"])
    days = pd.Series(
        pd.Timestamp("2024") + pd.to_timedelta(rng.integers(300, size=n), "D")
    )
    layout = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y"])
    count, flag = pd.Series(rng.integers(100, 5000, n)), pd.Series(rng.random(n) < 0.5)
    words = pd.Series(rng.choice(["red", "NA", "20% off", "a;b", "# 1"], n))
    codes = pd.Series(rng.choice(["02139", "10001", "94110"], n))
    serial = pd.Series(7001 + 3 * np.arange(n))
    columns = [
        (real, real.map(lambda x: gap if x != x else style.format(x).translate(marks))),
        (days, days.dt.strftime(str(layout))),
        *((c, c.astype(str)) for c in (count, flag, words, codes, serial)),
    ]
    chosen = [columns[i] for i in rng.permutation(7)[: rng.integers(6)]]
    typed = {f"c{i}": column for i, (column, _) in enumerate(chosen)}
    text = [(f"C{i}", column) for i, (_, column) in enumerate(chosen)]
    names = [
        ("Source", "Target"),
        ("from", "to"),
        ("start_node", "end_node"),
        ("p", "q"),
    ]
    first, second = names[rng.integers(4)]
    i, j = np.sort(rng.choice(len(text) + 2, 2, replace=False))
    text.insert(i, (first, ends[0]))
    text.insert(j, (second, ends[1]))
    edges = pd.DataFrame({"source": ends[0], "target": ends[1], **typed})
    return edges, pd.DataFrame(dict(text))


def random_file(rng, table):
    sep, end = rng.choice(list(",;\t| ")), rng.choice(["\n", "\r\n", "\r"])
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    text = table.to_csv(sep=sep, index=rng.random() < 0.2, quoting=int(quoting))
    above = rng.choice(["", "", "# made in 2024\n", "Trips\n\n"])
    text = above + text + rng.choice(["", "", "\n\n", "# the end of the file\n"])
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"])
    return io.BytesIO(text.replace("\n", end).encode(encoding))


def test_random_tables_in_random_dialects_come_back_equal_or_get_a_message():
    read = 0
    for seed in range(150):
        rng = np.random.default_rng(seed)
        edges, table = random_table(rng)
        try:
            found = read_edges(random_file(rng, table))
        except ValueError as error:
            assert "=" in str(error), seed
            continue
        assert_frame_equal(found, edges, check_dtype=False, obj=f"seed {seed}")
        read += 1
    assert read > 120


@pytest.mark.parametrize("seed", range(12))
def test_a_file_gives_the_same_fit_as_its_table(seed):
    rng = np.random.default_rng(seed)
    table = random_table(rng)[1].rename(columns={"p": "src", "q": "dst"})
    edges = read_edges(random_file(rng, table))
    first, second = (EdgeBlockModel(2, random_state=0).fit(X) for X in (table, edges))
    assert_array_equal(first.labels_, second.labels_)
    assert_allclose(first.score_samples(table), second.score_samples(edges), rtol=1e-5)
