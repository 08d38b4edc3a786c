"""The best linear model that stands beside a fit."""

import pytest

from islands import PLANTS, FitSettings, InputError, IslandsError, Job
from islands.jobs.linear import with_best_linear


@pytest.fixture(scope="module")
def fitted():
    job = Job([PLANTS["B"].record(200, seed=1)], ["u"], ["y"], FitSettings(hidden=0, generations=5, workers=1))
    return job, job.fit()


def failing_with(error):
    def fit_as_it_is(job):
        raise error

    return fit_as_it_is


def test_it_is_linear_and_worse_than_the_chosen_model(fitted):
    job, fit = fitted
    linear = with_best_linear(job, fit).linear
    assert all(term.degree <= 1 for each in linear.equations for term in each.terms)
    assert linear.rmse(job.records)["y"] > fit.model.rmse(job.records)["y"]


def test_data_that_allow_none_get_a_note_and_lost_workers_are_not_passed_over(fitted, monkeypatch):
    monkeypatch.setattr(Job, "fit_as_it_is", failing_with(InputError("too few rows")))
    fit = with_best_linear(*fitted)
    assert fit.linear is None and fit.notes[-1] == "There is no linear model to compare: too few rows."
    monkeypatch.setattr(Job, "fit_as_it_is", failing_with(IslandsError("4 workers in turn died")))
    with pytest.raises(IslandsError, match="died"):
        with_best_linear(*fitted)
