"""The kernel family's entry in the registry. Its compiled code loads on first use."""

from typing import TYPE_CHECKING

from islands.families.family import Family, FrontLayout, Searches
from islands.families.kernel.settings import KernelSettings

if TYPE_CHECKING:
    from islands.core.training import Training
    from islands.families.fit import Fit
    from islands.families.kernel.model import KernelModel


class Kernel(Family):
    settings = KernelSettings
    front = FrontLayout(
        headings={"measured_error": "measured", "simulated_error": "simulated"},
        cost="simulated_error",
        error="measured_error",
        labels=("error on the prior", "error on the measured samples"),
        study_labels=("RMSE on the prior", "RMSE on the measured samples"),
        logarithmic=False,
    )

    @property
    def model_type(self) -> type["KernelModel"]:
        from islands.families.kernel.model import KernelModel

        return KernelModel

    def fit(self, training: "Training", settings: KernelSettings, searches: Searches) -> "Fit":
        from islands.families.kernel.fit import fit_weights

        return fit_weights(training, settings, searches)

    def work(self, settings: KernelSettings, rows: int) -> float:
        from islands.families.kernel.searches import search_work

        return search_work(settings, rows)
