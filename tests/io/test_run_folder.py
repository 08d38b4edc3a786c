import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from islands.core.errors import InputError
from islands.io.run_folder import claim_run_folder

HOLD_WHILE_WRITING = """
import sys
from pathlib import Path
from islands.core.atomic import atomic_file
from islands.io.run_folder import claim_run_folder
with claim_run_folder(Path(sys.argv[1])) as folder, atomic_file(folder.path / "model.json"):
    print("claimed", flush=True)
    sys.stdin.read()
"""


def contents(path):
    return {entry.name: entry.read_text() for entry in path.iterdir()}


def run(path, text="result"):
    with claim_run_folder(path) as folder:
        folder.write_text("model.json", text)


def test_a_finished_run_leaves_only_results_and_is_kept(tmp_path):
    path = tmp_path / "runs" / "dryer"
    run(path, "first")
    with pytest.raises(InputError, match=r"already holds 'model\.json'"):
        run(path, "second")
    assert contents(path) == {"model.json": "first"}


@pytest.mark.parametrize(("place", "message"), [(".", "holds"), (".notes", "is a file"), (".notes/a", "cannot")])
def test_a_users_file_is_kept(tmp_path, place, message):
    (tmp_path / ".notes").write_text("mine")
    with pytest.raises(InputError, match=message):
        run(tmp_path / place)
    assert contents(tmp_path) == {".notes": "mine"}


def test_a_failure_releases_the_claim(tmp_path):
    with pytest.raises(OSError, match="its own"), claim_run_folder(tmp_path):
        raise OSError("its own")
    assert contents(tmp_path) == {}
    run(tmp_path)
    assert contents(tmp_path) == {"model.json": "result"}


def test_a_claim_lasts_until_its_process_is_killed(tmp_path):
    command = [sys.executable, "-c", HOLD_WHILE_WRITING, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "claimed\n"
        for _ in range(2):  # The first refusal must leave the holder's lock in place.
            with pytest.raises(InputError, match="another run is writing"):
                run(tmp_path)
        holder.kill()
    run(tmp_path)
    assert contents(tmp_path) == {"model.json": "result"}


@pytest.mark.parametrize("attempt", range(5))
def test_one_of_several_simultaneous_runs_wins(tmp_path, attempt):
    start = threading.Barrier(4)

    def wins(name):
        start.wait()
        try:
            run(tmp_path / "run", name)
        except InputError:
            return False
        return True

    with ThreadPoolExecutor(4) as pool:
        (winner,) = [name for name, won in zip("abcd", pool.map(wins, "abcd"), strict=True) if won]
    assert contents(tmp_path / "run") == {"model.json": winner}


@pytest.mark.parametrize("rows", [[], [{"terms": 3, "error": 0.5, "equation": "y[k-1]", "chosen": True}]])
def test_parquet_keeps_types_and_a_version(tmp_path, rows):
    with claim_run_folder(tmp_path) as folder:
        folder.write_parquet("front.parquet", rows, {"terms": int, "error": float, "equation": str, "chosen": bool})
    table = pq.read_table(tmp_path / "front.parquet")
    assert table.to_pylist() == rows
    assert [str(kind) for kind in table.schema.types] == ["int64", "double", "string", "bool"]
    assert table.schema.metadata == {b"islands.format_version": b"1"}
