"""Default fits of the two sets that no peer was run on: a steering mirror with three outputs, and a battery."""

import argparse
import statistics
import time
import warnings
from pathlib import Path

from islands import FitSettings, fit_narx, read_record

# The inputs, the outputs and the start rows.
SETS = {"steering_mirror": (["u1", "u2", "u3"], ["y1", "y2", "y3"], 100), "battery": (["u"], ["y"], 50)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(5)))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.sets:
        inputs, outputs, start = SETS[name]
        train, tests = (
            [read_record(path, inputs + outputs) for path in sorted((arguments.data / name).glob(f"{role}*.csv"))]
            for role in ("train", "test")
        )
        for seed in arguments.seeds:
            began = time.process_time()
            model = fit_narx(train, inputs, outputs, FitSettings(workers=1, seed=seed)).model
            seconds = time.process_time() - began
            errors = [error for test in tests for error in model.rmse([test], init=start).values()]
            means = f"mean {statistics.mean(errors):.3g}, geometric mean {statistics.geometric_mean(errors):.3g}"
            print(
                f"{name} {seed}: {[f'{e:.3g}' for e in errors]}, {means}; {seconds:.0f} s; {model.wiring}", flush=True
            )
