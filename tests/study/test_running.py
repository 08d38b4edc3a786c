import csv
import os
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pydantic import create_model

from islands import PLANTS, Run, analyse, load_study, read_study, run_study, write_csv
from tests.cli.test_commands import islands, one_line
from tests.report.test_fit_report import Page

NASTY = "=1+1 <b>&$x_{\\y}$"
STUDY = f"""
title = '{NASTY}'
repeats = 8
generations = 10
baseline = "cubic"
compare = ["test_free_run_rmse", "exact", "evaluations_to_target", "hypervolume"]
common = {{ ny = 1, nu = 1, islands = 2, population = 20, migration_interval = 2 }}

[problems]
planted = {{ plant = "B", rows = 80, test_rows = 60, target = 0.04 }}
file = {{ train = "d.csv", inputs = "u", outputs = "y" }}

[settings]
cubic = {{}}
'{NASTY}' = {{ degree = 1 }}
"""


def tables(folder):
    result = load_study(folder)
    details = {name: result.table(name).to_pylist() for name in ("fronts", "convergence", "terms", "models")}
    return details | {"runs": [{k: v for k, v in run.items() if not k.endswith("_seconds")} for run in result.runs]}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_csv(folder / "d.csv", PLANTS["B"].record(80, 0).signals)
    (folder / "s.toml").write_text(STUDY)
    assert islands("study", folder / "s.toml", "--out", folder / "out", "--workers", 1) == 0
    return folder / "s.toml"


def variant(file, name, text):
    file.with_name(name).write_text(text)
    return read_study(file.with_name(name))


def counted(study, out, **options):
    counts = [0]
    result = run_study(study, out, workers=1, on_progress=lambda done, missing: counts.append(missing), **options)
    return counts[-1], result


def test_a_row_holds_what_the_run_alone_gives(file):
    result, job = load_study(file.parent / "out"), read_study(file).job(Run("planted", "cubic", 5))
    row, fit = result.runs[5], job.fit()
    assert (row["repeat"], row["seed"], row["evaluations"]) == (5, job.settings.seed, 2 * 20 * 11)
    assert result.model("planted", "cubic", 5) == fit.model
    assert row["test_free_run_rmse"] == fit.model.rmse(job.tests)["y"]
    assert row["exact"] == ({term.name for term in fit.model.equations[0].terms} == set(PLANTS["B"].coefficients))
    first = min(each.generation for each in fit.outputs["y"].run.history if each.best_error <= 0.04)
    assert (row["generations_to_target"], row["evaluations_to_target"]) == (first, 40 * (first + 1))


def test_the_hypervolume_is_the_dominated_share_of_the_problem_s_box(file):
    result = load_study(file.parent / "out")
    rows = result.table("fronts", problem="planted").to_pylist()
    points = np.array([(np.log(row["error"]), row["cost"]) for row in rows])
    scaled = (points - points.min(axis=0)) / np.ptp(points, axis=0)
    own = scaled[[(row["setting"], row["repeat"]) == ("cubic", 0) for row in rows]]
    probes = np.random.default_rng(0).uniform(0, 1.1, (40_000, 1, 2))
    assert result.runs[0]["hypervolume"] == pytest.approx((own <= probes).all(axis=2).any(axis=1).mean(), abs=0.01)


def test_a_planted_difference_is_found_and_a_missed_target_is_kept(file):
    findings = analyse(load_study(file.parent / "out"))
    on_planted = {each.measure: each for each in findings.comparisons if each.problem == "planted"}
    assert [on_planted[name].better for name in ("test_free_run_rmse", "evaluations_to_target", "hypervolume")] == [
        "cubic"
    ] * 3
    (never,) = (s for s in findings.summaries if (s.measure, s.setting) == ("evaluations_to_target", NASTY))
    assert (never.runs, never.value) == (8, np.inf)


def test_names_stay_text_in_the_report_and_the_tables(file):
    out = file.parent / "out"
    parsed = Page(out / "report.html")
    page = parsed.text
    assert "b" not in parsed.tags and f"cubic beats {NASTY}" in page and not parsed.links
    assert "<b>" not in str(parsed.plots)
    assert all(f"{kind} for y" in page for kind in ("Convergence", "Attainment")) and "u[k-1]^3" in page
    with (out / "comparisons.csv").open() as table:
        assert {row["setting"] for row in csv.DictReader(table)} == {"'" + NASTY}
    assert r"=1+1 \textless{}b\textgreater{}\&\$x\_\{\textbackslash{}y\}\$" in (out / "summary.tex").read_text()


