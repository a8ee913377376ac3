"""The rows of a file whose layout is known, parsed by pandas a piece at a time."""

import io
import re
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count

from skline._input.lines import Layout
from skline._input.spellings import MISSING, OTHER, is_number

_PIECE = 1 << 21  # characters, which stay in the cache
_GAPS = {form for m in MISSING for form in (m, m.upper(), m.title(), "NaN", "NaT")}
_PLAIN = r"-?(0|[1-9][0-9]*)([{}][0-9]+)?([eE][-+]?[0-9]+)?"
_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?"
_FIRST_CELLS = {"if": "1", "M": "2000-01-01", "": "x"}  # by kind of NumPy type
_REMARKED = np.isin(range(256), list(b'#%` \t,;|+:-"'))  # how a comment may start


def _all(pattern: str, cells: list[str], gaps: Collection[str]) -> bool:
    present = [cell for cell in cells if cell not in gaps]
    return bool(present) and all(map(re.compile(pattern).fullmatch, present))


def _padding(chars: np.ndarray, sep: str, mark: str) -> np.ndarray:
    """Find the fields such as ``007``, ``+7`` and ``-0``, which parsing would alter."""
    digit, zero = chars - np.uint8(48) < 10, chars == ord("0")
    found = zero[1:-2] & digit[2:-1] & ~digit[:-3] | (chars[1:-2] == ord("+"))
    found |= (chars[1:-2] == ord("-")) & zero[2:-1] & (chars[3:] != ord(mark))
    places = np.flatnonzero(found)
    return places[np.isin(chars[places], list(f'{sep}\n\t "'.encode()))] + 1


class Parser:
    """Lets pandas type the columns where it is sure to agree with `choose_forms`."""

    def __init__(self, layout: Layout, decimal: str | None, gaps: Collection[str]):
        self.layout, self.gaps, columns = layout, {*_GAPS, *gaps}, layout.columns
        plain = {
            mark: [
                i
                for i, c in enumerate(columns)
                if _all(_PLAIN.format(mark), c, self.gaps)
            ]
            for mark in ".,"
        }
        self.shown = {  # the marks of those columns that could not be grouping
            m
            for m in plain
            for i in plain[m]
            if any(
                m in c and c not in self.gaps and not is_number(c, OTHER[m])
                for c in columns[i]
            )
        }
        commas = layout.sep == ";" or any(
            "," in c and is_number(c) for cells in columns for c in cells
        )
        marks = {decimal} - {None} or self.shown or set("" if commas else ".")
        self.mark = min(marks) if len(marks) == 1 else "\1"  # which reads no fraction
        numbers = plain.get(self.mark, {*plain["."]} & {*plain[","]})
        times = [i for i, c in enumerate(columns) if _all(_ISO, c, self.gaps)]
        self.kinds = dict.fromkeys(numbers, "if") | dict.fromkeys(times, "M")

    def _csv(self, data: bytes, typed: Collection[int], **options: Any) -> pd.DataFrame:
        sep, columns = self.layout.sep, range(len(self.layout.columns))
        return pd.read_csv(
            io.BytesIO(data),
            sep=r"\s+" if sep == " " else sep,
            names=columns,
            decimal=self.mark,
            keep_default_na=False,
            na_values={i: self.gaps if i in typed else [""] for i in columns},
            skipinitialspace=True,
            low_memory=False,
            **options,
        )

    def _parse(self, piece: str, text: set[int]) -> pd.DataFrame:
        """Parse whole lines, with text wherever another type would change a cell."""
        sep, columns = self.layout.sep, range(len(self.layout.columns))
        kinds = {i: self.kinds[i] for i in self.kinds.keys() - text}
        # A first row of our own fixes the width, and keeps pandas from converting text.
        first = sep.join(_FIRST_CELLS[kinds.get(i, "")] for i in columns)
        chars = np.frombuffer(data := f"{first}\n{piece}\n\n".encode(), np.uint8)
        if _REMARKED[chars[np.flatnonzero(chars[:-3] == ord("\n")) + 1]].any():
            data = f"{first}\n{self.layout.without_comments(piece)}\n\n".encode()
            chars = np.frombuffer(data, np.uint8)
        times = [i for i in kinds if kinds[i] == "M"]
        frame = self._csv(data, kinds, parse_dates=times, date_format="ISO8601")
        types = frame.dtypes
        wrong = {
            i for i in kinds if types[i].kind not in kinds[i] or hasattr(types[i], "tz")
        }
        numbers = [*kinds.keys() - wrong - {*times}]
        if numbers and len(places := _padding(chars, sep, self.mark)):
            # A column holds such a field if altering them all alters it.
            (chars := chars.copy())[places] = ord("1")
            altered = self._csv(chars.tobytes(), kinds, usecols=numbers)
            wrong |= {i for i in numbers if not altered[i].equals(frame[i])}
        if wrong:
            return self._parse(piece, text | wrong)
        if any(space in data for space in b' \t"' if space != ord(sep)):
            for i in set(columns) - kinds.keys():
                frame[i] = (cells := frame[i].str.strip()).mask(cells == "")
        return frame.iloc[1:]

    def read(self, text: set[int]) -> pd.DataFrame:
        """Return columns numbered from 0, with missing values for empty cells.

        Each is integers, floats, times, or else text without its padding.
        """
        content, start = self.layout.text, self.layout.start
        cuts = {
            content.index("\n", i) + 1 for i in range(start, len(content), _PIECE)[1:]
        }
        spans = pairwise(sorted({start, *cuts, len(content)}))
        try:
            with ThreadPoolExecutor(cpu_count()) as pool:
                frames = [
                    *pool.map(lambda s: self._parse(content[slice(*s)], text), spans)
                ]
        except pd.errors.ParserError:  # perhaps from a cut within quotes
            try:
                frames = [self._parse(content[start:], text)]
            except pd.errors.ParserError as error:
                above = content.count("\n", 0, start) - 1
                why = str(error).split("error: ")[-1].strip()
                why = re.sub(r"(?<=line )\d+", lambda n: str(int(n[0]) + above), why)
                raise ValueError(
                    "A line has too many fields, or opens a quote that is never closed "
                    f"({why}). Quote any value that holds the separator, or leave out "
                    "closing lines with skipfooter=."
                ) from None
        worded = np.array([[type.kind == "O" for type in f.dtypes] for f in frames])
        if len(mixed := np.flatnonzero(worded.any(axis=0) & ~worded.all(axis=0))):
            return self.read(text.union(mixed.tolist()))
        return pd.concat(frames, ignore_index=True)
