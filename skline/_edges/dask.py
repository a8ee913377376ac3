"""Run the interface of `Parts` on the partitions of a Dask DataFrame."""

import functools
import sys
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import dask
import numpy as np
import pandas as pd
import scipy.sparse as sp
from dask.delayed import Delayed
from dask.sizeof import sizeof

from skline._edges.parts import Parts, add, count_threads
from skline._input.table import Sized, spread

_FAN_IN = 4
_SAMPLE = 1 << 14  # rows that show which columns are the ends


@sizeof.register((Sized, sp.sparray))
def _size(value: Any) -> int:
    """Tell the workers how large the parts are, so that they spill them in time."""
    return sum(map(sizeof, vars(value).values()))


def _shared(value: Any) -> Delayed:
    """Wrap a value so that it travels once to each worker, and is never inspected."""
    return dask.delayed(_Box(value), name=f"skline-{uuid.uuid4().hex}", traverse=False)


def _run(action: Callable, tasks: Sequence) -> tuple:
    """Compute or persist tasks.

    Per-vertex arrays travel in the task graph on purpose: unlike scattered data, the
    scheduler can send them again when a worker is lost.
    """
    quiet = {"distributed.admin.large-graph-warning-threshold": "1TB"}
    # Leaving the context would erase the defaults of a first import within it.
    with dask.config.set(quiet if "distributed" in sys.modules else {}):
        return action(*tasks)


class _Box:
    def __init__(self, value: Any) -> None:
        self.value = value


def _call(work: _Box, *parts: Any) -> Any:
    function, args = work.value
    return function(*parts, *args)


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

    def _tasks(self, function: Callable, args: tuple, *others: Parts) -> list[Delayed]:
        work, columns = _shared((function, args)), [p.items for p in (self, *others)]
        return [dask.delayed(_call)(work, *row) for row in zip(*columns, strict=True)]

    def map(self, function: Callable, *args: Any) -> "DaskParts":
        return DaskParts(_run(dask.persist, self._tasks(function, args)))

    def zip(self, other: Parts, function: Callable, *args: Any) -> "DaskParts":
        return DaskParts(_run(dask.persist, self._tasks(function, args, other)))

    def gather(self, function: Callable, *args: Any) -> list:
        return list(_run(dask.compute, self._tasks(function, args)))

    def reduce(self, function: Callable, *args: Any, combine: Callable = add) -> Any:
        level = self._tasks(function, args)
        while len(level) > 1:
            level = [
                dask.delayed(functools.reduce)(combine, level[i : i + _FAN_IN])
                for i in range(0, len(level), _FAN_IN)
            ]
        return _run(dask.compute, level)[0]

    def shuffle(
        self, split: Callable, join: Callable, count: int, *args: Any
    ) -> "DaskParts":
        cuts: list = self._tasks(split, args)
        work = _shared((join, args))
        joined = [
            dask.delayed(_join)(work, i, *(cut[i] for cut in cuts))
            for i in range(count)
        ]
        return DaskParts(_run(dask.persist, joined))

    def spread(self, cut: Callable, count: int) -> "DaskParts":
        return self

    def local(self) -> Parts:
        return Parts(_run(dask.compute, self.items), count_threads(None))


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


def check_order(frame: Any) -> None:
    """Refuse a DataFrame whose rows may come in another order at each computation."""
    steps = (type(step).__name__ for step in frame.optimize(fuse=False).expr.walk())
    if any("Shuffle" in step or "P2P" in step for step in steps):
        raise ValueError(
            "X comes from a merge, a sort or another shuffle, after which Dask may "
            "order its rows differently each time, so lazy results would land on other "
            "rows. Call X = X.persist() first, or write X to Parquet and read it back."
        )


def sample(frame: Any) -> pd.DataFrame:
    """Return some rows of each partition."""
    size = -(-_SAMPLE // frame.npartitions)
    return frame.map_partitions(_spread, size, meta=frame._meta).compute()


def _spread(frame: pd.DataFrame, size: int) -> pd.DataFrame:
    return frame.iloc[spread(len(frame), size)]


def map_lazily(frame: Any, method: Callable, columns: Sequence | str | None) -> Any:
    """Return a lazy collection of a method's results, aligned with the DataFrame."""
    check_order(frame)
    meta = _labelled(frame._meta, _Box((method, columns)))
    return frame.map_partitions(_labelled, _shared((method, columns)), meta=meta)
