"""The entry in the registry for the user's own equations. Its compiled code loads on first use."""

from typing import TYPE_CHECKING

from islands.families.family import Family, FrontLayout, Searches
from islands.families.physical.settings import PhysicalSettings

if TYPE_CHECKING:
    from islands.core.training import Training
    from islands.families.fit import Fit
    from islands.families.physical.model import PhysicalModel


class Physical(Family):
    settings = PhysicalSettings
    front = FrontLayout(
        headings={
            "added_terms": "added terms",
            "complexity": "complexity",
            "one_step_rmse": "one-step",
            "free_run_rmse": "free run",
        },
        cost="complexity",
        error="free_run_rmse",
        labels=("complexity of the added terms", "free-run RMSE"),
        study_labels=("added terms", "training free-run RMSE"),
    )

    @property
    def model_type(self) -> type["PhysicalModel"]:
        from islands.families.physical.model import PhysicalModel

        return PhysicalModel

    def fit(self, training: "Training", settings: PhysicalSettings, searches: Searches) -> "Fit":
        from islands.families.physical.fit import fit_parameters

        return fit_parameters(training, settings, searches)

    def work(self, settings: PhysicalSettings, rows: int) -> float:
        from islands.families.physical.search import search_work

        return search_work(settings, rows)
