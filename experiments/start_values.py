"""A default fit of a noisy record, and its test error just after the start and later, by the number of start rows."""

import argparse
from pathlib import Path

import numpy as np

from islands import fit_narx, read_record

EARLY_ROWS = 500

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs=2, help="a training and a test file, with the columns u and y")
    train, test = (read_record(path, ["u", "y"]) for path in parser.parse_args().files)
    model = fit_narx([train], ["u"], ["y"]).model
    for init in (model.start_rows, 30, 100, 500):
        misses = (model.simulate(test, init)["y"] - test.signals["y"])[init:]
        early, later = (np.sqrt(np.mean(part**2)) for part in np.split(misses, [EARLY_ROWS]))
        print(f"{init} start rows: RMSE {early:.3f} over the next {EARLY_ROWS} rows, and {later:.3f} after them")
