import bz2
import gzip
import lzma

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import io, sparse

from skline import read_edges
from skline._checks import SklineWarning

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "source,target,weight\n5,7,1.5\n7,9,1234.25\n9,5,3\n"
EDGES = {"source": [5, 7, 9], "target": [7, 9, 5], "weight": [1.5, 1234.25, 3.0]}
BODY = CLEAN.split("\n", 1)[1]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
LONG = "source,target,weight\n" + "1,2,3\n" * 1500  # Longer than the sample.
MARKET = "%%MatrixMarket matrix coordinate real general\n% note\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "edges.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_edges(path, **options)

    return read


def pairs(edges):
    return list(zip(edges["source"], edges["target"], strict=True))


FORMS = {
    "csv": CLEAN,
    "tsv": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": GERMAN,
    "decimal commas, tabs": GERMAN.replace(";", "\t"),
    "decimal commas, spaces": GERMAN.replace(";", " "),
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\xa0234"),
    "thousands commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "separator rows": CLEAN.replace("\n7", "\n,,\n7") + ",,\n",
    "closing separators": CLEAN.replace("\n", ",\n"),
    "closing separators below": "source,target,weight\n" + BODY.replace("\n", ",\n"),
    "title": "Calls from source to target, 2024\n\n" + CLEAN,
    "padded title": "Calls,,\n,,\n" + CLEAN,
    "title, spaces": "Edges from source to target\n" + CLEAN.replace(",", " "),
    "title, other names": "Calls\ncaller,callee,weight\n" + BODY,
    "export details": "Exported,2024-01-31\nBy,admin\n" + CLEAN,
    "excel's sep": "sep=;\n" + GERMAN,
    "fence": f"```csv\n{CLEAN}```\n",
    "comments": '# a "b\n' + CLEAN.replace("\n7", "\n# c, d, e\n7") + "% end\n",
    "capitals": " Source ,TARGET, Weight\n" + BODY,
    "quotes": '"source","target","weight"\n"5","7","1.5"\n"7","9","1234.25"\n9,5,3\n',
    "reversed": "weight,target,source\n1.5,7,5\n1234.25,9,7\n3,5,9\n",
    "from and to": "to,from,weight\n7,5,1.5\n9,7,1234.25\n5,9,3\n",
    "pandas": ",caller,callee,weight\n0,5,7,1.5\n1,7,9,1234.25\n2,9,5,3\n",
    "pandas twice": ",Unnamed: 0,a,b,weight\n0,0,5,7,1.5\n1,1,7,9,1234.25\n2,2,9,5,3\n",
    "row numbers last": "source,target,weight,\n5,7,1.5,1\n7,9,1234.25,2\n9,5,3,3\n",
    "write.csv": '"","a","b","weight"\n"2",5,7,1.5\n"8",7,9,1234.25\n"3",9,5,3\n',
    "write.table": '"a" "b" "weight"\n"1" 5 7 1.5\n"2" 7 9 1234.25\n"3" 9 5 3\n',
    "savetxt": "# source,target,weight\n" + BODY,
    "hash on the header": "#source,target,weight\n" + BODY,
    "snap": "# Nodes: 3\n# FromNodeId\tToNodeId\tWeight\n" + BODY.replace(",", "\t"),
    "konect": "% asym posweighted\n% 3 3 3\n5 7  1.5\n7 9\t1234.25 \n 9 5 3\n",
    "konect, tabs": "%asym weighted\n5 7\t1.5\n7 9\t1234.25\n9 5\t3\n",
    "konect, both": "% asym positive\n5 7 1.5\n7 9\t1234.25\n9 5 3\n",
    "networkx": "5 7 {'weight': 1.5}\n7 9 {'weight': np.float64(1234.25)}\n"
    "# c\n9 5 {'weight': 3}\n",
    "bare row numbers": "a,b,weight\n0,5,7,1.5\n1,7,9,1234.25\n2,9,5,3\n",
    "post before pre": "Post,Pre,weight\n7,5,1.5\n9,7,1234.25\n5,9,3\n",
    "pounds": 'source,target,weight\n5,7,£1.50\n7,9,"£1,234.25"\n9,5,3\n',
    "utf-16": CLEAN.encode("utf-16"),
    "matrix market": MARKET + "9 9 3\n" + BODY.replace(",", " "),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(read, form):
    assert_frame_equal(read(FORMS[form]), pd.DataFrame(EDGES))


@pytest.mark.parametrize(
    ("suffix", "module"), {"GZ": gzip, "bz2": bz2, "xz": lzma}.items()
)
def test_compressed_files(tmp_path, suffix, module):
    path = tmp_path / f"edges.{suffix}"
    path.write_bytes(module.compress(FORMS["matrix market"].encode()))
    assert read_edges(str(path)).to_dict("list") == EDGES


@pytest.mark.parametrize(
    "odd", ["007", "+7", "-0", "NA", "null", "1e3", "1.10", "True", "１x", str(2**63)]
)
@pytest.mark.parametrize("above", ["source,target,weight\n1,2,3\n", LONG], ids=len)
def test_one_odd_id_keeps_both_columns_as_written(read, above, odd):
    edges = read(f"{above}7,{odd},3\n")
    assert pairs(edges)[-2:] == [("1", "2"), ("7", odd)]
    assert edges["weight"].dtype == np.int64


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr("skline._input.containers._BLOCK", 2000)


@pytest.mark.parametrize("rows", range(327, 335))
def test_an_extra_field_is_caught_at_the_start_of_a_piece(read, small_pieces, rows):
    with pytest.raises(ValueError, match=f"too many fields.*line {rows + 2}"):
        read("source,target,weight\n" + "1,2,3\n" * rows + "1,2,0,5\n1,2,3\n")


@pytest.mark.parametrize(
    ("usual", "last", "expected"),
    [
        ("3", "02139", ["3", "02139"]),
        ("3", "?", [3, np.nan]),
        ("3", '"1,234.5"', [3, 1234.5]),
        ("x", "3", ["x", "3"]),
        ('"a\n# b,c,d\n"', "e", ["a\n# b,c,d", "e"]),
        ("2024-01-31", "1 Feb 2024", pd.to_datetime(["2024-01-31", "2024-02-01"])),
    ],
)
def test_a_column_has_one_type_in_every_piece(
    read, small_pieces, usual, last, expected
):
    edges = read("source,target,x\n" + f"1,2,{usual}\n" * 900 + f"1,2,{last}\n")
    assert len(edges) == 901
    assert edges["source"].dtype == np.int64
    assert pd.Index(edges["x"].iloc[-2:]).equals(pd.Index(expected))


@pytest.mark.parametrize("sep", [",", "\t"])
@pytest.mark.parametrize(
    "name", ["##ing", "%%", "#", "# of calls", "% up", "---", "```"]
)
@pytest.mark.parametrize("header", [True, False])
def test_an_id_that_starts_like_a_comment_is_kept(read, sep, name, header):
    rows = [(name, "run"), ("run", "walk"), (name, "alone"), ("walk", name)]
    rows = rows[1:] + rows[:1] if " " in name else rows
    text = pd.DataFrame(rows).to_csv(
        sep=sep, index=False, header=header and ["from", "to"]
    )
    assert pairs(read(text + "# end\n")) == rows


def test_between_spaces_a_mark_starts_a_comment_unless_the_line_is_an_edge(read):
    edges = read("ann bob\n# ann\nbob cy\n# end\n")
    assert pairs(edges) == [("ann", "bob"), ("#", "ann"), ("bob", "cy")]


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("1,2\n3,\n,4\n5,6\n", [(1, 2), (5, 6)]),
        (f"1,{2**62 + 1}\nNA,3\n4,\\N\n", [(1, 2**62 + 1)]),
        ("NA,EU\nEU,\nunknown,EU\n", [("NA", "EU")]),
    ],
)
def test_rows_that_lack_an_end_are_dropped_and_counted(read, rows, kept):
    with pytest.warns(SklineWarning, match="Dropped 2 of"):
        edges = read("from,to\n" + rows, missing_ends="drop", na_values="unknown")
    assert pairs(edges) == kept


