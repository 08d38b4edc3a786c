"""The FMU in FMPy, the MATLAB function in Octave, and CasADi, each against `simulate`."""

import shutil
import subprocess
import zipfile
from contextlib import contextmanager

import casadi
import fmpy
import numpy as np
import pytest
from fmpy.validation import validate_fmu
from numpy.testing import assert_allclose

from islands import InputError, Record, Stepper, as_fmu, as_matlab, equilibria, save_model, to_casadi, write_csv
from tests.cli.test_commands import islands, one_line
from tests.export.models import MODELS, record_for
from tests.narx.builders import model_of, term

START, ROWS = 12, 60
needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]()


def cases(model):
    """A start, the inputs from there on, and the outputs to expect: after some rows, and then from rest."""
    record = record_for(model, ROWS)
    first = Record({name: signal[:START] for name, signal in record.signals.items()})
    inputs = record.stack(model.inputs).T.copy()
    yield first, inputs[START:], np.transpose(list(model.simulate(record, START).values()))[START:]
    inputs[0] = next(row for row in inputs if equilibria(model, row))
    yield None, inputs, free(model, inputs)


def free(model, inputs):
    stepper = Stepper(model, inputs[0])
    return np.array([stepper.step(row) for row in inputs])


@contextmanager
def instance(path):
    description = fmpy.read_model_description(path)
    fmu = fmpy.instantiate_fmu(fmpy.extract(path, path.with_suffix("")), description)
    yield fmu
    fmu.freeInstance()


@needs_compiler
def test_the_fmu_is_valid_and_simulates_alike(model, tmp_path):
    given, wanted = list(range(len(model.inputs))), list(range(len(model.inputs), len(model.signal_names)))
    for number, (start, inputs, expected) in enumerate(cases(model)):
        (path := tmp_path / f"{number}.fmu").write_bytes(as_fmu(model, "plant", start))
        assert validate_fmu(str(path)) == []
        names = [each.name for each in fmpy.read_model_description(path).modelVariables]
        assert names == [name.replace("\n", " ") for name in model.signal_names]
        with instance(path) as fmu:
            fmu.setupExperiment(startTime=3.0)
            fmu.enterInitializationMode()
            fmu.setReal(given, inputs[0].tolist())
            fmu.exitInitializationMode()
            found, step = [], model.sample_time or 1.0
            for k, row in enumerate(inputs.tolist()):
                fmu.setReal(given, row)
                found.append(fmu.getReal(wanted))
                fmu.doStep(3.0 + k * step, 0.3 * step)
                kept = fmu.getFMUState()
                fmu.doStep(3.0 + (k + 0.3) * step, 5 * step)
                fmu.setFMUState(kept)
                fmu.freeFMUState(kept)
                assert fmu.getReal(wanted) == found[-1]
                fmu.doStep(3.0 + (k + 0.3) * step, 0.7 * step)
        assert_allclose(found, expected, rtol=0, atol=1e-9)


@needs_compiler
def test_a_master_that_reads_before_it_writes_gets_a_direct_output_one_sample_late(tmp_path):
    model = model_of(y=[term(0.5, ("y", 1)), term(1.0, ("u", 1))], z=[term(2.0, ("u", 0)), term(1.0, ("u", 1))])
    save_model(model, tmp_path / "model.json")
    assert islands("export", tmp_path / "model.json", "--to=fmu", "--out", tmp_path / "lag.fmu") == 0
    u = np.random.default_rng(0).uniform(-1, 1, 20)
    signal = np.array(list(enumerate(u)), [("time", float), ("u", float)])
    result, expected = fmpy.simulate_fmu(str(tmp_path / "lag.fmu"), stop_time=19, input=signal), free(model, u)
    assert_allclose(result["y"], expected[:, 0], atol=1e-12)
    assert_allclose(result["z"][1:], expected[:-1, 1], atol=1e-12)
    source = zipfile.ZipFile(tmp_path / "lag.fmu").read("sources/lag.c")
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-DFMI2_FUNCTION_PREFIX=lag_", "-fsyntax-only"]
    subprocess.run(["cc", *strict, "-x", "c", "-"], input=source, check=True)


def test_without_a_compiler_the_fmu_holds_its_source_and_says_so(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PATH", str(tmp_path))
    (path := tmp_path / "m.fmu").write_bytes(as_fmu(MODELS["static"]()))
    assert fmpy.supported_platforms(path) == ["c-code"] and "no C compiler" in caplog.text


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="Octave isn't installed")
def test_the_matlab_functions_simulate_alike_in_octave(tmp_path):
    script, wanted = [], {}
    for kind, make in MODELS.items():
        for number, (start, inputs, expected) in enumerate(cases(model := make())):
            wanted[name := f"{kind}_{number}"] = expected
            (tmp_path / f"{name}.m").write_text(as_matlab(model, name, start))
            np.savetxt(tmp_path / f"{name}.in", inputs)
            script.append(
                f"u = load('{name}.in'); x = []; y = []; for k = 1:rows(u), [now, x] = {name}(u(k, :), x); "
                f"y(k, :) = now; end; dlmwrite('{name}.out', y, 'delimiter', ' ', 'precision', 17);"
            )
    subprocess.run(["octave-cli", "--norc", "--eval", "\n".join(script)], cwd=tmp_path, check=True)
    for name, expected in wanted.items():
        assert_allclose(np.loadtxt(tmp_path / f"{name}.out", ndmin=2), expected, rtol=0, atol=1e-9, err_msg=name)


def test_casadi_simulates_alike_and_gives_slopes(model):
    step = to_casadi(model)
    for start, inputs, expected in cases(model):
        first = Stepper(model, start or inputs[0]).state_vector
        state, found = first, []
        for row in inputs:
            state, outputs = step(state, row)
            found.append(outputs.full().ravel())
        assert_allclose(found, expected, rtol=0, atol=1e-9)
    u, nudge = casadi.SX.sym("u", len(model.inputs)), 1e-6 * np.eye(len(model.inputs))[0]
    slope = casadi.Function("slope", [u], [casadi.jacobian(step(first, u)[1], u)[:, 0]])(inputs[1])
    assert_allclose(slope, (step(first, inputs[1] + nudge)[1] - step(first, inputs[1] - nudge)[1]) / 2e-6, atol=1e-6)


def test_the_command_names_the_function_after_its_file_and_takes_a_start(tmp_path, capsys):
    model, file = MODELS["hidden"](), tmp_path / "model.json"
    save_model(model, file)
    write_csv(tmp_path / "log.csv", record_for(model, ROWS).signals)
    flags = ["--start", tmp_path / "log.csv", "--init", START]
    assert islands("export", file, "--to=matlab", *flags, "--out", tmp_path / "valve.m") == 0
    assert (tmp_path / "valve.m").read_text() == as_matlab(model, "valve", next(cases(model))[0])
    for mistake, cause in ((["--to=fmu"], "name it with --out"), (flags, "goes with --to c")):
        capsys.readouterr()
        assert islands("export", file, *mistake) == 2 and cause in one_line(capsys)
    with pytest.raises(InputError, match="something else in MATLAB"):
        as_matlab(model, "end")
