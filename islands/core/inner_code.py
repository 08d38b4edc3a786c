"""Compiles a function that compiled code calls only as far as it takes to link it into its caller.

Numba would optimise it and make its machine code, and then do both again within each caller and each caller's caller.
"""

from typing import Any

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class _WithoutEngine:
    """Stands for a code generator whose engine never gets the library, and so has no place for its environment."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _Compiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(_WithoutEngine(self.state.targetctx.codegen()), function.__qualname__)
        return super().compile_extra(function)


INNER: dict[str, Any] = {"pipeline_class": _Compiler, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
"""The options for such a function. Python can't call it."""


class Entry(CPUDispatcher):  # type: ignore[misc]
    """A compiled function that Python can call. Compiled code calls its `inner` twin."""

    inner: Any

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self.inner)
