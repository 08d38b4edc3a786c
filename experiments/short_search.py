"""A short search on the Silverbox beside fastcan's grid search, on one core."""

import statistics
import time
from dataclasses import replace
from pathlib import Path

from accuracy import free_run_error, theirs
from harness import HERE, parser_with_peers, pin_to_one_core

from islands import FitSettings, Job, Run, read_study

GENERATIONS = 15


def ours(job: Job, seed: int, start: int, generations: int = GENERATIONS) -> tuple[float, float]:
    """The first test record's error, and the seconds."""
    began = time.process_time()
    model = replace(job, settings=FitSettings(generations=generations, seed=seed, workers=1)).fit().model
    return free_run_error(model, job.tests[0], start), time.process_time() - began


if __name__ == "__main__":
    parser = parser_with_peers(__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    arguments = parser.parse_args()
    study = read_study(HERE / "accuracy.toml", arguments.data)
    table = study.problems["silverbox"].table
    pin_to_one_core()
    ours(study.job(Run("dryer", "default", 0)), 0, 0)  # loads the compiled code
    runs = [ours(study.job(Run("silverbox", "default", 0)), seed, table.start) for seed in range(5)]
    peer = theirs(table, arguments.data, arguments.peers, "fastcan_grid.py")["fastcan_multi_step"]
    error, seconds = map(statistics.median, zip(*runs, strict=True))
    excess, share = error / peer["rmse"][0], seconds / peer["seconds"]
    print(f"Multisine error {error:.4g}, {excess:.3f} of fastcan's")
    print(f"{seconds:.1f} s, {share:.2f} of fastcan's {peer['seconds']:.1f} s")
