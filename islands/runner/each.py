"""Calls one function on many arguments, wherever a back end has room."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from islands.runner.tasks import Backend, Outcome, Task

Argument = TypeVar("Argument")
Result = TypeVar("Result")


@dataclass(frozen=True)
class _Calls:
    function: Callable[[Any], Any]

    def run(self, argument: Any, memory: None) -> tuple[Any, None]:
        return self.function(argument), None


def run_each(function: Callable[[Argument], Result], arguments: Sequence[Argument], backend: Backend) -> list[Result]:
    """The function must be pure. It goes to each worker once, and earlier arguments start first."""
    if len(arguments) < 2:
        return list(map(function, arguments))
    service, outcomes = backend.add(_Calls(function)), list[Outcome]()
    try:
        backend.submit([Task(service, (place,), argument) for place, argument in enumerate(arguments)])
        while len(outcomes) < len(arguments):
            outcomes += backend.collect()
    finally:
        backend.remove(service)
    outcomes.sort(key=lambda outcome: outcome.order)
    if error := next((outcome.error for outcome in outcomes if outcome.error), None):
        raise error
    return [outcome.result for outcome in outcomes]
