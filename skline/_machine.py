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


class _Threads:
    """Limits that overlapping calls share, where a library has one for the process.

    With a limit of its own, the last call to finish would restore the value that it
    found, which is another call's limit.
    """

    def __init__(self) -> None:
        self._lock, self._calls = threading.Lock(), 0

    @contextmanager
    def limited(self) -> Iterator[None]:
        """Keep BLAS and OpenMP to one thread, and leave them as they were found.

        Their threads would compete with ours, and change a result's last bits.
        """
        select = _libraries().select
        # threadpoolctl lets one thread at a time change OpenBLAS, until that thread
        # leaves its outermost limit. So the shared one changes within `own`.
        own = ExitStack()
        with self._lock:
            own.enter_context(select(internal_api=["openmp", "mkl"]).limit(limits=1))
            if not self._calls:
                shared = select(internal_api=["openblas", "blis", "flexiblas"])
                self._shared = shared.limit(limits=1)
            self._calls += 1
        try:
            yield
        finally:
            with self._lock, own:
                self._calls -= 1
                if not self._calls:
                    self._shared.restore_original_limits()


one_thread = _Threads().limited
