"""Runs a step on many threads of a GPU."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple
from unittest import mock

import numba
from numba import cuda
from numba.core.compiler_lock import global_compiler_lock

from ucanny_hpc.compiled.jit import Kernel, int64

SIMULATED = bool(numba.config.ENABLE_CUDASIM)
THREADS = 256  # of a block
ITEMS_PER_THREAD = 4  # over which finding the sample's arrays is spread
MOST_SAMPLES = 4096  # of one launch: as many as a large GPU can give a warp each
_REGISTERS = 128


class Share(NamedTuple):
    """A thread's part of one sample's items: `first`, and every `step`-th after it."""

    sample: int
    first: int
    step: int


@contextlib.contextmanager
def unfused() -> Iterator[None]:
    """Compile a * b + c with both of its roundings, as for the CPU. numba has no such option."""
    from numba.cuda.cudadrv import nvvm

    compile_ir = nvvm.compile_ir

    def compile_unfused(*arguments: Any, **options: Any) -> Any:
        return compile_ir(*arguments, **options, fma=False)

    with global_compiler_lock, mock.patch.object(nvvm, "compile_ir", compile_unfused):
        yield


@functools.cache
def kernel_of(step: Kernel) -> Any:
    """Return the CUDA kernel in which each thread calls `step(placed, share)`."""

    def run(placed: Any) -> None:
        first = int64(cuda.blockIdx.x) * cuda.blockDim.x + cuda.threadIdx.x
        step(placed, Share(int64(cuda.blockIdx.y), first, int64(cuda.gridDim.x) * cuda.blockDim.x))

    run.__qualname__ = step.__name__
    return cuda.jit(run, **{} if SIMULATED else {"lto": False, "max_registers": _REGISTERS})


def launch(step: Kernel, placed: Any, samples: int, items: int) -> None:
    """Queue a step for the first so many samples, each of which has so many items of work."""
    kernel, blocks = kernel_of(step), -(-items // (THREADS * ITEMS_PER_THREAD))
    if blocks:
        with contextlib.nullcontext() if SIMULATED else unfused():
            kernel[(blocks, samples), min(items, THREADS)](placed)
