"""A plant, a rough simulator of it, and quick kernel fits."""

from dataclasses import replace

from islands import PLANTS, FitSettings, fit_kernel
from islands.core.training import Training
from islands.families.kernel.plan import calibration_for, make_plan

PLANT = PLANTS["B"]
ROUGH = replace(
    PLANT, terms=((0.75, (), (1,)), (0.5, (1,), ()), (0.45, (1, 1), ()), (0.3, (1, 1, 1), ())), equation_noise=0.0
)
WRONG = replace(ROUGH, terms=((0.3, (), (1,)), (-1.0, (2,), ())))


def kernel_fit(records, prior=(), inputs=("u",), outputs=("y",), **settings):
    chosen = FitSettings(**{"method": "kernel", "workers": 1, "runs": 2} | settings)
    return fit_kernel(records, inputs, outputs, chosen, prior=prior)


def few_sample_fit(rows=20, **settings):
    return kernel_fit([PLANT.record(rows, 1)], [ROUGH.record(40, 3)], **{"regressors": "y[k-1],u[k-1]"} | settings)


def few_sample_plan(**settings):
    training = Training.from_records([PLANT.record(20, 1)], ["u"], ["y"], [ROUGH.record(40, 3)])
    chosen = FitSettings(method="kernel", regressors="y[k-1],u[k-1]", **settings)
    return make_plan(training, calibration_for(training, chosen), "y", chosen)
