"""Edge-list files, read into a table."""

import bz2
import csv
import gzip
import io
import lzma
import os
import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd
from scipy.io import mmread

from skline._checks import SklineWarning, check_count, check_option
from skline._input.dialects import Layout, find_layout
from skline._input.file_ends import Column, find_ends, is_unnamed, position
from skline._input.file_table import read_table
from skline._input.file_values import MISSING, read_covariates, read_ids
from skline._input.graphs import edge_table, to_edge_list

_OPENERS: dict[str, Callable] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_MATRIX_MARKET = re.compile(
    r"\s*%+MatrixMarket +matrix +(?P<form>\w+) +\w+ +(?P<symmetry>\S+).*\n"
    r"(?:[ \t]*(?:%.*)?\n)*[ \t]*(?P<rows>\d+)\s+(?P<columns>\d+)[ \t]*(?P<size>\d*)",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


def _read_text(path: Path, encoding: str, skiprows: int, skipfooter: int) -> str:
    opener = _OPENERS.get(path.suffix.lower(), open)
    try:
        with opener(path, "rt", encoding=encoding) as file:
            text = file.read()
    except UnicodeError as error:
        raise ValueError(
            f"{path.name} is not {encoding} text ({error}). Pass encoding=, such as "
            "'cp1252' or 'utf-16'; save a spreadsheet as CSV."
        ) from None
    if "\0" in text:  # pandas would end the field there, without a word.
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"Line {line} holds a NUL. Remove it, or check encoding=.")
    # Ids that differ only invisibly are one vertex.
    text = unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\xa0", " "))
    if skipfooter:
        text = "\n".join(text.rstrip().split("\n")[:-skipfooter])
    if skiprows:
        text = "\n" * skiprows + "".join(text.split("\n", skiprows)[skiprows:])
    return text if text.endswith("\n") else text + "\n"


def _column_names(layout: Layout) -> list[str]:
    """Put the names in lower case, unless that alone tells two of them apart."""
    names = layout.names or [""] * len(layout.columns)
    lower = [name.lower() for name in set(names)]
    names = [name.lower() if lower.count(name.lower()) == 1 else name for name in names]
    for i, name in enumerate(names):
        if is_unnamed(name) or name in names[:i]:
            names[i] = f"column_{i}"
    return names


def _check_rows(table: pd.DataFrame, layout: Layout, ends: tuple[int, int]) -> None:
    """Stop at a row that lacks an end, or repeats the header."""
    if table[ends[0]].dtype.kind == "i":
        return
    for end, i in zip(("source", "target"), ends, strict=True):
        if (empty := table[i] == "").any():
            raise ValueError(
                f"The edge on {layout.locate(int(empty.argmax()))} has no {end}. "
                "Correct that line, leave out lines above or below the edges with "
                "skiprows= or skipfooter=, or name other columns with source= and "
                "target=."
            )
    if layout.names:
        again = table[ends[0]] == layout.names[ends[0]]
        again &= table[ends[1]] == layout.names[ends[1]]
        if again.any():
            raise ValueError(
                f"The header is repeated on {layout.locate(int(again.argmax()))}. "
                "Remove that line, or pass header=False if both are edges."
            )


def _check_units(layout: Layout, ends: tuple[int, int]) -> None:
    """Stop at a second header row, such as one of units, above integer ids."""
    first = {layout.columns[i][0] for i in ends}
    below = [cell for i in ends for cell in layout.columns[i][1:]]
    words = not any(re.search(r"\d", cell) or cell in MISSING for cell in first)
    if layout.names and words and len(below) > 4 and all(map(str.isdigit, below)):
        raise ValueError(
            f"The words on {layout.locate(0)}, above integer ids, could be units or a "
            "second header. Remove that line, or pass ids='text' if it is an edge."
        )


