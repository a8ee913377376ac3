"""One rule finds the ends, in a file and in a table."""

import io

import numpy as np
import pandas as pd
import pytest

from skline import read_edges
from skline._edges.rows import open_roles


def columns(seed, n, vertices):
    rng = np.random.default_rng(seed)
    u, v, item = rng.integers(vertices, size=(3, n))
    epoch = 1_700_000_000 + np.sort(rng.integers(10**7, size=n))
    year = rng.integers(1990, 2020, n)
    return {
        "u": u,
        "v": v,
        "U": [f"Dock {i}" for i in u],
        "V": [f"Dock {i}" for i in v],
        "item": [f"item{i}" for i in item],
        "city_u": [f"City {i % 12}" for i in u],
        "city_v": [f"City {i % 12}" for i in v],
        "row": np.arange(n),
        "serial": 7001 + 3 * np.arange(n),
        "bike": 10**6 + rng.integers(50, size=n),
        "seconds": 10**5 + rng.integers(600, size=n),
        "count": rng.poisson(9, n),
        "tally": rng.poisson(9, n),
        "few": rng.integers(5, size=n),
        "rare": rng.integers(5, size=n),
        "real": rng.normal(size=n).round(3),
        "kind": rng.choice(["up", "down"], n),
        "begin": epoch,
        "finish": epoch + rng.integers(60, 900, n),
        "time": pd.to_datetime(epoch, unit="s").astype(str),
        "later": pd.to_datetime(epoch + 540, unit="s").strftime("%d/%m/%Y %H:%M"),
        "year": year,
        "until": year + rng.integers(4, size=n),
    }


# The header, what each column holds, and the positions of the ends or None to ask.
CASES = [
    ("id,seconds,start_station,end_station", "serial seconds U V", (2, 3)),
    ("pickup,dropoff,fare,pickup_zone,dropoff_zone", "time later real U V", (3, 4)),
    ("start,end,PULocationID,DOLocationID", "begin finish u v", (2, 3)),
    ("x0,from,to", "real u v", (1, 2)),
    ("post,pre,count", "v u count", (1, 0)),
    ("Callee,Caller", "V U", (1, 0)),
    ("index,p,q", "row u v", (1, 2)),
    ("src_port,src_ip,dst_port,dst_ip", "count U tally V", (1, 3)),
    (
        "flight,carrier,origin_state,origin,dest_state,dest",
        "bike item city_u U city_v V",
        (3, 5),
    ),
    ("id,from_id,to_id,from_city,to_city", "row u v city_u city_v", (1, 2)),
    ("id,person,company,from,to", "row U item year until", None),
    ("person,company,from,to,share", "U item year until real", None),
    ("p,q,c,d", "u v count tally", (0, 1)),
    ("user,item,rating,time", "U item count begin", (0, 1)),
    ("p,q,target", "u v kind", (0, 1)),
    ("p,source", "v u", (1, 0)),
    ("from_city,to_city,from_dock,to_dock", "city_u city_v U V", None),
    ("from,to,origin,destination", "u v U V", None),
    ("bike,rider,start_station,end_station", "bike item U V", (2, 3)),
    ("bike,rider,from_id,to_id", "bike item u v", (2, 3)),
    ("pupil,tutor,pre,post", "bike item u v", None),
    ("gene,drug,target", "U item bike", None),
    ("pickup,dropoff,fare", "time later real", None),
    ("", "u v count tally", (0, 1)),
    ("", "U item real kind", (0, 1)),
    ("", "U kind item", None),
    ("", "bike u v", None),
    ("V1,V2,V3", "bike u v", None),
    ("", "bike seconds U V", None),
    ("", "time u v", (1, 2)),
    ("", "real u v", None),
    ("fare,p,q", "real u v", (1, 2)),
    ("student,school,mark", "serial u v", None),
    ("student,school,mark", "year u v", None),
    ("user,item,clicks,views", "U item few rare", (0, 1)),
]


def outcomes(header, contents, size):
    made = columns(0, *size)
    table = pd.DataFrame({i: made[key] for i, key in enumerate(contents.split())})
    table.columns = header.split(",") if header else table.columns
    file = io.StringIO(table.to_csv(index=False, header=bool(header)))
    return table, lambda: open_roles(table), lambda: read_edges(file)


@pytest.mark.parametrize(("header", "contents", "ends"), CASES)
def test_the_ends_are_found_or_asked_for(header, contents, ends):
    table, roles, edges = outcomes(header, contents, (400, 40))
    if ends is None:
        for call in (roles, edges):
            with pytest.raises(ValueError, match=r"Are the ends.*source= and target="):
                call()
    else:
        assert (roles().source, roles().target) == ends
        assert (edges().iloc[:, :2] == table.iloc[:, list(ends)].to_numpy()).all(
            axis=None
        )


def test_a_large_sparse_graph_is_known_by_the_range_of_its_ids():
    """Its sample shares hardly an id, and two columns of counts share many values."""
    size = 30_000, 10**7
    assert outcomes("", "u v count tally", size)[1]().source == 0
    with pytest.raises(ValueError, match=r"\(0, 1\) or \(1, 2\)"):
        outcomes("", "count u v", size)[1]()


def test_the_message_names_the_candidates_and_the_cause():
    with pytest.raises(ValueError, match=r"\('p', 'q'\).*'how' has so few values"):
        outcomes("p,how,q", "U kind item", (400, 40))[1]()


@pytest.mark.parametrize("argument", ["weight", "source"])
def test_names_match_in_any_letter_case_but_an_exact_one_first(argument):
    table = pd.DataFrame([[1, 2, 3, 4, 5]], columns=["source", "target", "W", "x", "X"])
    for name, place in (("w", 2), (" W", 2), ("x", 3), ("X", 4)):
        assert getattr(open_roles(table, **{argument: name}), argument) == place


@pytest.mark.parametrize("told", [{"bipartite": True}, {"covariates": ["c", "d"]}])
def test_the_other_arguments_settle_a_doubt(told):
    table, roles, _ = outcomes("user,item,c,d", "U item count tally", (400, 40))
    with pytest.raises(ValueError, match=r"\('user', 'item'\) or \('c', 'd'\)"):
        roles()
    assert open_roles(table, **told).target == 1
