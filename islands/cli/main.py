"""Dispatches to a command, and turns failures into one line and an exit status."""

import gc
import os
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from islands.cli.compare import compare
from islands.cli.demo import demo
from islands.cli.export import export
from islands.cli.fit import fit
from islands.cli.log_lines import logged_to_stderr
from islands.cli.pick import pick
from islands.cli.predict import predict
from islands.cli.refit import refit
from islands.cli.report import report
from islands.cli.resume import resume
from islands.cli.simulate import simulate
from islands.cli.study import study
from islands.core.errors import InputError, IslandsError

app = App(
    name="islands",
    help="Find a short equation that simulates a plant, from its measured inputs and outputs.",
    default_parameter=Parameter(negative_iterable=(), negative_none=()),
    result_action="return_value",
)
_COMMANDS: list[Callable[..., None]] = [
    demo,
    fit,
    resume,
    pick,
    compare,
    refit,
    simulate,
    predict,
    export,
    report,
    study,
]
for order, command in enumerate(_COMMANDS):
    app.command(command, sort_key=order)


def run(arguments: Sequence[str]) -> int:
    """The exit status: 2 for a user's mistake, 1 for another failure, 130 for Ctrl-C."""
    try:
        with logged_to_stderr():
            app(list(arguments), exit_on_error=False, print_error=False)
            sys.stdout.flush()
    except (CycloptsError, IslandsError) as error:
        print("error:", " ".join(str(error).splitlines()), file=sys.stderr)
        return 2 if isinstance(error, CycloptsError | InputError) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `| head`
        return 141
    except OSError as error:
        print(
            f"error: cannot {f'use {error.filename}' if error.filename else 'write'}: {error.strerror or error}",
            file=sys.stderr,
        )
        return 1
    return 0


def main() -> None:
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # or Python would try again as it exits, and print a traceback
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # or the exit would spend a second on looking through the compiler's objects
    sys.exit(status)
