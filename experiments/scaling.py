"""Time and peak memory of `islands fit`: with the default budget, and as the record grows to ten million rows."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from islands import PLANTS


def measure(folder: Path, rows: int, *flags: str) -> tuple[float, float]:
    """Seconds and GB. A Ray worker gets only the search's windows, so it needs less than this process."""
    data, signals = folder / f"{rows}.parquet", PLANTS["D"].record(rows, seed=0).signals
    pq.write_table(pa.table({"time": np.arange(rows) / 100, **signals}), data)
    arguments = [data, "--inputs", "u", "--outputs", "y", *flags]
    began = time.perf_counter()
    command = [sys.executable, "-m", "islands", "fit", *arguments, "--out", tempfile.mkdtemp(dir=folder)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"the fit of {rows} rows failed")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        short = "--workers", "1", "--generations", "20"
        measure(Path(name), 1000, *short)  # compiles, if need be
        for rows in (1000, 100_000):
            print(f"Default settings, {rows:,} rows: {measure(Path(name), rows)[0]:.1f} s")
        results = {rows: measure(Path(name), rows, *short) for rows in (100_000, 1_000_000, 10_000_000)}
    for rows, (seconds, gigabytes) in results.items():
        print(f"{rows:>9,} rows: {seconds:5.1f} s, {gigabytes:.2f} GB")
    growth = results[10_000_000][0] / results[1_000_000][0]
    print(f"Ten times the rows take {growth:.1f} times as long")
