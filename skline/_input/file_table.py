"""The rows of a file whose layout is known, parsed by pandas a piece at a time."""

import io
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from joblib import cpu_count

from skline._input.lines import Layout
from skline._input.spellings import BLANK, MISSING, OTHER, is_number

_GAPS = {form for m in MISSING for form in (m, m.upper(), m.title(), "NaN", "NaT")}
_PLAIN = r"-?(0|[1-9][0-9]*)([{}][0-9]+)?([eE][-+]?[0-9]+)?"
_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?"
_FIRST_CELLS = {"if": "1", "M": "2000-01-01", "": "x"}  # by kind of NumPy type
_REMARKED = np.isin(range(256), list(b'#%` \t,;|+:-"'))  # how a comment may start


def _inspect(chars: np.ndarray, sep: str, mark: str) -> tuple[bool, np.ndarray]:
    """Tell whether any field has spaces around it, and find those that parsing alters.

    Those are fields such as ``007``, ``+7`` and ``-0``.
    """
    space = ((chars == ord(" ")) | (chars == ord("\t"))) & (chars != ord(sep))
    border = (chars == ord(sep)) | (chars == ord("\n")) | (chars == ord('"'))
    padded = bool((space[1:] & border[:-1]).any() or (space[:-1] & border[1:]).any())
    zero, here = chars == ord("0"), chars[1:-2]
    found = zero[1:-2] & (chars[2:-1] - np.uint8(48) < 10) | (here == ord("+"))
    found |= (here == ord("-")) & zero[2:-1] & (chars[3:] != ord(mark))
    border |= space if padded or sep == " " else False
    return padded, np.flatnonzero(found & border[:-3]) + 1


class Parser:
    """Lets pandas type the columns where it is sure to agree with `choose_forms`."""

    def __init__(self, layout: Layout, decimal: str | None, gaps: set[str]) -> None:
        self.layout, self.gaps = layout, _GAPS | gaps
        columns = [{*cells} - self.gaps for cells in layout.columns]

        def fitting(pattern: str) -> list[int]:
            fits = re.compile(pattern).fullmatch
            return [
                i for i, cells in enumerate(columns) if cells and all(map(fits, cells))
            ]

        # The decimal marks of plain numbers, where they could not group thousands.
        self.shown = {
            mark
            for mark in ".,"
            for i in fitting(_PLAIN.format(mark))
            if any(mark in c and not is_number(c, OTHER[mark]) for c in columns[i])
        }
        commas = any("," in c and is_number(c) for cells in columns for c in cells)
        usual = "" if commas or layout.sep == ";" else "."
        marks = decimal or self.shown or usual
        self.mark = min(marks) if len(marks) == 1 else "\1"  # which reads no fraction
        self.kinds = dict.fromkeys(fitting(_PLAIN.format(self.mark)), "if")
        self.kinds |= dict.fromkeys(fitting(_ISO), "M")

    def _parse(self, piece: str, text: set[int]) -> pd.DataFrame:
        """Parse whole lines, with text wherever another type would change a cell."""
        sep, columns = self.layout.sep, range(len(self.layout.columns))
        kinds = {i: self.kinds[i] for i in self.kinds.keys() - text}
        # A first row of our own fixes the width, and keeps pandas from converting text.
        first = sep.join(_FIRST_CELLS[kinds.get(i, "")] for i in columns)
        chars = np.frombuffer(data := f"{first}\n{piece}\n\n".encode(), np.uint8)
        if _REMARKED[chars[np.flatnonzero(chars[:-3] == ord("\n")) + 1]].any():
            data = f"{first}\n{self.layout.without_comments(piece)}\n\n".encode()
        padded, places = _inspect(
            chars := np.frombuffer(data, np.uint8), sep, self.mark
        )
        read = partial(
            pd.read_csv,
            sep=r"\s+" if sep == " " else sep,
            names=columns,
            decimal=self.mark,
            keep_default_na=False,
            na_values={i: self.gaps if i in kinds else BLANK for i in columns},
            skipinitialspace=padded,
            low_memory=False,
        )
        times = [i for i in kinds if kinds[i] == "M"]
        began = pd.Timestamp.now().floor("s")
        frame = read(io.BytesIO(data), parse_dates=times, date_format="ISO8601")
        types = frame.dtypes.tolist()
        wrong = {
            i for i in kinds if types[i].kind not in kinds[i] or hasattr(types[i], "tz")
        }
        reading = (
            began,
            pd.Timestamp.now(),
        )  # which is how pandas reads "now" and "today"
        wrong |= {i for i in {*times} - wrong if frame[i].between(*reading).any()}
        if len(places) and (numbers := [*kinds.keys() - wrong - {*times}]):
            # A column holds such a field if altering them all alters it.
            (chars := chars.copy())[places] = ord("1")
            altered = read(io.BytesIO(chars.tobytes()), usecols=numbers)
            wrong |= {i for i in numbers if not altered[i].equals(frame[i])}
        if wrong:
            return self._parse(piece, text | wrong)
        for i in set(columns) - kinds.keys() if padded or b'"' in data else ():
            frame[i] = (cells := frame[i].str.strip()).mask(cells.isin(BLANK))
        return frame.iloc[1:]

    def read(self, text: set[int]) -> pd.DataFrame:
        """Return columns numbered from 0, with missing values for empty cells.

        Each is integers, floats, times, or else text without its padding.
        """
        (first, *rest), start = self.layout.blocks, self.layout.start
        pieces = [first[start:], *rest]
        try:
            with ThreadPoolExecutor(cpu_count()) as pool:
                frames = list(pool.map(partial(self._parse, text=text), pieces))
        except pd.errors.ParserError:  # perhaps from a cut within quotes
            try:
                frames = [self._parse("".join(pieces), text)]
            except pd.errors.ParserError as error:
                above = first.count("\n", 0, start) - 1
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