def test_a_line_keeps_its_number_after_comments_and_dropped_rows(read):
    content = CLEAN + "# note\n1,,2\n\n1,2,oops\n"
    with pytest.warns(SklineWarning), pytest.raises(ValueError, match="on line 8"):
        read(content, missing_ends="drop")


def test_a_quote_within_a_cell_does_not_hide_a_comment(read):
    assert len(read('from,to,x\na,b,5" nail\n# a note, really\nb,c,z\n')) == 2


def test_a_long_cell_is_read(read):
    shape = "LINESTRING (" + "10.5 20.25, " * 30_000 + "0 0)"
    edges = read(f'source,target,shape\n1,2,"{shape}"\n2,3,POINT\n')
    assert edges["shape"].tolist() == [shape, "POINT"]


@pytest.mark.parametrize("beside", ["0.5", "", "007"])
def test_long_integers_are_exact(read, beside):
    edges = read(f"source,target,x\n{2**63 - 1},{2**63 - 2},{beside}\n,,\n-4,0,1\n")
    assert pairs(edges) == [(2**63 - 1, 2**63 - 2), (-4, 0)]


def test_ids_that_differ_invisibly_are_one(read):
    edges = read("source,target\nZo\xeb A,Zoe\u0308\xa0A \n")
    assert pairs(edges) == [("Zo\xeb A", "Zo\xeb A")]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("0,1\n1,2\n", (0, 1)),
        ("1\t2\n2\t3\t\n", (1, 2)),
        ("0 1\n", (0, 1)),
        ("0 1 1\n1 2 2\n2 3 3\n", (0, 1)),
        ("1;2;0,5\n2;3;1,5\n", (1, 2)),
        ("1 2 0,5\n2 3 1,5\n", (1, 2)),
        ("ann bob\nbob cy\n", ("ann", "bob")),
        ("ann,bob,NA\ncy,di,2\nbob,cy,1\n", ("ann", "bob")),
        ("ann,bob,1.5\ncy,di,2\n", ("ann", "bob")),
        ("Ann Lee,Bob Ray\nBob Ray,Cy Orr\n", ("Ann Lee", "Bob Ray")),
        ("Lee, Ann\tRay, Bob\nRay, Bob\tOrr, Cy\n", ("Lee, Ann", "Ray, Bob")),
        ("node1,node2\nnode2,node3\n", ("node1", "node2")),
        ("u1,i7\nu2,i8\n", ("u1", "i7")),
        ("v3,v4,\nv4,v5,\nv1,v2,0.5\nv2,v3,\n", ("v3", "v4")),
        ("a,b,{}\nb,c,x\n", ("a", "b")),
        ("from\tto\n,\t;\n|\t,\n", (",", ";")),
        ('from,to,x\n# ann,cy,3\nann,bob,5" nail\n', ("ann", "bob")),
        ("NA,1\n2,3\n", ("NA", "1")),
        ("#ai,#ml\n#ml,#nlp\n", ("#ai", "#ml")),
        ("#ai,7\n8,#ai\n", ("#ai", "7")),
        ("#made by hand\n#Nodes: 3\n1 2\n2 3\n", (1, 2)),
        ("from,to\nann,bob\n", ("ann", "bob")),
        ("gene1,gene2\nTP53,ATM\n", ("TP53", "ATM")),
        ("user,item\nu1,i7\nu2,i8\n", ("u1", "i7")),
        ("a,b,day\nann,bob,2024-01-05\n", ("ann", "bob")),
        ("t i j\n20 5 7\n40 7 9\n", (5, 7)),
        ("id,source_id,target_id\n1,5,7\n2,7,9\n", (5, 7)),
        ("Id;Type;Source;Target\n0;Directed;5;7\n", (5, 7)),
        (",0,1\n0,5,7\n1,7,9\n2,9,5\n", (5, 7)),
    ],
)
def test_the_first_edge_is_found(read, content, first):
    assert pairs(read(content))[0] == first


