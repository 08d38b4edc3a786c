"""The study accuracy.toml, beside grid searches with fastcan and SysIdentPy."""

import csv
import json
import math
import os
import statistics
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from harness import HERE, ask_peer, parser_with_peers

from islands import DivergenceError, ExtrapolationWarning, NarxModel, Record, read_study, run_study

GRIDS = ("fastcan_grid.py", "sysidentpy_grid.py")
PEERS = ("fastcan_multi_step", "fastcan_one_step", "sysidentpy_frols")
Errors = dict[tuple[str, str], float]  # by set and test record


def free_run_error(model: NarxModel, record: Record, start: int) -> float:
    start, output = max(start, model.largest_lag), model.outputs[0]
    try:
        with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
            errors = model.simulate(record, start)[output] - record.signals[output]
    except DivergenceError:
        return math.inf
    return math.sqrt(np.mean(errors[start:] ** 2))


def theirs(table: Any, folder: Path, python: Path, script: str) -> dict[str, dict[str, Any]]:
    """The peers take one training record, so several are each paired with their own test record."""
    groups = [table.test] if len(table.train) == 1 else [[test] for test in table.test]
    columns = {"inputs": table.inputs, "output": table.outputs[0], "start": table.start}
    answers = [
        ask_peer(python, script, train=str(folder / train), tests=[str(folder / test) for test in tests], **columns)
        for train, tests in zip(table.train, groups, strict=True)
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


def compare(label: str, mine: Errors, peer: Errors) -> None:
    """Each set counts once. One on which the peer diverges is left out, which favours the peer."""
    ratios: dict[str, list[float]] = {}
    for key in mine.keys() & peer.keys():
        ratios.setdefault(key[0], []).append(mine[key] / peer[key])
    by_set = [statistics.geometric_mean(each) for each in ratios.values() if min(each) > 0]
    mean, wins = statistics.geometric_mean(by_set), sum(ratio < 1 for ratio in by_set)
    print(f"Against {label}: geometric mean {mean:.3f} over {len(by_set)} sets, better on {wins}")


def main() -> None:
    parser = parser_with_peers(__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("out", type=Path, help="a folder for the study and the peers' answers; both are reused")
    arguments = parser.parse_args()
    study = read_study(HERE / "accuracy.toml", arguments.data)
    result, kept = run_study(study, arguments.out), arguments.out / "peers.json"
    if not kept.exists():
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = {
                name: [pool.submit(theirs, each.table, arguments.data, arguments.peers, script) for script in GRIDS]
                for name, each in study.problems.items()
            }
        kept.write_text(json.dumps({name: one.result() | other.result() for name, (one, other) in jobs.items()}))
    errors: dict[str, Errors] = {method: {} for method in ("islands", *PEERS)}
    diverged = 0
    print("set, test | islands: median (least to most), terms |", " | ".join(PEERS))
    for name, peers in json.loads(kept.read_text()).items():
        runs, start = [run for run in study.runs() if run.problem == name], study.problems[name].table.start
        models = [result.model(*run) for run in runs]
        terms = statistics.median(sum(len(each.terms) for each in model.equations) for model in models)
        for place, record in enumerate(study.job(runs[0]).tests):
            key, found = (name, Path(record.source).stem), [free_run_error(model, record, start) for model in models]
            errors["islands"][key] = median = statistics.median(found)
            diverged += found.count(math.inf)
            cells = [", ".join(key), f"{median:.4g} ({min(found):.4g} to {max(found):.4g}), {terms:g}"]
            for method in PEERS:
                errors[method][key] = error = peers[method]["rmse"][place]
                cells.append(f"{error:.4g}, {peers[method]['terms']}")
            print(" | ".join(cells))
    print(f"Free runs that diverged: {diverged}")
    for method in PEERS:
        compare(method, errors["islands"], errors[method])
    if (baselines := arguments.data / "baselines.csv").exists():
        compare(f"{PEERS[0]} in {baselines.name}", errors["islands"], recorded(baselines, PEERS[0]))


if __name__ == "__main__":
    main()
