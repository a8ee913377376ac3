"""Give each vertex id a code from 0, in an order that the rows do not affect."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skline._input.ids import doubt_twins, respelt, retyped
from skline._input.table import Coded, Column
from skline._input.values import spell


def distinct(column: Column) -> pd.Index:
    """Return the ids that occur in a column."""
    if isinstance(column, Coded):
        return column.values[_occurs(column.codes, len(column.values))]
    if len(column) and column.min() >= 0 and (top := column.max()) < 2 * len(column):
        return pd.Index(np.flatnonzero(_occurs(column, int(top) + 1)))
    return pd.Index(pd.unique(column), dtype=np.int64)


def _occurs(codes: np.ndarray, size: int) -> np.ndarray:
    seen = np.zeros(size, bool)
    seen[codes] = True
    return seen


def union(first: pd.Index, second: pd.Index) -> pd.Index:
    """Join two sets of ids, never through floats."""
    if not len(first) or not len(second):
        return first if len(first) else second
    if first.dtype == second.dtype == np.int64:
        return distinct(np.concatenate([first, second]))
    if first.dtype != second.dtype:
        first, second = first.astype(object), second.astype(object)
    return first.append(second).unique()


def _ordered(ids: pd.Index) -> pd.Index:
    if ids.inferred_type in ("integer", "string"):
        return ids.infer_objects().sort_values()
    mixed = sorted(
        ids, key=lambda v: (type(v).__name__, v if type(v) is int else str(v))
    )
    return pd.Index(mixed, dtype=object, tupleize_cols=False)


class Ids:
    """One set of ids in sorted order, whose positions are their codes."""

    def __init__(self, ids: pd.Index) -> None:
        self.index = _ordered(ids)

    def __getstate__(self) -> dict:
        return {"index": self.index}

    @cached_property
    def _table(self) -> np.ndarray | None:
        """A direct look-up for small integers, ending in -1 for all larger ones."""
        ids = self.index
        if ids.dtype != np.int64 or ids[0] < 0 or ids[-1] > 8 * len(ids) + 1000:
            return None
        table = np.full(ids[-1] + 2, -1, np.int32)
        table[ids] = np.arange(len(ids))
        return table

    def code(self, column: Column) -> np.ndarray:
        """Return each row's code, or -1 for an id that is not in the set."""
        if isinstance(column, Coded):
            return self._find(column.values).take(column.codes)
        if self._table is not None and column.min(initial=0) >= 0:
            return self._table.take(column, mode="clip")
        return self._find(pd.Index(column))

    def _find(self, ids: pd.Index) -> np.ndarray:
        if ids.dtype != self.index.dtype and ids.dtype.kind != "i":
            same = ids.inferred_type == self.index.inferred_type == "string"
            ids = ids.astype(self.index.dtype if same else object)
        return self.index.get_indexer(ids).astype(np.int32)

    def code_new(self, column: Column, name: Any) -> np.ndarray:
        """Code a column of new rows, refusing ids that have changed type."""
        codes = self.code(column)
        if codes.max(initial=-1) >= 0:
            return codes
        ids = distinct(column)
        if ids.inferred_type == self.index.inferred_type and spell(ids).equals(ids):
            return codes  # plainly new, so spare a pass over all the known ones
        if len(twins := respelt(ids, self.index)) > 1 - retyped(ids, self.index):
            raise ValueError(
                f"No id in column {name!r} is recognised, because their type or "
                f"spelling differs: it holds {twins[0][0]!r} where the known id is "
                f"{twins[0][1]!r}. Convert the column, as with astype."
            )
        return codes


class Vertices:
    """The vertices of a graph: one set of ids, or one for each end if bipartite.

    `side` is 1 for the targets if no vertex is both a source and a target, and else 0.
    """

    def __init__(
        self, sources: pd.Index, targets: pd.Index, names: tuple, bipartite: bool
    ) -> None:
        self.bipartite = bipartite
        if bipartite:
            self.ends = Ids(sources), Ids(targets)
            doubt_twins(sources)
            doubt_twins(targets)
            self.side = np.arange(2, dtype=np.int8).repeat([len(sources), len(targets)])
            return
        ids = union(sources, targets)
        apart = len(ids) == len(sources) + len(targets)
        if apart and len(twins := respelt(sources, targets)) > 1:
            raise ValueError(
                f"Columns {names[0]!r} and {names[1]!r} share no id, because their "
                f"type or spelling differs: {twins[0][0]!r} and {twins[0][1]!r} would "
                "be two different vertices. Make them alike with astype or str.strip "
                "or, if they are different things, pass bipartite=True."
            )
        doubt_twins(ids)
        both = Ids(ids)
        self.ends = both, both
        self.side = np.zeros(len(ids), np.int8)
        if apart:
            self.side[both.index.get_indexer(targets)] = 1

    def __len__(self) -> int:
        return len(self.ends[0].index) + self.bipartite * len(self.ends[1].index)

    @property
    def index(self) -> pd.Index:
        """The ids in order of code; (end, id) pairs if the graph is bipartite."""
        first, second = (end.index for end in self.ends)
        if not self.bipartite:
            return first.rename("vertex")
        ids = union(first, second)
        ends = np.repeat([0, 1], [len(first), len(second)])
        places = np.concatenate([ids.get_indexer(first), ids.get_indexer(second)])
        return pd.MultiIndex(
            [["source", "target"], ids], [ends, places], names=["end", "vertex"]
        )

    def code(self, column: Column, end: int, name: Any) -> np.ndarray:
        """Code the sources (end 0) or targets (end 1), with -1 for the unseen."""
        codes = self.ends[end].code_new(column, name)
        if end and self.bipartite:
            codes = np.where(codes < 0, codes, codes + len(self.ends[0].index))
        return codes

    def look_up(self, labels: Any, argument: str) -> tuple[np.ndarray, pd.Index]:
        """Return each vertex's label as a code, and all the labels in sorted order."""
        if isinstance(labels, Mapping):
            keys = pd.Index(list(labels), dtype=object, tupleize_cols=False)
            labels = pd.Series(list(labels.values()), index=keys)
        if np.ndim(labels) != 1:
            raise ValueError(
                f"{argument} must be a mapping or Series from id to block; got "
                f"{type(labels).__name__} of shape {np.shape(labels)}."
            )
        labels = pd.Series(labels)
        if not labels.index.is_unique:
            twice = labels.index[labels.index.duplicated()].tolist()[0]
            raise ValueError(f"{argument} lists vertex {twice!r} twice. Keep one.")
        index = self.index
        keys = labels.index.to_flat_index()
        places = keys.get_indexer(index.to_flat_index())
        absent = np.append(labels.isna().to_numpy(), True)[places]
        if absent.any():
            raise ValueError(
                f"{argument} gives no block to vertex {index[absent].tolist()[0]!r} "
                f"({absent.sum()} of {len(index)} vertices have none). It must map "
                "every id in X, with the same type, to a block."
            )
        codes, names = pd.factorize(labels, sort=True)
        return codes[places], names
