"""Time `read_edges` against `pandas.read_csv`, and the refusals at its limits.

Usage: python benchmarks/reading.py [--rows 1000000 10000000] [--limits]
"""

import argparse
import gzip
import io
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

import skline

REFUSE = """
import sys, time, skline
start = time.perf_counter()
try:
    skline.read_edges(sys.argv[1])
except ValueError as error:
    peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
    print(f"{time.perf_counter() - start:.2f} s | {peak:.0f} MB | {error}")
"""


def forms(rows):
    """Yield a name, a table, how to write and to read it, and a last line."""
    rng = np.random.default_rng(rows)
    u, v = rng.integers(rows // 10, size=(2, rows))
    ends = pd.DataFrame({"source": u, "target": v})
    x = rng.normal(0, 20, rows).round(2)
    signed, german = ends.assign(x=x), {"sep": ";", "decimal": ","}
    times = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(10**8, size=rows), "s")
    offers = pd.Series(["20% off", "full price", "gift"]).take(u % 3).to_numpy()
    yield "Integers", ends.assign(count=1 + u % 7), {}, ""
    yield "Negative decimals", signed, {}, ""
    yield "`20% off` in a text column", signed.assign(offer=offers), {}, ""
    yield "A closing `# end`", signed, {}, "# end\n"
    yield "Decimal commas", signed, german, ""
    yield "Text ids", ("v" + ends.astype(str)).assign(x=x), {}, ""
    yield "Other names", signed.set_axis(["a", "b", "x"], axis=1), {"sep": " "}, ""
    yield "ISO times", signed.assign(time=times), {}, ""


def best(call, *args, **options):
    seconds = []
    for _ in range(5):
        start = time.perf_counter()
        call(*args, **options)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def speed(path, rows):
    for name, table, options, last in forms(rows):
        table.to_csv(path, index=False, **options)
        # pandas gets the clean file and is told its form.
        theirs = best(pd.read_csv, path, **options)
        with path.open("a") as file:
            file.write(last)
        ours = best(skline.read_edges, path)
        times = f"{theirs:.3f} s | {ours:.3f} s"
        print(f"| {name} | {rows:,} | {times} | {ours / theirs:.1f} |")


def past_limits():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("edges.csv", b"1,2\n" * 2**26)
    yield "10 GB in a gzip of 10 MB", gzip.compress(b"1,2\n" * 25_000_000) * 100
    yield "270 MB in a zip", archive.getvalue()
    yield "A line of 600 MB", b"source,target\n" + b"1" * 600_000_000
    yield "100,000 columns", (b"7," * 99_999 + b"7\n") * 200
    yield (
        "A claim of 10⁶ × 10⁶",
        b"%%MatrixMarket matrix array real general\n1000000 1000000\n1\n",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[10**6, 10**7])
    parser.add_argument("--limits", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "edges.csv")
        for rows in arguments.rows:
            speed(path, rows)
        for name, content in past_limits() if arguments.limits else ():
            path.write_bytes(content)
            print(name, end=" | ", flush=True)
            subprocess.run([sys.executable, "-c", REFUSE, path], check=True)


if __name__ == "__main__":
    main()