def _check_total(table: pd.DataFrame, layout: Layout) -> None:
    last = table[0].iloc[-1]
    if _TOTAL.fullmatch(str(last)) and not table.iloc[:-1].isin([last]).any(axis=None):
        raise ValueError(
            f"{last!r} on {layout.locate(len(table) - 1)} could start a row of totals. "
            "Pass skipfooter=1 to leave it out, or skipfooter=0 if it is an edge."
        )


def _check_size_line(table: pd.DataFrame, layout: Layout) -> None:
    """Stop at a first row that gives the numbers of vertices and of edges."""
    first = [cells[0] for cells in layout.columns]
    if layout.names or len(table) < 5 or first[-1] != str(len(table) - 1):
        return
    ends = table[[0, 1]].to_numpy()
    if ends.dtype.kind == "i" and ends[1:].max() <= ends[0, : len(first) - 1].max():
        raise ValueError(
            f"{first} on {layout.locate(0)} could count the vertices and the edges. "
            f"Pass skiprows={layout.start + 1} to leave it out, or skiprows=0 if it is "
            "an edge."
        )


def _is_filler(column: pd.Series, layout: Layout, i: int, ends: Sequence[int]) -> bool:
    """Recognise row numbers under a blank, and what a closing separator leaves."""
    if layout.names and not is_unnamed(layout.names[i]):
        return False
    if layout.names and column.dtype.kind in "if":
        counts = column.iloc[0] in (0, 1) and (column.diff().iloc[1:] == 1).all()
        if counts or (i < min(ends) and column.dtype.kind == "i"):
            return True
    return bool(column.isna().all())


def _warn_if_bipartite(content: str, market: re.Match | None) -> None:
    oblong = market and market["rows"] != market["columns"]
    if oblong or re.match(r"%\s*bip\b", content):
        warnings.warn(
            "The file is bipartite: the same number in its two columns means two "
            "different vertices. Pass bipartite=True to the estimator.",
            SklineWarning,
            stacklevel=3,
        )


def _read_dense_market(content: str, market: re.Match) -> pd.DataFrame:
    general = market["symmetry"].lower() == "general"
    edges = to_edge_list(mmread(io.BytesIO(content.encode())), bipartite=general)
    edges[["source", "target"]] += 1
    return edges