# The file, what the error says, the arguments that settle it, and then the last edge.
DOUBTS = [
    ("who,whom\nann,bob\n", "header=True", {"header": True}, ["ann", "bob"]),
    ("0,1\nann,bob\n", "header=True", {"header": True}, ["ann", "bob"]),
    ("from,to\nwent,to\n", "header=True", {"header": True}, ["went", "to"]),
    (
        'from,to,x,y\n1,2,1.125,"1,2"\n',
        "decimal=",
        {"text": "y", "decimal": "."},
        [1, 2, 1.125, "1,2"],
    ),
    ("ann,1\n2,3\n", "header=False", {"header": False}, ["2", "3"]),
    ("a,b,x;y\nb,c,x;z\n", "sep=", {"sep": ","}, ["b", "c", "x;z"]),
    ("1:2\n2:3\n", "sep=", {"sep": ":"}, [2, 3]),
    ("My first graph\n1 2\n2 3\n", "skiprows=", {"skiprows": 1}, [2, 3]),
    ("Calls\n1,2\n2,3\n", "skiprows=", {"skiprows": 1}, [2, 3]),
    ("By,admin\nsource,target\n1,2\n", "skiprows=1", {"skiprows": 1}, [1, 2]),
    ("3 4\n1 2\n2 3\n1 3\n3 1\n", "skiprows=1", {"skiprows": 1}, [3, 1]),
    (CLEAN + "Total,21,9\n", "skipfooter=1", {"skipfooter": 1}, [9, 5, 3]),
    ("from,to\nBP,Eni\nTotal,BP\n", "skipfooter=0", {"skipfooter": 0}, ["Total", "BP"]),
    (CLEAN + "3 rows\n", "line 5 has no target", {"skipfooter": 1}, [9, 5, 3]),
    ("from;to;w\n1;2;1.500\n", "decimal=", {"decimal": ","}, [1, 2, 1500]),
    ("from;to;w\n1;2;1,500\n", "decimal=", {"decimal": ","}, [1, 2, 1.5]),
    ('from,to,w\n1,2,"1,500"\n', "decimal=", {"decimal": "."}, [1, 2, 1500]),
    (CLEAN + "1,2,tbc\n5,7,2\n", "'tbc' on line 5", {"na_values": "tbc"}, [5, 7, 2]),
    ("200 1 2\n200 2 3\n220 3 1\n", "source=", {"source": 1, "target": 2}, [3, 1, 220]),
    ("(0, 0) (0, 1)\n(0, 1) (1, 1)\n", "brackets", {"sep": ","}, ["(0", "1) (1", "1)"]),
    (
        "from,to,paid\n1,2,01/02/2024\n",
        "line 2 could have the day.*dayfirst=",
        {"dayfirst": True},
        [1, 2, pd.Timestamp("2024-02-01")],
    ),
    (LONG + "1,2,K\n", "'K' on line 1502", {"text": ["weight"]}, [1, 2, "K"]),
    ("from,to\n1,2.0\n2,3.0\n", "ids='integer'", {"ids": "integer"}, [2, 3]),
    ('from,to\n1300,2\n2,"1,300"\n', "ids='integer'", {"ids": "integer"}, [2, 1300]),
    ("1.0e+00 2.0\n2.0 3.0\n", "saved as a float", {"ids": "integer"}, [2, 3]),
    ("1,2\n2,1.2E+18\n", "rounded", {"ids": "text"}, ["2", "1.2E+18"]),
    ("1,2\n#2,3\n", "comment", {"ids": "text"}, ["#2", "3"]),
    ("from,to\nid,id\n1,2\n2,3\n3,1\n", "units", {"ids": "text"}, ["3", "1"]),
    ("id,a,b\n1,5,7\n2,7,9\n", "row numbers", {"source": "A", "target": 2}, [7, 9, 2]),
    ("1,a,b\n2,b,c\n3,c,a\n", "row numbers", {"source": 1, "target": 2}, ["c", "a", 3]),
    ("a -> b\nb -> c\n", "relation", {"source": 0, "target": 2}, ["b", "c", "->"]),
    ("0.5 1 2\n1.5 2 3\n", "fractions", {"source": 1, "target": -1}, [2, 3, 1.5]),
    ("a,b,from,to\n1,2,8,9\n", "source=", {"source": "a", "target": "b"}, [1, 2, 8, 9]),
    (",b,w\nx,y,1\n", "source=", {"source": 0, "target": 1}, ["x", "y", 1]),
    ("0 1 2\n1 0 3\n2 3 0\n", "to_edge_list", {"source": 0, "target": 1}, [2, 3, 0]),
    (b"from,to\nZo\xeb,A\n", "encoding=", {"encoding": "cp1252"}, ["Zo\xeb", "A"]),
    (CLEAN.encode("utf-16-le"), "encoding=", {"encoding": "utf-16-le"}, [9, 5, 3]),
]


