"""Catch a table whose first two columns are not the ends of its edges."""

from typing import Any

import numpy as np
import pandas as pd

from skline._checks import warn
from skline._input.file_ends import is_unnamed, named_ends
from skline._input.table import CONVERT, Coded, Roles, Table

_SETTLE = "If its rows really are edges, pass source=0, target=1."
_COUNTERS = ("index", "id", "edge", "edge_id", "row", "row_id", "#", "x", "...1")


def refuse_matrix(X: Any, table: Table) -> None:
    """Stop an adjacency matrix, or a transposed edge list, from being read by rows."""
    names, width, height = list(map(str, table.names)), len(table.names), table.n_rows
    if width < 2 or not height or named_ends(names[:100]):
        return
    numbered = table.names == list(range(width))
    in_index = isinstance(X, pd.DataFrame) and not numbered and height == width
    if (in_index and list(map(str, X.index)) == names) or (
        not numbered
        and 1 < height == width - 1
        and _head(table, 0, height) == names[1:]
    ):
        raise ValueError(
            "X is an adjacency matrix, not an edge list: its rows and columns have the "
            f"same labels. {CONVERT} The row labels must be its index for that."
        )
    if height != width and not (numbered and width >= 5):
        return
    head = [table.column(i) for i in range(min(width, 8))]
    numbers = [column[:1000] for column in head if isinstance(column, np.ndarray)]
    if len(numbers) < len(head):
        return
    values = np.column_stack(numbers)
    binary, corner = np.isin(values, (0, 1)).all(), values[: len(head)]
    if height == width:
        likely = binary or not corner.trace() or (corner == corner.T).all()
        # Names and tuples speak for an edge list, and a bare array does not.
        bare = numbered and not (isinstance(X, list) and isinstance(X[0], tuple))
        if (likely or width > 3) if bare else (likely and width > 3 - binary):
            raise ValueError(
                f"X is a square {width} × {width} array, which looks like an adjacency "
                f"matrix. {CONVERT} {_SETTLE}"
            )
    elif height == 2 and (values == np.floor(values)).all():
        raise ValueError(
            f"X has 2 rows of {width} integers, which look like the sources and the "
            f"targets. Transpose it, to give each edge a row. {_SETTLE}"
        )
    elif binary:
        warn(
            f"X has {width} unnamed columns of zeros and ones, and was read as an edge "
            "list whose first two columns are the ends. If it is an adjacency matrix, "
            "convert it with skline.to_edge_list(...)."
        )


def doubt_ends(table: Table, roles: Roles) -> None:
    """Warn if the columns that were taken for the ends by default seem not to be."""
    ends, names = (roles.source, roles.target), list(map(str, table.names))
    used = [names[i] for i in ends]
    if not table.n_rows or named_ends(used):
        return
    if named_ends([_head(table, i, 1)[0] for i in ends]):
        warn(
            "The first row of X looks like a header, and was read as an edge. Drop it, "
            "or read the file with skline.read_edges."
        )
    if not all(isinstance(name, str) for name in table.names):
        return
    heads = [_head(table, i, 1000) for i in ends]
    taken = f"The ends of the edges were taken to be the columns {used}, but"
    remedy = "Name them with source= and target=."
    if other := named_ends(names[:100]):
        warn(f"{taken} {[names[i] for i in other]} look like them. {remedy}")
    elif any(map(is_unnamed, used)):
        warn(
            f"{taken} a blank name suggests that the header was misread. Read the "
            "file with skline.read_edges, or pass source= and target=."
        )
    elif (
        len(names) > 2
        and used[0].lower() in _COUNTERS
        and heads[0][0] in ("0", "1")
        and heads[0] == [str(int(heads[0][0]) + i) for i in range(len(heads[0]))]
    ):
        warn(f"{taken} the first seems to number the rows. {remedy}")
    elif set(used) <= {*heads[0], *heads[1]} and names != [
        str(i) for i in range(len(names))
    ]:
        warn(
            f"The column names {used} are also ids, so the first edge may have been "
            "read as a header. Read the file with header=None or skline.read_edges."
        )


def _head(table: Table, position: int, size: int) -> list[str]:
    column = table.head(size).column(position)
    if isinstance(column, Coded):
        return [str(column.values[code]) if code >= 0 else "" for code in column.codes]
    return list(map(str, column.tolist()))
