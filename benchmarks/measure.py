"""Run one job in a fresh process, under any Python, and measure it.

A job is a function of an edge list that returns an array. Peers that cannot share an
environment with the newest NumPy run this way under their own interpreter.
"""

import importlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd


class Measure(NamedTuple):
    """The best time, the peak bytes (Linux only) and the job's result."""

    seconds: float
    peak: int  # of the whole process
    extra: int  # over what it held with the input loaded
    result: np.ndarray


def memory(field):
    """Return VmRSS, this process's resident bytes, or VmHWM, their peak."""
    lines = Path("/proc/self/status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in lines)
    return 1024 * int(status[field].split()[0])


def measure(job, edges, *, python=sys.executable, budget=10.0, **options):
    """Run "module.function" up to three times, or until `budget` seconds are spent.

    The modules listed in an `imports` option are loaded before the clock starts.
    """
    with tempfile.TemporaryDirectory() as folder:
        texts = edges.select_dtypes(exclude=["number", "bool"]).columns
        columns = {c: edges[c].to_numpy(str if c in texts else None) for c in edges}
        np.savez(Path(folder, "edges"), **columns)
        request = json.dumps([folder, job, budget, options])
        subprocess.run([python, "-W", "ignore", __file__, request], check=True)
        with np.load(Path(folder, "result.npz")) as saved:
            return Measure(*saved["figures"], saved["result"])


def _serve(folder, job, budget, options):
    module, name = job.split(".")
    function = getattr(importlib.import_module(module), name)
    for peer in options.pop("imports", ()):
        importlib.import_module(peer)
    with np.load(Path(folder, "edges.npz")) as saved:
        edges = pd.DataFrame(dict(saved), copy=False)
    before, times, peaks = memory("VmRSS"), [], []
    while not times or (len(times) < 3 and sum(times) < budget):
        result, start = None, time.perf_counter()
        result = function(edges, **options)
        times.append(time.perf_counter() - start)
        peaks.append(memory("VmHWM"))
    figures = min(times), peaks[0], peaks[0] - before
    np.savez(Path(folder, "result"), figures=figures, result=result[:200_000])


if __name__ == "__main__":
    _serve(*json.loads(sys.argv[1]))
