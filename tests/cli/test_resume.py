import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from islands import PLANTS, load_member, load_model, resume
from islands.io.csv_writer import write_csv
from tests.cli.test_commands import islands, one_line
from tests.cluster.test_faults import results
from tests.kernel.builders import ROUGH

NARX = ["--inputs", "u", "--outputs", "y", "--ny", "2", "--nu", "2", "--effort", "0.2", "--islands", "4"]
KERNEL = ["--inputs", "u", "--outputs", "y", "--method", "kernel", "--regressors", "y[k-1],u[k-1]", "--runs", "3"]


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    signals = PLANTS["D"].record(120, seed=0).signals
    write_csv(tmp_path / "d.csv", signals | {"z": signals["y"] ** 2})
    write_csv(tmp_path / "prior.csv", ROUGH.record(20, 3).signals)
    return "d.csv"


def fitted(data, out, generations, *flags):
    assert islands("fit", data, *(flags or NARX), "--generations", generations, "--workers", 1, "--out", out) == 0
    return results(Path(out))


@pytest.mark.parametrize(
    "flags",
    [
        NARX,
        [*NARX[:3], "y,z", *NARX[4:], "--no-refine"],
        [*KERNEL, "--prior", "prior.csv", "--topology", "ring"],
        [*KERNEL, "--prior", "prior.csv", "--preset", "paper", "--migration-interval", "5", "--population", "10"],
    ],
    ids=["narx", "two outputs", "kernel", "paper"],
)
def test_a_finished_run_is_extended(data, flags):
    fitted(data, "run", 15, *flags)
    Path(data).rename("gone.csv")
    assert islands("resume", "run", "--generations", 40, "--workers", 1) == 0
    assert results(Path("run")) == fitted("gone.csv", "longer", 40, *flags)


def test_required_and_forbidden_terms_hold_through_migration_resuming_and_saving(data):
    fitted(data, "run", 10, *NARX, "--require", "u[k]*y[k-2]", "--forbid", "y[k-1]")
    assert islands("resume", "run", "--generations", 30, "--workers", 1) == 0
    for member in (1, 2):
        names = {term.name for term in load_member("run", member).equations[0].terms}
        assert "u[k]*y[k-2]" in names and "y[k-1]" not in names


def test_twenty_kills_change_nothing(data):
    killed = Path(__file__).with_name("killed.py")
    subprocess.run([sys.executable, killed, data, "run", *NARX, "--workers", "1"], check=True, capture_output=True)
    assert results(Path("run")) == fitted(data, "unbroken", 1000)
    assert not list(Path("run").glob(".*"))


@pytest.mark.parametrize(("number", "workers"), [(signal.SIGINT, 1), (signal.SIGTERM, 2), (signal.SIGKILL, 2)])
def test_a_signal_keeps_the_run_and_leaves_no_process(data, number, workers, capsys):
    flags = [*NARX, "--generations", "1000000", "--workers", str(workers), "--out", "run"]
    with tempfile.TemporaryDirectory(prefix="", dir="/tmp") as temporary:
        with subprocess.Popen(
            [sys.executable, "-m", "islands", "fit", data, *flags],
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"TMPDIR": temporary},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            start_new_session=True,
        ) as driver:
            assert any("generation 0" in line for line in driver.stderr)
            assert islands("resume", "run") == 2
            assert "another run is writing" in one_line(capsys)
            children = psutil.Process(driver.pid).children(recursive=True)
            # A terminal and a scheduler signal the whole group.
            (os.kill if number == signal.SIGKILL else os.killpg)(driver.pid, number)
            said = driver.stderr.read()
        deadline = time.monotonic() + 10
        while any(map(is_alive, children)):
            assert time.monotonic() < deadline, list(filter(is_alive, children))
            time.sleep(0.05)
        assert not list(Path(temporary).iterdir())
        if number != signal.SIGKILL:
            assert driver.returncode == 128 + number, said
            assert "islands resume run" in said and load_model("run").outputs == ("y",)
            assert json.loads(Path("run/run.json").read_text())["searches"]["y"]["stopped_by"] == "interrupt"
    assert islands("resume", "run", "--generations", 300, "--workers", 1) == 0
    assert results(Path("run")) == fitted(data, "unbroken", 300)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        (lambda: edit("d.csv", "1", "2"), [], "d.csv has changed"),
        (lambda: edit("run/run.json", '"seed": 0', '"seed": 1'), [], "seed = 0, not 1"),
        (lambda: shutil.copy("run/history.parquet", "run/data.parquet"), [], "data.parquet is damaged"),
        (lambda: Path("run/run.json").write_text("{"), [], "run.json is damaged"),
        (lambda: None, ["--workers", 0], "error: workers = "),
        (lambda: None, ["--generations", 12], "15 generations already"),
    ],
)
def test_a_change_is_refused_and_nothing_is_touched(data, capsys, change, flags, cause):
    fitted(data, "run", 15)
    change()
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    capsys.readouterr()
    assert islands("resume", "run", *flags) == 2
    assert cause in one_line(capsys)
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before


def test_an_interrupted_extension_keeps_the_better_model(data):
    def interrupt(output, progress):
        raise KeyboardInterrupt

    before = fitted(data, "run", 8)
    with pytest.raises(KeyboardInterrupt):
        resume("run", generations=30, on_epoch=interrupt)
    assert results(Path("run")) == before


def test_fit_continues_its_own_unfinished_run_and_no_other(data, capsys):
    expected = fitted(data, "run", 20)
    edit("run/run.json", '"finished": true', '"finished": false')
    capsys.readouterr()
    assert islands("fit", data, *NARX, "--generations", 20, "--seed", 3, "--out", "run") == 2
    assert "unfinished run with seed = 0" in one_line(capsys)
    assert fitted(data, "run", 20) == expected
    assert "generation 10" not in capsys.readouterr().err
