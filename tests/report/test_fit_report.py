import shutil
from html.parser import HTMLParser

import numpy as np
import pytest

from islands import PLANTS, read_record, write_csv
from tests.cli.test_commands import islands, one_line

U, Y = "<script>alert(1)</script>", '$\\frac{"温度&'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.links = [], "", []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    for name, seed in (("train", 0), ("test", 1)):
        u, y = PLANTS["B"].record(300, seed).signals.values()
        write_csv(folder / f"{name}.csv", {"t": np.arange(300) / 4, U: u, Y: y})
    flags = ["--inputs", U, "--outputs", Y, "--ny=2", "--nu=2", "--generations=30", "--test", folder / "test.csv"]
    assert islands("fit", folder / "train.csv", *flags, "--out", folder / "run") == 0
    return folder / "run"


def test_the_report_is_whole_offline_and_keeps_names_as_text(run):
    page = Page(run / "report.html")
    assert "script" not in page.tags and all(link.startswith("#") for link in page.links)
    assert page.tags.count("svg") == 8
    parts = [
        f"{Y}[k] =",
        f"{U}[k-1]^3",
        "90% band",
        "looks like noise",
        "standard error",
        "static curve",
        "island 7",
        "gain, step up",
        "What the islands agree on",
        "migrants travelled",
    ]
    assert [part for part in parts if part not in page.text] == []


def test_it_is_rebuilt_from_the_folder_alone(run, tmp_path):
    moved = shutil.copytree(run, tmp_path / "moved", ignore=shutil.ignore_patterns("*.html"))
    assert islands("report", moved) == 0
    assert (moved / "report.html").read_bytes() == (run / "report.html").read_bytes()


def test_simulate_adds_the_band(run, tmp_path):
    data = run.parent / "test.csv"
    assert islands("simulate", run, data, "--band", 0.9, "--out", tmp_path / "o.csv") == 0
    low, high = read_record(tmp_path / "o.csv", [f"{Y} low", f"{Y} high"]).signals.values()
    measured = read_record(data, [Y]).signals[Y]
    assert 0.8 < np.mean((low <= measured) & (measured <= high)) < 0.98


def test_a_folder_without_results_is_refused(tmp_path, capsys):
    assert islands("report", tmp_path) == 2
    assert "give the folder of a fit" in one_line(capsys)
