"""The test errors of the models that a grid search gets from fastcan, fitted one step ahead and to the free run."""

import json
from collections.abc import Iterator
from time import process_time

import numpy as np
from fastcan import FastCan
from fastcan.narx import NARX, make_poly_features, make_poly_ids, make_time_shift_features, make_time_shift_ids, tp2fd
from grid import Floats, Problem

# A multi-step fit costs too much for the whole grid, so only the best one-step models get one.
SHORTLIST = 10
MULTI_STEP = {"coef_init": "one_step_ahead", "max_nfev": 30}


def select(record: Floats, lag: int, degree: int, sizes: list[int]) -> Iterator[NARX]:
    """As `make_narx`, but keeping the greedy order, so that one selection serves every size."""
    signals = record.shape[1]
    shifts = make_time_shift_ids(signals, lag, include_zero_delay=[True] * (signals - 1) + [False])
    products = make_poly_ids(len(shifts), degree)
    columns = make_poly_features(make_time_shift_features(record, shifts), products)
    order = FastCan(sizes[-1], verbose=0).fit(columns[lag:], record[lag:, -1]).indices_
    for size in sizes:
        feat_ids, delay_ids = tp2fd(shifts, products[np.sort(order[:size])])
        yield NARX(feat_ids=feat_ids, delay_ids=delay_ids)


problem = Problem.from_stdin()
began = process_time()
ranking = problem.ranked(problem.grid(select))
search_seconds = process_time() - began
one_step = problem.answer(problem.refitted(ranking), process_time() - began)

# Both methods need the search, so both pay for it.
began = process_time() - search_seconds
ranking = problem.ranked(ranking[:SHORTLIST], **MULTI_STEP)
multi_step = problem.answer(problem.refitted(ranking, **MULTI_STEP), process_time() - began)
print(json.dumps({"fastcan_one_step": one_step, "fastcan_multi_step": multi_step}))