def read_edges(
    path: str | os.PathLike,
    *,
    source: Column | None = None,
    target: Column | None = None,
    header: bool | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    ids: str = "auto",
    text: Sequence[str] = (),
    na_values: Sequence[str] = (),
    skiprows: int | None = None,
    skipfooter: int | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read a file with a line for each edge.

    Reads CSV, TSV, SNAP, KONECT, Gephi, R's ``write.csv`` and Matrix Market files.
    The form is told from the content. Where that leaves two readings open, the error
    names the argument that chooses one, so the options are rarely needed.

    Parameters
    ----------
    path : str or path-like
        The file. It is decompressed if its name ends in ``.gz``, ``.bz2`` or ``.xz``.
    source, target : str or int, default=None
        The columns of the ends, by name or by position in the file, from 0. By
        default, those that the header calls ``source`` and ``target``, ``from`` and
        ``to`` or the like, and otherwise the first two after any row names.
    header : bool, default=None
        Whether a line of column names comes before the edges.
    sep : str, default=None
        The character between fields; ``" "`` stands for any run of spaces and tabs.
        By default a tab, semicolon, comma, bar or space, whichever fits.
    decimal : {".", ","}, default=None
        The decimal mark. The other mark, or a space, may group thousands.
    ids : {"auto", "text", "integer"}, default="auto"
        With ``"auto"``, ids are 64-bit integers if every id in both columns is
        written as a plain one, and otherwise text: ``007``, ``1.10`` and ``NA`` stay
        as they are. ``"integer"`` reads ``007`` and ``7.0`` as 7.
    text : list of str, default=()
        Other columns to keep as text, such as categories that look like numbers.
    na_values : list of str, default=()
        Marks of a missing value in the other columns. An empty cell is always one,
        and in a column of numbers so are ``NA``, ``NaN``, ``null`` and the like.
    skiprows, skipfooter : int, default=None
        The numbers of lines to leave out at the top and at the bottom. Comments, and
        a title above a header, need neither.
    encoding : str, default="utf-8"
        The encoding of the text.

    Returns
    -------
    pandas.DataFrame of shape (n_edges, n_columns)
        ``source``, ``target``, and then the other columns, with their names in lower
        case. One that has no name is called ``column_2`` and so on, after its position.
        Row numbers under a blank header cell are left out.

    See Also
    --------
    to_edge_list : The same table from a graph object or a matrix.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skline import read_edges
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "calls.csv")
    ...     _ = path.write_text("Source;Target;Hours\\n007;NA;1,5\\nNA;7;0,25\\n")
    ...     read_edges(path)
      source target  hours
    0    007     NA   1.50
    1     NA      7   0.25
    """
    check_option(ids, "ids", ("auto", "text", "integer"))
    check_count(skiprows, "skiprows", least=0, also=(None,))
    check_count(skipfooter, "skipfooter", least=0, also=(None,))
    if header is not None:
        # Not 0 or 1: pandas' header=0 means that there is one.
        check_option(header, "header", (True, False))
    if decimal is not None:
        check_option(decimal, "decimal", (".", ","))
    sep = " " if sep == r"\s+" else sep
    if sep is not None and not (isinstance(sep, str) and len(sep.encode()) == 1):
        raise ValueError(f"sep must be one ASCII character; got {sep!r}.")
    text = [text] if isinstance(text, str) else text
    gaps = {"", *map(str, [na_values] if isinstance(na_values, str) else na_values)}

    content = _read_text(
        Path(path).expanduser(), encoding, skiprows or 0, skipfooter or 0
    )
    market = _MATRIX_MARKET.match(content)
    _warn_if_bipartite(content, market)
    if market and market["form"].lower() == "array":
        return _read_dense_market(content, market)
    if market:
        # The entries are an edge list already; SciPy would mirror and renumber them.
        content = "\n" * market[0].count("\n") + content[market.end() :]
        header = False
    try:
        layout = find_layout(content, sep, header, (source, target))
    except csv.Error as error:
        raise ValueError(f"A quote is opened and never closed ({error}).") from None
    width = len(layout.columns)
    if market:
        layout.names = ["source", "target", "weight", "imaginary"][:width]
    ends = find_ends(layout.names, layout.columns, source, target)
    names = _column_names(layout)

    verbatim = {position(name, "text", names, width) for name in text}
    unparsed = verbatim | ({*ends} if ids == "text" else set())
    if decimal == "," or (decimal is None and layout.may_have_decimal_commas()):
        unparsed |= set(range(width)).difference(ends)
    table = read_table(layout, ends, unparsed, MISSING | gaps)
    _check_rows(table, layout, ends)
    if ids != "text":
        _check_units(layout, ends)
    if skipfooter is None:
        _check_total(table, layout)
    if skiprows is None:
        _check_size_line(table, layout)
    if market and market["size"] != str(len(table)):
        raise ValueError(
            f"The file announces {market['size']} entries, but holds {len(table)}."
        )

    others = [i for i in range(width) if i not in ends]
    columns = {names[i]: table[i] for i in others}
    cells = {names[i]: table[i] for i in others if table[i].dtype.kind == "O"}
    free = {name: cells[name] for name in cells if names.index(name) not in verbatim}
    columns |= read_covariates(free, MISSING | gaps, decimal, layout.sep, layout.locate)
    for name in cells:
        if columns[name].dtype.kind == "O":
            columns[name] = cells[name].mask(cells[name].isin(gaps))
    for i in others:
        if _is_filler(pd.Series(columns[names[i]]), layout, i, ends):
            del columns[names[i]]
    pair = table[ends[0]], table[ends[1]]
    return edge_table(*read_ids(*pair, ids, layout.locate), columns.items())
