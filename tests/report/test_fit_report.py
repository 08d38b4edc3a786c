import base64
import json
import os
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest

from islands import PLANTS, read_record, write_csv
from tests.cli.test_commands import islands, one_line

U, Y = "<script>alert(1)</script>", '$\\frac{"温度&'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.links, self.plots, self.programs, self._kind = [], "", [], [], [], None
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self._kind = dict(attributes).get("type", "program") if tag == "script" else None
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_endtag(self, tag):
        self._kind = None

    def handle_data(self, data):
        if self._kind == "program":
            self.programs.append(data)
        elif self._kind:
            self.plots.append(json.loads(data))
        else:
            self.text += data


def values(packed):
    return np.frombuffer(base64.b64decode(packed["bdata"]), packed["dtype"])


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
    assert (len(page.programs), len(page.plots), page.links) == (2, 10, [])
    assert not any(U in each for each in [*page.programs, *(json.dumps(plot) for plot in page.plots)])
    parts = [
        f"{Y}[k] =",
        f"{U}[k-1]^3",
        "90% band",
        "time constant 1.1",
        "best linear",
        "Bode plot",
        "poles (crosses)",
        "looks like noise",
        "standard error",
        "static curve",
        "island 7",
        "gain, step up",
        "What the islands agree on",
        "migrants travelled",
    ]
    assert [part for part in parts if part not in page.text] == []


def test_a_record_is_drawn_whole_against_its_time_with_its_input_and_its_bad_cells(tmp_path):
    u, y = PLANTS["B"].record(3000, 0).signals.values()
    y[2500], times, kept = -9999, 100 + np.arange(3000) / 4, np.r_[:1000, 1100:3000]
    write_csv(tmp_path / "log.csv", {"time": times[kept], "u": u[kept], "y": y[kept]})
    flags = ["--inputs=u", "--outputs=y", "--ny=1", "--nu=1", "--generations=1", "--islands=1", "--hidden=0"]
    assert islands("fit", tmp_path / "log.csv", *flags, "--out", tmp_path / "run") == 0
    plot = Page(tmp_path / "run/report.html").plots[0]
    x, traces = np.frombuffer(base64.b64decode(plot["x"])), {each["name"]: each for each in plot["data"]}
    drawn = ~np.isnan(values(traces["u"]["y"]))
    assert x[drawn].tolist() == times[kept].tolist() and not drawn[1000]
    assert values(traces["u"]["y"])[drawn] == pytest.approx(u[kept], abs=1e-6)
    assert x[traces["far from all other values"]["places"]].tolist() == [times[2500]]


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium isn't installed")
def test_a_browser_draws_every_figure_and_shows_names_as_text(run, tmp_path):
    quiet = ["quic", "gpu", "background-networking", "component-update", "sync"]
    flags = ["--headless", "--no-first-run", f"--user-data-dir={tmp_path}", *(f"--disable-{each}" for each in quiet)]
    flags += ["--window-size=1100,9000", "--virtual-time-budget=5000", *["--no-sandbox"] * (os.geteuid() == 0)]
    command = ["chromium", *flags, "--dump-dom", (run / "report.html").as_uri()]
    drawn = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert drawn.count('class="plot js-plotly-plot"') == 10
    assert "&lt;script&gt;alert(1)&lt;/script&gt;</text>" in drawn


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
