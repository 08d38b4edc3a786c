"""Reads the user's equations file."""

import tomllib
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import ConfigDict

from islands.core.errors import InputError, listed
from islands.core.settings import Settings, require_known
from islands.families.physical.equation import Parameter, PhysicalEquation


class _Range(Settings):
    model_config = ConfigDict(strict=True)

    start: float | None = None
    low: float | None = None
    high: float | None = None


class _Parameter(_Range):
    fixed: bool = False


class _File(Settings):
    parameters: dict[str, Any] = {}  # noqa: RUF012
    derivatives: dict[str, Any] = {}  # noqa: RUF012
    equations: dict[str, Any] = {}  # noqa: RUF012
    signals: dict[str, Any] = {}  # noqa: RUF012


class Physics(NamedTuple):
    parameters: tuple[Parameter, ...]
    equations: tuple[PhysicalEquation, ...]


def read_physics(text: str, outputs: Sequence[str] = ()) -> Physics:
    """Every signal but the `outputs` is hidden."""
    try:
        tables = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the equations aren't TOML: {error}; a formula stands in quotes") from None
    require_known(tables, _File.model_fields, "table in an equations file called")
    file = _File(**tables)
    defined = [*file.derivatives, *file.equations]
    if not defined:
        raise InputError("the equations file has no [derivatives] and no [equations]; add one")
    if missing := [name for name in outputs if name not in defined]:
        raise InputError(f"the output {missing[0]!r} has no equation; add one, since there are only {listed(defined)}")
    require_known(file.signals, defined, "derivative or equation for the signal")
    equations = []
    for table, is_derivative in ((file.derivatives, True), (file.equations, False)):
        for name, formula in table.items():
            if isinstance(formula, bool) or not isinstance(formula, str | int | float):
                raise InputError(f'the formula of {name!r} must be text, such as "a*x + u"')
            held = _checked(_Range, file.signals.get(name, {}), f"the signal {name!r}")
            equations.append(
                PhysicalEquation(
                    name, str(formula), is_derivative, name not in outputs, held.low, held.high, held.start
                )
            )
    return Physics(tuple(_parameter(name, given) for name, given in file.parameters.items()), tuple(equations))


def _parameter(name: str, given: Any) -> Parameter:
    read = _checked(_Parameter, given, f"the parameter {name!r}")
    low, high = read.low, read.high
    if low is not None and high is not None and low > high:
        raise InputError(f"the low of the parameter {name!r} is above its high; swap them")
    if read.start is not None:
        return Parameter(name, read.start, low, high, read.fixed or (low is not None and low == high))
    if low is None or high is None or read.fixed:
        raise InputError(f"the parameter {name!r} needs a start, or both a low and a high")
    return Parameter(name, (low * high) ** 0.5 if low > 0 else (low + high) / 2, low, high, low == high)


def _checked(kind: type[Any], given: Any, place: str) -> Any:
    """A plain number is the start."""
    values = given if isinstance(given, dict) else {"start": given}
    try:
        return kind(**{key: value for key, value in values.items() if not _is_open_bound(key, value)})
    except InputError as error:
        raise InputError(f"for {place}, {error}") from None


def _is_open_bound(key: str, value: Any) -> bool:
    return (key, value) in (("low", float("-inf")), ("high", float("inf")))
