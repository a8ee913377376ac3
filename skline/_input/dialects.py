"""How an edge-list file is laid out: its separator, title and header."""

import re
from collections import Counter
from itertools import islice, pairwise

from skline._input.lines import MOST_COLUMNS, REMARK, Layout, Row, split_rows
from skline._input.names import named_ends, plain_ends
from skline._input.spellings import MISSING, is_number

_SAMPLE, _FEWEST = 200, 3  # rows from which the layout is judged, if short and if long
_HEAD = 1 << 18  # characters past which they are long
_TOP = 20  # rows among which a header is sought
_OTHER_FORMATS = {
    "GraphML, GEXF or HTML": r"\A\s*<(\?xml|graphml|gexf|!doctype|html)",
    "GML": r"^\s*graph\s*\[",
    "DOT": r"^\s*(strict )?(di)?graph\b.*\{",
    "Pajek": r"^\*vertices\b",
    "GDF": r"^nodedef>",
    "DIMACS": r"^p +(cnf|edge|col|sp|max|min) +\d+ +\d+\s*$",
    "JSON": r'\A\s*(\[\s*[\[{]|\{\s*")',
}


def _width(cells: list[str]) -> int:
    """Count the cells, without the empty ones at the end."""
    return max(i for i, cell in enumerate(cells, 1) if cell)


def _is_bare_comment(cells: list[str], last: list[str]) -> bool:
    """Tell ``#a remark`` from a header or an edge that starts with the same sign."""
    if not cells[0].startswith(("#", "%")):
        return False
    if len(cells) != len(last) or len(cells) < 2:
        return not plain_ends(cells)
    return cells[0].endswith(":")  # As in "#Nodes: 34".


def _find_sep(head: str) -> str:
    head = re.sub(r'"[^"\n]*"', lambda quoted: re.sub(r"[\s;,|]", "_", quoted[0]), head)
    splits = {sep: [row.cells for row in split_rows(head, sep)] for sep in "\t;,| "}
    scores = {}
    for sep in "\t;,|":
        widths = Counter(len(row) for row in splits[sep] if len(row) > 1)
        if any(map(plain_ends, splits[sep][:_TOP])):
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
        mixed = any(re.fullmatch(r"\d+( +[-\d.]+)+", row[0]) for row in splits["\t"])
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
    return "0" if cell[:1].isdigit() or is_number(cell) else re.sub(r"\d+", "0", cell)


def _recurs(cells: list[str], text: str, sep: str) -> bool:
    """Tell whether another line, and not a copy of this one, has one of its ends."""
    edge = re.escape(sep) + r'\n"' + (r"\t" if sep == " " else "")
    for cell in filter(None, cells[:2]):
        for match in re.finditer(f"{re.escape(cell)}(?= *[{edge}])", text):
            start = text.rfind("\n", 0, match.start()) + 1
            line = text[start : text.index("\n", match.end()) + 1]
            for other in split_rows(line, sep):
                if (
                    cell in other.cells[:2]
                    and other.cells != cells
                    and not other.remark
                ):
                    return True
    return False


def _is_header(rows: list[Row], blocks: list[str], sep: str) -> bool | None:
    """Weigh the signs that the first row is a header; None if they settle nothing."""
    first, below = rows[0].cells, [row.cells for row in rows[1:]]
    header, edge = bool(named_ends(first)), False
    if not first[0] and all(cells[0] for cells in below) and all(first[1:3]):
        return True  # The blank above a column of row names.
    for i, cell in enumerate(first):
        shapes = {
            _shape(c[i]) for c in below if i < len(c) and c[i].lower() not in MISSING
        }
        year = i > 1 and re.fullmatch(r"(19|20)\d\d", cell)
        if (
            len(shapes) == 1
            and "0" in min(shapes)
            and not (cell.lower() in MISSING or year)
        ):
            edge |= _shape(cell) in shapes
            header |= _shape(cell) not in shapes
    # pandas writes 0, 1, ... above columns that have no names.
    if first != [str(i) for i in range(len(first))] or not below:
        if all(map(is_number, first[:2])):
            return False
        edge |= any(map(is_number, first[:2])) or not (below or header)
    if edge and not header:
        return False
    if any(_recurs(first, text, sep) for text in blocks[: 1 if header else None]):
        return None if header and not edge else False
    return True if header and not edge else None


