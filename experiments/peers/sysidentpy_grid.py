"""The test errors of the model that a grid search gets from SysIdentPy's FROLS."""

import json
from collections.abc import Iterator
from time import process_time
from typing import Self

import numpy as np
from fastcan.narx import NARX, fd2tp, make_poly_features, make_time_shift_features
from grid import Floats, Problem
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares


class SysIdentPyFit(NARX):
    """Takes its coefficients from SysIdentPy, as fastcan's estimator cuts off small singular values sooner."""

    def fit(self, u: Floats, y: Floats) -> Self:
        super().fit(u, y)
        shifts, products = fd2tp(self.feat_ids_, self.delay_ids_)
        columns = make_poly_features(make_time_shift_features(np.c_[u, y], shifts), products)
        columns = np.c_[columns, np.ones((len(y), int(self.fit_intercept)))]
        theta = LeastSquares().optimize(columns[self.max_delay_ :], y[self.max_delay_ :, None]).ravel()
        self.coef_ = theta[: len(products)]
        if self.fit_intercept:
            self.intercept_ = theta[-1:]
        return self


def select(record: Floats, lag: int, degree: int, sizes: list[int]) -> Iterator[NARX]:
    """FROLS lists its terms in greedy order, so one selection serves every size.

    Its input lags start at 1, so the inputs are given a sample early, which lets it use lag 0 as the others do.
    """
    inputs = record.shape[1] - 1
    frols = FROLS(
        ylag=lag,
        xlag=lag + 1 if inputs == 1 else [list(range(1, lag + 2))] * inputs,
        order_selection=False,
        n_terms=sizes[-1],
        estimator=LeastSquares(),
        basis_function=Polynomial(degree),
    ).fit(X=record[1:, :-1], y=record[:-1, -1:])
    # A factor's code is 1000 * signal + lag, where signal 0 is no factor, 1 the output and 2 the first input.
    signals, lags = np.divmod(frols.final_model, 1000)
    feat_ids = np.array([-1, inputs, *range(inputs)])[signals]
    delay_ids = np.where(signals > 0, lags - (signals > 1), -1)
    for size in sizes:
        varying = np.flatnonzero(signals[:size].any(axis=1))
        yield SysIdentPyFit(feat_ids=feat_ids[varying], delay_ids=delay_ids[varying], fit_intercept=len(varying) < size)


problem = Problem.from_stdin()
began = process_time()
model = problem.refitted(problem.ranked(problem.grid(select)))
print(json.dumps({"sysidentpy_frols": problem.answer(model, process_time() - began)}))
