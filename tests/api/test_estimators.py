import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimators_fit_returns_self

from islands import PLANTS, ExtrapolationWarning, InputError, KernelRegressor, NarxRegressor, Record, load_model
from tests.kernel.builders import ROUGH

RECORD = PLANTS["B"].record(150, 0)
U, Y = RECORD.signals.values()
FRAME = pd.DataFrame(RECORD.signals)


def narx(**parameters):
    return NarxRegressor(**{"ny": 1, "nu": 1, "generations": 10, "islands": 2} | parameters)


@pytest.fixture(scope="module")
def fitted():
    return narx().fit(U, Y)


FORMS = {
    "2-D": (U[:, None], Y[:, None]),
    "lists": (U[:, None].tolist(), Y.tolist()),
    "pandas": (FRAME[["u"]], FRAME["y"]),
    "pandas without names": (pd.DataFrame(U), pd.Series(Y)),
    "Polars": (pl.DataFrame({"u": U}), pl.Series("y", Y)),
    "Polars series": (pl.Series(U), pl.Series(Y)),
    "Arrow": (pa.table({"u": U}), pa.chunked_array([Y])),
    "dicts": ({"u": U}, {"y": Y}),
    "rows of dicts": ([{"u": u} for u in U], Y),
    "a list of one": ([U], [Y]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_one_model(fitted, form):
    estimator = narx().fit(*FORMS[form])
    assert estimator.model_ == fitted.model_ and estimator.score(*FORMS[form]) == fitted.score(U, Y)
    assert_array_equal(np.ravel(estimator.simulate(*FORMS[form])), fitted.model_.simulate(RECORD)["y"])


@pytest.mark.parametrize("table", [RECORD, FRAME.assign(note="x"), [FRAME], pl.from_dict(RECORD.signals)], ids=type)
def test_one_table_may_hold_both_sides(fitted, table):
    estimator = narx(inputs=["u"], outputs="y").fit(table)
    assert estimator.model_ == fitted.model_ and estimator.score(table) == fitted.score(U, Y)


def test_a_frame_s_index_shows_the_sample_time_and_dropped_or_shuffled_rows():
    timed = FRAME.set_axis(pd.date_range("2024-01-01", periods=150, freq="2s"))
    assert narx().fit(timed[["u"]], timed["y"]).model_.sample_time == 2
    dropped = FRAME.drop(range(70, 80))
    assert narx().fit(dropped["u"], dropped["y"]).model_ == narx().fit([U[:70], U[80:]], [Y[:70], Y[80:]]).model_
    with pytest.raises(InputError, match="backwards"):
        narx(inputs="u", outputs="y").fit(FRAME.sample(frac=1, random_state=0))


def test_a_time_column_is_no_signal_and_named_columns_go_by_name():
    frame = FRAME.assign(time=np.arange(150) / 10, u2=U[::-1], note=[1, "x"] * 75).rename(columns={"u": "u1"})
    estimator = narx().fit(frame[["time", "u1", "u2"]], frame[["time", "y"]])
    assert (estimator.model_.signal_names, estimator.model_.sample_time) == (("u1", "u2", "y"), 0.1)
    assert estimator.score(frame[["note", "u2", "u1"]].rename(columns=str.upper), Y) > 0.99
    assert narx(time="ts").fit(frame.set_index("time").rename_axis("ts")[["u1"]], Y).predict(U).shape == (150,)


def test_predict_is_the_free_run_from_rest_or_steps_ahead(fitted):
    assert_array_equal(fitted.predict(U, Y, steps=3), fitted.model_.predict(RECORD, 3)["y"])
    assert_array_equal(fitted.simulate(U, Y[:1]), fitted.simulate(U, np.append(Y[0], 0 * Y[1:])))
    assert_allclose(fitted.predict(U)[60:], fitted.simulate(U, Y)[60:], atol=1e-4)
    assert_allclose(fitted.predict([0.5] * 3), [(0.2 + 0.1 + 0.05) / 0.2] * 3, rtol=0.05)
    assert [each.shape for each in fitted.predict([U[:9], U[:20]])] == [(9,), (20,)]
    with pytest.warns(ExtrapolationWarning, match="'u' leaves the range"):
        fitted.predict(2 * U)


def test_score_starts_from_the_measured_outputs_of_offset_data():
    estimator = narx().fit(U, Y + 1000)
    errors = (estimator.simulate(U, Y + 1000) - Y - 1000)[1:]
    assert estimator.score(U, Y + 1000) == pytest.approx(1 - np.mean(errors**2) / Y[1:].var()) and errors.std() < 0.05


def test_integer_inputs_a_second_output_and_a_nan():
    u = (U > 0).astype(int)
    y = np.column_stack([0.37 * u + 0.1, np.append(0, 0.25 * u[:-1])])
    y[40, 0] = np.nan
    estimator = narx().fit(u, y)
    assert estimator.model_.outputs == ("y1", "y2") and estimator.predict(u).shape == (150, 2)
    assert_allclose(estimator.predict(u)[41:], y[41:], atol=1e-9)
    # A two-level input runs out of independent terms long before this limit.
    assert len(narx(max_terms=30, degree=5, ny=0).fit(u, y[:, 0]).model_.equations[0].terms) == 2


def test_a_useless_record_is_passed_over_and_a_useless_input_is_said_to_be(fitted):
    assert fitted.score([U, U], [Y, np.nan * Y]) == fitted.score(U, Y)
    with pytest.warns(UserWarning, match="better than its mean"):
        narx().fit({"Tout": U[::-1]}, np.random.default_rng(1).normal(5, 1, 150))


def test_fitting_again_forgets_the_first_fit(fitted):
    assert narx().fit(U, 2 * U).fit(U, Y).equation_ == fitted.equation_


@pytest.mark.parametrize("count", [1, 5, 12])
def test_many_inputs_with_unequal_gapped_lags(count):
    u, last = np.random.default_rng(count).uniform(-1, 1, (300, count)), f"u{count}" if count > 1 else "u"
    lags = ",".join([*(f"u{n}={n % 3}" for n in range(1, count)), f"{last}=2+7"])
    y = 0.5 * np.roll(u[:, -1], 7) - np.roll(u[:, -1], 2) * np.roll(u[:, 0], 1 if count > 1 else 2)
    estimator = NarxRegressor(ny=0, lags=lags, generations=20, factors="none").fit(u, y)
    product = f"u1[k-1]*{last}[k-2]" if count > 1 else "u[k-2]^2"
    assert estimator.equation_ == f"y[k] = 0.5*{last}[k-7] - 1*{product}"


@pytest.fixture(params=["narx", "kernel"])
def either(request, fitted):
    if request.param == "narx":
        return fitted
    prior = tuple(ROUGH.record(30, 3).signals.values())
    return KernelRegressor(regressors="y[k-1],u[k-1]", runs=2, generations=5).fit(U[:20], Y[:20], prior=prior)


def test_it_clones_pickles_saves_and_shows_its_equation(either, tmp_path):
    either.save(tmp_path / "m.json")
    for twin in (pickle.loads(pickle.dumps(either)), type(either).load(tmp_path / "m.json")):
        assert (twin.get_params(), twin.front_, twin.band_) == (either.get_params(), either.front_, either.band_)
        assert_array_equal(twin.predict(U), either.predict(U))
    (chosen,) = (row["member"] for row in either.front_ if row["chosen"])
    assert load_model(tmp_path / "m.json") == either.model_ == either.pick(chosen) and either.score(U, Y) > 0.9
    assert "y[k] &=" in either._repr_mimebundle_()["text/latex"] and not hasattr(either, "_repr_html_")
    assert "text/html" in clone(either)._repr_mimebundle_()
    with pytest.raises(NotFittedError):
        clone(either).predict(U)


def test_grid_searches_over_time_series_splits():
    search = GridSearchCV(narx(), {"degree": [1, 3]}, cv=TimeSeriesSplit(2), error_score="raise")
    assert search.fit(FRAME[["u"]], FRAME["y"]).best_params_ == {"degree": 3}
    grid = {"regressors": ["u[k-1]", "y[k-1],u[k-1]"]}
    search = GridSearchCV(KernelRegressor(), grid, cv=TimeSeriesSplit(2), error_score="raise")
    assert search.fit(U, Y).best_index_ == 1


def test_a_fit_into_a_folder_is_the_command_s(fitted, tmp_path):
    narx().fit(U, Y, out=tmp_path)
    assert NarxRegressor.load(tmp_path).front_ == fitted.front_ and (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda e: narx().fit(U, Y[:-1]), "150 rows, but y has 149"),
        (lambda e: narx().fit(U), "give y"),
        (lambda e: narx().fit(U * 1j, Y), "complex"),
        (lambda e: narx().fit(["a"] * 150, Y), "real numbers"),
        (lambda e: narx().fit(np.ones((150, 2, 2)), Y), "shape"),
        (lambda e: narx().fit([U, U], Y), "2 record"),
        (lambda e: narx().fit(FRAME["u"], FRAME["y"][::-1]), "different indexes"),
        (lambda e: narx(settings={"efort": 2}).fit(U, Y), "did you mean 'effort'"),
        (lambda e: narx().fit([FRAME["u"][:-5]], [FRAME["y"][5:]]), "different indexes"),
        (lambda e: e.predict(FRAME[["y"]].add_prefix("z")), "no column 'u'"),
        (lambda e: e.predict(U, Y, steps=1.5), "whole number"),
        (lambda e: e.predict(np.ones((9, 2))), "2 column"),
        (lambda e: e.predict([0, 0, np.nan, 0]), "data row 3"),
        (lambda e: narx().fit({"flow": U}, Y).predict(Record({"level": U})), "no column 'flow'"),
    ],
)
def test_a_mistake_is_named(fitted, call, cause):
    with pytest.raises(InputError, match=cause):
        call(fitted)


def test_a_pipeline_scores_with_metadata_routing_and_the_tags_suit_scikit_learn_s_checks():
    u, y = PLANTS["B"].record(100, 0).signals.values()
    estimator = NarxRegressor(ny=1, nu=1, generations=2)
    with sklearn.config_context(enable_metadata_routing=True):
        assert make_pipeline(StandardScaler(), estimator).fit(u[:, None], y).score(u[:, None], y) > 0.9
    check_estimators_fit_returns_self("NarxRegressor", estimator)
