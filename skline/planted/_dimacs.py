"""A reader for formulas in the DIMACS CNF format."""

import bz2
import gzip
import lzma
import os
import re
from array import array
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO

import numpy as np

_OPENERS: dict[str, Callable[..., IO[str]]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_HEADER = re.compile(r"p\s+cnf\s+(\d+)\s+(\d+)", re.IGNORECASE)


def read_dimacs(path: str | os.PathLike) -> np.ndarray:
    """Read a k-SAT formula from a DIMACS CNF file.

    The file has comment lines that start with ``c``, the header ``p cnf VARIABLES
    CLAUSES``, and clauses that each end in 0, however they are laid out in lines. A
    line that starts with ``%`` ends the formula, as in the SATLIB benchmarks.

    Parameters
    ----------
    path : str or path-like
        UTF-8 text, compressed if the name ends in ``.gz``, ``.bz2`` or ``.xz``.

    Returns
    -------
    ndarray of shape (m, k)
        Signed literals, for `solve_sat`.

    Raises
    ------
    ValueError
        If the clauses differ in length or disagree with the header.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skline.planted import read_dimacs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "tiny.cnf")
    ...     _ = path.write_text("p cnf 4 2\\n1 -2 3 0\\n-1 2 4 0\\n")
    ...     read_dimacs(path).tolist()
    [[1, -2, 3], [-1, 2, 4]]
    """
    opener = _OPENERS.get(Path(path).suffix.lower(), open)
    try:
        # Only comments may hold other characters than ASCII, and they are skipped.
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            return _parse(file)
    except (ValueError, EOFError, gzip.BadGzipFile, lzma.LZMAError) as error:
        raise ValueError(f"{path}: {error}") from None


def _parse(lines: Iterable[str]) -> np.ndarray:
    header = None
    literals = array("q")
    read_before = array("q")  # for each line, to name the line of a bad literal
    for number, line in enumerate(lines, 1):
        read_before.append(len(literals))
        line = line.strip()
        if not line or line[0] in "cC":
            continue
        if line[0] == "%":
            break
        if header is None:
            if not (header := _HEADER.fullmatch(line)):
                raise ValueError(
                    f"line {number} must be a comment or the header 'p cnf VARIABLES "
                    f"CLAUSES', in ASCII or UTF-8; got {line[:60]!r}."
                )
            continue
        try:
            literals.extend(map(int, line.split()))
        except (ValueError, OverflowError):
            raise ValueError(
                f"line {number} must hold integers separated by spaces; got "
                f"{line[:60]!r}."
            ) from None
    if header is None or not literals:
        raise ValueError("the file must hold a header and clauses; got no clause.")
    if literals[-1]:
        literals.append(0)
    n, m = map(int, header.groups())
    return _as_rows(np.asarray(literals), np.asarray(read_before), n, m)


def _as_rows(flat: np.ndarray, read_before: np.ndarray, n: int, m: int) -> np.ndarray:
    """Cut the literals at their zeros, and hold them to the header's n and m."""

    def line(index: int | np.integer) -> int:
        return int(np.searchsorted(read_before, index, side="right"))

    if (beyond := np.flatnonzero((flat > n) | (flat < -n))).size:
        raise ValueError(
            f"line {line(beyond[0])} must name variables up to the header's {n}; got "
            f"{flat[beyond[0]]}."
        )
    ends = np.flatnonzero(flat == 0)
    widths = np.diff(ends, prepend=-1) - 1
    if (odd := np.flatnonzero((widths != widths[0]) | (widths == 0))).size:
        raise ValueError(
            "every clause must have the same, positive number of literals; got "
            f"{widths[0]} in the first and {widths[odd[0]]} in the one that ends on "
            f"line {line(ends[odd[0]])}."
        )
    if len(ends) != m:
        raise ValueError(f"the header promises {m} clauses; got {len(ends)}.")
    return flat.reshape(m, -1)[:, :-1].copy()
