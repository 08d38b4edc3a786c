"""What the data can't tell, in plain words, each with the experiment that would."""

import numpy as np

from islands.core.training import Training
from islands.fitting.survey.regression import regress, squares

_TOGETHER = 1e-3  # the share of an input's variance that the others leave unexplained
_ROWS_PER_INPUT, _MOST_ROWS = 5, 20_000


def input_doubts(training: Training) -> list[str]:
    """Of inputs that never move, and of those that move together."""
    step = -(-training.signals.shape[1] // _MOST_ROWS)
    moving = {name: training.signal(name)[::step] for name in training.inputs if np.ptp(training.signal(name))}
    doubts = [
        f"{name!r} never changes, so its effect can't be learnt from these records; "
        "step it during the record, and keep the rows before the step"
        for name in training.inputs
        if name not in moving
    ]
    names = list(moving) if training.rows > _ROWS_PER_INPUT * len(moving) else []
    for place, name in list(enumerate(names))[1:]:
        earlier, signal = [moving[other] for other in names[:place]], moving[name]
        residual, coefficients = regress(earlier, signal)
        if squares(residual) < _TOGETHER * squares(signal - signal.mean()):
            shares = np.abs(coefficients[:-1]) * np.std(earlier, axis=1)
            others = " and ".join(
                repr(n) for n, share in zip(names, shares, strict=False) if share > 0.1 * shares.max()
            )
            doubts.append(
                f"{name!r} moves together with {others}, so these records can't tell their effects apart; "
                "move each of them on its own"
            )
    return doubts


def unexcited_loop(name: str, output: str) -> str:
    return (
        f"{name!r} follows from {output!r} by a controller's law, and nothing else moves it, so these records can't "
        "identify the plant; change the set point a few times, or add a test signal to the controller's output"
    )


def proportional_loop(name: str, output: str) -> str:
    return (
        f"{name!r} and {output!r} are proportional in every sample; if a controller sets {name!r}, that is its law, "
        "and these records can't identify the plant; change the set point a few times"
    )


def unsettled_gain(name: str, output: str) -> str:
    return (
        f"these records don't determine how far {output!r} moves in the end after a step in {name!r}; "
        "unless the plant integrates, hold a larger step until the output has settled"
    )
