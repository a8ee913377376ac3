"""Run the interface of `Parts` on the partitions of a Dask DataFrame."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any

import dask
import numpy as np
import pandas as pd
from dask.delayed import Delayed

from skline._edges.parts import Parts, add, count_threads

_FAN_IN = 4


def _token() -> str:
    return uuid.uuid4().hex


def _shared(value: Any) -> Delayed:
    """Wrap a value so that it travels once to each worker, and is never inspected."""
    return dask.delayed(_Box(value), name=f"skline-{_token()}", traverse=False)


class _Box:
    def __init__(self, value: Any) -> None:
        self.value = value


def _call(part: Any, work: _Box) -> Any:
    function, args = work.value
    return function(part, *args)


def _fold(combine: Callable, first: Any, *others: Any) -> Any:
    for other in others:
        first = combine(first, other)
    return first


def _join(work: _Box, i: int, *pieces: Any) -> Any:
    join, args = work.value
    return join(list(pieces), i, *args)


class DaskParts(Parts):
    """Parts that stay on Dask's workers, which rebuild any that they lose."""

    in_memory = False

    @classmethod
    def of(cls, frame: Any) -> "DaskParts":
        """Take the partitions of a DataFrame, without computing them yet."""
        return cls(frame.to_delayed())

    def _tasks(self, function: Callable, args: tuple) -> list[Delayed]:
        work = _shared((function, args))
        return [dask.delayed(_call)(item, work) for item in self.items]

    def map(self, function: Callable, *args: Any) -> "DaskParts":
        return DaskParts(dask.persist(*self._tasks(function, args)))

    def gather(self, function: Callable, *args: Any) -> list:
        return list(dask.compute(*self._tasks(function, args)))

    def reduce(self, function: Callable, *args: Any, combine: Callable = add) -> Any:
        level = self._tasks(function, args)
        while len(level) > 1:
            level = [
                dask.delayed(_fold)(combine, *level[i : i + _FAN_IN])
                for i in range(0, len(level), _FAN_IN)
            ]
        return level[0].compute()

    def shuffle(
        self, split: Callable, join: Callable, count: int, *args: Any
    ) -> "DaskParts":
        cuts: list = self._tasks(split, args)
        work = _shared((join, args))
        joined = [
            dask.delayed(_join)(work, i, *(cut[i] for cut in cuts))
            for i in range(count)
        ]
        return DaskParts(dask.persist(*joined))

    def spread(self, cut: Callable, count: int) -> "DaskParts":
        return self

    def local(self) -> Parts:
        return Parts(dask.compute(*self.items), count_threads(None))


def _labelled(
    frame: pd.DataFrame, work: _Box, partition_info: dict | None = None
) -> pd.DataFrame | pd.Series:
    method, columns = work.value
    try:
        result = method(frame)
    except ValueError as error:
        if partition_info:
            error.add_note(
                f"Rows count from 0 in partition {partition_info['number']}."
            )
        raise
    if not isinstance(result, np.ndarray):
        return result
    if result.ndim == 1:
        return pd.Series(result, frame.index, name=columns)
    return pd.DataFrame(result, frame.index, list(columns))


def map_lazily(frame: Any, method: Callable, columns: Sequence | str | None) -> Any:
    """Return a lazy collection of a method's results, aligned with the DataFrame."""
    meta = _labelled(frame._meta, _Box((method, columns)))
    return frame.map_partitions(_labelled, _shared((method, columns)), meta=meta)
