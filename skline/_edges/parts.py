"""The one interface to the edges: a sequence of parts, and what can be done to it.

`Parts` runs on threads. `skline._edges.dask.DaskParts` runs the same calls on Dask.
How data is cut into parts never depends on the number of threads, and results are
combined in order, so every `n_jobs` gives the same bits.
"""

import functools
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib


def add(first: Any, second: Any) -> Any:
    """Add two arrays, or two tuples of arrays."""
    if isinstance(first, tuple):
        return tuple(a + b for a, b in zip(first, second, strict=True))
    return first + second


def count_threads(n_jobs: int | None) -> int:
    """Resolve `n_jobs`; None takes the cores that an enclosing search leaves free."""
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
    allowed = os.environ.get(
        "OMP_NUM_THREADS", ""
    )  # joblib's and Dask's workers set it
    if allowed.isdigit():
        return max(1, int(allowed))
    return 1 if joblib.parallel.get_active_backend()[0].nesting_level else _cores()


_cores = functools.cache(joblib.cpu_count)


@functools.cache
def _helpers(count: int, process: int) -> ThreadPoolExecutor:
    """Keep threads between calls: starting them takes as long as a sparse product."""
    return ThreadPoolExecutor(count, "skline")


def _share(function: Callable, items: Sequence, args: tuple, threads: int) -> list:
    """Map a function on this thread and its helpers, each taking the next item."""
    results, waiting = [None] * len(items), deque(range(len(items)))

    def work() -> None:
        try:
            while True:
                try:
                    i = waiting.popleft()
                except IndexError:
                    return
                results[i] = function(items[i], *args)
        finally:  # after an error or Ctrl-C, nobody starts another
            waiting.clear()

    pool = _helpers(threads - 1, os.getpid())
    helpers = [pool.submit(work) for _ in range(min(threads, len(items)) - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results


class Parts:
    """Pieces of data in this process, worked on by threads.

    Each function that is passed in takes one part, then the extra arguments, and
    leaves all of them unchanged.
    """

    in_memory = True

    def __init__(self, items: Sequence, threads: int = 1) -> None:
        self.items, self.threads = list(items), threads

    def __len__(self) -> int:
        return len(self.items)

    def _each(self, function: Callable, items: Sequence, args: tuple = ()) -> list:
        if self.threads == 1 or len(items) == 1:
            return [function(item, *args) for item in items]
        return _share(function, items, args, self.threads)

    def map(self, function: Callable, *args: Any) -> "Parts":
        """Make new parts, which stay where the old ones are."""
        return Parts(self.gather(function, *args), self.threads)

    def zip(self, other: "Parts", function: Callable, *args: Any) -> "Parts":
        """Map a function of each part and its counterpart in `other`."""
        pairs = list(zip(self.items, other.items, strict=True))
        return Parts(
            self._each(lambda pair: function(*pair, *args), pairs), self.threads
        )

    def gather(self, function: Callable, *args: Any) -> list:
        """Return one small result for each part."""
        return self._each(function, self.items, args)

    def reduce(self, function: Callable, *args: Any, combine: Callable = add) -> Any:
        """Return the sum, or another combination, of the parts' results."""
        level = self.gather(function, *args)
        while len(level) > 1:
            pairs = [level[i : i + 2] for i in range(0, len(level), 2)]
            level = self._each(lambda pair: functools.reduce(combine, pair), pairs)
        return level[0]

    def shuffle(
        self, split: Callable, join: Callable, count: int, *args: Any
    ) -> "Parts":
        """Regroup into `count` new parts.

        `split` cuts a part into `count` pieces, and `join(pieces, i, *args)` builds
        new part i from the i-th piece of every old one.
        """
        pieces = self.gather(split, *args)

        def build(i: int) -> Any:
            mine = [cut[i] for cut in pieces]
            for cut in pieces:
                cut[i] = None
            return join(mine, i, *args)

        return Parts(self._each(build, range(count)), self.threads)

    def spread(self, cut: Callable, count: int) -> "Parts":
        """Cut a table that was read whole into `count` parts for the threads."""
        return Parts(cut(self.items[0], count), self.threads)

    def local(self) -> "Parts":
        """Return the same parts in this process."""
        return self
