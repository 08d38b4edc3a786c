"""Reading and writing a CSV file of a million rows, beside pyarrow on one thread."""

import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from harness import pin_to_one_core

from islands import read_record, write_csv

ROWS = 1_000_000
PEAK = """
import re, sys
from islands import read_record
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before = peak()
read_record(sys.argv[1], ["u", "y"])
print((peak() - before) // 1000)
"""


def compare(label: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    mine, peer = np.min([[timeit.timeit(each, number=1) for each in (ours, theirs)] for _ in range(5)], axis=0)
    print(f"{label}: {mine:.2f} s, {mine / peer:.2f} times pyarrow's", flush=True)


def arrow_reading(path: Path, separator: str, mark: str) -> pa.Table:
    """Of the same columns."""
    options = pyarrow.csv.ConvertOptions(include_columns=["time", "u", "y"], decimal_point=mark)
    layout = pyarrow.csv.ParseOptions(delimiter=separator)
    return pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(use_threads=False), layout, options)


def main(folder: Path) -> None:
    u, y = np.random.default_rng(0).normal(size=(2, ROWS))
    exact = {"time": np.arange(ROWS) / 100, "u": u, "y": y}
    short = {name: values.round(4) for name, values in exact.items()}
    stamps = np.datetime64("2024-01-01") + np.arange(ROWS).astype("timedelta64[s]")
    tables = {
        "17 digits": exact,
        "4 decimals": short,
        "dates": short | {"time": stamps},
        "gaps": short | {"y": pa.array(short["y"], mask=u > 2)},
        "decimal commas": short,
        "30 further columns": short | {f"other{number}": short["u"] for number in range(30)},
    }
    path = folder / "table.csv"
    for label, columns in tables.items():
        pyarrow.csv.write_csv(pa.table(columns), path)
        marks = (";", ",") if label == "decimal commas" else (",", ".")
        path.write_bytes(path.read_bytes().translate(bytes.maketrans(b",.", "".join(marks).encode())))
        compare(f"reading, {label}", partial(read_record, path, ["u", "y"]), partial(arrow_reading, path, *marks))
        peak = subprocess.check_output([sys.executable, "-c", PEAK, path], text=True).strip()
        print(f"  {peak} MB for a file of {path.stat().st_size / 1e6:.0f} MB")
    for label, columns in list(tables.items())[:2]:
        compare(
            f"writing, {label}",
            partial(write_csv, path, columns),
            partial(pyarrow.csv.write_csv, pa.table(columns), path),
        )


if __name__ == "__main__":
    pin_to_one_core()
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
