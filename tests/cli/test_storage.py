"""Full disks, links, file systems without locks, and files that somebody has edited."""

import errno
import fcntl
import gzip
import itertools
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing

import msgpack
import pytest

from islands import PLANTS, write_csv
from islands.study.journal import Journal
from tests.cli.test_commands import islands, one_line

QUICK = ["--inputs=u", "--outputs=y", "--ny=1", "--nu=1", "--generations=10", "--hidden=0", "--islands=2"]
QUICK += ["--workers=1"]
STUDY = """
title = "First"
repeats = 2
[problems.b]
plant = "B"
rows = 60
[settings]
plain = { ny = 1, nu = 1, generations = 2, refine = false }
"""
RESULTS = {
    "fit": ["model.json", "front.parquet", "history.parquet", "run.json"],
    "study": ["models.parquet", "study.json"],
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("storage")
    write_csv(home / "d.csv", PLANTS["B"].record(100, 0).signals)
    (home / "s.toml").write_text(STUDY)
    for kind in RESULTS:
        assert islands(*command(home, kind, home / kind)) == 0
    return home


def command(home, kind, out):
    return [
        *(["fit", home / "d.csv", *QUICK] if kind == "fit" else ["study", home / "s.toml", "--workers=1"]),
        "--out",
        out,
    ]


def assert_same_results(home, kind, out):
    assert all((out / name).read_bytes() == (home / kind / name).read_bytes() for name in RESULTS[kind])
    assert (out / "report.html").stat().st_size and not list(out.glob(".*"))


@pytest.mark.parametrize("kind", RESULTS)
def test_a_disk_that_fills_at_any_write_loses_nothing(home, tmp_path, monkeypatch, capsys, kind):
    add = Journal.add
    for room in itertools.count():
        writes, out = itertools.count(), tmp_path / str(room)

        def unless_full(write, error, writes=writes, room=room):
            def attempt(*arguments):
                if next(writes) >= room:
                    raise error
                return write(*arguments)

            return attempt

        with monkeypatch.context() as full:
            full.setattr(os, "fsync", unless_full(int, OSError(errno.ENOSPC, "No space left on device")))
            full.setattr(Journal, "add", unless_full(add, sqlite3.OperationalError("database or disk is full")))
            if not islands(*command(home, kind, out)):
                break
        assert "free some space" in capsys.readouterr().err.splitlines()[-1]
        can_resume = (out / "run.json").exists()
        assert islands(*(["resume", out, "--workers=1"] if can_resume else command(home, kind, out))) == 0
        assert_same_results(home, kind, out)
    assert room > 8


@pytest.mark.parametrize("kind", RESULTS)
def test_nothing_is_written_through_a_link_in_a_folder(home, tmp_path, capsys, kind):
    out, outside = shutil.copytree(home / kind, tmp_path / "out"), shutil.copytree(home / kind, tmp_path / "outside")
    before = {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in outside.iterdir()}
    for path in out.iterdir():
        path.unlink()
        path.symlink_to(outside / path.name)
    assert islands("report", out) == 0
    if kind == "fit":
        assert islands("resume", out, "--generations=20") == 0
    else:
        assert islands(*command(home, kind, out)) == 2 and "journal.sqlite is a link" in capsys.readouterr().err
    assert {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in outside.iterdir()} == before


@pytest.mark.parametrize("kind", RESULTS)
def test_a_file_system_without_locks_serves_even_after_a_kill(home, tmp_path, monkeypatch, capsys, kind):
    def refuse(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", refuse)
    (tmp_path / ".islands.lock").write_text("1\nanother-host\n")
    assert islands(*command(home, kind, tmp_path)) == 0
    assert "without locks" in capsys.readouterr().err
    assert_same_results(home, kind, tmp_path)


def test_another_study_is_refused_and_an_edited_one_says_what_leaves_the_tables(home, tmp_path, capsys):
    out, file = shutil.copytree(home / "study", tmp_path / "out"), tmp_path / "s.toml"
    file.write_text(STUDY.replace("First", "Second").replace('"B"', '"C"'))
    assert islands("study", file, "--out", out) == 2 and "holds another study, 'First'" in one_line(capsys)
    assert_same_results(home, "study", out)
    file.write_text(STUDY.replace("repeats = 2", "repeats = 1"))
    assert islands("study", file, "--out", out) == 0 and "1 of the 2 runs" in capsys.readouterr().err
    (out / "study.json").unlink()
    assert islands("report", out) == 2 and "give its `islands study` command again" in one_line(capsys)


def test_an_interrupted_fit_says_so_wherever_its_model_is_used(home, tmp_path, capsys):
    out = shutil.copytree(home / "fit", tmp_path / "out")
    (out / "run.json").write_text(json.dumps(json.loads((out / "run.json").read_text()) | {"finished": False}))
    for arguments in (["export", out / "model.json"], ["simulate", out, home / "d.csv", "--out", tmp_path / "y.csv"]):
        assert islands(*arguments) == 0 and "was interrupted" in capsys.readouterr().err
    (out / "model.json").unlink()
    assert islands("export", out) == 2 and "has no model yet; `islands resume" in one_line(capsys)


def test_a_description_without_records_is_called_damaged(home, tmp_path, capsys):
    out = shutil.copytree(home / "fit", tmp_path / "out")
    (out / "run.json").write_text(json.dumps(json.loads((out / "run.json").read_text()) | {"records": []}))
    for name in ("report", "resume"):
        assert islands(name, out) == 2 and "lists no training record" in one_line(capsys)


@pytest.mark.parametrize(
    "edit", [{"archive": 3}, {"generation": "x"}, {"history": [[1]], "version": 1}, {"improved_at": 9}]
)
def test_an_edited_checkpoint_is_called_damaged(home, tmp_path, capsys, edit):
    out = shutil.copytree(home / "fit", tmp_path / "out")
    for path in out.glob("*.checkpoint"):
        path.write_bytes(gzip.compress(msgpack.packb(msgpack.unpackb(gzip.decompress(path.read_bytes())) | edit)))
    assert islands("resume", out) == 2 and "delete" in one_line(capsys)


@pytest.mark.parametrize("row", ["text", b"{", b"[]", b'{"figures": {"terms": "x"}}', b'{"figures": {}, "fronts": 3}'])
def test_an_edited_run_of_a_journal_is_named_and_then_repeated(home, tmp_path, capsys, row):
    out = shutil.copytree(home / "study", tmp_path / "out")
    with closing(sqlite3.connect(out / "journal.sqlite")) as journal, journal:
        journal.execute("UPDATE runs SET trial = ? WHERE rowid = 1", [row if row == "text" else zlib.compress(row)])
    assert islands(*command(home, "study", out)) == 2 and "is damaged" in one_line(capsys)
    assert islands(*command(home, "study", out)) == 0
    assert_same_results(home, "study", out)


def test_standard_output_may_be_full_or_closed(home):
    def ends(arguments, stdout):
        done = subprocess.run([sys.executable, "-m", "islands", *arguments], stdout=stdout, stderr=subprocess.PIPE)
        os.close(stdout)
        return done.returncode, done.stderr

    assert ends(["export", home / "fit"], os.open("/dev/full", os.O_WRONLY)) == (
        1,
        b"error: cannot write: No space left on device\n",
    )
    reader, writer = os.pipe()
    os.close(reader)
    assert ends(["study", home / "s.toml", "--dry-run"], writer) == (141, b"")
