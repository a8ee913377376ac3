"""Catch the rows of a file that are not edges."""

import re

import numpy as np
import pandas as pd

from skline._input.lines import REMARK, Layout, gap_class
from skline._input.spellings import BLANK, MISSING
from skline._input.table import BadRow

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


def _refuse(bad: pd.Series, before: str, after: str) -> None:
    if bad.any():
        raise BadRow(int(bad.argmax()), before, after)


def lacking_ends(ends: pd.DataFrame, missing_ends: str, gaps: set) -> np.ndarray:
    """Flag the rows that lack an end, or refuse them unless they are to be dropped."""
    absent = ends.isna()
    if missing_ends == "raise":
        for end, i in zip(("source", "target"), ends, strict=True):
            _refuse(
                absent[i],
                "The edge on ",
                f" has no {end}. Pass missing_ends='drop' to leave out such rows, or "
                "skiprows= or skipfooter= for lines above or below the edges.",
            )
        return np.zeros(len(ends), bool)
    # NA is an id among words, but not among integers.
    marks = {*BLANK, *gaps}
    cells = pd.concat(ends[i] for i in ends).dropna().unique().tolist()
    words = {cell for cell in cells if not str(cell).lstrip("-").isdigit()} - marks
    marks |= words if all(str(word).lower() in MISSING for word in words) else set()
    marks |= {cell for cell in cells if str(cell) in gaps}
    if (lacking := (absent | ends.isin(marks)).any(axis=1).to_numpy()).all():
        raise ValueError("The file holds no edges: every row lacks an end.")
    return lacking


def check_lines(table: pd.DataFrame, layout: Layout, ends: tuple[int, int]) -> None:
    """Stop at a stray quote, or at a short line that no header explains."""
    sep, gap, width = layout.sep, gap_class(layout.sep), len(layout.columns)
    field, quoted = f"[^{gap}\n]*", any('"' in block for block in layout.blocks)
    # A cell may hold line breaks, but hardly whole rows.
    rows = f"\n(?:{field}[{gap}]){{{width - 1}}}{field}\n"
    for i in (i for i in table if quoted and table[i].dtype.kind == "O"):
        strict = sep == "\t" or (i in ends and sep != " ")
        _refuse(
            table[i].str.contains(f"\n.*[{gap}]" if strict else rows, na=False),
            "A quote on ",
            " is closed only on a later line, which joins edges. Remove it.",
        )
    if not (layout.names or quoted) and width > 2 and table[width - 1].hasnans:
        fields = rf"[^{gap}\n]+(?:[{gap}]{'+' * (sep == ' ')}{field}){{0,{width - 2}}}"
        search = re.compile(rf"\n(?!{REMARK}) *({fields})(?=\n)").search
        if short := search("".join(layout.blocks), layout.start):
            raise ValueError(
                f"The line {short[1]!r:.60} has fewer than {width} fields. Correct it, "
                "or leave out closing lines with skipfooter=."
            )


def check_rows(
    table: pd.DataFrame,
    layout: Layout,
    ends: tuple[int, int],
    ids: str,
    skiprows: int | None,
    skipfooter: int | None,
) -> None:
    """Stop at a second header, a line of counts or a row of totals."""
    names, (u, v) = layout.names, ends
    if names and table[u].dtype.kind == "O" and (again := table[u] == names[u]).any():
        _refuse(
            again & (table[v] == names[v]),
            "The header is repeated on ",
            ". Remove that line, or pass header=False if both are edges.",
        )
    first = [cells[0] for cells in layout.columns]
    below = layout.columns[u][1:] + layout.columns[v][1:]
    worded = not any(
        re.search(r"\d", first[i]) or first[i].lower() in MISSING for i in ends
    )
    if (
        names
        and ids != "text"
        and worded
        and len(below) > 4
        and all(map(str.isdigit, below))
    ):
        raise BadRow(
            0,
            "The words on ",
            ", above integer ids, could be units or a second header. Remove that line, "
            "or pass ids='text' if it is an edge.",
        )
    last = table[0].iloc[-1]
    if (
        skipfooter is None
        and _TOTAL.fullmatch(str(last))
        and not table.iloc[:-1].isin([last]).any(axis=None)
    ):
        raise BadRow(
            len(table) - 1,
            f"{last!r} on ",
            " could start a row of totals. Pass skipfooter=1 to leave it out, or "
            "skipfooter=0 if it is an edge.",
        )
    if (
        skiprows is None
        and not names
        and len(table) > 4
        and first[-1] == str(len(table) - 1)
    ):
        pairs = table[[0, 1]].to_numpy()
        if (
            pairs.dtype.kind == "i"
            and pairs[1:].max() <= pairs[0, : len(first) - 1].max()
        ):
            raise BadRow(
                0,
                f"{first} on ",
                " could count the vertices and the edges. Pass "
                f"skiprows={layout.locate(0).split()[-1]} to leave it out, or "
                "skiprows=0 if it is an edge.",
            )