@pytest.mark.parametrize(
    ("content", "message", "options", "last"), DOUBTS, ids=[d[1] for d in DOUBTS]
)
def test_a_doubt_is_an_error_that_an_argument_settles(
    read, content, message, options, last
):
    with pytest.raises(ValueError, match=message):
        read(content)
    assert read(content, **options).iloc[-1].tolist() == last


BROKEN = {
    "no edges": "# nothing\n",
    "no edges below": "source,target\n",
    "line 4 has no source": "source,target\n1,2\n\n,3\n",
    "Line 2.*4 fields": "source,target,weight\n1,2,0,5\n2,3,1,5\n",
    "line 1502": LONG + "1,2,0,5\n",
    "Line 1.*4 fields": "1 2 3 4\n2 3\n3 4\n",
    "never closed": 'source,target\n1,2\n"2,3\n3,4\n',
    "quote on line 2": 'source\ttarget\tnote\n1\t2\t"a\n2\t3\tb"\n',
    "repeated on line 5": CLEAN + CLEAN,
    "adjacency matrix": ",a,b\na,0,1\nb,1,0\n",
    "announces 4": MARKET + "3 3 4\n1 2 1\n",
    "Line 2.*not two ids and a dict": "1 2 {}\n2 3 {'weight': open('x')}\n",
    "announces 10 entries": "%%MatrixMarket matrix array real symmetric\n4 4\n1\n2\n",
    "'7 8' has fewer than 3": "1 2 3\n" * 500 + "7 8\n",
    "quote on line 3": 'from,to,x\n1,2,a\n2,3,"b\n3,4,c\n4,5,d"\n',
    "but also 'today'": "from,to,x\n" + "1,2,2024-01-31\n" * 500 + "1,2,today\n",
    "line 3 has no target": "source,target\n1,2\n3,\\N\n",
    "Pajek": '*Vertices 2\n1 "a"\n2 "b"\n*Edges\n1 2\n',
    "GraphML": '<?xml version="1.0"?>\n<graphml/>\n',
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_is_an_error_that_names_the_cause(read, message):
    with pytest.raises(ValueError, match=message):
        read(BROKEN[message])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "caller"}, "source must be one of"),
        ({"target": 3}, "from 0 to 2"),
        ({"source": 1}, "must differ"),
        ({"header": 0}, "header must be"),
        ({"sep": "::"}, "sep must be"),
        ({"text": ["kind"]}, "text must be"),
    ],
)
def test_bad_arguments(read, options, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN, **options)


