"""What may hold a file, and the limits on its size."""

import gzip
import io
import sys
import zipfile

import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

from skline import SklineWarning, read_edges
from skline._input import containers

pytestmark = pytest.mark.filterwarnings("error::skline.SklineWarning")

TABLE = pd.DataFrame(
    {
        "Amount": [1.5, None, -3.25],
        "From": ["Zoë", "007", "NA"],
        "To": ["007", "NA", "Zoë"],
        "zip": ["02139", "10001", "02139"],
        "paid": pd.to_datetime(["2024-01-31 09:30", "2024-02-01 00:00", None]),
    }
)
EDGES = TABLE.iloc[:, [1, 2, 0, 3, 4]].set_axis(
    ["source", "target", "amount", "zip", "paid"], axis=1
)
CSV = TABLE.to_csv(index=False).encode()


def zipped(**files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def saved(write, **options):
    write(data := io.BytesIO(), **options)
    return data.getvalue()


class Pipe(io.BytesIO):
    def seekable(self):
        return False


HOLDERS = {
    "csv": CSV,
    "gzip": gzip.compress(CSV),
    "zip": zipped(**{"a/": b"", "a/edges.csv": CSV, "__MACOSX/._edges.csv": b"\0"}),
    "utf-16 in gzip": gzip.compress(CSV.decode().encode("utf-16")),
    "big-endian": b"\xfe\xff" + CSV.decode().encode("utf-16-be"),
    "parquet": saved(TABLE.to_parquet),
    "parquet with an index": saved(TABLE.set_index(["From", "To"]).to_parquet),
    "feather": saved(TABLE.to_feather),
    "excel": saved(TABLE.to_excel, index=False),
    "excel with a margin": saved(TABLE.to_excel, startrow=2, startcol=1),
}


def assert_edges(edges):
    assert_frame_equal(edges.astype({"paid": EDGES["paid"].dtype}), EDGES)


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_container_gives_the_table_from_a_path_or_an_open_file(holder, tmp_path):
    (path := tmp_path / "edges").write_bytes(HOLDERS[holder])
    assert_edges(read_edges(path))
    assert_edges(read_edges(Pipe(HOLDERS[holder])))
    with path.open("rb") as file:
        assert_edges(read_edges(file))
        assert not file.closed


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_file_that_is_open_as_text(end):
    assert_edges(read_edges(io.StringIO(CSV.decode().replace("\n", end))))


def test_long_ids_in_parquet_stay_exact_beside_a_gap():
    table = pl.DataFrame({"src": [2**62 + 1, None], "dst": [2**62 + 3, 1]})
    with pytest.warns(SklineWarning, match="Dropped 1 of 2"):
        edges = read_edges(io.BytesIO(saved(table.write_parquet)), missing_ends="drop")
    assert edges.to_numpy().tolist() == [[2**62 + 1, 2**62 + 3]]
    assert edges["source"].dtype == "int64"


def test_typed_formats_keep_their_numbers_and_take_the_options():
    table = pd.DataFrame(
        {"src": [1, 2], "dst": [2, 3], "w": [1.125, -999], "x": ["1,5", "2"]}
    )
    for data in (saved(table.to_excel, index=False), saved(table.to_parquet)):
        edges = read_edges(io.BytesIO(data), na_values=[-999])
        assert edges.fillna(0).iloc[:, 2:].to_numpy().tolist() == [[1.125, 1.5], [0, 2]]


def test_one_of_several_sheets_is_chosen_by_the_user():
    with pd.ExcelWriter(data := io.BytesIO()) as book:
        TABLE[:1].to_excel(book, sheet_name="old", index=False)
        TABLE.to_excel(book, sheet_name="new", index=False)
    with pytest.raises(ValueError, match=r"sheet= .*'old', 'new'"):
        read_edges(io.BytesIO(data.getvalue()))
    assert_edges(read_edges(io.BytesIO(data.getvalue()), sheet="new"))


@pytest.mark.parametrize(
    ("holder", "library"), [("parquet", "pyarrow"), ("excel", "openpyxl")]
)
def test_a_missing_library_names_its_extra(holder, library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=rf"skline\[{holder}\]"):
        read_edges(io.BytesIO(HOLDERS[holder]))


ROWS = b"1,2\n" * 2**20
REFUSED = {
    "holds 2 files": zipped(a=CSV, b=CSV),
    "cut short": gzip.compress(CSV)[:-20],
    "damaged": zipped(a=CSV)[:-20],
    "expands more than 100": gzip.compress(ROWS) * 10,
    "more than 100 times": zipped(a=ROWS * 3),
    "Line 2 is longer": b"a,b\n" + b"1" * (containers.LONGEST_LINE + 1),
    "limit of 10,000 columns": b"7," * 10_000 + b"7\n",
    "announces 1000000000000": b"%%MatrixMarket matrix array real general\n"
    b"1000000 1000000\n1\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_file_past_a_limit_or_damaged_gets_a_short_message(message, monkeypatch):
    monkeypatch.setattr(containers, "_FREE_EXPANSION", 2**23)
    with pytest.raises(ValueError, match=message) as caught:
        read_edges(io.BytesIO(REFUSED[message]))
    assert len(str(caught.value)) < 200


def test_a_small_file_may_expand_by_any_ratio():
    assert len(read_edges(io.BytesIO(gzip.compress(ROWS)))) == 2**20


def test_a_file_too_large_for_the_memory_is_not_read(tmp_path):
    with (tmp_path / "edges").open("wb") as file:
        file.truncate(2**42)
    with pytest.raises(ValueError, match="Reading the file would need"):
        read_edges(tmp_path / "edges")
