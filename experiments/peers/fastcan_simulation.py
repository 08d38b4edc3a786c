"""A 41-term model that fastcan selects, its free run, and the least time that takes."""

import json
import sys
import timeit

import numpy as np
from fastcan.narx import make_narx

question = json.load(sys.stdin)
u, y = np.array(question["u"])[:, None], np.array(question["y"])
model = make_narx(u[:5000], y[:5000], n_terms_to_select=40, max_delay=4, poly_degree=3, verbose=0)
model.fit(u[:5000], y[:5000])
start = y[: model.max_delay_]
terms = [
    [coefficient, [["uy"[signal], lag] for signal, lag in zip(signals, lags, strict=True) if signal >= 0]]
    for coefficient, signals, lags in zip(
        model.coef_.tolist(), model.feat_ids_.tolist(), model.delay_ids_.tolist(), strict=True
    )
]
answer = {
    "terms": [*terms, [float(model.intercept_[0]), []]],
    "simulated": model.predict(u, y_init=start).tolist(),
    "seconds": min(timeit.repeat(lambda: model.predict(u, y_init=start), number=1, repeat=5)),
}
print(json.dumps(answer))
