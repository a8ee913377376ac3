"""Formats that are more than lines of fields: Matrix Market and networkx's lists."""

import ast
import io
import re
from functools import cache

import pandas as pd
from scipy.io import mmread

from skline._input.graphs import edge_table, to_edge_list

_MARKET = re.compile(
    r"\s*%+MatrixMarket +matrix +(?P<form>\w+) +\w+ +(?P<symmetry>\S+).*\n"
    r"(?:[ \t]*(?:%.*)?\n)*[ \t]*(?P<rows>\d+)\s+(?P<columns>\d+)[ \t]*(?P<size>\d*)",
    re.IGNORECASE,
)
_FLOATS = {"nan": "None", "inf": "1e999", "-inf": "-1e999"}
_NETWORKX = re.compile(r"(?:#.*\n|\n)*[^{\n]+([ ,;|\t])\{('.*)?\}\n(?:.*\}\n|#|\n)")


def skip_lines(blocks: list[str], above: int, below: int) -> list[str]:
    """Leave out lines at both ends of a text; the others keep their numbers."""
    if not (above or below):
        return blocks
    text = "".join(blocks)
    if below:
        text = "".join(text.rstrip().rsplit("\n", below)[:-below]) + "\n"
    return ["\n" * above + "".join(text.split("\n", above)[above:])]


def is_bipartite(text: str) -> bool:
    """Tell whether a header says that the two columns number different things."""
    market = _MARKET.match(text)
    return bool(
        market["rows"] != market["columns"] if market else re.match(r"%\s*bip\b", text)
    )


def as_table(blocks: list[str]) -> tuple[list[str] | pd.DataFrame, int | None]:
    """Return lines of fields or a table, and the number of entries if announced."""
    if not (market := _MARKET.match(blocks[0])):
        dicts = _NETWORKX.match(blocks[0])
        return _read_dicts("".join(blocks), dicts[1]) if dicts else blocks, None
    if market["form"].lower() == "array":
        return _read_dense_market("".join(blocks), market), None
    # The entries are KONECT's kind of list; SciPy would mirror and renumber them.
    first = "% asym" + "\n" * market[0].count("\n") + blocks[0][market.end() :]
    return [first, *blocks[1:]], int(market["size"] or 0)


def check_entries(announced: int | None, found: int) -> None:
    """Require as many entries as a header announces."""
    if announced not in (None, found):
        raise ValueError(f"The file announces {announced} entries, but holds {found}.")


def _read_dense_market(text: str, market: re.Match) -> pd.DataFrame:
    """Read a Matrix Market array, whose size SciPy would take on trust."""
    n, symmetry = int(market["rows"]), market["symmetry"].lower()
    size = n * (n - 1) // 2 + n * (symmetry != "skew-symmetric")
    size = n * int(market["columns"]) if symmetry == "general" else size
    check_entries(size, len(re.findall(r"\n *[^%\s]", text[market.end() :])))
    matrix = mmread(io.BytesIO(text.encode()))
    edges = to_edge_list(matrix, bipartite=symmetry == "general")
    edges[["source", "target"]] += 1
    return edges


def _read_dicts(text: str, sep: str) -> pd.DataFrame:
    """Read lines such as ``a b {'weight': 3}``, with a column for each key."""
    parse, rows = cache(ast.literal_eval), []
    text = re.sub(r"(?<=': )np\.\w+\((.*?)\)(?=[,}])", r"\1", text)  # NumPy's scalars
    text = re.sub(r"(?<=': )(nan|-?inf)(?=[,}])", lambda m: _FLOATS[m[0]], text)
    for number, line in enumerate(text.split("\n"), 1):
        ends, brace, rest = line.partition(sep + "{")
        if line.strip() and (brace or not line.startswith("#")):
            try:
                source, target = ends.split(sep)
                rows.append((source, target, dict(parse("{" + (rest or "}")))))
            except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                raise ValueError(
                    f"Line {number}, {line!r:.80}, is not two ids and a dict of plain "
                    "values. If ids hold spaces, write the file with delimiter='\\t'."
                ) from None
    sources, targets, dicts = zip(*rows, strict=True)
    return edge_table(sources, targets, pd.DataFrame(list(dicts)).items())
