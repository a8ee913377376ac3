"""How an edge-list file is laid out: its comments, separator, title and header."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from skline._input.file_ends import Column, named_ends, plain_ends
from skline._input.file_values import MISSING, is_number

SAMPLE = 1000  # The layout is judged from this many rows.

# "#" or "%" and then a space, so that hashtags stay ids; Excel's "sep=;"; and the
# fences and rules of a pasted table. The quoted field comes first, to be left alone.
_COMMENT = r"\n *(?:[#%]+(?: .*)?|(?:##|%%).*|sep=.|```\w*|[|+: ]*---[-|+: ]*)(?=\n)"
_QUOTED = r'((?<=[,;\t|])"[^"]*(?:""[^"]*)*"(?=[,;\t|\n]))'
_OTHER_FORMATS = {
    "GraphML, GEXF or HTML": r"\A\s*<(\?xml|graphml|gexf|!doctype|html)",
    "GML": r"^\s*graph\s*\[",
    "DOT": r"^\s*(strict )?(di)?graph\b.*\{",
    "Pajek": r"^\*vertices\b",
    "GDF": r"^nodedef>",
    "DIMACS": r"^p +(cnf|edge|col|sp|max|min) +\d+ +\d+\s*$",
    "JSON": r'\A\s*(\[\s*[\[{]|\{\s*")',
    "networkx's own format": r"^[^,;\t\n]+[ ,;\t][^,;\t\n]+[ ,;\t]\{('.*)?\}$",
}

Row = tuple[int, list[str]]  # A line number, from 1, and the cells of that line.


@dataclass
class Layout:
    """What must be known of a file before pandas can read it."""

    text: str  # The file, with its comments blanked.
    sep: str  # A space stands for any run of spaces and tabs.
    names: list[str] | None
    start: int  # The number of lines above the first edge.
    columns: list[list[str]]  # The cells of the first edges.

    def locate(self, row: int) -> str:
        """Name the line that holds a row of the table."""
        lines = (line for line, _ in _rows(self.text, self.sep) if line > self.start)
        return f"line {next(islice(lines, row, None), 'the last')}"

    def may_have_decimal_commas(self) -> bool:
        """Tell whether a point might group thousands."""
        cells = (cell for column in self.columns for cell in column if "," in cell)
        return self.sep == ";" or any(map(is_number, cells))


def _rows(text: str, sep: str) -> Iterator[Row]:
    """Split the lines that are not empty into cells."""
    lines = (match[0] for match in re.finditer(".*\n", text))
    if sep == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    line = 1
    for cells in reader:
        if any(cells := [cell.strip() for cell in cells]):
            yield line, cells
        line = reader.line_num + 1


def _width(cells: list[str]) -> int:
    """Count the cells, without the empty ones at the end."""
    return max(i for i, cell in enumerate(cells, 1) if cell)


def _blank_comments(text: str) -> str:
    """Empty the comment lines, so that the other lines keep their numbers."""
    last = max(text.rfind(mark) for mark in ("#", "%", "`"))
    last = max(last, text.rfind("---", 0, 2**16), text.rfind("sep=", 0, 5))
    if last < 0:
        return text
    end = text.index("\n", last) + 1
    top = re.sub(f"{_QUOTED}|{_COMMENT}", lambda m: m[1] or "\n", "\n" + text[:end])
    return top[1:] + text[end:]


def _is_bare_comment(cells: list[str], last: list[str]) -> bool:
    """Tell ``#a remark`` from a header or an edge that starts with the same sign."""
    if not cells[0].startswith(("#", "%")):
        return False
    if len(cells) != len(last) or len(cells) < 2:
        return not plain_ends(cells)
    return cells[0].endswith(":")  # As in "#Nodes: 34".


