"""The actor that runs tasks.

It travels to a cluster by value and imports nothing of ours at first, so that it can report a node that lacks us.
"""

import hashlib
import os
import pickle
import sys
import time
from contextlib import suppress
from importlib import metadata, util
from pathlib import Path
from typing import Any

# Those that decide a result, or the form in which it travels. Ray checks Python and itself.
_LIBRARIES = ("numpy", "numba", "llvmlite", "moocore", "pydantic", "cloudpickle")
_LONGEST_BATCH_SECONDS = 1.0
_LEAST_LOAD = 0.03  # of a core; Ray's own threads take less
_ROUNDING_SECONDS = 0.02  # a process's user time and system time are each counted in hundredths


def versions() -> dict[str, str]:
    found = {}
    for name in ("islands", *_LIBRARIES):
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            found[name] = "none"
    # Two checkouts can share a version number.
    package = util.find_spec("islands")
    if package and package.origin:
        sources = (path.read_text("utf-8") for path in sorted(Path(package.origin).parent.rglob("[!.]*.py")))
        found["islands"] += f" with source {hashlib.sha256(''.join(sources).encode()).hexdigest()[:8]}"
    return found


def processor() -> str:
    """As the compiler names the one that it compiles for."""
    with suppress(ImportError):
        from llvmlite import binding

        name = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
        # Numba takes a generic processor to have no features, and any other to have this one's.
        features = os.environ.get(
            "NUMBA_CPU_FEATURES", "" if name == "generic" else binding.get_host_cpu_features().flatten()
        )
        used = sorted(
            each for each in features.split(",") if each.startswith(("+avx", "+fma", "+sse", "+neon", "+sve"))
        )
        return f"{name}-{hashlib.sha256(repr(used).encode()).hexdigest()[:4]}"
    return "unknown"


def cpu_seconds(pid: int) -> float:
    """Of a process and the programs that it started."""
    import psutil

    seconds = 0.0
    with suppress(psutil.Error):
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            with suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:4])
    return seconds


def _is_load(used: float, seconds: float) -> bool:
    return used > _LEAST_LOAD * seconds + _ROUNDING_SECONDS


def is_computing(pid: int) -> bool:
    """Asked of another process on the node, since code that holds the interpreter's lock lets no pulse through."""
    before, seconds = cpu_seconds(pid), 0.5
    time.sleep(seconds)
    return _is_load(cpu_seconds(pid) - before, seconds)


class Worker:
    """It answers in bytes. Arrays that Ray unpacked would be views of its object store, which results outlive."""

    def __init__(self, variables: dict[str, str]) -> None:
        os.environ.update(variables)
        self._services: dict[int, tuple[Any, dict[int, Any]]] = {}  # each with its lines' memories
        self._last_pulse, self._spent_on_pulses = (0.0, 0.0), 0.0

    def introduce(self) -> tuple[str, str, int, dict[str, str], str]:
        """Its node's address and id, its process id, its versions and its processor."""
        ray: Any = sys.modules["ray"]
        node_id = ray.get_runtime_context().get_node_id()
        return ray.util.get_node_ip_address(), node_id, os.getpid(), versions(), processor()

    def run(
        self, number: int, pickled: bytes | None, removed: list[int], batch: bytes
    ) -> tuple[float, list[tuple[bytes, bytes | None]]]:
        """A service comes only once. Tasks that turn out long leave the rest of their batch undone."""
        from threadpoolctl import threadpool_limits

        for each in removed:
            del self._services[each]
        if pickled is not None:
            self._services[number] = pickle.loads(pickled), {}
            threadpool_limits(1)
        began = time.perf_counter()
        replies = []
        for task in pickle.loads(batch):
            replies.append(_run_one(*self._services[number], *task))
            if time.perf_counter() - began > _LONGEST_BATCH_SECONDS:
                break
        return time.perf_counter() - began, replies

    def pulse(self) -> bool:
        """Whether it, or a program that it started, has computed since the last pulse. Called beside `run`."""
        began, seconds = time.thread_time(), cpu_seconds(os.getpid())
        self._spent_on_pulses += time.thread_time() - began  # or frequent ones would keep a stalled worker alive
        seconds -= self._spent_on_pulses
        (then, used), self._last_pulse = self._last_pulse, (time.monotonic(), seconds)
        compiled = sys.modules.get("islands.core.compiled")
        return _is_load(seconds - used, time.monotonic() - then) or bool(getattr(compiled, "compiling", False))


def _run_one(
    service: Any, memories: dict[int, Any], argument: Any, line: int | None, stays: bool, memory: Any, sends: bool
) -> tuple[bytes, bytes | None]:
    from cloudpickle import dumps  # unlike pickle, it carries the classes of a script or a notebook

    from islands.core.errors import IslandsError
    from islands.runner.tasks import rebuilt

    try:
        result, memory = service.run(argument, memories[line or 0] if stays else rebuilt(memory, service))
    except IslandsError as error:
        return dumps((None, error)), None
    if line is not None:
        memories[line] = memory
    return dumps((result, None)), dumps(memory) if sends else None
