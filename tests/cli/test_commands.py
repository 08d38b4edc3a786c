import csv
import io
import json
import re
import subprocess
import sys

import numpy as np
import pyarrow.parquet as parquet
import pytest

from islands import PLANTS, load_member, load_model, read_record, save_model
from islands.cli.main import run
from islands.io.csv_writer import write_csv
from islands.report.summary import equations_text
from tests.narx.builders import model_of, term

QUICK = ["--inputs", "u", "--outputs", "y", "--ny", "2", "--nu", "2", "--generations", "30"]


def islands(*arguments):
    return run([str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "plant.csv"
    write_csv(path, PLANTS["B"].record(300, seed=0).signals)
    return path


@pytest.fixture(scope="module")
def fitted(data):
    assert islands("fit", data, *QUICK, "--workers", 1, "--out", data.parent / "run") == 0
    return data.parent / "run"


@pytest.mark.parametrize("workers", [2, 3])
def test_one_seed_gives_the_same_bytes_on_any_number_of_workers(data, fitted, tmp_path, workers):
    assert islands("fit", data, *QUICK, "--workers", workers, "--out", tmp_path / "run") == 0
    for name in ("model.json", "front.parquet", "history.parquet", "migrations.parquet"):
        assert (tmp_path / "run" / name).read_bytes() == (fitted / name).read_bytes()


def test_the_run_folder_describes_the_run(fitted):
    front = parquet.read_table(fitted / "front.parquet").to_pylist()
    assert [row["equation"] for row in front if row["chosen"]] == [str(load_model(fitted))]
    assert set(parquet.read_table(fitted / "migrations.parquet")["generation"].to_pylist()) == {10, 20}
    assert json.loads((fitted / "run.json").read_text())["searches"]["y"]["generations"] == 30


def test_every_member_of_the_front_can_be_picked(fitted, tmp_path, capsys):
    front = parquet.read_table(fitted / "front.parquet").to_pylist()
    assert len(front) > 2
    for row in front:
        out = tmp_path / f"{row['member']}.json"
        assert islands("pick", fitted, row["member"], "--out", out) == 0
        assert str(load_model(out)) == row["equation"]
        assert (out.read_bytes() == (fitted / "model.json").read_bytes()) == row["chosen"]
    capsys.readouterr()
    for arguments, cause in (([fitted, 0], "no member 0"), ([fitted, 1, 2], "one member"), ([tmp_path, 1], "fit")):
        assert islands("pick", *arguments, "--out", tmp_path / "new.json") == 2
        assert cause in one_line(capsys)


def test_an_input_that_explains_nothing_is_said_to(tmp_path, capsys):
    write_csv(tmp_path / "d.csv", dict(zip("uy", np.random.default_rng(0).normal(5, 1, (2, 300)), strict=True)))
    assert islands("fit", tmp_path / "d.csv", *QUICK, "--workers", 1, "--out", tmp_path / "r") == 0
    assert "no model simulates 'y' better than its mean" in capsys.readouterr().err
    assert [each.name for each in load_model(tmp_path / "r").equations[0].terms] == ["1"]


def test_the_printed_constant_keeps_the_digits_that_matter():
    model = model_of(y=[term(0.123456789, ("u", 1)), term(101325.123456789)])
    assert equations_text(model) == "  y[k] = 0.123457*u[k-1] + 101325.1235"


def test_simulate_warns_of_an_input_outside_the_fitted_range(tmp_path, capsys):
    save_model(model_of(["u", "unused"], y=[term(0.5, ("u", 0))]), tmp_path / "m.json")
    for u, expected in ((1, ""), (1.5, r"warning: 'u' leaves .*\(-1 to 1\) in 1 of the 3 rows .* data row 2\n")):
        (tmp_path / "d.csv").write_text(f"u,unused\n0,9\n{u},9\n-1,9\n")
        assert islands("simulate", tmp_path / "m.json", tmp_path / "d.csv", "--out", tmp_path / "o.csv") == 0
        assert re.fullmatch(expected, capsys.readouterr().err)


def test_a_test_file_is_scored_and_chooses_nothing(data, fitted, tmp_path, capsys):
    test = PLANTS["B"].record(100, seed=1)
    write_csv(tmp_path / "test.csv", test.signals)
    assert islands("fit", data, *QUICK, "--workers", 1, "--test", tmp_path / "test.csv", "--out", tmp_path / "r") == 0
    model, printed = load_model(tmp_path / "r"), capsys.readouterr()
    assert model == load_model(fitted)
    assert printed.out.split()[-2:] == [f"{model.rmse([test], steps)['y']:.4g}" for steps in (1, None)]
    assert "generation 30 of 30" in printed.err


def test_the_demo_finds_its_plant_on_ray(tmp_path):
    assert islands("demo", "--out", tmp_path / "demo") == 0
    found = {each.name: each.coefficient for each in load_model(tmp_path / "demo").equations[0].terms}
    assert found == pytest.approx(PLANTS["B"].coefficients, abs=0.02)


def test_flags_override_the_settings_file_which_overrides_the_preset(data, tmp_path):
    (tmp_path / "s.toml").write_text("population = 12\nislands = 8\nmax-terms = 3\nseed = 4\n")
    flags = ["--config", tmp_path / "s.toml", "--preset", "paper", "--seed", 9, "--edges", "0>7", "--no-clustering"]
    assert islands("fit", data, *QUICK, *flags, "--workers", 1, "--out", tmp_path / "r") == 0
    settings = json.loads((tmp_path / "r/run.json").read_text())["settings"]
    names = "population", "max_terms", "seed", "mutation", "clustering"
    assert [settings[name] for name in names] == [12, 3, 9, "exponents", False]


def test_a_flag_displaces_the_settings_that_it_excludes(data, tmp_path):
    (tmp_path / "s.toml").write_text('method = "kernel"\nruns = 3\nregressors = "u[k-2]"')
    flags = ["--config", tmp_path / "s.toml", "--islands=2", "--ny=1", "--nu=1", "--out", tmp_path / "r"]
    assert islands("fit", data, *QUICK[:4], *flags) == 0
    assert load_model(tmp_path / "r").largest_lag == 1


def test_simulate_predict_and_export(tmp_path, capsys):
    model, data, out = tmp_path / "m.json", tmp_path / "d.csv", tmp_path / "o.csv"
    save_model(model_of(y=[term(0.5, ("y", 1)), term(-2.0, ("u", 0, 2))]), model)
    data.write_text("u,y\n0,4\n1,\n1,\n")
    assert islands("simulate", model, data, "--out", out) == 0
    assert list(read_record(out, ["y"]).signals["y"]) == [4, 0, -2]
    data.write_text("u,y\n0,4\n1,8\n1,6\n0,1\n")
    assert islands("predict", model, data, "--steps", 2, "--out", out) == 0
    assert list(read_record(out, ["y"]).signals["y"]) == [4, 0, -2, 1]
    capsys.readouterr()
    assert islands("export", model, "--to", "csv") == 0
    header, *rows = csv.reader(io.StringIO(capsys.readouterr().out))
    assert header == ["output", "term", "coefficient"]
    assert [(a, b, float(c)) for a, b, c in rows] == [("y", "y[k-1]", 0.5), ("y", "u[k]^2", -2)]
    assert islands("export", model, "--to", "text", "--out", out) == 0
    assert out.read_text() == "y[k] = 0.5*y[k-1] - 2*u[k]^2\n"


def test_a_divergence_names_its_row_and_writes_nothing(data, tmp_path, capsys):
    save_model(model_of(y=[term(3.0, ("y", 1)), term(9.0)]), tmp_path / "m.json")
    assert islands("simulate", tmp_path / "m.json", data, "--out", tmp_path / "o.csv") == 1
    assert "diverges at data row" in capsys.readouterr().err
    assert not (tmp_path / "o.csv").exists()


def one_line(capsys):
    printed = capsys.readouterr()
    assert printed.out == "" and printed.err.count("\n") == 1
    return printed.err


ROWS = "".join(f"{a},{b}\n" for a, b in np.random.default_rng(0).uniform(size=(40, 2)))


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        (None, [], "d.csv"),
        ("u,z\n" + ROWS, [], "'y'"),
        ("u,y\n" + ROWS + "1,2 V\n" + ROWS, [], "2 V"),
        ("u,y\n" + ROWS, ["--ny", 35], "too few rows"),
        ("u,y\n1,2\n3,4\n", [], "too few rows"),
        ("u,y\n" + "".join(f"{n},7\n" for n in range(40)), [], "'y' is constant"),
        ("u,y\n" + ROWS, ["--degree", 0], "degree"),
        ("u,y\n" + ROWS, ["--lags", "v=1:2"], "v=1:2"),
        ("u,y\n" + ROWS, ["--lags", "y=0:2"], "y=0:2"),
        ("u,y\n" + ROWS, ["--factors", "sin"], "tanh"),
        ("u,y\n" + ROWS, ["--require", "y[k]"], "y[k]"),
        ("u,y\n" + ROWS, ["--require", "u[k]^4"], "--degree"),
        ("u,y\n" + ROWS, ["--require", "u[k]", "--forbid", "u[k]"], "forbidden"),
        ("u,y\n" + ROWS, ["--ny", 0, "--nu", 0, "--forbid", "1,u[k]"], "forbidden"),
        ("u,y\n" + ROWS, ["--population", "many"], "population"),
        ("u,y\n" + ROWS, ["--edges", "0>9"], "9"),
        ("u,y\n" + ROWS, ["--degre", 2], "--degree"),
        ("u,y\n" + ROWS, ["--test", "absent.csv"], "absent.csv"),
        ("u,y\n" + ROWS, ["--config", "absent.toml"], "absent.toml"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_mistake_gets_one_line_and_leaves_nothing_in_the_way(tmp_path, capsys, text, flags, cause):
    if text:
        (tmp_path / "d.csv").write_text(text)
    assert islands("fit", tmp_path / "d.csv", "--inputs", "u", "--outputs", "y", "--out", tmp_path / "r", *flags) == 2
    assert cause in one_line(capsys)
    assert not list(tmp_path.glob("r/*"))


def test_out_replaces_neither_a_run_nor_the_data(data, fitted, capsys):
    before = {path: path.read_bytes() for path in [data, *fitted.iterdir()]}
    for arguments in (
        ["fit", data, *QUICK, "--out", fitted],
        ["simulate", fitted, data, "--out", data],
        ["pick", fitted, 1, "--out", fitted / "model.json"],
        ["export", fitted, "--out", fitted / "model.json"],
    ):
        assert islands(*arguments) == 2
        assert str(arguments[-1]) in one_line(capsys)
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("arguments", [["--help"], ["fit", "--help"]])
def test_help_imports_neither_ray_nor_numba(arguments):
    script = f"import sys; from islands.cli.main import run; run({arguments}); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "Usage: islands" in printed
    assert not {"ray", "numba"} & set(printed.splitlines()[-1].split())


def test_the_front_the_last_table_and_rmse_score_the_run_that_simulate_gives(tmp_path, capsys):
    signals = PLANTS["E"].record(300, 0).signals
    signals["y"][:6] += 1  # rows that only models of short lag have to simulate
    write_csv(tmp_path / "d.csv", signals)
    assert islands("fit", tmp_path / "d.csv", *QUICK[:4], "--generations", 10, "--out", tmp_path / "r") == 0
    record, last_row = read_record(tmp_path / "d.csv", "uy"), capsys.readouterr().out.split()[-2:]
    for row in parquet.read_table(tmp_path / "r/front.parquet").to_pylist():
        model = load_member(tmp_path / "r", row["member"])
        listed = [row["one_step_rmse"], row["free_run_rmse"]]
        assert listed == [model.rmse([record], steps)["y"] for steps in (1, None)]
        misses = (model.simulate(record)["y"] - signals["y"])[model.start_rows :]
        assert listed[1] == pytest.approx(np.sqrt(np.mean(misses**2)))
        assert not row["chosen"] or last_row == [f"{error:.4g}" for error in listed]
