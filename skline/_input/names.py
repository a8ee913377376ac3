"""What the names of columns say: which are the ends, and which cannot be."""

import re
from itertools import takewhile
from numbers import Integral
from typing import Any

_PLAIN = (
    "source|src|origin|sender",
    "target|tgt|trg|destination|dest|dst|receiver|recipient",
)
_VERTEX = "node|vertex|v|id|name|user|person|actor|author|gene|protein|interactor"
_OPPOSITES = {  # a part of the source's name, and what stands for it in the target's
    f"({_PLAIN[0]}|orig|from)": f"{_PLAIN[1]}|to",
    "(start|begin)": "end|stop",
    "(departure|dep)": "arrival|arr",
    "(pickup|^pu)": "dropoff|do",
    "(pre)": "post",
    "(subject)": "object",
    r"\w{3}(er|ing)": "ee|ed",  # payer and payee, citing and cited
    rf"^(?:{_VERTEX})([1a])(?:id)?$": "2|b",
    "^(i)$": "j",
    "^(u)$": "v",
}
_QUANTITY = re.compile(
    r"(time(stamp)?|duration)$|\b(date|year|month|day|hour|minute|second|amount|price"
    r"|cost|fare|count|weight|rating|score|distance|age|port|byte|type|relation)s?$"
)


def flat(name: Any) -> str:
    """Reduce a name to its letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", str(name)).lower()


def is_unnamed(name: Any) -> bool:
    """Tell whether a header cell is blank, or what a library makes of a blank."""
    pattern = r"|unnamed: ?[\d.]+|\.\.\.1"
    return bool(re.fullmatch(pattern, str(name), re.IGNORECASE))


def row_labels(names: list) -> list[int]:
    """Find the columns in which pandas, Polars, Arrow and R save the rows' labels."""
    stored = (
        i for i, name in enumerate(names) if str(name).startswith("__index_level")
    )
    return [*range(len(list(takewhile(is_unnamed, names)))), *stored]


def is_counter(name: Any) -> bool:
    """Tell whether a name suits a column of row numbers."""
    return bool(re.fullmatch(r"x|n[or]|(edge|row)?(id|index|number|nr)?", flat(name)))


def is_vertex(name: Any) -> bool:
    """Tell whether a name ends in a word for a vertex or its id."""
    return flat(name).endswith(tuple(_VERTEX.split("|")))


def is_quantity(name: Any) -> bool:
    """Tell whether integers under this name are measures or codes, and not ids."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(name))
    return bool(_QUANTITY.search(words.strip().lower()))


def plain_ends(names: list) -> list[tuple[int, int]]:
    """Find the pairs of columns whose names can mean nothing but the ends."""
    words = list(map(flat, names))
    sources, targets = (
        [i for i, word in enumerate(words) if word in side]
        for side in (_PLAIN[0].split("|"), _PLAIN[1].split("|"))
    )
    return [(i, j) for i in sources[:2] for j in targets[:2]]


def named_ends(names: list) -> list[tuple[int, int]]:
    """Find the pairs of names that differ as ``from_id`` and ``to_id`` do."""
    places = {flat(name): i for i, name in reversed(list(enumerate(names)))}
    pairs = {
        (i, places[other])
        for word, i in places.items()
        for pattern, opposites in _OPPOSITES.items()
        for match in re.finditer(pattern, word)
        for part in opposites.split("|")
        if (other := word[: match.start(1)] + part + word[match.end(1) :]) in places
    }
    return sorted(pairs, key=min)


def starts_series(names: list, i: int) -> bool:
    """Recognise the first of names such as R's V1, V2 and V3, which say nothing."""
    return flat(names[i]).removesuffix("1") + "3" in map(flat, names)


def called(names: list, key: str) -> list[int]:
    """Find the columns of a name: as it is spelt, or else in any letter case."""
    exact = [i for i, name in enumerate(names) if name == key]
    key = key.strip().lower()
    return exact or [i for i, n in enumerate(names) if str(n).strip().lower() == key]


def position(names: list, key: Any, argument: str) -> int:
    """Find the column that an argument gives by name or by position."""
    places = set(called(names, key) if isinstance(key, str) else ())
    if isinstance(key, Integral) and not isinstance(key, bool):
        places = {i for i, name in enumerate(names) if name == key}
        if -len(names) <= int(key) < len(names):
            places.add(int(key) % len(names))
        if len(places) > 1:
            raise ValueError(
                f"{argument}={key} is the name of one column of X and the position of "
                "another. Give the columns strings for names."
            )
    if len(places) != 1:
        raise ValueError(
            f"{argument}={key!r:.60} does not name one column. {argument} must be one "
            f"of {names[:20]!r:.300}, or a position from 0 to {len(names) - 1}."
        )
    return places.pop()
