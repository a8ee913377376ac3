"""The rows of a file whose layout is known, parsed by pandas."""

import io
import re
from collections.abc import Collection

import pandas as pd

from skline._input.dialects import Layout
from skline._input.file_values import NUMBER, has_padded_integers, is_number


def _could_convert(cell: str) -> bool:
    return cell.lower() in ("", "true", "false") or is_number(cell)


def _read(data: bytes, layout: Layout, text: set[int], missing: dict) -> pd.DataFrame:
    try:
        return pd.read_csv(
            io.BytesIO(data),
            sep=r"\s+" if layout.sep == " " else layout.sep,
            names=range(len(layout.columns)),
            index_col=False,
            dtype=dict.fromkeys(text, str),
            keep_default_na=False,
            na_values=missing,
            skipinitialspace=True,
            # In chunks, pandas 2 drops the extra fields of a line that starts one.
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise ValueError(
            f"A line has too many fields, or opens a quote that is never closed "
            f"({str(error).split('error: ')[-1].strip()}). Quote any value that "
            "holds the separator, or leave out closing lines with skipfooter=."
        ) from None


def _check_quotes(table: pd.DataFrame, layout: Layout, columns: Collection) -> None:
    """Stop where a stray quote has swallowed the lines up to the next one."""
    for i in columns:
        swallowed = table[i].str.contains(f"\n.*{re.escape(layout.sep)}")
        if layout.sep != " " and swallowed.any():
            raise ValueError(
                f"A quote on {layout.locate(int(swallowed.argmax()))} is closed only "
                "on a later line, which joins several edges into one. Remove it."
            )


def read_table(
    layout: Layout, ends: tuple[int, int], text: set[int], missing: Collection[str]
) -> pd.DataFrame:
    """Read the edges into columns numbered from 0, without the empty rows.

    A column comes back as numbers only where pandas' parser is sure to be right.
    Every other column, and those in `text`, comes back as text without its padding.
    """
    above = re.match(f"(?:.*\n){{{layout.start}}}", layout.text)
    assert above
    # Empty lines in place of the header keep pandas' line numbers true.
    data = b"\n" * layout.start + layout.text[above.end() :].encode()
    text = set(text)
    for i, cells in enumerate(layout.columns):
        pattern = re.compile("-?[0-9]+") if i in ends else NUMBER["."]
        cells = cells if i in ends else [c for c in cells if c not in missing]
        if not all(pattern.fullmatch(cell) and "," not in cell for cell in cells):
            text.add(i)
    if text.intersection(ends) or has_padded_integers(data, layout.sep):
        text.update(ends)

    every = set(range(len(layout.columns)))
    # pandas 3 builds text far faster when it is not asked to, so ask only where
    # the first cells could pass for numbers, and check what comes back.
    forced = {i for i in text if all(map(_could_convert, layout.columns[i]))}
    table = _read(data, layout, forced, dict.fromkeys(every - text - {*ends}, missing))
    kinds = {i: "i" if i in ends else "iuf" for i in every - text}
    if any(table[i].dtype.kind not in kind for i, kind in kinds.items()) or any(
        pd.api.types.infer_dtype(table[i]) != "string" for i in text
    ):
        text = every
        table = _read(data, layout, text, {})

    padded = any(space.encode() in data for space in " \t" if space != layout.sep)
    for i in text if padded or b'"' in data else ():
        table[i] = table[i].str.strip()
    if text.issuperset(ends) and (empty := table[ends[0]] == "").any():
        empty &= (table.isna() | table.isin([""])).all(axis=1)
        if empty.any() and text != every:  # The gaps have made floats of integers.
            return read_table(layout, ends, every, missing)
        table = table[~empty].reset_index(drop=True)
    if b'"' in data:
        _check_quotes(table, layout, text if layout.sep == "\t" else text & {*ends})
    return table