def _find_sep(head: str) -> str:
    splits = {sep: [row for _, row in _rows(head, sep)] for sep in "\t;,| "}
    scores = {}
    for sep in "\t;,|":
        widths = Counter(len(row) for row in splits[sep] if len(row) > 1)
        if any(map(plain_ends, splits[sep][:20])):
            return sep
        if 2 * widths.total() >= max(len(splits[sep]), 1):
            scores[sep] = max(widths.values())

    def has_decimal_commas(sep: str) -> bool:
        rows = splits[sep][1:] or splits[sep]
        ends = all("," not in "".join(row[:2]) for row in rows)
        return ends and all(is_number(c) for row in rows for c in row if "," in c)

    if "," in scores and any(map(has_decimal_commas, {*scores, " "} - {","})):
        del scores[","]
    if "\t" in scores:
        mixed = any(re.fullmatch(r"\d+ +\d+", row[0]) for row in splits["\t"])
        return " " if mixed else "\t"
    best = [sep for sep in scores if scores[sep] == max(scores.values())]
    if len(best) > 1:
        raise ValueError(
            f"The fields could be separated by {best[0]!r} or by {best[1]!r}. "
            "Pass sep= with the right one."
        )
    return best[0] if best else " "


def _shape(cell: str) -> str:
    """Reduce a number or a date to ``0``, and a code like ``u17`` to ``u0``."""
    return "0" if is_number(cell) or cell[:1].isdigit() else re.sub(r"\d+", "0", cell)


def _recurs(cells: list[str], text: str, sep: str) -> bool:
    """Tell whether another line, and not a copy of this one, has one of its ends."""
    edge = re.escape(sep) + r'\n"' + (r"\t" if sep == " " else "")
    for cell in filter(None, cells[:2]):
        for match in re.finditer(f"{re.escape(cell)}(?= *[{edge}])", text):
            start = text.rfind("\n", 0, match.start()) + 1
            line = text[start : text.index("\n", match.end()) + 1]
            for _, other in _rows(line, sep):
                if cell in other[:2] and other != cells:
                    return True
    return False


def _is_header(rows: list[Row], text: str, sep: str) -> bool | None:
    """Weigh the signs that the first row is a header; None if they settle nothing."""
    first, below = rows[0][1], [cells for _, cells in rows[1:]]
    header, edge = bool(named_ends(first)), False
    if not first[0] and all(cells[0] for cells in below) and all(first[1:3]):
        return True  # The blank above a column of row names.
    for i, cell in enumerate(first):
        shapes = {_shape(c[i]) for c in below if i < len(c) and c[i] not in MISSING}
        year = i > 1 and re.fullmatch(r"(19|20)\d\d", cell)
        if len(shapes) == 1 and "0" in min(shapes) and not (cell in MISSING or year):
            edge |= _shape(cell) in shapes
            header |= _shape(cell) not in shapes
    # pandas writes 0, 1, ... above columns that have no names.
    if first != [str(i) for i in range(len(first))] or not below:
        if all(map(is_number, first[:2])):
            return False
        edge |= any(map(is_number, first[:2])) or not (below or header)
    if (edge and not header) or _recurs(first, text, sep):
        return False
    return True if header and not edge else None


def _find_header(
    rows: list[Row], text: str, sep: str, header: bool | None, asked: set[str]
) -> tuple[int, bool]:
    """Give the number of title rows, and whether a header follows them."""
    filled = [sum(map(bool, cells)) for _, cells in rows]
    skip = 0
    for i, (line, cells) in enumerate(rows[:20] if header is not False else ()):
        if plain_ends(cells) or asked.intersection(map(str.lower, cells)):
            # "Edges from source to target" is a title, and is wider than the table.
            if sep == " " and i + 1 < len(rows) and len(cells) > max(filled[i + 1 :]):
                continue
            if i and filled[i - 1] == filled[i] and rows[i - 1][0] == line - 1:
                raise ValueError(
                    f"Line {line} looks like a header, but the line above it could be "
                    f"an edge. Pass skiprows={line - 1}, or header=False."
                )
            return i, True
    while skip < len(rows) - 1 and filled[skip] < 2:
        skip += 1
    if header is None:
        header = _is_header(rows[skip:], text, sep)
    line, cells = rows[skip]
    if header is None:
        raise ValueError(
            f"Line {line}, {cells[:6]}, could be a header or the first edge. Pass "
            f"header=True or header=False, or skiprows={line} if it is a title."
        )
    return skip if header else 0, header


