"""The columns of a study's runs, and which of them settings can be compared by."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Measure:
    label: str
    kind: Literal["error", "count", "share", "success"]
    """Errors are compared by their ratios and counts by their differences. Of the last two kinds, more is better."""
    shared: Literal["method", "objective"] | None = None
    """The column in which two runs must agree for the measure to mean the same."""

    @property
    def sign(self) -> int:
        """Times a value, this is less where the value is better."""
        return 1 if self.kind in ("error", "count") else -1


MEASURES = {
    "test_free_run_rmse": Measure("test free-run RMSE", "error"),
    "test_one_step_rmse": Measure("test one-step RMSE", "error"),
    "ensemble_test_free_run_rmse": Measure("ensemble's test free-run RMSE", "error"),
    "band_share": Measure("share of the test records in the 90% band", "share"),
    "band_width": Measure("90% band's width over hindsight's", "error"),
    "training_free_run_rmse": Measure("training free-run RMSE", "error"),
    "training_one_step_rmse": Measure("training one-step RMSE", "error"),
    "search_error": Measure("least error of the search", "error", "objective"),
    "size": Measure("size", "count", "method"),
    "factors": Measure("number of factors", "count", "method"),
    "hypervolume": Measure("hypervolume", "share", "method"),
    "exact": Measure("exact recovery", "success"),
    "reached_target": Measure("reaching the target", "success", "objective"),
    "generations_to_target": Measure("generations to the target", "count", "objective"),
    "evaluations_to_target": Measure("evaluations to the target", "count", "objective"),
    "generations_to_best": Measure("generations to the least error", "count", "objective"),
    "fit_seconds": Measure("seconds", "error"),
}

RUN_COLUMNS: dict[str, type] = {
    **dict.fromkeys(("problem", "setting"), str),
    **dict.fromkeys(("repeat", "seed"), int),
    **dict.fromkeys(("method", "objective", "failure", "versions"), str),
    **dict.fromkeys(("migration_interval", "generations", "evaluations"), int),
    **{name: {"count": int, "success": bool}.get(each.kind, float) for name, each in MEASURES.items()},
    **dict.fromkeys(("measured_only_test_one_step_rmse", "pooled_test_one_step_rmse"), float),
}
