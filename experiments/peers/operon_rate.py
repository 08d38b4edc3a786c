"""Trees that Operon fits per second, with 10 local iterations each. Its first generations are its fastest."""

import json
import sys
import time

import numpy as np
from pyoperon.sklearn import SymbolicRegressor

question = json.load(sys.stdin)
u, y, lag = np.array(question["u"]), np.array(question["y"]), question["lag"]
columns = [u[lag - n : len(u) - n] for n in range(lag + 1)] + [y[lag - n : -n] for n in range(1, lag + 1)]
regressor = SymbolicRegressor(
    allowed_symbols="add,mul,constant,variable",
    objectives=["r2", "length"],
    optimizer_iterations=10,
    generations=question["generations"],
    max_evaluations=10**9,
    n_threads=1,
    random_state=question["seed"],
)
began = time.perf_counter()
regressor.fit(np.asfortranarray(np.column_stack(columns)), y[lag:])
seconds = time.perf_counter() - began
print(json.dumps(regressor.population_size * (regressor.stats_["generations"] + 1) / seconds))
