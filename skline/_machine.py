"""What the machine allows: its memory, and its libraries' threads."""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from threadpoolctl import ThreadpoolController

_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_libraries = functools.cache(ThreadpoolController)


def memory_limit() -> int:
    """Return the machine's bytes, or fewer if a container or a batch job sets that."""
    limits, groups = [psutil.virtual_memory().total], {Path()}
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            own = Path(line.split(":", 2)[-1].lstrip("/"))
            groups |= {own, *own.parents}
    for group in groups:
        second, first = _GROUPS / group, _GROUPS / "memory" / group  # cgroup versions
        for file in (second / "memory.max", first / "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # absent, or "max"
                limits.append(int(file.read_text()))
    return min(limits)


class _SharedLimit:
    """One limit on BLAS for all the threads that are at work.

    BLAS has one setting for the process. With a limit for each thread, the last to
    finish would restore the value that it found, which is another thread's limit.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._held = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._held.enter_context(
                    _libraries().select(user_api="blas").limit(limits=1)
                )
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._held.close()


_BLAS = _SharedLimit()


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep BLAS and OpenMP to one thread, and leave them as they were found.

    Theirs would compete with ours, and their number would change a result's bits.
    """
    with _BLAS, _libraries().select(user_api="openmp").limit(limits=1):
        yield
