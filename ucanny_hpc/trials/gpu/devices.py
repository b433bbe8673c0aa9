"""Which GPUs this process has, and which of them is a worker thread's own."""

import contextlib
import importlib.util
import os
import socket
import threading
from collections.abc import Iterator

from ucanny_hpc.errors import RunError

_INSTALL = (
    "In a clone of ucanny_hpc, run pip install '.[cuda13]', or '.[cuda12]' for a V100 or an older "
    "card, or a driver of CUDA 12."
)
_OLDEST_FOR_CUDA_13 = (7, 5)  # compute capability

_thread = threading.local()


class NoGpu(RunError):
    """This process has no GPU, or lacks the software to use one."""


def gpu_count() -> int:
    """Return how many GPUs this process may use. Raise NoGpu rather than return 0."""
    node = socket.gethostname()
    # Without this package, `numba.cuda` is an older target that comes with numba.
    if importlib.util.find_spec("numba_cuda") is None:
        raise NoGpu(f"device cuda needs numba-cuda, which is not installed on {node}. {_INSTALL}")
    try:
        from numba import cuda
    except ImportError as error:
        raise NoGpu(f"numba-cuda does not load on {node} ({error}). {_INSTALL}") from None

    available = cuda.is_available()
    if available and (count := len(cuda.gpus)):
        if cuda.runtime.get_version() >= (13, 0) and any(
            gpu.compute_capability < _OLDEST_FOR_CUDA_13 for gpu in cuda.gpus
        ):
            raise NoGpu(
                f"A GPU on {node} is too old for CUDA 13 to compile for. In a new environment, "
                "run pip install '.[cuda12]', or leave that GPU out of CUDA_VISIBLE_DEVICES."
            )
        return count
    if not available and cuda.cuda_error() is None:
        raise NoGpu(f"CUDA's compiler, NVVM, is not installed on {node}. {_INSTALL}")
    cause = (cuda.cuda_error() or "the driver lists none").strip().splitlines()[0].rstrip(".:")
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        cause += f"; CUDA_VISIBLE_DEVICES is {visible!r}"
    raise NoGpu(
        f"device cuda needs an NVIDIA GPU, and {node} has none to use ({cause}). "
        "Run where `nvidia-smi` lists one, or set device to cpu."
    )


def assign_gpu(index: int) -> None:
    """Make one of the visible GPUs the calling thread's own. Until then it is the first."""
    _thread.gpu = index


@contextlib.contextmanager
def own_gpu() -> Iterator[None]:
    """Make the calling thread's GPU current, or raise NoGpu."""
    gpu_count()
    from numba import cuda

    index = getattr(_thread, "gpu", 0)
    if not hasattr(_thread, "selected"):
        # It stays current afterwards too, since a finished case's memory is freed between tasks.
        _thread.selected = cuda.select_device(index)
    with cuda.gpus[index]:
        yield


def identify_gpu() -> str:
    """Return words that tell the calling thread's GPU from any other."""
    with own_gpu():
        from numba import cuda

        uuid = cuda.current_context().device.uuid
    # The slices of a partitioned GPU can report the UUID of the whole.
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "").partition(",")[0]
    return f"{first if first.startswith('MIG-') else uuid} on {socket.gethostname()}"
