"""Catch a table that is no edge list, or whose header was misread."""

from typing import Any

import numpy as np
import pandas as pd

from skline._checks import warn
from skline._input.names import is_unnamed, named_ends
from skline._input.table import CONVERT, Table

_READ_MATRIX = "Read it with pandas.read_csv, and call skline.to_edge_list."
_SETTLE = "If its rows really are edges, pass source=0, target=1."


def refuse_matrix(X: Any, table: Table) -> None:
    """Stop an adjacency matrix, or a transposed edge list, from being read by rows.

    X is None for a file.
    """
    names, width, height = list(map(str, table.names)), len(table.names), table.n_rows
    if width < 2 or not height or named_ends(names[:100]):
        return
    what, how = ("X", CONVERT) if X is not None else ("The file", _READ_MATRIX)
    numbered = table.names == list(range(width))
    in_index = isinstance(X, pd.DataFrame) and not numbered and height == width
    if (in_index and list(map(str, X.index)) == names) or (
        not numbered and 1 < height == width - 1 and table.head(0, height) == names[1:]
    ):
        raise ValueError(
            f"{what} is an adjacency matrix, not an edge list: its rows and columns "
            f"have the same labels. {how} The row labels must be its index for that."
        )
    if height != width and not (numbered and width >= 5):
        return
    head = [table.cells(i, slice(1000)) for i in range(min(width, 8))]
    numbers = [column for column in head if isinstance(column, np.ndarray)]
    if len(numbers) < len(head):
        return
    values = np.column_stack(numbers)
    binary, corner = np.isin(values, (0, 1)).all(), values[: len(head)]
    if height == width:
        likely = binary or not corner.trace() or (corner == corner.T).all()
        # Names and tuples speak for an edge list, and a bare array does not.
        bare = (
            numbered
            and X is not None
            and not (isinstance(X, list) and isinstance(X[0], tuple))
        )
        least = 3 - (binary or not corner.trace())
        if (likely or width > 3) if bare else (likely and width > least):
            raise ValueError(
                f"{what} is a square {width} × {width} array, which looks like an "
                f"adjacency matrix. {how} {_SETTLE}"
            )
    elif height == 2 and (values == np.floor(values)).all():
        raise ValueError(
            f"{what} has 2 rows of {width} integers, which look like the sources and "
            f"the targets. Transpose it, to give each edge a row. {_SETTLE}"
        )
    elif binary:
        warn(
            f"{what} has {width} unnamed columns of zeros and ones, and was read as an "
            "edge list whose first two columns are the ends. If it is an adjacency "
            "matrix, convert it with skline.to_edge_list(...)."
        )


def doubt_header(table: Table, ends: tuple[int, int]) -> None:
    """Warn if a table's header seems to be its first row, or the reverse."""
    used = [table.names[i] for i in ends]
    if not table.n_rows or named_ends(used):
        return
    remedy = "Read the file with skline.read_edges, or pass source= and target=."
    if named_ends([table.head(i, 1)[0] for i in ends]):
        warn(
            f"The first row of X looks like a header, and was read as an edge. {remedy}"
        )
    elif any(map(is_unnamed, used)):
        warn(f"The blank in {used} suggests that the header was misread. {remedy}")
    elif list(map(str, table.names)) != list(map(str, range(len(table.names)))) and set(
        used
    ) <= {cell for i in ends for cell in table.head(i, 1000)}:
        warn(
            f"The column names {used} are also ids, so the first edge may have been "
            f"read as a header. {remedy}"
        )
