"""Split a file's lines into cells, and tell its comments from its rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from skline._input.spellings import MISSING, is_number

MOST_COLUMNS = 10_000
# "#" or "%" and then a space, so that hashtags stay ids; and the fences and rules of a
# pasted table.
REMARK = r" *(?:[#%]+(?: .*)?|```\w*|[|+: ]*---[-|+: ]*)(?=\n)"
QUOTED = r'"([^"]*(?:""[^"]*)*)"'


def gap_class(sep: str) -> str:
    """Return the separator for a regular expression's character class."""
    return r" \t" if sep == " " else re.escape(sep)


class Row(NamedTuple):
    """A line, or several if a quoted cell runs over them."""

    line: int  # from 1
    end: int  # its offset in the text
    cells: list[str]
    remark: bool  # whether it looks like a comment


def split_rows(text: str, sep: str, start: int = 0) -> Iterator[Row]:
    """Split the lines that are not empty. A space stands for any run of white space."""
    gap = gap_class(sep)
    cell = rf" *(?:{QUOTED})?([^{gap}\n]*)"
    quoted = rf"{cell}(?:[{gap}]{cell}){{0,{MOST_COLUMNS}}}.*"
    row = rf'(?:(?P<remark>{REMARK})|[^"\n]*|{quoted})\n'
    cells_of, line = re.compile(rf"{cell}[{gap}\n]").findall, text.count("\n", 0, start)
    for match in re.compile(row).finditer(text, start):
        if '"' in (raw := match[0]):
            cells = [
                a.replace('""', '"') + b
                for a, b in cells_of(raw)
                if a or b or sep != " "
            ]
        else:
            cells = raw.split(sep.strip(" ") or None, MOST_COLUMNS)
        if any(cells := [cell.strip() for cell in cells]):
            yield Row(line + 1, match.end(), cells, match["remark"] is not None)
        line += raw.count("\n")


@dataclass
class Layout:
    """What must be known of a file before pandas can read it."""

    blocks: list[str]  # of whole lines
    sep: str
    names: list[str] | None
    start: int  # the offset in the first, below any title and header
    columns: list[list[str]]  # the cells of the first edges

    @cached_property
    def _sample(self) -> tuple[set[str], list[int]]:
        """The cells of the first edges, and the columns where they are all numbers."""
        kinds = (
            {is_number(c) for c in cells if c.lower() not in MISSING}
            for cells in self.columns
        )
        numeric = [i for i, kind in enumerate(kinds) if kind == {True}]
        return {cell for cells in self.columns for cell in cells} - {""}, numeric

    def is_edge(self, cells: list[str]) -> bool:
        """Tell whether a line that looks like a comment is a row after all.

        It must fit the columns. If the format has comments, since it opens with one or
        is separated by spaces, the line must also share a cell with other rows.
        """
        known, numeric = self._sample
        switched_off = cells[0].lstrip("#% ") in known  # as in "# ann,bob"
        if (
            len(cells) != len(self.columns)
            or cells[0][:1] not in ("#", "%")
            or switched_off
        ):
            return False
        if not all(is_number(cells[i]) or cells[i].lower() in MISSING for i in numeric):
            return False
        commented = self.sep == " " or self.blocks[0].startswith(("#", "%"))
        return not commented or not known.isdisjoint(cells)

    def without_comments(self, piece: str) -> str:
        """Empty the comments and the rows of bare separators, outside quoted cells."""
        gap = gap_class(self.sep)
        lines = rf'\n(?!\w)(?P<line>{REMARK}|(?:[{gap} ]|"")+(?=\n))'
        quoted = rf"|(?<=[{gap}\n]) *{QUOTED}" * ('"' in piece)

        def keep(match: re.Match) -> str:
            rows = split_rows(f"{match['line']}\n", self.sep)
            return (
                match[0]
                if not match["line"] or any(self.is_edge(r.cells) for r in rows)
                else "\n"
            )

        return re.sub(lines + quoted, keep, "\n" + piece)[1:]

    def locate(self, row: int) -> str:
        """Name the line that holds a row of the table."""
        rows = split_rows("".join(self.blocks), self.sep, self.start)
        lines = (r.line for r in rows if not r.remark or self.is_edge(r.cells))
        return f"line {next(islice(lines, row, None), 'the last')}"
