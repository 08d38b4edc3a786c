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
        ([0, 1, "ERR", 3, 4, 5], 1, []),
        ([0, 1, 2, 3, 3, 5, 6, 7, 8], 1, []),
        ([f"{n // 6:02}{n % 6}0" for n in range(57, 70)], 600, []),
        ([235930, 235945, 0, 15, 45], 15, [4]),
        ([20240227, 20240228, 20240229, 20240301], 86400, []),
        ([20240331235958, 20240331235959, 20240401000000], 1, []),
        ([0, 100, 200, 300], 100, []),
        (["\uff19\uff19\uff19.0", 999.5, '"1,000.0"', '"1,001.0"', '"1,001.5"'], 0.5, [3]),
        (["12/31 23:30", "12/31 24:00", "01/01 00:30", "01/01 01:00"], 1800, []),
        (["02/28 12:00", "02/29 00:00", "02/29 12:00", "03/01 00:00"], 43200, []),
        (["24-03-01 23:59", "24-03-02 00:00", "24-03-02 00:01"], 60, []),
        (["Mon Mar  4 23:59:59 2024", "Tue Mar  5 00:00:00 2024", "Tue Mar  5 00:00:01 2024"], 1, []),
        (["10:00:00:250", "10:00:00:500", "10:00:00:750"], 0.25, []),
        (["2024-10-27 02:30", "2024-10-27 02:45", "2024-10-27 02:00", "2024-10-27 02:15"], 900, []),
        (["2024-03-31 01:30", "2024-03-31 01:45", "2024-03-31 03:00", "2024-03-31 03:15"], 900, []),
        (["2024-03-28 01:30", "2024-03-28 01:45", "2024-03-28 03:00", "2024-03-28 03:15"], 900, [2]),
        ([f"11/03/2024 {hour}:00 AM" for hour in (12, 1, 1, 2, 3)], 3600, []),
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
        ([0, 1, 2, 3, 0, 1, 2], "line 6, column 'time': the time goes backwards"),
        (["01/01/2024", "02/01/2024", "03/01/2024"], "the day or the month"),
    ],
)
def test_bad_times_are_named_unless_they_are_waived(read, times, cause):
    with pytest.raises(InputError, match=cause):
        read(times)
    assert read(times, time="none").sample_time is None


@pytest.mark.parametrize(
    ("name", "times", "sample_time"),
    [
        ("T", [20.5, 20.1, 20.4, 20.4], None),
        ("Tout", [20.5, 20.1, 20.4], None),
        ("tout", [0, 2, 4], 2),
        ("x-axis", [0, 0.002, 0.004, 0.006, 0.008], 0.002),
        ("~Time[s]", [0, 1, 2], 1),
        ("Sample", [1, 2, 3, 4, 5], None),
        ("Volume", [0, 1.3, 2.1, 3.3, 3.9], None),
        ("Cycle time", [30, 31, 29, 30], None),
        ("board_millis", [0, 21, 39, 60, 80], 20),
        ("When", ["10:00:00", "10:00:05", "10:00:10"], 5),
        ("Total", [*range(30), *np.arange(30, 33, 0.3)], None),
        ("Date", ["2024-03-01"] * 3, None),
        ("time", ["early", "late", "later"], None),
    ],
)
def test_a_time_column_is_known_by_its_name_and_by_what_it_holds(read, name, times, sample_time):
    record = read(times, name)
    assert (record.sample_time, record.rows) == (sample_time, len(times))


def test_a_column_that_is_given_is_the_time_or_an_error(read):
    assert read([1, 2, 3], "tick", time="Tick").sample_time == 1
    with pytest.raises(InputError, match="'lunch', which is no time"):
        read(["11:00", "lunch", "12:00"], time="time")
    with pytest.raises(InputError, match="runs backwards like a clock; give --time 'Time left'"):
        read([50, 40, 30, 20, 10], "Time left")


def test_an_index_shows_dropped_and_shuffled_rows(read):
    record = read([0, 1, 2, 4, 5], "")
    assert (record.sample_time, record.breaks.tolist()) == (None, [3])
    with pytest.raises(InputError, match="the index: the time goes backwards"):
        read(["2024-01-13", "2024-01-15", "2024-01-14"], "")
    assert read(["a", "b", "c"], "").rows == 3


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
