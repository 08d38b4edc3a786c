"""A fit's report.html, built from its folder alone."""

import math
import warnings
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from islands.analysis.comparison import Replay
from islands.analysis.contributions import Contribution, contributions
from islands.analysis.correlations import ResidualTests, residual_tests
from islands.core.errors import ExtrapolationWarning, IslandsError
from islands.families.ensemble import Agreement
from islands.families.model_file import load_model
from islands.families.registry import family_named
from islands.io.names import (
    DATA_FILE,
    FRONT_FILE,
    HISTORY_FILE,
    LINEAR_FILE,
    MIGRATIONS_FILE,
)
from islands.io.run_folder import read_parquet
from islands.jobs.front_table import Row, by_front
from islands.jobs.job import Job
from islands.jobs.job_file import described, read_description, read_job
from islands.jobs.stored_models import load_with_band
from islands.report import fit_figures
from islands.report.appraisal import Appraisal
from islands.report.block_diagram import block_diagram
from islands.report.block_figures import block_figures
from islands.report.figures import Picture
from islands.report.page import write_page
from islands.report.record_figures import record_figure
from islands.report.response_figures import Responses
from islands.report.summary import error_rows, front_rows, groups_of, shown_equations

_MOST_DRAWN = 12  # of the training records, and of the tests
_ESSENTIAL = 1.5  # a term's share, beyond which there is no model without it
_SHOWN_TESTS = 8
_STOPS = {"generations": "its budget", "stagnation": "stagnation", "target": "its target", "time": "its time limit"}

Result = TypeVar("Result")


def write_fit_report(folder: str | PathLike[str], appraisal: Appraisal | None = None) -> Path:
    """A command that has just shown the folder's model may hand over its `appraisal`."""
    path = Path(folder)
    with warnings.catch_warnings(record=True, action="always", category=ExtrapolationWarning) as caught:
        content = _Report(path, appraisal).content()
    said = dict.fromkeys(str(each.message) for each in caught if each.category is ExtrapolationWarning)
    content["warnings"] += list(said)[:5]
    return write_page(path, "fit.html", **content)


