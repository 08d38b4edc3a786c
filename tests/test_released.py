"""What earlier releases stored, and the programs that their manuals showed."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as parquet
import pytest
from numpy.testing import assert_allclose

import islands as api
from islands import PLANTS, Record, load_member, load_model, load_study, read_study, resume, run_study
from islands.jobs.job_file import read_job
from tests.cli.test_commands import islands, one_line
from tests.examples import blocks, run_examples

RELEASED = Path(__file__).parent / "released"
RUNS = json.loads((RELEASED / "0.2-runs.json").read_text())


@pytest.fixture
def copy(tmp_path):
    return lambda name: shutil.copytree(RELEASED / name, tmp_path / name)


@pytest.mark.parametrize("name", RUNS)
def test_a_model_prints_simulates_and_predicts_as_it_did(name):
    model, then = load_model(RELEASED / name), RUNS[name]
    assert str(model) == then["text"]
    for call, found in (
        ("simulate", model.simulate(Record(then["record"]))),
        ("predict", model.predict(Record(then["record"]), 2)),
    ):
        assert_allclose(list(found.values()), list(then[call].values()), rtol=1e-10)


@pytest.mark.parametrize("name", ["0.1-narx", "0.1-kernel", "0.2-narx", "0.2-two-outputs", "0.2-kernel"])
def test_a_fit_gives_every_member_and_a_report(name, copy):
    folder = copy(name)
    rows = parquet.read_table(folder / "front.parquet").to_pylist()
    chosen = {row["output"]: row["member"] for row in rows if row["chosen"]}
    for row in rows:
        assert row["equation"] in str(load_member(folder, *(chosen | {row["output"]: row["member"]}).values()))
    page = api.write_report(folder).read_text()
    assert "static curve" in page and ("no copy of the data" in page) == name.startswith("0.1")


def test_a_saved_estimator_keeps_its_front_and_band():
    estimator = api.NarxRegressor.load(RELEASED / "0.2-estimator.json")
    assert str(estimator.pick(1)) == estimator.front_[0]["equation"] and estimator.band_["y"] == pytest.approx(
        0.05, rel=0.3
    )


@pytest.mark.parametrize(
    ("name", "total", "generations"),
    [
        ("0.2-killed-narx", None, [20, 30, 40]),
        ("0.2-killed-kernel", None, [10, 20]),
        ("0.2-narx", 30, [20, 30]),
        ("0.2-two-outputs", 30, [20, 30] * 2),
    ],
)
def test_a_run_goes_on_from_its_checkpoint(name, total, generations, copy):
    seen, folder = [], copy(name)
    job, fit = resume(folder, total, on_epoch=lambda output, progress: seen.append(progress.generation))
    assert seen == generations and load_model(folder) == fit.model
    assert max(fit.model.rmse(job.records).values()) < 0.05


def test_the_same_job_continues_a_killed_run(copy):
    seen, folder = [], copy("0.2-killed-narx")
    fit = api.identify(read_job(folder), folder, lambda output, progress: seen.append(progress.generation))
    assert seen[0] == 20 and {term.name for term in fit.model.equations[0].terms} == PLANTS["F"].coefficients.keys()


def test_the_same_job_with_todays_defaults_takes_a_killed_runs_prior_as_it_was(copy):
    seen, folder = [], copy("0.2-killed-kernel")
    job = read_job(folder)
    job = replace(job, settings=job.settings.model_copy(update={"survey": True}))
    fit = api.identify(job, folder, lambda output, progress: seen.append(progress.generation))
    assert seen == [10, 20] and not fit.settings.survey


def test_a_killed_study_keeps_its_runs_and_does_only_the_rest(copy, tmp_path):
    def journal(folder):
        with closing(sqlite3.connect(folder / "journal.sqlite")) as connection:
            return set(connection.execute("SELECT * FROM runs"))

    folder, missing = copy("0.2-killed-study"), []
    before = journal(shutil.copytree(folder, tmp_path / "untouched"))
    for _ in range(2):
        study = read_study(RELEASED / "0.2-killed-study.toml")
        result = run_study(study, folder, workers=1, on_progress=lambda done, count: missing.append((done, count)))
    assert len(before) == 7 and before < journal(folder) and missing == [(0, 2), (1, 2), (2, 2)]
    assert [run["failure"] for run in result.runs] == [None] * 9
    assert result.model("B", "kernel", 0).method == "kernel"


def test_a_finished_study_opens(copy):
    folder = copy("0.2-study")
    assert islands("report", folder) == 0
    assert load_study(folder).model("B", "default", 1).outputs == ("y",)


@pytest.mark.parametrize("name", ["0.1-narx", "0.1-kernel"])
def test_a_folder_without_checkpoints_cannot_be_resumed(name, copy, capsys):
    assert islands("resume", copy(name)) == 2
    assert "start the fit again" in one_line(capsys)


@pytest.mark.parametrize("page", sorted((RELEASED / "0.2-examples").iterdir()), ids=lambda page: page.stem)
def test_the_programs_of_its_manual_run(page, tmp_path, monkeypatch):
    (shorter := tmp_path / page.name).write_text(page.read_text().replace("repeats = 10", "repeats = 4"))
    run_examples(shorter, tmp_path, monkeypatch)


def test_the_c_program_of_its_manual_compiles_and_runs(tmp_path):
    include, body = dict(blocks(RELEASED / "0.2-examples/control.txt"))["c"].split("\n", 1)
    (tmp_path / "model.c").write_text(api.as_c(load_model(RELEASED / "0.2-narx")))
    (tmp_path / "main.c").write_text(f"{include}\nint main(void) {{ {body} return failed; }}\n")
    subprocess.run("cc main.c -o main -lm && ./main", shell=True, cwd=tmp_path, check=True)
