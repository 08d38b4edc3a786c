"""Runs a model's exported code on a record, from its first `largest_lag` rows. Results have shape (outputs, rows)."""

import ctypes
import json
import shutil
import subprocess
import sys
import tempfile

import numpy as np
import pytest

from islands import as_c, as_python


def run_c(model, record, folder):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    folder = tempfile.mkdtemp(dir=folder)  # a library is loaded only once for each path
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2", "-shared", "-fPIC"]
    command = ["cc", *strict, "-x", "c", "-", "-o", "m.so", "-lm"]
    subprocess.run(command, input=as_c(model, "tank"), text=True, cwd=folder, check=True)
    library, state = ctypes.CDLL(f"{folder}/m.so"), np.zeros(len(model.all_signals) * (model.largest_lag + 1))
    inputs, outputs = (record.stack(names).T.copy() for names in (model.inputs, model.outputs))
    for k in range(record.rows):
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in (state, inputs[k], outputs[k])]
        if not k:
            library.tank_start(*pointers)
        if k < model.largest_lag:
            library.tank_remember(*pointers)
        else:
            assert library.tank_step(*pointers) == 0
    return outputs.T


def run_python(model, record, folder):
    """In an interpreter that can import no package."""
    (folder / "plant.py").write_text(as_python(model))
    data = json.dumps({name: signal.tolist() for name, signal in record.signals.items()})
    script = "import json, sys, plant; print(json.dumps(plant.simulate(json.load(sys.stdin))))"
    printed = subprocess.check_output([sys.executable, "-SB", "-c", script], input=data, text=True, cwd=folder)
    return np.array(list(json.loads(printed).values()))