def _commented_names(above: str, sep: str, width: int) -> list[str] | None:
    """Find column names in the comments above the edges, as SNAP and NumPy put them."""
    if re.match(r"%\s*(sym|asym|bip)\b", above) and width <= 4:
        return ["source", "target", "weight", "time"][:width]  # KONECT's columns.
    for line in reversed(re.findall(r"(?m)^[#%]+(.*\n)", above)):
        for _, names in (*_rows(line, sep), *_rows(line, ","), *_rows(line, " ")):
            ends = named_ends(names)
            if len(names) == width and ends and abs(ends[0] - ends[1]) == 1:
                return names
    return None


def _check_widths(rows: list[Row], names: list[str] | None, sep: str) -> None:
    """Allow rows to end early only under a header, which says what they lack."""
    usual = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    width = len(names) if names else min(usual, max(_width(c) for _, c in rows))
    split = "spaces" if sep == " " else repr(sep)
    if width < 2:
        raise ValueError(
            f"An edge needs two columns, but line {rows[0][0]} has one when split at "
            f"{split}: {rows[0][1][0][:60]!r}. Pass sep= with the file's separator."
        )
    if names and sep == " " and all(len(cells) < width for _, cells in rows):
        raise ValueError(
            f"{names[:6]} has more words than the rows have fields. Pass "
            f"skiprows={rows[0][0] - 1} to leave it out."
        )
    for line, cells in rows:
        if _width(cells) > width or (not names and len(cells) < width):
            raise ValueError(
                f"Line {line}, {cells[:6]}, has {len(cells)} fields when split at "
                f"{split}, where {'the header has' if names else 'most have'} {width}. "
                "Quote any value that holds the separator, pass sep= if that is wrong, "
                "or leave out lines above or below the edges with skiprows= or "
                "skipfooter=."
            )


def find_layout(
    text: str, sep: str | None, header: bool | None, ends: tuple[Column | None, ...]
) -> Layout:
    """Work out the layout of `text`, in which every line ends with a line feed."""
    original, text = text, _blank_comments(text)
    head = "".join(m[0] for m in islice(re.finditer(r".+\n", text), 100))
    for name, pattern in _OTHER_FORMATS.items() if sep is None else ():
        if re.search(pattern, head[:4000], re.IGNORECASE | re.MULTILINE):
            raise ValueError(
                f"The file looks like {name}, not a table of edges. Read it with "
                "networkx or igraph and call to_edge_list, or pass sep= if it is one."
            )
    sep = sep or _find_sep(re.sub(r"(?m)^[#%].*\n", "", head) or head)
    rows = list(islice(_rows(text, sep), SAMPLE))

    while rows and _is_bare_comment(rows[0][1], rows[-1][1]):
        del rows[0]
    if not rows:
        raise ValueError("The file holds no edges.")

    asked = {end.strip().lower() for end in ends if isinstance(end, str)}
    skip, header = _find_header(rows, text, sep, header, asked)
    names = rows[skip][1] if header else None
    if not (rows := rows[skip + header :]):
        raise ValueError(f"The file holds no edges below its header, {names}.")
    start = rows[0][0] - 1
    *above, first = (m[0] for m in islice(re.finditer(".*\n", original), start + 1))
    if names is None:
        names = _commented_names("".join(above), sep, _width(rows[0][1]))
    elif re.match(r'"\d+"', first) and {len(c) for _, c in rows} == {len(names) + 1}:
        # R's write.table has no cell above its row names, which it quotes.
        names = ["", *names] if len({c[0] for _, c in rows}) == len(rows) else names
    _check_widths(rows, names, sep)

    width = max(len(names or ()), *(len(cells) for _, cells in rows))
    columns = [[c[i] if i < len(c) else "" for _, c in rows] for i in range(width)]
    if names:
        names = [" ".join(name.split()) for name in names] + [""] * (width - len(names))
        names[0] = re.sub(r"^[#%]+(?=\w)", "", names[0])
    return Layout(text, sep, names, start, columns)