class _Report:
    def __init__(self, folder: Path, appraisal: Appraisal | None) -> None:
        self._folder, self._description = folder, (description := read_description(folder))
        self._model, self._given = load_with_band(folder), read_job(folder) if (folder / DATA_FILE).exists() else None
        self._job = job = self._given and self._given.without(description.bad_cells)
        linear = load_model(folder / LINEAR_FILE) if (folder / LINEAR_FILE).exists() else None
        self._appraisal = appraisal or Appraisal(self._model, linear, groups_of(job) if job else [])
        self._warnings = [] if description.finished else ["This run is unfinished; `islands resume` continues it."]
        self._warnings += description.warnings
        self._notes = [] if job else ["The folder has no copy of the data, so nothing is shown of them."]

    def content(self) -> dict[str, Any]:
        model, job, description = self._model, self._job, self._description
        tests: dict[str, ResidualTests] = {}
        terms: dict[str, list[Contribution]] = {}
        runs, errors = list[Picture](), list[list[str]]()
        if job:
            errors, failures = error_rows({"": model}, groups_of(job))
            self._warnings += dict.fromkeys(map(str, failures))
            tests = self._unless_impossible("residual tests", lambda: residual_tests(model, job.tests or job.records))
            if all(equation.summands for equation in model.equations):
                steps = job.settings.fitted_steps
                terms = self._unless_impossible("table of terms", lambda: contributions(model, job.records, steps))
            runs = list(self._record_figures(job))
        responses, agreed = Responses(self._appraisal.steps), model.ensemble.agreement
        if not responses.linear:
            self._notes.append("No Bode plot: the model jumps at its rest in the middle of the inputs' ranges.")
        fronts = {}
        if description.refit_of is None:
            fronts = by_front(read_parquet(self._folder / FRONT_FILE).drop_columns("model").to_pylist())
        else:
            self._notes.append(f"This is a refit of {description.refit_of}, without a search.")
        outputs = [
            {
                "name": name,
                "tests": _test_section(tests[name]) if name in tests else None,
                "responses": list(responses.pictures(name)),
                "gains": responses.gain_rows(name),
                "agreement": _agreement_section(agreed[name]) if name in agreed else None,
            }
            for name in model.outputs
        ]
        return {
            "title": f"Model of {', '.join(model.outputs)}",
            "equations": shown_equations(model),
            "diagram": block_diagram(model) if model.hidden else None,
            "blocks": list(block_figures(model)) if model.hidden else [],
            "remarks": model.remarks() + description.notes,
            "appraisal": self._appraisal,
            "errors": errors,
            "runs": runs,
            "tested_on": "test" if job and job.tests else "training",
            "outputs": outputs,
            "terms": {name: _term_rows(each) for name, each in terms.items()},
            "fronts": [self._search_section(name, members) for name, members in fronts.items()],
            "records": description.records,
            "settings": [
                ["setting", "value"],
                *([k, str(v)] for k, v in description.settings.items() if v not in (None, "") and fronts),
            ],
            "versions": described(description.versions),
            "warnings": self._warnings,
            "notes": list(dict.fromkeys(self._notes)),
        }

    def _unless_impossible(self, part: str, compute: Callable[[], dict[str, Result]]) -> dict[str, Result]:
        try:
            return compute()
        except IslandsError as error:
            self._notes.append(f"No {part}: {error}.")
            return {}

    def _record_figures(self, job: Job) -> Iterator[Picture]:
        assert self._given
        cells = self._description.bad_cells
        tests = [("test", record, record, cells[:0]) for record in job.tests]
        trained = [
            ("training", record, self._given.records[place], [each for each in cells if each.record == place])
            for place, record in enumerate(job.records)
        ]
        drawn = tests[:_MOST_DRAWN] + trained[:_MOST_DRAWN]
        if undrawn := len(tests) + len(trained) - len(drawn):
            self._notes.append(f"{undrawn:,} further record(s) count in the errors, and are not drawn.")
        for role, record, given, own in drawn:
            try:
                replays = {"simulated": Replay(self._model, record)}
            except IslandsError as error:
                self._notes.append(f"No figure: {error}.")
            else:
                yield record_figure(f"the {role} record {record.source}", replays, len(drawn), given, own)

    def _search_section(self, name: str, members: list[Row]) -> dict[str, Any]:
        layout = family_named(self._model.method).front
        history, migrations = (
            read_parquet(self._folder / file, output=name) for file in (HISTORY_FILE, MIGRATIONS_FILE)
        )
        pictures: list[Picture] = [fit_figures.front_figure(members, layout)] if len(members) > 1 else []
        pictures += [fit_figures.convergence_figure(history)] if history.num_rows else []
        pictures += [fit_figures.migration_figure(migrations)] if migrations.num_rows else []
        story = "The front was solved for, without a search."
        if search := self._description.searches.get(name):
            cause = _STOPS.get(search.stopped_by, "a signal")
            story = f"The search ran {search.generations:,} generations, and was ended by {cause}."
            story += " No elites migrated." * (not migrations.num_rows)
        chosen = [member["chosen"] for member in members].index(True)
        return {"name": name, "story": story, "rows": front_rows(members, layout), "chosen": chosen, "search": pictures}


def _test_section(result: ResidualTests) -> dict[str, Any]:
    worst = result.worst_first
    shown = [test for place, test in enumerate(worst) if place < _SHOWN_TESTS or not test.passed]
    rows = [[t.name, "passed" if t.passed else "failed", f"{t.largest:.3f}", f"{t.limit:.3f}"] for t in shown]
    rows += [[f"{len(worst) - len(shown)} others", "passed", "", ""]] * (len(shown) < len(worst))
    return {
        "verdict": result.verdict,
        "residual": result.residual,
        "rows": [["correlation", "result", "largest", "limit"], *rows],
        "pictures": [fit_figures.correlation_figure(result)] if rows else [],
    }


def _agreement_section(agreed: Agreement) -> dict[str, Any]:
    terms = [[term, "yes", str(count)] for term, count in agreed.terms.items()]
    terms += [[term, "no", str(count)] for term, count in agreed.other_terms.items()]
    return {
        "models": agreed.models,
        "wirings": [["wiring", "models"], *([wiring, str(count)] for wiring, count in agreed.wirings.items())],
        "terms": [["term", "in the chosen model", "models"], *terms],
    }


def _term_rows(terms: list[Contribution]) -> list[list[str]]:
    rows = [["term", "coefficient", "standard error", "contribution"]]
    for each in terms:
        error = "unknown" if math.isnan(each.standard_error) else f"{each.standard_error:.2g}"
        rows.append([each.term.name, f"{each.term.coefficient:.6g}", error, _share_text(each.share)])
    return rows


def _share_text(share: float) -> str:
    return "-" if math.isnan(share) or share < 1e-9 else f"{share:.1%}" if share < _ESSENTIAL else "essential"
