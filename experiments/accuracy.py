"""Free-run test errors with default settings on every data set, beside grid searches with fastcan and SysIdentPy.

Sets with several outputs are fitted for the first alone, since the peers fit one.
"""

import csv
import math
import statistics
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from datasets import DATA_SETS, DataSet
from harness import ask_peer, parser_with_peers, verdict

from islands import DivergenceError, ExtrapolationWarning, FitSettings, NarxModel, Record, fit_narx

PEERS = ("fastcan_multi_step", "fastcan_one_step", "sysidentpy_frols")
TARGETS = {
    ("silverbox", "test_multisine"): 0.22e-3,
    ("silverbox", "test_arrow_full"): 0.26e-3,
    ("wiener_hammerstein", "test"): 8e-3,
    ("cascaded_tanks", "test"): 0.30,
    ("emps", "test"): 5e-3,
    ("ced", "test_1"): 0.10,
    ("ced", "test_2"): 0.10,
}
Errors = dict[tuple[str, str], float]  # by set and test record


def free_run_error(model: NarxModel, record: Record, start: int) -> float:
    start, output = max(start, model.largest_lag), model.outputs[0]
    try:
        with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
            errors = model.simulate(record, start)[output] - record.signals[output]
    except DivergenceError:
        return math.inf
    return math.sqrt(np.mean(errors[start:] ** 2))


def ours(data_set: DataSet, folder: Path, **settings: Any) -> dict[str, Any]:
    records, began = data_set.training_records(folder), time.process_time()
    model = fit_narx(records, data_set.inputs, data_set.outputs[:1], FitSettings(workers=1, **settings)).model
    seconds = time.process_time() - began
    errors = [free_run_error(model, record, data_set.start) for record in data_set.test_records(folder)]
    return {"rmse": errors, "terms": len(model.equations[0].terms), "seconds": seconds}


def theirs(data_set: DataSet, folder: Path, python: Path, script: str) -> dict[str, dict[str, Any]]:
    """The peers take one training record, so several are each paired with their own test record."""
    paths = {stem: str(folder / data_set.name / f"{stem}.csv") for stem in data_set.train + data_set.tests}
    groups = [data_set.tests] if len(data_set.train) == 1 else [[test] for test in data_set.tests]
    columns = {"inputs": data_set.inputs, "output": data_set.outputs[0], "start": data_set.start}
    answers = [
        ask_peer(python, script, train=paths[train], tests=[paths[test] for test in tests], **columns)
        for train, tests in zip(data_set.train, groups, strict=True)
    ]
    return {
        method: {
            "rmse": [error or math.inf for answer in answers for error in answer[method]["rmse"]],
            "terms": max(answer[method]["terms"] for answer in answers),
            "seconds": sum(answer[method]["seconds"] for answer in answers),
        }
        for method in answers[0]
    }


def recorded(path: Path, method: str) -> Errors:
    with path.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["method"] == method]
    return {(r["set"].split(":")[0], r["test"]): float(r["rmse"].replace("diverged", "inf")) for r in rows}


def compare(label: str, mine: Errors, peer: Errors) -> float:
    """Each set counts once. One on which the peer diverges is left out, which favours the peer."""
    ratios: dict[str, list[float]] = {}
    for key in mine.keys() & peer.keys():
        ratios.setdefault(key[0], []).append(mine[key] / peer[key])
    by_set = [statistics.geometric_mean(each) for each in ratios.values() if min(each) > 0]
    mean, wins = statistics.geometric_mean(by_set), sum(ratio < 1 for ratio in by_set)
    print(f"Against {label}: geometric mean {mean:.3f} over {len(by_set)} sets, better on {wins}")
    return mean


def main() -> None:
    parser = parser_with_peers(__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("--sets", nargs="+", default=list(DATA_SETS), choices=DATA_SETS)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    errors: dict[str, Errors] = {method: {} for method in ("islands", *PEERS)}
    diverged = 0
    print("set, test | islands: median (least to most), terms, CPU s |", " | ".join(PEERS))
    with ProcessPoolExecutor() as pool:
        jobs = [
            (
                data_set,
                [pool.submit(ours, data_set, arguments.data, seed=seed) for seed in range(arguments.seeds)],
                [
                    pool.submit(theirs, data_set, arguments.data, arguments.peers, script)
                    for script in ("fastcan_grid.py", "sysidentpy_grid.py")
                ],
            )
            for data_set in map(DATA_SETS.__getitem__, arguments.sets)
        ]
        for data_set, our_jobs, peer_jobs in jobs:
            runs, peers = [job.result() for job in our_jobs], peer_jobs[0].result() | peer_jobs[1].result()
            terms, seconds = (statistics.median(run[figure] for run in runs) for figure in ("terms", "seconds"))
            for place, test in enumerate(data_set.tests):
                key, found = (data_set.name, test), [run["rmse"][place] for run in runs]
                errors["islands"][key] = median = statistics.median(found)
                diverged += found.count(math.inf)
                cells = [
                    ", ".join(key),
                    f"{median:.4g} ({min(found):.4g} to {max(found):.4g}), {terms:g}, {seconds:.0f}",
                ]
                for method in PEERS:
                    errors[method][key] = error = peers[method]["rmse"][place]
                    cells.append(f"{error:.4g}, {peers[method]['terms']}, {peers[method]['seconds']:.0f}")
                if key in TARGETS:
                    cells.append(f"target {TARGETS[key]:g}: {verdict(median <= TARGETS[key])}")
                print(" | ".join(cells), flush=True)
    print(f"Free runs that diverged: {diverged} (target 0: {verdict(not diverged)})")
    means = [compare(method, errors["islands"], errors[method]) for method in PEERS]
    print(f"Target 0.85 against {PEERS[0]}: {verdict(means[0] <= 0.85)}")
    if (baselines := arguments.data / "baselines.csv").exists():
        mean = compare(f"{PEERS[0]} in {baselines.name}", errors["islands"], recorded(baselines, PEERS[0]))
        print(f"Target 0.85 against those figures: {verdict(mean <= 0.85)}")


if __name__ == "__main__":
    main()
