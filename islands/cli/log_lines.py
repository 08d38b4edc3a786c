"""Shows the package's log and warnings on standard error, a line each."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from islands.core.errors import ExtrapolationWarning


class _Lines(logging.Handler):
    """It looks the stream up for each line, since a progress bar swaps it."""

    def emit(self, record: logging.LogRecord) -> None:
        print("warning: " * (record.levelno >= logging.WARNING) + record.getMessage(), file=sys.stderr, flush=True)


@contextmanager
def logged_to_stderr() -> Iterator[None]:
    log, handler = logging.getLogger("islands"), _Lines()
    with ExitStack() as undo, warnings.catch_warnings(action="default", category=ExtrapolationWarning):
        warnings.showwarning = lambda message, *_, **__: log.warning("%s", message)
        undo.callback(log.setLevel, log.level)
        undo.callback(log.removeHandler, handler)
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        yield
