"""Decorators for kernels.

Kernels are compiled without numba's runtime, so they cannot allocate and count no references,
and without fastmath, so every processor gives the same bits.
"""

import functools
from collections.abc import Callable
from typing import Any, cast

import numba.extending
import numpy as np
from numba.core import codegen, compiler

from ucanny_hpc.compiled.cache import KernelCache
from ucanny_hpc.compiled.heap import without_garbage_collection

Kernel = Callable[..., Any]

# numba's own annotations lack these options, and count an intrinsic's hidden first argument.
_njit: Kernel = functools.partial(
    cast(Kernel, numba.njit), _nrt=False, error_model="numpy", no_cfunc_wrapper=True
)
# In a kernel, int() leaves a narrow integer narrow.
int64 = cast(Callable[[Any], int], np.int64)
# An index of this type spares numba its test for a negative one.
unsigned = cast(Callable[[Any], int], np.uint64)
intrinsic = cast(Callable[[Kernel], Kernel], numba.extending.intrinsic)


class ScratchFull(Exception):
    """A kernel ran out of scratch space. Its caller enlarges the space and tries again."""


class _Part(codegen.JITCodeLibrary):
    """Code that is optimised and assembled only within the entry that calls it."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # keeps a copy
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


class _PartCompiler(compiler.Compiler):
    """numba would do both again at each level of calls."""

    def define_pipelines(self) -> Any:
        self.state.library = _Part(self.state.targetctx.codegen(), self.state.func_id.func_name)
        return super().define_pipelines()


_part: Kernel = functools.partial(_njit, no_cpython_wrapper=True, pipeline_class=_PartCompiler)


def entry(function: Kernel) -> Kernel:
    """Compile a kernel that Python can call too. It releases the GIL and is cached on disk."""
    dispatcher = _njit(nogil=True, forceinline=False)(function)
    dispatcher._cache = KernelCache(function)
    dispatcher.compile = without_garbage_collection()(dispatcher.compile)
    return dispatcher


def kernel(function: Kernel) -> Kernel:
    """Compile a function that only other kernels call."""
    return _part(forceinline=False)(function)  # else it is inherited


def inline(function: Kernel) -> Kernel:
    """Compile a small step that is merged into the loop which calls it."""
    return _part(forceinline=True)(function)
