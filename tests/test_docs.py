"""The manual's examples run and give what it says, and it covers every public name."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from fmpy.validation import validate_fmu

import islands
from islands import PLANTS, load_model
from islands.cli.main import run
from tests.examples import blocks, run_examples

ROOT = Path(__file__).parents[1]


def terms(model):
    return {term.name: term.coefficient for term in model.equations[0].terms}


def finds(model, plant):
    return terms(model) == pytest.approx(PLANTS[plant].coefficients, abs=0.03)


# What must hold of a page's variables, and of what it has printed.
RESULTS = {
    "README.md": lambda names, printed: printed.startswith("y[k] = 0.80"),
    "docs/tutorial.md": lambda names, printed: (
        (names.channel.gain, names.lag + names.dead_time) == pytest.approx((1.6, 171), rel=0.08)
        and np.abs(names.temperatures[300:] - 110).max() < 0.6
        and validate_fmu("oven.fmu") == []
    ),
    "docs/equations.md": lambda names, printed: (
        names.model.values == pytest.approx({"outflow": 0.5, "area": 10}, rel=0.01)
        and load_model("runs/tank").values == pytest.approx(names.model.values)
    ),
    "docs/hand-over.md": lambda names, printed: names.reached == pytest.approx(1.5, abs=0.05),
    "docs/python.md": lambda names, printed: names.search.best_params_ == {"degree": 3} and finds(names.fit.model, "B"),
    "docs/control.md": lambda names, printed: names.level == pytest.approx(1, abs=1e-3) and "stable=True" in printed,
    "docs/few-samples.md": lambda names, printed: (
        names.fit.model.rmse([islands.Record({"x": [0.5], "y": [np.sin(1)]})])["y"] < 0.1
    ),
    # The front of the first example has equal genes between 0 and 1, and the walk of the second ends at 0.
    "docs/runner.md": lambda names, printed: (
        np.abs(names.candidate.genome).max() < 0.05 and float(re.search(r"\((.*), 0.0\)\n$", printed)[1]) < 0.1
    ),
    "docs/studies.md": lambda names, printed: len(names.result.runs) == 20 and printed.endswith("\nTrue\n"),
    "docs/hidden.md": lambda names, printed: names.model.equations[1].knots == pytest.approx([-0.4, 0.6], abs=0.02),
    "docs/uncertainty.md": lambda names, printed: (
        0.85 < np.mean((names.low <= names.test.signals["y"]) & (names.test.signals["y"] <= names.high)) < 0.96
    ),
    "docs/models.md": lambda names, printed: names.refitted.rmse([names.record])["y"] < 1e-6,
}


def test_every_page_with_a_program_is_checked():
    pages = {f"docs/{page.name}" for page in ROOT.glob("docs/*.md") if "python" in dict(blocks(page))}
    assert pages | {"README.md"} == RESULTS.keys()


@pytest.mark.parametrize("page", RESULTS)
def test_the_examples_give_what_the_page_says(page, tmp_path, monkeypatch, capsys):
    names, printed = run_examples(ROOT / page, tmp_path, monkeypatch), capsys.readouterr().out
    assert RESULTS[page](names, printed)
    assert [text for language, text in blocks(ROOT / page) if language == "text" and text not in printed] == []


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [ROOT / "README.md", ROOT / "cluster/README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [re.sub("[',]", "", each.lower()).replace(" ", "-") for each in headings], (
                page,
                anchor,
            )


@pytest.mark.parametrize("name", islands.__all__)
def test_a_public_name_is_on_the_api_page_and_has_a_docstring_of_its_own(name):
    assert re.search(rf"`{name}\b", (ROOT / "docs/api.md").read_text())
    if callable(value := getattr(islands, name)):
        assert re.search(r'"""\S', inspect.getsource(value).partition("\n    def ")[0])


def test_the_help_starts_with_the_ten_things_that_a_new_user_needs(capsys):
    assert run(["fit", "--help"]) == 0
    first = re.findall(r"^│[ *]+(TRAIN|--[a-z]+) ", capsys.readouterr().out.partition("╰")[0], re.MULTILINE)
    assert first == [
        "TRAIN",
        *(f"--{name}" for name in ["inputs", "outputs", "out", "test", "workers", "seed", "generations", "ny", "nu"]),
    ]
