"""A pool on a private Ray, which a process of its own starts and drives.

So this process neither imports Ray nor waits for it. Its environment stays as it is, and it may join another Ray.
"""

import atexit
import logging
import os
import secrets
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from joblib import cpu_count

from islands.core.errors import IslandsError
from islands.core.programs import import_path, start_program
from islands.runner.crew import Event
from islands.runner.leftovers import swept_afterwards
from islands.runner.pool import Pool
from islands.runner.ray_backend.environment import private_environment
from islands.runner.settings import MAX_WORKERS, Placement
from islands.runner.signals import SignalGuard

IDLE_SECONDS = 300.0
_MOST_WORKERS_PER_CORE = 4  # further processes cost memory and start-up time, and gain nothing
_WAIT_SECONDS = 0.25
# A socket's path may have 103 bytes on macOS. Ray adds up to 68, and our own folders 19.
_MOST_TEMP_PATH_BYTES = 16

_log = logging.getLogger(__name__)


class PrivateRay:
    """The crew of a private Ray, whose keeper is at the other end of a socket."""

    def __init__(self, patience: float, helps: bool) -> None:
        self.circumstances, self.pool = _circumstances(patience), Pool(self, 1, helps)
        self._timer: threading.Timer | None = None
        with ExitStack() as cleanup:
            folder = _make_folder()
            cleanup.enter_context(swept_afterwards(folder))
            ours, theirs = socket.socketpair()
            self._line = cleanup.enter_context(Connection(ours.detach()))
            with theirs:
                # In its own session, so that a signal to this process's group spares it until it is ended in order.
                keeper = start_program(
                    "islands.runner.ray_backend.keeper:main",
                    *(theirs.fileno(), folder / "r", cpu_count(), patience),
                    pass_fds=[theirs.fileno()],
                    env=private_environment(RAY_AUTH_TOKEN=secrets.token_hex(32), RAY_TMPDIR=str(folder)),
                    start_new_session=True,
                )
            cleanup.callback(keeper.wait)
            cleanup.callback(keeper.kill)
            self._cleanup = cleanup.pop_all()

    def want(self, count: int) -> None:
        self._send("want", count)

    def add(self, service: int, pickled: bytes) -> None:
        self._send("add", service, pickled)

    def remove(self, service: int) -> None:
        self._send("remove", service)

    def run(self, worker: int, service: int, losses: int, batch: bytes) -> None:
        self._send("run", worker, service, losses, batch)

    def wait(self, may_block: bool) -> list[tuple[int, Event]]:
        events: list[tuple[int, Event]] = []
        try:
            while self._line.poll(_WAIT_SECONDS * (may_block and not events)):
                if isinstance(message := self._line.recv(), IslandsError):
                    raise message
                if isinstance(message, str):
                    _log.warning("%s", message)
                else:
                    events += message
        except (EOFError, OSError):
            raise IslandsError("the private Ray has ended; one worker runs without it") from None
        return events

    def end_when_idle(self) -> None:
        self._timer = threading.Timer(IDLE_SECONDS, _end_kept)
        self._timer.daemon = True
        self._timer.start()

    def stay_up(self) -> None:
        if self._timer:
            self._timer.cancel()

    def close(self) -> None:
        with SignalGuard():
            self.stay_up()
            self.pool.close()
            self._cleanup.close()

    def _send(self, *call: Any) -> None:
        with suppress(OSError):  # the next wait says that it has ended
            self._line.send(call)


_kept: list[PrivateRay] = []
_lock = threading.Lock()


@contextmanager
def private_backend(placement: Placement, is_trusted: bool) -> Iterator[Pool]:
    """For trusted services it helps, and the Ray stays up for a while. After any error it doesn't."""
    with SignalGuard() as signals:
        ray = (is_trusted and _take_kept(placement.patience)) or _started(placement.patience, is_trusted)
        ray.pool.allow(min(placement.workers or MAX_WORKERS, _MOST_WORKERS_PER_CORE * cpu_count()))
        is_whole = False
        try:
            with signals.released():
                yield ray.pool
            is_whole = True
        finally:
            if is_trusted and is_whole and ray.pool.has_crew:
                _keep(ray)
            else:
                ray.close()


def is_up() -> bool:
    """Whether an earlier fit has left its Ray."""
    return bool(_kept)


def _started(patience: float, helps: bool) -> PrivateRay:
    try:
        return PrivateRay(patience, helps)
    except OSError as error:
        raise IslandsError(f"Ray did not start ({error}); one worker runs without it") from error


def _keep(ray: PrivateRay) -> None:
    _end_kept()
    with _lock:
        _kept.append(ray)
        ray.end_when_idle()


def _take_kept(patience: float) -> PrivateRay | None:
    with _lock:
        if _kept and _kept[0].circumstances == _circumstances(patience):
            _kept[0].stay_up()
            return _kept.pop()
    _end_kept()
    return None


@atexit.register
def _end_kept() -> None:
    with _lock:
        while _kept:
            _kept.pop().close()


def _disown() -> None:
    """A forked child must neither use its parent's Ray nor end it."""
    global _lock
    _lock = threading.Lock()
    _kept.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)


def _circumstances(patience: float) -> object:
    """What the workers inherit."""
    return patience, import_path()


def _make_folder() -> Path:
    short_enough = len(os.fsencode(tempfile.gettempdir())) <= _MOST_TEMP_PATH_BYTES
    return Path(tempfile.mkdtemp(prefix="islands-", dir=None if short_enough else "/tmp"))
