import numpy as np
import pytest

from islands import PLANTS, FitSettings, InputError, Record, fit_narx, read_record


@pytest.fixture
def read(tmp_path):
    def record_of(times, name="time", **options):
        (tmp_path / "d.csv").write_text(f"{name},u,y\n" + "".join(f"{time},1,2\n" for time in times))
        return read_record(tmp_path / "d.csv", ["u", "y"], **options)

    return record_of


@pytest.mark.parametrize(
    ("times", "sample_time", "breaks"),
    [
        ([0, 1, 2, 5, 6, 8, 9], 1, [3, 5]),
        ([0, "", 2, 3, 4], 1, []),
        ([0, 1, "", 4, 5, 6], 1, [2, 3]),
        ([0.33, 0.67, 1.0, 1.33], 1 / 3, []),
        ([1.7e9 + n / 1000 for n in range(1001)], 0.001, []),
        (["2024-01-30", "2024-01-31", "2024-02-01", "2024-02-03"], 86400, [3]),
        (["30/01/2024", "31/01/2024", "01/02/2024"], 86400, []),
        (["Jan 31 2024 11:59 PM", "Feb 1 2024 12:00 AM", "Feb 1 2024 12:01 AM"], 60, []),
        (["2024-03-31T01:59+01:00", "2024-03-31T03:00+02:00", "2024-03-31T01:01Z"], 60, []),
        ([round(n / 128, 3) for n in range(129)], 1 / 128, []),
        (["31/12/99 23:59", "01/01/00 00:00", "01/01/00 00:01"], 60, []),
        (["12:30.5", "12:31.0", "12:31.5"], 0.5, []),
    ],
)
def test_the_sample_time_and_the_dropped_rows(read, times, sample_time, breaks):
    record = read(times)
    assert (record.sample_time, record.breaks.tolist()) == (pytest.approx(sample_time, rel=1e-6), breaks)


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ([0, 1, 3, 2, 4], "line 5, column 'time': the time goes backwards"),
        ([3, 2, 1], "backwards"),
        ([0, 1, 2, ""], "line 5.*values without a time"),
        ([3, "ERR", 1, 0, -1], "line 3, column 'time' holds 'ERR'"),
        ([0, 1, 1, 2], "line 4, column 'time': the time is repeated"),
        ([0, 1, 2, 2.4, 3.4, 4.4], "line 5.*irregular, with a step of 0.4 among steps of 1"),
        ([*range(10), *range(10, 22, 2)], "irregular, with a step of 2"),
        (["01/01/2024", "02/01/2024", "03/01/2024"], "the day or the month"),
    ],
)
def test_bad_times_are_named_unless_they_are_waived(read, times, cause):
    with pytest.raises(InputError, match=cause):
        read(times)
    assert read(times, time="none").sample_time is None


def test_a_column_that_is_no_clock_is_left_out_and_one_with_another_name_is_given(read, caplog):
    assert read([20.5, 20.1, 20.4, 20.4], "T").sample_time is None and "'T' is not taken for the time" in caplog.text
    assert read([20.5, 20.1, 20.4], "Tout").sample_time is None and read([0, 2, 4], "tout").sample_time == 2
    assert read([0, 2, 4], "tick").sample_time is None
    assert read([0, 2, 4], "tick", time="Tick").sample_time == 2
    with pytest.raises(InputError, match="'noon', which is not a time"):
        read(["11:00", "noon"], time="time")
    read([0, 1.04, 2, 3.03])
    assert "vary by" in caplog.text


def test_an_index_shows_dropped_and_shuffled_rows(read):
    record = read([0, 1, 2, 4, 5], "")
    assert (record.sample_time, record.breaks.tolist()) == (None, [3])
    with pytest.raises(InputError, match="the index: the time goes backwards"):
        read(["2024-01-13", "2024-01-15", "2024-01-14"], "")
    assert read(["a", "b", "c"], "").rows == 3


@pytest.mark.parametrize("firsts", [["Range", 0, 1, 2], [0, 1, 2, 3, "Mean", "n"]])
def test_a_labelled_row_among_numbered_ones_is_no_sample(read, firsts):
    with pytest.raises(InputError, match="is no sample"):
        read(firsts, "Channel")


def test_no_lag_spans_dropped_rows_and_sample_times_must_agree():
    signals, settings = PLANTS["B"].record(200, 0).signals, FitSettings(ny=1, nu=1, generations=5)
    kept = np.r_[:80, 95:200]
    dropped = Record({name: signal[kept] for name, signal in signals.items()}, sample_time=0.1, breaks=[80])
    parts = [Record({name: signal[part] for name, signal in signals.items()}) for part in (slice(80), slice(95, None))]
    model = fit_narx([dropped], ["u"], ["y"], settings).model
    assert model.equations == fit_narx(parts, ["u"], ["y"], settings).model.equations
    assert model.rmse([dropped]) == model.rmse(parts)
    with pytest.raises(InputError, match="missing before data row 81"):
        model.simulate(dropped)
    with pytest.raises(InputError, match=r"sample time 0.2, but the model has 0.1"):
        model.simulate(Record(signals, sample_time=0.2))
    with pytest.raises(InputError, match="sample time"):
        fit_narx([dropped, Record(signals, sample_time=0.2)], ["u"], ["y"], settings)
