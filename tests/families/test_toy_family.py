"""A family that the package has never heard of gets everything."""

import os
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import islands as api
from islands import FitSettings, InputError, Job, Record, Stepper, check_model, load_model
from islands.families.registry import families
from tests.cli.test_commands import islands, one_line
from tests.export.running import run_c, run_python
from tests.families.toy import Program, Toy, ToyModel

U = np.random.default_rng(0).uniform(-2, 2, 60)
LEVEL = lfilter([0, 1], [1, -0.6], np.sin(U))
RECORD = Record({"u": U, "a": 0.5 * LEVEL, "b": 1.5 * LEVEL})
QUICK = {"method": "toy", "islands": 2, "population": 10, "generations": 20}


@pytest.fixture(scope="module", autouse=True)
def registered():
    api.register_family(Toy())
    yield
    del families()["toy"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, registered):
    folder = tmp_path_factory.mktemp("toy")
    api.identify(Job([RECORD], ["u"], ["a", "b"], FitSettings(**QUICK)), folder)
    return folder


def test_it_is_fitted_saved_and_simulated(folder):
    model = load_model(folder)
    check_model(model)
    assert model.equations[0].pole == pytest.approx(0.6, abs=0.1) and model.states == [
        api.Sample("u", 1),
        api.Sample("level", 1),
    ]
    assert max(model.rmse([RECORD]).values()) < 0.1 * LEVEL.std()
    assert api.load_member(folder, 1) == model != api.load_member(folder, 2)
    assert api.resume(folder)[1].model == model


def test_it_steps_rests_linearises_and_exports(folder, tmp_path, capsys):
    model = load_model(folder)
    pole, gain = model.equations[0].pole, model.equations[1].gain
    simulated = np.array(list(model.simulate(RECORD, init=1).values()))
    stepper = Stepper(model, Record({name: signal[:1] for name, signal in RECORD.signals.items()}))
    assert_allclose(np.transpose([stepper.step(u) for u in U[1:]]), simulated[:, 1:], atol=1e-12)
    for run in (run_c, run_python):
        assert_allclose(run(model, RECORD, tmp_path), simulated, atol=1e-12)
    linear = api.linearise(model, 0.3)
    assert linear.outputs["a"] == pytest.approx(gain * np.sin(0.3) / (1 - pole))
    assert max(np.linalg.eigvals(linear.a)) == pytest.approx(pole)
    assert r"\sin\left(u[k-1]\right)" in api.as_latex(model) and "sin(u(k - 1))" in str(api.to_sympy(model))
    assert islands("export", folder, "--to", "csv") == 0
    assert "level,sin(u[k-1]),1.0" in capsys.readouterr().out


def test_it_gets_a_report(folder):
    page = api.write_report(folder).read_text()
    parts = ["level[k] =", "Responses of b", "static curve", "Terms of level", "The search ran 20 generations"]
    assert [part for part in parts if part not in page] == []


def test_it_runs_in_a_study_on_ray_beside_another_family(tmp_path):
    api.write_csv(tmp_path / "d.csv", RECORD.signals)
    (tmp_path / "s.toml").write_text("""
        repeats = 2
        generations = 3
        common = { islands = 1, population = 8 }
        problems.p = { train = "d.csv", test = "d.csv", inputs = "u", outputs = "a" }
        settings = { toy = { method = "toy", largest_gain = 1 }, equation = { ny = 1, nu = 1 } }
    """)
    result = api.run_study(api.read_study(tmp_path / "s.toml"), tmp_path / "out", workers=2)
    assert [(run["method"], run["failure"]) for run in result.runs] == [("toy", None)] * 2 + [("narx", None)] * 2
    assert isinstance(result.model("p", "toy", 1), ToyModel)
    assert "Attainment for a" in api.write_report(tmp_path / "out").read_text()


def test_an_entry_point_gives_it_the_command_line(tmp_path):
    (package := tmp_path / "toy-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: toy\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[islands.families]\ntoy = tests.families.toy:Toy\n")
    api.write_csv(tmp_path / "d.csv", RECORD.signals)
    flags = "d.csv --inputs u --outputs a,b --method toy --largest-gain 1.6 --generations 2 --population 6 --out run"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [tmp_path, Path(__file__).parents[2]]))}
    command = [sys.executable, "-m", "islands", "fit", *flags.split()]
    assert "Front for a, b after 2 generations" in subprocess.check_output(
        command, cwd=tmp_path, env=environment, text=True
    )


def test_its_settings_and_files_are_its_own(folder, monkeypatch, capsys):
    with pytest.raises(InputError, match="largest_gain is a setting of --method toy"):
        FitSettings(largest_gain=1)
    monkeypatch.delitem(families(), "toy")
    assert islands("export", folder) == 2
    assert "install the package of that family" in one_line(capsys)


class Stale(Program):
    """It keeps the level in a scratch row, and never refreshes that."""

    def step(self, table, k):
        table[3, k] = table[4, k] = self.pole * table[4, k - 1] + np.sin(table[0, k - 1])
        table[1, k], table[2, k] = self.gains[0] * table[3, k], self.gains[1] * table[3, k]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"program": lambda self: ToyModel.program(self)._replace(pole=0.1)}, "other values"),
        ({"program": lambda self: Stale(*ToyModel.program(self)), "scratch_rows": 1}, "other values"),
        ({"method": "unheard of"}, "can't be stored"),
    ],
)
def test_a_broken_promise_is_named(folder, changes, cause):
    model = load_model(folder)
    broken = dataclass(frozen=True)(type("Broken", (ToyModel,), changes))
    with pytest.raises(InputError, match=cause):
        check_model(broken(model.inputs, model.equations, model.ranges))
    check_model(replace(model, sample_time=2.0))
