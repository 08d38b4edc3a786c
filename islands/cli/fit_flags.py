"""The settings of every family as the flags of `islands fit`, in groups."""

import copy
from typing import Any

from cyclopts import Group

from islands.cli.flags import flags_for
from islands.core.lags import LagSettings
from islands.families.registry import families
from islands.families.settings import FitSettings
from islands.runner.settings import Placement

FIRST = Group("Start here", sort_key=0)
DATA = Group("Data and settings files", sort_key=1)
_MODEL = Group("Any model", sort_key=2)
_BUDGET = Group("When to stop", sort_key=4)
_ISLANDS = Group("Islands and migration", sort_key=5)
_PLACEMENT = Group("Where it runs", sort_key=6)

_GROUPS = {
    **dict.fromkeys(FitSettings.model_fields, _ISLANDS),
    **dict.fromkeys(Placement.model_fields, _PLACEMENT),
    **dict.fromkeys([*LagSettings.model_fields, "method", "equations", "add_terms", "preset", "prior_worth"], _MODEL),
    **dict.fromkeys(("keep_cells", "survey"), DATA),
    **dict.fromkeys(("max_generations", "stagnation", "target_error", "time_limit"), _BUDGET),
    **dict.fromkeys(("ny", "nu", "generations", "seed", "workers"), FIRST),
}


def setting_flags() -> Any:
    fields, groups = dict(FitSettings.model_fields), dict(_GROUPS)
    for family in families().values():
        own = Group(f"With --method {family.name}", sort_key=3 if family.name == FitSettings().method else 7)
        fields = fields | family.settings.model_fields | fields
        groups = dict.fromkeys(family.settings.model_fields, own) | groups
    for name, value in FitSettings().defaults_for({}).items():  # the help shows what the default method takes
        fields[name] = copy.copy(fields[name])
        fields[name].default = value
    return flags_for(fields, groups)
