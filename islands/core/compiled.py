"""Compiles hot loops with Numba, and keeps the machine code between runs."""

import hashlib
import importlib.util
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import filelock
import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload_method, register_jitable
from platformdirs import user_cache_path

from islands.core.code_cache import CodeCache
from islands.core.inner_code import INNER, Entry

Function = TypeVar("Function", bound=Callable[..., Any])

_OWN_IMPORT = re.compile(rb"^from (islands\.[\w.]+) import", re.MULTILINE)
_LONGEST_COMPILATION_SECONDS = 180
# An option left unset is inherited from whichever caller happens to be compiled first.
_OPTIONS: dict[str, Any] = {"_nrt": False, "forceinline": False, "fastmath": False, "error_model": "numpy"}

compiling: list[str] = []
"""The functions that this process is compiling, or waiting for another to compile."""


def compiled(function: Function) -> Function:
    """Compile with exact floating-point semantics."""
    return _compile(function, _nrt=True)


def compiled_lean(function: Function) -> Function:
    """For a function that makes no array. It skips reference counting, which can cost ten times the work."""
    return _compile(function)


def compiled_inline(function: Function) -> Function:
    """A lean function that is a small helper of hot loops."""
    return _compile(function, forceinline=True)


def compiled_sums(function: Function) -> Function:
    """A lean function whose sums may be reordered, so that they vectorise. NaN and infinity keep their meaning."""
    return _compile(function, fastmath={"reassoc", "contract"})


def generic(function: Function) -> Function:
    """It stays plain Python, and is also compiled into any compiled caller, for whatever types that passes."""
    return cast(Function, register_jitable(**_OPTIONS | INNER | {"_nrt": True})(function))


def generic_lean(function: Function) -> Function:
    """A generic function that makes no array."""
    return cast(Function, register_jitable(**_OPTIONS | INNER)(function))


def tuple_method(lean: bool) -> Callable[[Function], Function]:
    """Let compiled code call any NamedTuple's own method of this name. The decorated one serves those that lack it."""

    def expose(default: Function) -> Function:
        @wraps(default)
        def implementation(self: Any, *arguments: Any) -> Any:
            return getattr(self.instance_class, default.__name__, default)

        options = _OPTIONS | INNER | ({"forceinline": True} if lean else {"_nrt": True})
        overload_method(numba.types.BaseNamedTuple, default.__name__, jit_options=options, strict=False)(implementation)
        return default

    return expose


@cache
def compiled_for(loop: Function, program: type) -> Function:
    """A loop of `islands.core.stepping`, with the step of one kind of program compiled into it."""
    if not program.__module__.startswith("islands."):  # nothing would tell us when another package's code changes
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(loop))
    return _compile(loop, program.__module__)


def _compile(function: Function, *callees: str, **chosen: Any) -> Function:
    """`callees` are modules whose code it calls though its own module doesn't import them."""
    if numba.config.DISABLE_JIT:
        return function
    # Without the interpreter's lock, a worker can tell the driver that it is busy and not stalled.
    options = _OPTIONS | chosen | {"nopython": True, "nogil": True, "no_cfunc_wrapper": True}
    dispatcher = Entry(function, targetoptions=options)
    dispatcher.inner = numba.njit(**_OPTIONS | INNER | chosen)(function)
    root = Path(numba.config.CACHE_DIR) if numba.config.CACHE_DIR else user_cache_path("islands")
    folder = root / "-".join(map(_fingerprint, (function.__module__, *callees)))
    dispatcher._cache = CodeCache(folder, f"{function.__module__}.{function.__name__}")
    dispatcher.compile = partial(_compile_in_turn, dispatcher, dispatcher.compile)
    return cast(Function, dispatcher)


def _compile_in_turn(dispatcher: Any, compile_or_load: Callable[[Any], Any], signature: Any) -> Any:
    """One process of a machine compiles a function and the others load it."""
    kept: CodeCache = dispatcher._cache
    with global_compiler_lock, ExitStack() as turn:
        dispatcher.targetctx.refresh()  # slow the first time, so it is done before the others have to wait
        compiling.append(kept.name)
        turn.callback(compiling.pop)
        with suppress(OSError):  # the folder is read-only, its file system has no locks, or the holder is suspended
            if not kept.file_for(signature, dispatcher.targetctx).exists():
                kept.folder.mkdir(parents=True, exist_ok=True)
                lock = filelock.FileLock(kept.folder / f"{kept.name}.lock", fallback_to_soft=False)
                turn.enter_context(lock.acquire(_LONGEST_COMPILATION_SECONDS, poll_interval=0.005))
        return compile_or_load(signature)


@cache
def _fingerprint(module: str) -> str:
    """A hash of a module's source and of all that it imports from this package."""
    spec = importlib.util.find_spec(module)
    assert spec is not None and spec.origin is not None
    source = Path(spec.origin).read_bytes()
    imported = "".join(_fingerprint(name.decode()) for name in _OWN_IMPORT.findall(source))
    return hashlib.sha256(source + imported.encode()).hexdigest()[:16]


@contextmanager
def on_first_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once if the block has to compile a function. Loading a kept one doesn't count."""

    class Listener(event.Listener):  # type: ignore[misc]
        notified = False

        def on_start(self, started: Any) -> None:
            if not self.notified and started.data["dispatcher"].py_func.__module__.startswith("islands."):
                self.notified = True
                notify()

        def on_end(self, ended: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
