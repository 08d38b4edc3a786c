"""Lets Ctrl-C and SIGTERM end a run without cutting a start, a save or a clean-up short."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, Self

_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class SignalGuard:
    """Holds ending signals back until it is left, except inside `released()`.

    A signal goes to the handler it had before. One that would have killed the process outright
    raises SystemExit with the shell's status for it, so that clean-up code runs. Schedulers repeat
    such a signal, so it counts only once.
    """

    def __init__(self) -> None:
        self._handlers: dict[int, Any] = {}
        self._held: list[int] = []
        self._holding = True
        self._exiting = False

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # no other thread may set handlers
            for number in _ENDING_SIGNALS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._receive)
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._handlers.items():
            if signal.getsignal(number) == self._receive:  # a handler that the caller set since then stays
                signal.signal(number, handler)
        self._deliver_held()

    @contextmanager
    def released(self) -> Iterator[None]:
        """Delivers signals as they come, beginning with those held so far."""
        try:
            self._holding = False
            self._deliver_held()
            yield
        finally:
            self._holding = True

    def _receive(self, number: int, frame: FrameType | None) -> None:
        if self._holding:
            self._held.append(number)
        elif caller := _caller_of_compiled_code(frame):
            self._held.append(number)
            self._deliver_in(caller)
        else:
            self._deliver(number, frame)

    def _deliver_in(self, frame: FrameType) -> None:
        """At its next step."""
        earlier = sys.gettrace()

        def deliver(*event: object) -> None:
            sys.settrace(earlier)
            frame.f_trace = None
            if not self._holding:
                self._deliver_held()

        frame.f_trace = deliver
        sys.settrace(lambda *event: None)

    def _deliver_held(self) -> None:
        while self._held:
            self._deliver(self._held.pop(0), None)

    def _deliver(self, number: int, frame: FrameType | None) -> None:
        if self._handlers[number] is not signal.SIG_DFL:
            self._handlers[number](number, frame)
        elif not self._exiting:
            self._exiting = True
            raise SystemExit(128 + number)


def _caller_of_compiled_code(frame: FrameType | None) -> FrameType | None:
    """Numba calls Python to build a compiled function's result, and crashes if an exception is raised in there."""
    if frame and frame.f_globals.get("__name__", "").startswith("namedtuple_"):
        return frame.f_back
    while frame and frame.f_code.co_name != "_numba_unpickle":
        frame = frame.f_back
    return frame and frame.f_back
