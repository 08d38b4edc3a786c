"""The keys under which a journal files runs: hashes of all that decides a run's result."""

import json
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from islands.runner.settings import Placement
from islands.study.design import Run, Study, hash_of


@dataclass(frozen=True)
class Keys:
    """A setting counts only where it differs from the default that the journal first knew for it.

    So a setting that a later release adds changes no key, and a default that it changes does.
    """

    defaults: dict[str, Any]
    always: dict[str, Any]
    """Settings that count whatever their values, as they did in a journal that version 1 began."""

    def of(self, study: Study, run: Run) -> str:
        values = study.cells[run.problem, run.setting].model_dump(exclude=set(Placement.model_fields))
        changed = {name: value for name, value in values.items() if value != self.defaults[name]}
        return hash_of(study.search_seed(run), self.always | changed, study.problems[run.problem].identity(run.repeat))[
            :32
        ]


def defaults_in(study: Study) -> dict[str, Any]:
    kinds = dict.fromkeys(type(settings) for settings in study.cells.values())
    return {name: field.default for kind in kinds for name, field in kind.model_fields.items()}


def version_1_settings() -> dict[str, Any]:
    """Every setting that its keys held, with its default."""
    return dict(json.loads(files("islands.study").joinpath("version_1_settings.json").read_text()))
