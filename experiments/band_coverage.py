"""For a finished planted.toml: how much of a fresh record the 90% band holds, and how often a signal is hidden."""

import argparse
import warnings
from pathlib import Path

import numpy as np
from harness import HERE

from islands import DivergenceError, ExtrapolationWarning, Job, free_run_band, load_study, read_study
from islands.families.model import Model


def coverage(model: Model, job: Job) -> float:
    try:
        errors = model.simulate(job.tests[0])["y"] - job.tests[0].signals["y"]
    except DivergenceError:
        return 0.0
    return float(np.mean(np.abs(errors[model.start_rows :]) <= free_run_band(model, job.records)["y"]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the study's folder")
    study, result = read_study(HERE / "planted.toml"), load_study(parser.parse_args().results)
    warnings.simplefilter("ignore", ExtrapolationWarning)
    for problem in study.problems:
        runs = [run for run in study.runs() if run.problem == problem]
        shares = [coverage(result.model(*run), study.job(run)) for run in runs]
        hidden = sum(bool(result.model(*run).hidden) for run in runs)
        print(f"{problem}: {np.mean(shares):.1%}, from {min(shares):.0%} to {max(shares):.0%}; {hidden} hidden")
