"""Edge-list files, read into a table."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from skline._checks import SklineWarning, check_count, check_option
from skline._input import formats
from skline._input.containers import load
from skline._input.dialects import find_layout
from skline._input.doubts import refuse_matrix
from skline._input.ends import find_ends
from skline._input.file_rows import check_lines, check_rows, lacking_ends
from skline._input.file_table import Parser
from skline._input.graphs import edge_table
from skline._input.ids import read_ids
from skline._input.names import is_unnamed, position, row_labels
from skline._input.spellings import BLANK
from skline._input.table import BadRow, open_table
from skline._input.values import type_text


def _column_names(names: list) -> list[str]:
    """Put the names in lower case, unless that alone tells two of them apart."""
    lower, found = Counter(str(name).lower() for name in set(names)), {}
    for i, name in enumerate(names):
        text = str(name).lower() if lower[str(name).lower()] == 1 else name
        found[
            f"column_{i}" if name == i or is_unnamed(name) or text in found else text
        ] = i
    return list(found)


def _is_filler(column: pd.Series, names: list, i: int) -> bool:
    """Recognise row numbers under a blank, and what a closing separator leaves."""
    if is_unnamed(names[i]) and column.dtype.kind == "i":
        counts = column.iloc[0] in (0, 1) and (column.diff().iloc[1:] == 1).all()
        return counts or i in row_labels(names)
    return (names[i] == i or is_unnamed(names[i])) and bool(column.isna().all())


def _warn(message: str) -> None:
    warnings.warn(message, SklineWarning, stacklevel=3)


def read_edges(
    path: Any,
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    header: bool | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    ids: str = "auto",
    text: Sequence[str] = (),
    na_values: Sequence[str] = (),
    missing_ends: str = "raise",
    skiprows: int | None = None,
    skipfooter: int | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """Read a file with a line for each edge.

    Reads CSV, TSV, SNAP, KONECT, networkx's lists, Matrix Market, Parquet, Feather and
    Excel. The form is told from the content. Where that leaves two readings open, the
    error names the argument that chooses one, so the options are rarely needed.

    Parameters
    ----------
    path : str, path-like or open file
        The file, which may be compressed with gzip, bzip2, xz or zip.
    source, target : str or int, default=None
        The columns of the ends, by name or by position in the file, from 0. By
        default, the pair that the columns' names and values point to.
    header : bool, default=None
        Whether a line of column names comes before the edges.
    sep : str, default=None
        The character between fields; ``" "`` stands for any run of spaces and tabs.
        By default a tab, semicolon, comma, bar or space, whichever fits.
    decimal : {".", ","}, default=None
        The decimal mark. The other mark, or a space, may group thousands.
    dayfirst : bool, default=None
        Whether 01/02/2024 is in February. By default, as the other dates show.
    ids : {"auto", "text", "integer"}, default="auto"
        With ``"auto"``, ids are 64-bit integers if every id in both columns is
        written as a plain one, and otherwise text: ``007``, ``1.10`` and ``NA`` stay
        as they are. ``"integer"`` reads ``007`` and ``7.0`` as 7.
    text : list of str, default=()
        Other columns to keep as text, such as categories that look like numbers.
    na_values : list of str, default=()
        Marks of a missing value in the other columns. An empty cell is always one,
        and among numbers or times so are ``NA``, ``null``, ``?`` and the like.
    missing_ends : {"raise", "drop"}, default="raise"
        What to do with rows that lack an end. A warning counts those dropped.
    skiprows, skipfooter : int, default=None
        The numbers of lines to leave out at the top and at the bottom. Comments, and
        a title above a header, need neither.
    encoding : str, default="utf-8"
        The encoding of the text. UTF-16 with its byte-order mark needs none.
    sheet : str or int, default=None
        The sheet of an Excel file that has several.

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
    >>> import io
    >>> from skline import read_edges
    >>> read_edges(io.StringIO("Source;Target;Hours\\n007;NA;1,5\\nNA;7;0,25\\n"))
      source target  hours
    0    007     NA   1.50
    1     NA      7   0.25
    """
    check_option(ids, "ids", ("auto", "text", "integer"))
    check_option(missing_ends, "missing_ends", ("raise", "drop"))
    check_count(skiprows, "skiprows", least=0, also=(None,))
    check_count(skipfooter, "skipfooter", least=0, also=(None,))
    check_option(header, "header", (True, False, None))  # pandas' 0 would mean True
    check_option(dayfirst, "dayfirst", (True, False, None))
    check_option(decimal, "decimal", (".", ",", None))
    sep = " " if sep == r"\s+" else sep
    if sep is not None and not (isinstance(sep, str) and len(sep.encode()) == 1):
        raise ValueError(f"sep must be one ASCII character; got {sep!r}.")
    text = [text] if isinstance(text, str) else text
    gaps = {*map(str, [na_values] if isinstance(na_values, str) else na_values)}
    given = {decimal, None if dayfirst is None else "day" if dayfirst else "month"} - {
        None
    }

    content: Any = load(path, encoding, sheet)
    parser, entries = None, None
    if written := isinstance(content, list):
        content = formats.skip_lines(content, skiprows or 0, skipfooter or 0)
        if formats.is_bipartite(content[0]):
            _warn(
                "The file is bipartite: the same number in its two columns means two "
                "different vertices. Pass bipartite=True to the estimator."
            )
        content, entries = formats.as_table(content)
    if isinstance(content, list):
        layout = find_layout(content, sep, header, (source, target))
        parser = Parser(layout, decimal, gaps)
        names: list = layout.names or [*range(len(layout.columns))]
    else:
        names = list(content.columns)
    verbatim = {position(names, name, "text") for name in text}
    frame = (
        parser.read(verbatim) if parser else content.set_axis(range(len(names)), axis=1)
    )
    formats.check_entries(entries, len(frame))
    if not len(frame):
        raise ValueError("The file holds no edges.")

    table = replace(open_table(frame), names=names)
    if source is None and target is None:
        refuse_matrix(None, table)
    u, v = ends = find_ends(table, source, target)
    if parser and {frame[u].dtype.kind, frame[v].dtype.kind} - {"i", "O"}:
        frame = parser.read(verbatim | {u, v})
    kept, locate = frame.index, layout.locate if parser else "row {}".format
    try:
        if parser:
            check_lines(frame, layout, ends)
            check_rows(frame, layout, ends, ids, skiprows, skipfooter)
        else:
            frame[[u, v]] = frame[[u, v]].mask(frame[[u, v]].isin(BLANK))
        if (lacking := lacking_ends(frame[[u, v]], missing_ends, gaps)).any():
            _warn(f"Dropped {lacking.sum()} of {len(frame)} rows, which lack an end.")
            kept, frame = kept[~lacking], frame[~lacking].reset_index(drop=True)
        pair = frame.pop(u), frame.pop(v)
        pair = tuple(
            end.astype("int64") if end.dtype == "Int64" else end for end in pair
        )
        pair = read_ids(*pair, ids) if written or ids != "auto" else pair
        titles = _column_names(names)
        columns = {
            titles[i]: c for i, c in frame.items() if not _is_filler(c, names, i)
        }
        if parser or given or gaps:  # the other formats state their columns' types
            hints = (parser.shown, layout.sep == ";") if parser else ()
            as_written = {titles[i] for i in verbatim}
            columns |= type_text(columns, as_written, gaps, given, *hints)
    except BadRow as fault:
        raise fault.located(lambda row: locate(kept[row])) from None
    return edge_table(*pair, columns.items())
