"""Times each use of a saved model, from Python and as a command, on a small and a large record.

The peer is a plain Python loop over the same equations, as `as_python` writes it.
"""

import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import run_commands
from hidden_plants import records

import islands

ROWS = (1000, 300_000)


def seconds_of(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def from_python(model: islands.Model[Any], record: islands.Record) -> dict[str, Callable[[], object]]:
    plain: dict[str, Any] = {}
    exec(islands.as_python(model), plain)
    stepper, inputs = islands.Stepper(model, 0.0), record.signals["u"].tolist()
    return {
        "plain Python loop": lambda: plain["simulate"](record.signals),
        "simulate": lambda: model.simulate(record),
        "simulate_band": lambda: islands.simulate_band(model, record),
        "predict": lambda: model.predict(record),
        "Stepper": lambda: list(map(stepper.step, inputs)),
        "compare": lambda: islands.compare([model], [record]),
        "refit": lambda: model.refit([record]),
        "process_summary": lambda: islands.process_summary(model),
        "to_continuous": lambda: islands.linearise(model, 0.0).to_continuous(),
        "as_fmu": lambda: islands.as_fmu(model),
    }


def commands(run: Path, data: Path) -> dict[str, list[Any]]:
    out = data.with_suffix("")
    return {
        "simulate": ["simulate", run, data, "--out", f"{out}.out.csv"],
        "simulate --band": ["simulate", run, data, "--band=0.9", "--out", f"{out}.out.csv"],
        "compare --out": ["compare", run, "--test", data, "--out", f"{out}.html"],
        "refit": ["refit", run, data, "--out", out],
        "report": ["report", out],
        "export --to fmu": ["export", run, "--to=fmu", "--out", f"{out}.fmu"],
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        run, table = Path(name, "run"), dict[str, list[float]]()
        logs = [records("Wiener-Hammerstein", 77, rows)[0] for rows in ROWS]
        model = islands.identify(islands.Job(logs[:1], ["u"], ["y"], islands.FitSettings(generations=60)), run).model
        for call in from_python(model, logs[0]).values():
            call()  # loads the compiled code
        for log in logs:
            islands.write_csv(data := Path(name, f"{log.rows}.csv"), log.signals)
            for label, call in from_python(model, log).items():
                table.setdefault(f"`{label}`", []).append(seconds_of(call))
            for label, arguments in commands(run, data).items():
                table.setdefault(f"`islands {label}`", []).append(run_commands(arguments))
    print(f"{model.wiring}; seconds for {ROWS} rows")
    for label, seconds in table.items():
        print(f"| {label} |", *(f"{each:.3g} |" for each in seconds))
