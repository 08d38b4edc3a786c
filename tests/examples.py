"""Runs the programs of a page of the manual in order, in the present folder."""

import re
import shlex
import sys
import types
from pathlib import Path

from islands import PLANTS, write_csv
from islands.cli.main import run


def blocks(page):
    return re.findall(r"```(\w*)\n(.*?)```", page.read_text(), re.DOTALL)


def run_examples(page, folder, monkeypatch):
    """Returns the names that its Python leaves behind."""
    monkeypatch.chdir(folder)
    monkeypatch.setattr("islands.jobs.searches.cpu_count", lambda: 1)  # spares Ray's start
    for name, rows in (("train", 60), ("test", 60), ("few", 15), ("simulated", 30)):
        write_csv(f"{name}.csv", PLANTS["B"].record(rows, rows).signals)
    script = types.ModuleType("script")
    monkeypatch.setitem(sys.modules, "script", script)
    for language, text in blocks(page):
        if language == "python":
            exec(text, vars(script))
        elif language == "toml":
            Path("equations.toml" if "[parameters]" in text else "study.toml").write_text(text)
        elif language == "sh":
            for line in filter(lambda line: line.startswith("islands "), text.splitlines()):
                assert run(shlex.split(line, comments=True)[1:]) == 0, line
    return script
