"""The machine's limits are read, and its settings are left as they were."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from skline import (
    EdgeCovariateMASE,
    LineGraphEmbedding,
    ProjectedLineGraphEmbedding,
    _machine,
)
from skline._checks import check_memory
from skline.datasets import make_edge_sbm


@pytest.mark.parametrize(
    ("file", "membership"),
    [
        ("memory.max", "0::/"),
        ("memory.max", "0::/not/mounted/here"),
        ("jobs/memory.max", "0::/jobs/7"),
        ("memory/memory.limit_in_bytes", "4:memory:/docker/1"),
    ],
)
def test_the_memory_check_reads_a_containers_limit(
    file, membership, tmp_path, monkeypatch
):
    (limit := tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / "own").write_text(membership + "\n")
    monkeypatch.setattr(_machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(_machine, "_MEMBERSHIP", tmp_path / "own")
    limit.write_text("max\n")
    check_memory(2**30, "This", "")
    limit.write_text(f"{2**29}\n")
    with pytest.raises(ValueError, match="This would need"):
        check_memory(2**30, "This", "")


def blas_threads():
    return {i["num_threads"] for i in threadpool_info() if i["user_api"] == "blas"}


def test_overlapping_calls_leave_blas_as_they_found_it():
    with ThreadPoolExecutor(1) as pool:  # whose thread ends, and so gives up BLAS
        outer = pool.submit(threadpool_limits, 2, "blas").result()
    calls = [_machine.one_thread() for _ in range(2)]
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        first.submit(calls[0].__enter__).result()
        second.submit(calls[1].__enter__).result()
        first.submit(calls[0].__exit__, None, None, None).result()
        during = blas_threads()
        second.submit(calls[1].__exit__, None, None, None).result()
    after = blas_threads()
    with outer:
        assert (during, after) == ({1}, {2})


def test_keys_do_not_overflow_where_numpy_counts_in_32_bits(monkeypatch):
    edges = np.random.default_rng(0).integers(70_000, size=(150_000, 2))
    edges[:2000, 0] = 69_999
    model = LineGraphEmbedding(1, random_state=0)
    expected, arange = model.fit(edges).eigenvalues_, np.arange

    def narrow(*args, **options):
        found = arange(*args, **options)
        return found if options or found.dtype != np.int64 else found.astype(np.int32)

    monkeypatch.setattr(np, "arange", narrow)
    assert model.fit(edges).eigenvalues_ == pytest.approx(expected)


@pytest.mark.parametrize("n_blocks", [3, "auto"])
@pytest.mark.parametrize("kind", [ProjectedLineGraphEmbedding, EdgeCovariateMASE])
def test_too_many_components_are_refused_before_the_search(kind, n_blocks, monkeypatch):
    monkeypatch.delattr("skline._estimators.partition.fit_blocks")
    with pytest.raises(ValueError, match="n_components=9999 is too many"):
        kind(n_blocks, n_components=9999).fit(make_edge_sbm(random_state=0)[0])
