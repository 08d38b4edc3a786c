import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import islands
from islands.core.programs import start_program

COMPILED = ["compiling", "1"]
SCRIPT = """
from islands.core.compiled import on_first_compile
from islands.caller import outer
with on_first_compile(lambda: print("compiling")):
    print(outer())
"""
KERNEL = "from islands.core.compiled import compiled\n{}\n@compiled\ndef {}():\n    return {}\n"


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "islands"
    shutil.copytree(Path(islands.__file__).parent / "core", package / "core")
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(KERNEL.format("from islands.callee import inner", "outer", "inner()"))
    (package / "callee.py").write_text(KERNEL.format("", "inner", 1))
    return package


def run(package, cache="cache", before=""):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(package.parent / cache), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", before + SCRIPT]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).split()


def test_a_cache_that_is_damaged_full_or_out_of_reach_costs_only_time(package):
    assert run(package, before="import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))") == COMPILED
    assert run(package) == COMPILED
    (code,) = package.parent.glob("cache/*/*.code")
    for damaged in (b"", code.read_bytes().replace(b"ELF", b"EEF")):
        code.write_bytes(damaged)
        assert run(package) == COMPILED
    assert run(package) == ["1"]
    assert run(package, "islands/caller.py/cache") == COMPILED


def test_code_is_compiled_once_and_again_when_a_callee_in_another_file_changes(package):
    assert run(package) == ["compiling", "1"]
    assert run(package) == ["1"]
    (package / "callee.py").write_text(KERNEL.format("", "inner", 2))
    assert run(package) == ["compiling", "2"]


@pytest.mark.parametrize("name", ["free_runs", "breeding"])
def test_a_warm_up_runs_in_a_process_of_its_own(name):
    assert start_program(f"islands.families.narx.warm_up:{name}").wait(300) == 0