def _find_header(
    rows: list[Row], blocks: list[str], sep: str, header: bool | None, asked: set[str]
) -> tuple[int, bool]:
    """Give the number of title rows, and whether a header follows them."""
    filled = [sum(map(bool, row.cells)) for row in rows]
    skip = 0
    for i, (line, _, cells, _) in enumerate(rows[:_TOP] if header is not False else ()):
        titled = i and filled[i] > max(filled[:i]) and not any(map(is_number, cells))
        titled = titled and any(
            max(pair) >= max(filled[:i]) or len(cells) > len(rows[0].cells)
            for pair in named_ends(cells)
        )
        if titled or plain_ends(cells) or asked.intersection(map(str.lower, cells)):
            # "Edges from source to target" is a title, and is wider than the table.
            if sep == " " and i + 1 < len(rows) and len(cells) > max(filled[i + 1 :]):
                continue
            if i and filled[i - 1] == filled[i] and rows[i - 1].line == line - 1:
                raise ValueError(
                    f"Line {line} looks like a header, but the line above it could be "
                    f"an edge. Pass skiprows={line - 1}, or header=False."
                )
            return i, True
    while skip < len(rows) - 1 and filled[skip] < 2:
        skip += 1
    if header is None:
        header = _is_header(rows[skip:], blocks, sep)
    line, _, cells, _ = rows[skip]
    if header is None:
        raise ValueError(
            f"Line {line}, {cells[:6]!r:.200}, could be a header or an edge. Pass "
            f"header=True or header=False, or skiprows={line} if it is a title."
        )
    return skip if header else 0, header


def _commented_names(above: str, sep: str, width: int) -> list[str] | None:
    """Find column names in the comments above the edges, as SNAP and NumPy put them."""
    if re.match(r"%\s*(sym|asym|bip)\b", above) and width <= 4:
        return ["source", "target", "weight", "time"][:width]  # KONECT's columns.
    for line in reversed(re.findall(r"(?m)^[#%]+(.*\n)", above)):
        for row in (row for each in (sep, ",", " ") for row in split_rows(line, each)):
            if len(row.cells) == width and any(
                abs(i - j) == 1 for i, j in named_ends(row.cells)
            ):
                return row.cells
    return None


def _check_widths(rows: list[Row], names: list[str] | None, sep: str) -> None:
    """Allow rows to end early only under a header, which says what they lack."""
    usual = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    width = len(names) if names else min(usual, max(_width(row.cells) for row in rows))
    split = "spaces" if sep == " " else repr(sep)
    if width < 2:
        raise ValueError(
            f"An edge needs two columns, but line {rows[0].line} has one when split at "
            f"{split}: {rows[0].cells[0]!r:.60}. Pass sep= with the file's separator."
        )
    if names and sep == " " and all(len(row.cells) < width for row in rows):
        raise ValueError(
            f"{names[:6]!r:.200} has more words than the rows have fields. Pass "
            f"skiprows={rows[0].line - 1} to leave it out."
        )
    for line, _, cells, _ in rows:
        if _width(cells) > width or (not names and len(cells) < width):
            raise ValueError(
                f"Line {line}, {cells[:6]!r:.200}, has {len(cells)} fields when split "
                f"at {split}, where {'the header has' if names else 'most have'} "
                f"{width}. Quote any value that holds the separator, pass sep= if that "
                "is wrong, or leave out lines with skiprows= or skipfooter=."
            )