def test_a_killed_study_on_ray_ends_as_the_one_in_process(file, tmp_path):
    command = [sys.executable, "-m", "islands", "study", file, "--out", tmp_path, "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as driver:
        assert any("left" in line for line in driver.stderr)
        os.kill(driver.pid, signal.SIGKILL)
    assert 0 < counted(read_study(file), tmp_path)[0] < 32
    assert tables(tmp_path) == tables(file.parent / "out")


def test_only_what_is_missing_is_run(file, tmp_path):
    small = STUDY.replace("repeats = 8", "repeats = 1")
    assert counted(variant(file, "a.toml", small), tmp_path, only=[Run("file", "cubic", 0)])[0] == 1
    assert counted(variant(file, "a.toml", small), tmp_path)[0] == 3
    assert counted(variant(file, "a.toml", small + "more = { ny = 2 }"), tmp_path)[0] == 2
    assert counted(variant(file, "a.toml", small.replace("degree = 1", "degree = 2")), tmp_path)[0] == 2
    write_csv(file.with_name("e.csv"), PLANTS["B"].record(80, 1).signals)
    assert counted(variant(file, "a.toml", small.replace("d.csv", "e.csv")), tmp_path)[0] == 2
    assert counted(read_study(file), tmp_path)[0] == 28
    assert tables(tmp_path) == tables(file.parent / "out")


def test_kernel_runs_and_failed_runs_are_rows_and_are_compared(tmp_path, capsys):
    (tmp_path / "s.toml").write_text("""
        repeats = 7
        evaluations = 200
        common = { method = "kernel", runs = 2, population = 10 }
        problems.few = { plant = "B", rows = 15, prior_rows = 20, test_rows = 30 }
        settings = { sound = { regressors = "y[k-1],u[k-1]" }, greedy = { regressors = "y[k-14]" } }
    """)
    assert islands("study", tmp_path / "s.toml", "--out", tmp_path / "out") == 0
    printed, runs = capsys.readouterr().out, load_study(tmp_path / "out").runs
    assert "7 failed" in printed and "sound beats greedy: better in 7 of 7" in printed
    assert [run["evaluations"] for run in runs[:7]] == [200] * 7 and runs[0]["pooled_test_one_step_rmse"] > 0
    assert all("too few rows" in run["failure"] for run in runs[7:])


def test_only_like_is_compared_with_like(file, tmp_path):
    study = variant(
        file,
        "like.toml",
        """
        repeats = 7
        generations = 20
        compare = "generations_to_target"
        common = { ny = 1, nu = 1, islands = 1, refine = false }
        problems.B = { plant = "B", rows = 60, target = 0.05 }
        settings.often.migration_interval = 1
        settings.seldom.migration_interval = 20
        settings.other.refine = true
        """,
    )
    result = run_study(study, tmp_path, workers=1)
    assert result.runs[0]["generations_to_target"] < result.runs[7]["generations_to_target"]
    (only,) = analyse(result).comparisons
    assert (only.setting, only.other, only.wins, only.losses) == ("seldom", "often", 0, 0)


def test_a_passing_failure_is_tried_again_and_a_changed_default_but_no_new_setting_is_another_run(
    file, tmp_path, monkeypatch
):
    study, run = read_study(file), Run("file", "cubic", 0)
    with monkeypatch.context() as patch:
        patch.setattr("islands.Job.fit", lambda *_: bytes(2**60))
        assert "MemoryError" in counted(study, tmp_path, only=[run])[1].runs[0]["failure"]
    assert counted(study, tmp_path, only=[run])[1].runs[0]["failure"] is None
    assert counted(study, tmp_path, only=[run])[0] == 0
    settings = study.cells["file", "cubic"]
    later = create_model("Later", __base__=type(settings), novelty=(int, 1))
    study.cells["file", "cubic"] = later(**settings.model_dump())
    assert counted(study, tmp_path, only=[run])[0] == 0
    later = create_model("Later", __base__=type(settings), stagnation=(int, 3))
    study.cells["file", "cubic"] = later(**settings.model_dump(exclude={"stagnation"}))
    assert counted(study, tmp_path, only=[run])[0] == 1


def test_a_dry_run_lists_the_runs_and_writes_nothing(file, tmp_path, capsys):
    assert islands("study", file, "--out", tmp_path / "o", "--dry-run", "--problem", "file", "--repeat", 3) == 0
    assert capsys.readouterr().out.splitlines()[-1] == "2 runs"
    assert not list(tmp_path.iterdir())


def test_a_folder_that_is_not_a_sound_study_s_is_left_alone(file, tmp_path, capsys):
    Path(tmp_path, "notes.txt").write_text("mine")
    assert islands("study", file, "--out", tmp_path) == 2
    assert "already holds" in one_line(capsys)
    connection = sqlite3.connect(tmp_path / "journal.sqlite")
    connection.execute("PRAGMA user_version = 4")
    connection.close()
    assert islands("study", file, "--out", tmp_path) == 2
    assert "upgrade" in one_line(capsys)
    Path(tmp_path, "journal.sqlite").write_text("damaged" * 100)
    assert islands("study", file, "--out", tmp_path) == 2
    assert "restore it" in one_line(capsys)
