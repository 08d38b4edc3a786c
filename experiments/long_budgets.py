"""One long fit of each of three sets with published records. The budgets were set by time alone, before any was run."""

import argparse
import time
import warnings
from pathlib import Path

from islands import FitSettings, fit_narx, read_record

# The start rows, as in accuracy.toml, and the settings.
SETS: dict[str, tuple[int, dict]] = {
    "cascaded_tanks": (50, {"islands": 192, "generations": 900}),
    "sim_bouc_wen": (12, {"islands": 32, "generations": 600, "search_rows": 12_000}),
    "wiener_hammerstein": (50, {"islands": 32, "generations": 600, "search_rows": 12_000}),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.sets:
        (start, budget), folder = SETS[name], arguments.data / name
        train, began = read_record(folder / "train.csv", ["u", "y"]), time.perf_counter()
        model = fit_narx([train], ["u"], ["y"], FitSettings(workers=2, seed=arguments.seed, **budget)).model
        minutes, terms = (time.perf_counter() - began) / 60, sum(len(each.terms) for each in model.equations)
        print(f"{name}: {minutes:.1f} minutes, {terms} terms, {model.wiring}\n{model}")
        print(f"train.csv: {model.rmse([train])['y']:.3g}")
        for path in sorted(folder.glob("test*.csv")):
            error = model.rmse([read_record(path, ["u", "y"])], init=max(start, model.largest_lag))["y"]
            print(f"{path.name}: {error:.3g}", flush=True)
