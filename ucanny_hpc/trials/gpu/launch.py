"""Runs a step on many threads of a GPU."""

import contextlib
import functools
import importlib.metadata
from collections.abc import Iterator
from typing import Any, NamedTuple

import numba
from numba import cuda
from numba.core.compiler_lock import global_compiler_lock

from ucanny_hpc.compiled.cache import KernelCache
from ucanny_hpc.compiled.jit import Kernel, int64

SIMULATED = bool(vars(numba.config)["ENABLE_CUDASIM"])
# The simulator starts a thread of the host for each. numba warns of a grid under 128 blocks.
THREADS, ITEMS_PER_THREAD, FEWEST_BLOCKS = (3, 2501, 1) if SIMULATED else (256, 4, 128)
MOST_SAMPLES = 4096  # of one launch: as many as a large GPU can give a warp each
_REGISTERS = 128


class Share(NamedTuple):
    """A thread's part of one sample's items: `first`, and every `step`-th after it."""

    sample: int
    first: int
    step: int


class _GpuCache(KernelCache):
    message = "Compiling for this kind of GPU. This happens once, and takes about a minute."
    versions = *KernelCache.versions, importlib.metadata.version("numba-cuda")

    def _reduce(self, compiled: Any) -> tuple[Any, Any]:
        return cuda.descriptor.cuda_target.target_context, compiled._reduce_states()

    def _rebuild(self, context: Any, state: Any) -> Any:
        return cuda.dispatcher._Kernel._rebuild(**state)


@contextlib.contextmanager
def _unfused() -> Iterator[None]:
    """Compile a * b + c with both of its roundings, as for the CPU. numba has no such option."""
    from numba.cuda.cudadrv import nvvm

    with global_compiler_lock:
        compile_ir, nvvm.compile_ir = nvvm.compile_ir, functools.partial(nvvm.compile_ir, fma=False)
        try:
            yield
        finally:
            nvvm.compile_ir = compile_ir


@functools.cache
def kernel_of(step: Kernel) -> Any:
    """Return the CUDA kernel in which each thread calls `step(placed, share)`."""

    def run(placed: Any) -> None:
        first = int64(cuda.blockIdx.x) * cuda.blockDim.x + cuda.threadIdx.x
        step(placed, Share(int64(cuda.blockIdx.y), first, int64(cuda.gridDim.x) * cuda.blockDim.x))

    run.__qualname__ = step.__name__
    if SIMULATED:
        return cuda.jit(run)
    kernel = cuda.jit(run, lto=False, max_registers=_REGISTERS)
    kernel._cache = _GpuCache(step)
    return kernel


def launch(step: Kernel, placed: Any, samples: int, items: int) -> None:
    """Queue a step for the first so many samples, each of which has so many items of work."""
    if items:
        threads = min(items, THREADS)
        blocks = max(-(-items // (threads * ITEMS_PER_THREAD)), -(-FEWEST_BLOCKS // samples))
        with contextlib.nullcontext() if SIMULATED else _unfused():
            kernel_of(step)[(blocks, samples), threads](placed)
