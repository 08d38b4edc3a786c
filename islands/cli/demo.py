"""`islands demo`."""

import tempfile
from pathlib import Path

from islands.estimators.settings import FitSettings

_ROWS = 1000


def demo(*, out: Path | None = None) -> None:
    """Identify a noisy simulated plant on two Ray workers.

    Parameters
    ----------
    out
        A new or empty folder for the results and the data. Default: a new temporary one.
    """
    from islands.cli.identification import identify
    from islands.core.plants import PLANTS
    from islands.io.tables import write_csv

    plant = PLANTS["B"]
    law = " + ".join(f"{value:g}*{term}" for term, value in plant.coefficients.items())
    print(f"Plant\n  y[k] = {law} + noise of deviation {plant.equation_noise:g}\n", flush=True)
    train, test = plant.record(_ROWS, seed=1), plant.record(_ROWS, seed=2)
    out = out or Path(tempfile.mkdtemp(prefix="islands-demo-"))
    identify([train], [test], ["u"], ["y"], FitSettings(workers=2), out)
    write_csv(out / "train.csv", train.signals)
    write_csv(out / "test.csv", test.signals)