def _sniff(text: str) -> str:
    """Find the separator, or refuse a file that is no table."""
    lines = (match[0] for match in re.finditer(r".+\n", text))
    head = "".join(islice((line for line in lines if not re.match(REMARK, line)), 100))
    head = (
        head[:_HEAD].rpartition("\n")[0] + "\n"
        if "\n" in head[:_HEAD]
        else head[:_HEAD] + "\n"
    )
    for name, pattern in _OTHER_FORMATS.items():
        if re.search(pattern, head[:4000], re.IGNORECASE | re.MULTILINE):
            raise ValueError(
                f"The file looks like {name}, not a table of edges. Read it with "
                "networkx or igraph and call to_edge_list, or pass sep= if it is one."
            )
    sep = _find_sep(head := re.sub(r"(?m)^[#%].*\n", "", head) or head)
    cut = [
        any(re.fullmatch(r"[(\[][^)\]]*", c) for c in r.cells)
        for r in split_rows(head, sep)
    ]
    if 2 * sum(cut) > len(cut):
        raise ValueError(
            f"Splitting at {sep!r} would cut values in brackets apart. Save the file "
            "with tabs between the fields, or pass sep= with its separator."
        )
    return sep


def find_layout(
    blocks: list[str], sep: str | None, header: bool | None, ends: tuple
) -> Layout:
    """Work out the layout of blocks of whole lines, mostly from the first."""
    text = blocks[0]
    if told := re.match(r'"?sep=(.)"?(?=\n)', text):  # Excel's
        text, sep = text[told.end() :], sep or told[1]
    sep = sep or _sniff(text)
    rows = []
    for row in (row for row in split_rows(text, sep) if not row.remark):
        if len(row.cells) > MOST_COLUMNS:
            raise ValueError(
                f"Line {row.line} has more than the limit of {MOST_COLUMNS:,} columns. "
                "For an adjacency matrix, use pandas.read_csv and to_edge_list."
            )
        rows.append(row)
        if len(rows) == _SAMPLE or (len(rows) > _FEWEST and row.end > _HEAD):
            break
    start = 0
    while rows and _is_bare_comment(rows[0].cells, rows[-1].cells):
        start = rows.pop(0).end
    if not rows:
        raise ValueError("The file holds no edges.")

    asked = {end.strip().lower() for end in ends if isinstance(end, str)}
    skip, header = _find_header(rows, blocks, sep, header, asked)
    names, start = (rows[skip].cells, rows[skip].end) if header else (None, start)
    if not (rows := rows[skip + header :]):
        raise ValueError(f"The file holds no edges below its header, {names!r:.200}.")
    above, _, first = text[: rows[0].end - 1].rpartition("\n")
    if names is None:
        names = _commented_names(above + "\n", sep, _width(rows[0].cells))
    elif {len(row.cells) for row in rows} == {len(names) + 1} and _has_row_names(
        rows, first.startswith('"')
    ):
        names = ["", *names]
    _check_widths(rows, names, sep)

    width = max(len(names or ()), *(len(row.cells) for row in rows))
    columns = [
        [r.cells[i] if i < len(r.cells) else "" for r in rows] for i in range(width)
    ]
    if names:
        names = [" ".join(name.split()) for name in names] + [""] * (width - len(names))
        names[0] = re.sub(r"^[#%]+(?=\w)", "", names[0])
    return Layout([text, *blocks[1:]], sep, names, start, columns)


def _has_row_names(rows: list[Row], quoted: bool) -> bool:
    """Recognise row numbers that have no header cell, as R's write.table saves them."""
    if not all(row.cells[0].isdecimal() for row in rows):
        return False
    steps = {int(b.cells[0]) - int(a.cells[0]) for a, b in pairwise(rows)}
    counted = steps == {1} and len(rows) > 2 and any(row.cells[-1] for row in rows)
    return counted or (quoted and len({row.cells[0] for row in rows}) == len(rows))
