"""Which lags of each signal a search may use."""

import re

from islands.core.errors import InputError
from islands.narx.settings import MAX_LAG, NarxSettings
from islands.narx.training import Training

DEFAULT_LAG = 12
_ROWS_PER_LAG = 10


def allowed_lags(training: Training, settings: NarxSettings) -> dict[str, list[int]]:
    """A constant input has none, since it can explain nothing."""
    rows = training.signals.shape[1]
    default = max(
        (n for n in range(1, DEFAULT_LAG + 1) if training.rows_with_history(n) >= max(_ROWS_PER_LAG * n, rows / 2)),
        default=1,
    )
    nu, ny = (default if lag is None else lag for lag in (settings.nu, settings.ny))
    lags = {name: list(range(nu + 1)) for name in training.inputs}
    lags |= {name: list(range(1, ny + 1)) for name in training.outputs}
    lags |= dict(_parse(entry, training) for entry in settings.lags.split(",") if entry.strip())
    return {name: [] if low == high else lags[name] for name, (low, high) in training.ranges.items()}


def _parse(entry: str, training: Training) -> tuple[str, list[int]]:
    name, _, text = (part.strip() for part in entry.rpartition("="))
    if name not in training.names:
        raise InputError(f"lags {entry!r} must start with one of {list(training.names)} and '=', as in 'u=0:3+7'")
    least, lags = int(name in training.outputs), set[int]()
    for piece in text.split("+") if text != "none" else ():
        match = re.fullmatch(r"\s*(\d{1,9})\s*(?::\s*(\d{1,9})\s*)?", piece)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (-1, -1)
        if not least <= first <= last <= MAX_LAG:
            raise InputError(f"lags {entry!r} must be none, or lie from {least} to {MAX_LAG} as in '{name}=1:3+7'")
        lags.update(range(first, last + 1))
    return name, sorted(lags)
