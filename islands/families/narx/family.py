"""The NARX family's entry in the registry. Its compiled code loads on first use."""

from typing import TYPE_CHECKING

from islands.families.family import Family, FrontLayout, Searches
from islands.families.narx.settings import NarxSettings

if TYPE_CHECKING:
    from islands.core.training import Training
    from islands.families.fit import Fit
    from islands.families.narx.model.model import NarxModel


class Narx(Family):
    settings = NarxSettings
    front = FrontLayout(
        headings={
            "terms": "terms",
            "complexity": "complexity",
            "one_step_rmse": "one-step",
            "free_run_rmse": "free run",
            "held_out_rmse": "held out",
        },
        cost="complexity",
        error="held_out_rmse",
        labels=("complexity", "held-out free-run RMSE"),
        study_labels=("terms", "training free-run RMSE"),
    )

    @property
    def model_type(self) -> type["NarxModel"]:
        from islands.families.narx.model.model import NarxModel

        return NarxModel

    def fit(self, training: "Training", settings: NarxSettings, searches: Searches) -> "Fit":
        from islands.families.narx.fit import fit_equations

        return fit_equations(training, settings, searches)

    def warm_ups(self, settings: NarxSettings) -> list[str]:
        return [f"islands.families.narx.warm_up:{name}" for name in ["free_runs"] * settings.refine + ["breeding"]]

    def work(self, settings: NarxSettings, rows: int) -> float:
        from islands.families.narx.budget import search_work

        return search_work(settings, rows)
