"""Get a file's text, or its typed table, out of whatever holds it."""

import bz2
import gzip
import io
import lzma
import re
import sys
import unicodedata
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from skline._checks import check_memory

LONGEST_LINE = 1 << 24  # characters
MOST_EXPANSION = 100  # edge lists compress 3 to 20 times, and one repeated line 700
_FREE_EXPANSION = 1 << 27  # bytes, whatever the ratio
_COPIES = 4  # of a file's size, which its text and its table take together
_BLOCK = 1 << 21  # characters, which stay in the cache while they are parsed
_UNCHECKED = 32  # blocks between two checks of the memory
_OPENERS: dict[bytes, Callable] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
_OPENERS |= {b"BZh%d1AY" % level: bz2.open for level in range(1, 10)}


def load(path: Any, encoding: str, sheet: Any) -> list[str] | pd.DataFrame:
    """Return blocks of lines that end in line feeds, or a typed format's table."""
    try:
        with ExitStack() as stack:
            if not hasattr(path, "read"):
                path = Path(path).expanduser()
                _check_size(path.stat().st_size)
                path = stack.enter_context(path.open("rb"))
            if isinstance(path.read(0), str):
                return _read_text(path)
            raw = path if path.seekable() else io.BytesIO(path.read())
            return _unpack(raw, stack, encoding, sheet)
    except ImportError as error:
        raise ImportError(
            f"This file needs a library that is missing ({error}). Install "
            "'skline[parquet]' for Parquet and Feather, or 'skline[excel]' for Excel."
        ) from None
    except UnicodeError as error:
        raise ValueError(
            f"The file is not {encoding} text ({error}). Pass encoding=, such as "
            "'cp1252' or 'utf-16-le'."
        ) from None
    except (
        EOFError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
        gzip.BadGzipFile,
    ) as error:
        raise ValueError(f"The file is damaged or cut short ({error}).") from None


def _peek(stream: Any) -> bytes:
    start, head = stream.tell(), stream.read(8)
    stream.seek(start)
    return head


def _unpack(raw: Any, stack: ExitStack, encoding: str, sheet: Any) -> Any:
    head, stream = _peek(raw), raw
    if head.startswith((b"PAR1\x15", b"ARROW1\0")):
        return _read_arrow(raw, head.startswith(b"PAR1"))
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("The file is in Excel's old format. Save it as .xlsx or CSV.")
    if head.startswith(b"PK\3\4"):
        archive = stack.enter_context(zipfile.ZipFile(raw))
        size = sum(member.file_size for member in archive.infolist())
        _check_expansion(size - MOST_EXPANSION * raw.seek(0, io.SEEK_END))
        _check_size(size)
        names = [n for n in archive.namelist() if n[-1] != "/" and "__MACOSX/" not in n]
        if "xl/workbook.xml" in names:
            return _read_excel(raw, sheet)
        if len(names) != 1:
            raise ValueError(
                f"The zip file holds {len(names)} files, {names[:4]}. Open one with "
                "zipfile.ZipFile(path).open(name), and pass that."
            )
        stream = stack.enter_context(archive.open(names[0]))
    for magic in filter(head.startswith, _OPENERS):
        stream = stack.enter_context(_OPENERS[magic](raw))
    marked = encoding == "utf-8" and _peek(stream)[:2] in (b"\xff\xfe", b"\xfe\xff")
    text = io.TextIOWrapper(stream, "utf-16" if marked else encoding)
    stack.callback(text.detach)  # which leaves a caller's file open
    return _read_text(text, raw if head.startswith(tuple(_OPENERS)) else None)


def _check_size(size: int) -> None:
    check_memory(_COPIES * size, "Reading the file", "Read it with Dask instead.")


def _check_expansion(excess: int) -> None:
    if excess > _FREE_EXPANSION:
        raise ValueError(
            f"The file expands more than {MOST_EXPANSION} times, which is past the "
            "limit. If you trust it, decompress it first."
        )


def _read_text(file: Any, packed: Any = None) -> list[str]:
    """Read whole lines a block at a time, so that a limit stops the reading early.

    `packed` is the compressed file beneath, if there is one.
    """
    blocks: list[str] = []
    excess, before = 0, packed.tell() if packed else 0
    while block := file.read(_BLOCK):
        block += file.readline(LONGEST_LINE)
        if "\r" in block:
            block = block.replace("\r\n", "\n").replace("\r", "\n")
        if packed:
            allowed, before = MOST_EXPANSION * (packed.tell() - before), packed.tell()
            _check_expansion(excess := max(0, excess + sys.getsizeof(block) - allowed))
        if len(blocks) % _UNCHECKED == 1:
            _check_size(sum(map(len, blocks)))
        longest = len(block) - block.rfind("\n", 0, -1) - 1
        # pandas would end a field at a NUL, without a word.
        if (place := block.find("\0")) >= 0 or longest > LONGEST_LINE:
            line = sum(b.count("\n") for b in (*blocks, block[:place])) + 1
            raise ValueError(
                f"Line {line} is longer than the limit of {LONGEST_LINE:,} characters."
                if place < 0
                else f"Line {line} holds a NUL. Remove it, or check encoding=."
            )
        # Ids that differ only invisibly are one vertex.
        block = block.replace("\ufeff", "").replace("\xa0", " ")
        blocks.append(unicodedata.normalize("NFC", block))
    return [*blocks[:-1], "".join(blocks[-1:]) + "\n"]


def _read_arrow(file: Any, is_parquet: bool) -> pd.DataFrame:
    from pyarrow import feather, parquet

    if is_parquet:
        shape = parquet.read_metadata(file)
        _check_size(shape.num_rows * shape.num_columns * 8 // _COPIES)
    table = (parquet if is_parquet else feather).read_table(file)
    # Integers with gaps must not become floats, which would round long ids.
    frame = table.to_pandas(integer_object_nulls=True, date_as_object=False)
    whole = (
        name for name in frame if pd.api.types.infer_dtype(frame[name]) == "integer"
    )
    frame = frame.astype(
        {name: "Int64" for name in whole if frame[name].dtype == object}
    )
    kept = [name for name in frame.index.names if name and name not in frame]
    return (frame.reset_index(kept) if kept else frame).reset_index(drop=True)


def _read_excel(file: Any, sheet: Any) -> list[str]:
    """Write a sheet as text, in which titles and totals are found as in any file."""
    found = pd.read_excel(
        file, sheet, header=None, engine="openpyxl", dtype=object, na_filter=False
    )
    if sheet is None:
        names = [name for name in found if len(found[name])] or list(found)[:1]
        if len(names) > 1:
            raise ValueError(f"Pass sheet= with one of the sheets {names!r:.200}.")
        found = found[names[0]]
    # A fourth decimal tells the sheet's own 1.125 from a thousand.
    found = found.map(
        lambda v: f"{v}0" if re.fullmatch(r"-?\d+\.\d{3}", repr(v)) else v
    )
    text = found.to_csv(sep="\t", index=False, header=False)
    return _read_text(io.StringIO(text))
