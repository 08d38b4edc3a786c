"""Which lags of each signal a search may use."""

import re
from dataclasses import replace

import numpy as np

from islands.core.errors import InputError
from islands.core.lags import LagSettings
from islands.core.limits import MAX_LAG, MAX_ORDER
from islands.core.training import LEAST_MEASURED_ROWS, Training

_ROWS_PER_LAG = 10
_INPUT_SHARE, _OUTPUT_SHARE = 0.5, 0.05  # of a signal's squared changes, which must lie after the history


def allowed_lags(training: Training, settings: LagSettings, largest_default: int) -> dict[str, list[int]]:
    """A constant input has none, since it can explain nothing."""
    default = _default_lag(training, largest_default)
    if training.prior_reach is not None:
        # Each lag costs a measured row, which simulated rows cannot replace.
        default = min(default, max(_default_lag(training.measured, largest_default), training.prior_reach))
    nu, ny = (default if lag is None else lag for lag in (settings.nu, settings.ny))
    lags = {name: list(range(nu + 1)) for name in training.inputs}
    lags |= {name: list(range(1, ny + 1)) for name in training.outputs}
    lags |= named_lags(training, settings)
    return {name: [] if low == high else lags[name] for name, (low, high) in training.ranges.items()}


def named_lags(training: Training, settings: LagSettings) -> dict[str, list[int]]:
    return dict(_parse(entry, training) for entry in settings.lags.split(",") if entry.strip())


def _default_lag(training: Training, largest: int) -> int:
    training = training.for_regression
    return next((lag for lag in range(largest, 1, -1) if _leaves_enough(training, lag)), 1)


def _leaves_enough(training: Training, lag: int) -> bool:
    """The first rows of a record only serve as history, and in a step test they may hold all that happens."""
    measured, rows = training.measured, training.rows_with_history(lag)
    measured_rows = measured.rows_with_history(lag)
    complete = replace(training, lag=lag).complete(lag).sum() if training.missing.any() else rows
    if complete < _ROWS_PER_LAG * lag or measured_rows < max(measured.signals.shape[1] / 2, LEAST_MEASURED_ROWS):
        return False
    if rows - measured_rows < training.from_prior.sum() / 2:
        return False
    changes = np.diff(measured.signals) ** 2
    kept, every = (changes[:, replace(measured, lag=n).fitted[1:]].sum(axis=1) for n in (lag, 1))
    shares = [_INPUT_SHARE] * len(training.inputs) + [_OUTPUT_SHARE] * len(training.outputs)
    return bool((kept >= every * shares).all())


def _parse(entry: str, training: Training) -> tuple[str, list[int]]:
    name, _, text = (part.strip() for part in entry.rpartition("="))
    if name not in training.names:
        raise InputError(f"lags {entry!r} must start with one of {list(training.names)} and '=', as in 'u=0:3+7'")
    (least, most), lags = (1, MAX_ORDER) if name in training.outputs else (0, MAX_LAG), set[int]()
    for piece in text.split("+") if text != "none" else ():
        match = re.fullmatch(r"\s*(\d{1,9})\s*(?::\s*(\d{1,9})\s*)?", piece)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (-1, -1)
        if not least <= first <= last <= most:
            raise InputError(f"lags {entry!r} must be none, or lie from {least} to {most} as in '{name}=1:3+7'")
        lags.update(range(first, last + 1))
    return name, sorted(lags)
