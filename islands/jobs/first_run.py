"""Lets the other cores help when a fit has to compile."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from joblib import cpu_count

from islands.core.compiled import on_first_compile
from islands.core.programs import start_program


@contextmanager
def compiling_on_all_cores(warm_ups: Sequence[str], workers: int | None) -> Iterator[None]:
    """Once the block compiles anything, each further core runs one of the `warm_ups`, which fill the same cache."""

    def start() -> None:
        for function in warm_ups[: min(cpu_count(), workers or len(warm_ups) + 1) - 1]:
            with suppress(OSError):
                helper = start_program(function)
                helpers.callback(helper.wait)
                helpers.callback(helper.kill)

    with ExitStack() as helpers, on_first_compile(start):
        yield