def test_covariates_get_their_types(read):
    edges = read(
        "from;to;x;y;region;known;source\n"
        '1;2;1.500;0,5;NA;TRUE;"a;\n# b"\n'
        "2;3;NA;2;;FALSE;c\n"
        "3;1;2;2;EU;FALSE;c\n"
    )
    expected = {
        "source": [1, 2, 3],
        "target": [2, 3, 1],
        "x": [1500, np.nan, 2],
        "y": [0.5, 2, 2],
        "region": ["NA", np.nan, "EU"],
        "known": [True, False, False],
        "source.1": ["a;\n# b", "c", "c"],
    }
    assert_frame_equal(edges, pd.DataFrame(expected))


def test_names_that_differ_only_in_case_are_both_kept(read):
    edges = read("source,target,X,x,x\n1,2,3,4,5\n")
    assert edges.iloc[0, 2:].to_dict() == {"X": 3, "x": 4, "column_4": 5}


@pytest.mark.parametrize("top", ["% bip unweighted\n", MARKET + "2 3 2\n"])
def test_a_bipartite_file_is_pointed_out(read, top):
    with pytest.warns(SklineWarning, match="bipartite=True") as caught:
        assert pairs(read(top + "1 1 1\n2 3 1\n")) == [(1, 1), (2, 3)]
    assert caught[0].filename == __file__


@pytest.mark.parametrize("container", [sparse.coo_array, np.array])
@pytest.mark.parametrize(("symmetry", "n_edges"), [("symmetric", 3), ("general", 5)])
def test_matrix_market_as_scipy_writes_it(tmp_path, container, symmetry, n_edges):
    matrix = np.array([[1.5, 2, 0], [2, 0, 3], [0, 3, 0]])
    io.mmwrite(tmp_path / "a.mtx", container(matrix), symmetry=symmetry)
    edges = read_edges(tmp_path / "a.mtx")
    assert len(edges) == n_edges
    assert (matrix[edges["source"] - 1, edges["target"] - 1] == edges["weight"]).all()
