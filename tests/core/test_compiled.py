import os
import shutil
import subprocess
import sys
from pathlib import Path

import islands

SCRIPT = """
from islands.core.compiled import on_first_compile
from islands.caller import outer
with on_first_compile(lambda: print("compiling")):
    print(outer())
"""
KERNEL = "from islands.core.compiled import compiled\n{}\n@compiled\ndef {}():\n    return {}\n"


def test_code_is_compiled_once_and_again_when_a_callee_in_another_file_changes(tmp_path):
    package = tmp_path / "islands"
    shutil.copytree(Path(islands.__file__).parent / "core", package / "core")
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(KERNEL.format("from islands.callee import inner", "outer", "inner()"))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}

    def run():
        return subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path, env=environment, text=True).split()

    (package / "callee.py").write_text(KERNEL.format("", "inner", 1))
    assert run() == ["compiling", "1"]
    assert run() == ["1"]
    (package / "callee.py").write_text(KERNEL.format("", "inner", 2))
    assert run() == ["compiling", "2"]
