"""Decorators for kernels.

Kernels are compiled without numba's runtime, so they cannot allocate and count no references,
and without fastmath, so every processor gives the same bits.
"""

from collections.abc import Callable
from typing import Any

import numba

from ucanny_hpc.compiled.cache import KernelCache

Kernel = Callable[..., Any]

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class ScratchFull(Exception):
    """A kernel ran out of scratch space. Its caller enlarges the space and tries again."""


def entry(function: Kernel) -> Kernel:
    """Compile a kernel that Python can call too. It releases the GIL and is cached on disk."""
    dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def kernel(function: Kernel) -> Kernel:
    """Compile a function that only other kernels call."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inline(function: Kernel) -> Kernel:
    """Compile a small step that is merged into the loop which calls it."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
