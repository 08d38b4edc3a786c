"""Runs the examples of each page in order, in an empty folder."""

import re
import shlex
import sys
import types
from pathlib import Path

import pytest

from islands import PLANTS, write_csv
from islands.cli.main import run

ROOT = Path(__file__).parents[1]
SHOWN = {
    "README.md": ["y[k] = "],
    "docs/tutorial.md": ["after 100 generations", "{'y': "],
    "docs/python.md": ["u[k-1]^3"],
    "docs/control.md": ["stable=True", "StateSpaceDiscrete", "\n1.0\n"],
    "docs/few-samples.md": ["0.7", "The prior counts as"],
    "docs/runner.md": ["[", ", 0.0)"],
    "docs/studies.md": ["20 runs", "\nTrue\n"],
}


def blocks(page):
    return re.findall(r"```(\w*)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", SHOWN)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("islands.estimators.runs.available_cores", lambda: 1)  # spares Ray's start
    for name, rows in (("train", 60), ("test", 60), ("few", 15), ("simulated", 30)):
        write_csv(f"{name}.csv", PLANTS["B"].record(rows, rows).signals)
    script = types.ModuleType("script")
    monkeypatch.setitem(sys.modules, "script", script)
    for language, text in blocks(page):
        if language == "python":
            exec(text, vars(script))
        elif language == "toml":
            Path("study.toml").write_text(text)
        elif language == "sh":
            for line in filter(lambda line: line.startswith("islands "), text.splitlines()):
                assert run(shlex.split(line, comments=True)[1:]) == 0, line
    printed = capsys.readouterr().out
    expected = SHOWN[page] + [text for language, text in blocks(page) if language == "text"]
    assert [text for text in expected if text not in printed] == []


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [ROOT / "README.md", ROOT / "cluster/README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [each.lower().replace(" ", "-") for each in headings], (page, anchor)
